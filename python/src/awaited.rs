//! Results that the library gives once, and Python may ask for again.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Work that can be waited for once, and what came of it. Any thread may ask, without the GIL.
pub(super) struct Awaited<W, T>(Mutex<State<W, T>>);

struct State<W, T> {
    work: Option<W>,
    outcome: Option<crate::Result<T>>,
}

impl<W, T: Clone> Awaited<W, T> {
    pub fn new(work: W) -> Self {
        Self(Mutex::new(State { work: Some(work), outcome: None }))
    }

    fn state(&self) -> MutexGuard<'_, State<W, T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_ready(&self, is_done: impl FnOnce(&W) -> bool) -> bool {
        self.state().work.as_ref().is_none_or(is_done)
    }

    pub fn outcome(&self, wait: impl FnOnce(W) -> crate::Result<T>) -> crate::Result<T> {
        let mut state = self.state();
        if let Some(work) = state.work.take() {
            state.outcome = Some(wait(work));
        }
        state.outcome.clone().expect("an earlier wait has panicked")
    }
}
