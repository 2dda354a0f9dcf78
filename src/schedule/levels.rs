//! The last resort for a sweep whose columns exchange values: dispatches for every level.
//!
//! Assumes that each level is finished before the next starts. Guarantees drafts that recompute
//! nothing, and in none of which a column reads what another stores on the same level.

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, Phase, Task, Unit};
use super::separate;
use crate::analysis::{Stage, Step, Touch};
use crate::ir::{BoxSet, Cuboid, FieldId, Fields, I, J, K};

/// The K offset of a touch, and the elements of the plane that it can reach.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Footprint(Option<i32>, Cuboid);

impl Footprint {
    fn of(touch: &Touch) -> Self {
        let shift = [touch.offset[I].into(), touch.offset[J].into(), 0];
        Self(touch.level, touch.bounds.shifted(shift))
    }

    fn meets(self, other: Self) -> bool {
        self.0.zip(other.0).is_none_or(|(a, b)| a == b) && self.1.overlaps(other.1)
    }
}

/// The touches of one field by a kernel that can concern other columns.
#[derive(Default)]
struct Exposure {
    writes: FxHashSet<Footprint>,
    sideways: FxHashSet<Footprint>,
}

impl Exposure {
    fn add(&mut self, touch: &Touch) {
        self.writes.extend(touch.writes.then(|| Footprint::of(touch)));
        self.sideways.extend(touch.is_sideways().then(|| Footprint::of(touch)));
    }

    /// Whether, with `touch`, on some level a column sees an element that another one stores.
    fn crosses(&self, touch: &Touch) -> bool {
        let meets = |others: &FxHashSet<_>| others.iter().any(|&x| Footprint::of(touch).meets(x));
        touch.is_sideways() && meets(&self.writes) || touch.writes && meets(&self.sideways)
    }
}

/// The kernels for one level of `stage`. `wanted` is what later kernels read, and grows.
pub(super) fn phase(
    stage: &Stage,
    fields: &mut Fields,
    wanted: &mut FxHashMap<FieldId, BoxSet>,
) -> Phase {
    let steps = separate::separate(stage.steps.clone(), fields, Touch::is_sideways);
    let written: FxHashSet<_> = steps.iter().flat_map(Step::writes).map(|x| x.field).collect();
    let is_exchange = |read: &&Touch| read.is_sideways() && written.contains(&read.field);
    let exchange = steps.iter().flat_map(Step::reads).find(is_exchange);
    let reason = |touch: &Touch| {
        (
            touch.span,
            format!(
                "columns exchange `{}` in a sweep, so it runs level by level",
                fields[touch.field].name
            ),
        )
    };
    let mut kernels = vec![(exchange.map(reason), Vec::<Step>::new())];
    let mut touched = FxHashMap::<FieldId, Exposure>::default();
    for step in steps {
        let crosses = |new: &&Touch| touched.get(&new.field).is_some_and(|old| old.crosses(new));
        if let Some(touch) = step.touches.iter().find(crosses) {
            let reason = format!(
                "`{}` is both written and read at an offset on one level",
                fields[touch.field].name
            );
            kernels.push((Some((step.span, reason)), Vec::new()));
            touched.clear();
        }
        step.touches.iter().for_each(|touch| touched.entry(touch.field).or_default().add(touch));
        kernels.last_mut().into_iter().for_each(|kernel| kernel.1.push(step.clone()));
    }

    // A temporary stays in registers only if one kernel has it to itself, at one point.
    let mut owners = FxHashMap::default();
    for (index, (_, steps)) in kernels.iter().enumerate() {
        for touch in steps.iter().flat_map(|step| &step.touches) {
            let field = &fields[touch.field];
            let is_local =
                !field.is_argument() && field.axes.has(K) && !wanted.contains_key(&touch.field);
            let here = touch.level == Some(0) && !touch.is_sideways() && !touch.picks_component;
            let owner = owners.entry(touch.field).or_insert(Some(index));
            *owner = owner.filter(|&owner| owner == index && is_local && here);
        }
    }
    let draft = |(cut, steps): (_, Vec<Step>)| {
        for step in &steps {
            for read in step.reads().filter(|read| !fields[read.field].is_argument()) {
                wanted
                    .entry(read.field)
                    .or_default()
                    .cover(&read.cells(&step.points, fields[read.field].axes));
            }
        }
        let outputs = steps
            .iter()
            .flat_map(Step::writes)
            .map(|write| write.field)
            .filter(|field| owners[field].is_none())
            .collect();
        let tasks = steps.into_iter().map(Task::unreplicated).collect();
        let units = vec![Unit { order: stage.order, levels: stage.levels.clone(), tasks }];
        Draft { units, outputs, cut, single_level: true, ..<_>::default() }
    };
    Phase {
        drafts: kernels.into_iter().map(draft).collect(),
        sweep: Some((stage.order, stage.levels.clone())),
    }
}
