//! Adds the steps that find where a NaN or an infinity is made from finite values.
//!
//! A probe runs just before an assignment, on exactly the points that need it. If the value is not
//! finite, and nothing that went into it is to blame, the probe leaves its number at the point.

use rustc_hash::FxHashMap;

use super::body::Body;
use super::step::{Action, Step};
use crate::ir::{
    Access, Cuboid, DType, Expr, ExprKind, Field, FieldId, Fields, I, J, K, Op, Provenance, Role,
    Span,
};

/// An assignment that is watched.
pub(crate) struct Probe {
    pub target: Access,
    pub value: Expr,
    pub span: Span,
    stage: usize,
    /// That of the stage.
    direction: i32,
}

impl Probe {
    /// Rises with the time at which the execution model gets to the level of `point`. On one level,
    /// the probes' numbers do.
    pub fn time(&self, point: [i64; 3]) -> (usize, i64) {
        (self.stage, point[K] * i64::from(self.direction))
    }

    /// Every index that it has, and every element and scalar that it reads.
    pub fn operands(&self) -> Vec<&Expr> {
        let mut all = Vec::from_iter(self.target.indices());
        self.value.walk(&mut |expr| match &expr.kind {
            ExprKind::Read(access) => all.extend([expr].into_iter().chain(access.indices())),
            ExprKind::Scalar(_) | ExprKind::Level => all.push(expr),
            ExprKind::Literal(_) | ExprKind::Apply(..) => {}
        });
        all
    }
}

/// A probe, by its number, and a point at which to record its operands.
pub(crate) type Watch = (i32, [i64; 3]);

pub(crate) struct Probed {
    pub body: Body,
    /// Their numbers count from 1.
    pub probes: Vec<Probe>,
    /// A stored `int32` that starts as 0, and gets the number of the first probe to find something.
    pub marks: FieldId,
    /// With a [`Watch`], a stored `float64` whose components get the value and then each operand.
    pub record: Option<FieldId>,
}

struct Prober {
    fields: Fields,
    probes: Vec<Probe>,
    marks: FieldId,
    record: Option<FieldId>,
    watch: Option<Watch>,
    /// A speculative value is to blame only once it is used. For each temporary that holds some,
    /// this bool says where it has no [excuse](Self::lacks_excuse).
    shadows: FxHashMap<FieldId, FieldId>,
    stage: usize,
    direction: i32,
}

fn test(op: Op, operands: Vec<Expr>) -> Expr {
    let span = operands[0].span;
    Expr::apply(op, operands, DType::Bool, span)
}

fn is_finite(value: &Expr) -> Expr {
    test(Op::IsFinite, vec![value.clone()])
}

/// With a `watch`, only that probe runs, and only in that column.
pub(crate) fn probe(Body { domain, mut fields, mut stages }: Body, watch: Option<Watch>) -> Probed {
    let mut shadows = FxHashMap::default();
    for id in fields.indices() {
        let field = &fields[id];
        if field.provenance >= Provenance::Speculation
            && field.dtype.is_float()
            && !field.is_argument()
        {
            let name = format!("{}_is_new", field.name);
            let shadow = Field { name, dtype: DType::Bool, role: Role::Internal, ..field.clone() };
            shadows.insert(id, fields.push(shadow));
        }
    }
    let marks = Field::internal("first_probe", DType::I32, Span::default());
    let marks = fields.push(Field { role: Role::Stored, ..marks });
    let mut prober = Prober {
        fields,
        probes: Vec::new(),
        marks,
        record: None,
        watch,
        shadows,
        stage: 0,
        direction: 0,
    };
    for (number, stage) in stages.iter_mut().enumerate() {
        (prober.stage, prober.direction) = (number, stage.order.direction());
        prober.steps(&mut stage.steps);
    }
    let Prober { fields, probes, record, .. } = prober;
    let body = Body { domain, fields, stages };
    body.validate_after("probing");
    Probed { body, probes, marks, record }
}

impl Prober {
    fn steps(&mut self, steps: &mut Vec<Step>) {
        for mut step in std::mem::take(steps) {
            match &mut step.action {
                Action::Loop { head, body, .. } => {
                    self.steps(head);
                    self.steps(body);
                    step.list_touches();
                }
                Action::Assign(target, value) => {
                    let (target, value) = (target.clone(), value.clone());
                    steps.extend(self.before(&step, target, value));
                }
            }
            steps.push(step);
        }
    }

    /// The steps that go before `step`, which assigns `value` to `target`.
    fn before(&mut self, step: &Step, target: Access, value: Expr) -> Vec<Step> {
        let assign = |target, value| {
            let mut new = Step {
                action: Action::Assign(target, value),
                starts_afresh: false,
                ..step.clone()
            };
            new.list_touches();
            new
        };
        if let Some(&field) = self.shadows.get(&target.field) {
            let is_new = test(Op::Or, vec![is_finite(&value), self.lacks_excuse(&value)]);
            return vec![assign(Access { field, ..target }, is_new)];
        } else if !self.can_make(&value) {
            return Vec::new();
        }
        let (span, marks) = (step.span, Access::here(self.marks, step.span));
        let mark = Expr::read(marks.clone(), DType::I32);
        let is_first = test(Op::Equal, vec![mark.clone(), Expr::literal(0, span)]);
        let is_made = test(Op::And, vec![is_first, self.lacks_excuse(&value)]);
        let finds = test(Op::Select, vec![is_finite(&value), Expr::literal(false, span), is_made]);
        let if_found = |new: Expr, old: Expr| {
            let dtype = old.dtype;
            Expr::apply(Op::Select, vec![finds.clone(), new.cast(dtype), old], dtype, span)
        };
        let probe = Probe { target, value, span, stage: self.stage, direction: self.direction };
        let (number, mut steps) = (self.probes.len() as i32 + 1, Vec::new());
        let column = match self.watch {
            None => Cuboid::ALL,
            Some((watched, point)) if watched == number => {
                let operands = probe.operands();
                let (data_shape, role) = (vec![operands.len() + 1], Role::Stored);
                let record =
                    Field { data_shape, role, ..Field::internal("operands", DType::F64, span) };
                let record = Access::here(*self.record.insert(self.fields.push(record)), span);
                for (at, operand) in
                    [&probe.value].into_iter().chain(operands.iter().copied()).enumerate()
                {
                    let place = record.component(&[operands.len() + 1], at);
                    let old = Expr::read(place.clone(), DType::F64);
                    steps.push(assign(place, if_found(operand.clone(), old)));
                }
                [I, J]
                    .into_iter()
                    .fold(Cuboid::ALL, |all, axis| all.with(axis, point[axis]..point[axis] + 1))
            }
            Some(_) => Cuboid::of_size([0; 3]),
        };
        steps.push(assign(marks, if_found(Expr::literal(number, span), mark)));
        self.probes.push(probe);

        // A store happens all over its bounds, so each box of points gets steps of its own.
        let areas = step.points.within(column);
        let confined = |area| {
            steps.clone().into_iter().map(move |mut step| {
                step.confine(area);
                step
            })
        };
        areas.iter().flat_map(confined).collect()
    }

    /// Whether `value` can be other than finite without an excuse.
    fn can_make(&self, value: &Expr) -> bool {
        value.dtype.is_float()
            && match &value.kind {
                ExprKind::Read(access) => self.shadows.contains_key(&access.field),
                ExprKind::Apply(Op::Select | Op::Neg | Op::Abs | Op::Min | Op::Max, operands) => {
                    operands.iter().any(|operand| self.can_make(operand))
                }
                ExprKind::Apply(..) => true,
                ExprKind::Literal(_) | ExprKind::Scalar(_) | ExprKind::Level => false,
            }
    }

    /// Whether all the floats are finite that `expr` takes from outside and lets through. One that is
    /// not is an excuse for whatever it makes of them.
    fn lacks_excuse(&self, expr: &Expr) -> Expr {
        match &expr.kind {
            _ if !expr.dtype.is_float() => Expr::literal(true, expr.span),
            ExprKind::Read(access) if let Some(&field) = self.shadows.get(&access.field) => {
                Expr::read(Access { field, ..access.clone() }, DType::Bool)
            }
            ExprKind::Apply(Op::Select, operands) => {
                let sides = operands[1..].iter().map(|side| self.lacks_excuse(side));
                test(Op::Select, [operands[0].clone()].into_iter().chain(sides).collect())
            }
            ExprKind::Apply(op, operands) => {
                let each = operands.iter().map(|operand| self.lacks_excuse(operand));
                let all = each.reduce(|a, b| test(Op::And, vec![a, b]));
                let all = all.expect("an operation has an operand");
                match op {
                    Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Abs | Op::Cast => all,
                    // It may have turned an infinity into a number.
                    _ => test(Op::Or, vec![is_finite(expr), all]),
                }
            }
            _ => is_finite(expr),
        }
    }
}
