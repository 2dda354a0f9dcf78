//! Takes an invocation through its levels: one, its share of a team's, or whole sweeps.

use std::ops::Range;

use super::builder::Builder;
use super::columns::{Column, Slot};
use super::gait::Gait;
use super::level_loop::{self, Course};
use super::registers::{Frame, Held, Mode};
use super::shape::{Shape, Walk};
use super::steps;
use super::sweeps::{Segment, Sweep};
use crate::ir::{DType, K, Op, Span};
use crate::plan::{Instruction, Pass, ValueId};
use crate::schedule::components::ComponentsRead;
use crate::schedule::cost;
use crate::schedule::draft::{Draft, Task};

pub(super) fn run(builder: &mut Builder, draft: &Draft, shape: &Shape) {
    let members = shape.grid.team.map_or(1, |team| team.members);
    let has_filled = fill_scratch(builder, draft, members);
    match shape.walk {
        Walk::Point => alone(builder, &shape.sweeps[0], builder.position[K]),
        Walk::Column => {
            let mut held = Held::default();
            shape.sweeps.iter().for_each(|sweep| along_column(builder, sweep, &mut held));
        }
        Walk::Team => {
            for (index, sweep) in shape.sweeps.iter().enumerate() {
                if index > 0 || has_filled {
                    builder.graph.barrier();
                }
                in_team(builder, sweep, members);
            }
        }
        Walk::Level => {
            let levels = draft.units[0].levels.clone();
            let k = builder.graph.node(Instruction::Level, DType::I32);
            builder.graph.assume(k, levels.start..=levels.end - 1);
            alone(builder, &Sweep { units: &draft.units, direction: 0 }, k);
        }
    }
}

/// Starts scratch columns with the values from before the kernel, and says if there were any. Like
/// all stores to scratch memory, these remain only if something loads from it.
fn fill_scratch(builder: &mut Builder, draft: &Draft, members: i64) -> bool {
    let (read, mut has_filled) = (ComponentsRead::by(draft, &builder.planner.fields), false);
    for column in builder.columns.all.indices() {
        let Column { field, initial, backing, .. } = builder.columns.all[column];
        if initial.is_none() || !backing.is_some_and(|buffer| builder.ledger.is_scratch(buffer)) {
            continue;
        }
        let (levels, span) = (builder.stored_levels(column), builder.field(column).span);
        share_out(builder, levels.clone(), members, span, |builder, k| {
            let applies = builder.graph.between(k, levels);
            for component in read.of(field, &builder.planner.fields) {
                builder.preset(Slot { column, component, level: 0 }, k, applies);
            }
        });
        has_filled = true;
    }
    has_filled
}

/// Has so many `members` take turns at `levels`. In the last turn, some may be past the end.
fn share_out(
    builder: &mut Builder,
    levels: Range<i64>,
    members: i64,
    span: Span,
    work: impl FnOnce(&mut Builder, ValueId),
) {
    let turns = (levels.end - levels.start + members - 1) / members;
    let levels = levels.start..levels.start + turns * members;
    let course = Course { levels, direction: 1, each: members };
    let first = if turns > 1 { course.open(builder) } else { builder.graph.index(course.first()) };
    let member = if members > 1 { builder.position[K] } else { builder.graph.index(0) };
    let k = builder.graph.binary(Op::Add, first, member);
    builder.graph.name(k, "k");
    work(builder, k);
    if turns > 1 {
        let header = course.header(builder, first, span);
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
    segments(builder, sweep).into_iter().for_each(|segment| if_within(builder, segment, k));
}

fn if_within(builder: &mut Builder, Segment { levels, tasks }: Segment, k: ValueId) {
    let applies = builder.graph.between(k, levels.clone());
    let applies = builder.graph.name(applies, "in_interval");
    let mut frame = Frame::new(Mode::Alone, k, levels);
    steps::run(builder, &mut frame, &tasks);
    frame.write_back(builder, applies);
}

fn in_team(builder: &mut Builder, sweep: &Sweep, members: i64) {
    builder.columns.mark_direct(&sweep.tasks());
    for segment in segments(builder, sweep) {
        let (levels, span) = (segment.levels.clone(), segment.tasks[0].step.span);
        share_out(builder, levels, members, span, |builder, k| if_within(builder, segment, k));
    }
    builder.ledger.sweeps += 1;
}

fn along_column(builder: &mut Builder, sweep: &Sweep, held: &mut Held) {
    builder.columns.mark_direct(&sweep.tasks());
    builder.columns.direct.iter().for_each(|&column| held.forget(column, 0..=usize::MAX));
    let direction = if sweep.direction < 0 { -1 } else { 1 };
    for Segment { levels, tasks } in segments(builder, sweep) {
        let whole = Course { levels, direction, each: 1 };
        let gait = Gait::choose(builder, &tasks, &whole);
        let [most, rest] = whole.split(gait.each);
        for (course, ahead) in [(most, &gait.ahead[..]), (rest, &[])] {
            match course.levels.end - course.levels.start {
                0 => {}
                1 => one_level(builder, &tasks, course.first(), held),
                _ => level_loop::run(builder, &tasks, &course, ahead, held),
            }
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
