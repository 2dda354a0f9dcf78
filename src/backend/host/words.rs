//! The memory of a storage on the host.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use smallvec::SmallVec;

use super::block::Block;
use crate::backend::{Contents, Memory, Slot, Slots, lock};
use crate::ir::Result;

pub(crate) struct Words {
    block: Mutex<Block>,
    /// The bytes of all storages on its device.
    in_use: Arc<AtomicU64>,
}

impl Words {
    pub fn hold(block: Block, in_use: Arc<AtomicU64>) -> Box<dyn Memory> {
        in_use.fetch_add(block.bytes(), Ordering::Relaxed);
        Box::new(Self { block: Mutex::new(block), in_use })
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        self.in_use.fetch_sub(lock(&self.block).bytes(), Ordering::Relaxed);
    }
}

pub(super) fn locked(memory: &dyn Memory) -> MutexGuard<'_, Block> {
    let words: Option<&Words> = (memory as &dyn Any).downcast_ref();
    lock(&words.expect("all slots are of this backend").block)
}

/// The memory in each of `wanted`, which are distinct.
pub(crate) fn lock_all<'m>(
    slots: Slots<'_, 'm>,
    wanted: impl IntoIterator<Item = Slot>,
) -> SmallVec<[(Slot, MutexGuard<'m, Block>); 16]> {
    // Threads that lock in one order cannot deadlock.
    let mut wanted: SmallVec<[_; 16]> =
        wanted.into_iter().map(|slot| (slots(slot).address(), slot)).collect();
    wanted.sort_unstable();
    wanted.into_iter().map(|(_, slot)| (slot, locked(slots(slot)))).collect()
}

impl Memory for Words {
    fn address(&self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    fn fill(&self, word: u64) -> Result<()> {
        lock(&self.block).fill(word);
        Ok(())
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Here(lock(&self.block))
    }
}
