//! The message for a statement that has made a NaN or an infinity.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Checked;
use crate::analysis::probes::Probe;
use crate::ir::{
    Diagnostic, Error, ErrorKind, Expr, ExprKind, Field, FieldId, K, Level, Op, Role, Scalar,
};
use crate::runtime::site::Site;

const MOST_OPERANDS_SHOWN: usize = 16;

/// What each part of a statement was at one point.
struct Values(FxHashMap<*const Expr, Scalar>);

impl Values {
    fn of(&self, expr: &Expr) -> Scalar {
        self.0[&ptr::from_ref(expr)]
    }

    /// The part of `expr`, which is not finite, that became so from finite operands.
    fn culprit<'e>(&self, expr: &'e Expr) -> &'e Expr {
        let cause = match &expr.kind {
            ExprKind::Apply(Op::Select, operands) => {
                Some(&operands[if self.of(&operands[0]).is_true() { 1 } else { 2 }])
            }
            ExprKind::Apply(_, operands) => {
                operands.iter().find(|operand| !self.of(operand).float().is_finite())
            }
            _ => None,
        };
        cause.map_or(expr, |cause| self.culprit(cause))
    }

    /// Adds each element that `expr` reads and each name in it, as the source has them, with its value.
    fn operands(&self, expr: &Expr, stencil: &Checked, all: &mut Vec<(String, Scalar)>) {
        let text = stencil.sources.excerpt(expr.span);
        let is_name = !text.starts_with(char::is_numeric)
            && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        // Conversions and components that the source does not spell out have the place of the whole.
        let (implied, spelled): (Vec<_>, Vec<_>) =
            expr.children().partition(|child| child.span == expr.span);
        let is_own = |field: FieldId| {
            stencil.ir.fields.get(field).is_some_and(|it| it.role != Role::Internal)
        };
        match (&expr.kind, &implied[..]) {
            (ExprKind::Read(_), [_, ..]) if is_name => {
                let component = Vec::from_iter(implied.iter().map(|&at| self.of(at).integer()));
                all.push((format!("{text}{component:?}"), self.of(expr)));
            }
            (ExprKind::Apply(Op::Cast, _), [inner]) => return self.operands(inner, stencil, all),
            _ if is_name => return all.push((text, self.of(expr))),
            (ExprKind::Read(read), _) if is_own(read.field) => all.push((text, self.of(expr))),
            (ExprKind::Apply(..), _) => {
                implied.iter().for_each(|it| self.operands(it, stencil, all))
            }
            _ => {}
        }
        spelled.into_iter().for_each(|child| self.operands(child, stencil, all));
    }
}

/// `recorded` has the [parts](Probe::parts) of `probe` at `point`.
pub(super) fn error(site: &Site, probe: &Probe, point: [i64; 3], recorded: &[f64]) -> Error {
    let typed =
        |(part, &value): (&Expr, &f64)| (ptr::from_ref(part), Scalar::from(value).cast(part.dtype));
    let values = Values(probe.parts().into_iter().zip(recorded).map(typed).collect());
    let made = if values.of(&probe.value).float().is_nan() { "a NaN" } else { "an infinity" };
    let message = format!("this statement makes {made} in {}", place(site, probe, point, &values));

    let culprit = values.culprit(&probe.value);
    let cause = match &culprit.kind {
        ExprKind::Apply(_, operands) => {
            let operands = Vec::from_iter(operands.iter().map(|it| values.of(it).to_string()));
            format!("this gives {} for {}", values.of(culprit), operands.join(" and "))
        }
        _ => {
            format!("this is {}, which a function has made from finite values", values.of(culprit))
        }
    };
    let (stencil, mut operands) = (&site.stencil.checked, Vec::new());
    let indices = probe.target.indices().filter(|index| index.span != probe.target.span);
    [&probe.value]
        .into_iter()
        .chain(indices)
        .for_each(|it| values.operands(it, stencil, &mut operands));
    let mut shown = FxHashSet::default();
    let notes = operands.into_iter().map(|(name, value)| format!("{name} is {value}"));
    let notes = notes.filter(|note| shown.insert(note.clone())).take(MOST_OPERANDS_SHOWN);
    let error = Diagnostic::error(probe.span, message).label(culprit.span, cause).notes(notes);
    stencil.error(ErrorKind::NotFinite, error)
}

/// The element that `probe` writes at `point`.
fn place(site: &Site, probe: &Probe, point: [i64; 3], values: &Values) -> String {
    let (whole, anchor) = site.part_of.as_ref().map_or((site, [0; 3]), |(whole, at)| (whole, *at));
    let (target, mut point) = (&probe.target, [0, 1, 2].map(|axis| point[axis] + anchor[axis]));
    let Some(Field { name, axes, .. }) = site.stencil.checked.ir.fields.get(target.field) else {
        return format!("a temporary at the point {point:?} of the domain");
    };
    let components = Vec::from_iter(target.data.iter().map(|index| values.of(index).integer()));
    let Some(Some(placed)) = whole.fields.get(target.field) else {
        let component =
            if components.is_empty() { String::new() } else { format!("{components:?}") };
        return format!("`{name}`{component} at the point {point:?} of the domain");
    };
    point[K] = point[K].saturating_add(match &target.level {
        Level::Offset(offset) => i64::from(*offset),
        Level::Relative(level) | Level::Absolute(level) => values.of(level).integer(),
    });
    let index = axes.iter().map(|axis| point[axis].saturating_add(placed.origin[axis]));
    format!("`{name}` at the index {:?}", Vec::from_iter(index.chain(components)))
}
