//! The columns that an invocation works on, and the memory behind each.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scratch::Ledger;
use super::shape::Shape;
use crate::analysis::{Offset, Touch};
use crate::ir::{BoxSet, FieldId, I, J};
use crate::plan::{BufferId, Home};
use crate::schedule::draft::{Draft, Task};
use crate::schedule::planner::Planner;

index_vec::define_index_type! {
    pub(super) struct ColumnId = u32;
}

/// One field at one horizontal offset from the invocation's first point.
pub(super) struct Column {
    pub field: FieldId,
    pub offset: Offset,
    /// The point of the tile that it belongs to.
    pub owner: Offset,
    /// Holds its values from before the kernel; without it they are undefined.
    pub initial: Option<BufferId>,
    /// Takes what the kernel writes: the field itself if this is the owner's column of an output,
    /// otherwise scratch memory, which goes away if nothing loads from it.
    pub backing: Option<BufferId>,
    /// The levels that may have been written so far.
    pub written: BoxSet,
}

/// One element of a column. Its level is an offset in a frame, and absolute outside one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Slot {
    pub column: ColumnId,
    pub component: usize,
    pub level: i64,
}

/// A field, and its offset from a point of the tile.
pub(super) type Key = (FieldId, Offset);

/// Where a scratch column lives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Residence {
    Private,
    Workgroup,
    Output(FieldId),
    Stack,
}

#[derive(PartialEq)]
pub(super) struct Residences {
    pub usual: Residence,
    pub special: FxHashMap<Key, Residence>,
    pub workgroup_size: u32,
}

impl Residences {
    fn of(&self, key: Key) -> Residence {
        self.special.get(&key).copied().unwrap_or(self.usual)
    }
}

/// Every column of every point of the tile. Those that are only read are shared.
pub(super) struct Columns {
    pub all: IndexVec<ColumnId, Column>,
    /// The points of a tile, from its first.
    pub tile: Vec<Offset>,
    /// By point of the tile, field, and offset from that point.
    ids: FxHashMap<(Offset, FieldId, Offset), ColumnId>,
    /// Those whose every access goes to memory, because this sweep writes them and computes
    /// indices.
    pub direct: FxHashSet<ColumnId>,
}

impl Columns {
    pub fn new(
        draft: &Draft,
        shape: &Shape,
        residences: &Residences,
        ledger: &mut Ledger,
        planner: &mut Planner,
    ) -> Self {
        let sharers = shape.grid.columns_of_workgroup(residences.workgroup_size) as usize;
        let mut written = BTreeMap::<_, bool>::new();
        for (column, touch) in draft.tasks().flat_map(Task::accesses) {
            *written.entry(column).or_default() |= touch.writes;
        }
        let row = |j| (0..shape.grid.tile[I] as i32).map(move |i| [i, j]);
        let tile: Vec<Offset> = (0..shape.grid.tile[J] as i32).flat_map(row).collect();
        let viewed = |buffer| shape.views.get(&buffer).copied().unwrap_or(buffer);
        let (mut all, mut ids) = (IndexVec::new(), FxHashMap::default());
        let (mut shared, mut stacked) = (FxHashMap::default(), FxHashMap::default());
        for &owner in &tile {
            for (&(field, from_owner), &writes) in &written {
                let source = draft.snapshots.get(&(field, from_owner)).copied().unwrap_or(field);
                let offset = [I, J].map(|axis| owner[axis] + from_owner[axis]);
                let next = all.next_idx();
                let id =
                    if writes { next } else { *shared.entry((source, offset)).or_insert(next) };
                ids.insert((owner, field, from_owner), id);
                if id != next {
                    continue;
                }
                let is_output = from_owner == [0, 0] && draft.outputs.contains(&field);
                let backing = writes.then(|| match residences.of((field, from_owner)) {
                    _ if is_output => viewed(planner.buffer_of[&field]),
                    Residence::Private => planner.local_columns(field, 1, Home::Private),
                    Residence::Workgroup => planner.local_columns(field, sharers, Home::Workgroup),
                    Residence::Output(output) => {
                        let host = planner.buffer_of[&output];
                        let lodger = planner.buffers.push(planner.buffers[host].clone());
                        ledger.lodgers.insert(lodger, host);
                        lodger
                    }
                    // On the stack, the points of a tile have their places in one buffer.
                    Residence::Stack => *stacked
                        .entry((field, from_owner))
                        .or_insert_with(|| planner.stacked_columns(field, shape.grid.hull())),
                });
                let initial = planner.filled_buffer(source).map(viewed);
                let written = BoxSet::default();
                all.push(Column { field, offset, owner, initial, backing, written });
            }
        }
        Self { all, tile, ids, direct: FxHashSet::default() }
    }

    /// The column of `field` at `offset` from the point `owner` of the tile.
    pub fn find(&self, owner: Offset, field: FieldId, offset: Offset) -> ColumnId {
        self.ids[&(owner, field, offset)]
    }

    /// Every access of `tasks`, with its column.
    pub fn touches<'t>(&self, tasks: &[&'t Task]) -> Vec<(ColumnId, &'t Touch)> {
        let mut touches = Vec::new();
        for &owner in &self.tile {
            for ((field, offset), touch) in tasks.iter().flat_map(|task| task.accesses()) {
                touches.push((self.find(owner, field, offset), touch));
            }
        }
        touches
    }

    /// Finds those that are [`direct`](Self::direct) in a sweep of `tasks`.
    pub fn mark_direct(&mut self, tasks: &[&Task]) {
        let touches = self.touches(tasks);
        let columns = |test: fn(&Touch) -> bool| -> FxHashSet<_> {
            touches.iter().filter(|(_, touch)| test(touch)).map(|&(column, _)| column).collect()
        };
        self.direct = &columns(|touch| touch.writes) & &columns(Touch::is_computed);
    }
}
