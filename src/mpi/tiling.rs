//! Which rank owns which columns. All coordinates count from the global domain's first point.

use std::ops::Range;

use crate::ir::{Axes, BoxSet, Cuboid, I, J, K};

/// The place of a tile among the others, along I and J.
pub(super) type Position = [usize; 2];

/// For I and J, whether points outside the domain stand for those on its other side.
pub(super) type Wraps = [bool; 2];

/// One way for cells to travel between this rank and another, or itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Link {
    pub peer: usize,
    /// From a cell to its copy: zero, unless the link goes round a periodic domain.
    pub shift: [i64; 3],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    pub domain: [i64; 3],
    /// The tiles along I and J, none of them empty unless the domain is.
    pub counts: [usize; 2],
}

impl Tiling {
    /// As many tiles as there can be, and then the shortest borders between them.
    pub fn new(domain: [i64; 3], ranks: usize) -> Self {
        let most = [I, J].map(|axis| domain[axis].max(1) as usize);
        let options = (1..=ranks.min(most[I])).map(|i| [i, (ranks / i).min(most[J])]);
        let cost = |&[i, j]: &[usize; 2]| (ranks - i * j, (i - 1) * most[J] + (j - 1) * most[I]);
        Self { domain, counts: options.min_by_key(cost).unwrap_or([1, 1]) }
    }

    /// `None` for a rank that is idle.
    pub fn position(&self, rank: usize) -> Option<Position> {
        let [i, j] = self.counts;
        (rank < i * j).then_some([rank % i, rank / i])
    }

    pub fn rank(&self, position: Position) -> usize {
        position[J] * self.counts[I] + position[I]
    }

    fn span(&self, axis: usize, index: usize) -> Range<i64> {
        let border = |index: usize| index as i64 * self.domain[axis] / self.counts[axis] as i64;
        border(index)..border(index + 1)
    }

    /// A span, and at the ends of the axis all that lies beyond it.
    fn open_span(&self, axis: usize, index: usize) -> Range<i64> {
        let Range { start, end } = self.span(axis, index);
        let start = if index == 0 { -Cuboid::FAR } else { start };
        start..if index + 1 == self.counts[axis] { Cuboid::FAR } else { end }
    }

    /// The index of the open span that holds `at`.
    fn index_at(&self, axis: usize, at: i64) -> usize {
        let (size, count) = (self.domain[axis].max(1), self.counts[axis] as i64);
        (((at.clamp(0, size - 1) + 1) * count - 1) / size) as usize
    }

    /// The columns of the domain that a rank computes.
    pub fn tile(&self, position: Position) -> Cuboid {
        Cuboid::ALL.with(I, self.span(I, position[I])).with(J, self.span(J, position[J]))
    }

    /// The columns that a rank owns: its tile, and beyond an edge of the domain the outer halo.
    pub fn territory(&self, position: Position) -> Cuboid {
        let [i, j] = [I, J].map(|axis| self.open_span(axis, position[axis]));
        Cuboid::ALL.with(I, i).with(J, j)
    }

    /// The tiles that are within `reach` points of the one at `position`, which is among them.
    pub fn around(&self, position: Position, reach: [i64; 2], wraps: Wraps) -> Vec<Position> {
        let [columns, rows] = [I, J].map(|axis| {
            let own = self.span(axis, position[axis]);
            let near = own.start - reach[axis]..own.end + reach[axis];
            let mut indices = vec![position[axis]];
            indices.extend(self.crossed(axis, near, wraps[axis]).iter().map(|part| part.index));
            indices.sort_unstable();
            indices.dedup();
            indices
        });
        rows.iter().flat_map(|&j| columns.iter().map(move |&i| [i, j])).collect()
    }

    /// Divides `range` among its owners.
    fn crossed(&self, axis: usize, range: Range<i64>, wraps: bool) -> Vec<Stretch> {
        let (size, mut start, mut parts) = (self.domain[axis], range.start, Vec::new());
        while start < range.end {
            let wraps = wraps && size > 0;
            let shift = if wraps { start.div_euclid(size) * size } else { 0 };
            let index = self.index_at(axis, start - shift);
            let span = if wraps { self.span(axis, index) } else { self.open_span(axis, index) };
            parts.push(Stretch { index, shift, range: start..span.end + shift });
            start = span.end + shift;
        }
        parts
    }

    /// Where the rank at `position` gets those of `cells` that it has only copies of. The cells in
    /// the result are the originals.
    pub fn sources(
        &self,
        position: Position,
        (axes, wraps): (Axes, Wraps),
        cells: &BoxSet,
    ) -> Vec<(Link, BoxSet)> {
        let Some(hull) = cells.hull() else { return Vec::new() };
        let [columns, rows] = [I, J].map(|axis| match axes.has(axis) {
            true => self.crossed(axis, hull.range(axis), wraps[axis]),
            // Along an axis that a field lacks, every rank has it.
            false => vec![Stretch { index: position[axis], shift: 0, range: hull.range(axis) }],
        });
        let mut sources = Vec::new();
        for (i, j) in rows.iter().flat_map(|j| columns.iter().map(move |i| (i, j))) {
            let link = Link { peer: self.rank([i.index, j.index]), shift: [i.shift, j.shift, 0] };
            let part = cells.within(hull.with(I, i.range.clone()).with(J, j.range.clone()));
            let is_own = link == Link { peer: self.rank(position), shift: [0; 3] };
            if !is_own && !part.is_empty() {
                sources.push((link, part.shifted([I, J, K].map(|axis| -link.shift[axis]))));
            }
        }
        sources
    }
}

/// Points along one axis whose originals are `shift` further back, in the span `index`.
struct Stretch {
    index: usize,
    shift: i64,
    range: Range<i64>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn tiles_are_as_many_and_as_square_as_can_be() {
        let counts = |i, j, ranks| Tiling::new([i, j, 1], ranks).counts;
        assert_eq!(counts(100, 100, 4), [2, 2]);
        assert_eq!(counts(1000, 10, 4), [4, 1]);
        assert_eq!(counts(100, 100, 3), [1, 3]);
        assert_eq!(counts(8000, 5000, 1000), [40, 25]);
        assert_eq!(counts(2, 1, 4), [2, 1]);
        assert_eq!(counts(0, 0, 4), [1, 1]);
    }

    proptest! {
        #[test]
        fn each_cell_has_one_source_nearby(
            [i, j] in [1..9_i64, 1..9],
            ranks in 1..20_usize,
            reach in 0..12_i64,
            wraps: Wraps,
        ) {
            let tiling = Tiling::new([i, j, 1], ranks);
            for position in (0..ranks).filter_map(|rank| tiling.position(rank)) {
                let tile = tiling.tile(position).with(K, 0..1);
                let wide = tile.shifted([-reach, -reach, 0]).hull(tile.shifted([reach, reach, 0]));
                let mut missing = BoxSet::from(wide);
                for (link, cells) in tiling.sources(position, (Axes::IJK, wraps), &wide.into()) {
                    let owner = tiling.position(link.peer).unwrap();
                    let copies = cells.shifted(link.shift);
                    prop_assert!(tiling.territory(owner).contains(cells.hull().unwrap()));
                    prop_assert!(tiling.around(owner, [reach; 2], wraps).contains(&position));
                    prop_assert!(copies.without(&missing).is_empty());
                    missing = missing.without(&copies);
                }
                prop_assert!(tiling.territory(position).contains(missing.hull().unwrap()));
            }
        }
    }
}
