//! Takes the steps through a box.
//!
//! A step that walked along its columns would use a fraction of each cache line, and wait for every
//! level's result. So a sweep is turned inside out: each level takes all steps of the strip, and
//! what a step keeps for the next level, or for the code after the sweep, waits in rows.

use std::ops::Range;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use naga::Scalar;

use super::affine::Term;
use super::generator::{Counter, Generator, Held, Setting};
use super::values::scalar;
use crate::backend::cpu::lanes::{Binary, Comparison, Lanes, Stability};
use crate::ir::{I, J, K};
use crate::plan::{Loop, LoopKind, Statement};

/// The first coordinate along an axis, and the one after the last.
type Span = [Value; 2];

/// A loop over levels, or over the steps of a series.
fn as_sweep(statement: &Statement) -> Option<(&Loop, &[Statement])> {
    match statement {
        Statement::Loop(
            Loop { kind: LoopKind::While { .. } | LoopKind::Bounded { .. }, .. },
            _,
        ) => None,
        Statement::Loop(header, body) => Some((header, body)),
        _ => None,
    }
}

/// The first of `levels` in this `direction`, and the one after the last.
fn ends(levels: &Range<i64>, direction: i64) -> [i64; 2] {
    if direction > 0 { [levels.start, levels.end] } else { [levels.end - 1, levels.start - 1] }
}

fn before(direction: i64) -> IntCC {
    if direction > 0 { IntCC::SignedLessThan } else { IntCC::SignedGreaterThan }
}

impl Generator<'_, '_> {
    /// `bounds` points to the box's start and its end.
    pub(super) fn over_box(&mut self, bounds: Value) {
        let Setting { points, rows, lanes, .. } = self.setting;
        let [along_i, along_j, along_k] = [I, J, K].map(|axis| {
            let word = |at| (bounds, 8 * at as i32);
            [axis, 3 + axis]
                .map(|at| self.builder.function.load(types::I64, word(at), Stability::Stable))
        });
        self.count(along_j, rows, |this, value| {
            let last = points.start[J] + (points.len(J) - 1) / rows * rows;
            this.counters.insert(Term::Axis(J), Counter { value, range: points.start[J]..=last });
            this.count(along_k, 1, |this, value| {
                let range = points.start[K]..=points.end[K] - 1;
                this.counters.insert(Term::Axis(K), Counter { value, range });
                match points.len(I) <= lanes {
                    true => this.steps(along_i, |this| this.block(&this.code.body)),
                    false => this.over_strip(along_i),
                }
            });
        });
    }

    /// A loop whose `span` is not empty.
    fn count(&mut self, [first, end]: Span, stride: i64, pass: impl FnOnce(&mut Self, Value)) {
        let counter = self.builder.function.open_loop(&[first])[0];
        pass(self, counter);
        let function = &mut self.builder.function;
        let next = function.pure().iadd_imm_s(counter, stride);
        let again = function.pure().icmp(before(stride), next, end);
        function.close_loop(again, &[next]);
    }

    fn steps(&mut self, span: Span, step: impl FnOnce(&mut Self)) {
        let Setting { points, lanes, is_even, strip, .. } = self.setting;
        self.count(span, lanes, |this, due| {
            let function = &mut this.builder.function;
            let value = function.pure().isub(due, span[0]);
            this.counters.insert(Term::Column, Counter { value, range: 0..=strip - 1 });

            let mut value = due;
            if !is_even {
                let earliest = function.pure().iconst(types::I64, points.start[I]);
                let latest = function.pure().iadd_imm_s(span[1], -lanes);
                let latest = function.pure().smax(latest, earliest);
                value = function.pure().smin(due, latest);
            }
            let range = points.start[I]..=points.start[I] + points.len(I).max(lanes) - 1;
            this.counters.insert(Term::Axis(I), Counter { value, range });
            this.rest_of_row = [due, span[1]];
            step(this);
        });
    }

    /// The lanes that are the current step's own.
    pub(super) fn own_lanes(&mut self) -> Lanes {
        if self.setting.is_even {
            return Lanes::truth(true);
        }
        let i = self.sum(&Term::Axis(I).into());
        let [due, end] = self.rest_of_row.map(|bound| {
            let bound = self.builder.function.pure().ireduce(types::I32, bound);
            self.builder.splat(Scalar::I32, bound)
        });
        let is_due = self.builder.compare(Comparison::LessEqual, &due, &i);
        let exists = self.builder.compare(Comparison::Less, &i, &end);
        self.builder.binary(Binary::And, &is_due, &exists)
    }

    /// A test of whether all of them are, unless that is always so.
    pub(super) fn owns_all_lanes(&mut self) -> Option<Value> {
        let ([due, end], function) = (self.rest_of_row, &mut self.builder.function);
        let latest = function.pure().iadd_imm_s(end, -self.setting.lanes);
        (!self.setting.is_even)
            .then(|| function.pure().icmp(IntCC::SignedLessThanOrEqual, due, latest))
    }

    fn over_strip(&mut self, span: Span) {
        let neither_sweeps = |a: &Statement, b: &Statement| as_sweep(a).or(as_sweep(b)).is_none();
        for piece in self.code.body.chunk_by(neither_sweeps) {
            match as_sweep(&piece[0]) {
                Some((header, body)) => self.sweep(span, header, body),
                None => self.steps(span, |this| this.piece(piece)),
            }
        }
    }

    /// The statements between two sweeps.
    fn piece(&mut self, statements: &[Statement]) {
        self.block(statements);
        for id in self.uses.escaping(statements) {
            if let Some(value) = self.local(id) {
                let row = self.row(value.scalar);
                self.store_row(row, &value);
                self.held[id] = Some(Held::Row(row));
            }
        }
    }

    /// Within the [levels](crate::plan::Code::levels) of the loop, whatever a scalar says.
    fn span_of(&mut self, header: &Loop) -> Span {
        let (levels, direction) = self.code.levels(header);
        let [first, end] =
            ends(&levels, direction).map(|k| self.builder.function.pure().iconst(types::I64, k));
        let LoopKind::Series { count, .. } = header.kind else { return [first, end] };
        let count = self.value(count);
        let count = self.builder.lane(&count, 0);
        let count = self.builder.function.pure().sextend(types::I64, count);
        [first, self.builder.function.pure().smin(count, end)]
    }

    fn sweep(&mut self, span: Span, header: &Loop, body: &[Statement]) {
        let carried = &header.carried[1..];
        let rows: Vec<_> =
            carried.iter().map(|it| self.row(scalar(self.code.values[it.value].dtype))).collect();
        let keep = |this: &mut Self, values: Vec<Lanes>| {
            rows.iter().zip(&values).for_each(|(&row, value)| this.store_row(row, value));
        };
        if !carried.is_empty() {
            self.steps(span, |this| {
                let firsts = carried.iter().map(|it| this.value(it.first)).collect();
                keep(this, firsts);
            });
        }
        for (it, &row) in carried.iter().zip(&rows) {
            self.held[it.value] = Some(Held::Row(row));
        }
        let ((levels, direction), bounds) = (self.code.levels(header), self.span_of(header));
        self.count(bounds, direction, |this, value| {
            let level = Counter { value, range: levels.start..=levels.end - 1 };
            this.counters.insert(Term::Value(header.carried[0].value), level);
            this.steps(span, |this| {
                this.block(body);
                let nexts = carried.iter().map(|it| this.value(it.next)).collect();
                keep(this, nexts);
            });
        });
        self.end_levels(header);
    }

    /// A loop over levels within one step.
    pub(super) fn walk(&mut self, header: &Loop, body: &[Statement]) {
        let (carried, (levels, direction)) = (&header.carried[1..], self.code.levels(header));
        let [first, end] = self.span_of(header);
        let firsts: Vec<_> = carried.iter().map(|it| self.first(it)).collect();
        let (counters, values) = self.builder.open_loop(&[first], &firsts);
        let level = Counter { value: counters[0], range: levels.start..=levels.end - 1 };
        self.counters.insert(Term::Value(header.carried[0].value), level);
        self.hold(carried.iter().map(|it| it.value), values.clone());
        self.block(body);

        let nexts: Vec<_> = carried.iter().map(|it| self.value(it.next)).collect();
        let next = self.builder.function.pure().iadd_imm_s(counters[0], direction);
        let again = self.builder.function.pure().icmp(before(direction), next, end);
        let finals = self.builder.close_loop(again, &[next], &values, &nexts);
        self.hold(carried.iter().map(|it| it.value), finals);
        self.end_levels(header);
    }

    fn end_levels(&mut self, header: &Loop) {
        let (level, (levels, direction)) = (header.carried[0].value, self.code.levels(header));
        self.counters.remove(&Term::Value(level));
        self.hold([level], [Lanes::index(ends(&levels, direction)[1] as i32)]);
    }
}
