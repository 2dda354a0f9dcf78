//! The library's errors as the package's exceptions.

use pyo3::prelude::*;

use crate::Error;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let parts = (format!("{:?}", error.kind()), error.to_string());
        Python::attach(|py| {
            py.import("gridwind._errors")
                .and_then(|errors| errors.call_method1("from_native", parts))
                .map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}

/// A `gridwind.ArgumentError`, for what is wrong before the library is asked.
pub(super) fn refusal(message: String) -> PyErr {
    pyo3::import_exception!(gridwind._errors, ArgumentError);
    ArgumentError::new_err(message)
}
