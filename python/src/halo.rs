//! How to fill halos.

use pyo3::prelude::*;

use super::error::refusal;
use super::value::{self, axis};
use crate::Boundary;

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
