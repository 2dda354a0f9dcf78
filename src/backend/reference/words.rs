//! The memory of a storage on the host.

use std::any::Any;
use std::sync::{Mutex, MutexGuard};

use crate::backend::{Memory, Pending, Slot, Slots, lock};
use crate::ir::{Error, Result};
use crate::plan::Runs;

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

    fn write(&self, runs: Runs, bytes: &[u8]) -> Result<()> {
        let mut words = lock(&self.0);
        let own: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        for (run, bytes) in runs.iter().zip(bytes.chunks(runs.length as usize)) {
            own[run.start as usize..run.end as usize].copy_from_slice(bytes);
        }
        Ok(())
    }

    fn read(&self, runs: Runs) -> Result<Box<dyn Pending>> {
        let (words, mut copy) = (lock(&self.0), zeros(runs.bytes())?);
        let own: &[u8] = bytemuck::cast_slice(&words);
        let parts = bytemuck::cast_slice_mut::<_, u8>(&mut copy).chunks_mut(runs.length as usize);
        for (run, part) in runs.iter().zip(parts) {
            part.copy_from_slice(&own[run.start as usize..run.end as usize]);
        }
        Ok(Box::new(Snapshot { words: copy, bytes: runs.bytes() as usize }))
    }
}

struct Snapshot {
    words: Vec<u64>,
    bytes: usize,
}

impl Pending for Snapshot {
    fn is_ready(&self) -> bool {
        true
    }

    fn wait(self: Box<Self>, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        take(&bytemuck::cast_slice(&self.words)[..self.bytes]);
        Ok(())
    }
}
