//! The values of the current level and its neighbours.
//!
//! Writes collect in cells and reach memory when the level ends, so loads come early and stores
//! late. In a loop over levels, what one level held at offset `n + 1` the next holds at `n`.

use std::ops::RangeInclusive;

use super::*;
use crate::analysis::Touch;
use crate::plan::{Carried, Fault, Instruction, Loop, LoopKind, Pass, Test};
use crate::schedule::graph::register_type;

/// Levels further apart than this are loaded again, instead of riding in registers.
const WIDEST_WINDOW: i64 = 3;

/// One element of a column. Its level is an offset in a frame, and absolute outside one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Slot {
    pub column: ColumnId,
    pub component: usize,
    pub level: i64,
}

impl Slot {
    /// Every level of these `components` of `column`.
    pub fn all_of(column: ColumnId, components: RangeInclusive<usize>) -> RangeInclusive<Self> {
        let slot = |component, level| Self { column, component, level };
        slot(*components.start(), i64::MIN)..=slot(*components.end(), i64::MAX)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// Whether this level has written it.
    pub written: ValueId,
    /// What it wrote, if it has.
    pub value: ValueId,
}

pub(super) enum Mode {
    /// No other level runs in this invocation.
    Alone,
    /// One constant level of a sweep.
    Constant,
    /// A pass of a loop.
    Loop { direction: i64, leads: FxHashMap<ColumnId, Leads> },
}

/// How far ahead of its own level, in the direction of its loop, a pass accesses a column.
#[derive(Default)]
pub(super) struct Leads {
    all: BTreeSet<i64>,
    furthest_write: Option<i64>,
}

pub(super) struct Frame {
    mode: Mode,
    pub k: ValueId,
    /// The values that `k` takes.
    pub levels: Range<i64>,
    pub cells: BTreeMap<Slot, Cell>,
    /// The values from before this level.
    before: BTreeMap<Slot, ValueId>,
    /// Those of them that come from the previous pass.
    carried: Vec<Slot>,
    pub while_depth: usize,
}

impl Frame {
    pub fn new(mode: Mode, k: ValueId, levels: Range<i64>) -> Self {
        Self {
            mode,
            k,
            levels,
            cells: <_>::default(),
            before: <_>::default(),
            carried: Vec::new(),
            while_depth: 0,
        }
    }
}

impl Builder<'_, '_> {
    pub(super) fn field(&self, column: ColumnId) -> &Field {
        &self.planner.fields[self.columns[column].field]
    }

    fn has_levels(&self, column: ColumnId) -> bool {
        self.field(column).axes.has(K)
    }

    /// `slot` of a frame at the constant level `k`, with its level absolute.
    fn at_level(&self, slot: Slot, k: i64) -> Slot {
        Slot { level: if self.has_levels(slot.column) { slot.level + k } else { 0 }, ..slot }
    }

    pub(super) fn named(&mut self, value: ValueId, column: ColumnId) -> ValueId {
        self.graph.name(value, &self.planner.fields[self.columns[column].field].name)
    }

    pub(super) fn carried_value(&mut self, column: ColumnId) -> ValueId {
        let value = self.graph.node(Instruction::Carried, register_type(self.field(column).dtype));
        self.named(value, column)
    }

    /// The value of `slot` wherever `path` passes.
    pub(super) fn read(&mut self, slot: Slot, path: &[Test]) -> ValueId {
        let Some(cell) = self.frame.cells.get(&slot).copied() else { return self.before(slot) };
        let (written, value) =
            (self.graph.given_all(cell.written, path), self.graph.given_all(cell.value, path));
        if self.graph.as_truth(written) == Some(true) {
            return value;
        }
        let before = self.before(slot);
        self.graph.select(written, value, before)
    }

    pub(super) fn write(&mut self, slot: Slot, path: &[Test], value: ValueId) {
        let (never, always) = (self.graph.constant(false), self.graph.constant(true));
        let unwritten =
            Cell { written: never, value: self.graph.undefined(self.field(slot.column).dtype) };
        let old = self.frame.cells.get(&slot).copied().unwrap_or(unwritten);
        self.named(value, slot.column);
        let merged = self.graph.merge(path, value, old.value);
        let cell = Cell {
            written: self.graph.merge(path, always, old.written),
            value: self.named(merged, slot.column),
        };
        self.frame.cells.insert(slot, cell);
    }

    /// The value of `slot` before this level wrote it.
    pub(super) fn before(&mut self, slot: Slot) -> ValueId {
        if let Some(&value) = self.frame.before.get(&slot) {
            return value;
        }
        let (k, levels) = (self.frame.k, self.frame.levels.clone());
        let value = match &self.frame.mode {
            Mode::Alone => self.fetch(slot, k, levels, false),
            Mode::Constant => self.held_value(self.at_level(slot, levels.start)),
            Mode::Loop { direction, leads } => {
                // Earlier passes reached this element with the accesses that lead it.
                let (leads, own) = (leads.get(&slot.column), slot.level * direction);
                let carries = match self.has_levels(slot.column) {
                    true => {
                        let window = own + 1..=own + WIDEST_WINDOW;
                        self.planner.request.options.enables(Pass::Window)
                            && leads.is_some_and(|leads| leads.all.range(window).next().is_some())
                    }
                    false => self.columns[slot.column].backing.is_some(),
                };
                if carries {
                    self.frame.carried.push(slot);
                    self.carried_value(slot.column)
                } else {
                    let rewritten = leads.is_some_and(|leads| leads.furthest_write > Some(own));
                    self.fetch(slot, k, levels, rewritten)
                }
            }
        };
        self.frame.before.insert(slot, value);
        value
    }

    /// The value of `slot`, whose level is absolute, between segments.
    fn held_value(&mut self, slot: Slot) -> ValueId {
        let zero = self.graph.index(0);
        self.held.get(&slot).copied().unwrap_or_else(|| self.fetch(slot, zero, 0..1, false))
    }

    /// Every slot that this level has used, with its value now.
    fn current_values(&mut self) -> Vec<(Slot, ValueId)> {
        let slots: BTreeSet<_> =
            self.frame.cells.keys().chain(self.frame.before.keys()).copied().collect();
        slots.into_iter().map(|slot| (slot, self.read(slot, &[]))).collect()
    }

    /// Stores what this level has written, if its code `applies`.
    pub(super) fn write_back(&mut self, applies: ValueId) {
        let mut cells: Vec<_> = std::mem::take(&mut self.frame.cells).into_iter().collect();
        let never = self.graph.constant(false);
        for (_, cell) in &mut cells {
            cell.written = self.graph.select(applies, cell.written, never);
        }
        self.graph.comment = None;
        self.store_cells(&cells, self.frame.k);
        self.note_written(&cells, self.frame.levels.clone());
    }

    pub(super) fn one_level(&mut self, tasks: &[&Task], level: i64) {
        let k = self.graph.index(level);
        self.frame = Frame::new(Mode::Constant, k, level..level + 1);
        self.run(tasks);
        for (slot, value) in self.current_values() {
            self.held.insert(self.at_level(slot, level), value);
        }
        let always = self.graph.constant(true);
        self.write_back(always);
    }

    /// Opens a loop over `levels`, and returns its level.
    pub(super) fn open_levels(&mut self, levels: &Range<i64>) -> ValueId {
        self.graph.open_loop();
        let k = self.graph.node(Instruction::Carried, DType::I32);
        self.graph.assume(k, levels.start..=levels.end - 1);
        self.graph.name(k, "k")
    }

    /// The header of a loop that is still open, with its level as the one value it carries.
    pub(super) fn levels_header(
        &mut self,
        k: ValueId,
        levels: &Range<i64>,
        direction: i64,
        span: Span,
    ) -> Loop {
        let (first, end) = if direction > 0 {
            (levels.start, levels.end)
        } else {
            (levels.end - 1, levels.start - 1)
        };
        let counter = Carried {
            value: k,
            first: self.graph.index(first),
            next: self.graph.with_index(Op::Add, k, direction),
        };
        Loop {
            kind: LoopKind::Levels { end: end as i32 },
            carried: vec![counter],
            cut_short: self.cut_short(span),
        }
    }

    pub(super) fn cut_short(&mut self, span: Span) -> Option<usize> {
        let fault = self
            .planner
            .request
            .target
            .caps_loops
            .then(|| self.planner.fault(Fault::CutShort(span)));
        self.faults |= fault.is_some();
        fault
    }

    pub(super) fn level_loop(&mut self, tasks: &[&Task], levels: Range<i64>, direction: i64) {
        let touches = self.touches(tasks);
        let mut leads = FxHashMap::<_, Leads>::default();
        for &(column, touch) in &touches {
            let lead = touch.level.map(|offset| i64::from(offset) * direction);
            let known = leads.entry(column).or_default();
            known.all.extend(lead);
            known.furthest_write = known.furthest_write.max(lead.filter(|_| touch.writes));
        }
        let k = self.open_levels(&levels);
        self.frame = Frame::new(Mode::Loop { direction, leads }, k, levels.clone());
        self.run(tasks);
        self.graph.comment = None;

        // Asking for the next value of a carried slot can make its neighbour a carried one too.
        let last_values = self.current_values();
        let mut windows = Vec::new();
        while let Some(slot) = self.frame.carried.pop() {
            let next = self.read(self.at_level(slot, direction), &[]);
            windows.push((slot, self.frame.before[&slot], next));
        }
        let mut header = self.levels_header(k, &levels, direction, tasks[0].step.span);
        for &(slot, next) in &last_values {
            let (value, first) = (
                self.carried_value(slot.column),
                self.graph.undefined(self.field(slot.column).dtype),
            );
            header.carried.push(Carried { value, first, next });
        }
        // A field without levels is stored once, after the loop.
        let (cells, planar): (Vec<_>, Vec<_>) = std::mem::take(&mut self.frame.cells)
            .into_iter()
            .partition(|(slot, _)| self.has_levels(slot.column));
        self.store_cells(&cells, k);
        let body = self.graph.close_loop();

        let [first, last] = if direction > 0 {
            [levels.start, levels.end - 1]
        } else {
            [levels.end - 1, levels.start]
        };
        for (slot, value, next) in windows {
            header.carried.push(Carried {
                value,
                first: self.held_value(self.at_level(slot, first)),
                next,
            });
        }
        // Only now, because the first values above are those from before the loop.
        self.note_written(&cells, levels);
        let finals = self.graph.add_loop(header, body);

        for &(Slot { column, component, .. }, _) in &cells {
            let stale = Slot::all_of(column, component..=component);
            self.held.extract_if(stale, |_, _| true).for_each(drop);
        }
        for ((slot, _), &value) in last_values.iter().zip(&finals[1..]) {
            self.held.insert(self.at_level(*slot, last), value);
        }
        self.store_planar(planar, &touches);
    }

    /// Stores the `cells` without levels that a loop with these `touches` has left.
    fn store_planar(&mut self, mut cells: Vec<(Slot, Cell)>, touches: &[(ColumnId, &Touch)]) {
        let mut areas = FxHashMap::<_, Area>::default();
        for &(column, touch) in touches.iter().filter(|(_, touch)| touch.writes) {
            areas.entry(column).or_default().add(touch.bounds.with(K, 0..1));
        }
        for (slot, cell) in &mut cells {
            let area = areas.entry(slot.column).or_default().boxes();
            let written = self.inside_any(self.columns[slot.column].offset, area);
            *cell = Cell { written, value: self.held[slot] };
        }
        let zero = self.graph.index(0);
        self.store_cells(&cells, zero);
        self.note_written(&cells, 0..1);
    }
}
