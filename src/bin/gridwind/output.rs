//! Writing a file.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::failure::{Failure, Result};

/// A file that appears whole or not at all.
pub struct Output {
    given: PathBuf,
    /// With links followed, so that a link stays one.
    target: PathBuf,
}

impl Output {
    /// Fails now, before any work, if the file cannot be written.
    pub fn new(path: &Path) -> Result<Self> {
        let output = Self {
            given: path.to_owned(),
            target: path.canonicalize().unwrap_or_else(|_| path.to_owned()),
        };
        if output.target.exists() && !output.target.is_file() {
            return Err(output.failure("it is not a regular file"));
        }
        output.temporary()?;
        Ok(output)
    }

    pub fn write(&self, bytes: &[u8]) -> Result {
        let mut file = self.temporary()?;
        file.write_all(bytes).map_err(|cause| self.failure(cause))?;
        self.replace_by(file)
    }

    pub fn replace_by(&self, file: NamedTempFile) -> Result {
        file.persist(&self.target).map(drop).map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::new(format!("cannot write {}: {cause}", self.given.display()))
    }

    pub fn temporary(&self) -> Result<NamedTempFile> {
        let folder = self.target.parent().filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new("."));
        // Created like any other file, so that it has the usual permissions.
        let file = tempfile::Builder::new()
            .prefix(".gridwind")
            .make_in(folder, |path| File::create_new(path))
            .map_err(|cause| self.failure(cause))?;
        if let Ok(existing) = self.target.metadata() {
            file.as_file()
                .set_permissions(existing.permissions())
                .map_err(|cause| self.failure(cause))?;
        }
        Ok(file)
    }
}
