//! The loops of the source. Each carries the registers that it assigns.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Evaluator, Replica};
use crate::analysis::{Action, Step};
use crate::ir::{DType, Expr, Op, Passes};
use crate::plan::{Carried, Fault, Instruction, Loop, LoopKind, Test, ValueId};
use crate::schedule::kernel::area::Area;
use crate::schedule::kernel::columns::{Column, Slot};
use crate::schedule::kernel::memory::Cell;

impl Evaluator<'_, '_, '_, '_> {
    /// The registers that `steps` assign, in the order of the text.
    fn assigned(&self, steps: &[Step], replica: Replica, slots: &mut Vec<Slot>) {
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
        self.builder.graph.comment = Some(self.builder.planner.comment(condition.span));
        let (holds, never) =
            (self.expr(condition, replica, path), self.builder.graph.constant(false));
        let holds = self.builder.graph.apply(Op::Cast, &[holds], DType::Bool);
        self.builder.graph.merge(path, holds, never)
    }

    /// Runs the loop `step` where `path` passes.
    pub(super) fn repeat(&mut self, step: &Step, replica: Replica, path: &[Test]) {
        let Action::Loop { head, condition, body, passes } = &step.action else { return };
        let enters = self.test(head, condition, replica, path);
        let mut assigned = Vec::new();
        self.assigned(std::slice::from_ref(step), replica, &mut assigned);
        let counter = passes.most().zip(assigned.last().copied());
        let slots = BTreeSet::from_iter(assigned);
        let firsts: Vec<_> =
            slots.iter().map(|&slot| self.frame.read(self.builder, slot, path)).collect();
        // What the loop only reads is fetched now, because it is remembered after the loop.
        step.walk(&mut |expr| {
            if let Some(slot) = expr.as_read().and_then(|access| self.slot(access, replica)) {
                self.frame.before(self.builder, slot);
            }
        });

        let outside: Vec<_> =
            slots.iter().filter_map(|slot| self.frame.cells.remove_entry(slot)).collect();
        let (always, depth) = (self.builder.graph.constant(true), self.while_depth);
        self.builder.graph.open_loop();
        self.while_depth += usize::from(*passes == Passes::Unknown);
        let running = self.builder.graph.node(Instruction::Carried, DType::Bool);
        self.builder.graph.name(running, "running");
        let mut carried = vec![Carried { value: running, first: enters, next: running }];
        let mut count = None;
        for (&slot, mut first) in slots.iter().zip(firsts) {
            let value = self.builder.carried_value(slot.column);
            // With its range known, an index that is made of it needs no clamp and no 64 bits.
            if let Some((most, _)) = counter.filter(|counter| counter.1 == slot) {
                self.builder.graph.assume(value, 0..=i64::from(most) - 1);
                (first, count) = (self.builder.graph.index(0), Some(carried.len()));
            }
            self.frame.cells.insert(slot, Cell { written: always, value });
            carried.push(Carried { value, first, next: value });
        }
        body.iter().for_each(|step| self.step(step, replica, Vec::new()));
        carried[0].next = self.test(head, condition, replica, &[]);
        for (&slot, carried) in slots.iter().zip(&mut carried[1..]) {
            carried.next = self.frame.read(self.builder, slot, &[]);
        }
        self.while_depth = depth;
        slots.iter().for_each(|slot| _ = self.frame.cells.remove(slot));
        self.frame.cells.extend(outside);
        let nodes = self.builder.graph.close_loop();

        // What stands for the first value that the loop carries, and for each later one.
        let mut slots = Vec::from_iter([None].into_iter().chain(slots.into_iter().map(Some)));
        let kind = match (*passes, count) {
            // All invocations make the same passes, so the count takes the place of the condition.
            (Passes::Exactly(end), Some(count)) if path.is_empty() => {
                carried.swap(0, count);
                carried.remove(count);
                slots.remove(count);
                LoopKind::Levels { end, each: 1 }
            }
            (Passes::Exactly(most) | Passes::AtMost(most), _) => LoopKind::Bounded { most },
            (Passes::Unknown, _) => {
                let endless = self.builder.fault(Fault::Endless(step.span));
                LoopKind::While { endless, outermost: depth == 0 }
            }
        };
        let header = Loop { kind, carried, cut_short: self.builder.cut_short(step.span) };
        let finals = self.builder.graph.add_loop(header, nodes);
        let results = slots.into_iter().zip(finals).filter_map(|(slot, last)| Some((slot?, last)));
        self.keep(step, results, path);
    }

    /// Writes the values that the loop `step` has left to their registers.
    fn keep(&mut self, step: &Step, results: impl Iterator<Item = (Slot, ValueId)>, path: &[Test]) {
        let mut areas = FxHashMap::<_, Area>::default();
        step.writes().for_each(|write| areas.entry(write.field).or_default().add(write.bounds));
        for (slot, value) in results {
            // The loop may store nothing, but then it must not claim the element either.
            let Column { field, offset, .. } = self.builder.columns.all[slot.column];
            let inside = self.builder.inside_any(offset, areas.entry(field).or_default().boxes());
            self.frame.write(self.builder, slot, &[path, &[(inside, true)]].concat(), value);
        }
    }
}
