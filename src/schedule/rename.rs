//! Gives a temporary a new identity wherever it starts afresh, so that reusing a name neither
//! makes a hazard nor lengthens a lifetime.
//!
//! Assumes that the analysis has marked the steps after which nothing reads their target's earlier
//! values. Guarantees that each of those is the first to write its target.

use index_vec::index_vec;

use crate::analysis::{Action, Body};
use crate::ir::ByField;

pub(super) fn run(body: &mut Body) {
    let Body { fields, stages, .. } = body;
    let mut current: ByField<_> = fields.indices().collect();
    let mut written = index_vec![false; fields.len()];
    for step in stages.iter_mut().flat_map(|stage| &mut stage.steps) {
        let target = step.writes().next().map(|write| write.field);
        let restarted = target.filter(|&field| step.starts_afresh && written[field]);
        step.writes().for_each(|write| written[write.field] = true);
        step.rewrite(&mut |access| access.field = current[access.field]);
        if let (Some(field), Action::Assign(target, _)) = (restarted, &mut step.action) {
            current[field] = fields.push(fields[field].clone());
            target.field = current[field];
            step.list_touches();
        }
    }
}
