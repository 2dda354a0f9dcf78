//! A handle to a backend.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::backend::Backend;

/// Equal to its clones.
#[derive(Clone)]
pub(crate) struct Device(pub Arc<dyn Backend>);

impl Device {
    /// Tells devices apart while they are alive.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

impl Deref for Device {
    type Target = dyn Backend;

    fn deref(&self) -> &dyn Backend {
        &*self.0
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.info().name)
    }
}
