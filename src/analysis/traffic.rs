//! The least memory traffic of a call, against which its speed is judged.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::flow::Flow;
use super::step::{Stage, Step};
use crate::ir::{BoxSet, Cuboid, FieldId, K, Order};

impl Body {
    /// The bytes of reading each input once and writing each output once.
    pub fn least_traffic(&self) -> u64 {
        let is_argument = |field: FieldId| self.fields[field].is_argument();
        Flow::of_all(&self.fields).traffic(&self.stages, self.domain, is_argument, is_argument)
    }
}

impl Flow<'_> {
    /// The least traffic of `stages`, if these are the fields that come from memory and go to it.
    pub fn traffic(
        mut self,
        stages: &[Stage],
        domain: [i64; 3],
        is_input: impl Fn(FieldId) -> bool,
        is_output: impl Fn(FieldId) -> bool,
    ) -> u64 {
        let fields = self.fields;
        let mut written = FxHashMap::<_, BoxSet>::default();
        let mut require_outputs = |flow: &mut Self, step: &Step| {
            for write in step.writes().filter(|write| is_output(write.field)) {
                let (field, known) =
                    (&fields[write.field], written.entry(write.field).or_default());
                let cells = write.cells(&step.points, field.axes);
                // The flow knows by itself that writing an argument is needed.
                if !field.is_argument() {
                    flow.require(write.field, &cells.without(known));
                }
                known.cover(&cells);
            }
        };
        for stage in stages.iter().rev() {
            if stage.order == Order::Parallel {
                for step in stage.steps.iter().rev() {
                    require_outputs(&mut self, step);
                    let demand = self.demand(step);
                    self.satisfy(step);
                    self.feed(step, &demand);
                }
            } else {
                stage.steps.iter().for_each(|step| require_outputs(&mut self, step));
                self.pull_sweep(stage, |_, _| true);
            }
        }

        let reads = stages.iter().flat_map(|stage| &stage.steps).flat_map(Step::reads);
        let inputs: FxHashSet<_> =
            reads.map(|read| read.field).filter(|&id| is_input(id)).collect();
        let read = inputs.iter().flat_map(|id| self.needed(*id).map(move |(_, cells)| (id, cells)));
        // A computed level may be any, which is taken as those of the domain.
        let bounded = |area: Cuboid| {
            if area.len(K) > Cuboid::FAR / 2 { area.with(K, 0..domain[K]) } else { area }
        };
        let bytes = |(&id, cells): (&FieldId, &BoxSet)| {
            let points = cells.iter().map(bounded).collect::<BoxSet>().volume() as u64;
            points.saturating_mul((fields[id].components() * fields[id].dtype.size()) as u64)
        };
        read.chain(&written).map(bytes).fold(0, u64::saturating_add)
    }
}
