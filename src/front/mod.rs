//! Python text to [`ir`](crate::ir), without running Python.
//!
//! [`python`] works out what the names around a stencil mean, [`discover`] finds the stencils,
//! and [`lower`] turns one of them into typed statements.

mod discover;
mod input;
mod limits;
mod lower;
mod python;
mod settings;
mod surroundings;

use std::sync::Arc;

use typed_arena::Arena;

use crate::ir::Sources;
pub(crate) use input::{Amendments, Input};
pub(crate) use lower::{Lowered, Outcome};
use python::{Python, ScopeId};
pub(crate) use surroundings::Record;

/// What a compilation has read.
#[derive(Clone)]
pub(crate) struct Reading {
    pub sources: Sources,
    pub record: Arc<Record>,
}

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
