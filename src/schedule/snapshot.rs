//! Copies the old values that a kernel would overwrite before its other invocations read them.
//!
//! Assumes that the hazards are all that the kernel has. Guarantees that, after the kernel that
//! takes the snapshots, no invocation reads an element that another one stores.

use super::components::ComponentsRead;
use super::draft::{Draft, Task, Unit};
use super::planner::Boxes;
use crate::analysis::{Action, Offset, Step};
use crate::ir::{Access, BoxSet, Expr, Field, FieldId, Fields, K, Order, Role};

/// Old values that a kernel reads at an offset and also overwrites.
pub(super) struct Hazard {
    pub field: FieldId,
    pub offset: Offset,
    pub cells: BoxSet,
}

/// Redirects the hazardous reads of `draft`, which are sorted by field, and returns the kernel that
/// takes the snapshots.
pub(super) fn take(
    hazards: Vec<Hazard>,
    draft: &mut Draft,
    fields: &mut Fields,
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
        draft.snapshots.insert((field, offset), fields.next_idx() + index);
    }

    let read = ComponentsRead::by(draft, fields);
    let mut copier = Draft { cut: draft.cut.take(), ..<_>::default() };
    for (source, cells) in snapshots {
        let (original, copy, hull) = (fields[source].clone(), fields.next_idx(), cells.hull()?);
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
