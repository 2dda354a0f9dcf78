//! The least memory traffic of a call, against which its speed is judged.

use super::*;
use crate::ir::*;

impl Body {
    /// The bytes of reading each input once and writing each output once.
    pub fn least_traffic(&self) -> u64 {
        let all = vec![true; self.fields.len()];
        let (mut flow, mut written) =
            (Flow::new(&self.fields, &all), vec![BoxSet::default(); self.fields.len()]);
        for (stage, steps) in self.units().collect::<Vec<_>>().into_iter().rev() {
            if stage.order == Order::Parallel {
                let demand = flow.demand(&steps[0]);
                flow.satisfy(&steps[0]);
                flow.feed(&steps[0], &demand);
            } else {
                flow.pull_sweep(stage, |_, _| true);
            }
            for (step, write) in
                steps.iter().flat_map(|step| step.writes().map(move |write| (step, write)))
            {
                written[write.field]
                    .cover(&write.cells(&step.points, self.fields[write.field].axes));
            }
        }
        // A computed level may be any, which is taken as those of the domain.
        let bounded = |area: Cuboid| {
            if area.len(K) > Cuboid::FAR / 2 { area.with(K, 0..self.domain[K]) } else { area }
        };
        let bytes = |(id, field): (FieldId, &Field)| {
            let sets = flow.needed(id).map(|(_, cells)| cells).chain([&written[id]]);
            let points =
                sets.map(|cells| cells.iter().map(bounded).collect::<BoxSet>().volume() as u64);
            points
                .fold(0, u64::saturating_add)
                .saturating_mul((field.components() * field.dtype.size()) as u64)
        };
        self.fields
            .iter()
            .enumerate()
            .filter(|(_, field)| field.is_argument())
            .map(bytes)
            .fold(0, u64::saturating_add)
    }
}
