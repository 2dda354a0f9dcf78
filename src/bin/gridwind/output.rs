//! Writing a file.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::failure::{Failure, Result};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The one name of the file that `path` leads to, whether or not that file exists yet.
pub fn place_of(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        match path.canonicalize() {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            found => return found,
        }
        let folder = folder_of(&path).canonicalize()?;
        // `file_name` overlooks a final `/` or `/.`.
        let whole = path.as_os_str().as_encoded_bytes();
        let name = path.file_name().filter(|name| whole.ends_with(name.as_encoded_bytes()));
        let name = name.ok_or(io::ErrorKind::IsADirectory)?;
        match path.read_link() {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn cannot_write(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot write {}: {cause}", path.display()))
}

/// A file that appears whole or not at all.
pub struct Output {
    given: PathBuf,
    /// With links followed, so that a link stays one.
    place: PathBuf,
}

impl Output {
    /// Fails now, before any work, if the file cannot be written.
    pub fn new(path: &Path) -> Result<Self> {
        let place = place_of(path).map_err(|cause| cannot_write(path, cause))?;
        let output = Self { given: path.to_owned(), place };
        if output.place.exists() && !output.place.is_file() {
            return Err(output.failure("it is not a regular file"));
        }
        output.temporary()?;
        Ok(output)
    }

    /// As it was given.
    pub fn name(&self) -> &Path {
        &self.given
    }

    pub fn place(&self) -> &Path {
        &self.place
    }

    pub fn write(&self, bytes: &[u8]) -> Result {
        let mut file = self.temporary()?;
        file.write_all(bytes).map_err(|cause| self.failure(cause))?;
        self.replace_by(file)
    }

    pub fn replace_by(&self, file: NamedTempFile) -> Result {
        file.persist(&self.place).map(drop).map_err(|cause| self.failure(cause))
    }

    pub fn failure(&self, cause: impl std::fmt::Display) -> Failure {
        cannot_write(&self.given, cause)
    }

    pub fn temporary(&self) -> Result<NamedTempFile> {
        // Created like any other file, so that it has the usual permissions.
        let file = tempfile::Builder::new()
            .prefix(".gridwind")
            .make_in(folder_of(&self.place), |path| File::create_new(path))
            .map_err(|cause| self.failure(cause))?;
        if let Ok(existing) = self.place.metadata() {
            file.as_file()
                .set_permissions(existing.permissions())
                .map_err(|cause| self.failure(cause))?;
        }
        Ok(file)
    }
}
