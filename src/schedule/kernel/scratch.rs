//! Lets columns that are never needed in the same sweep share scratch memory.
//!
//! Invocations do not keep in step, so only buffers of one layout can be shared: there each word
//! belongs to one invocation throughout.

use super::*;

/// How a kernel uses a buffer.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// The least and the greatest J offset.
    pub reach: [i64; 2],
    /// The first and the last sweep.
    pub sweeps: [usize; 2],
}

impl Usage {
    pub fn cover(&mut self, other: Self) {
        self.reach = [self.reach[0].min(other.reach[0]), self.reach[1].max(other.reach[1])];
        self.sweeps = [self.sweeps[0].min(other.sweeps[0]), self.sweeps[1].max(other.sweeps[1])];
    }
}

impl Builder<'_, '_> {
    /// Moves what it can of the scratch memory among the `used` buffers into others of them.
    pub(super) fn share_scratch(&mut self, used: &mut BTreeSet<BufferId>) {
        let mut by_birth: Vec<_> = used.range(self.first_scratch..).copied().collect();
        by_birth.sort_by_key(|id| self.usage[id].sweeps[0]);
        let (mut kept, mut moved) = (Vec::new(), FxHashMap::default());
        for id in by_birth {
            let kind = |id: BufferId| {
                let buffer = &self.planner.buffers[id];
                (buffer.dtype, buffer.layout, buffer.origin)
            };
            let usage = self.usage[&id];
            let is_free = |&old: &BufferId| self.usage[&old].sweeps[1] < usage.sweeps[0];
            match kept.iter().copied().filter(is_free).find(|&old| kind(old) == kind(id)) {
                Some(old) => {
                    self.usage.entry(old).and_modify(|known| known.cover(usage));
                    moved.insert(id, old);
                    used.remove(&id);
                }
                None => kept.push(id),
            }
        }
        self.graph.redirect(&moved);
    }
}
