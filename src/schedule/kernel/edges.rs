//! The interior of a kernel's grid, where no region along an edge applies.

use crate::ir::{Cuboid, I, J};
use crate::schedule::draft::Draft;

/// A region is along an edge if it stays this close to it.
const WIDEST_EDGE: i64 = 8;

/// The first points of the tiles that need none of those regions. One test then skips them all.
pub(super) fn interior(draft: &Draft, hull: Cuboid, tile: [i64; 2]) -> Cuboid {
    let mut interior = hull;
    for task in draft.tasks() {
        for offset in task.demand.offsets() {
            let mut area =
                task.step.bounds.shifted([-i64::from(offset[I]), -i64::from(offset[J]), 0]);
            [I, J].into_iter().for_each(|axis| area.start[axis] -= tile[axis] - 1);
            for axis in [I, J] {
                if area.end[axis] <= hull.start[axis] + WIDEST_EDGE {
                    interior.start[axis] = interior.start[axis].max(area.end[axis]);
                    break;
                }
                if area.start[axis] >= hull.end[axis] - WIDEST_EDGE - tile[axis] {
                    interior.end[axis] = interior.end[axis].min(area.start[axis]);
                    break;
                }
            }
        }
    }
    interior
}
