//! Python text to [`ir`](crate::ir), without running Python.
//!
//! [`python`] works out what the names around a stencil mean, [`discover`] finds the stencils,
//! and [`lower`] turns one of them into typed statements.

mod discover;
mod limits;
mod lower;
mod python;
mod settings;
mod surroundings;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use typed_arena::Arena;

use crate::ir::{self, DType, Diagnostic, Sources};
use python::{Python, ScopeId};
pub(crate) use surroundings::Record;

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

/// What a compilation has read.
#[derive(Clone)]
pub(crate) struct Reading {
    pub sources: Sources,
    pub record: Arc<Record>,
}

#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    File(&'a Path),
    Text(&'a str),
}

pub(crate) struct Lowered {
    pub stencil: ir::Stencil,
    pub warnings: Vec<Diagnostic>,
    /// The warning that literals widen `float32` arithmetic, which single precision makes moot.
    pub widening: Option<Diagnostic>,
}

pub(crate) type Outcome<T = Lowered> = Result<T, Vec<Diagnostic>>;

/// Lowers the stencil called `name`, or the only one.
pub(crate) fn compile(
    input: Input,
    name: Option<&str>,
    amendments: &Amendments,
) -> (Reading, Outcome) {
    with_python(input, amendments, |python, root| {
        let found = discover::select(python, root, name).map_err(|error| vec![error])?;
        let mut lowered = lower::lower(python, &found)?;
        lowered.warnings.extend(python.unused_overrides());
        Ok(lowered)
    })
}

/// Lowers every stencil of the file, each with its name.
pub(crate) fn compile_all(
    input: Input,
    amendments: &Amendments,
) -> (Reading, Outcome<Vec<(String, Outcome)>>) {
    with_python(input, amendments, |python, root| {
        let found = discover::all(python, root);
        Ok(found.iter().map(|found| (found.name.clone(), lower::lower(python, found))).collect())
    })
}

fn with_python<T>(
    input: Input,
    amendments: &Amendments,
    work: impl FnOnce(&mut Python<'_>, ScopeId) -> Outcome<T>,
) -> (Reading, Outcome<T>) {
    // The syntax trees are dropped in here too, which takes as much stack as reading them.
    stacker::grow(limits::STACK_BYTES, || {
        let trees = Arena::new();
        let mut python = Python::new(&trees, amendments);
        let root = python.open(input).map_err(|failure| vec![failure.diagnostic]);
        let outcome = root.and_then(|root| work(&mut python, root));
        (Reading { sources: python.sources, record: Arc::new(python.surroundings.record) }, outcome)
    })
}
