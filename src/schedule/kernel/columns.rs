//! The columns that an invocation works on, and the memory behind each.

use super::*;
use crate::analysis::Touch;

pub(super) type ColumnId = usize;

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

impl Builder<'_, '_> {
    /// Every column of every point of the tile. Those that are only read are shared.
    pub(super) fn add_columns(&mut self, draft: &Draft, shape: &Shape, private: bool) {
        let mut all = BTreeMap::<_, bool>::new();
        for (column, touch) in draft.tasks().flat_map(Task::accesses) {
            *all.entry(column).or_default() |= touch.writes;
        }
        let viewed = |buffer| shape.views.get(&buffer).copied().unwrap_or(buffer);
        let (mut shared, mut stacked) = (FxHashMap::default(), FxHashMap::default());
        for owner in self.tile.clone() {
            for (&(field, from_owner), &writes) in &all {
                let source = draft.snapshots.get(&(field, from_owner)).copied().unwrap_or(field);
                let offset = [I, J].map(|axis| owner[axis] + from_owner[axis]);
                let next = self.columns.len();
                let id =
                    if writes { next } else { *shared.entry((source, offset)).or_insert(next) };
                self.column_ids.insert((owner, field, from_owner), id);
                if id != next {
                    continue;
                }
                let is_output = from_owner == [0, 0] && draft.outputs.contains(&field);
                let backing = writes.then(|| match is_output {
                    true => viewed(self.planner.buffer_of[&field]),
                    false if private => self.planner.scratch(field, None),
                    // On the stack, the points of a tile have their places in one buffer.
                    false => *stacked
                        .entry((field, from_owner))
                        .or_insert_with(|| self.planner.scratch(field, Some(self.hull))),
                });
                let initial = self.planner.filled_buffer(source).map(viewed);
                let written = BoxSet::default();
                self.columns.push(Column { field, offset, owner, initial, backing, written });
            }
        }
    }

    /// Every access of `tasks`, with its column.
    pub(super) fn touches<'t>(&self, tasks: &[&'t Task]) -> Vec<(ColumnId, &'t Touch)> {
        let mut touches = Vec::new();
        for &owner in &self.tile {
            for ((field, offset), touch) in tasks.iter().flat_map(|task| task.accesses()) {
                touches.push((self.column_ids[&(owner, field, offset)], touch));
            }
        }
        touches
    }

    pub(super) fn mark_direct(&mut self, sweep: &Sweep) {
        let touches = self.touches(&sweep.tasks());
        let columns = |test: fn(&Touch) -> bool| -> FxHashSet<_> {
            touches.iter().filter(|(_, touch)| test(touch)).map(|&(column, _)| column).collect()
        };
        self.direct = &columns(|touch| touch.writes) & &columns(Touch::is_computed);
        for &column in &self.direct {
            self.held.extract_if(Slot::all_of(column, 0..=usize::MAX), |_, _| true).for_each(drop);
        }
    }
}
