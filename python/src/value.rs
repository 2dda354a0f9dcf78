//! Element types and numbers, between Python and Rust.

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat};

use super::refusal;
use crate::{DType, Scalar};

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!(@ $dtype, $T, $body, Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64)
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
    if let Ok(float) = value.cast::<PyFloat>() {
        return Ok(float.value().into());
    }
    if let Ok(truth) = value.cast::<PyBool>() {
        return Ok(truth.is_true().into());
    }
    // A failed extraction makes an exception, so the rarer kinds come last.
    let number = if value.hasattr(pyo3::intern!(value.py(), "__index__"))? {
        value.extract::<i64>().map(Scalar::from).ok()
    } else {
        value.extract::<bool>().map(Scalar::from).ok()
    };
    number.or_else(|| value.extract::<f64>().map(Scalar::from).ok()).ok_or_else(|| {
        let kind = value.get_type().name().map(|kind| kind.to_string()).unwrap_or_default();
        refusal(format!("`{name}` must be a number, but it is of type {kind}"))
    })
}
