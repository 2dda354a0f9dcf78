//! How far a sweep loads ahead.
//!
//! A GPU has only one invocation for each column with which to hide the time that a load takes. So
//! each pass starts the loads of the next, and takes several levels to have more of them under way.
//! A longer queue of single levels would not do: moving a register waits for its load.

use std::collections::BTreeSet;

use super::builder::Builder;
use super::columns::Slot;
use super::level_loop::Course;
use super::registers::{Pattern, Supply};
use crate::analysis::Action;
use crate::ir::K;
use crate::plan::Pass;
use crate::schedule::cost;
use crate::schedule::draft::Task;

const LEVELS_PER_PASS: [i64; 4] = [8, 4, 2, 1];

pub(super) struct Gait {
    /// The levels of a pass.
    pub each: i64,
    /// What is loaded a pass early.
    pub ahead: Vec<Slot>,
}

impl Gait {
    pub fn choose(builder: &Builder, tasks: &[&Task], course: &Course) -> Self {
        let (request, plain) = (builder.planner.request, Self { each: 1, ahead: Vec::new() });
        if request.strategy.lookahead == 0 || !builder.enables(Pass::LoadAhead) {
            return plain;
        }
        let ahead = streams(builder, tasks, course);
        let words = |slot: &Slot| builder.field(slot.column).dtype.widened().size() as u64 / 4;
        let words: u64 = ahead.iter().map(words).sum();
        let size = |task: &&Task| match task.step.action {
            Action::Assign(..) => cost::code_size(&task.step, &request.target),
            Action::Loop { .. } => request.strategy.tile_code,
        } * (task.demand.len() * builder.columns.tile.len()) as u64;
        let code: u64 = tasks.iter().map(size).sum();

        let suits = |&each: &i64| {
            2 * each <= course.levels.end - course.levels.start
                && (1..=request.strategy.lookahead).contains(&(2 * each as u64 * words))
                && (each == 1 || code * each as u64 <= request.strategy.tile_code)
        };
        LEVELS_PER_PASS.into_iter().find(suits).map_or(plain, |each| Self { each, ahead })
    }
}

/// What every level of every column is sure to load from the device's memory.
fn streams(builder: &Builder, tasks: &[&Task], course: &Course) -> Vec<Slot> {
    let pattern = Pattern::new(&builder.columns.touches(tasks), course.direction);
    let everywhere = builder.interior.with(K, course.levels.clone());
    let is_sure =
        |task: &&Task| task.step.guards.is_empty() && task.step.bounds.contains(everywhere);
    let sure: Vec<_> = tasks.iter().copied().filter(is_sure).collect();
    let reads = builder.columns.touches(&sure).into_iter().filter(|(_, touch)| !touch.writes);
    let slots = reads.filter_map(|(column, touch)| {
        let is_plain = builder.has_levels(column)
            && builder.field(column).data_shape.is_empty()
            && !builder.columns.direct.contains(&column);
        is_plain.then_some(Slot { column, component: 0, level: touch.level?.into() })
    });
    let is_slow = |&slot: &Slot| {
        let source = builder.source(slot, course.levels.clone());
        source.is_some_and(|buffer| !builder.planner.buffers[buffer].home.is_local())
            && pattern.supply(builder, slot) == Supply::Fresh
    };
    BTreeSet::from_iter(slots).into_iter().filter(is_slow).collect()
}
