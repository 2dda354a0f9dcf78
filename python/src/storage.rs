//! Device memory, and copies to and from NumPy arrays.

use ndarray::{IxDyn, SliceInfoElem};
use numpy::{IntoPyArray, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use super::device::Device;
use super::halo::Halo;
use super::library;
use super::reduction::Reduction;
use super::value::{self, axis, with_element};
use crate::Storage;

/// Along one dimension: the lowest index, one past the highest, and the step.
type Pick = (isize, isize, isize);

/// The base class of `gridwind.storage.Storage`, which calls recognise without running Python.
#[pyclass(frozen, subclass, module = "gridwind._native")]
pub(super) struct Buffer(pub Storage);

fn slice(picks: Vec<Pick>) -> Vec<SliceInfoElem> {
    let element = |(start, end, step)| SliceInfoElem::Slice { start, end: Some(end), step };
    picks.into_iter().map(element).collect()
}

#[pymethods]
impl Buffer {
    #[new]
    fn new(
        py: Python<'_>,
        device: &Device,
        dtype: &str,
        shape: Vec<usize>,
        axes: Vec<usize>,
        origin: Vec<usize>,
    ) -> PyResult<Self> {
        let builder = device.0.storage(shape).dims(axes.into_iter().map(axis)).origin(origin);
        Ok(Self(
            with_element!(value::dtype(dtype)?, T => library::run(py, || builder.empty::<T>()))?,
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

    fn _reduce(&self, py: Python<'_>, picks: Vec<Pick>) -> PyResult<Reduction> {
        let part = self.0.slice(slice(picks))?;
        Ok(Reduction::new(library::run(py, || part.statistics_later())?))
    }

    fn _read<'py>(&self, py: Python<'py>, picks: Vec<Pick>) -> PyResult<Bound<'py, PyAny>> {
        let part = self.0.slice(slice(picks))?;
        with_element!(self.0.dtype(), T => {
            Ok(library::run(py, || part.to_array::<T, IxDyn>())?.into_pyarray(py).into_any())
        })
    }

    /// `array` is aligned, and has the type of the storage and the shape of `picks`.
    fn _write(&self, picks: Vec<Pick>, array: &Bound<'_, PyAny>) -> PyResult<()> {
        let part = self.0.slice(slice(picks))?;
        with_element!(self.0.dtype(), T => {
            let borrowed: PyReadonlyArrayDyn<T> = array.extract()?;
            let view = borrowed.as_array();
            library::run(array.py(), || part.assign(view))
        })
    }
}
