//! Programs, halo fills and reductions.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::call::{Call, entries};
use super::storage::{Buffer, axis};
use super::{refusal, value};
use crate::{Args, Boundary, PendingStatistics, ProgramBuilder, Statistics};

/// The base class of `gridwind.Halo`.
#[pyclass(frozen, subclass, module = "gridwind._native")]
pub(super) struct Halo(pub crate::Halo);

#[pymethods]
impl Halo {
    /// `boundaries` runs along I, J and K.
    #[new]
    fn new(
        boundaries: [Option<Bound<'_, PyAny>>; 3],
        origin: Option<[usize; 3]>,
        domain: Option<[usize; 3]>,
    ) -> PyResult<Self> {
        let mut halo = crate::Halo::new();
        for (number, given) in boundaries.iter().enumerate() {
            if let Some(given) = given {
                halo = halo.along(axis(number), boundary(given)?);
            }
        }
        let halo = origin.into_iter().fold(halo, crate::Halo::origin);
        Ok(Self(domain.into_iter().fold(halo, crate::Halo::domain)))
    }
}

fn boundary(given: &Bound<'_, PyAny>) -> PyResult<Boundary> {
    match given.extract::<&str>() {
        Ok("periodic") => Ok(Boundary::Periodic),
        Ok("zero_gradient") => Ok(Boundary::ZeroGradient),
        _ => value::scalar("", given).map(Boundary::Constant).map_err(|_| {
            refusal(format!("a boundary is 'periodic', 'zero_gradient' or a number, not {given:?}"))
        }),
    }
}

/// A reduction under way. The package waits for it once.
#[pyclass(module = "gridwind._native")]
pub(super) struct Reduction(Mutex<Option<PendingStatistics>>);

impl Reduction {
    pub fn new(pending: PendingStatistics) -> Self {
        Self(Mutex::new(Some(pending)))
    }

    fn pending(&mut self) -> &mut Option<PendingStatistics> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Reduction {
    fn is_ready(&mut self, py: Python<'_>) -> bool {
        py.detach(|| self.pending().as_ref().is_none_or(PendingStatistics::is_ready))
    }

    /// The count, sum, minimum and maximum.
    fn wait(&mut self, py: Python<'_>) -> PyResult<(u64, f64, f64, f64)> {
        let failed = || refusal("this reduction has failed before".to_owned());
        let pending = self.pending().take().ok_or_else(failed)?;
        let Statistics { count, sum, min, max, .. } = py.detach(|| pending.wait())?;
        Ok((count, sum, min, max))
    }
}

/// The operations of a program so far.
#[pyclass(module = "gridwind._native")]
#[derive(Default)]
pub(super) struct Operations(ProgramBuilder);

impl Operations {
    fn add(&mut self, py: Python<'_>, add: impl FnOnce(ProgramBuilder) -> ProgramBuilder + Send) {
        py.detach(|| self.0 = add(std::mem::take(&mut self.0)));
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
        self.add(arguments.py(), |builder| builder.call(call.stencil(), &list));
        Ok(true)
    }

    fn fill_halo(&mut self, py: Python<'_>, storage: &Buffer, halo: &Halo) {
        self.add(py, |builder| builder.fill_halo(&storage.0, &halo.0));
    }

    fn copy(&mut self, py: Python<'_>, source: &Buffer, target: &Buffer) {
        self.add(py, |builder| builder.copy(&source.0, &target.0));
    }

    fn swap(&mut self, py: Python<'_>, a: &Buffer, b: &Buffer) {
        self.add(py, |builder| builder.swap(&a.0, &b.0));
    }

    fn build(&self, py: Python<'_>) -> PyResult<Program> {
        let program = py.detach(|| self.0.clone().build())?;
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
        Ok(py.detach(|| {
            let mut program = self.program.lock().unwrap_or_else(PoisonError::into_inner);
            program.run_with(lists.len() as u64, |step| &lists[step as usize])
        })?)
    }
}
