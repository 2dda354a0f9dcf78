//! `gridwind._native`, the extension module under the Python package. It uses only the public API,
//! apart from the record that pickles hold and the memory that it shares with NumPy, and leaves
//! all that is convenience to `python/gridwind`.
//!
//! Whatever can wait for the device or for a lock runs with the GIL released.

mod array;
mod awaited;
mod call;
mod device;
mod error;
mod finite;
mod halo;
mod library;
mod loan;
mod notices;
mod options;
mod profiler;
mod program;
mod reduction;
mod signature;
mod source;
mod stencil;
mod storage;
mod transfers;
mod value;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::{Bound, PyModule, PyResult};

    #[pymodule_export]
    use super::{
        array::{ArrayBase, Function},
        call::{Call, Frozen, Shortcut},
        device::Device,
        finite::{end_finite_check, start_finite_check},
        halo::Halo,
        library::{after_fork, before_fork},
        options::{check_options, option_names},
        profiler::{KernelTime, Profiler, Timings},
        program::{Operations, Program},
        reduction::Reduction,
        stencil::Stencil,
        storage::Buffer,
        transfers::Transfers,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::notices::collect();
        Ok(())
    }
}
