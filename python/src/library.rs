//! The way into the library: without the GIL, and never during a fork.

use std::cell::Cell;
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use pyo3::prelude::*;

use super::notices;

/// Shared by the threads that are in the library. A fork takes it for itself, because the child
/// would wait for ever for any lock that such a thread holds.
static GATE: RwLock<()> = RwLock::new(());

thread_local! {
    static CLOSED_GATE: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
}

/// Runs `work` while other threads run Python. It may wait for the device or for a lock, but not
/// for the GIL.
pub(super) fn run<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> crate::Result<T> + Send,
) -> PyResult<T> {
    let outcome = py.detach(|| {
        let _inside = GATE.read().unwrap_or_else(PoisonError::into_inner);
        work()
    });
    notices::deliver(py)?;
    Ok(outcome?)
}

/// Waits until no thread is in the library, and lets none in until this one calls `after_fork`.
#[pyfunction]
pub(super) fn before_fork() {
    CLOSED_GATE.set(Some(GATE.write().unwrap_or_else(PoisonError::into_inner)));
}

#[pyfunction]
pub(super) fn after_fork() {
    CLOSED_GATE.set(None);
}
