//! Takes an invocation through its levels: one, or whole sweeps, as loops and single levels.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::area::Area;
use super::builder::Builder;
use super::columns::{Column, ColumnId, Slot};
use super::memory::Cell;
use super::registers::{Frame, Held, Mode};
use super::shape::Walk;
use super::steps;
use super::sweeps::{Segment, Sweep};
use crate::analysis::Touch;
use crate::ir::{DType, K, Op, Span};
use crate::plan::{Carried, Instruction, Loop, LoopKind, Pass, ValueId};
use crate::schedule::components::ComponentsRead;
use crate::schedule::cost;
use crate::schedule::draft::{Draft, Task};

pub(super) fn run(builder: &mut Builder, draft: &Draft, walk: Walk, sweeps: &[Sweep]) {
    fill_scratch(builder, draft);
    match walk {
        Walk::Point => alone(builder, &sweeps[0], builder.position[K]),
        Walk::Column => {
            let mut held = Held::default();
            sweeps.iter().for_each(|sweep| along_column(builder, sweep, &mut held));
        }
        Walk::Level => {
            let levels = draft.units[0].levels.clone();
            let k = builder.graph.node(Instruction::Level, DType::I32);
            builder.graph.assume(k, levels.start..=levels.end - 1);
            alone(builder, &Sweep { units: &draft.units, direction: 0 }, k);
        }
    }
}

/// Starts scratch columns with the values from before the kernel. Like all stores to scratch
/// memory, these remain only if something loads from it.
fn fill_scratch(builder: &mut Builder, draft: &Draft) {
    let read = ComponentsRead::by(draft, &builder.planner.fields);
    for column in builder.columns.all.indices() {
        let Column { field, initial, backing, .. } = builder.columns.all[column];
        if initial.is_none() || !backing.is_some_and(|buffer| builder.ledger.is_scratch(buffer)) {
            continue;
        }
        let levels = builder.stored_levels(column);
        let k = open_levels(builder, &levels);
        for component in read.of(field, &builder.planner.fields) {
            builder.preset(Slot { column, component, level: 0 }, k);
        }
        let header = levels_header(builder, k, &levels, 1, builder.field(column).span);
        let body = builder.graph.close_loop();
        builder.graph.add_loop(header, body);
    }
}

fn segments<'s>(builder: &Builder, sweep: &Sweep<'s>) -> Vec<Segment<'s>> {
    let target = &builder.planner.request.target;
    let size = |task: &Task| cost::code_size(&task.step, target) * task.demand.len() as u64;
    sweep.segments(builder.enables(Pass::Peel), size)
}

/// The one level `k`.
fn alone(builder: &mut Builder, sweep: &Sweep, k: ValueId) {
    builder.columns.mark_direct(&sweep.tasks());
    for Segment { levels, tasks } in segments(builder, sweep) {
        let applies = builder.graph.between(k, levels.clone());
        let applies = builder.graph.name(applies, "in_interval");
        let mut frame = Frame::new(Mode::Alone, k, levels);
        steps::run(builder, &mut frame, &tasks);
        frame.write_back(builder, applies);
    }
}

fn along_column(builder: &mut Builder, sweep: &Sweep, held: &mut Held) {
    builder.columns.mark_direct(&sweep.tasks());
    builder.columns.direct.iter().for_each(|&column| held.forget(column, 0..=usize::MAX));
    for Segment { levels, tasks } in segments(builder, sweep) {
        if levels.end - levels.start == 1 {
            one_level(builder, &tasks, levels.start, held);
        } else {
            level_loop(builder, &tasks, levels, if sweep.direction < 0 { -1 } else { 1 }, held);
        }
    }
    builder.ledger.sweeps += 1;
}

fn one_level(builder: &mut Builder, tasks: &[&Task], level: i64, held: &mut Held) {
    let mut frame = Frame::new(Mode::Constant(held), builder.graph.index(level), level..level + 1);
    steps::run(builder, &mut frame, tasks);
    let values = frame.current_values(builder);
    let always = builder.graph.constant(true);
    frame.write_back(builder, always);
    held.0.extend(values.into_iter().map(|(slot, value)| (builder.at_level(slot, level), value)));
}

/// Opens a loop over `levels`, and returns its level.
fn open_levels(builder: &mut Builder, levels: &Range<i64>) -> ValueId {
    builder.graph.open_loop();
    let k = builder.graph.node(Instruction::Carried, DType::I32);
    builder.graph.assume(k, levels.start..=levels.end - 1);
    builder.graph.name(k, "k")
}

fn first_and_last(levels: &Range<i64>, direction: i64) -> [i64; 2] {
    let (bottom, top) = (levels.start, levels.end - 1);
    if direction > 0 { [bottom, top] } else { [top, bottom] }
}

/// The header of a loop that is still open, with its level as the one value it carries.
fn levels_header(
    builder: &mut Builder,
    k: ValueId,
    levels: &Range<i64>,
    direction: i64,
    span: Span,
) -> Loop {
    let [first, last] = first_and_last(levels, direction);
    let (first, next) =
        (builder.graph.index(first), builder.graph.with_index(Op::Add, k, direction));
    Loop {
        kind: LoopKind::Levels { end: (last + direction) as i32 },
        carried: vec![Carried { value: k, first, next }],
        cut_short: builder.cut_short(span),
    }
}

fn level_loop(
    builder: &mut Builder,
    tasks: &[&Task],
    levels: Range<i64>,
    direction: i64,
    held: &mut Held,
) {
    let (touches, k) = (builder.columns.touches(tasks), open_levels(builder, &levels));
    let mut frame = Frame::new(Mode::pass(&touches, direction), k, levels.clone());
    steps::run(builder, &mut frame, tasks);
    builder.graph.comment = None;

    // Asking for the next value of a carried slot can make its neighbour a carried one too.
    let last_values = frame.current_values(builder);
    let mut windows = Vec::new();
    while let Some((slot, value)) = frame.carried.pop() {
        windows.push((slot, value, frame.read(builder, builder.at_level(slot, direction), &[])));
    }
    let mut header = levels_header(builder, k, &levels, direction, tasks[0].step.span);
    for &(slot, next) in &last_values {
        let value = builder.carried_value(slot.column);
        let first = builder.graph.undefined(builder.field(slot.column).dtype);
        header.carried.push(Carried { value, first, next });
    }
    // A field without levels is stored once, after the loop.
    let (cells, planar): (Vec<_>, Vec<_>) =
        frame.cells.into_iter().partition(|(slot, _)| builder.has_levels(slot.column));
    builder.store_cells(&cells, k);
    let body = builder.graph.close_loop();

    let [first, last] = first_and_last(&levels, direction);
    for (slot, value, next) in windows {
        let first = held.value(builder, builder.at_level(slot, first));
        header.carried.push(Carried { value, first, next });
    }
    // Only now, because the first values above are those from before the loop.
    builder.note_written(&cells, levels);
    let finals = builder.graph.add_loop(header, body);

    cells.iter().for_each(|(slot, _)| held.forget(slot.column, slot.component..=slot.component));
    for ((slot, _), &value) in last_values.iter().zip(&finals[1..]) {
        held.0.insert(builder.at_level(*slot, last), value);
    }
    store_planar(builder, planar, &touches, held);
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
