//! Boxes of grid points, and sets of them.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::axes::{I, J, K};

/// The points from `start` up to but without `end`, relative to the domain's first point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cuboid {
    pub start: [i64; 3],
    pub end: [i64; 3],
}

impl Cuboid {
    /// Stands for an open side, and leaves room for arithmetic.
    pub const FAR: i64 = 1 << 48;
    pub const ALL: Self = Self { start: [-Self::FAR; 3], end: [Self::FAR; 3] };

    pub fn of_size(size: [i64; 3]) -> Self {
        Self { start: [0; 3], end: size }
    }

    pub fn range(self, axis: usize) -> Range<i64> {
        self.start[axis]..self.end[axis]
    }

    pub fn with(mut self, axis: usize, range: Range<i64>) -> Self {
        (self.start[axis], self.end[axis]) = (range.start, range.end);
        self
    }

    pub fn len(self, axis: usize) -> i64 {
        (self.end[axis] - self.start[axis]).max(0)
    }

    pub fn volume(self) -> i64 {
        self.len(I).saturating_mul(self.len(J)).saturating_mul(self.len(K))
    }

    pub fn is_empty(self) -> bool {
        (0..3).any(|axis| self.start[axis] >= self.end[axis])
    }

    pub fn shifted(self, by: [i64; 3]) -> Self {
        let shift = |corner: [i64; 3]| [I, J, K].map(|axis| corner[axis] + by[axis]);
        Self { start: shift(self.start), end: shift(self.end) }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self {
            start: [I, J, K].map(|axis| self.start[axis].max(other.start[axis])),
            end: [I, J, K].map(|axis| self.end[axis].min(other.end[axis])),
        }
    }

    pub fn overlaps(self, other: Self) -> bool {
        (0..3).all(|axis| {
            self.start[axis].max(other.start[axis]) < self.end[axis].min(other.end[axis])
        })
    }

    pub fn hull(self, other: Self) -> Self {
        Self {
            start: [I, J, K].map(|axis| self.start[axis].min(other.start[axis])),
            end: [I, J, K].map(|axis| self.end[axis].max(other.end[axis])),
        }
    }

    pub fn contains(self, other: Self) -> bool {
        (0..3)
            .all(|axis| self.start[axis] <= other.start[axis] && other.end[axis] <= self.end[axis])
    }

    /// Adds to `pieces` what is left of this box without `hole`, in the longest rows possible.
    fn cut(mut self, hole: Self, pieces: &mut Boxes) {
        if !self.overlaps(hole) {
            return pieces.push(self);
        }
        for axis in [K, J, I] {
            let below = self.with(axis, self.start[axis]..hole.start[axis]);
            let above = self.with(axis, hole.end[axis]..self.end[axis]);
            pieces.extend([below, above].into_iter().filter(|piece| !piece.is_empty()));
            self = self.with(axis, self.intersection(hole).range(axis));
        }
    }

    /// Whether the two, which do not overlap, form one box.
    fn adjoins(self, other: Self) -> bool {
        let mut differing = (0..3).filter(|&axis| self.range(axis) != other.range(axis));
        differing.next().is_some_and(|axis| {
            differing.next().is_none()
                && (self.end[axis] == other.start[axis] || other.end[axis] == self.start[axis])
        })
    }
}

/// Nearly every set is one box, which then needs no allocation.
type Boxes = SmallVec<[Cuboid; 1]>;

/// A set of points, as boxes that do not overlap.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct BoxSet(Boxes);

impl From<Cuboid> for BoxSet {
    fn from(cuboid: Cuboid) -> Self {
        Self(if cuboid.is_empty() { Boxes::new() } else { smallvec![cuboid] })
    }
}

impl FromIterator<Cuboid> for BoxSet {
    fn from_iter<T: IntoIterator<Item = Cuboid>>(boxes: T) -> Self {
        let mut set = Self::default();
        boxes.into_iter().for_each(|cuboid| set.insert(cuboid));
        set
    }
}

impl BoxSet {
    /// A set of more boxes is intricate. Approximating those keeps every analysis linear.
    const MOST_BOXES: usize = 48;

    pub fn iter(&self) -> impl Iterator<Item = Cuboid> + '_ {
        self.0.iter().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_intricate(&self) -> bool {
        self.0.len() > Self::MOST_BOXES
    }

    pub fn hull(&self) -> Option<Cuboid> {
        self.iter().reduce(Cuboid::hull)
    }

    pub fn volume(&self) -> i64 {
        self.iter().map(Cuboid::volume).fold(0, i64::saturating_add)
    }

    pub fn insert(&mut self, new: Cuboid) {
        if new.is_empty() || self.iter().any(|old| old.contains(new)) {
            return;
        }
        self.0.retain(|old| !new.contains(*old));
        let mut pieces = Self::from(new);
        self.iter().for_each(|old| pieces.remove(old));
        for mut piece in pieces.0 {
            while let Some(index) = self.0.iter().position(|&old| old.adjoins(piece)) {
                piece = piece.hull(self.0.remove(index));
            }
            self.0.push(piece);
        }
    }

    /// Adds `other`, and perhaps more: a set that becomes intricate is replaced by its hull.
    pub fn cover(&mut self, other: &Self) {
        other.iter().for_each(|cuboid| self.insert(cuboid));
        if self.is_intricate() {
            self.0 = self.hull().into_iter().collect();
        }
    }

    /// Removes `hole`, or perhaps less: an intricate set is not cut into still more boxes.
    pub fn uncover(&mut self, hole: Cuboid) {
        let whole = self.is_intricate().then(|| self.clone());
        self.remove(hole);
        if let Some(whole) = whole.filter(|whole| whole.0.len() < self.0.len()) {
            *self = whole;
        }
    }

    pub fn remove(&mut self, hole: Cuboid) {
        if self.overlaps(hole) {
            let whole = std::mem::take(&mut self.0);
            whole.into_iter().for_each(|cuboid| cuboid.cut(hole, &mut self.0));
        }
    }

    pub fn without(&self, holes: &Self) -> Self {
        let mut rest = self.clone();
        holes.iter().for_each(|hole| rest.remove(hole));
        rest
    }

    pub fn overlaps(&self, other: Cuboid) -> bool {
        self.iter().any(|cuboid| cuboid.overlaps(other))
    }

    pub fn within(&self, bounds: Cuboid) -> Self {
        let clipped = self.iter().map(|cuboid| cuboid.intersection(bounds));
        Self(clipped.filter(|cuboid| !cuboid.is_empty()).collect())
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(other.iter().flat_map(|bounds| self.within(bounds).0).collect())
    }

    pub fn shifted(&self, by: [i64; 3]) -> Self {
        Self(self.iter().map(|cuboid| cuboid.shifted(by)).collect())
    }

    /// The same points along the other two axes, at all of `range` along this one.
    pub fn with(&self, axis: usize, range: Range<i64>) -> Self {
        self.iter().map(|cuboid| cuboid.with(axis, range.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cuboids() -> impl Strategy<Value = Cuboid> {
        ([0..5_i64, 0..5, 0..5], [0..7_i64, 0..7, 0..7])
            .prop_map(|(start, end)| Cuboid { start, end })
    }

    /// Boxes to add, if the flag is set, or else to remove.
    fn edits() -> impl Strategy<Value = Vec<(bool, Cuboid)>> {
        prop::collection::vec((any::<bool>(), cuboids()), 0..12)
    }

    proptest! {
        #[test]
        fn sets_hold_each_of_their_points_once(edits in edits()) {
            let mut set = BoxSet::default();
            for &(add, cuboid) in &edits {
                if add { set.insert(cuboid) } else { set.remove(cuboid) }
            }
            for n in 0..7 * 7 * 7 {
                let point = Cuboid::of_size([1; 3]).shifted([n % 7, n / 7 % 7, n / 49]);
                let last_edit = edits.iter().rfind(|(_, cuboid)| cuboid.overlaps(point));
                let expected = last_edit.is_some_and(|&(add, _)| add);
                let holders = set.iter().filter(|cuboid| cuboid.overlaps(point));
                prop_assert_eq!(holders.count(), usize::from(expected));
            }
        }
    }
}
