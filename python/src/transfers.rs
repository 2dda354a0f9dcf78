//! The count of transfers.

use pyo3::prelude::*;

/// The bytes of field data that have gone to a device and come from it.
#[pyclass(frozen, get_all, module = "gridwind")]
pub(super) struct Transfers {
    /// To the device.
    uploaded: u64,
    /// From the device.
    downloaded: u64,
}

impl From<crate::Transfers> for Transfers {
    fn from(crate::Transfers { uploaded, downloaded }: crate::Transfers) -> Self {
        Self { uploaded, downloaded }
    }
}

#[pymethods]
impl Transfers {
    fn __repr__(&self) -> String {
        format!("Transfers(uploaded={}, downloaded={})", self.uploaded, self.downloaded)
    }
}
