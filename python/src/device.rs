//! Devices.

use std::hash::{DefaultHasher, Hash, Hasher};

use pyo3::prelude::*;

use super::library;
use super::profiler::Profiler;
use super::transfers::Transfers;

/// A GPU, the host's processor, or the reference backend. `gridwind.device` returns them.
#[pyclass(frozen, eq, module = "gridwind")]
#[derive(PartialEq)]
pub(super) struct Device(pub crate::Device);

#[pymethods]
impl Device {
    #[staticmethod]
    fn _open(py: Python<'_>, name: &str) -> PyResult<Self> {
        library::run(py, || crate::Device::named(name)).map(Self)
    }

    /// The name that opens this very device.
    #[getter]
    fn _name(&self) -> String {
        let index = self.0.adapter().and_then(|adapter| adapter.index);
        index.map_or_else(|| self.0.to_string(), |index| format!("gpu:{index}"))
    }

    /// `GRIDWIND_DEVICE`. `os.environ` takes as long to say so as an operation on arrays.
    #[staticmethod]
    fn _variable() -> String {
        std::env::var_os("GRIDWIND_DEVICE").unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether stencils run through wgpu, as opposed to on the host.
    #[getter]
    fn is_gpu(&self) -> bool {
        self.0.adapter().is_some()
    }

    /// The most threads that a call on `cpu` uses, or `None` for any other device.
    #[getter]
    fn threads(&self) -> Option<usize> {
        self.0.threads()
    }

    /// Submits the calls that are recorded, without waiting for them.
    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        library::run(py, || self.0.flush())
    }

    /// Waits until all calls so far have finished, and raises what went wrong in them.
    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        library::run(py, || self.0.synchronize())
    }

    /// Gives the memory that no storage uses back to the system.
    fn trim(&self, py: Python<'_>) -> PyResult<()> {
        library::run(py, || self.0.trim())
    }

    /// The bytes of field data that have gone to it and come from it so far.
    fn transfers(&self) -> Transfers {
        self.0.transfers().into()
    }

    /// Starts to time all that this device does, for any thread.
    fn profiler(&self, py: Python<'_>) -> PyResult<Profiler> {
        library::run(py, || self.0.profiler()).map(Profiler::new)
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.0.to_string().hash(&mut hasher);
        hasher.finish()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("{:?}", self.0)
    }
}
