//! The gaps in a growing number of segments of one size.

use std::collections::{BTreeMap, BTreeSet};

/// A segment, and an offset in it.
type Place = (usize, u64);

pub(super) struct FreeSpace {
    capacity: u64,
    segments: usize,
    /// The size of each gap. No two adjoin.
    by_place: BTreeMap<Place, u64>,
    by_size: BTreeSet<(u64, Place)>,
}

impl FreeSpace {
    pub fn new(capacity: u64) -> Self {
        Self { capacity, segments: 0, by_place: BTreeMap::new(), by_size: BTreeSet::new() }
    }

    /// Takes `bytes`, at most the capacity, from the smallest gap that has them.
    pub fn take(&mut self, bytes: u64) -> Place {
        let smallest = self.by_size.range((bytes, (0, 0))..).next().copied();
        let (size, place) = smallest.unwrap_or((self.capacity, (self.segments, 0)));
        self.segments = self.segments.max(place.0 + 1);
        self.close(place);
        self.open((place.0, place.1 + bytes), size - bytes);
        place
    }

    pub fn release(&mut self, (segment, offset): Place, bytes: u64) {
        let below = self.by_place.range((segment, 0)..(segment, offset)).next_back();
        let adjoining = below.filter(|&(place, size)| place.1 + size == offset);
        let start = adjoining.map_or((segment, offset), |(&place, _)| place);
        let size = self.close(start) + bytes + self.close((segment, offset + bytes));
        self.open(start, size);
    }

    fn open(&mut self, place: Place, size: u64) {
        if size > 0 {
            self.by_place.insert(place, size);
            self.by_size.insert((size, place));
        }
    }

    /// Forgets the gap at `place`, and returns its size; 0 if there is none.
    fn close(&mut self, place: Place) -> u64 {
        let size = self.by_place.remove(&place).unwrap_or(0);
        self.by_size.remove(&(size, place));
        size
    }
}
