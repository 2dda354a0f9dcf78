//! Modules, and those that have been found so far.

use std::path::PathBuf;
use std::rc::Rc;

use ruff_python_ast::Stmt;
use rustc_hash::FxHashMap;

use super::failure::Failure;
use super::place::ScopeId;
use super::timeline::Time;
use crate::ir::FileId;

#[derive(Clone, Default)]
pub(super) struct Module {
    pub name: String,
    /// Where its relative imports start.
    pub folder: PathBuf,
    pub is_package: bool,
    pub has_run: bool,
    pub postpones_annotations: bool,
    /// The libraries from which it has imported `*`.
    pub starred: Vec<Rc<str>>,
    /// Whether it has variables with dotted names.
    pub has_stand_ins: bool,
}

/// A module that is ready to run.
#[derive(Clone)]
pub(super) struct Parsed<'a> {
    /// The same for all the ways of finding it.
    pub key: PathBuf,
    pub file: FileId,
    pub body: &'a [Stmt],
    pub module: Module,
}

pub(super) type Found<'a> = Option<Result<Parsed<'a>, Failure>>;

#[derive(Default)]
pub(super) struct Files<'a> {
    pub search_path: Vec<PathBuf>,
    pub parsed: FxHashMap<PathBuf, Result<Parsed<'a>, Failure>>,
    /// The runs of each module, of which at most one is seen from any moment.
    pub runs: FxHashMap<PathBuf, Vec<(Time, ScopeId)>>,
}
