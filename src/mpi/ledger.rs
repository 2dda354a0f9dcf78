//! Which copies of a field's cells are current.

use rustc_hash::FxHashMap;

use super::tiling::Link;
use crate::ir::{BoxSet, Cuboid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Direction {
    Out,
    In,
    /// From this rank to itself, round a periodic domain.
    Round,
}

/// For one field, the cells that have gone over each link and have not been written since.
#[derive(Clone, Default)]
pub(super) struct Ledger(FxHashMap<(Direction, Link), BoxSet>);

impl Ledger {
    pub fn forget(&mut self, written: Cuboid) {
        self.0.values_mut().for_each(|current| current.remove(written));
    }

    /// Those of `cells` that are stale. From now on they count as current.
    pub fn renew(&mut self, direction: Direction, link: Link, cells: &BoxSet) -> BoxSet {
        let current = self.0.entry((direction, link)).or_default();
        let stale = cells.without(current);
        stale.iter().for_each(|cells| current.insert(cells));
        stale
    }
}
