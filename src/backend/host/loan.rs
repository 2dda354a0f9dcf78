//! Memory that is someone else's, such as a NumPy array's.

use std::any::Any;

/// Only machine code touches it. Its bytes never become a Rust slice, because other views may share
/// them, and the gaps between its elements.
pub(crate) struct Loan {
    address: usize,
    bytes: usize,
    _owner: Box<dyn Any + Send>,
}

impl Loan {
    /// # Safety
    ///
    /// The `bytes` from `start` are within one allocation, which stays where it is while `owner`
    /// lives. The loan is used only in calls that validate their bounds, and is written only if
    /// its elements may be.
    #[allow(unsafe_code)]
    pub unsafe fn new(start: *mut u8, bytes: usize, owner: Box<dyn Any + Send>) -> Self {
        Self { address: start.expose_provenance(), bytes, _owner: owner }
    }

    pub fn addresses(&self) -> std::ops::Range<usize> {
        self.address..self.address + self.bytes
    }
}
