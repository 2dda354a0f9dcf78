//! The keywords of a call as the library's arguments.

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use rustc_hash::FxHashMap;

use super::array::ArrayBase;
use super::device::Device;
use super::loan::{Lendable, lend_all};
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

    /// A storage for each field among `entries` that is on the host, in their order, if a call can
    /// use them all in place. `default` gives the device for a call without storages.
    pub fn lend(
        &self,
        entries: &Entries<'_>,
        default: &Bound<'_, PyAny>,
    ) -> PyResult<Option<Vec<Storage>>> {
        let (mut arrays, mut device) = (Vec::new(), None);
        for (name, value) in entries {
            let Some(&Parameter::Field(index)) = self.parameters.get(name.to_str()?) else {
                continue;
            };
            if let Ok(buffer) = value.cast::<Buffer>() {
                device.get_or_insert_with(|| buffer.get().0.device().clone());
                continue;
            } else if let Ok(array) = value.cast::<ArrayBase>() {
                device.get_or_insert_with(|| array.get().0.device());
                continue;
            }
            // A subclass may have a mask, or say more of its dimensions.
            let array = value.cast_exact::<PyUntypedArray>().ok();
            match array.and_then(|array| Lendable::new(array, &self.stencil.fields()[index])) {
                Some(array) => arrays.push(array),
                None => return Ok(None),
            }
        }
        let device = match device {
            Some(device) => device,
            None => default.call0()?.cast::<Device>()?.get().0.clone(),
        };
        Ok(lend_all(&arrays, &device)?)
    }

    /// The library's arguments, or `None` if a field is on the host and there are no `loans` for
    /// those. `origins` is by field.
    pub fn arguments<'a>(
        &'a self,
        entries: &'a Entries<'_>,
        origins: &[Option<Vec<usize>>],
        loans: &'a [Storage],
    ) -> PyResult<Option<List<'a>>> {
        let (mut list, mut loans) = (Args::new(), loans.iter());
        for (name, value) in entries {
            let name = name.to_str()?;
            let argument = match self.parameters.get(name) {
                Some(Parameter::UnusedField) => self.placeholder.to_arg(),
                // The library refuses an unknown name, with a suggestion.
                Some(Parameter::UnusedScalar) | None => false.to_arg(),
                Some(Parameter::Scalar) => value::scalar(name, value)?.to_arg(),
                Some(&Parameter::Field(index)) => {
                    let origin = origins.get(index).and_then(Option::as_ref);
                    let own = value.cast::<Buffer>().ok().map(|buffer| &buffer.get().0);
                    if let (None, Ok(ArrayBase(array))) = (own, value.cast().map(Bound::get)) {
                        origin.map_or(array.to_arg(), |origin| array.at(origin))
                    } else {
                        let Some(storage) = own.or_else(|| loans.next()) else { return Ok(None) };
                        origin.map_or(storage.to_arg(), |origin| storage.at(origin))
                    }
                }
            };
            list = list.with(name, argument);
        }
        Ok(Some(list))
    }
}
