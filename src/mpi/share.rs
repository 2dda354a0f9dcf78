//! The share of a segment that falls to some columns.

use std::collections::BTreeMap;

use super::segments::{Segment, stores};
use crate::analysis::{self, Body, Stage, Step};
use crate::ir::{BoxSet, Cuboid, Diagnostic, ExprKind, FieldId, Fields, K, Level};

/// Cells by field.
pub(super) type Cells = BTreeMap<FieldId, BoxSet>;

impl Step {
    /// Whether it would do something else if all levels were renumbered.
    fn knows_its_level(&self) -> bool {
        let mut knows = false;
        self.walk(&mut |expr| {
            let level = expr.as_read().map(|read| &read.level);
            knows |=
                matches!(expr.kind, ExprKind::Level) || matches!(level, Some(Level::Absolute(_)));
        });
        knows
    }
}

impl Segment {
    /// What stores in the columns of `area` that are not in `hole`, and all that this needs.
    /// `whole` is the body that the segment was cut from.
    pub fn share(
        &self,
        whole: &Body,
        area: Cuboid,
        hole: Option<Cuboid>,
    ) -> Result<Body, Diagnostic> {
        let mut parts = BoxSet::from(area);
        hole.into_iter().for_each(|hole| parts.remove(hole));
        let mut body =
            Body { domain: whole.domain, fields: whole.fields.clone(), stages: Vec::new() };
        for Stage { order, levels, steps: all } in &self.stages {
            let mut steps = Vec::new();
            for step in all {
                if !stores(step, &whole.fields) {
                    steps.push(step.clone());
                    continue;
                }
                // A kernel may store anywhere in the bounds of a step, which are a single box.
                for bounds in parts.iter().filter_map(|part| step.points.within(part).hull()) {
                    steps.push_mut(step.clone()).confine(bounds);
                }
            }
            if !steps.is_empty() {
                body.stages.push(Stage { order: *order, levels: levels.clone(), steps });
            }
        }
        analysis::narrow(&mut body)?;
        body.validate_after("sharing");
        Ok(body)
    }

    /// The level from which the code of the segment counts. The levels of a sweep that look alike
    /// then have one shader.
    pub fn base_level(&self) -> i64 {
        let mut steps = self.stages.iter().flat_map(|stage| &stage.steps);
        self.level.filter(|_| !steps.any(Step::knows_its_level)).unwrap_or(0)
    }

    /// For each write to a stored field, a box round all that any rank changes.
    pub fn writes(&self, fields: &Fields) -> Vec<(FieldId, Cuboid)> {
        let mut writes = Vec::new();
        for step in self.stages.iter().flat_map(|stage| &stage.steps) {
            for write in step.writes().filter(|write| fields[write.field].is_argument()) {
                let hull = write.cells(&step.points, fields[write.field].axes).hull();
                writes.extend(hull.map(|hull| (write.field, hull)));
            }
        }
        writes
    }
}

/// The cells of stored fields that `body` reads.
pub(super) fn reads(body: &Body) -> Cells {
    let mut all = Cells::new();
    for step in body.steps() {
        for read in step.reads().filter(|read| body.fields[read.field].is_argument()) {
            let cells = read.cells(&step.points, body.fields[read.field].axes);
            cells.iter().for_each(|cells| all.entry(read.field).or_default().insert(cells));
        }
    }
    all
}

/// `body` in coordinates that count from `anchor`.
pub(super) fn rebased(mut body: Body, anchor: [i64; 3]) -> Body {
    let by = anchor.map(|at| -at);
    for stage in &mut body.stages {
        stage.levels = stage.levels.start + by[K]..stage.levels.end + by[K];
        stage.steps.iter_mut().for_each(|step| step.relocate(&|cells| cells.shifted(by)));
    }
    body
}
