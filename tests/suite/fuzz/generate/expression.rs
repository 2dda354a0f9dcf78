//! Expressions whose results are defined to the bit.

use super::Generator;
use super::scope::{Kind, Scope, Variable};
use crate::fuzz::tree::Expr;
use crate::fuzz::value::Binary::{self, Add, Divide, Modulo, Multiply, Power, Subtract};
use crate::fuzz::value::{Type, Unary, Value};

const INTEGERS: [i64; 12] = [1, 0, 2, 3, -1, 5, -7, 10, 127, 256, -32_769, 2_147_483_647];
const FLOATS: [f64; 18] = [
    1.0,
    0.0,
    2.0,
    0.5,
    -1.0,
    0.1,
    3.0,
    -0.0,
    49.0,
    -2.5,
    0.7,
    1e-20,
    1e10,
    3e38,
    16_777_217.0,
    1.0 / 3.0,
    f64::INFINITY,
    f64::NAN,
];

#[derive(Clone, Copy)]
enum Form {
    Leaf,
    Arithmetic,
    Extreme,
    Builtin,
    Conversion,
    Power,
    Select,
    Bait,
    Comparison,
    Logic,
    Class,
    Call,
}

impl Generator<'_> {
    /// It has about `depth` operators above each leaf.
    pub(super) fn expression(&mut self, scope: &Scope, kind: Kind, depth: usize) -> Expr {
        self.part(|generator| {
            let call = (generator.call_weight_in(scope), Form::Call);
            let forms: &[_] = match kind {
                _ if depth == 0 => &[(100, Form::Leaf), call],
                Kind::Bool => &[
                    (3, Form::Leaf),
                    (17, Form::Comparison),
                    (6, Form::Logic),
                    (2, Form::Class),
                    (1, Form::Select),
                    call,
                ],
                _ => &[
                    (4, Form::Leaf),
                    (11, Form::Arithmetic),
                    (2, Form::Extreme),
                    (3, Form::Builtin),
                    (2, Form::Conversion),
                    (1, Form::Power),
                    (2, Form::Select),
                    (5, Form::Bait),
                    call,
                ],
            };
            let form = generator.choices.weighted(forms);
            generator.of_form(form, scope, kind, depth.saturating_sub(1))
        })
    }

    fn of_form(&mut self, form: Form, scope: &Scope, kind: Kind, depth: usize) -> Expr {
        match form {
            Form::Leaf => self.leaf(scope, kind),
            Form::Arithmetic => {
                let operator = self.arithmetic(kind);
                let [left, right] = self.operands(scope, kind, depth, true);
                left.binary(operator, right)
            }
            Form::Extreme => {
                let [left, right] = self.operands(scope, kind, depth, false);
                left.binary(self.choices.pick(&[Binary::Min, Binary::Max]), right)
            }
            Form::Builtin => {
                use Unary::{Abs, Ceil, Floor, Negate, Round, RoundAway, Sqrt, Trunc};
                let builtins =
                    [Negate, Abs, Floor, Ceil, Trunc, Round, RoundAway, Sqrt, Negate, Abs];
                let count = if kind == Kind::Float { builtins.len() } else { 3 };
                self.expression(scope, kind, depth).unary(self.choices.pick(&builtins[..count]))
            }
            Form::Conversion => self.conversion(scope, kind, depth),
            Form::Power => {
                let exponent = match self.choices.below(3) {
                    1 if kind == Kind::Integer => Expr::int(self.choices.below(6) as i64),
                    2 if kind == Kind::Integer => {
                        self.expression(scope, kind, 0).binary(Modulo, Expr::int(7))
                    }
                    _ => Expr::int(2),
                };
                self.expression(scope, kind, depth).binary(Power, exponent)
            }
            Form::Select => {
                // The order of the calls in its three parts is open, so they have no effects.
                let scope = scope.without_updates();
                let (condition, [chosen, otherwise]) = self.condition(&scope);
                let other_kind = self.kind_below(kind, false);
                let chosen = self.expression(&chosen, kind, depth);
                condition.select(chosen, self.expression(&otherwise, other_kind, depth))
            }
            Form::Bait => self.bait(&scope.without_updates(), kind, depth),
            Form::Comparison => {
                let kind = self.number_kind();
                let [left, right] = self.operands(scope, kind, depth, true);
                left.binary(self.choices.pick(&Binary::COMPARISONS), right)
            }
            Form::Logic => {
                let left = self.expression(scope, kind, 1);
                if self.choices.chance(35) {
                    return left.unary(Unary::Not);
                }
                let operator = self.choices.pick(&[Binary::And, Binary::Or, Binary::NotEqual]);
                left.binary(operator, self.expression(scope, kind, 1))
            }
            Form::Class => {
                let test = self.choices.pick(&[Unary::IsNan, Unary::IsInf, Unary::IsFinite]);
                self.expression(scope, Kind::Float, depth).unary(test)
            }
            Form::Call => self.call_in_expression(scope, kind),
        }
    }

    /// An operator that keeps the kind of its operands.
    pub(super) fn arithmetic(&mut self, kind: Kind) -> Binary {
        let divide = if kind == Kind::Float { 5 } else { 0 };
        self.choices.weighted(&[
            (8, Add),
            (6, Subtract),
            (6, Multiply),
            (divide, Divide),
            (1, Modulo),
        ])
    }

    /// One of `kind`, and one that converts to it, in either order.
    fn operands(&mut self, scope: &Scope, kind: Kind, depth: usize, bools: bool) -> [Expr; 2] {
        let mut kinds = [kind, self.kind_below(kind, bools)];
        kinds.rotate_left(self.choices.below(2));
        kinds.map(|kind| self.expression(scope, kind, depth))
    }

    fn kind_below(&mut self, kind: Kind, bools: bool) -> Kind {
        let integers = if kind == Kind::Float { 4 } else { 0 };
        self.choices.weighted(&[(16, kind), (integers, Kind::Integer), (bools.into(), Kind::Bool)])
    }

    /// A type of this kind that has a cast, if the kind is a number.
    pub(super) fn castable(&mut self, kind: Kind) -> Type {
        let wide = matches!(self.any_type(), Type::I64 | Type::F64);
        match kind {
            Kind::Bool => Type::Bool,
            Kind::Integer => [Type::I32, Type::I64][usize::from(wide)],
            Kind::Float => [Type::F32, Type::F64][usize::from(wide)],
        }
    }

    fn conversion(&mut self, scope: &Scope, kind: Kind, depth: usize) -> Expr {
        let integer = |generator: &mut Self| generator.expression(scope, Kind::Integer, depth);
        match self.choices.below(6) {
            4 if kind == Kind::Float => integer(self).binary(Divide, integer(self)),
            5 if kind == Kind::Float => integer(self).unary(Unary::Sqrt),
            _ => {
                let from = self.any_kind();
                self.expression(scope, from, depth).unary(Unary::Cast(self.castable(kind)))
            }
        }
    }

    /// What a driver would simplify if floats were real numbers and integers did not wrap.
    fn bait(&mut self, scope: &Scope, kind: Kind, depth: usize) -> Expr {
        let is_float = kind == Kind::Float && !self.choices.chance(25);
        let number = |n| if is_float { Expr::float(n as f64) } else { Expr::int(n) };
        let (shape, test) = (self.choices.below(22), self.choices.pick(&Binary::COMPARISONS));
        let parts = [depth, 0, 0].map(|depth| self.expression(scope, kind, depth));
        let [x, y, z] = [0, 1, 2].map(|at| {
            let part = &parts[at];
            move || part.clone()
        });
        let [first, second] = [(); 2].map(|()| self.constant(kind));
        let negated = |x: Expr| x.unary(Unary::Negate);
        match shape {
            0 => x().binary(Add, number(0)),
            1 => number(0).binary(Subtract, x()),
            2 => x().binary(Multiply, number(0)),
            3 => x().binary(Multiply, number(self.choices.pick(&[1, -1, 2]))),
            4 => x().binary(Subtract, x()),
            5 => negated(x()).binary(Add, x()),
            6 => x().binary(Add, y()).binary(Subtract, y()),
            7 => x().binary(Multiply, y()).binary(self.choices.pick(&[Add, Subtract]), z()),
            8 => x().binary(Multiply, y()).binary(Add, x().binary(Multiply, z())),
            9 => x().binary(Add, first).binary(Add, second),
            10 => x().binary(Multiply, first).binary(Multiply, second),
            11 => negated(x().binary(Subtract, y())),
            12 => x().binary(test, y()).select(x(), y()),
            13 => x().binary(test, y()).unary(Unary::Not).select(x(), y()),
            14 => x().binary(test, number(0)).select(negated(x()), x()),
            15 => x().binary(Subtract, y()).binary(test, number(0)).select(y(), z()),
            16 => x().binary(Binary::Max, number(0)).binary(Binary::Min, number(1)),
            _ if kind == Kind::Integer => x().binary(Modulo, first),
            17 => x().binary(Divide, first),
            18 => x().binary(Multiply, y()).binary(Divide, y()),
            19 => number(1).binary(Divide, x().unary(Unary::Sqrt)),
            20 => x().unary(Unary::Sqrt).binary(Power, Expr::int(2)),
            _ => x().unary(Unary::Cast(Type::F32)).unary(Unary::Cast(Type::F64)),
        }
    }

    /// A condition, and the scopes of its two branches, which a test of `K` narrows.
    pub(super) fn condition(&mut self, scope: &Scope) -> (Expr, [Scope; 2]) {
        let (mut branches, levels) = ([scope.clone(), scope.clone()], &scope.levels.guarded);
        if !(self.choices.chance(25) && levels.end - levels.start > 1) {
            return (self.expression(scope, Kind::Bool, 1), branches);
        }
        let split = self.choices.pick(&[levels.start + 1, levels.end - 1]);
        branches[0].levels.guarded.start = split;
        branches[1].levels.guarded.end = split;
        let (test, level) = self.choices.pick(&[
            (Binary::Greater, split - 1),
            (Binary::GreaterEqual, split),
            (Binary::Less, split),
            (Binary::LessEqual, split - 1),
        ]);
        if matches!(test, Binary::Less | Binary::LessEqual) {
            branches.reverse();
        }
        (Expr::Level.binary(test, Expr::int(level)), branches)
    }

    fn leaf(&mut self, scope: &Scope, kind: Kind) -> Expr {
        if self.choices.chance(if kind == Kind::Bool { 3 } else { 12 }) {
            let is_level = kind == Kind::Integer && self.choices.chance(35);
            return if is_level { Expr::Level } else { self.constant(kind) };
        }
        let converts = self.choices.chance(10);
        let readable = |x: &Variable| !scope.level_offsets(x).is_empty();
        let suits = |x: &Variable| (converts || x.kind == kind) && readable(x);
        let variable = (self.choices.favour_last(&scope.variables, suits))
            .or_else(|| self.choices.favour_last(&scope.variables, readable));
        match variable {
            Some(variable) => self.read_as(scope, variable, kind),
            None => self.constant(kind),
        }
    }

    /// Like [`Self::expression`], and it mostly draws in what nothing has read yet.
    pub(super) fn conclusion(&mut self, scope: &Scope, kind: Kind, depth: usize) -> Expr {
        let mut value = self.expression(scope, kind, depth);
        for variable in &scope.variables {
            if self.unread.contains(&variable.name) && !scope.level_offsets(variable).is_empty() {
                let operator = if kind == Kind::Bool { Binary::NotEqual } else { Subtract };
                if let Some(read) = self.optional(85, |g| g.read_as(scope, variable, kind)) {
                    value = value.binary(operator, read);
                }
            }
        }
        value
    }

    fn read_as(&mut self, scope: &Scope, variable: &Variable, kind: Kind) -> Expr {
        let read = Expr::Read(self.read(scope, variable));
        match kind {
            _ if variable.kind == kind => read,
            Kind::Bool => read.binary(Binary::Greater, Expr::int(0)),
            _ => read.unary(Unary::Cast(self.castable(kind))),
        }
    }

    pub(super) fn constant(&mut self, kind: Kind) -> Expr {
        let value = match kind {
            Kind::Bool => return Expr::Constant(self.choices.chance(50).into(), Some(Type::Bool)),
            Kind::Integer => Value::Int(self.choices.pick(&INTEGERS)),
            Kind::Float => Value::Float(self.choices.pick(&FLOATS)),
        };
        match self.choices.chance(20).then(|| self.any_type()) {
            Some(ty) if Kind::of(ty) == kind => Expr::Constant(value.convert(ty), Some(ty)),
            _ => Expr::Constant(value, None),
        }
    }
}
