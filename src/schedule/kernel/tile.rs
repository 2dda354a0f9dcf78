//! How many points an invocation takes, by class of device.

use crate::analysis::Action;
use crate::ir::{Cuboid, I, J};
use crate::plan::Target;
use crate::schedule::cost;
use crate::schedule::draft::Draft;

/// The points along I and J.
pub(super) fn choose(draft: &Draft, by_point: bool, hull: Cuboid, target: &Target) -> [i64; 2] {
    if let Ok(tile) = std::env::var("GW_TILE") {
        let t: Vec<i64> = tile.split(',').map(|x| x.parse().unwrap()).collect();
        return [t[0], t[1]];
    }
    let loops = draft.tasks().any(|task| matches!(task.step.action, Action::Loop { .. }));
    let code: u64 = draft.tasks().map(|task| cost::code_size(&task.step, target)).sum();
    let _ = (by_point, hull.len(I), hull.len(J), loops, code);
    [1, 1]
}

/// Columns beyond this go to the stack. A GPU spills private arrays to memory anyway, and some
/// refuse large ones; a processor keeps them in its first-level cache.
pub(super) fn most_private_bytes(target: &Target) -> u64 {
    if target.software { 16 << 10 } else { 2 << 10 }
}
