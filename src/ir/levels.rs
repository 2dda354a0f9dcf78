//! The levels on which something matters.

use std::ops::Range;

/// A range of levels. A test that depends on `K` in a way that cannot be followed is trusted to
/// leave out whatever it has to, and gives [`Levels::NONE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Levels {
    start: i64,
    end: i64,
}

impl Levels {
    pub const ALL: Self = Self { start: 0, end: i64::MAX };
    pub const NONE: Self = Self { start: 0, end: 0 };

    pub(super) fn new(start: i64, end: i64) -> Self {
        if start.max(0) < end { Self { start: start.max(0), end } } else { Self::NONE }
    }

    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.start.max(other.start), self.end.min(other.end))
    }

    pub(super) fn hull(self, other: Self) -> Self {
        match (self, other) {
            (Self::NONE, only) | (only, Self::NONE) => only,
            _ => Self::new(self.start.min(other.start), self.end.max(other.end)),
        }
    }

    /// Those of `levels` that it has.
    pub fn within(self, levels: Range<i64>) -> Range<i64> {
        levels.start.max(self.start)..levels.end.min(self.end)
    }

    /// One past its last level, if it has one.
    pub fn end(self) -> Option<i64> {
        Some(self.end).filter(|&end| end < i64::MAX)
    }

    /// Whether it can keep an access at the K offset `offset` inside the domain.
    pub fn shields(self, offset: i32) -> bool {
        match offset {
            0 => false,
            1.. => self.end().is_some(),
            _ => self == Self::NONE || self.start >= -i64::from(offset),
        }
    }
}
