//! Gives a temporary a new identity wherever it starts afresh, so that reusing a name neither
//! makes a hazard nor lengthens a lifetime.

use crate::analysis::{Action, Body};

pub(super) fn run(body: &mut Body) {
    let Body { fields, stages, .. } = body;
    let mut current: Vec<_> = (0..fields.len()).collect();
    let mut written = vec![false; fields.len()];
    for step in stages.iter_mut().flat_map(|stage| &mut stage.steps) {
        let target = step.writes().next().map(|write| write.field);
        let restarted = target.filter(|&field| step.starts_afresh && written[field]);
        step.writes().for_each(|write| written[write.field] = true);
        step.rewrite(&mut |access| access.field = current[access.field]);
        if let (Some(field), Action::Assign(target, _)) = (restarted, &mut step.action) {
            fields.push(fields[field].clone());
            current[field] = fields.len() - 1;
            target.field = current[field];
            step.list_touches();
        }
    }
}
