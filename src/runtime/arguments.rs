//! The arguments of a call, as they are given.

use super::form::Form;
use super::{Array, Storage};
use crate::ir::{Axes, Scalar};

/// One argument: a storage or an array, perhaps [with an origin](crate::Storage::at), or a scalar.
#[derive(Clone, Copy, Debug)]
pub struct Arg<'a>(pub(crate) Given<'a>);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Given<'a> {
    Field(&'a Storage, Option<Origin>),
    Array(&'a Array, Option<Origin>),
    /// A field that is not on one device. Whoever owns the form knows it by its address.
    StandIn(&'a Form),
    Scalar(Scalar),
}

/// A field's own origin, held without allocating. A `count` above 3 is refused later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub values: [usize; 3],
    pub count: usize,
}

/// What holds for all fields of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Settings {
    pub(crate) domain: Option<[usize; 3]>,
    pub(crate) origin: Option<[usize; 3]>,
    pub(crate) unchecked: bool,
}

impl<'a> Given<'a> {
    /// For a field with `axes`. If it is none, this says what it is instead.
    pub fn storage(self, axes: Axes) -> Result<&'a Storage, &'static str> {
        match self {
            Self::Field(storage, _) => Ok(storage),
            Self::Array(array, _) => Ok(array.field(axes)),
            _ => Err("divided among ranks, so only a `GlobalProgram` takes it"),
        }
    }

    pub fn origin(self) -> Option<Origin> {
        if let Self::Field(_, origin) | Self::Array(_, origin) = self { origin } else { None }
    }

    pub fn scalar(self) -> Option<Scalar> {
        if let Self::Scalar(value) = self { Some(value) } else { None }
    }
}

impl Origin {
    pub fn new(index: &[usize]) -> Self {
        Self { values: [0, 1, 2].map(|at| index.get(at).copied().unwrap_or(0)), count: index.len() }
    }
}
