//! A loop along a column. A pass takes one level or several, and hands the next one what it has in
//! registers: its neighbouring levels, and what it has loaded ahead.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::area::Area;
use super::builder::Builder;
use super::columns::{ColumnId, Slot};
use super::memory::Cell;
use super::registers::{Frame, Held, Mode, Pattern};
use super::steps;
use crate::analysis::Touch;
use crate::ir::{DType, K, Op, Span};
use crate::plan::{Carried, Instruction, Loop, LoopKind, ValueId};
use crate::schedule::draft::Task;

/// The way of a loop through its levels.
pub(super) struct Course {
    pub levels: Range<i64>,
    /// 1 or -1.
    pub direction: i64,
    /// The levels of a pass. They divide those of the loop.
    pub each: i64,
}

impl Course {
    pub fn first(&self) -> i64 {
        if self.direction > 0 { self.levels.start } else { self.levels.end - 1 }
    }

    fn last(&self) -> i64 {
        self.levels.start + self.levels.end - 1 - self.first()
    }

    /// The first level of the last pass.
    fn last_start(&self) -> i64 {
        self.last() - self.direction * (self.each - 1)
    }

    /// As many levels as passes of `each` can take, and then the rest.
    pub fn split(&self, each: i64) -> [Self; 2] {
        let (Range { start, end }, direction) = (self.levels.clone(), self.direction);
        let rest = (end - start) % each;
        let [most, rest] = match direction {
            1 => [start..end - rest, end - rest..end],
            _ => [start + rest..end, start..start + rest],
        };
        [Self { levels: most, direction, each }, Self { levels: rest, direction, each: 1 }]
    }

    /// Opens the loop, and returns the first level of a pass.
    pub fn open(&self, builder: &mut Builder) -> ValueId {
        builder.graph.open_loop();
        let k = builder.graph.node(Instruction::Carried, DType::I32);
        let (first, last) = (self.first(), self.last_start());
        builder.graph.assume(k, first.min(last)..=first.max(last));
        builder.graph.name(k, "k")
    }

    /// Of the loop while it is still open, with `k` as the one value that it carries.
    pub fn header(&self, builder: &mut Builder, k: ValueId, span: Span) -> Loop {
        let first = builder.graph.index(self.first());
        let next = builder.graph.with_index(Op::Add, k, self.direction * self.each);
        Loop {
            kind: LoopKind::Levels { end: (self.last() + self.direction) as i32, each: self.each },
            carried: vec![Carried { value: k, first, next }],
            cut_short: builder.cut_short(span),
        }
    }
}

/// A slot of one level of a pass, which the pass before it loads.
struct Prefetched {
    slot: Slot,
    /// How far that level is from the first of its pass.
    shift: i64,
    value: ValueId,
    next: ValueId,
}

/// The slots `ahead` are loaded one pass early, so no level may write them for a later one.
pub(super) fn run(
    builder: &mut Builder,
    tasks: &[&Task],
    course: &Course,
    ahead: &[Slot],
    held: &mut Held,
) {
    let (Course { levels, direction, each }, touches) = (course, builder.columns.touches(tasks));
    let (pattern, k) = (Pattern::new(&touches, *direction), course.open(builder));
    let prefetched = prefetch(builder, course, k, ahead);

    let mut frame = Frame::new(Mode::Loop(&pattern), k, levels.clone());
    let (mut stored, mut planar) = (Vec::new(), BTreeMap::new());
    for shift in (0..*each).map(|level| level * direction) {
        if shift != 0 {
            stored.extend(store_level(builder, &frame));
            frame = frame.followed_by(builder.graph.with_index(Op::Add, k, shift));
        }
        let early = prefetched.iter().filter(|load| load.shift == shift);
        early.for_each(|load| frame.supply(load.slot, load.value));
        steps::run(builder, &mut frame, tasks);
        builder.graph.comment = None;
        // A field without levels is stored once, after the loop.
        planar.extend(frame.cells.iter().filter(|(slot, _)| !builder.has_levels(slot.column)));
    }
    planar.keys().for_each(|&slot| _ = frame.read(builder, slot, &[]));

    // Asking for the next value of a carried slot can make its neighbour a carried one too.
    let last_values = frame.current_values(builder);
    let mut windows = Vec::new();
    while let Some((slot, value)) = frame.pop_carried() {
        windows.push((slot, value, frame.read(builder, builder.at_level(slot, *direction), &[])));
    }
    let mut header = course.header(builder, k, tasks[0].step.span);
    for &(slot, next) in &last_values {
        let value = builder.carried_value(slot.column);
        let first = builder.graph.undefined(builder.field(slot.column).dtype);
        header.carried.push(Carried { value, first, next });
    }
    stored.extend(store_level(builder, &frame));
    let body = builder.graph.close_loop();

    let early =
        prefetched.iter().map(|it| (builder.at_level(it.slot, it.shift), it.value, it.next));
    windows.extend(early);
    for (slot, value, next) in windows {
        let first = held.value(builder, builder.at_level(slot, course.first()));
        header.carried.push(Carried { value, first, next });
    }
    // Only now, because the first values above are those from before the loop.
    builder.note_written(&stored, levels.clone());
    let finals = builder.graph.add_loop(header, body);

    stored.iter().for_each(|(slot, _)| held.forget(slot.column, slot.component..=slot.component));
    for ((slot, _), &value) in last_values.iter().zip(&finals[1..]) {
        held.0.insert(builder.at_level(*slot, course.last()), value);
    }
    store_planar(builder, planar.into_iter().collect(), &touches, held);
}

/// Starts the pass at `k` with the loads of the next one. The last pass repeats its own.
fn prefetch(builder: &mut Builder, course: &Course, k: ValueId, slots: &[Slot]) -> Vec<Prefetched> {
    let mut loads = Vec::new();
    for shift in (0..course.each).map(|level| level * course.direction) {
        for &slot in slots {
            let later = builder.graph.with_index(Op::Add, k, course.direction * course.each);
            let nearer = if course.direction > 0 { Op::Min } else { Op::Max };
            let later = builder.graph.with_index(nearer, later, course.last_start());
            let later = builder.graph.name(later, "k_ahead");
            let starts = course.levels.start - shift..course.levels.end - shift;
            let next = builder.fetch(builder.at_level(slot, shift), later, starts, false);
            // A value without a name might be written where it is used, at the end of the pass.
            builder.graph.name(next, &format!("{}_ahead", builder.field(slot.column).name));
            loads.push(Prefetched { slot, shift, value: builder.carried_value(slot.column), next });
        }
    }
    loads
}

/// Stores and returns the cells of `frame` that have levels.
fn store_level(builder: &mut Builder, frame: &Frame) -> Vec<(Slot, Cell)> {
    let cells = frame.cells.iter().map(|(&slot, &cell)| (slot, cell));
    let cells: Vec<_> = cells.filter(|(slot, _)| builder.has_levels(slot.column)).collect();
    builder.store_cells(&cells, frame.k);
    cells
}

/// Stores the `cells` without levels that a loop with these `touches` has left.
fn store_planar(
    builder: &mut Builder,
    mut cells: Vec<(Slot, Cell)>,
    touches: &[(ColumnId, &Touch)],
    held: &Held,
) {
    let mut areas = FxHashMap::<_, Area>::default();
    for &(column, touch) in touches.iter().filter(|(_, touch)| touch.writes) {
        areas.entry(column).or_default().add(touch.bounds.with(K, 0..1));
    }
    for (slot, cell) in &mut cells {
        let area = areas.entry(slot.column).or_default().boxes();
        let written = builder.inside_any(builder.columns.all[slot.column].offset, area);
        *cell = Cell { written, value: held.0[slot] };
    }
    let zero = builder.graph.index(0);
    builder.store_cells(&cells, zero);
    builder.note_written(&cells, 0..1);
}
