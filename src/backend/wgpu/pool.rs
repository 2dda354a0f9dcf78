//! Hands out blocks of a few large slabs.

use std::ops::Range;

use range_alloc::RangeAllocator;

use crate::backend::Life;
use crate::plan::ALIGNMENT;

const LEAST_SLAB_BYTES: u64 = 16 << 20;
const MOST_SLAB_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub(super) struct Extent {
    /// Never used again once the slab is gone.
    pub slab: u64,
    pub bytes: Range<u64>,
}

struct Slab<B> {
    id: u64,
    buffer: B,
    ranges: RangeAllocator<u64>,
}

impl<B> Slab<B> {
    fn size(&self) -> u64 {
        self.ranges.initial_range().end
    }
}

pub(super) struct Pool<B> {
    slabs: Vec<Slab<B>>,
    /// Slabs stay within one binding, so that their blocks can share it. Only a larger block has a
    /// larger slab.
    largest: u64,
    /// A larger slab is several buffers, which only a block as large should have to put up with.
    buffer_bytes: u64,
    created: u64,
}

impl<B: Clone> Pool<B> {
    pub fn new(binding_bytes: u64, buffer_bytes: u64) -> Self {
        Self {
            slabs: Vec::new(),
            largest: binding_bytes.min(MOST_SLAB_BYTES),
            buffer_bytes,
            created: 0,
        }
    }

    pub fn allocate<E>(
        &mut self,
        bytes: u64,
        life: Life,
        create: impl Fn(u64) -> Result<B, E>,
    ) -> Result<(B, Extent), E> {
        let bytes = bytes.max(1).next_multiple_of(ALIGNMENT);
        let oversized = bytes > self.largest;
        // Alone in its slab, a block goes from one buffer into the next no more than it must.
        let suits = |slab: &&mut Slab<B>| match oversized {
            true => {
                slab.ranges.is_empty()
                    && (slab.size() <= self.buffer_bytes || bytes > self.buffer_bytes)
            }
            false => slab.size() <= self.largest,
        };
        for slab in self.slabs.iter_mut().filter(suits) {
            if let Ok(range) = slab.ranges.allocate_range(bytes) {
                return Ok((slab.buffer.clone(), Extent { slab: slab.id, bytes: range }));
            }
        }
        let allowed = |size: u64| size.max(LEAST_SLAB_BYTES).min(self.largest);
        // Doubling keeps slabs few. Most fields have one size, so a multiple of it wastes nothing.
        let roomy = match life {
            Life::Lasting | Life::Recurring => (allowed(self.reserved()) / bytes).max(1) * bytes,
            Life::Brief => allowed(bytes.next_power_of_two()).max(bytes),
        };
        let (buffer, size) = match create(roomy) {
            Err(_) if roomy > bytes => (create(bytes)?, bytes),
            created => (created?, roomy),
        };
        self.created += 1;
        self.slabs.push(Slab { id: self.created, buffer, ranges: RangeAllocator::new(0..size) });
        self.allocate(bytes, life, create)
    }

    pub fn free(&mut self, extent: &Extent) {
        if let Some(slab) = self.slabs.iter_mut().find(|slab| slab.id == extent.slab) {
            slab.ranges.free_range(extent.bytes.clone());
        }
    }

    /// Removes the slabs that are empty.
    pub fn trim(&mut self) -> Vec<B> {
        self.slabs.extract_if(.., |slab| slab.ranges.is_empty()).map(|slab| slab.buffer).collect()
    }

    pub fn slabs(&self) -> usize {
        self.slabs.len()
    }

    pub fn reserved(&self) -> u64 {
        self.slabs.iter().map(Slab::size).sum()
    }

    pub fn used(&self) -> u64 {
        self.reserved() - self.slabs.iter().map(|slab| slab.ranges.total_available()).sum::<u64>()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    const BINDING: u64 = 1 << 16;

    /// The "buffer" of a slab is its size.
    fn allocate(pool: &mut Pool<u64>, bytes: u64) -> (u64, Extent) {
        pool.allocate(bytes, Life::Lasting, Ok::<_, ()>).unwrap()
    }

    /// Requests, each perhaps after freeing one of the blocks that are alive.
    fn actions() -> impl Strategy<Value = Vec<(u64, Option<Index>)>> {
        prop::collection::vec((0..BINDING * 5 / 4, any::<Option<Index>>()), 1..200)
    }

    fn play(pool: &mut Pool<u64>, actions: &[(u64, Option<Index>)]) -> Vec<Extent> {
        let mut live = Vec::<Extent>::new();
        for &(bytes, freed) in actions {
            if let Some(freed) = freed.filter(|_| !live.is_empty()) {
                pool.free(&live.swap_remove(freed.index(live.len())));
            }
            let (slab_size, new) = allocate(pool, bytes);
            let Range { start, end } = new.bytes;
            assert_eq!(start % ALIGNMENT, 0);
            assert!(start + bytes <= end && end <= slab_size);
            assert!(slab_size <= BINDING || bytes > BINDING);
            for old in live.iter().filter(|old| old.slab == new.slab) {
                assert!(old.bytes.end <= start || end <= old.bytes.start);
            }
            live.push(new);
            let sizes = live.iter().map(|block| block.bytes.end - block.bytes.start);
            assert_eq!(pool.used(), sizes.sum::<u64>());
        }
        live
    }

    proptest! {
        #[test]
        fn live_blocks_are_aligned_and_apart(actions in actions()) {
            play(&mut Pool::new(BINDING, 2 * BINDING), &actions);
        }

        #[test]
        fn freed_blocks_coalesce_into_whole_slabs(actions in actions()) {
            let mut pool = Pool::new(BINDING, 2 * BINDING);
            let live = play(&mut pool, &actions);
            let reserved = pool.reserved();
            for block in &live {
                pool.free(block);
            }
            prop_assert_eq!((pool.used(), pool.reserved()), (0, reserved));
            for slab in &mut pool.slabs {
                let whole = slab.ranges.allocate_range(slab.size()).ok();
                prop_assert_eq!(&whole, &Some(0..slab.buffer));
                slab.ranges.free_range(0..slab.buffer);
            }
            pool.trim();
            prop_assert_eq!(pool.reserved(), 0);
        }
    }

    #[test]
    fn a_block_that_fits_one_buffer_is_never_put_in_several() {
        let mut pool = Pool::new(BINDING, 2 * BINDING);
        let (_, split) = allocate(&mut pool, 3 * BINDING);
        pool.free(&split);
        assert_eq!(allocate(&mut pool, 2 * BINDING).0, 2 * BINDING);
        assert_eq!(allocate(&mut pool, 2 * BINDING + 1).1.slab, split.slab);
    }

    #[test]
    fn a_slab_shrinks_to_the_request_when_memory_is_short() {
        let scarce = |size| if size <= 1024 { Ok(size) } else { Err("out of memory") };
        let mut pool = Pool::new(BINDING, 2 * BINDING);
        assert_eq!(pool.allocate(1000, Life::Lasting, scarce).unwrap().0, 1024);
        assert_eq!(pool.allocate(2000, Life::Lasting, scarce).unwrap_err(), "out of memory");
        assert_eq!((pool.slabs(), pool.used()), (1, 1024));
    }
}
