//! The keywords of a call as the library's arguments.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use rustc_hash::FxHashMap;

use super::storage::Buffer;
use super::value;
use crate::{Arg, Args, Storage, ToArg};

pub(super) type List<'a> = Args<Vec<(&'a str, Arg<'a>)>>;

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
pub(super) type Entries<'py> = Vec<(Bound<'py, PyString>, Bound<'py, PyAny>)>;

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

    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    /// The library's arguments, or `None` if a field is on the host. `origins` is by field.
    pub fn arguments<'a>(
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
