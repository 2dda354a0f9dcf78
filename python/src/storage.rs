//! Storages.

use ndarray::SliceInfoElem;
use numpy::PyArrayDescr;
use pyo3::prelude::*;

use super::array::{Basic, wrap};
use super::device::Device;
use super::halo::Halo;
use super::library;
use super::reduction::Reduction;
use super::value::{self, axis, with_element};
use crate::Storage;

/// The base class of `gridwind.storage.Storage`, which calls recognise without running Python.
#[pyclass(frozen, subclass, module = "gridwind._native")]
pub(super) struct Buffer(pub Storage);

#[pymethods]
impl Buffer {
    #[new]
    fn new(
        py: Python<'_>,
        device: &Device,
        dtype: &Bound<'_, PyArrayDescr>,
        shape: Vec<usize>,
        axes: Vec<usize>,
        origin: Vec<usize>,
    ) -> PyResult<Self> {
        let builder = device.0.storage(shape).dims(axes.into_iter().map(axis)).origin(origin);
        Ok(Self(
            with_element!(value::element_type(dtype)?, T => library::run(py, || builder.empty::<T>()))?,
        ))
    }

    #[getter]
    fn _version(&self) -> u64 {
        self.0.version()
    }

    fn _fill(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        let scalar = value::scalar("fill_value", value)?;
        library::run(value.py(), || self.0.fill(scalar))
    }

    fn _fill_halo(&self, py: Python<'_>, halo: &Halo) -> PyResult<()> {
        library::run(py, || self.0.fill_halo(&halo.0))
    }

    fn _copy_from(&self, py: Python<'_>, source: &Self) -> PyResult<()> {
        library::run(py, || self.0.copy_from(&source.0))
    }

    /// `None` unless `index` has only integers, slices and `...`.
    fn _reduce(&self, index: &Bound<'_, PyAny>) -> PyResult<Option<Reduction>> {
        let basic = Basic::new(index, self.0.shape())?;
        let Some(basic) = basic.filter(|it| !it.slice.iter().any(SliceInfoElem::is_new_axis))
        else {
            return Ok(None);
        };
        let part = self.0.slice(basic.slice)?;
        Ok(Some(Reduction::new(library::run(index.py(), || part.statistics_later())?)))
    }

    /// `None` unless `index` is basic.
    fn _select<'py>(&self, index: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let view = |basic: Basic| wrap(index.py(), self.0.view().slice(basic.slice)?);
        Basic::new(index, self.0.shape())?.map(view).transpose()
    }

    fn _view<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        wrap(py, self.0.view())
    }
}
