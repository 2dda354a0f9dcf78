//! Evaluates steps for one level.

mod repeat;

use std::ops::Range;

use super::builder::Builder;
use super::columns::{ColumnId, Slot};
use super::memory::Element;
use super::registers::Frame;
use crate::analysis::{Action, Offset, Step};
use crate::ir::{Access, BoxSet, DType, Expr, ExprKind, I, J, K, Level, Op};
use crate::plan::{Instruction, Test, ValueId};
use crate::schedule::components;
use crate::schedule::draft::Task;

/// Runs `tasks` on the level of `frame`.
pub(super) fn run(builder: &mut Builder, frame: &mut Frame, tasks: &[&Task]) {
    Evaluator { builder, frame, while_depth: 0 }.run(tasks);
}

struct Evaluator<'e, 'a, 'p, 'h> {
    builder: &'e mut Builder<'a, 'p>,
    frame: &'e mut Frame<'h>,
    /// The loops around the current step that may never end.
    while_depth: usize,
}

/// The point for which a step is evaluated.
#[derive(Clone, Copy)]
struct Replica {
    /// The point of the tile, from its first.
    owner: Offset,
    /// From that point.
    at: Offset,
}

/// The effect of an assignment, once all that it reads is known.
enum Write {
    Register { slot: Slot, value: ValueId, path: Vec<Test> },
    Memory { column: ColumnId, element: Element, value: ValueId, condition: ValueId },
}

impl Replica {
    fn offset(self) -> Offset {
        [I, J].map(|axis| self.owner[axis] + self.at[axis])
    }

    fn shift(self) -> [i64; 3] {
        [self.offset()[I].into(), self.offset()[J].into(), 0]
    }
}

impl Evaluator<'_, '_, '_, '_> {
    fn run(&mut self, tasks: &[&Task]) {
        for Task { step, demand } in tasks {
            let mut writes = Vec::new();
            for owner in self.builder.columns.tile.clone() {
                for (at, points) in demand.iter() {
                    let replica = Replica { owner, at };
                    let is_loop = matches!(step.action, Action::Loop { .. });
                    // Elsewhere the inputs of a loop are garbage, on which it might never end.
                    let path =
                        Vec::from_iter(is_loop.then(|| (self.needed(replica, points), true)));
                    writes.extend(self.evaluate(step, replica, path));
                }
            }
            // A statement reads everything before it stores, also what its other replicas store.
            writes.into_iter().for_each(|write| self.perform(write));
        }
    }

    fn needed(&mut self, replica: Replica, points: &BoxSet) -> ValueId {
        let in_plane = self.builder.inside_any(replica.offset(), points.iter());
        let on_level = self.builder.graph.between(self.frame.k, self.frame.levels.clone());
        let needed = self.builder.graph.binary(Op::And, on_level, in_plane);
        self.builder.graph.name(needed, "needed")
    }

    /// Runs `step` where `path` passes.
    fn step(&mut self, step: &Step, replica: Replica, path: Vec<Test>) {
        if let Some(write) = self.evaluate(step, replica, path) {
            self.perform(write);
        }
    }

    /// Like [`Self::step`], but leaves the write of an assignment to the caller.
    fn evaluate(&mut self, step: &Step, replica: Replica, mut path: Vec<Test>) -> Option<Write> {
        self.builder.graph.comment = Some(self.builder.planner.comment(step.span));
        let (levels, own) = (&self.frame.levels, step.bounds.range(K));
        let on_level = match own.start <= levels.start && levels.end <= own.end {
            true => self.builder.graph.constant(true),
            false => self.builder.graph.between(self.frame.k, own),
        };
        path.push((self.builder.graph.name(on_level, "in_interval"), true));
        if !step
            .bounds
            .overlaps(self.builder.interior.shifted(replica.shift()).with(K, step.bounds.range(K)))
        {
            let in_interior = self.builder.inside([0, 0], self.builder.interior);
            path.push((self.builder.graph.name(in_interior, "in_interior"), false));
        }
        let in_region = self.builder.inside(replica.offset(), step.bounds);
        path.push((self.builder.graph.name(in_region, "in_region"), true));
        for guard in &step.guards {
            let mask = self.load_access(&Access::here(guard.mask, step.span), replica, &path);
            path.push((mask, guard.expected));
        }
        if path.iter().any(|&(test, expected)| self.builder.graph.as_truth(test) == Some(!expected))
        {
            return None;
        }
        path.retain(|&(test, _)| self.builder.graph.as_truth(test).is_none());
        match &step.action {
            Action::Assign(target, value) => {
                let value = self.expr(value, replica, &path);
                Some(self.write_to(target, value, replica, path))
            }
            Action::Loop { .. } => {
                self.repeat(step, replica, &path);
                None
            }
        }
    }

    fn expr(&mut self, expr: &Expr, replica: Replica, path: &[Test]) -> ValueId {
        match &expr.kind {
            ExprKind::Literal(value) => self.builder.graph.constant(*value),
            ExprKind::Level => self.frame.k,
            ExprKind::Read(access) => self.load_access(access, replica, path),
            ExprKind::Scalar(id) => {
                let value = self.builder.graph.node(Instruction::Scalar(*id), expr.dtype.widened());
                if expr.dtype == DType::Bool {
                    self.builder.graph.apply(Op::Cast, &[value], DType::Bool)
                } else {
                    value
                }
            }
            ExprKind::Apply(op, operands) => {
                let mut values: Vec<_> =
                    operands.iter().map(|operand| self.expr(operand, replica, path)).collect();
                if let (Op::Pow, true, [_, exponent]) = (op, expr.dtype.is_float(), &mut values[..])
                    && self.builder.graph.dtype(*exponent) == DType::I64
                {
                    *exponent = self.builder.graph.narrowed(*exponent).unwrap_or_else(|| {
                        self.builder.graph.apply(Op::Cast, &[*exponent], expr.dtype)
                    });
                }
                self.builder.graph.apply(*op, &values, expr.dtype)
            }
        }
    }

    fn column(&self, access: &Access, replica: Replica) -> ColumnId {
        let offset = [I, J].map(|axis| replica.at[axis] + access.offset[axis]);
        self.builder.columns.find(replica.owner, access.field, offset)
    }

    /// The register for `access`, unless it must go to memory.
    fn slot(&self, access: &Access, replica: Replica) -> Option<Slot> {
        let column = Some(self.column(access, replica))
            .filter(|column| !self.builder.columns.direct.contains(column))?;
        let component = components::constant(access, self.builder.field(column))?;
        Some(Slot { column, component, level: access.level.as_offset()?.into() })
    }

    /// `from + index` clamped to `range`, and whether it was in it.
    fn clamped(&mut self, index: ValueId, from: ValueId, range: Range<i64>) -> (ValueId, ValueId) {
        // The bounds are moved instead of the index, which could overflow.
        let dtype = self.builder.graph.dtype(index);
        let [low, high] = [range.start, range.end - 1].map(|bound| {
            let bound = self.builder.graph.index(bound);
            let bound = self.builder.graph.binary(Op::Sub, bound, from);
            self.builder.graph.apply(Op::Cast, &[bound], dtype)
        });
        let raised = self.builder.graph.binary(Op::Max, index, low);
        let nearest = self.builder.graph.binary(Op::Min, raised, high);
        let inside = self.builder.graph.binary(Op::Equal, nearest, index);
        let nearest = self.builder.graph.apply(Op::Cast, &[nearest], DType::I32);
        (self.builder.graph.binary(Op::Add, from, nearest), inside)
    }

    /// The nearest element that exists, and whether it is the one that `access` asks for.
    fn element_of(
        &mut self,
        access: &Access,
        replica: Replica,
        path: &[Test],
    ) -> (Element, ValueId) {
        let (column, zero) = (self.column(access, replica), self.builder.graph.index(0));
        let (level, mut exact) = match &access.level {
            Level::Offset(offset) => {
                ((self.frame.k, i64::from(*offset)), self.builder.graph.constant(true))
            }
            Level::Relative(level) | Level::Absolute(level) => {
                let from =
                    if matches!(access.level, Level::Relative(_)) { self.frame.k } else { zero };
                let level = self.expr(level, replica, path);
                let (level, exact) = self.clamped(level, from, self.builder.stored_levels(column));
                ((level, 0), exact)
            }
        };
        let mut component = zero;
        for (index, size) in access.data.iter().zip(self.builder.field(column).data_shape.clone()) {
            let index = self.expr(index, replica, path);
            let (index, inside) = self.clamped(index, zero, 0..size as i64);
            let outer = self.builder.graph.with_index(Op::Mul, component, size as i64);
            component = self.builder.graph.binary(Op::Add, outer, index);
            exact = self.builder.graph.binary(Op::And, exact, inside);
        }
        (Element { level, component: (component, 0) }, exact)
    }

    fn load_access(&mut self, access: &Access, replica: Replica, path: &[Test]) -> ValueId {
        if let Some(slot) = self.slot(access, replica) {
            return self.frame.read(self.builder, slot, path);
        }
        let (element, _) = self.element_of(access, replica, path);
        self.builder.load(self.column(access, replica), element)
    }

    fn write_to(
        &mut self,
        access: &Access,
        value: ValueId,
        replica: Replica,
        path: Vec<Test>,
    ) -> Write {
        if let Some(slot) = self.slot(access, replica) {
            return Write::Register { slot, value, path };
        }
        let (element, exact) = self.element_of(access, replica, &path);
        // An invocation with one level runs the code of all intervals.
        let on_level = self.builder.graph.between(self.frame.k, self.frame.levels.clone());
        let exact = self.builder.graph.binary(Op::And, on_level, exact);
        let never = self.builder.graph.constant(false);
        let condition = self.builder.graph.merge(&path, exact, never);
        Write::Memory { column: self.column(access, replica), element, value, condition }
    }

    fn perform(&mut self, write: Write) {
        match write {
            Write::Register { slot, value, path } => {
                self.frame.write(self.builder, slot, &path, value)
            }
            Write::Memory { column, element, value, condition } => {
                self.builder.store(column, element, value, condition);
            }
        }
    }
}
