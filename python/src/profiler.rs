//! The profiler, and what it has measured.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::awaited::Awaited;
use super::library;
use super::transfers::Transfers;

/// Times all that a device does, from `Device.profiler` until `finish` or the end of its `with`.
#[pyclass(frozen, module = "gridwind")]
pub(super) struct Profiler(Awaited<crate::Profiler, crate::Timings>);

impl Profiler {
    pub fn new(profiler: crate::Profiler) -> Self {
        Self(Awaited::new(profiler))
    }
}

#[pymethods]
impl Profiler {
    /// Waits for the work so far, and returns its times. Later calls return the same.
    fn finish(&self, py: Python<'_>) -> PyResult<Timings> {
        library::run(py, || self.0.outcome(crate::Profiler::finish)).map(Timings)
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*exception))]
    fn __exit__(&self, exception: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.finish(exception.py()).map(drop)
    }
}

/// What a `Profiler` has measured. `str` gives it as a table.
#[pyclass(frozen, module = "gridwind")]
pub(super) struct Timings(crate::Timings);

#[pymethods]
impl Timings {
    /// The kernels, the slowest first.
    #[getter]
    fn kernels(&self) -> Vec<KernelTime> {
        let kernel = |kernel: &crate::KernelTime| {
            let crate::KernelTime { name, dispatches, time, bytes, bandwidth, .. } = kernel.clone();
            KernelTime { name, dispatches, time: time.as_secs_f64(), bytes, bandwidth }
        };
        self.0.kernels().iter().map(kernel).collect()
    }

    /// The bytes of field data that have crossed meanwhile.
    #[getter]
    fn transfers(&self) -> Transfers {
        self.0.transfers().into()
    }

    /// Every dispatch and transfer as JSON, which Perfetto and `chrome://tracing` show.
    fn chrome_trace(&self) -> PyResult<String> {
        let mut trace = Vec::new();
        self.0.write_chrome_trace(&mut trace)?;
        Ok(String::from_utf8_lossy(&trace).into_owned())
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

/// All dispatches of one kernel.
#[pyclass(frozen, get_all, module = "gridwind")]
pub(super) struct KernelTime {
    /// The stencil, followed by `2/3` for the second of its three kernels; or gridwind's own work,
    /// in parentheses.
    name: String,
    /// How often it ran.
    dispatches: usize,
    /// The seconds of them all.
    time: f64,
    /// The least traffic of them all: each input read once and each output written once.
    bytes: u64,
    /// The least traffic per second, of the median dispatch.
    bandwidth: f64,
}

#[pymethods]
impl KernelTime {
    fn __repr__(&self) -> String {
        let Self { name, dispatches, time, .. } = self;
        format!("<gridwind.KernelTime {name}: {dispatches} dispatches in {time:.6} s>")
    }
}
