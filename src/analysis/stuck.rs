//! Finds `while` loops that cannot end outside the domain.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::step::{Action, Step};
use crate::ir::{Cuboid, Expr, FieldId, Span};

/// A loop that also runs in the halo, where the argument that it tests is never written.
#[derive(Debug)]
pub(crate) struct StuckLoop {
    pub span: Span,
    pub argument: FieldId,
}

pub(super) fn loops(body: &Body) -> Vec<StuckLoop> {
    let domain = Cuboid::of_size(body.domain);
    let mut found = Vec::new();
    for step in body.steps().filter(|step| step.points.iter().any(|x| !domain.contains(x))) {
        search(body, step, &mut found);
    }
    found
}

fn search(body: &Body, step: &Step, found: &mut Vec<StuckLoop>) {
    let Action::Loop { head, condition, body: inside, .. } = &step.action else { return };
    head.iter().chain(inside).for_each(|inner| search(body, inner, found));

    let mut sources = FxHashMap::default();
    note_sources(step, &mut sources);
    let (mut pending, mut tested) = (Vec::new(), FxHashSet::default());
    condition.walk(&mut |expr: &Expr| pending.extend(expr.as_read().map(|read| read.field)));
    while let Some(field) = pending.pop() {
        if tested.insert(field) {
            pending.extend(sources.get(&field).into_iter().flatten());
        }
    }
    let mut written = step.writes().map(|write| write.field);
    let argument =
        written.find(|&field| body.fields[field].is_argument() && tested.contains(&field));
    found.extend(argument.map(|argument| StuckLoop { span: step.span, argument }));
}

/// Adds, for each field that `step` writes, the fields that go into it.
fn note_sources(step: &Step, sources: &mut FxHashMap<FieldId, Vec<FieldId>>) {
    match &step.action {
        Action::Assign(target, _) => {
            sources.entry(target.field).or_default().extend(step.reads().map(|read| read.field));
        }
        Action::Loop { head, body, .. } => {
            head.iter().chain(body).for_each(|inner| note_sources(inner, sources));
        }
    }
}
