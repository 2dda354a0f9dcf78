//! The least memory traffic of a call, against which its speed is judged.

use super::*;
use crate::ir::*;

impl Body {
    /// The bytes of reading each input once and writing each output once.
    pub fn least_traffic(&self) -> u64 {
        let is_argument = |field: FieldId| self.fields[field].is_argument();
        self.traffic(is_argument, is_argument)
    }

    /// The same, if these are the fields that come from memory and go to it.
    pub fn traffic(
        &self,
        is_input: impl Fn(FieldId) -> bool,
        is_output: impl Fn(FieldId) -> bool,
    ) -> u64 {
        let all = vec![true; self.fields.len()];
        let mut flow = Flow::new(&self.fields, &all);
        let mut written = vec![BoxSet::default(); self.fields.len()];
        for (stage, steps) in self.units().collect::<Vec<_>>().into_iter().rev() {
            for step in steps {
                for write in step.writes().filter(|write| is_output(write.field)) {
                    let field = &self.fields[write.field];
                    let cells = write.cells(&step.points, field.axes);
                    // The flow knows by itself that writing an argument is needed.
                    if !field.is_argument() {
                        flow.require(write.field, &cells.without(&written[write.field]));
                    }
                    written[write.field].cover(&cells);
                }
            }
            if stage.order == Order::Parallel {
                let demand = flow.demand(&steps[0]);
                flow.satisfy(&steps[0]);
                flow.feed(&steps[0], &demand);
            } else {
                flow.pull_sweep(stage, |_, _| true);
            }
        }
        // A computed level may be any, which is taken as those of the domain.
        let bounded = |area: Cuboid| {
            if area.len(K) > Cuboid::FAR / 2 { area.with(K, 0..self.domain[K]) } else { area }
        };
        let bytes = |(id, field): (FieldId, &Field)| {
            let read = flow.needed(id).filter(|_| is_input(id)).map(|(_, cells)| cells);
            let points = read
                .chain([&written[id]])
                .map(|cells| cells.iter().map(bounded).collect::<BoxSet>().volume() as u64);
            points
                .fold(0, u64::saturating_add)
                .saturating_mul((field.components() * field.dtype.size()) as u64)
        };
        self.fields.iter().enumerate().map(bytes).fold(0, u64::saturating_add)
    }
}
