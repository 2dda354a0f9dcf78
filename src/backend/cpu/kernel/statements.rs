//! The statements of one step. A branch or a `while` loop runs for as long as any lane needs it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use naga::Scalar;

use super::affine::Term;
use super::generator::{Generator, Held};
use super::values::scalar;
use crate::backend::cpu::lanes::{Binary, Comparison, Lanes, Unary};
use crate::plan::{Carried, FaultId, Instruction, Loop, LoopKind, Statement, Test, ValueId};
use crate::schedule::Costs;

/// Less work than this takes less time than a branch that the processor has guessed wrongly.
const LEAST_SKIPPED_TIME: u64 = 32;

impl Generator<'_, '_> {
    pub(super) fn block(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Define(id) if self.uses.sums.is_sum(*id) => {}
                Statement::Define(id) => {
                    self.held[*id] = match self.code.values[*id].instruction {
                        Instruction::Final(carried) => self.held[carried].clone(),
                        _ => Some(Held::Registers(self.compute(*id))),
                    };
                }
                Statement::Store(place, values) => {
                    let value = self.value(values[0]);
                    self.store(*place, &value);
                }
                &Statement::If { condition: (test, expected), ref then, ref otherwise } => {
                    self.branch((test, expected), then);
                    self.branch((test, !expected), otherwise);
                }
                Statement::Barrier => unreachable!("a processor has no teams"),
                Statement::Loop(header, body) => match header.kind {
                    LoopKind::Levels { .. } | LoopKind::Series { .. } => self.walk(header, body),
                    LoopKind::While { endless, outermost } => {
                        let passes = self.passes_for(outermost, body);
                        self.repeat(statement, (header, body), Some(endless), passes);
                    }
                    LoopKind::Bounded { .. } => self.repeat(statement, (header, body), None, None),
                },
            }
        }
    }

    pub(super) fn hold(
        &mut self,
        ids: impl IntoIterator<Item = ValueId>,
        values: impl IntoIterator<Item = Lanes>,
    ) {
        ids.into_iter().zip(values).for_each(|(id, x)| self.held[id] = Some(Held::Registers(x)));
    }

    /// The value of `id`, if it is lost when the innermost scope ends.
    pub(super) fn local(&self, id: ValueId) -> Option<Lanes> {
        let Some(Held::Registers(value)) = &self.held[id] else { return None };
        let is_local = |&register| self.builder.function.is_local(register);
        value.values().iter().any(is_local).then(|| value.clone())
    }

    /// For the values of a branch that is skipped. The proofs of [ranges](super::ranges) count on
    /// these.
    fn zeros(&self, ids: &[ValueId]) -> Vec<Lanes> {
        ids.iter().map(|&id| Lanes::constant(scalar(self.code.values[id].dtype), 0)).collect()
    }

    fn is_cheap(&self, body: &[Statement]) -> bool {
        let mut has_effect = false;
        let mut note =
            |it: &Statement| has_effect |= matches!(it, Statement::Store(..) | Statement::Loop(..));
        body.iter().for_each(|statement| statement.walk(&mut note));
        !has_effect && Costs::HOST.time(body, self.code) < LEAST_SKIPPED_TIME
    }

    fn branch(&mut self, (test, expected): Test, body: &[Statement]) {
        if body.is_empty() {
            return;
        }
        let mut passes = self.value(test);
        if !expected {
            passes = self.builder.unary(Unary::Not, &passes);
        }
        let is_erratic = passes.is_varying() && self.uses.is_data[test];
        if passes.as_truth() == Some(true) || is_erratic && self.is_cheap(body) {
            return self.block(body);
        }
        let mut escaping = self.uses.escaping(body);
        if passes.as_truth() == Some(false) {
            return self.hold(escaping.clone(), self.zeros(&escaping));
        }

        let outside = self.passing.clone();
        if passes.is_varying() {
            passes = self.builder.binary(Binary::And, &outside, &passes);
            self.passing = passes.clone();
        }
        self.builder.open_branch(&passes);
        self.block(body);
        self.passing = outside;
        let mut taken = Vec::new();
        escaping.retain(|&id| self.local(id).map(|value| taken.push(value)).is_some());
        let results = self.builder.close_branch(&taken, &self.zeros(&escaping));
        self.hold(escaping, results);
    }

    /// What a loop starts with. It varies, unless it is a count that starts alike in all lanes.
    pub(super) fn first(&mut self, carried: &Carried) -> Lanes {
        let first = self.value(carried.first);
        let gain = self.uses.sums.of(carried.next).plus(-1, &Term::Value(carried.value).into());
        if gain.terms.is_empty() { first } else { self.builder.as_varying(&first) }
    }

    /// A lane that is done runs on, so that the next pass need not wait for this one's test. A copy
    /// of each value that is needed afterwards stands still.
    fn repeat(
        &mut self,
        whole: &Statement,
        (header, body): (&Loop, &[Statement]),
        endless: Option<FaultId>,
        passes: Option<Value>,
    ) {
        let needed = self.uses.escaping(std::slice::from_ref(whole));
        let (outside, carried) = (self.passing.clone(), &header.carried);
        let mut firsts: Vec<_> = carried.iter().map(|it| self.first(it)).collect();
        let own = self.own_lanes();
        let allowed = self.builder.binary(Binary::And, &outside, &own);
        let entering = self.builder.binary(Binary::And, &allowed, &firsts[0]);
        firsts[0] = self.builder.as_varying(&entering);
        let kept: Vec<_> =
            (0..carried.len()).filter(|&at| needed.contains(&carried[at].value)).collect();
        let copies: Vec<_> = kept.iter().map(|&at| self.builder.as_varying(&firsts[at])).collect();
        self.builder.open_branch(&entering);

        let (passes, values) =
            self.builder.open_loop(passes.as_slice(), &[firsts, copies.clone()].concat());
        let running = &values[0];
        self.hold(carried.iter().map(|it| it.value), values.clone());
        self.passing = running.clone();
        let passes = endless.and_then(|fault| self.count_pass(fault, passes.first().copied()));
        self.block(body);
        let mut nexts: Vec<_> = carried.iter().map(|it| self.value(it.next)).collect();
        nexts[0] = self.builder.binary(Binary::And, running, &nexts[0]);
        for (&at, copy) in kept.iter().zip(&values[carried.len()..]) {
            nexts.push(self.builder.select(running, &nexts[at], copy));
        }
        let again = self.builder.any(&nexts[0]);
        let finals = self.builder.close_loop(again, passes.as_slice(), &values, &nexts);

        let finals = self.builder.close_branch(&finals[carried.len()..], &copies);
        self.hold(kept.iter().map(|&at| carried[at].value), finals);
        self.passing = outside;
    }

    /// The passes that a loop on its own has. Nested ones share theirs, and need a count for each
    /// lane.
    fn passes_for(&mut self, outermost: bool, body: &[Statement]) -> Option<Value> {
        let limit = self.plan.options.loop_limit;
        if outermost && !body.iter().any(Statement::has_loop) {
            return Some(self.builder.function.pure().iconst(types::I64, i64::from(limit)));
        } else if outermost {
            self.store_row(self.passes, &Lanes::constant(Scalar::U32, limit.into()));
        }
        None
    }

    /// Reports `endless` if no pass is `left`, and returns those that are after this one.
    fn count_pass(&mut self, endless: FaultId, left: Option<Value>) -> Option<Value> {
        let is_stuck = match left {
            Some(left) => self.builder.function.pure().icmp_imm_u(IntCC::Equal, left, 0),
            None => self.count_in_lanes(),
        };
        let fault = self.builder.function.pure().iconst(types::I32, endless.index() as i64 + 1);
        self.builder.function.return_if(is_stuck, fault);
        left.map(|left| self.builder.function.pure().iadd_imm_s(left, -1))
    }

    /// Returns whether a lane that runs had no pass left.
    fn count_in_lanes(&mut self) -> Value {
        let (left, zero) = (self.load_row(self.passes), Lanes::constant(Scalar::U32, 0));
        let has_none = self.builder.compare(Comparison::Equal, &left, &zero);
        let running = self.builder.conformed(&self.passing, has_none.scalar);
        let minus_one = self.builder.reinterpret(&running, Scalar::U32);
        let left = self.builder.binary(Binary::Add, &left, &minus_one);
        self.store_row(self.passes, &left);
        let is_stuck = self.builder.binary(Binary::And, &running, &has_none);
        self.builder.any(&is_stuck)
    }
}
