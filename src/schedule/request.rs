//! What is asked of the scheduler.

use super::cost::Costs;
use crate::ir::{Sources, Stencil};
use crate::plan::{CallShape, Options, Strategy, Target};

/// With the analysed steps, all that a plan depends on.
pub(crate) struct Request<'a> {
    pub stencil: &'a Stencil,
    pub sources: &'a Sources,
    pub shape: &'a CallShape,
    pub options: Options,
    pub target: Target,
    pub strategy: Strategy,
}

impl Request<'_> {
    pub(super) fn costs(&self) -> Costs {
        Costs::new(&self.target, self.options)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a field or a kernel has more points than 32-bit indices reach")]
pub(crate) struct TooLarge;
