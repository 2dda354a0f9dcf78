//! What is needed of a field or a step, and by which neighbour.

use std::collections::BTreeMap;

use crate::ir::BoxSet;

pub(crate) type Offset = [i32; 2];

const OWN: Offset = [0, 0];

/// Points or elements, by their horizontal offset from the point that needs them.
#[derive(Clone, Default)]
pub(crate) struct Demand {
    /// Those at no offset. Most demands have no others, and so need no allocation.
    own: Option<BoxSet>,
    others: BTreeMap<Offset, BoxSet>,
}

impl From<BoxSet> for Demand {
    fn from(own: BoxSet) -> Self {
        Self { own: Some(own), others: BTreeMap::new() }
    }
}

impl Demand {
    /// The number of offsets.
    pub fn len(&self) -> usize {
        usize::from(self.own.is_some()) + self.others.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is_sideways(&self) -> bool {
        !self.others.is_empty()
    }

    pub fn get(&self, offset: Offset) -> Option<&BoxSet> {
        if offset == OWN { self.own.as_ref() } else { self.others.get(&offset) }
    }

    /// In the order of the offsets.
    pub fn iter(&self) -> impl Iterator<Item = (Offset, &BoxSet)> {
        let (before, after) = (self.others.range(..OWN), self.others.range(OWN..));
        let own = self.own.as_ref().map(|own| (&OWN, own));
        before.chain(own).chain(after).map(|(&offset, set)| (offset, set))
    }

    pub fn offsets(&self) -> impl Iterator<Item = Offset> {
        self.iter().map(|(offset, _)| offset)
    }

    pub fn cover(&mut self, offset: Offset, more: &BoxSet) {
        match offset {
            _ if more.is_empty() => {}
            OWN => self.own.get_or_insert_default().cover(more),
            _ => self.others.entry(offset).or_default().cover(more),
        }
    }

    pub fn remove(&mut self, offset: &Offset) -> Option<BoxSet> {
        if *offset == OWN { self.own.take() } else { self.others.remove(offset) }
    }

    /// Changes the set at each offset, and drops those that become empty.
    pub fn shrink(&mut self, change: impl Fn(&mut BoxSet)) {
        let remains = |set: &mut BoxSet| {
            change(set);
            !set.is_empty()
        };
        self.own.take_if(|own| !remains(own));
        self.others.retain(|_, set| remains(set));
    }
}
