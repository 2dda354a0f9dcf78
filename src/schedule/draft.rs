//! A kernel before it has code: which steps it runs, and at which offsets.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::{Demand, Offset, Step, Touch};
use crate::ir::{BoxSet, FieldId, I, J, Order, Span};

/// A step, and the offsets from an invocation's own point at which it runs.
pub(super) struct Task {
    pub step: Step,
    pub demand: Demand,
}

impl Task {
    pub fn unreplicated(step: Step) -> Self {
        Self { demand: step.points.clone().into(), step }
    }

    /// Every access at every offset, with the field and the offset that it reaches.
    pub fn accesses(&self) -> impl Iterator<Item = ((FieldId, Offset), &Touch)> {
        self.demand.offsets().flat_map(|at| {
            let column = move |touch: &Touch| {
                (touch.field, [I, J].map(|axis| at[axis] + touch.offset[axis]))
            };
            self.step.touches.iter().map(move |touch| (column(touch), touch))
        })
    }
}

/// What cannot be cut in two: one step of a PARALLEL stage, or a whole sweep.
pub(super) struct Unit {
    pub order: Order,
    pub levels: Range<i64>,
    pub tasks: Vec<Task>,
}

/// Where and why a kernel is not part of the one before it.
pub(super) type Cut = (Span, String);

#[derive(Default)]
pub(super) struct Draft {
    pub units: Vec<Unit>,
    /// The fields that it must leave in memory.
    pub outputs: BTreeSet<FieldId>,
    /// Reads at these offsets take the old values from a snapshot.
    pub snapshots: FxHashMap<(FieldId, Offset), FieldId>,
    pub cut: Option<Cut>,
    /// Whether it runs one level, given when it is dispatched.
    pub single_level: bool,
}

impl Draft {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.units.iter().flat_map(|unit| &unit.tasks)
    }

    /// The points that need an invocation.
    pub fn points(&self) -> BoxSet {
        let mut points = BoxSet::default();
        for task in self
            .tasks()
            .filter(|task| task.step.writes().any(|write| self.outputs.contains(&write.field)))
        {
            task.demand.get([0, 0]).into_iter().for_each(|own| points.cover(own));
        }
        points
    }
}

/// The order of a sweep, and its levels.
pub(super) type Levels = (Order, Range<i64>);

/// Kernels that run once, or in turn on each level of a sweep.
pub(super) struct Phase {
    pub drafts: Vec<Draft>,
    pub sweep: Option<Levels>,
}
