//! The last resort for a sweep whose columns exchange values: dispatches for every level.

use rustc_hash::FxHashMap;

use super::draft::{Draft, Phase, Task, Unit};
use super::separate;
use crate::analysis::{Stage, Step, Touch};
use crate::ir::*;

/// Whether on some level `read` sees another column's element that `write` stores.
fn crosses(read: &Touch, write: &Touch) -> bool {
    let plane =
        |touch: &Touch| touch.bounds.shifted([touch.offset[I].into(), touch.offset[J].into(), 0]);
    read.field == write.field
        && read.is_sideways()
        && read.level.zip(write.level).is_none_or(|(a, b)| a == b)
        && plane(read).overlaps(plane(write))
}

/// The kernels for one level of `stage`. `wanted` is what later kernels read, and grows.
pub(super) fn phase(
    stage: &Stage,
    fields: &mut Vec<Field>,
    wanted: &mut FxHashMap<FieldId, BoxSet>,
) -> Phase {
    let steps = separate::separate(stage.steps.clone(), fields, Touch::is_sideways);
    let exchange = steps.iter().flat_map(Step::reads).find(|read| {
        read.is_sideways()
            && steps.iter().flat_map(Step::writes).any(|write| write.field == read.field)
    });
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
    let mut touched = FxHashMap::<FieldId, Vec<Touch>>::default();
    for step in steps {
        let conflict = step.touches.iter().find(|new| {
            let mut earlier = touched.get(&new.field).into_iter().flatten();
            earlier.any(|old| old.writes && crosses(new, old) || new.writes && crosses(old, new))
        });
        if let Some(touch) = conflict {
            let reason = format!(
                "`{}` is both written and read at an offset on one level",
                fields[touch.field].name
            );
            kernels.push((Some((step.span, reason)), Vec::new()));
            touched.clear();
        }
        step.touches.iter().for_each(|touch| touched.entry(touch.field).or_default().push(*touch));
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
