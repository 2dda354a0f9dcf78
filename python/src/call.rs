//! Calls on storages. This is the path that a time loop takes, so it runs no Python.

use std::collections::HashMap;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use rustc_hash::FxHashMap;

use super::stencil::Stencil;
use super::storage::Buffer;
use super::value;
use crate::{Arg, Args, FrozenStencil, Storage, ToArg};

type List<'a> = Args<Vec<(&'a str, Arg<'a>)>>;

#[derive(Clone, Copy)]
enum Parameter {
    /// With its index among the fields.
    Field(usize),
    Scalar,
    UnusedField,
    UnusedScalar,
}

/// A stencil, and what to make of the value for each of its parameters.
pub(super) struct Signature {
    pub stencil: crate::Stencil,
    parameters: FxHashMap<String, Parameter>,
    /// Stands in for whatever is passed for a field that is never used, `None` included.
    placeholder: Storage,
}

/// The entries of a call's dict, held so that no other thread can free them meanwhile.
type Entries<'py> = Vec<(Bound<'py, PyString>, Bound<'py, PyAny>)>;

pub(super) fn entries<'py>(arguments: &Bound<'py, PyDict>) -> PyResult<Entries<'py>> {
    let mut entries = Vec::with_capacity(arguments.len());
    for (name, value) in arguments {
        entries.push((name.cast_into()?, value));
    }
    Ok(entries)
}

impl Signature {
    pub fn new(stencil: crate::Stencil) -> crate::Result<Self> {
        let mut parameters = FxHashMap::default();
        for (index, field) in stencil.fields().iter().enumerate() {
            let used = field.read || field.written;
            let kind = if used { Parameter::Field(index) } else { Parameter::UnusedField };
            parameters.insert(field.name.clone(), kind);
        }
        for scalar in stencil.scalars() {
            let kind = if scalar.read { Parameter::Scalar } else { Parameter::UnusedScalar };
            parameters.insert(scalar.name.clone(), kind);
        }
        let placeholder = crate::Device::reference().storage([1]).empty::<bool>()?;
        Ok(Self { stencil, parameters, placeholder })
    }

    /// The library's arguments, or `None` if a field is on the host. `origins` is by field.
    fn arguments<'a>(
        &'a self,
        entries: &'a Entries<'_>,
        origins: &[Option<Vec<usize>>],
    ) -> PyResult<Option<List<'a>>> {
        let mut list = Args::new();
        for (name, value) in entries {
            let name = name.to_str()?;
            let argument = match self.parameters.get(name) {
                Some(Parameter::UnusedField) => self.placeholder.to_arg(),
                // The library refuses an unknown name, with a suggestion.
                Some(Parameter::UnusedScalar) | None => false.to_arg(),
                Some(Parameter::Scalar) => value::scalar(name, value)?.to_arg(),
                Some(&Parameter::Field(index)) => {
                    let Ok(buffer) = value.cast::<Buffer>() else { return Ok(None) };
                    match origins.get(index) {
                        Some(Some(origin)) => buffer.get().0.at(origin),
                        _ => buffer.get().0.to_arg(),
                    }
                }
            };
            list = list.with(name, argument);
        }
        Ok(Some(list))
    }
}

/// A stencil with a domain and origins, for any storages. The library checks each new kind of
/// storage against them, once.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Call {
    signature: Arc<Signature>,
    origins: Vec<Option<Vec<usize>>>,
    domain: Option<[usize; 3]>,
}

impl Call {
    pub fn stencil(&self) -> &crate::Stencil {
        &self.signature.stencil
    }

    fn run_on(&self, py: Python<'_>, entries: &Entries<'_>) -> PyResult<bool> {
        let Some(list) = self.arguments(entries)? else { return Ok(false) };
        py.detach(|| self.stencil().call(&list))?;
        Ok(true)
    }

    pub fn arguments<'a>(&'a self, entries: &'a Entries<'_>) -> PyResult<Option<List<'a>>> {
        let list = self.signature.arguments(entries, &self.origins)?;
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
    ) -> Self {
        let fields = stencil.0.stencil.fields().iter();
        let origins = fields.map(|field| origins.remove(&field.name)).collect();
        Self { signature: stencil.0.clone(), origins, domain }
    }

    /// Does nothing and returns false if a field is on the host.
    fn run(&self, arguments: &Bound<'_, PyDict>) -> PyResult<bool> {
        self.run_on(arguments.py(), &entries(arguments)?)
    }

    /// `None` if a field is on the host.
    fn freeze(&self, arguments: &Bound<'_, PyDict>) -> PyResult<Option<Frozen>> {
        let entries = entries(arguments)?;
        let Some(list) = self.arguments(&entries)? else { return Ok(None) };
        let frozen = arguments.py().detach(|| self.stencil().freeze(&list))?;
        Ok(Some(Frozen { signature: self.signature.clone(), frozen }))
    }
}

/// GT4Py's frozen call. It runs a [`Call`] that is given a keyword for each parameter and a storage
/// for each field, and hands any other to `fallback`. A Python function around `Call.run` would
/// do the same, but would copy the keywords twice.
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
            if entries.len() == call.signature.parameters.len() && call.run_on(py, &entries)? {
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
        let Some(list) = self.signature.arguments(&entries, &[])? else { return Ok(false) };
        replacements.py().detach(|| self.frozen.call(&list))?;
        Ok(true)
    }

    #[getter]
    fn domain(&self) -> (usize, usize, usize) {
        self.frozen.domain().into()
    }
}
