//! Which nodes contribute to what a kernel leaves in memory.
//!
//! Assumes that nothing reads scratch memory after the kernel, and that each load says what it
//! [`Sees`](super::Sees). Guarantees that the live nodes need no others, and that they leave the
//! same in all other memory.

use std::collections::BTreeSet;

use index_vec::{IndexVec, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Effect, Graph};
use crate::plan::{BufferId, Instruction, ValueId};

pub(in crate::schedule) struct Liveness {
    pub(super) live: IndexVec<ValueId, bool>,
    pub loaded: FxHashSet<BufferId>,
    pub stored: FxHashSet<BufferId>,
}

impl Graph {
    /// A store to a buffer that `is_scratch` is live only if a live load can see it.
    pub fn liveness(&self, is_scratch: impl Fn(BufferId) -> bool) -> Liveness {
        let (mut work, mut waiting) = (Vec::new(), FxHashMap::<_, BTreeSet<_>>::default());
        // A live node keeps the loop around it, and a carried value keeps its two sources.
        let mut implied = FxHashMap::<_, Vec<_>>::default();
        for (&id, effect) in &self.effects {
            match effect {
                Effect::Store { place, values, tests } => {
                    let needs = tests
                        .iter()
                        .map(|test| test.0)
                        .chain(values.iter().copied())
                        .chain([place.index]);
                    implied.entry(id).or_default().extend(needs);
                    if is_scratch(place.buffer) {
                        waiting.entry(place.buffer).or_default().insert(id);
                    } else {
                        work.push(id);
                    }
                }
                Effect::Barrier => work.push(id),
                Effect::Loop { header, body } => {
                    implied.entry(id).or_default().push(header.carried[0].value);
                    for node in body.iter().filter(|node| self.effects.contains_key(node)) {
                        implied.entry(*node).or_default().push(id);
                    }
                    for carried in &header.carried {
                        implied.entry(carried.value).or_default().extend([
                            carried.first,
                            carried.next,
                            id,
                        ]);
                    }
                }
            }
        }

        let mut result = Liveness {
            live: index_vec![false; self.values.len()],
            loaded: <_>::default(),
            stored: <_>::default(),
        };
        while let Some(id) = work.pop() {
            if std::mem::replace(&mut result.live[id], true) {
                continue;
            }
            let instruction = &self.values[id].instruction;
            work.extend(
                instruction.operands().iter().chain(implied.get(&id).into_iter().flatten()),
            );
            match (instruction, self.effects.get(&id)) {
                (Instruction::Final(carried), _) => work.push(*carried),
                (Instruction::Load { place, .. }, _) => {
                    result.loaded.insert(place.buffer);
                    let stores = waiting.entry(place.buffer).or_default();
                    let is_circular = self.circular.contains(&id);
                    let first_unseen = if is_circular { self.values.next_idx() } else { id };
                    work.extend(stores.extract_if(..first_unseen, |_| true));
                }
                (_, Some(Effect::Store { place, .. })) => drop(result.stored.insert(place.buffer)),
                _ => {}
            }
        }
        result
    }
}
