//! Keeps a forked child away from the driver, whose threads are not in it and whose memory on the
//! device is still its parent's.

use std::ops::Deref;

/// Holds objects of the driver. A child that inherits it never drops them.
pub(super) struct Unforked<T> {
    value: Option<T>,
    guard: forkguard::Guard,
}

impl<T> Unforked<T> {
    pub fn new(value: T) -> Self {
        Self { value: Some(value), guard: forkguard::new() }
    }

    pub fn is_inherited(&self) -> bool {
        self.guard.clone().detected_fork()
    }
}

impl<T> Deref for Unforked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only dropping takes the value")
    }
}

impl<T> Drop for Unforked<T> {
    fn drop(&mut self) {
        if self.is_inherited() {
            std::mem::forget(self.value.take());
        }
    }
}
