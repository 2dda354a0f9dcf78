//! Loops. No point reads what another writes in one, so all can take their passes together.

use super::{Frame, Machine, Mask};
use crate::fuzz::tree::{Expr, MOST_COUNTED_PASSES, MOST_PASSES, Name, Statement};
use crate::fuzz::value::{Binary, FALSE, Type, Value};

impl Machine {
    /// Returns where no `break` was met.
    fn loop_pass<'t>(&mut self, frame: &mut Frame<'t>, mask: &Mask, body: &'t [Statement]) -> Mask {
        frame.jumps.push([(); 2].map(|()| Mask(vec![FALSE; self.points.len()])));
        self.block(frame, mask, body);
        let [broken, _] = frame.jumps.pop().unwrap();
        mask.unless(&broken.0)
    }

    pub(super) fn while_loop<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        mask: &Mask,
        condition: &'t Expr,
        body: &'t [Statement],
    ) {
        let mut looping = mask.clone();
        for _ in 0..MOST_PASSES {
            looping = looping.and(&self.value(frame, &looping, condition).cells);
            looping = self.loop_pass(frame, &looping, body);
        }
    }

    pub(super) fn for_loop<'t>(
        &mut self,
        frame: &mut Frame<'t>,
        mask: &Mask,
        (name, bounds, step): (&'t Name, &'t [Expr; 2], i64),
        body: &'t [Statement],
    ) {
        let reader = self.reader(frame, mask, bounds);
        let [mut counter, stop] = bounds.each_ref().map(|bound| reader.value(bound, &[]));
        let before = if step > 0 { Binary::Less } else { Binary::Greater };
        let mut looping = mask.clone();
        for _ in 0..MOST_COUNTED_PASSES {
            looping = looping.and(&counter.binary(before, &stop).cells);
            if looping.0.iter().all(|&runs| runs == FALSE) {
                break;
            }
            let mut seen = counter.clone();
            seen.ty = self.literals.int;
            let binding = self.allocate(self.array_of(seen));
            frame.names.insert(name, binding);
            looping = self.loop_pass(frame, &looping, body);
            counter = counter.binary(Binary::Add, &self.uniform(Type::I64, Value::Int(step)));
        }
    }
}
