//! Keeps a forked child away from the driver, whose threads are not in it and whose memory on the
//! device is still its parent's.

use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use super::error;
use crate::ir::Result;

/// The number of claims, and the process that made the last. No lock guards them, because a child
/// might inherit it as held.
static CLAIMS: AtomicUsize = AtomicUsize::new(0);
static CLAIMANT: AtomicU32 = AtomicU32::new(0);

/// Says that this process uses the driver. While there is one, a child cannot open a device of its
/// own either: Mesa would hang, or crash when that closes.
pub(super) struct Claim(());

impl Claim {
    pub fn new() -> Result<Unforked<Self>> {
        let process = std::process::id();
        if CLAIMS.load(Ordering::SeqCst) > 0 && CLAIMANT.load(Ordering::SeqCst) != process {
            return Err(error::inherited());
        }
        CLAIMANT.store(process, Ordering::SeqCst);
        CLAIMS.fetch_add(1, Ordering::SeqCst);
        Ok(Unforked::new(Self(())))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMS.fetch_sub(1, Ordering::SeqCst);
    }
}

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
