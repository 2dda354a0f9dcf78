//! What the library logs, on its way to Python's `logging`.
//!
//! The library logs while it holds locks, for which a thread with the GIL may be waiting. So the
//! logger only queues.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

struct Notices {
    queue: Mutex<Vec<String>>,
    /// Spares every call the lock.
    are_waiting: AtomicBool,
}

static NOTICES: Notices =
    Notices { queue: Mutex::new(Vec::new()), are_waiting: AtomicBool::new(false) };

impl Notices {
    fn queue(&self) -> MutexGuard<'_, Vec<String>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Log for Notices {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Warn && metadata.target().starts_with("gridwind")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let notice = record.args().to_string();
            self.queue().push(notice);
            self.are_waiting.store(true, Ordering::Relaxed);
        }
    }

    fn flush(&self) {}
}

pub(super) fn collect() {
    if log::set_logger(&NOTICES).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

pub(super) fn deliver(py: Python<'_>) -> PyResult<()> {
    if !NOTICES.are_waiting.load(Ordering::Relaxed) {
        return Ok(());
    }
    NOTICES.are_waiting.store(false, Ordering::Relaxed);
    let notices = std::mem::take(&mut *NOTICES.queue());
    py.import("gridwind._notices")?.call_method1("deliver", (notices,)).map(drop)
}
