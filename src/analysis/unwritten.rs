//! Finds temporaries that can be read where nothing wrote them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;
use crate::ir::*;

/// The outcomes of the enclosing branches, outermost first.
type Path = Vec<(FieldId, bool)>;

/// For each temporary and path, the elements that are certainly written if the path is taken.
#[derive(Default)]
struct Written(FxHashMap<(FieldId, Path), BoxSet>);

impl Written {
    fn add(&mut self, field: FieldId, mut path: Path, mut cells: BoxSet) {
        // What both branches write is written whatever the condition.
        while !cells.is_empty() {
            self.0.entry((field, path.clone())).or_default().cover(&cells);
            let Some((mask, outcome)) = path.pop() else { break };
            let sibling = [path.as_slice(), &[(mask, !outcome)]].concat();
            cells = self
                .0
                .get(&(field, sibling))
                .map(|other| other.intersection(&cells))
                .unwrap_or_default();
        }
    }

    fn missing(&self, field: FieldId, path: &[(FieldId, bool)], cells: BoxSet) -> BoxSet {
        let known =
            (0..=path.len()).filter_map(|depth| self.0.get(&(field, path[..depth].to_vec())));
        known.fold(cells, |cells, written| cells.without(written))
    }
}

struct Checker<'a> {
    body: &'a Body,
    written: Written,
    /// What the sweep being checked has written by the end of a level.
    by_sweep: Written,
    direction: i32,
    checking: bool,
    warned: FxHashSet<Span>,
    warnings: Vec<Diagnostic>,
}

pub(super) fn warnings(body: &Body) -> Vec<Diagnostic> {
    let mut checker = Checker {
        body,
        written: Written::default(),
        by_sweep: Written::default(),
        direction: 0,
        checking: false,
        warned: FxHashSet::default(),
        warnings: Vec::new(),
    };
    for stage in &body.stages {
        checker.direction = stage.order.direction();
        for checking in [false, true].into_iter().skip(usize::from(checker.direction == 0)) {
            checker.checking = checking;
            stage.steps.iter().for_each(|step| checker.step(step, &step.points, &[]));
        }
    }
    checker.warnings
}

impl Checker<'_> {
    fn step(&mut self, step: &Step, points: &BoxSet, outer: &[(FieldId, bool)]) {
        let guards = step.guards.iter().map(|guard| (guard.mask, guard.expected));
        let mut path: Path = outer.iter().copied().chain(guards).collect();
        match &step.action {
            Action::Assign(target, _) => {
                step.reads().for_each(|read| self.read(read, points, &path));
                let field = &self.body.fields[target.field];
                for write in step.writes().filter(|_| field.role == Role::Temporary) {
                    let written =
                        if self.checking { &mut self.written } else { &mut self.by_sweep };
                    written.add(
                        write.field,
                        path.clone(),
                        write.cells(&step.bounds.into(), field.axes),
                    );
                }
            }
            Action::Loop { head, condition, body } => {
                head.iter().for_each(|inner| self.step(inner, points, &path));
                let test = Action::Assign(Access::here(0, step.span), condition.clone());
                let test = Step::new(test, Vec::new(), step.bounds, step.span);
                test.reads().for_each(|read| self.read(read, points, &path));
                // The body may never run, like a branch whose sibling is empty.
                path.push((FieldId::MAX - step.span.start as usize, true));
                body.iter().for_each(|inner| self.step(inner, points, &path));
            }
        }
    }

    fn read(&mut self, read: &Touch, points: &BoxSet, path: &[(FieldId, bool)]) {
        let field = &self.body.fields[read.field];
        let Some(level) = read.level.filter(|_| self.checking && field.role == Role::Temporary)
        else {
            return;
        };
        // The conditions at this point say nothing about another.
        let path = if read.is_sideways() || level != 0 { &[] } else { path };
        let mut missing = self.written.missing(read.field, path, read.cells(points, field.axes));
        if field.axes.has(K) && !missing.is_empty() && self.direction != 0 {
            // The first level of a sweep has nothing behind it, but the others have.
            let first =
                if self.direction > 0 { read.bounds.start[K] } else { read.bounds.end[K] - 1 };
            let opening =
                Cuboid::ALL.with(K, first + i64::from(level)..first + i64::from(level) + 1);
            if !missing.overlaps(opening) || level * self.direction < 0 {
                missing = self.by_sweep.missing(read.field, &[], missing);
            }
        }
        if !missing.is_empty() && self.warned.insert(field.span) {
            let message =
                format!("the temporary `{}` can be read where nothing has written it", field.name);
            let remedy = "its value there is undefined; assign it in every branch, \
                region and interval, or give it a value first";
            self.warnings.push(
                Diagnostic::warning(read.span, message)
                    .label(field.span, "first assigned here")
                    .note(remedy),
            );
        }
    }
}
