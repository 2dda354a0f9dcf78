//! NumPy's basic indices as ndarray's.

use ndarray::SliceInfoElem;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::slice::PySliceIndices;
use pyo3::types::{PyEllipsis, PyInt, PySlice, PyTuple, PyType};
use smallvec::SmallVec;

const ALL: SliceInfoElem = SliceInfoElem::Slice { start: 0, end: None, step: 1 };

pub(in crate::python) struct Basic {
    pub slice: SmallVec<[SliceInfoElem; 6]>,
    /// Whether NumPy would give a scalar, and not a view.
    pub is_element: bool,
}

fn is_integer(item: &Bound<'_, PyAny>) -> PyResult<bool> {
    static INTEGER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    Ok(item.is_exact_instance_of::<PyInt>()
        || item.is_instance(INTEGER.import(item.py(), "numpy", "integer")?)?)
}

fn pick(item: &Bound<'_, PyAny>, dimension: usize, size: usize) -> PyResult<SliceInfoElem> {
    let Ok(slice) = item.cast::<PySlice>() else {
        let index = item
            .extract::<isize>()
            .ok()
            .filter(|index| (-(size as isize)..size as isize).contains(index));
        return index.map(SliceInfoElem::Index).ok_or_else(|| {
            PyIndexError::new_err(format!(
                "the index {item} is outside the {size} elements of dimension {dimension}"
            ))
        });
    };
    let PySliceIndices { start, step, slicelength, .. } = slice.indices(size as isize)?;
    let Some(steps) = slicelength.checked_sub(1) else { return Ok((0..0).into()) };
    let last = start + steps as isize * step;
    Ok(SliceInfoElem::Slice { start: start.min(last), end: Some(start.max(last) + 1), step })
}

impl Basic {
    /// `None` if `index` has more than integers, slices, `None` and `...`.
    pub fn new(index: &Bound<'_, PyAny>, shape: &[usize]) -> PyResult<Option<Self>> {
        let items: SmallVec<[_; 6]> = match index.cast::<PyTuple>() {
            Ok(tuple) => tuple.iter().collect(),
            Err(_) => [index.clone()].into_iter().collect(),
        };
        let (mut picks, mut ellipses) = (0, 0);
        for item in items.iter().filter(|item| !item.is_none()) {
            if item.is_instance_of::<PyEllipsis>() {
                ellipses += 1;
            } else if item.is_instance_of::<PySlice>() || is_integer(item)? {
                picks += 1;
            } else {
                return Ok(None);
            }
        }
        let rank = shape.len();
        if ellipses > 1 {
            return Err(PyIndexError::new_err("an index can have only one `...`"));
        } else if picks > rank {
            return Err(PyIndexError::new_err(format!(
                "{picks} indices are too many for {rank} dimensions"
            )));
        }
        let (mut slice, mut dimension) = (SmallVec::new(), 0);
        for item in &items {
            if item.is_none() {
                slice.push(SliceInfoElem::NewAxis);
            } else if item.is_instance_of::<PyEllipsis>() {
                slice.extend(std::iter::repeat_n(ALL, rank - picks));
                dimension += rank - picks;
            } else {
                slice.push(pick(item, dimension, shape[dimension])?);
                dimension += 1;
            }
        }
        slice.extend(std::iter::repeat_n(ALL, rank - dimension));
        let is_element = ellipses == 0 && slice.iter().all(SliceInfoElem::is_index);
        Ok(Some(Self { slice, is_element }))
    }
}
