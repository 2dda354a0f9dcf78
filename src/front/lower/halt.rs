//! How the lowering of a statement fails.

use crate::ir::{Diagnostic, Span};

/// Why lowering a statement was given up.
pub(super) enum Halt {
    Error(Diagnostic),
    /// It depends on something whose error is already reported.
    Reported,
}

impl From<Diagnostic> for Halt {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(diagnostic)
    }
}

pub(super) type Result<T> = std::result::Result<T, Halt>;

pub(super) fn refuse<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message).into())
}

pub(super) fn refuse_with<T>(
    span: Span,
    message: impl Into<String>,
    remedy: impl Into<String>,
) -> Result<T> {
    Err(Diagnostic::error(span, message).note(remedy).into())
}

/// `1 target`, `2 targets`
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
