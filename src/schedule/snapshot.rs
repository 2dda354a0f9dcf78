//! Copies the old values that a kernel would overwrite before its other invocations read them.

use super::Boxes;
use super::components::ComponentsRead;
use super::draft::{Draft, Task, Unit};
use super::group::Hazard;
use crate::analysis::{Action, Step};
use crate::ir::*;

/// Redirects the hazardous reads of `draft`, which are sorted by field, and returns the kernel that
/// takes the snapshots.
pub(super) fn take(
    hazards: Vec<Hazard>,
    draft: &mut Draft,
    fields: &mut Vec<Field>,
    boxes: &mut Boxes,
) -> Option<Draft> {
    let first = hazards.first()?.field;
    let writer =
        draft.tasks().find(|task| task.step.writes().any(|write| write.field == first))?.step.span;

    // Reads of one field share a snapshot where they overlap; opposite edges each get their own.
    let mut snapshots: Vec<(FieldId, BoxSet)> = Vec::new();
    for Hazard { field, offset, cells } in hazards {
        let cells = cells.within(boxes[&field]);
        let Some(hull) = cells.hull() else { continue };
        let mut own = snapshots.partition_point(|(source, _)| *source < field)..snapshots.len();
        let shared = own.find(|&index| snapshots[index].1.overlaps(hull));
        let index = shared.unwrap_or(snapshots.len());
        snapshots.resize(snapshots.len().max(index + 1), (field, BoxSet::default()));
        snapshots[index].1.cover(&cells);
        draft.snapshots.insert((field, offset), fields.len() + index);
    }

    let read = ComponentsRead::by(draft, fields);
    let mut copier = Draft { cut: draft.cut.take(), ..<_>::default() };
    for (source, cells) in snapshots {
        let (original, copy, hull) = (fields[source].clone(), fields.len(), cells.hull()?);
        let component = |flat| {
            let access = |field| Access::here(field, writer).component(&original.data_shape, flat);
            let action = Action::Assign(access(copy), Expr::read(access(source), original.dtype));
            Task::unreplicated(Step {
                points: cells.with(K, hull.range(K)),
                ..Step::new(action, Vec::new(), hull, writer)
            })
        };
        let tasks = read.of(source, fields).into_iter().map(component).collect();
        copier.units.push(Unit { order: Order::Forward, levels: hull.range(K), tasks });
        copier.outputs.insert(copy);
        boxes.insert(copy, hull);
        fields.push(Field {
            name: format!("old_{}", original.name),
            role: Role::Internal,
            ..original
        });
    }
    let reason = format!(
        "`{}` is both overwritten and read at an offset, so the part that is read is copied first",
        fields[first].name
    );
    draft.cut = Some((writer, reason));
    Some(copier)
}
