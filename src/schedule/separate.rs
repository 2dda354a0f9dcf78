//! Separates the reads of a statement from its store, where it reads its own target elsewhere.
//!
//! Assumes that a statement reads everything before it stores. Guarantees that no assignment of a
//! PARALLEL stage, outside loops, reads another level of its target.

use crate::analysis::{Action, Body, Step, Touch};
use crate::ir::{Access, Expr, Field, Fields, Order};

/// In a PARALLEL stage, no order of the levels need suit a statement that reads other levels of
/// its target. As two steps, its reads and its store are ordered like any others.
pub(super) fn run(body: &mut Body) {
    let Body { fields, stages, .. } = body;
    for stage in stages.iter_mut().filter(|stage| stage.order == Order::Parallel) {
        let steps = std::mem::take(&mut stage.steps);
        stage.steps = separate(steps, fields, |read| read.level != Some(0));
    }
}

/// Splits each assignment that reads its own target in a way that `conflicts`.
pub(super) fn separate(
    steps: Vec<Step>,
    fields: &mut Fields,
    conflicts: impl Fn(&Touch) -> bool,
) -> Vec<Step> {
    let mut result = Vec::new();
    for mut step in steps {
        if let Action::Assign(target, _) = &step.action
            && step.reads().any(|read| read.field == target.field && conflicts(read))
        {
            let (name, template) = (format!("new_{}", fields[target.field].name), step.clone());
            let mut hold = |expr: &mut Expr| {
                let held = fields.push(Field::internal(&name, expr.dtype, expr.span));
                let held = Access::here(held, expr.span);
                let value = std::mem::replace(expr, Expr::read(held.clone(), expr.dtype));
                let early = Step::new(
                    Action::Assign(held, value),
                    template.guards.clone(),
                    template.bounds,
                    template.span,
                );
                result.push(Step { points: template.points.clone(), ..early });
            };
            if let Action::Assign(target, value) = &mut step.action {
                target.indices_mut().filter(|index| index.constant().is_none()).for_each(&mut hold);
                hold(value);
            }
            step.list_touches();
        }
        result.push(step);
    }
    result
}
