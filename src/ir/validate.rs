//! Checks the invariants that the IR's types state, in linear time.
//!
//! A violation is a fault of the compiler, never of the user's program.

use super::axes::{I, J, K};
use super::expr::{Access, Expr, ExprKind, Level, Op};
use super::field::{ByScalar, Field, FieldId, Fields, Parameter, Role, ScalarParameter};
use super::scalar::DType;
use super::stencil::Stencil;
use super::stmt::{Block, Bound, Order, Stmt, StmtKind};

/// Fails with a description of the first violation.
pub(crate) type Validity<T = ()> = Result<T, String>;

/// Returns the formatted violation unless the invariant holds.
macro_rules! ensure {
    ($invariant:expr, $($violation:tt)+) => {
        match $invariant {
            true => {}
            false => return Err(format!($($violation)+)),
        }
    };
}
pub(crate) use ensure;

impl Stencil {
    /// With debug assertions, panics if `pass` has left the stencil invalid.
    pub fn validate_after(&self, pass: &str) {
        if cfg!(debug_assertions)
            && let Err(violation) = self.validate()
        {
            panic!("the stencil `{}` is invalid after {pass}: {violation}", self.name);
        }
    }

    fn validate(&self) -> Validity {
        let checker = Checker::new(&self.fields, Some(&self.scalars))?;
        self.validate_signature()?;
        self.blocks.iter().try_for_each(|block| checker.block(block))
    }

    fn validate_signature(&self) -> Validity {
        let arguments = self.arguments().len();
        let (mut fields, mut scalars) = (self.arguments().indices(), self.scalars.indices());
        let is_next = |parameter: &Parameter| match *parameter {
            Parameter::Field(id) => fields.next() == Some(id),
            Parameter::Scalar(id) => scalars.next() == Some(id),
        };
        ensure!(
            self.parameters.iter().all(is_next)
                && fields.next().is_none()
                && scalars.next().is_none(),
            "the parameters are not the arguments and the scalars in order"
        );
        let mut parameters = self.parameters.iter();
        ensure!(
            self.defaults_to_none.iter().all(|optional| parameters.any(|it| it == optional)),
            "those that default to None are not parameters in order"
        );
        for ScalarParameter { name, dtype, default, .. } in &self.scalars {
            let fits = default.is_none_or(|default| default.dtype() == *dtype);
            ensure!(fits, "the default of `{name}` is not {dtype}");
        }
        for &field in self.distinct.iter().flat_map(|(pair, _)| pair) {
            ensure!(field < arguments, "field {field} must be distinct, but is no argument");
        }
        Ok(())
    }
}

/// Checks expressions and assignments against what is declared.
pub(crate) struct Checker<'a> {
    fields: &'a Fields,
    /// `None` where the declarations are not at hand.
    scalars: Option<&'a ByScalar<ScalarParameter>>,
}

impl<'a> Checker<'a> {
    /// Checks the fields themselves.
    pub fn new(
        fields: &'a Fields,
        scalars: Option<&'a ByScalar<ScalarParameter>>,
    ) -> Validity<Self> {
        for Field { name, axes, role, .. } in
            fields.iter().skip_while(|it| it.role == Role::Argument)
        {
            ensure!(*role != Role::Argument, "the argument `{name}` follows a temporary");
            ensure!(axes.has(I) && axes.has(J), "the temporary `{name}` lacks I or J");
        }
        for Field { name, data_shape, .. } in fields {
            ensure!(!data_shape.contains(&0), "`{name}` has an empty data dimension");
        }
        Ok(Self { fields, scalars })
    }

    pub fn field(&self, id: FieldId) -> Validity<&'a Field> {
        self.fields.get(id).ok_or_else(|| format!("there is no field {id}"))
    }

    fn block(&self, block: &Block) -> Validity {
        for bound in [&block.start, &block.end] {
            let Bound::RunTime(bound) = bound else { continue };
            self.index(bound)?;
            let varies = |expr: &Expr| match &expr.kind {
                ExprKind::Read(access) => self.fields[access.field].axes.has(K),
                kind => matches!(kind, ExprKind::Level),
            };
            ensure!(!bound.any(&varies), "a bound of an interval varies with K");
        }
        self.statements(&block.body, block.order)
    }

    fn statements(&self, body: &[Stmt], order: Order) -> Validity {
        body.iter().try_for_each(|stmt| match &stmt.kind {
            StmtKind::Assign(target, value) => self.assignment(target, value, order),
            StmtKind::If { condition, then: first, otherwise: second }
            | StmtKind::While { condition, head: first, body: second, .. } => {
                ensure!(is_counted_as_it_says(stmt), "a loop does not count its passes");
                self.condition(condition)?;
                self.statements(first, order)?;
                self.statements(second, order)
            }
            StmtKind::Region(_, body) | StmtKind::Unmasked(body) | StmtKind::Unrolled(body) => {
                self.statements(body, order)
            }
        })
    }

    pub fn assignment(&self, target: &Access, value: &Expr, order: Order) -> Validity {
        let Field { name, dtype, axes, .. } = self.access(target)?;
        self.expr(value).map_err(|violation| format!("{violation}, in the value of `{name}`"))?;
        ensure!(value.dtype == *dtype, "`{name}` is {dtype}, but is assigned {}", value.dtype);
        ensure!(target.offset == [0, 0], "`{name}` is written at a horizontal offset");
        ensure!(axes.has(I) && axes.has(J), "`{name}` is written, but lacks I or J");
        let is_absolute = matches!(target.level, Level::Absolute(_));
        ensure!(!is_absolute, "`{name}` is written at an absolute level");
        ensure!(
            order != Order::Parallel || axes.has(K) && target.is_here(),
            "`{name}` is written in PARALLEL, but not on each point's own level"
        );
        Ok(())
    }

    pub fn condition(&self, condition: &Expr) -> Validity {
        ensure!(condition.dtype == DType::Bool, "a condition is {}", condition.dtype);
        self.expr(condition)
    }

    fn index(&self, index: &Expr) -> Validity {
        ensure!(index.dtype.is_integer(), "an index is {}", index.dtype);
        self.expr(index)
    }

    fn access(&self, access: &Access) -> Validity<&'a Field> {
        let field @ Field { name, axes, data_shape, .. } = self.field(access.field)?;
        let [i, j] = access.offset;
        let moves = [i != 0, j != 0, access.level.as_offset() != Some(0)];
        let is_along_axes = [I, J, K].into_iter().all(|axis| axes.has(axis) || !moves[axis]);
        ensure!(is_along_axes, "`{name}` is indexed along an axis that it lacks");
        let (rank, given) = (data_shape.len(), access.data.len());
        ensure!(rank == given, "`{name}` takes {rank} data indices, but has {given}");
        access.indices().try_for_each(|index| self.index(index))?;
        for (index, &size) in access.data.iter().zip(data_shape) {
            if let ExprKind::Literal(at) = index.kind {
                ensure!((0..size as i64).contains(&at.integer()), "`{name}` has no component {at}");
            }
        }
        Ok(field)
    }

    fn expr(&self, expr: &Expr) -> Validity {
        let dtype = expr.dtype;
        let (what, own) = match &expr.kind {
            ExprKind::Literal(value) => ("a literal", value.dtype()),
            ExprKind::Level => ("K", DType::I32),
            ExprKind::Read(access) => self.access(access).map(|it| (&*it.name, it.dtype))?,
            ExprKind::Scalar(id) => {
                let Some(scalars) = self.scalars else { return Ok(()) };
                let scalar = scalars.get(*id).ok_or_else(|| format!("there is no scalar {id}"))?;
                (&*scalar.name, scalar.dtype)
            }
            ExprKind::Apply(op, operands) => {
                let types: Vec<_> = operands.iter().map(|operand| operand.dtype).collect();
                ensure!(op.gives(dtype, &types), "{op:?} does not give {dtype} from {types:?}");
                return operands.iter().try_for_each(|operand| self.expr(operand));
            }
        };
        ensure!(own == dtype, "{what} is {own}, but is taken for {dtype}");
        Ok(())
    }
}

fn is_counted_as_it_says(stmt: &Stmt) -> bool {
    let StmtKind::While { head, body, passes, .. } = &stmt.kind else { return true };
    let counts =
        |last: &Stmt| matches!(&last.kind, StmtKind::Assign(_, n) if n.dtype == DType::I32);
    passes.most().is_none_or(|most| most > 0 && head.is_empty() && body.last().is_some_and(counts))
}

impl Op {
    /// Whether it takes such `operands`, and then gives such a `result`.
    pub(crate) fn gives(self, result: DType, operands: &[DType]) -> bool {
        let is_bool = result == DType::Bool;
        match (self, operands) {
            (Self::Cast, [_]) => true,
            (Self::Neg | Self::Abs, &[a]) => a == result && !is_bool,
            (Self::Math(_), &[a]) => a == result && a.is_float(),
            (Self::Pow, &[a, DType::I32 | DType::I64]) if a.is_float() => a == result,
            (
                Self::Add | Self::Sub | Self::Mul | Self::Mod | Self::Pow | Self::Min | Self::Max,
                _,
            ) => operands == [result; 2] && !is_bool,
            (Self::Div, _) => operands == [result; 2] && result.is_float(),
            (Self::Less | Self::LessEqual | Self::Equal | Self::NotEqual, &[a, b]) => {
                is_bool && a == b && a != DType::Bool
            }
            (Self::Not, [DType::Bool]) | (Self::And | Self::Or, [DType::Bool, DType::Bool]) => {
                is_bool
            }
            (Self::Select, _) => operands == [DType::Bool, result, result],
            (Self::IsNan | Self::IsInf | Self::IsFinite, [a]) => is_bool && a.is_float(),
            (Self::Whole(_), _) => operands == [result; 2] && result.is_integer(),
            (Self::Reinterpret, &[a]) => a.size() == result.size() && a != result,
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use index_vec::index_vec;

    use super::*;
    use crate::ir::{Axes, Position, Role, Span};

    fn literal(value: impl Into<crate::Scalar>) -> Expr {
        Expr::literal(value, Span::default())
    }

    /// `out = 1.0`, with a temporary that is not used.
    fn valid() -> Stencil {
        let span = Span::default();
        let field = |name| Field::internal(name, DType::F64, span);
        let body =
            vec![Stmt { kind: StmtKind::Assign(Access::here(0.into(), span), literal(1.0)), span }];
        let [start, end] = [Position::START, Position::END].map(Bound::Constant);
        Stencil {
            name: "s".into(),
            span,
            parameters: vec![Parameter::Field(0.into())],
            defaults_to_none: Vec::new(),
            fields: index_vec![Field { role: Role::Argument, ..field("out") }, field("tmp")],
            scalars: index_vec![],
            blocks: vec![Block { order: Order::Parallel, start, end, body, span }],
            distinct: Vec::new(),
            departs_from_gt4py: false,
        }
    }

    #[track_caller]
    fn refuses(violation: &str, spoil: impl FnOnce(&mut Stencil)) {
        let mut stencil = valid();
        assert_eq!(stencil.validate(), Ok(()));
        spoil(&mut stencil);
        let found = stencil.validate().unwrap_err();
        assert!(found.contains(violation), "{found}");
    }

    fn assignment(stencil: &mut Stencil) -> (&mut Access, &mut Expr) {
        let StmtKind::Assign(target, value) = &mut stencil.blocks[0].body[0].kind else { panic!() };
        (target, value)
    }

    #[test]
    fn refuses_broken_declarations() {
        refuses("follows a temporary", |s| s.fields.reverse());
        refuses("`tmp` lacks I or J", |s| s.fields[1].axes = Axes::NONE);
        refuses("empty data dimension", |s| s.fields[1].data_shape = vec![0]);
        refuses("the parameters", |s| s.parameters.clear());
        refuses("default to None", |s| s.defaults_to_none.push(Parameter::Scalar(0.into())));
        refuses("is no argument", |s| s.distinct.push(([0, 1].map(FieldId::new), s.span)));
    }

    #[test]
    fn refuses_broken_statements() {
        refuses("there is no field 2", |s| assignment(s).0.field = 2.into());
        refuses("is assigned int32", |s| *assignment(s).1 = literal(1));
        refuses("horizontal offset", |s| assignment(s).0.offset = [1, 0]);
        refuses("written in PARALLEL", |s| assignment(s).0.level = Level::Offset(1));
        refuses("absolute level", |s| assignment(s).0.level = Level::Absolute(literal(1).into()));
        refuses("varies with K", |s| s.blocks[0].end = Bound::RunTime(Expr::level(s.span)));
        refuses("a condition is int32", |s| {
            let (condition, head, body) = (literal(1), Vec::new(), Vec::new());
            s.blocks[0].body[0].kind =
                StmtKind::While { head, condition, body, passes: crate::ir::Passes::Unknown };
        });
    }

    #[test]
    fn refuses_broken_accesses() {
        refuses("an index is bool", |s| {
            assignment(s).0.level = Level::Relative(literal(true).into())
        });
        refuses("takes 0 data indices, but has 1", |s| assignment(s).0.data.push(literal(0)));
        refuses("has no component 2", |s| {
            s.fields[0].data_shape = vec![2];
            assignment(s).0.data.push(literal(2));
        });
        refuses("an axis that it lacks", |s| {
            s.fields[0].axes = Axes::IJ;
            assignment(s).0.level = Level::Offset(1);
        });
    }

    #[test]
    fn refuses_broken_expressions() {
        refuses("there is no scalar 0", |s| assignment(s).1.kind = ExprKind::Scalar(0.into()));
        refuses("K is int32, but is taken for float64", |s| assignment(s).1.kind = ExprKind::Level);
        for (op, operands) in [
            (Op::Add, vec![literal(1.0)]),
            (Op::Add, vec![literal(1.0), literal(1)]),
            (Op::Less, vec![literal(1.0), literal(1.0)]),
            (Op::Select, vec![literal(1), literal(1.0), literal(1.0)]),
        ] {
            refuses("does not give", |s| assignment(s).1.kind = ExprKind::Apply(op, operands));
        }
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic = "the stencil `s` is invalid after pruning: the parameters"]
    fn a_panic_names_the_pass() {
        Stencil { parameters: Vec::new(), ..valid() }.validate_after("pruning");
    }
}
