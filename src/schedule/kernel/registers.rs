//! The values of the current level and its neighbours.
//!
//! Writes collect in cells and reach memory when the level ends, so loads come early and stores
//! late. In a loop over levels, what one level held at offset `n + 1` the next holds at `n`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::columns::{ColumnId, Slot};
use super::memory::Cell;
use crate::analysis::Touch;
use crate::plan::{Pass, Test, ValueId};

/// Levels further apart than this are loaded again, instead of riding in registers.
const WIDEST_WINDOW: i64 = 3;

/// Values at absolute levels that earlier segments of a column's walk left in registers.
#[derive(Default)]
pub(super) struct Held(pub BTreeMap<Slot, ValueId>);

impl Held {
    pub fn value(&self, builder: &mut Builder, slot: Slot) -> ValueId {
        let zero = builder.graph.index(0);
        self.0.get(&slot).copied().unwrap_or_else(|| builder.fetch(slot, zero, 0..1, false))
    }

    pub fn forget(&mut self, column: ColumnId, components: RangeInclusive<usize>) {
        let slot = |component, level| Slot { column, component, level };
        let slots = slot(*components.start(), i64::MIN)..=slot(*components.end(), i64::MAX);
        self.0.extract_if(slots, |_, _| true).for_each(drop);
    }
}

#[derive(Clone, Copy)]
pub(super) enum Mode<'h> {
    /// No other level runs in this invocation.
    Alone,
    /// One constant level of a sweep.
    Constant(&'h Held),
    /// A pass of a loop.
    Loop(&'h Pattern),
}

/// How far ahead of its own level, in the direction of its loop, a pass accesses a column.
#[derive(Default)]
struct Leads {
    all: BTreeSet<i64>,
    furthest_write: Option<i64>,
}

/// How the levels of a loop access their columns.
pub(super) struct Pattern {
    direction: i64,
    leads: FxHashMap<ColumnId, Leads>,
}

/// Where a level of a loop finds the value of a slot.
#[derive(PartialEq)]
pub(super) enum Supply {
    /// In a register of the level before.
    Window,
    /// In memory, which the loop has not changed yet.
    Fresh,
    /// In memory, where an earlier level may have put it.
    Rewritten,
}

impl Pattern {
    /// Of levels that make these `touches`.
    pub fn new(touches: &[(ColumnId, &Touch)], direction: i64) -> Self {
        let mut leads = FxHashMap::<_, Leads>::default();
        for &(column, touch) in touches {
            let lead = touch.level.map(|offset| i64::from(offset) * direction);
            let known = leads.entry(column).or_default();
            known.all.extend(lead);
            known.furthest_write = known.furthest_write.max(lead.filter(|_| touch.writes));
        }
        Self { direction, leads }
    }

    pub fn supply(&self, builder: &Builder, slot: Slot) -> Supply {
        // Earlier levels reached this element with the accesses that lead it.
        let (leads, own) = (self.leads.get(&slot.column), slot.level * self.direction);
        let rides = match builder.has_levels(slot.column) {
            true => {
                let window = own + 1..=own + WIDEST_WINDOW;
                builder.enables(Pass::Window)
                    && leads.is_some_and(|leads| leads.all.range(window).next().is_some())
            }
            false => builder.columns.all[slot.column].backing.is_some(),
        };
        match leads {
            _ if rides => Supply::Window,
            Some(leads) if leads.furthest_write > Some(own) => Supply::Rewritten,
            _ => Supply::Fresh,
        }
    }
}

/// The registers of one level.
pub(super) struct Frame<'h> {
    mode: Mode<'h>,
    pub k: ValueId,
    /// The values that `k` takes.
    pub levels: Range<i64>,
    pub cells: BTreeMap<Slot, Cell>,
    /// The values from before this level.
    before: BTreeMap<Slot, ValueId>,
    /// Those of them that come from the previous pass.
    carried: Vec<(Slot, ValueId)>,
    /// The level before this one, if the same pass takes it.
    previous: Option<Box<Self>>,
}

impl<'h> Frame<'h> {
    pub fn new(mode: Mode<'h>, k: ValueId, levels: Range<i64>) -> Self {
        let (cells, before, carried, previous) = Default::default();
        Self { mode, k, levels, cells, before, carried, previous }
    }

    /// The next level of the same pass.
    pub fn followed_by(self, k: ValueId) -> Self {
        let next = Self::new(self.mode, k, self.levels.clone());
        Self { previous: Some(Box::new(self)), ..next }
    }

    /// Says what `slot` holds before this level writes it.
    pub fn supply(&mut self, slot: Slot, value: ValueId) {
        self.before.insert(slot, value);
    }

    /// One more slot that the first level of this pass takes from the pass before, and its value.
    pub fn pop_carried(&mut self) -> Option<(Slot, ValueId)> {
        match &mut self.previous {
            Some(previous) => previous.pop_carried(),
            None => self.carried.pop(),
        }
    }

    /// The value of `slot` wherever `path` passes.
    pub fn read(&mut self, builder: &mut Builder, slot: Slot, path: &[Test]) -> ValueId {
        let Some(cell) = self.cells.get(&slot).copied() else { return self.before(builder, slot) };
        let [written, value] =
            [cell.written, cell.value].map(|id| builder.graph.given_all(id, path));
        if builder.graph.as_truth(written) == Some(true) {
            return value;
        }
        let before = self.before(builder, slot);
        builder.graph.select(written, value, before)
    }

    pub fn write(&mut self, builder: &mut Builder, slot: Slot, path: &[Test], value: ValueId) {
        let [never, always] = [false, true].map(|truth| builder.graph.constant(truth));
        let undefined = builder.graph.undefined(builder.field(slot.column).dtype);
        let cell = self.cells.entry(slot).or_insert(Cell { written: never, value: undefined });
        builder.named(value, slot.column);
        cell.value = builder.graph.merge(path, value, cell.value);
        cell.written = builder.graph.merge(path, always, cell.written);
        builder.named(cell.value, slot.column);
    }

    /// The value of `slot` before this level wrote it.
    pub fn before(&mut self, builder: &mut Builder, slot: Slot) -> ValueId {
        if let Some(&value) = self.before.get(&slot) {
            return value;
        }
        let (k, levels) = (self.k, self.levels.clone());
        let value = match self.mode {
            Mode::Alone => builder.fetch(slot, k, levels, false),
            Mode::Constant(held) => held.value(builder, builder.at_level(slot, levels.start)),
            Mode::Loop(pattern) => match (pattern.supply(builder, slot), &mut self.previous) {
                (Supply::Window, Some(previous)) => {
                    previous.read(builder, builder.at_level(slot, pattern.direction), &[])
                }
                (Supply::Window, None) => {
                    let value = builder.carried_value(slot.column);
                    self.carried.push((slot, value));
                    value
                }
                (supply, _) => builder.fetch(slot, k, levels, supply == Supply::Rewritten),
            },
        };
        self.before.insert(slot, value);
        value
    }

    /// Every slot that this level has used, with its value now.
    pub fn current_values(&mut self, builder: &mut Builder) -> Vec<(Slot, ValueId)> {
        let slots: BTreeSet<_> = self.cells.keys().chain(self.before.keys()).copied().collect();
        slots.into_iter().map(|slot| (slot, self.read(builder, slot, &[]))).collect()
    }

    /// Stores what this level has written, if its code `applies`.
    pub fn write_back(self, builder: &mut Builder, applies: ValueId) {
        let mut cells = Vec::from_iter(self.cells);
        let never = builder.graph.constant(false);
        for (_, cell) in &mut cells {
            cell.written = builder.graph.select(applies, cell.written, never);
        }
        builder.graph.comment = None;
        builder.store_cells(&cells, self.k);
        builder.note_written(&cells, self.levels);
    }
}
