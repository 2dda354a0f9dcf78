//! Packs temporaries into the device's stack, so that those whose lifetimes do not overlap share
//! space.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use crate::plan::{ALIGNMENT, Buffer, Home, Kernel};

#[derive(Debug)]
struct Item {
    bytes: u64,
    /// The kernels during which it must keep its contents.
    lifetime: RangeInclusive<usize>,
}

/// Places the buffers that live on the stack, and returns the size of each segment. What a kernel
/// among the `repeated` uses must last as long as all of them.
pub(super) fn assign(
    buffers: &mut [Buffer],
    kernels: &[Kernel],
    repeated: impl Iterator<Item = Range<usize>>,
    capacity: u64,
) -> Vec<u64> {
    let mut spans: Vec<_> = (0..kernels.len()).map(|kernel| kernel..=kernel).collect();
    repeated.for_each(|round| spans[round.clone()].fill(round.start..=round.end.saturating_sub(1)));
    let mut items = BTreeMap::<_, Item>::new();
    for (kernel, span) in kernels.iter().zip(spans) {
        for used in kernel
            .uses
            .iter()
            .filter(|used| matches!(buffers[used.buffer].home, Home::Stack { .. }))
        {
            let item = items
                .entry(used.buffer)
                .or_insert(Item { bytes: buffers[used.buffer].bytes(), lifetime: span.clone() });
            item.lifetime = *item.lifetime.start()..=*span.end();
        }
    }
    let (ids, items): (Vec<_>, Vec<_>) = items.into_iter().unzip();
    let (places, segments) = pack(&items, capacity);
    for (id, (segment, offset)) in ids.into_iter().zip(places) {
        buffers[id].home = Home::Stack { segment, offset };
    }
    segments
}

/// The segment and offset of each item, and the size of each segment.
type Packing = (Vec<(usize, u64)>, Vec<u64>);

/// No segment exceeds `capacity`, unless one item does.
fn pack(items: &[Item], capacity: u64) -> Packing {
    // Temporaries mostly differ by their margins alone. Rounded up to a few classes of size and
    // taken in order of birth, those of one class pack perfectly.
    const CLASS_WIDTH: u64 = 16;
    let exact: Vec<_> = items.iter().map(|item| item.bytes.next_multiple_of(ALIGNMENT)).collect();
    let mut descending = exact.clone();
    descending.sort_unstable_by(|a, b| b.cmp(a));
    descending.dedup_by(|smaller, class| {
        *class - *smaller <= *class / CLASS_WIDTH && (*class <= capacity || *smaller > capacity)
    });
    let class = |size: &u64| descending[descending.partition_point(|class| class >= size) - 1];
    let classes: Vec<_> = exact.iter().map(class).collect();
    let [a, b] = [exact, classes].map(|sizes| first_fit(items, &sizes, capacity));
    std::cmp::min_by_key(a, b, |(_, segments)| segments.iter().sum::<u64>())
}

fn first_fit(items: &[Item], sizes: &[u64], capacity: u64) -> Packing {
    let size = |index: usize| sizes[index];
    // Large items first leave gaps that small ones can fill.
    let mut order: Vec<_> = (0..items.len()).collect();
    order.sort_by_key(|&index| (std::cmp::Reverse(size(index)), *items[index].lifetime.start()));
    let (mut places, mut segments) = (vec![(0, 0); items.len()], Vec::<u64>::new());
    for (count, &index) in order.iter().enumerate() {
        let life = &items[index].lifetime;
        let concurrent = |&&other: &&usize| {
            items[other].lifetime.start() <= life.end()
                && life.start() <= items[other].lifetime.end()
        };
        let mut taken: Vec<_> = order[..count]
            .iter()
            .filter(concurrent)
            .map(|&other| (places[other], size(other)))
            .collect();
        taken.sort_unstable();
        let gap = |segment: usize| {
            let mut offset = 0;
            for &((_, start), length) in taken.iter().filter(|entry| entry.0.0 == segment) {
                if start >= offset + size(index) {
                    break;
                }
                offset = offset.max(start + length);
            }
            (offset == 0 || offset + size(index) <= capacity).then_some((segment, offset))
        };
        let (segment, offset) = (0..segments.len()).find_map(gap).unwrap_or((segments.len(), 0));
        segments.resize(segments.len().max(segment + 1), 0);
        segments[segment] = segments[segment].max(offset + size(index));
        places[index] = (segment, offset);
    }
    (places, segments)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn items(sizes: impl Strategy<Value = u64>) -> impl Strategy<Value = Vec<Item>> {
        let item = (sizes, 0..12_usize, 0..5_usize)
            .prop_map(|(bytes, start, length)| Item { bytes, lifetime: start..=start + length });
        prop::collection::vec(item, 1..30)
    }

    proptest! {
        #[test]
        fn live_items_are_aligned_and_apart(items in items(1..9000_u64), capacity in 4096..40_000_u64) {
            let (places, segments) = pack(&items, capacity);
            for (a, (item, &(segment, offset))) in items.iter().zip(&places).enumerate() {
                prop_assert_eq!(offset % ALIGNMENT, 0);
                prop_assert!(offset + item.bytes <= segments[segment]);
                prop_assert!(offset == 0 || offset + item.bytes <= capacity);
                for (other, &(its_segment, its_offset)) in items.iter().zip(&places).take(a) {
                    let concurrent = item.lifetime.clone().any(|kernel| other.lifetime.contains(&kernel));
                    let apart = segment != its_segment || offset + item.bytes <= its_offset || its_offset + other.bytes <= offset;
                    prop_assert!(!concurrent || apart);
                }
            }
        }

        /// Temporaries differ in size only by their margins.
        #[test]
        fn the_peak_is_close_to_what_is_live(items in items(1_000_000..1_060_000_u64)) {
            let live = |kernel| items.iter().filter(|item| item.lifetime.contains(&kernel)).map(|item| item.bytes).sum::<u64>();
            let (peak, most_live) = (pack(&items, u64::MAX / 2).1.iter().sum::<u64>(), (0..20).map(live).max().unwrap());
            prop_assert!(peak * 10 <= most_live * 11, "{peak} for {most_live}");
        }
    }
}
