//! What a caller has to know of a function.

use std::ops::Range;

use crate::ir::Cuboid;

/// A multiple of every number of lanes.
pub(crate) const MOST_LANES: i64 = 16;

/// A function of a unit, and the boxes on which it may be called. Its parameters are the frame, the
/// thread's scratch memory, the box, and the level of the round. It returns 0, or one more than
/// the number of a fault.
#[derive(Clone)]
pub(crate) struct Entry {
    pub function: usize,
    /// Any box is within this, and not empty.
    pub points: Cuboid,
    /// Its length along I is a multiple of the first, and its distance along J from the start of
    /// `points` one of the second.
    pub multiples: [i64; 2],
    /// It is no longer than this along I.
    pub strip: i64,
    pub levels: Range<i64>,
    pub scratch_bytes: u64,
}
