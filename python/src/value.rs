//! Element types, axes and numbers, between Python and Rust.

use numpy::{PyArrayDescr, PyArrayDescrMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyType};

use super::error::refusal;
use crate::{Axis, DType, Scalar};

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!(@ $dtype, $T, $body,
            Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype {$(
            $crate::DType::$variant => {
                type $T = $type;
                $body
            }
        )*}
    };
}
pub(super) use with_element;

/// The type that is NumPy's `dtype`, in either order of bytes.
pub(super) fn element_type(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<DType> {
    use DType::{Bool, F32, F64, I8, I16, I32, I64};
    let all = [Bool, I8, I16, I32, I64, F32, F64];
    let kind = |dtype| match dtype {
        Bool => b'b',
        F32 | F64 => b'f',
        _ => b'i',
    };
    let is_it = |&ours: &DType| (kind(ours), ours.size()) == (dtype.kind(), dtype.itemsize());
    all.into_iter().find(is_it).ok_or_else(|| {
        let known = all.map(|dtype| dtype.to_string()).join(", ");
        refusal(format!("a field cannot hold {dtype}; the types are {known}"))
    })
}

/// The axis that the package numbers so: I, J and K are 0 to 2, and data dimensions follow.
pub(super) fn axis(number: usize) -> Axis {
    [Axis::I, Axis::J, Axis::K].get(number).copied().unwrap_or_else(|| Axis::Data(number - 3))
}

/// A Python or NumPy number, or one in a wrapper. Whether it suits its parameter is for the library
/// to say.
pub(super) fn scalar(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    static FLOATING: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static INTEGER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static TIMEDELTA: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static BOOL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static AS_SCALAR: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = value.py();
    if let Some(number) = python_number(value) {
        return Ok(number);
    }
    // `as_scalar` would do for NumPy's scalars too, but it is slow and they are common.
    if value.is_instance(FLOATING.import(py, "numpy", "floating")?)? {
        return Ok(value.extract::<f64>()?.into());
    }
    let is_whole = value.is_instance(INTEGER.import(py, "numpy", "integer")?)?
        || value.is_instance(BOOL.import(py, "numpy", "bool_")?)?;
    // NumPy counts its time spans among the integers.
    let item = if is_whole && !value.is_instance(TIMEDELTA.import(py, "numpy", "timedelta64")?)? {
        value.call_method0(intern!(py, "item"))?
    } else {
        AS_SCALAR.import(py, "gridwind._numbers", "as_scalar")?.call1((name, value))?
    };
    python_number(&item).ok_or_else(|| refusal(format!("`{name}` is too large for a float")))
}

fn python_number(value: &Bound<'_, PyAny>) -> Option<Scalar> {
    if let Ok(float) = value.cast::<PyFloat>() {
        Some(float.value().into())
    } else if let Ok(truth) = value.cast::<PyBool>() {
        Some(truth.is_true().into())
    } else {
        // An integer past 64 bits can still be passed for a float.
        let integer = value.cast::<PyInt>().ok()?;
        let exact = integer.extract::<i64>().map(Scalar::from);
        exact.or_else(|_| integer.extract::<f64>().map(Scalar::from)).ok()
    }
}
