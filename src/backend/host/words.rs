//! The memory of a storage or an array on the host.

use std::any::Any;
use std::cell::{Ref, RefCell, RefMut};
use std::sync::{Arc, Mutex, MutexGuard};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use super::block::{Block, Span};
use super::pool::Pool;
use crate::backend::{Contents, Life, Memory, Slot, Slots, Tail, lock};
use crate::ir::Result;

pub(crate) struct Words {
    block: Mutex<Block>,
    pool: Arc<Pool>,
    life: Life,
}

impl Words {
    pub fn allocate(pool: &Arc<Pool>, bytes: u64, life: Life) -> Result<Box<dyn Memory>> {
        let block = Mutex::new(pool.take(bytes, life)?);
        Ok(Box::new(Self { block, pool: pool.clone(), life }))
    }

    /// It counts as no bytes of the pool.
    pub fn lent(pool: &Arc<Pool>, block: Block) -> Box<dyn Memory> {
        Box::new(Self { block: Mutex::new(block), pool: pool.clone(), life: Life::Brief })
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        self.pool.give_back(std::mem::take(&mut lock(&self.block)), self.life);
    }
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

/// The memory in some slots, each locked once.
pub(crate) struct Locked<'s, 'm> {
    slots: Slots<'s, 'm>,
    /// By address.
    blocks: SmallVec<[(u64, RefCell<MutexGuard<'m, Block>>); 16]>,
}

/// The words of a slot, which other slots may have too.
#[derive(Clone, Copy)]
pub(crate) struct Shared<'a, 'm>(&'a RefCell<MutexGuard<'m, Block>>, u64);

impl<'a> Shared<'a, '_> {
    pub fn read<T: Pod>(self) -> Ref<'a, [T]> {
        Ref::map(self.0.borrow(), |block| cast_slice(&block[self.1 as usize / 8..]))
    }

    pub fn write<T: Pod>(self) -> RefMut<'a, [T]> {
        RefMut::map(self.0.borrow_mut(), |block| cast_slice_mut(&mut block[self.1 as usize / 8..]))
    }
}

impl<'s, 'm> Locked<'s, 'm> {
    pub fn new(slots: Slots<'s, 'm>, wanted: impl IntoIterator<Item = Slot>) -> Self {
        let with_address = |Tail { memory, .. }| (memory.address(), memory);
        let mut wanted: SmallVec<[_; 16]> =
            wanted.into_iter().map(slots).map(with_address).collect();
        // Threads that lock in one order cannot deadlock.
        wanted.sort_unstable_by_key(|&(address, _)| address);
        wanted.dedup_by_key(|&mut (address, _)| address);
        let locked = |(address, memory): (u64, &'m dyn Memory)| {
            let words: Option<&Words> = (memory as &dyn Any).downcast_ref();
            (address, lock(&words.expect("all slots are of this backend").block).into())
        };
        Self { slots, blocks: wanted.into_iter().map(locked).collect() }
    }

    pub fn words(&self, slot: Slot) -> Shared<'_, 'm> {
        let Tail { memory, start, .. } = (self.slots)(slot);
        let at = self.blocks.partition_point(|&(address, _)| address < memory.address());
        Shared(&self.blocks[at].1, start)
    }

    /// For machine code. Nothing else can borrow the words meanwhile.
    pub fn spans<'a>(&'a mut self) -> impl Fn(Slot) -> Span<'a> {
        let span = |(address, block): &'a mut (u64, RefCell<MutexGuard<Block>>)| {
            (*address, block.get_mut().span())
        };
        let (slots, spans) =
            (self.slots, SmallVec::<[_; 16]>::from_iter(self.blocks.iter_mut().map(span)));
        move |slot| {
            let Tail { memory, start, .. } = slots(slot);
            spans[spans.partition_point(|(address, _)| *address < memory.address())].1.tail(start)
        }
    }
}
