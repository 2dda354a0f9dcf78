//! Calls on storages. This is the path that a time loop takes, so it runs no Python.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::library;
use super::signature::{Entries, List, Signature, entries};
use super::stencil::Stencil;
use crate::{FrozenStencil, Storage, Tuning};

/// The fastest strategy, and the seconds per call of each.
type TuningParts = (usize, Vec<(usize, f64)>);

/// A stencil with a domain and origins, for any storages. The library checks each new kind of
/// storage against them, once.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Call {
    signature: Arc<Signature>,
    origins: Vec<Option<Vec<usize>>>,
    domain: Option<[usize; 3]>,
    /// A function without arguments.
    default_device: Py<PyAny>,
}

impl Call {
    pub fn stencil(&self) -> &crate::Stencil {
        &self.signature.stencil
    }

    fn run_on(&self, py: Python<'_>, entries: &Entries<'_>) -> PyResult<bool> {
        let call = |loans: &[Storage]| {
            let Some(list) = self.arguments_with(entries, loans)? else { return Ok(false) };
            library::run(py, || self.stencil().call(&list)).map(|()| true)
        };
        if call(&[])? {
            return Ok(true);
        }
        self.signature
            .lend(entries, self.default_device.bind(py))?
            .map_or(Ok(false), |loans| call(&loans))
    }

    pub fn arguments<'a>(&'a self, entries: &'a Entries<'_>) -> PyResult<Option<List<'a>>> {
        self.arguments_with(entries, &[])
    }

    fn arguments_with<'a>(
        &'a self,
        entries: &'a Entries<'_>,
        loans: &'a [Storage],
    ) -> PyResult<Option<List<'a>>> {
        let list = self.signature.arguments(entries, &self.origins, loans)?;
        Ok(match self.domain {
            Some(domain) => list.map(|list| list.domain(domain)),
            None => list,
        })
    }
}

#[pymethods]
impl Call {
    #[new]
    fn new(
        stencil: &Stencil,
        mut origins: HashMap<String, Vec<usize>>,
        domain: Option<[usize; 3]>,
        default_device: Py<PyAny>,
    ) -> Self {
        let fields = stencil.0.stencil.fields().iter();
        let origins = fields.map(|field| origins.remove(&field.name)).collect();
        Self { signature: stencil.0.clone(), origins, domain, default_device }
    }

    /// Does nothing and returns false if a field is on the host, and cannot be used there.
    fn run(&self, arguments: &Bound<'_, PyDict>) -> PyResult<bool> {
        self.run_on(arguments.py(), &entries(arguments)?)
    }

    /// `None` if a field is on the host.
    fn freeze(&self, arguments: &Bound<'_, PyDict>) -> PyResult<Option<Frozen>> {
        let entries = entries(arguments)?;
        let Some(list) = self.arguments(&entries)? else { return Ok(None) };
        let frozen = library::run(arguments.py(), || self.stencil().freeze(&list))?;
        Ok(Some(Frozen { signature: self.signature.clone(), frozen }))
    }

    /// `None` if a field is on the host.
    fn tune(&self, arguments: &Bound<'_, PyDict>) -> PyResult<Option<TuningParts>> {
        let entries = entries(arguments)?;
        let Some(list) = self.arguments(&entries)? else { return Ok(None) };
        let Tuning { strategy, times, .. } =
            library::run(arguments.py(), || self.stencil().tune(&list))?;
        let seconds = times.into_iter().map(|(number, time)| (number, time.as_secs_f64()));
        Ok(Some((strategy, seconds.collect())))
    }
}

/// GT4Py's frozen call. It runs a [`Call`] that is given a keyword for each parameter and can use
/// each field where it is, and hands any other to `fallback`. A Python function around `Call.run`
/// would do the same, but would copy the keywords twice.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Shortcut {
    call: Py<Call>,
    fallback: Py<PyAny>,
}

#[pymethods]
impl Shortcut {
    #[new]
    fn new(call: Py<Call>, fallback: Py<PyAny>) -> Self {
        Self { call, fallback }
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__(
        &self,
        args: &Bound<'_, PyTuple>,
        kwargs: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<()> {
        let (py, call) = (args.py(), self.call.get());
        if let Some(kwargs) = kwargs.filter(|_| args.is_empty()) {
            let mut entries = entries(kwargs)?;
            entries.retain(|(name, value)| !(value.is_none() && name == "exec_info"));
            if entries.len() == call.signature.parameter_count() && call.run_on(py, &entries)? {
                return Ok(());
            }
        }
        self.fallback.call(py, args, kwargs).map(drop)
    }
}

/// A stencil with its storages too.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Frozen {
    signature: Arc<Signature>,
    frozen: FrozenStencil,
}

#[pymethods]
impl Frozen {
    /// Does nothing and returns false if a replacement is on the host.
    fn run(&self, replacements: &Bound<'_, PyDict>) -> PyResult<bool> {
        let entries = entries(replacements)?;
        let Some(list) = self.signature.arguments(&entries, &[], &[])? else { return Ok(false) };
        library::run(replacements.py(), || self.frozen.call(&list))?;
        Ok(true)
    }

    #[getter]
    fn domain(&self) -> (usize, usize, usize) {
        self.frozen.domain().into()
    }
}
