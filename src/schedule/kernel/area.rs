//! Where any of many statements applies.

use crate::ir::{BoxSet, Cuboid};

/// An exact union of boxes. Each is merged with only so many others, so they may overlap.
#[derive(Default)]
pub(super) struct Area(Vec<BoxSet>);

impl Area {
    pub fn add(&mut self, bounds: Cuboid) {
        match self.0.last_mut().filter(|last| !last.is_intricate()) {
            Some(last) => last.insert(bounds),
            None => self.0.push(bounds.into()),
        }
    }

    pub fn boxes(&self) -> impl Iterator<Item = Cuboid> {
        self.0.iter().flat_map(BoxSet::iter)
    }
}
