//! Element types and numbers, between Python and Rust.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyType};

use super::refusal;
use crate::{DType, Scalar};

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

/// The type that NumPy calls `name`.
pub(super) fn dtype(name: &str) -> PyResult<DType> {
    use DType::*;
    let all = [Bool, I8, I16, I32, I64, F32, F64];
    all.into_iter().find(|dtype| dtype.to_string() == name).ok_or_else(|| {
        let known = all.map(|dtype| dtype.to_string()).join(", ");
        refusal(format!("a field cannot hold {name}; the types are {known}"))
    })
}

/// A Python or NumPy number. Whether it suits its parameter is for the library to say.
pub(super) fn scalar(name: &str, value: &Bound<'_, PyAny>) -> PyResult<Scalar> {
    static FLOATING: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = value.py();
    if let Some(number) = python_number(value) {
        return Ok(number);
    }
    // `item` would do for these too, but it is slow and `float32` is common.
    if value.is_instance(FLOATING.import(py, "numpy", "floating")?)? {
        return Ok(value.extract::<f64>()?.into());
    }
    let item = value.call_method0(intern!(py, "item")).ok();
    match item.as_ref().and_then(python_number) {
        Some(number) => Ok(number),
        None => {
            let kind = value.get_type().name()?;
            Err(refusal(format!("`{name}` must be a number, but it is of type {kind}")))
        }
    }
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
