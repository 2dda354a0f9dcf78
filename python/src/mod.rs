//! `gridwind._native`, the extension module under the Python package. It uses only the public API,
//! and leaves all that is convenience to `python/gridwind`.
//!
//! Whatever can wait for the device or for a lock runs with the GIL released.

mod call;
mod device;
mod program;
mod stencil;
mod storage;
mod value;

use pyo3::prelude::*;

use crate::Error;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        call::{Call, Frozen, Shortcut},
        device::Device,
        program::{Halo, Operations, Program, Reduction},
        stencil::Stencil,
        storage::Buffer,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        Python::attach(|py| {
            let parts = (format!("{:?}", error.kind()), error.to_string());
            py.import("gridwind._errors")
                .and_then(|errors| errors.call_method1("from_native", parts))
                .map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}

/// A `gridwind.ArgumentError`, for what is wrong before the library is asked.
fn refusal(message: String) -> PyErr {
    pyo3::import_exception!(gridwind._errors, ArgumentError);
    ArgumentError::new_err(message)
}
