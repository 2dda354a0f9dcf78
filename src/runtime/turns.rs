//! Follows the contents of storages through swaps, which only rename them.

use super::Storage;
use super::storage::Operand;

/// For each storage that has been swapped, the one that holds its contents now.
#[derive(Clone, Default)]
pub(super) struct Places(Vec<Place>);

#[derive(Clone)]
struct Place {
    name: Storage,
    holder: Storage,
}

fn same(a: &Storage, b: &Storage) -> bool {
    a.address() == b.address()
}

impl Places {
    /// `name` may be a view of one that is swapped.
    pub fn holder(&self, name: &Storage) -> Storage {
        let place = self.0.iter().find(|place| same(&place.name, name));
        place.map_or_else(|| name.clone(), |place| name.within(&place.holder))
    }

    pub fn swap(&mut self, a: &Storage, b: &Storage) {
        for (name, holder) in [(a, self.holder(b)), (b, self.holder(a))] {
            self.0.retain(|place| !same(&place.name, name));
            if !same(name, &holder) {
                self.0.push(Place { name: name.clone(), holder });
            }
        }
    }

    pub fn are_home(&self) -> bool {
        self.0.is_empty()
    }

    /// Pairs of storages that bring all contents home, if theirs are exchanged in this order.
    pub fn exchanges(mut self) -> Vec<[Storage; 2]> {
        let mut exchanges = Vec::new();
        while let Some(Place { name, holder }) = self.0.last().cloned() {
            let lodger = self.0.iter().find(|place| same(&place.holder, &name));
            let lodger = lodger.expect("a storage holds the contents of another").name.clone();
            self.swap(&name, &lodger);
            exchanges.push([name, holder]);
        }
        exchanges
    }
}
