//! What the runtime asks of a device, and the devices that answer.
//!
//! A [`Backend`] allocates [`Memory`] and compiles a list of [`Operation`]s. Each becomes an
//! [`Executable`], which is [`Bound`] to memory once and then run any number of times.

pub(crate) mod cpu;
mod fault;
mod host;
mod info;
mod journal;
mod operation;
mod partial;
pub(crate) mod reference;
mod shelf;
mod traits;
pub(crate) mod wgpu;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use host::Loan;
pub(crate) use info::Info;
pub use info::{Adapter, MemoryUse, Schedule};
pub use journal::{Activity, Transfers};
pub(crate) use journal::{Event, Journal, Label};
pub(crate) use operation::{
    DESTINATION, Move, Moves, Operation, Reduction, Request, SOURCE, Slot, Source, Transfer,
};
pub(crate) use partial::Partial;
pub(crate) use traits::{
    Backend, Bound, Contents, Executable, Life, Memory, Pending, Remote, Slots, Tail,
};

/// A panic on another thread leaves none of our tables half-changed in a way that matters.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
