//! The least memory traffic of one kernel, for the profiler.

use super::draft::{Draft, Unit};
use super::planner::Planner;
use crate::analysis::{Body, Stage};

/// The bytes in one call. `planner` must not yet expect the outputs of `draft`.
pub(super) fn of(draft: &Draft, planner: &Planner) -> u64 {
    let stage = |unit: &Unit| Stage {
        order: unit.order,
        levels: unit.levels.clone(),
        steps: unit.tasks.iter().map(|task| task.step.clone()).collect(),
    };
    let body = Body {
        domain: planner.request.shape.domain,
        fields: planner.fields.clone(),
        stages: draft.units.iter().map(stage).collect(),
    };
    let is_input = |field| planner.filled_buffer(field).is_some();
    body.traffic(is_input, |field| draft.outputs.contains(&field))
}
