//! All that the front end learns from outside: files, folders and environment variables.
//!
//! Each answer is recorded, so a compilation can be repeated after they have changed or gone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::limits;

/// The answers that one compilation got.
#[derive(Clone, Debug, Default)]
pub(crate) struct Record {
    /// Each path that was found, with the same one absolute and without links.
    pub real_paths: BTreeMap<PathBuf, PathBuf>,
    /// Those of them that are folders.
    pub folders: BTreeSet<PathBuf>,
    /// Those of them that were read.
    pub texts: BTreeMap<PathBuf, String>,
    /// The variables that were asked for and set.
    pub variables: BTreeMap<String, String>,
}

pub(super) struct Surroundings {
    pub record: Record,
    /// Whether there is nothing but the record.
    is_replay: bool,
}

impl Surroundings {
    pub fn new(replay: Option<Record>) -> Self {
        Self { is_replay: replay.is_some(), record: replay.unwrap_or_default() }
    }

    pub fn exists(&mut self, path: &Path) -> bool {
        let Record { real_paths, folders, .. } = &mut self.record;
        if !self.is_replay && !real_paths.contains_key(path) && path.exists() {
            real_paths.insert(path.into(), path.canonicalize().unwrap_or_else(|_| path.into()));
            folders.extend(path.is_dir().then(|| path.into()));
        }
        real_paths.contains_key(path)
    }

    pub fn is_folder(&mut self, path: &Path) -> bool {
        self.exists(path) && self.record.folders.contains(path)
    }

    pub fn is_file(&mut self, path: &Path) -> bool {
        self.exists(path) && !self.is_folder(path)
    }

    pub fn real_path(&mut self, path: &Path) -> PathBuf {
        if self.exists(path) { self.record.real_paths[path].clone() } else { path.into() }
    }

    /// Bytes that are not UTF-8 do no harm in comments and strings, and are a syntax error
    /// elsewhere.
    pub fn read(&mut self, path: &Path) -> io::Result<String> {
        if !self.is_replay {
            let mut bytes = Vec::new();
            File::open(path)?.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes)?;
            self.record.texts.insert(path.into(), String::from_utf8_lossy(&bytes).into_owned());
        }
        self.record.texts.get(path).cloned().ok_or(io::ErrorKind::NotFound.into())
    }

    pub fn variable(&mut self, name: &str) -> Option<&str> {
        if !self.is_replay {
            self.record.variables.extend(std::env::var(name).map(|value| (name.into(), value)));
        }
        self.record.variables.get(name).map(String::as_str)
    }
}
