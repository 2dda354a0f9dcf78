//! A stencil on one domain.

use super::step::{Stage, Step};
use crate::ir::{Fields, Order};

/// A stencil on one domain, as a flat list of masked steps.
///
/// Its fields and expressions keep the invariants that they have in a stencil.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub domain: [i64; 3],
    /// Those of the stencil, then masks and other additions.
    pub fields: Fields,
    pub stages: Vec<Stage>,
}

impl Body {
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.stages.iter().flat_map(|stage| &stage.steps)
    }

    /// What runs as a whole: each step of a PARALLEL stage, and each sweep.
    pub fn units(&self) -> impl Iterator<Item = (&Stage, &[Step])> {
        self.stages.iter().flat_map(|stage| {
            let together = if stage.order == Order::Parallel { 1 } else { stage.steps.len() };
            stage.steps.chunks(together).map(move |steps| (stage, steps))
        })
    }
}
