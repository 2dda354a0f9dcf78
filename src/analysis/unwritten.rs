//! Finds temporaries that can be read where nothing wrote them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::conditions::{Conditions, Fact, Facts};
use super::step::{Action, Step, Touch};
use crate::ir::{
    Access, BoxSet, Cuboid, Diagnostic, Expr, ExprKind, FieldId, Fields, K, Op, Role, Span,
};

/// Elements that are certainly written wherever some facts hold.
struct Write {
    facts: Vec<Fact>,
    cells: BoxSet,
}

/// By the temporary, and the last of the facts.
#[derive(Default)]
struct Written(FxHashMap<(FieldId, Option<Fact>), Vec<Write>>);

impl Written {
    /// Of the writes under one last fact only the latest count, which keeps the check linear.
    const RECENT: usize = 16;

    /// What is written under `last` and some of the facts that hold.
    fn under(
        &self,
        field: FieldId,
        last: Option<Fact>,
        holds: impl Fn(&Fact) -> bool,
    ) -> impl Iterator<Item = &BoxSet> {
        let recent = self.0.get(&(field, last)).into_iter().flatten().rev().take(Self::RECENT);
        recent.filter(move |write| write.facts.iter().all(&holds)).map(|write| &write.cells)
    }

    fn add(&mut self, field: FieldId, facts: &[Fact], mut cells: BoxSet) {
        let (mut facts, holding) = (facts.to_vec(), FxHashSet::from_iter(facts));
        // What both branches write is written whatever the condition.
        while !cells.is_empty() {
            let last = facts.pop();
            let writes = self.0.entry((field, last)).or_default();
            match writes.last_mut().filter(|write| write.facts == facts) {
                Some(write) => write.cells.cover(&cells),
                None => writes.push(Write { facts: facts.clone(), cells: cells.clone() }),
            }
            let Some((value, outcome)) = last else { break };
            let mut otherwise = BoxSet::default();
            self.under(field, Some((value, !outcome)), |fact| holding.contains(fact))
                .for_each(|other| otherwise.cover(other));
            cells = cells.intersection(&otherwise);
        }
    }

    fn missing(&self, field: FieldId, facts: &[Fact], cells: BoxSet) -> BoxSet {
        let without = |cells: BoxSet, written| cells.without(written);
        let cells = self.under(field, None, |_| true).fold(cells, without);
        if cells.is_empty() {
            return cells;
        }
        let holding = FxHashSet::from_iter(facts);
        let under = |&fact| self.under(field, Some(fact), |fact| holding.contains(fact));
        // The innermost writes most often leave nothing missing.
        let mut writes = facts.iter().rev().flat_map(under);
        let rest = |cells, written| Some(without(cells, written)).filter(|rest| !rest.is_empty());
        writes.try_fold(cells, rest).unwrap_or_default()
    }
}

struct Checker<'a> {
    fields: &'a Fields,
    masks: FxHashSet<FieldId>,
    conditions: Conditions,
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
        fields: &body.fields,
        masks: FxHashSet::default(),
        conditions: Conditions::default(),
        written: Written::default(),
        by_sweep: Written::default(),
        direction: 0,
        checking: false,
        warned: FxHashSet::default(),
        warnings: Vec::new(),
    };
    body.steps().for_each(|step| checker.find_masks(step));
    for stage in &body.stages {
        checker.direction = stage.order.direction();
        for checking in [false, true].into_iter().skip(usize::from(checker.direction == 0)) {
            checker.checking = checking;
            stage.steps.iter().for_each(|step| checker.step(step, &step.points, &Facts::NONE));
        }
    }
    checker.warnings
}

/// The part of `bounds` on the levels where `facts` can hold.
fn on_levels(bounds: Cuboid, facts: &Facts) -> Cuboid {
    bounds.with(K, facts.levels.within(bounds.range(K)))
}

impl Checker<'_> {
    fn find_masks(&mut self, step: &Step) {
        self.masks.extend(step.guards.iter().map(|guard| guard.mask));
        if let Action::Loop { head, body, .. } = &step.action {
            head.iter().chain(body).for_each(|inner| self.find_masks(inner));
        }
    }

    fn step(&mut self, step: &Step, points: &BoxSet, outer: &Facts) {
        let mut facts = outer.clone();
        step.guards.iter().filter_map(|x| self.conditions.of_guard(x)).for_each(|x| facts.add(x));
        match &step.action {
            Action::Assign(target, value) => {
                target.indices().chain([value]).for_each(|x| self.expr(x, step, points, &facts));
                let field = &self.fields[target.field];
                if field.role == Role::Temporary {
                    let cells = |bounds| {
                        Touch::new(target, true, bounds).cells(&step.bounds.into(), field.axes)
                    };
                    let written =
                        if self.checking { &mut self.written } else { &mut self.by_sweep };
                    written.add(target.field, &facts.list, cells(on_levels(step.bounds, &facts)));
                    if facts.tests != facts.list {
                        written.add(target.field, &facts.tests, cells(step.bounds));
                    }
                }
                self.conditions.pass(step, self.masks.contains(&target.field));
            }
            Action::Loop { head, condition, body, passes } => {
                head.iter().for_each(|inner| self.step(inner, points, &facts));
                self.expr(condition, step, points, &facts);
                // The body may never run, like a branch whose sibling is empty.
                if passes.most().is_none() {
                    let makes_pass = self.conditions.unknown();
                    facts.list.push(makes_pass);
                    facts.tests.push(makes_pass);
                }
                body.iter().for_each(|inner| self.step(inner, points, &facts));
            }
        }
    }

    fn expr(&mut self, expr: &Expr, step: &Step, points: &BoxSet, facts: &Facts) {
        let mut given = |test: &Expr, outcome: bool, expr: &Expr| {
            let mut facts = facts.clone();
            facts.add(&self.conditions.facts(test, outcome));
            self.expr(expr, step, points, &facts);
        };
        let unconditional = match &expr.kind {
            ExprKind::Apply(Op::Select, operands)
                if let [test, then, otherwise] = &operands[..] =>
            {
                given(test, true, then);
                given(test, false, otherwise);
                1
            }
            ExprKind::Apply(op @ (Op::And | Op::Or), operands) if let [a, b] = &operands[..] => {
                given(a, *op == Op::And, b);
                1
            }
            _ => usize::MAX,
        };
        expr.children().take(unconditional).for_each(|x| self.expr(x, step, points, facts));
        if let Some(read) = expr.as_read() {
            self.read(read, step.bounds, points, facts);
        }
    }

    fn read(&mut self, access: &Access, bounds: Cuboid, points: &BoxSet, facts: &Facts) {
        let field = &self.fields[access.field];
        let is_checked = self.checking && field.role == Role::Temporary;
        let Some(level) = access.level.as_offset().filter(|_| is_checked) else { return };
        let read = Touch::new(access, false, on_levels(bounds, facts));
        // Most conditions at this point say nothing about another.
        let here = [&facts.tests[..], &facts.list].concat();
        let everywhere = self.conditions.uniform(&here);
        let holding = if access.is_here() { &here } else { &everywhere };
        let mut missing = self.written.missing(read.field, holding, read.cells(points, field.axes));
        if field.axes.has(K) && !missing.is_empty() && self.direction != 0 {
            // The first level of a sweep has nothing behind it, but the others have.
            let first =
                if self.direction > 0 { read.bounds.start[K] } else { read.bounds.end[K] - 1 };
            let opening =
                Cuboid::ALL.with(K, first + i64::from(level)..first + i64::from(level) + 1);
            if !missing.overlaps(opening) || level * self.direction < 0 {
                missing = self.by_sweep.missing(read.field, &everywhere, missing);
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
