//! The statements of one step. A branch or a `while` loop runs for as long as any lane needs it.

use cranelift_codegen::ir::{InstBuilder, types};
use naga::Scalar;

use super::generator::{Generator, Held};
use super::values::scalar;
use crate::backend::cpu::lanes::{Binary, Comparison, Lanes, Unary};
use crate::plan::{FaultId, Instruction, Loop, LoopKind, Statement, Test, ValueId};
use crate::schedule::time_of;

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
                Statement::Loop(header, body) => match header.kind {
                    LoopKind::Levels { end } => self.walk(header, end, body),
                    LoopKind::While { endless, outermost } => {
                        if outermost {
                            let limit = self.plan.options.loop_limit.into();
                            self.store_row(self.passes, &Lanes::constant(Scalar::U32, limit));
                        }
                        let needed = self.uses.escaping(std::slice::from_ref(statement));
                        self.repeat(header, body, endless, &needed);
                    }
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

    fn anything(&self, ids: &[ValueId]) -> Vec<Lanes> {
        ids.iter().map(|&id| Lanes::constant(scalar(self.code.values[id].dtype), 0)).collect()
    }

    fn is_cheap(&self, body: &[Statement]) -> bool {
        let mut has_effect = false;
        let mut note =
            |it: &Statement| has_effect |= matches!(it, Statement::Store(..) | Statement::Loop(..));
        body.iter().for_each(|statement| statement.walk(&mut note));
        !has_effect && time_of(body, self.code) < LEAST_SKIPPED_TIME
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
            return self.hold(escaping.clone(), self.anything(&escaping));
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
        let results = self.builder.close_branch(&taken, &self.anything(&escaping));
        self.hold(escaping, results);
    }

    /// Of what the loop carries, only the `needed` values have to stand still in a lane that is done.
    fn repeat(&mut self, header: &Loop, body: &[Statement], endless: FaultId, needed: &[ValueId]) {
        let (outside, ids) = (self.passing.clone(), header.carried.iter().map(|it| it.value));
        let mut firsts: Vec<_> = header.carried.iter().map(|it| self.value(it.first)).collect();
        let allowed = self.builder.binary(Binary::And, &outside, &self.own);
        firsts[0] = self.builder.binary(Binary::And, &allowed, &firsts[0]);
        self.builder.open_branch(&firsts[0]);

        let (_, values) = self.builder.open_loop(&[], &firsts);
        let running = &values[0];
        self.hold(ids.clone(), values.clone());
        self.passing = running.clone();
        self.count_pass(endless);
        self.block(body);
        let mut nexts: Vec<_> = header.carried.iter().map(|it| self.value(it.next)).collect();
        nexts[0] = self.builder.binary(Binary::And, running, &nexts[0]);
        for ((id, next), value) in ids.clone().zip(&mut nexts).zip(&values).skip(1) {
            if needed.contains(&id) {
                *next = self.builder.select(running, next, value);
            }
        }
        let again = self.builder.any(&nexts[0]);
        let finals = self.builder.close_loop(again, &[], &values, &nexts);

        let finals = self.builder.close_branch(&finals, &firsts);
        self.hold(ids, finals);
        self.passing = outside;
    }

    /// Nested loops share their passes, which is why each lane has a count of its own.
    fn count_pass(&mut self, endless: FaultId) {
        let left = self.load_row(self.passes);
        let has_none =
            self.builder.compare(Comparison::Equal, &left, &Lanes::constant(Scalar::U32, 0));
        let running = self.builder.conformed(&self.passing, has_none.scalar);
        let is_stuck = self.builder.binary(Binary::And, &running, &has_none);
        let is_stuck = self.builder.any(&is_stuck);
        let fault = self.builder.function.pure().iconst(types::I32, endless.index() as i64 + 1);
        self.builder.function.return_if(is_stuck, fault);

        let minus_one = self.builder.reinterpret(&running, Scalar::U32);
        let left = self.builder.binary(Binary::Add, &left, &minus_one);
        self.store_row(self.passes, &left);
    }
}
