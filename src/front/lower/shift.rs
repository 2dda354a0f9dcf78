//! Points other than the current one.

use crate::ir::{I, J, K, Level, Span};

/// A displacement of the point at which something is read.
#[derive(Clone)]
pub(super) struct Shift {
    pub offset: [i32; 2],
    pub level: Level,
}

impl Shift {
    pub const NONE: Self = Self { offset: [0, 0], level: Level::Offset(0) };

    pub fn then(&self, next: &Self, span: Span) -> Self {
        let offset = [I, J].map(|axis| self.offset[axis] + next.offset[axis]);
        Self { offset, level: self.level.then(&next.level, span) }
    }

    pub fn is_none(&self) -> bool {
        self.offset == [0, 0] && !self.leaves_level()
    }

    pub fn leaves_level(&self) -> bool {
        self.level.as_offset() != Some(0)
    }

    /// Whether a neighbour may be taken to another level than this point.
    pub fn varies_sideways(&self) -> bool {
        self.level.index().is_some_and(|level| level.any(&|expr| expr.as_read().is_some()))
    }

    /// Its vertical and its horizontal part.
    pub fn split(self) -> (Self, Self) {
        (Self { level: self.level, ..Self::NONE }, Self { offset: self.offset, ..Self::NONE })
    }
}

/// A point, as a constant distance from where a stretch of straight code is evaluated. What is
/// lowered for one site is there for all later code with the same site.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Site {
    stretch: usize,
    offset: [i64; 3],
    /// Whether the level counts as variable, so that no halo need cover it.
    clamped: bool,
}

impl Site {
    pub fn start_of(stretch: usize) -> Self {
        Self { stretch, ..Self::default() }
    }

    pub fn moved(self, shift: &Shift) -> Option<Self> {
        let (level, clamped) = match &shift.level {
            Level::Offset(level) => (*level, self.clamped),
            Level::Relative(level) => (level.constant()?.integer().try_into().ok()?, true),
            Level::Absolute(_) => return None,
        };
        let by = [shift.offset[I], shift.offset[J], level];
        let offset = [I, J, K].map(|axis| self.offset[axis] + i64::from(by[axis]));
        Some(Self { offset, clamped, ..self })
    }
}
