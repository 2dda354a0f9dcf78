//! Programs.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::Call;
use super::halo::Halo;
use super::signature::entries;
use super::storage::Buffer;
use super::{library, value};
use crate::{Args, ProgramBuilder};

/// The operations of a program so far.
#[pyclass(module = "gridwind._native")]
#[derive(Default)]
pub(super) struct Operations(ProgramBuilder);

impl Operations {
    fn add(
        &mut self,
        py: Python<'_>,
        add: impl FnOnce(ProgramBuilder) -> ProgramBuilder + Send,
    ) -> PyResult<()> {
        library::run(py, || {
            self.0 = add(std::mem::take(&mut self.0));
            Ok(())
        })
    }
}

#[pymethods]
impl Operations {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Does nothing and returns false if a field is on the host.
    fn call(&mut self, call: &Call, arguments: &Bound<'_, PyDict>) -> PyResult<bool> {
        let entries = entries(arguments)?;
        let Some(list) = call.arguments(&entries)? else { return Ok(false) };
        self.add(arguments.py(), |builder| builder.call(call.stencil(), &list))?;
        Ok(true)
    }

    fn fill_halo(&mut self, py: Python<'_>, storage: &Buffer, halo: &Halo) -> PyResult<()> {
        self.add(py, |builder| builder.fill_halo(&storage.0, &halo.0))
    }

    fn copy(&mut self, py: Python<'_>, source: &Buffer, target: &Buffer) -> PyResult<()> {
        self.add(py, |builder| builder.copy(&source.0, &target.0))
    }

    fn swap(&mut self, py: Python<'_>, a: &Buffer, b: &Buffer) -> PyResult<()> {
        self.add(py, |builder| builder.swap(&a.0, &b.0))
    }

    fn build(&self, py: Python<'_>) -> PyResult<Program> {
        let program = library::run(py, || self.0.clone().build())?;
        Ok(Program { period: program.period(), program: Mutex::new(program) })
    }
}

/// A program that is built.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Program {
    #[pyo3(get)]
    period: u64,
    program: Mutex<crate::Program>,
}

#[pymethods]
impl Program {
    /// Runs a step for each dict of scalars.
    fn run(&self, py: Python<'_>, steps: Vec<Bound<'_, PyDict>>) -> PyResult<()> {
        let entries = steps.iter().map(entries).collect::<PyResult<Vec<_>>>()?;
        let mut lists = Vec::with_capacity(entries.len());
        for step in &entries {
            let mut list = Args::new();
            for (name, given) in step {
                let name = name.to_str()?;
                list = list.with(name, value::scalar(name, given)?);
            }
            lists.push(list);
        }
        library::run(py, || {
            let mut program = self.program.lock().unwrap_or_else(PoisonError::into_inner);
            program.run_with(lists.len() as u64, |step| &lists[step as usize])
        })
    }
}
