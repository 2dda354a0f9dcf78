//! The message for a statement that has made a NaN or an infinity.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::probes::Probe;
use crate::ir::{
    Diagnostic, Error, ErrorKind, Expr, ExprKind, Field, K, Level, Op, Role, Scalar, Span,
};
use crate::runtime::site::Site;

const MOST_OPERANDS_SHOWN: usize = 16;

/// What the operands of a statement were at one point.
struct Values(FxHashMap<*const Expr, Scalar>);

/// An operation that has made a value that is not finite from operands that are.
struct Culprit {
    span: Span,
    operands: Vec<Scalar>,
    result: Scalar,
}

fn is_finite(value: &Scalar) -> bool {
    value.float().is_finite()
}

impl Values {
    /// The value of `expr`, and the operation that is to blame if that is not finite.
    fn evaluate(&self, expr: &Expr) -> (Scalar, Option<Culprit>) {
        let (op, operands) = match &expr.kind {
            ExprKind::Literal(value) => return (*value, None),
            ExprKind::Apply(op, operands) => (*op, operands),
            _ => return (self.0[&ptr::from_ref(expr)], None),
        };
        if op == Op::Select {
            return self
                .evaluate(&operands[if self.evaluate(&operands[0]).0.is_true() { 1 } else { 2 }]);
        }
        let (operands, culprits): (Vec<_>, Vec<_>) =
            operands.iter().map(|operand| self.evaluate(operand)).unzip();
        let result = op.fold(&operands, expr.dtype);
        let culprit = match operands.iter().all(is_finite) {
            _ if is_finite(&result) => None,
            true => Some(Culprit { span: expr.span, operands, result }),
            false => culprits.into_iter().flatten().next(),
        };
        (result, culprit)
    }

    fn integer(&self, index: &Expr) -> i64 {
        self.0[&ptr::from_ref(index)].integer()
    }
}

/// `recorded` has the value that `probe` has found at `point`, and then its operands.
pub(super) fn error(site: &Site, probe: &Probe, point: [i64; 3], recorded: &[f64]) -> Error {
    let (stencil, operands) = (&site.stencil.checked, probe.operands());
    let typed = |(&expr, &value): (&&Expr, &f64)| {
        (ptr::from_ref(expr), Scalar::from(value).cast(expr.dtype))
    };
    let values = Values(operands.iter().zip(&recorded[1..]).map(typed).collect());

    let made = if recorded[0].is_nan() { "a NaN" } else { "an infinity" };
    let message = format!("this statement makes {made} in {}", place(site, probe, point, &values));
    let mut error = Diagnostic::error(probe.span, message);
    if let (_, Some(Culprit { span, operands, result })) = values.evaluate(&probe.value) {
        let operands = Vec::from_iter(operands.iter().map(Scalar::to_string)).join(" and ");
        error = error.label(span, format!("this gives {result} for {operands}"));
    }

    let note = |&operand: &&Expr| {
        let text = stencil.sources.excerpt(operand.span);
        let field = operand.as_read().and_then(|read| stencil.ir.fields.get(read.field));
        let name = match field {
            // The compiler's own temporaries have the places of what they hold.
            Some(Field { role: Role::Internal, name, .. }) if operand.span == probe.span => name,
            _ => &text,
        };
        let is_spelled_out =
            operand.span == probe.span && field.is_none() || text.parse::<i64>().is_ok();
        (!is_spelled_out).then(|| format!("{name} is {}", values.0[&ptr::from_ref(operand)]))
    };
    let mut shown = FxHashSet::default();
    let notes = operands.iter().filter_map(note).filter(|note| shown.insert(note.clone()));
    stencil.error(ErrorKind::NotFinite, error.notes(notes.take(MOST_OPERANDS_SHOWN)))
}

/// The element that `probe` writes at `point`.
fn place(site: &Site, probe: &Probe, point: [i64; 3], values: &Values) -> String {
    let (whole, anchor) = site.part_of.as_ref().map_or((site, [0; 3]), |(whole, at)| (whole, *at));
    let (target, mut point) = (&probe.target, [0, 1, 2].map(|axis| point[axis] + anchor[axis]));
    let Some(Field { name, axes, .. }) = site.stencil.checked.ir.fields.get(target.field) else {
        return format!("a temporary at the point {point:?} of the domain");
    };
    let components = Vec::from_iter(target.data.iter().map(|index| values.integer(index)));
    let Some(Some(placed)) = whole.fields.get(target.field) else {
        let component =
            if components.is_empty() { String::new() } else { format!("{components:?}") };
        return format!("`{name}`{component} at the point {point:?} of the domain");
    };
    point[K] = point[K].saturating_add(match &target.level {
        Level::Offset(offset) => i64::from(*offset),
        Level::Relative(level) | Level::Absolute(level) => values.integer(level),
    });
    let index = axes.iter().map(|axis| point[axis].saturating_add(placed.origin[axis]));
    format!("`{name}` at the index {:?}", Vec::from_iter(index.chain(components)))
}
