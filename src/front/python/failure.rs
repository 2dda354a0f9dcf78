//! Why a value is not known, and how that is told to the user.

use crate::ir::{Diagnostic, Span};

/// It becomes an error only if a stencil needs the value.
#[derive(Clone)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// The name that was asked for is bound nowhere.
    Unbound,
    /// An expression needs Python, and no name has been blamed yet.
    NeedsPython,
    /// A module is not on the search path.
    NoModule,
    /// Neither the file nor the caller gives an external.
    NoExternal,
    Other,
}

impl Failure {
    pub fn new(cause: Cause, span: Span, message: impl Into<String>) -> Self {
        Self { cause, diagnostic: Diagnostic::error(span, message) }
    }

    pub fn invalid(span: Span, message: impl Into<String>) -> Self {
        Self::new(Cause::Other, span, message)
    }

    pub fn needs_python(span: Span) -> Self {
        Self::new(Cause::NeedsPython, span, "only running Python gives this value")
    }

    pub fn notes(self, notes: impl IntoIterator<Item = String>) -> Self {
        Self { diagnostic: self.diagnostic.notes(notes), ..self }
    }

    /// The failure as an error of the stencil that needs the value at `span`.
    pub fn needed_at(self, span: Span) -> Diagnostic {
        let is_inside = self.diagnostic.span().is_some_and(|at| span.contains(at));
        let error = match is_inside {
            true => self.diagnostic,
            false => self.diagnostic.label(span, "needed here"),
        };
        match self.cause {
            Cause::NeedsPython => error.note("give it a name, which `--define` can then supply"),
            _ => error,
        }
    }

    /// The failure as that of the variable `name`, which is bound at `span`.
    pub fn of_variable(self, name: &str, span: Span) -> Self {
        let diagnostic = match self.cause {
            Cause::NeedsPython => {
                let message = format!("the value of `{name}` is known only by running Python");
                let error = Diagnostic::error(span, message).note(define_hint(name));
                match self.diagnostic.span() {
                    Some(cause) if cause != span => error.label(cause, "because of this"),
                    _ => error,
                }
            }
            Cause::Unbound => self.diagnostic,
            Cause::NoModule | Cause::NoExternal | Cause::Other => return self,
        };
        Self { cause: Cause::Other, diagnostic }
    }
}

pub(super) fn define_hint(name: &str) -> String {
    format!(
        "gridwind reads Python without running it; supply the value with `--define {name}=VALUE`"
    )
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { cause: Cause::Other, diagnostic }
    }
}
