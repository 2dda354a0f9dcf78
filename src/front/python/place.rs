//! Where and when code runs.

use ruff_text_size::Ranged;

use super::timeline::Moment;
use crate::ir::{FileId, Span};

index_vec::define_index_type! {
    /// One run of a module, of the body of a class, or of a function.
    pub(crate) struct ScopeId = u32;
}

/// A point in the running of a module, from which names are looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub scope: ScopeId,
    /// The file of the expressions that are evaluated here.
    pub file: FileId,
    pub at: Moment,
    /// Whether the rest of the module has run too, as it has when a function is called.
    pub late: bool,
}

impl Place {
    pub fn span(self, node: impl Ranged) -> Span {
        span_in(self.file, node)
    }
}

pub(super) fn span_in(file: FileId, node: impl Ranged) -> Span {
    Span { file, start: node.start().into(), end: node.end().into() }
}
