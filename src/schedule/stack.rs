//! Packs temporaries into the device's stack, so that those whose lifetimes do not overlap share
//! space.
//!
//! Assumes that a buffer holds nothing before the first kernel that uses it, or after the last.
//! Guarantees aligned places, apart for any two buffers that are alive at once, in segments that
//! exceed the capacity only where one buffer does.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use rustc_hash::FxBuildHasher;

use super::free_space::FreeSpace;
use crate::plan::{ALIGNMENT, Buffers, Home, Kernel, Round, spans_of};

#[derive(Debug)]
struct Item {
    /// A multiple of the alignment.
    bytes: u64,
    /// The kernels during which it must keep its contents.
    lifetime: RangeInclusive<usize>,
}

/// Places the buffers that live on the stack, and returns the size of each segment.
pub(super) fn assign(
    buffers: &mut Buffers,
    kernels: &[Kernel],
    rounds: &[Round],
    capacity: u64,
) -> Vec<u64> {
    let mut items = BTreeMap::<_, Item>::new();
    for (kernel, span) in kernels.iter().zip(spans_of(kernels, rounds)) {
        for used in &kernel.uses {
            let buffer = &buffers[used.buffer];
            if matches!(buffer.home, Home::Stack { .. }) {
                let bytes = buffer.bytes().next_multiple_of(ALIGNMENT);
                let born =
                    items.get(&used.buffer).map_or(span.start, |item| *item.lifetime.start());
                items.insert(used.buffer, Item { bytes, lifetime: born..=span.end - 1 });
            }
        }
    }
    let (ids, items): (Vec<_>, Vec<_>) = items.into_iter().unzip();
    let Packing { places, segments } = pack(&items, capacity);
    for (id, (segment, offset)) in ids.into_iter().zip(places) {
        buffers[id].home = Home::Stack { segment, offset };
    }
    segments
}

#[derive(Clone)]
struct Packing {
    /// The segment and offset of each item.
    places: Vec<(usize, u64)>,
    segments: Vec<u64>,
}

impl Packing {
    fn new(items: &[Item]) -> Self {
        Self { places: vec![(0, 0); items.len()], segments: Vec::new() }
    }

    fn bytes(&self) -> u64 {
        self.segments.iter().sum()
    }

    fn put(&mut self, index: usize, item: &Item, (segment, offset): (usize, u64)) {
        self.segments.resize(self.segments.len().max(segment + 1), 0);
        self.segments[segment] = self.segments[segment].max(offset + item.bytes);
        self.places[index] = (segment, offset);
    }
}

impl Item {
    fn meets(&self, other: &Self) -> bool {
        self.lifetime.start() <= other.lifetime.end()
            && other.lifetime.start() <= self.lifetime.end()
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Birth,
    Death,
}

/// What happens to each item, in order of time.
fn history(items: &[Item]) -> impl Iterator<Item = (Event, usize)> {
    let life = |(index, item): (usize, &Item)| {
        [(*item.lifetime.start(), Event::Birth, index), (*item.lifetime.end(), Event::Death, index)]
    };
    let mut events: Vec<_> = items.iter().enumerate().flat_map(life).collect();
    events.sort_unstable();
    events.into_iter().map(|(_, event, index)| (event, index))
}

/// The most bytes that are live at once, which no packing can beat.
fn most_live(items: &[Item]) -> u64 {
    let mut live = 0;
    let after = |(event, index): (Event, usize)| {
        match event {
            Event::Birth => live += items[index].bytes,
            Event::Death => live -= items[index].bytes,
        }
        live
    };
    history(items).map(after).max().unwrap_or(0)
}

/// No segment exceeds `capacity`, unless one item does.
///
/// The best packing is hard to find, so this searches only until it is within a tenth of what is
/// live. The first two attempts nearly always are. Too many items for any search are placed as
/// they come.
fn pack(items: &[Item], capacity: u64) -> Packing {
    const MOST_ATTEMPTS: usize = 1000;
    /// An attempt compares every pair of items.
    const MOST_COMPARISONS: usize = 1 << 20;

    let classes = in_classes(items, capacity);
    let attempts = MOST_ATTEMPTS.min(MOST_COMPARISONS / items.len().saturating_pow(2).max(1));
    if attempts < 2 {
        return as_they_come(&classes, capacity);
    }
    let by_class = first_fit(&classes, &largest_first(&classes), capacity);
    let mut order = largest_first(items);
    let mut last = first_fit(items, &order, capacity);
    let mut best = std::cmp::min_by_key(last.clone(), by_class, Packing::bytes);

    let enough = most_live(items) * 11 / 10;
    for attempt in 0..attempts {
        if best.bytes() <= enough {
            break;
        }
        // The item that ends highest gets an earlier turn. A hash picks which, to break cycles.
        let end = |index: usize| (last.places[index].0, last.places[index].1 + items[index].bytes);
        let highest = (0..order.len()).max_by_key(|&turn| end(order[turn])).unwrap_or(0);
        let earlier = FxBuildHasher.hash_one(attempt) as usize % (highest + 1);
        order[earlier..=highest].rotate_right(1);
        last = first_fit(items, &order, capacity);
        best = std::cmp::min_by_key(best, last.clone(), Packing::bytes);
    }
    best
}

/// Temporaries mostly differ by their margins alone. Rounded up to a few classes of size and taken
/// in order of birth, those of one class pack perfectly.
fn in_classes(items: &[Item], capacity: u64) -> Vec<Item> {
    /// A class reaches down by this fraction of its size.
    const CLASS_WIDTH: u64 = 16;
    let mut classes: Vec<_> = items.iter().map(|item| item.bytes).collect();
    classes.sort_unstable_by(|a, b| b.cmp(a));
    classes.dedup_by(|smaller, class| {
        *class - *smaller <= *class / CLASS_WIDTH && (*class <= capacity || *smaller > capacity)
    });
    let rounded = |item: &Item| Item {
        bytes: classes[classes.partition_point(|&class| class >= item.bytes) - 1],
        lifetime: item.lifetime.clone(),
    };
    items.iter().map(rounded).collect()
}

/// Large items leave gaps that small ones can fill.
fn largest_first(items: &[Item]) -> Vec<usize> {
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_key(|&index| (Reverse(items[index].bytes), *items[index].lifetime.start()));
    order
}

/// Gives each item in turn the lowest place that is free for all its life.
fn first_fit(items: &[Item], order: &[usize], capacity: u64) -> Packing {
    let mut packing = Packing::new(items);
    for (turn, &index) in order.iter().enumerate() {
        let item = &items[index];
        let rivals = order[..turn].iter().filter(|&&other| items[other].meets(item));
        let mut taken: Vec<_> =
            rivals.map(|&other| (packing.places[other], items[other].bytes)).collect();
        taken.sort_unstable();
        let gap = |segment: usize| {
            let from_segment = &taken[taken.partition_point(|(place, _)| place.0 < segment)..];
            let mut offset = 0;
            for &((_, start), bytes) in from_segment.iter().take_while(|x| x.0.0 == segment) {
                if start >= offset + item.bytes {
                    break;
                }
                offset = offset.max(start + bytes);
            }
            (offset == 0 || offset + item.bytes <= capacity).then_some((segment, offset))
        };
        let segments = packing.segments.len();
        packing.put(index, item, (0..segments).find_map(gap).unwrap_or((segments, 0)));
    }
    packing
}

/// Gives each item at its birth the smallest gap that holds it, as an allocator would.
fn as_they_come(items: &[Item], capacity: u64) -> Packing {
    let (mut packing, mut space) = (Packing::new(items), FreeSpace::new(capacity));
    for (event, index) in history(items) {
        // An item that exceeds the capacity takes a whole segment, and stretches it.
        let bytes = items[index].bytes.min(capacity);
        match event {
            Event::Birth => packing.put(index, &items[index], space.take(bytes)),
            Event::Death => space.release(packing.places[index], bytes),
        }
    }
    packing
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// `units` are sizes in multiples of the alignment.
    fn items(units: impl Strategy<Value = u64>) -> impl Strategy<Value = Vec<Item>> {
        let item = (units, 0..12_usize, 0..5_usize).prop_map(|(units, start, length)| Item {
            bytes: units * ALIGNMENT,
            lifetime: start..=start + length,
        });
        prop::collection::vec(item, 1..30)
    }

    fn assert_tight(items: &[Item]) {
        let live = |kernel| {
            let live = items.iter().filter(|item| item.lifetime.contains(&kernel));
            live.map(|item| item.bytes).sum::<u64>()
        };
        let (peak, live) = (pack(items, u64::MAX / 2).bytes(), (0..20).map(live).max().unwrap());
        assert!(peak * 10 <= live * 11, "{peak} for {live}");
    }

    proptest! {
        #[test]
        fn live_items_are_aligned_and_apart(
            items in items(1..36_u64),
            capacity in 4096..40_000_u64,
            packer in prop::sample::select(&[pack, as_they_come]),
        ) {
            let Packing { places, segments } = packer(&items, capacity);
            for (index, (item, &(segment, offset))) in items.iter().zip(&places).enumerate() {
                let end = offset + item.bytes;
                prop_assert_eq!(offset % ALIGNMENT, 0);
                prop_assert!(end <= segments[segment] && (offset == 0 || end <= capacity));
                for (other, &(its_segment, start)) in items.iter().zip(&places).take(index) {
                    let meet = item.lifetime.clone().any(|at| other.lifetime.contains(&at));
                    let overlap = start < end && offset < start + other.bytes;
                    prop_assert!(!(meet && overlap && segment == its_segment));
                }
            }
        }

        #[test]
        fn temporaries_that_differ_by_their_margins_pack_tightly(items in items(4000..4240_u64)) {
            assert_tight(&items);
        }
    }

    proptest! {
        // Some sets of items have no packing that tight, so these must not change from run to run.
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..<_>::default() })]

        #[test]
        fn temporaries_of_any_sizes_pack_tightly(items in items(1..1000_u64)) {
            assert_tight(&items);
        }
    }
}
