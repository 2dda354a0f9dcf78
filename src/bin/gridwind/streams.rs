//! Results go to standard output, and all else to standard error.

use std::io::Write;

use crate::failure::{Failure, Result};

/// Writes a result. A reader that has seen enough, such as `head`, is no fault.
pub fn print(bytes: impl AsRef<[u8]>) -> Result {
    match std::io::stdout().write_all(bytes.as_ref()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn tell(message: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

/// Shows the library's notices, and none of wgpu's.
pub struct Notices;

impl log::Log for Notices {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("gridwind")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            tell(format_args!("note: {}", record.args()));
        }
    }

    fn flush(&self) {}
}
