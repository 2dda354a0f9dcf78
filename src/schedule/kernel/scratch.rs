//! Lets columns that are never needed in the same sweep share scratch memory.
//!
//! Invocations do not keep in step, so only buffers of one layout can be shared: there each word
//! belongs to one invocation throughout.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::plan::{BufferId, Buffers};

/// How a kernel uses a buffer.
#[derive(Clone, Copy)]
struct Usage {
    /// The least and the greatest J offset.
    reach: [i64; 2],
    /// The first and the last sweep.
    sweeps: [usize; 2],
}

impl Usage {
    fn cover(&mut self, other: Self) {
        self.reach = [self.reach[0].min(other.reach[0]), self.reach[1].max(other.reach[1])];
        self.sweeps = [self.sweeps[0].min(other.sweeps[0]), self.sweeps[1].max(other.sweeps[1])];
    }
}

/// The buffers of one layout that are kept, each as its rank in the order of birth.
#[derive(Default)]
struct Pool {
    free: BTreeSet<usize>,
    /// By the last sweep that needs them.
    busy: BTreeSet<(usize, usize)>,
}

impl Pool {
    /// The buffer for the sweeps from `first` to `last`: the oldest that is free, or else `new`.
    fn occupy(&mut self, [first, last]: [usize; 2], new: usize) -> usize {
        self.free.extend(self.busy.extract_if(..(first, 0), |_| true).map(|(_, rank)| rank));
        let rank = self.free.pop_first().unwrap_or(new);
        self.busy.insert((last, rank));
        rank
    }
}

/// Which buffers a kernel uses, where and when.
pub(super) struct Ledger {
    /// From this buffer on, they are the kernel's scratch memory.
    first_scratch: BufferId,
    usage: FxHashMap<BufferId, Usage>,
    /// The scratch buffers that stand for the memory of an output, with that output's buffer.
    pub lodgers: FxHashMap<BufferId, BufferId>,
    /// The sweeps that are finished.
    pub sweeps: usize,
}

impl Ledger {
    pub fn new(first_scratch: BufferId) -> Self {
        Self {
            first_scratch,
            usage: FxHashMap::default(),
            lodgers: FxHashMap::default(),
            sweeps: 0,
        }
    }

    pub fn is_scratch(&self, buffer: BufferId) -> bool {
        buffer >= self.first_scratch
    }

    /// Notes an access at the J offset `row`.
    pub fn note(&mut self, buffer: BufferId, row: i64) {
        let usage = Usage { reach: [row; 2], sweeps: [self.sweeps; 2] };
        self.usage.entry(buffer).or_insert(usage).cover(usage);
    }

    pub fn reach(&self, buffer: BufferId) -> [i64; 2] {
        self.usage[&buffer].reach
    }

    /// The first and the last that use `buffer`.
    pub fn sweeps_of(&self, buffer: BufferId) -> [usize; 2] {
        self.usage[&buffer].sweeps
    }

    /// Moves what it can of the scratch memory among the `used` buffers into others of them, and
    /// returns where each went.
    pub fn share_scratch(
        &mut self,
        used: &mut BTreeSet<BufferId>,
        buffers: &Buffers,
    ) -> FxHashMap<BufferId, BufferId> {
        let mut by_birth: Vec<_> = used.range(self.first_scratch..).copied().collect();
        by_birth.sort_by_key(|id| self.usage[id].sweeps[0]);
        let (mut pools, mut moved) = (FxHashMap::<_, Pool>::default(), FxHashMap::default());
        for (rank, &id) in by_birth.iter().enumerate() {
            let (buffer, usage) = (&buffers[id], self.usage[&id]);
            let kind = (buffer.home, buffer.dtype, buffer.layout, buffer.origin);
            let host = match self.lodgers.get(&id) {
                Some(&output) => output,
                None => by_birth[pools.entry(kind).or_default().occupy(usage.sweeps, rank)],
            };
            if host != id {
                self.usage.entry(host).and_modify(|known| known.cover(usage));
                moved.insert(id, host);
                used.remove(&id);
            }
        }
        moved
    }
}
