//! Reductions under way.

use pyo3::prelude::*;

use super::awaited::Awaited;
use super::library;
use crate::{PendingStatistics, Statistics};

/// What `gridwind.PendingStatistics` waits for.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Reduction(Awaited<PendingStatistics, Statistics>);

impl Reduction {
    pub fn new(pending: PendingStatistics) -> Self {
        Self(Awaited::new(pending))
    }
}

#[pymethods]
impl Reduction {
    fn is_ready(&self, py: Python<'_>) -> PyResult<bool> {
        library::run(py, || Ok(self.0.is_ready(PendingStatistics::is_ready)))
    }

    /// The count, sum, minimum and maximum.
    fn wait(&self, py: Python<'_>) -> PyResult<(u64, f64, f64, f64)> {
        let Statistics { count, sum, min, max, .. } =
            library::run(py, || self.0.outcome(PendingStatistics::wait))?;
        Ok((count, sum, min, max))
    }
}
