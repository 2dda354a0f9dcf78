//! Adds the steps that find where a NaN or an infinity is made from finite values.
//!
//! A probe runs just before an assignment, on exactly the points that need it. If the value is not
//! finite, and nothing that went into it is to blame, the probe leaves its number at the point.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::body::Body;
use super::step::{Action, Stage, Step};
use crate::ir::{
    Access, BoxSet, Cuboid, DType, Expr, ExprKind, Field, FieldId, Fields, I, J, K, Op, Order,
    Passes, Provenance, Role, Scalar, Span,
};

/// An assignment that is watched.
pub(crate) struct Probe {
    pub target: Access,
    pub value: Expr,
    pub span: Span,
    /// The number of its stage, and the direction of that.
    stage: (usize, i32),
}

impl Probe {
    /// Rises with the time at which the execution model gets to the level of `point`. On one level,
    /// the probes' numbers do.
    pub fn time(&self, point: [i64; 3]) -> (usize, i64) {
        (self.stage.0, point[K] * i64::from(self.stage.1))
    }

    /// Every expression in it, and every part of one.
    pub fn parts(&self) -> Vec<&Expr> {
        let mut all = Vec::new();
        self.target.indices().chain([&self.value]).for_each(|it| it.walk(&mut |x| all.push(x)));
        all
    }
}

/// A probe, by its number, and a point at which to record its parts.
pub(crate) type Watch = (i32, [i64; 3]);

pub(crate) struct Probed {
    pub body: Body,
    /// Their numbers count from 1.
    pub probes: Vec<Probe>,
    /// A stored `int32` that starts as 0, and gets the number of the first probe to find something.
    pub marks: FieldId,
    /// With a [`Watch`], a stored `float64` with a component for each of the [parts](Probe::parts).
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
}

fn test(op: Op, operands: Vec<Expr>) -> Expr {
    let span = operands[0].span;
    Expr::apply(op, operands, DType::Bool, span)
}

fn is_finite(value: &Expr) -> Expr {
    test(Op::IsFinite, vec![value.clone()])
}

pub(crate) fn probe(Body { domain, mut fields, mut stages }: Body, watch: Option<Watch>) -> Probed {
    let is_followed = |field: &Field| field.dtype.is_float() && !field.is_argument();
    let (mut shadows, mut presets) = (FxHashMap::default(), Vec::new());
    for id in Vec::from_iter(fields.indices().filter(|&id| is_followed(&fields[id]))) {
        let field = fields[id].clone();
        presets.push((id, Scalar::from(f64::NAN).cast(field.dtype)));
        if field.provenance >= Provenance::Speculation {
            let name = format!("{}_is_new", field.name);
            let shadow = fields.push(Field { name, dtype: DType::Bool, ..field });
            shadows.insert(id, shadow);
            presets.push((shadow, false.into()));
        }
    }
    let marks = Field::internal("first_probe", DType::I32, Span::default());
    let marks = fields.push(Field { role: Role::Stored, ..marks });
    let mut prober = Prober { fields, probes: Vec::new(), marks, record: None, watch, shadows };
    for (number, Stage { order, steps, .. }) in stages.iter_mut().enumerate() {
        prober.steps(steps, (number, order.direction()));
    }
    let Prober { fields, probes, record, .. } = prober;
    if !stages.is_empty() {
        stages.splice(0..0, preset(&presets, &fields, domain[K]));
    }
    let body = Body { domain, fields, stages };
    body.validate_after("probing");
    Probed { body, probes, marks, record }
}

/// The stages that fill these temporaries, so that one that nothing has written is an excuse on every
/// device. Narrowing drops most of their steps.
fn preset(
    values: &[(FieldId, Scalar)],
    fields: &Fields,
    height: i64,
) -> impl Iterator<Item = Stage> {
    /// Each takes a step.
    const MOST_COMPONENTS: usize = 256;
    let stage = |(order, levels): (Order, Range<i64>)| {
        let (bounds, mut steps) = (Cuboid::ALL.with(K, levels.clone()), Vec::new());
        for &(id, value) in values {
            let field @ &Field { span, .. } = &fields[id];
            let count = if field.axes.has(K) == (order == Order::Parallel) {
                field.components()
            } else {
                0
            };
            for flat in 0..count.min(MOST_COMPONENTS) {
                let target = Access::here(id, span).component(&field.data_shape, flat);
                let action = Action::Assign(target, Expr::literal(value, span));
                steps.push(Step::new(action, Vec::new(), bounds, span));
            }
        }
        Stage { order, levels, steps }
    };
    let stages = [(Order::Parallel, 0..height), (Order::Forward, 0..1)].map(stage);
    stages.into_iter().filter(|stage| !stage.steps.is_empty())
}

/// A step that runs just where `step` does.
fn like(step: &Step, target: Access, value: Expr) -> Step {
    let new = Step::new(Action::Assign(target, value), step.guards.clone(), step.bounds, step.span);
    Step { points: step.points.clone(), ..new }
}

/// `target` becomes `value` where `condition` holds.
fn assign_if(step: &Step, condition: &Expr, target: Access, value: Expr) -> Step {
    let (dtype, span) = (value.dtype, step.span);
    let operands = vec![condition.clone(), value, Expr::read(target.clone(), dtype)];
    like(step, target, Expr::apply(Op::Select, operands, dtype, span))
}

/// A store happens all over its bounds, so each box of `points` gets steps of its own.
fn on_each_box(steps: &[Step], points: &BoxSet) -> Vec<Step> {
    let mut all = Vec::new();
    for area in points.iter() {
        let first = all.len();
        all.extend_from_slice(steps);
        all[first..].iter_mut().for_each(|step| step.confine(area));
    }
    all
}

impl Prober {
    fn is_unmarked(&self, span: Span) -> Expr {
        let mark = Expr::read(Access::here(self.marks, span), DType::I32);
        test(Op::Equal, vec![mark, Expr::literal(0, span)])
    }

    fn steps(&mut self, steps: &mut Vec<Step>, stage: (usize, i32)) {
        for mut step in std::mem::take(steps) {
            match &mut step.action {
                Action::Loop { head, condition, body, passes } => {
                    self.steps(head, stage);
                    self.steps(body, stage);
                    // A NaN often keeps a loop from ending, and is the better thing to report.
                    if *passes == Passes::Unknown {
                        let operands = vec![condition.clone(), self.is_unmarked(step.span)];
                        *condition = test(Op::And, operands);
                    }
                    step.list_touches();
                }
                Action::Assign(target, value) => {
                    let (target, value) = (target.clone(), value.clone());
                    if let Some(&field) = self.shadows.get(&target.field) {
                        let is_new =
                            test(Op::Or, vec![is_finite(&value), self.lacks_excuse(&value)]);
                        steps.push(like(&step, Access { field, ..target }, is_new));
                    } else if self.can_make(&value) {
                        let probe = Probe { target, value, span: step.span, stage };
                        steps.extend(self.steps_of(&probe, &step));
                        self.probes.push(probe);
                    }
                }
            }
            steps.push(step);
        }
    }

    /// Those of the next probe, which is for `step`.
    fn steps_of(&mut self, probe: &Probe, step: &Step) -> Vec<Step> {
        let (number, span) = (self.probes.len() as i32 + 1, step.span);
        let is_made = test(Op::And, vec![self.is_unmarked(span), self.lacks_excuse(&probe.value)]);
        let finds =
            test(Op::Select, vec![is_finite(&probe.value), Expr::literal(false, span), is_made]);
        let mut all = match self.watch {
            Some((watched, point)) if watched == number => {
                let line = |all: Cuboid, axis| all.with(axis, point[axis]..point[axis] + 1);
                let column = [I, J].into_iter().fold(Cuboid::ALL, line);
                on_each_box(&self.recording(probe, step, &finds), &step.points.within(column))
            }
            _ => Vec::new(),
        };
        let marks = Access::here(self.marks, span);
        let marking = assign_if(step, &finds, marks, Expr::literal(number, span));
        all.extend(on_each_box(&[marking], &step.points));
        all
    }

    /// The steps that record the parts of `probe` where it `finds` something.
    fn recording(&mut self, probe: &Probe, step: &Step, finds: &Expr) -> Vec<Step> {
        let (parts, span) = (probe.parts(), step.span);
        let (shape, record) = ([parts.len()], Field::internal("parts", DType::F64, span));
        let record = Field { data_shape: shape.into(), role: Role::Stored, ..record };
        let record = Access::here(*self.record.insert(self.fields.push(record)), span);
        let found =
            Access::here(self.fields.push(Field::internal("found", DType::Bool, span)), span);
        let is_found = Expr::read(found.clone(), DType::Bool);
        let note = |(at, part): (usize, &Expr)| {
            assign_if(step, &is_found, record.component(&shape, at), part.clone().cast(DType::F64))
        };
        let notes = parts.into_iter().enumerate().map(note);
        [like(step, found, finds.clone())].into_iter().chain(notes).collect()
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
