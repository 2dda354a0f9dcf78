//! What a compilation is given.

use std::path::{Path, PathBuf};

use super::surroundings::Record;
use crate::ir::DType;

#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    File(&'a Path),
    Text(&'a str),
}

/// What the caller adds to the file or overrides in it. Values are Python expressions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Amendments {
    pub externals: Vec<(String, String)>,
    pub defines: Vec<(String, String)>,
    pub dtypes: Vec<(String, String)>,
    pub float_literals: Option<DType>,
    pub integer_literals: Option<DType>,
    pub paths: Vec<PathBuf>,
    /// Top-level modules by name, each with the file name for diagnostics and its text.
    pub modules: rustc_hash::FxHashMap<String, (String, String)>,
    /// Stands in for the files and the environment.
    pub replay: Option<Record>,
}
