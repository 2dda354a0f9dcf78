//! Cuts the points of a kernel into tiles, which threads take one at a time.

use super::kernel::MOST_LANES;
use crate::ir::{Cuboid, I, J, K};
use crate::plan::{Kernel, Plan};

/// Less work than this, in the units of the cost model, takes less time than to hand it over.
const LEAST_SHARED_TIME: u64 = 1 << 18;
const LEAST_TILE_TIME: u64 = LEAST_SHARED_TIME / 8;
/// The axes in the order in which they are cut, until each thread has so many tiles. With many, the
/// threads finish together. But only a cut along J leaves memory in the long runs that a processor
/// fetches ahead.
const CUTS: [(usize, u64); 3] = [(J, 64), (K, 8), (I, 8)];

pub(super) struct Tiles {
    /// Neighbours in this order are neighbours along J, where there is most to share.
    pub boxes: Vec<Cuboid>,
    /// How many threads are worth having.
    pub threads: usize,
}

impl Tiles {
    pub fn new(plan: &Plan, kernel: &Kernel, threads: usize) -> Self {
        let each = kernel.time.max(1);
        let patches = kernel.patches.iter().map(|patch| (patch.points, patch.rows_each));
        let total = each.saturating_mul(kernel.invocations().into());
        Self::cut(patches, [each, total], levels(plan, kernel), threads)
    }

    /// For a box whose points take this time `each`, if it is worth several threads.
    pub fn of_box(points: Cuboid, each: u64, threads: usize) -> Option<Self> {
        let total = each.saturating_mul(points.volume() as u64);
        (threads > 1 && total >= LEAST_SHARED_TIME)
            .then(|| Self::cut([(points, 1)].into_iter(), [each, total], i64::MAX, threads))
    }

    /// Each of `patches` is a box, with the J rows of its invocations. The times are those of one
    /// invocation and of all.
    fn cut(
        patches: impl Iterator<Item = (Cuboid, i64)>,
        [each, total]: [u64; 2],
        most_levels: i64,
        threads: usize,
    ) -> Self {
        let threads = threads.min((2 * (total / LEAST_SHARED_TIME)).max(1) as usize);
        let most_time = |tiles: u64| match threads {
            1 => u64::MAX,
            _ => (total / (threads as u64 * tiles)).max(LEAST_TILE_TIME),
        };
        let mut boxes = Vec::new();
        for (points, rows_each) in patches {
            let units = [MOST_LANES, rows_each, 1];
            let mut size = [points.len(I), points.len(J), most_levels.min(points.len(K))];
            let time = |size: [i64; 3]| {
                each.saturating_mul((Cuboid::of_size(size).volume() / rows_each) as u64)
            };
            for (axis, tiles) in CUTS {
                while time(size) > most_time(tiles) && size[axis] > units[axis] {
                    size[axis] =
                        (size[axis] as u64).div_ceil(2 * units[axis] as u64) as i64 * units[axis];
                }
            }
            // In every kernel, a thread starts with about the same rows.
            let rows =
                (points.len(J) as u64).div_ceil(threads as u64).next_multiple_of(size[J] as u64);
            for levels in cut(points, J, rows as i64).flat_map(|own| cut(own, K, size[K])) {
                boxes.extend(cut(levels, I, size[I]).flat_map(|band| cut(band, J, size[J])));
            }
        }
        Self { threads: threads.min(boxes.len()), boxes }
    }
}

/// `points` in pieces of this `length` along `axis`.
pub(super) fn cut(points: Cuboid, axis: usize, length: i64) -> impl Iterator<Item = Cuboid> {
    let starts = points.range(axis).step_by(length as usize);
    starts.map(move |start| points.with(axis, start..points.end[axis].min(start + length)))
}

/// The most levels for which the rows that one J row reads are still in the cache for the next.
fn levels(plan: &Plan, kernel: &Kernel) -> i64 {
    let (mut bytes, mut comes_back) = (0, false);
    for used in &kernel.uses {
        let (buffer, rows) = (&plan.buffers[used.buffer], used.reach[1] - used.reach[0] + 1);
        if buffer.layout.axes.has(J) && buffer.layout.axes.has(K) {
            bytes += rows * kernel.hull().len(I) * buffer.dtype.size() as i64;
            comes_back |= rows > kernel.patches[0].rows_each;
        }
    }
    if comes_back { (plan.strategy.cache_bytes as i64 / bytes).max(1) } else { i64::MAX }
}
