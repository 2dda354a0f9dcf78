//! The traits. Work takes effect in the order in which it is asked for, on any thread; a backend
//! may do it at once or queue it. The provided methods suit one that does it at once.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, MutexGuard};

use super::host::{Block, Loan};
use super::{Event, Info, Journal, MemoryUse, Operation, Schedule, Slot};
use crate::ir::{Result, Scalar};

pub(crate) trait Backend: Any + Send + Sync {
    fn info(&self) -> &Info;

    /// Where the host's work for this device is noted, while that is profiled.
    fn journal(&self) -> &Journal;

    /// With arbitrary contents.
    fn allocate(self: Arc<Self>, bytes: u64, life: Life) -> Result<Box<dyn Memory>>;

    /// Memory that only calls can use, if the backend can work in place on the host's.
    fn accept(&self, _: Loan) -> Option<Box<dyn Memory>> {
        None
    }

    /// An executable for each operation, in order. Compiling them together may be faster.
    fn compile(self: Arc<Self>, operations: Vec<Operation>) -> Result<Vec<Arc<dyn Executable>>>;

    /// Calls `work`, and starts what that runs all at once if it can.
    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        work()
    }

    /// Starts what is queued.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for all work so far, and reports a fault in it.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn usage(&self) -> MemoryUse {
        MemoryUse::default()
    }

    /// Gives back the memory that it holds in reserve.
    fn trim(&self) -> Result<()> {
        Ok(())
    }

    /// Starts to time the work that the journal cannot see.
    fn start_timer(&self) -> Result<()> {
        Ok(())
    }

    /// Waits for that work, and returns its times.
    fn stop_timer(&self) -> Result<Vec<Event>> {
        Ok(Vec::new())
    }

    /// The bytes per second, read plus written, of a large copy. The timer is not running.
    fn copy_bandwidth(&self) -> Option<f64> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    /// More like it will follow, so it pays to reserve room for them.
    Lasting,
    /// The same, and the next may well come when this one has gone.
    Recurring,
    /// It serves one operation.
    Brief,
}

/// The bytes of one storage or array. They never move.
pub(crate) trait Memory: Any + Send + Sync {
    /// Differs among all that are alive on a device. What was bound to one that is gone also suits
    /// the next with its address and size.
    fn address(&self) -> u64;

    /// Equal for those that a kernel can reach through one binding.
    fn slab(&self) -> Option<u64> {
        None
    }

    /// Whether it is in several buffers. A kernel works on a copy of what is in two of them.
    fn is_split(&self) -> bool {
        false
    }

    /// Repeats `word` all over it.
    fn fill(&self, word: u64) -> Result<()>;

    fn contents(&self) -> Contents<'_>;
}

/// How the host gets at some memory.
pub(crate) enum Contents<'a> {
    /// In place, as they are after the work so far. No other work touches them meanwhile.
    Here(MutexGuard<'a, Block>),
    Remote(&'a dyn Remote),
}

/// Memory that the host reaches by copies, which take their turn among the other work.
pub(crate) trait Remote {
    fn write(&self, start: u64, bytes: &[u8]) -> Result<()>;

    /// Starts to read some bytes, at least one, as they are after the work so far.
    fn read(&self, bytes: Range<u64>) -> Result<Box<dyn Pending>>;
}

/// Bytes that are on their way to the host.
pub(crate) trait Pending: Send + Sync {
    fn is_ready(&self) -> bool;

    /// Hands them to `take`, aligned for any element, unless a fault has spoiled them.
    fn wait(self: Box<Self>, take: &mut dyn FnMut(&[u8])) -> Result<()>;
}

/// Some memory from one of its bytes on.
#[derive(Clone, Copy)]
pub(crate) struct Tail<'m> {
    pub memory: &'m dyn Memory,
    /// A multiple of 16, and 0 unless the operation is a stencil or a formula. Those may have one
    /// memory in several slots.
    pub start: u64,
    /// For a formula, the byte before which all its accesses stay.
    pub end: u64,
}

/// What is in each slot of an operation. All of it is of the backend that is given it.
pub(crate) type Slots<'s, 'm> = &'s dyn Fn(Slot) -> Tail<'m>;

/// A compiled operation.
pub(crate) trait Executable: Send + Sync {
    /// How a stencil runs, if the backend plans that.
    fn schedule(&self) -> Option<&Schedule> {
        None
    }

    fn bind(self: Arc<Self>, slots: Slots) -> Result<Box<dyn Bound>>;
}

/// An executable that is ready for some memory, which it does not keep alive.
pub(crate) trait Bound: Send + Sync {
    /// `slots` are those that it was bound to. A fault is reported here or by the next wait.
    fn run(&mut self, slots: Slots, scalars: &[Scalar]) -> Result<()>;
}
