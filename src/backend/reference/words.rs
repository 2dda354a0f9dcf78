//! The memory of a storage on the host.

use std::any::Any;
use std::sync::{Mutex, MutexGuard};

use crate::backend::{Contents, Memory, Slot, Slots, lock};
use crate::ir::{Error, Result};

/// Words, so that every element type is aligned.
pub(super) struct Words(pub Mutex<Vec<u64>>);

/// Unlike `vec!`, this survives a lack of memory.
pub(super) fn zeros(bytes: u64) -> Result<Vec<u64>> {
    let words = usize::try_from(bytes.div_ceil(8)).unwrap_or(usize::MAX);
    bytemuck::allocation::try_zeroed_vec(words).map_err(|()| Error::out_of_memory(bytes))
}

pub(super) fn locked(memory: &dyn Memory) -> MutexGuard<'_, Vec<u64>> {
    let words: Option<&Words> = (memory as &dyn Any).downcast_ref();
    lock(&words.expect("all slots are of this backend").0)
}

/// The memory in each of `wanted`, which are distinct.
pub(super) fn lock_all<'m>(
    slots: Slots<'_, 'm>,
    wanted: impl IntoIterator<Item = Slot>,
) -> Vec<(Slot, MutexGuard<'m, Vec<u64>>)> {
    // Threads that lock in one order cannot deadlock.
    let mut wanted = Vec::from_iter(wanted);
    wanted.sort_by_key(|&slot| slots(slot).address());
    wanted.into_iter().map(|slot| (slot, locked(slots(slot)))).collect()
}

impl Memory for Words {
    fn address(&self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    fn fill(&self, word: u64) -> Result<()> {
        lock(&self.0).fill(word);
        Ok(())
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Here(lock(&self.0))
    }
}
