//! The points at which each step runs, and how far that reaches into each field.

use index_vec::index_vec;

use super::body::Body;
use super::flow::{Demand, Flow};
use super::step::{Action, Stage};
use crate::ir::{ByField, Cuboid, Diagnostic, Field, I, J, K, Order, Span};

/// A sweep whose extent grows with every level is followed for this many.
const MOST_GROWING_LEVELS: i64 = 1024;

/// For I, J and K, the points needed before the domain and after it. Negative where the outermost
/// points of the domain are never touched.
pub(crate) type Halo = [[i64; 2]; 3];

/// The first and last element that a call touches along each axis, and the access that does.
/// Computed levels do not count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reach {
    pub first: [Option<(i64, Span)>; 3],
    pub last: [Option<(i64, Span)>; 3],
}

impl Reach {
    /// The box that a temporary needs, if anything touches it.
    pub fn of_temporary(&self, field: &Field, levels: i64) -> Option<Cuboid> {
        let range = |axis: usize| Some(self.first[axis]?.0..self.last[axis]?.0 + 1);
        let levels = if field.axes.has(K) { levels } else { 1 };
        Some(Cuboid::of_size([1, 1, levels]).with(I, range(I)?).with(J, range(J)?))
    }
}

impl Body {
    pub fn reach(&self) -> ByField<Reach> {
        let mut all = index_vec![Reach::default(); self.fields.len()];
        for step in self.steps() {
            for touch in &step.touches {
                let (axes, reach) = (self.fields[touch.field].axes, &mut all[touch.field]);
                let Some(hull) = touch.cells(&step.points, axes).hull() else { continue };
                for axis in axes.iter().filter(|&axis| axis != K || touch.level.is_some()) {
                    if reach.first[axis].is_none_or(|(first, _)| hull.start[axis] < first) {
                        reach.first[axis] = Some((hull.start[axis], touch.span));
                    }
                    if reach.last[axis].is_none_or(|(last, _)| hull.end[axis] - 1 > last) {
                        reach.last[axis] = Some((hull.end[axis] - 1, touch.span));
                    }
                }
            }
        }
        all
    }
}

/// Narrows every step to the points where its result is read, and drops those that have none.
pub(crate) fn narrow(body: &mut Body) -> Result<(), Diagnostic> {
    let temporaries: ByField<_> = body.fields.iter().map(|field| !field.is_argument()).collect();
    let mut flow = Flow::new(&body.fields, &temporaries);
    let points = |mut demand: Demand| demand.remove(&[0, 0]).unwrap_or_default();
    for stage in body.stages.iter_mut().rev() {
        if stage.order == Order::Parallel {
            for step in stage.steps.iter_mut().rev() {
                let demand = flow.demand(step);
                flow.satisfy(step);
                if let Action::Assign(target, _) = &step.action {
                    let is_whole_temporary = temporaries[target.field] && target.data.is_empty();
                    step.starts_afresh =
                        is_whole_temporary && flow.needed(target.field).next().is_none();
                }
                flow.feed(step, &demand);
                step.points = points(demand);
            }
        } else {
            let demands = flow.pull_sweep(stage, |round, _| round <= MOST_GROWING_LEVELS);
            let demands = demands.ok_or_else(|| endless_growth(stage))?;
            for (step, demand) in stage.steps.iter_mut().zip(demands) {
                step.points = points(demand);
            }
        }
        stage.steps.retain(|step| !step.points.is_empty());
    }
    body.stages.retain(|stage| !stage.steps.is_empty());
    check_levels(body)
}

fn endless_growth(sweep: &Stage) -> Diagnostic {
    let message = format!(
        "the extent of a temporary grows with each of more than {MOST_GROWING_LEVELS} levels"
    );
    Diagnostic::error(sweep.steps[0].span, message).note(
        "it depends on its own neighbours on the level before; make it an argument, which keeps \
         its halo",
    )
}

/// Temporaries extend sideways, but never past the levels of the domain.
fn check_levels(body: &Body) -> Result<(), Diagnostic> {
    for step in body.steps() {
        for touch in &step.touches {
            let (field, Some(offset)) = (&body.fields[touch.field], touch.level.map(i64::from))
            else {
                continue;
            };
            let side = match step.bounds.shifted([0, 0, offset]) {
                _ if field.is_argument() || !step.points.overlaps(touch.bounds) => continue,
                levels if levels.start[K] < 0 => "below the bottom",
                levels if levels.end[K] > body.domain[K] => "above the top",
                _ => continue,
            };
            let verb = if touch.writes { "written" } else { "read" };
            let message = format!("the temporary `{}` is {verb} {side} of the domain", field.name);
            let remedy = "a temporary has only the levels of the domain; leave the outer levels \
                out of this interval, or use more levels";
            return Err(Diagnostic::error(touch.span, message).note(remedy));
        }
    }
    Ok(())
}
