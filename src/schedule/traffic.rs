//! The least memory traffic of one kernel, for the profiler.

use super::draft::{Draft, Unit};
use super::planner::Planner;
use crate::analysis::{Flow, Stage};

/// The bytes in one call. `planner` must not yet expect the outputs of `draft`.
pub(super) fn of(draft: &Draft, planner: &Planner) -> u64 {
    let stage = |unit: &Unit| Stage {
        order: unit.order,
        levels: unit.levels.clone(),
        steps: unit.tasks.iter().map(|task| task.step.clone()).collect(),
    };
    let stages: Vec<_> = draft.units.iter().map(stage).collect();
    let is_input = |field| planner.filled_buffer(field).is_some();
    let is_output = |field| draft.outputs.contains(&field);
    Flow::of_all(&planner.fields).traffic(
        &stages,
        planner.request.shape.domain,
        is_input,
        is_output,
    )
}
