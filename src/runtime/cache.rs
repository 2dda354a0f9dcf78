//! A bounded cache whose lookups allocate nothing.

use rustc_hash::FxHashMap;

/// Entries are found by a hash but verified by the caller, so a collision is only a miss. The
/// entry that has gone unused for longest makes room.
pub(super) struct Cache<V> {
    entries: FxHashMap<u64, (V, u64)>,
    clock: u64,
    capacity: usize,
}

impl<V> Cache<V> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: FxHashMap::default(), clock: 0, capacity }
    }

    pub fn get(&mut self, hash: u64, matches: impl FnOnce(&V) -> bool) -> Option<&mut V> {
        let (value, used) = self.entries.get_mut(&hash).filter(|(value, _)| matches(value))?;
        self.clock += 1;
        *used = self.clock;
        Some(value)
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.entries.retain(|_, (value, _)| keep(value));
    }

    pub fn insert(&mut self, hash: u64, value: V) -> &mut V {
        if self.entries.len() >= self.capacity && !self.entries.contains_key(&hash) {
            let oldest = self.entries.values().map(|&(_, used)| used).min();
            self.entries.retain(|_, &mut (_, used)| Some(used) != oldest);
        }
        self.clock += 1;
        &mut self.entries.entry(hash).insert_entry((value, self.clock)).into_mut().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collision_is_a_miss() {
        let mut cache = Cache::new(4);
        cache.insert(7, "first");
        assert_eq!(cache.get(7, |key| *key == "second"), None);
        cache.insert(7, "second");
        assert_eq!(cache.get(7, |key| *key == "second"), Some(&mut "second"));
        assert_eq!(cache.get(7, |key| *key == "first"), None);
    }

    #[test]
    fn the_entry_unused_for_longest_makes_room() {
        let mut cache = Cache::new(3);
        for hash in 0..100 {
            cache.insert(hash, ());
            assert!(cache.get(0, |()| true).is_some());
        }
        let mut kept: Vec<_> = cache.entries.into_keys().collect();
        kept.sort_unstable();
        assert_eq!(kept, [0, 98, 99]);
    }
}
