//! The one error type.

use std::fmt;

use super::{Diagnostic, Sources};

/// The result of anything in gridwind that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. It prints as the complete message for the user, with source snippets.
///
/// ```
/// use gridwind::{ErrorKind, Stencil};
///
/// let error = Stencil::from_source("def f(a: Field[float]:", None).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Source);
/// assert!(error.to_string().contains("<source>:1:22"));
/// ```
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source cannot be read, or is no valid stencil.
    Source,
    /// An option or an environment variable has a value that means nothing.
    Option,
    /// The arguments, origins or domain do not suit the stencil.
    Call,
    /// A shape, type, slice or list of dimensions does not suit the storage.
    Storage,
    /// A storage belongs to another device than the other arguments.
    WrongDevice,
    /// There is no adapter that can run compute shaders.
    NoAdapter,
    /// The device or the host has run out of memory. The device is still usable.
    OutOfMemory,
    /// A storage or a domain exceeds what the adapter can address.
    TooLarge,
    /// The device is gone, and its storages with it; or it belongs to the process that forked this
    /// one.
    DeviceLost,
    /// A loop ran into the [limit](crate::Compiler::loop_limit) on its passes.
    EndlessLoop,
    /// The driver ended a loop early, as Mesa's software drivers before version 25 do.
    LoopCutShort,
    /// wgpu or the driver refused valid work.
    Driver,
    /// Another rank of a distributed run has failed, or is out of step with this one.
    Distributed,
    /// An index is outside its array.
    Index,
    /// An integer does not fit the type of an array.
    Overflow,
    /// A statement makes a NaN or an infinity from finite values, while that is
    /// [checked](crate::check_finite).
    NotFinite,
}

impl ErrorKind {
    pub(crate) fn refuse<T>(self, message: String) -> Result<T> {
        Err(Error::new(self, message))
    }
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self::rendered(kind, &[Diagnostic::unplaced(message)], &Sources::default())
    }

    pub(crate) fn with_remedy(
        kind: ErrorKind,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self::rendered(kind, &[Diagnostic::unplaced(message).note(remedy)], &Sources::default())
    }

    pub(crate) fn rendered(kind: ErrorKind, diagnostics: &[Diagnostic], sources: &Sources) -> Self {
        Self { kind, message: Diagnostic::render_all(diagnostics, sources) }
    }

    pub(crate) fn out_of_memory(bytes: u64) -> Self {
        Self::new(ErrorKind::OutOfMemory, format!("out of memory while allocating {bytes} bytes"))
    }
}

/// The message too, so that `unwrap` and a `main` that returns a `Result` print something legible.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}\n{}", self.kind, self.message)
    }
}
