//! What surrounds the code that is being lowered.

use super::shift::{Shift, Site};
use crate::ir::{Levels, Order, Provenance};

index_vec::define_index_type! {
    /// One inlined stencil or function. A frame's id is greater than its caller's.
    pub(super) struct FrameId = u32;
}

/// Where in the stencil the code being lowered stands.
#[derive(Clone)]
pub(super) struct Context {
    pub frame: FrameId,
    /// Moves every read, while an argument of a function is worked out for another point.
    pub shift: Shift,
    pub site: Site,
    pub order: Order,
    pub has_run_time_bound: bool,
    /// Branches, loops and regions around it.
    pub nesting: usize,
    pub loops: usize,
    /// How many times the unrolled loops around it repeat it, if there are any.
    pub copies: Option<usize>,
    /// That of the fields that are declared here.
    pub provenance: Provenance,
    /// Where the tests of `K` around it pass.
    pub levels: Levels,
    /// `Lowering::loops_lowered` at the start of the outermost call that stands under a mask.
    pub loops_before_call: Option<usize>,
    /// The innermost function whose only `return` it follows.
    pub after_only_return: Option<FrameId>,
}

impl Context {
    /// Whether some points of the interval may leave it out.
    pub fn is_masked(&self) -> bool {
        self.nesting > 0 || self.has_run_time_bound
    }

    /// For code that is written here, but will stand at `place`.
    pub fn take_masks_of(&mut self, place: &Self) {
        (self.nesting, self.loops) = (place.nesting, place.loops);
    }
}
