//! Evaluates steps for one level.

use super::memory::Element;
use super::registers::Cell;
use super::*;
use crate::analysis::{Action, Step};
use crate::plan::{Carried, Fault, Instruction, Loop, LoopKind, Test};
use crate::schedule::components;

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

impl Builder<'_, '_> {
    pub(super) fn run(&mut self, tasks: &[&Task]) {
        for Task { step, demand } in tasks {
            let mut writes = Vec::new();
            for owner in self.tile.clone() {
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
        let in_plane = self.inside_any(replica.offset(), points.iter());
        let on_level = self.between(self.frame.k, self.frame.levels.clone());
        let needed = self.graph.binary(Op::And, on_level, in_plane);
        self.graph.name(needed, "needed")
    }

    /// Whether `value` is in `range`.
    pub(super) fn between(&mut self, value: ValueId, range: Range<i64>) -> ValueId {
        let limit = |bound: i64| bound.clamp(i32::MIN.into(), i32::MAX.into());
        let start = self.graph.index(limit(range.start));
        let from_start = self.graph.binary(Op::LessEqual, start, value);
        let before_end = self.graph.with_index(Op::Less, value, limit(range.end));
        self.graph.binary(Op::And, from_start, before_end)
    }

    /// Whether the column at `offset` is within `bounds`.
    pub(super) fn inside(&mut self, offset: Offset, bounds: Cuboid) -> ValueId {
        let bounds = bounds.shifted([-i64::from(offset[I]), -i64::from(offset[J]), 0]);
        let [i, j] = [I, J].map(|axis| self.between(self.position[axis], bounds.range(axis)));
        self.graph.binary(Op::And, i, j)
    }

    pub(super) fn inside_any(
        &mut self,
        offset: Offset,
        boxes: impl Iterator<Item = Cuboid>,
    ) -> ValueId {
        let never = self.graph.constant(false);
        boxes.fold(never, |any, bounds| {
            let inside = self.inside(offset, bounds);
            self.graph.binary(Op::Or, any, inside)
        })
    }

    /// Runs `step` where `path` passes.
    fn step(&mut self, step: &Step, replica: Replica, path: Vec<Test>) {
        if let Some(write) = self.evaluate(step, replica, path) {
            self.perform(write);
        }
    }

    /// Like [`Self::step`], but leaves the write of an assignment to the caller.
    fn evaluate(&mut self, step: &Step, replica: Replica, mut path: Vec<Test>) -> Option<Write> {
        self.graph.comment = Some(self.planner.comment(step.span));
        let (levels, own) = (&self.frame.levels, step.bounds.range(K));
        let on_level = match own.start <= levels.start && levels.end <= own.end {
            true => self.graph.constant(true),
            false => self.between(self.frame.k, own),
        };
        path.push((self.graph.name(on_level, "in_interval"), true));
        if !step
            .bounds
            .overlaps(self.interior.shifted(replica.shift()).with(K, step.bounds.range(K)))
        {
            let in_interior = self.inside([0, 0], self.interior);
            path.push((self.graph.name(in_interior, "in_interior"), false));
        }
        let in_region = self.inside(replica.offset(), step.bounds);
        path.push((self.graph.name(in_region, "in_region"), true));
        for guard in &step.guards {
            let mask = self.load_access(&Access::here(guard.mask, step.span), replica, &path);
            path.push((mask, guard.expected));
        }
        if path.iter().any(|&(test, expected)| self.graph.as_truth(test) == Some(!expected)) {
            return None;
        }
        path.retain(|&(test, _)| self.graph.as_truth(test).is_none());
        match &step.action {
            Action::Assign(target, value) => {
                let value = self.expr(value, replica, &path);
                Some(self.write_to(target, value, replica, path))
            }
            Action::Loop { head, condition, body } => {
                self.repeat(step, [head, body], condition, replica, &path);
                None
            }
        }
    }

    fn expr(&mut self, expr: &Expr, replica: Replica, path: &[Test]) -> ValueId {
        match &expr.kind {
            ExprKind::Literal(value) => self.graph.constant(*value),
            ExprKind::Level => self.frame.k,
            ExprKind::Read(access) => self.load_access(access, replica, path),
            ExprKind::Scalar(id) => {
                let value = self.graph.node(Instruction::Scalar(*id), expr.dtype.widened());
                if expr.dtype == DType::Bool {
                    self.graph.apply(Op::Cast, &[value], DType::Bool)
                } else {
                    value
                }
            }
            ExprKind::Apply(op, operands) => {
                let mut values: Vec<_> =
                    operands.iter().map(|operand| self.expr(operand, replica, path)).collect();
                if let (Op::Pow, true, [_, exponent]) = (op, expr.dtype.is_float(), &mut values[..])
                    && self.graph.dtype(*exponent) == DType::I64
                {
                    *exponent = self
                        .graph
                        .narrowed(*exponent)
                        .unwrap_or_else(|| self.graph.apply(Op::Cast, &[*exponent], expr.dtype));
                }
                self.graph.apply(*op, &values, expr.dtype)
            }
        }
    }

    fn column(&self, access: &Access, replica: Replica) -> ColumnId {
        self.column_ids[&(
            replica.owner,
            access.field,
            [I, J].map(|axis| replica.at[axis] + access.offset[axis]),
        )]
    }

    /// The register for `access`, unless it must go to memory.
    fn slot(&self, access: &Access, replica: Replica) -> Option<Slot> {
        let column =
            Some(self.column(access, replica)).filter(|column| !self.direct.contains(column))?;
        let component = components::constant(access, self.field(column))?;
        Some(Slot { column, component, level: access.level.as_offset()?.into() })
    }

    /// `from + index` clamped to `range`, and whether it was in it.
    fn clamped(&mut self, index: ValueId, from: ValueId, range: Range<i64>) -> (ValueId, ValueId) {
        // The bounds are moved instead of the index, which could overflow.
        let dtype = self.graph.dtype(index);
        let [low, high] = [range.start, range.end - 1].map(|bound| {
            let bound = self.graph.index(bound);
            let bound = self.graph.binary(Op::Sub, bound, from);
            self.graph.apply(Op::Cast, &[bound], dtype)
        });
        let raised = self.graph.binary(Op::Max, index, low);
        let nearest = self.graph.binary(Op::Min, raised, high);
        let inside = self.graph.binary(Op::Equal, nearest, index);
        let nearest = self.graph.apply(Op::Cast, &[nearest], DType::I32);
        (self.graph.binary(Op::Add, from, nearest), inside)
    }

    /// The nearest element that exists, and whether it is the one that `access` asks for.
    fn element_of(
        &mut self,
        access: &Access,
        replica: Replica,
        path: &[Test],
    ) -> (Element, ValueId) {
        let (column, zero) = (self.column(access, replica), self.graph.index(0));
        let (level, mut exact) = match &access.level {
            Level::Offset(offset) => {
                ((self.frame.k, i64::from(*offset)), self.graph.constant(true))
            }
            Level::Relative(level) | Level::Absolute(level) => {
                let from =
                    if matches!(access.level, Level::Relative(_)) { self.frame.k } else { zero };
                let level = self.expr(level, replica, path);
                let (level, exact) = self.clamped(level, from, self.stored_levels(column));
                ((level, 0), exact)
            }
        };
        let mut component = zero;
        for (index, size) in access.data.iter().zip(self.field(column).data_shape.clone()) {
            let index = self.expr(index, replica, path);
            let (index, inside) = self.clamped(index, zero, 0..size as i64);
            let outer = self.graph.with_index(Op::Mul, component, size as i64);
            component = self.graph.binary(Op::Add, outer, index);
            exact = self.graph.binary(Op::And, exact, inside);
        }
        (Element { level, component: (component, 0) }, exact)
    }

    fn load_access(&mut self, access: &Access, replica: Replica, path: &[Test]) -> ValueId {
        if let Some(slot) = self.slot(access, replica) {
            return self.read(slot, path);
        }
        let (element, _) = self.element_of(access, replica, path);
        self.load(self.column(access, replica), element)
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
        let never = self.graph.constant(false);
        let condition = self.graph.merge(&path, exact, never);
        Write::Memory { column: self.column(access, replica), element, value, condition }
    }

    fn perform(&mut self, write: Write) {
        match write {
            Write::Register { slot, value, path } => self.write(slot, &path, value),
            Write::Memory { column, element, value, condition } => {
                self.store(column, element, value, condition);
            }
        }
    }

    /// The registers that `steps` assign.
    fn assigned(&self, steps: &[Step], replica: Replica, slots: &mut BTreeSet<Slot>) {
        for step in steps {
            match &step.action {
                Action::Assign(target, _) => slots.extend(self.slot(target, replica)),
                Action::Loop { head, body, .. } => {
                    [head, body].into_iter().for_each(|steps| self.assigned(steps, replica, slots))
                }
            }
        }
    }

    /// Runs the head of a loop and then its test.
    fn test(
        &mut self,
        head: &[Step],
        condition: &Expr,
        replica: Replica,
        path: &[Test],
    ) -> ValueId {
        head.iter().for_each(|step| self.step(step, replica, path.to_vec()));
        self.graph.comment = Some(self.planner.comment(condition.span));
        let (holds, never) = (self.expr(condition, replica, path), self.graph.constant(false));
        let holds = self.graph.apply(Op::Cast, &[holds], DType::Bool);
        self.graph.merge(path, holds, never)
    }

    fn repeat(
        &mut self,
        step: &Step,
        [head, body]: [&Vec<Step>; 2],
        condition: &Expr,
        replica: Replica,
        path: &[Test],
    ) {
        let enters = self.test(head, condition, replica, path);
        let mut slots = BTreeSet::new();
        self.assigned(std::slice::from_ref(step), replica, &mut slots);
        let firsts: Vec<_> = slots.iter().map(|&slot| self.read(slot, path)).collect();
        // What the loop only reads is fetched now, because it is remembered after the loop.
        step.walk(&mut |expr| {
            if let Some(slot) = expr.as_read().and_then(|access| self.slot(access, replica)) {
                self.before(slot);
            }
        });

        let outside: Vec<_> =
            slots.iter().filter_map(|slot| self.frame.cells.remove_entry(slot)).collect();
        let always = self.graph.constant(true);
        self.graph.open_loop();
        self.frame.while_depth += 1;
        let running = self.graph.node(Instruction::Carried, DType::Bool);
        self.graph.name(running, "running");
        let values: Vec<_> = slots.iter().map(|slot| self.carried_value(slot.column)).collect();
        self.frame.cells.extend(
            slots
                .iter()
                .zip(&values)
                .map(|(&slot, &value)| (slot, Cell { written: always, value })),
        );
        body.iter().for_each(|step| self.step(step, replica, Vec::new()));
        let mut carried = vec![Carried {
            value: running,
            first: enters,
            next: self.test(head, condition, replica, &[]),
        }];
        for ((&slot, value), first) in slots.iter().zip(values).zip(firsts) {
            carried.push(Carried { value, first, next: self.read(slot, &[]) });
        }
        self.frame.while_depth -= 1;
        slots.iter().for_each(|slot| _ = self.frame.cells.remove(slot));
        self.frame.cells.extend(outside);
        let nodes = self.graph.close_loop();

        self.faults = true;
        let kind = LoopKind::While {
            endless: self.planner.fault(Fault::Endless(step.span)),
            outermost: self.frame.while_depth == 0,
        };
        let header = Loop { kind, carried, cut_short: self.cut_short(step.span) };
        let mut areas = FxHashMap::<_, Area>::default();
        step.writes().for_each(|write| areas.entry(write.field).or_default().add(write.bounds));
        for (slot, &value) in slots.into_iter().zip(&self.graph.add_loop(header, nodes)[1..]) {
            // The loop may store nothing, but then it must not claim the element either.
            let Column { field, offset, .. } = self.columns[slot.column];
            let inside = self.inside_any(offset, areas.entry(field).or_default().boxes());
            self.write(slot, &[path, &[(inside, true)]].concat(), value);
        }
    }
}
