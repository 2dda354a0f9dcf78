//! Bools, and control flow for lanes that may disagree.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use naga::Scalar;

use super::arithmetic::{Binary, Unary};
use super::builder::Builder;
use super::function::Otherwise;
use super::value::{self, Form, Lanes, VECTOR_BYTES, vector_type};

impl Builder {
    /// `x` for lanes of `scalar`. Only a mask can differ from that.
    pub fn conformed(&mut self, x: &Lanes, scalar: Scalar) -> Lanes {
        match (x.as_truth(), x.scalar.width.cmp(&scalar.width)) {
            (_, std::cmp::Ordering::Equal) => x.clone(),
            (Some(holds), _) => Lanes::constant(scalar, if holds { u64::MAX } else { 0 }),
            (_, std::cmp::Ordering::Less) => self.join([x, x], scalar),
            (_, std::cmp::Ordering::Greater) => self.word(x, 0, scalar),
        }
    }

    /// In lanes of one width: that of the operand which would cost more to change.
    pub(super) fn alike(&mut self, a: &Lanes, b: &Lanes) -> [Lanes; 2] {
        let scalar = if a.values().len() >= b.values().len() { a.scalar } else { b.scalar };
        [a, b].map(|x| self.conformed(x, scalar))
    }

    pub fn select(&mut self, condition: &Lanes, then: &Lanes, otherwise: &Lanes) -> Lanes {
        if let Some(holds) = condition.as_truth().or((then == otherwise).then_some(true)) {
            return if holds { then } else { otherwise }.clone();
        }
        let [then, otherwise] = self.alike(then, otherwise);
        let (scalar, wide) = (then.scalar, value::mask(then.scalar.width));
        let mask = self.conformed(condition, wide);
        if otherwise.as_constant() == Some(0) || then.as_constant() == Some(0) {
            let (kept, mask) = match otherwise.as_constant() {
                Some(0) => (then, mask),
                _ => (otherwise, self.unary(Unary::Not, &mask)),
            };
            let mask = self.reinterpret(&mask, scalar);
            return self.binary(Binary::And, &kept, &mask);
        }
        self.map(scalar, [&mask, &then, &otherwise], |this, registers| {
            let [mask, a, b] = registers.map(|register| this.retyped(register, vector_type(wide)));
            match this.has_blend {
                true => this.function.pure().blendv(mask, a, b),
                false => this.function.pure().bitselect(mask, a, b),
            }
        })
    }

    /// A scalar that is not zero if `mask` holds in any lane.
    pub fn any(&mut self, mask: &Lanes) -> Value {
        let registers = self.distinct_registers(mask).into_iter();
        let merged = registers.reduce(|a, b| self.function.pure().bor(a, b));
        self.function.pure().vany_true(merged.expect("a value has a register"))
    }

    /// A scalar that is not zero if `mask` holds in every lane.
    pub fn all(&mut self, mask: &Lanes) -> Value {
        let registers = self.distinct_registers(mask).into_iter();
        let merged = registers.reduce(|a, b| self.function.pure().band(a, b));
        let bits = self.function.pure().vhigh_bits(types::I32, merged.expect("a value has one"));
        let full = (1 << (VECTOR_BYTES / usize::from(mask.scalar.width))) - 1;
        self.function.pure().icmp_imm_u(IntCC::Equal, bits, full)
    }

    fn distinct_registers(&mut self, x: &Lanes) -> Vec<Value> {
        if x.is_varying() { x.values().to_vec() } else { vec![self.register(x, 0)] }
    }

    /// The registers of `values`, each of which is made like its counterpart in `models`.
    fn spread(&mut self, values: &[Lanes], models: &[Lanes]) -> Vec<Value> {
        let mut registers = Vec::new();
        for (x, model) in values.iter().zip(models) {
            let x = self.conformed(x, model.scalar);
            match model.is_varying() {
                true => registers.extend(self.registers(&x)),
                false => registers.push(self.register(&x, 0)),
            }
        }
        registers
    }

    /// The inverse of [`Self::spread`].
    fn regroup(registers: Vec<Value>, models: &[Lanes]) -> Vec<Lanes> {
        let mut registers = registers.into_iter();
        let take = |model: &Lanes| match registers.by_ref().take(model.values().len().max(1)) {
            own if model.is_varying() => Lanes::varying(model.scalar, own),
            mut own => {
                let form = Form::Uniform(own.next().expect("a value has a register"));
                Lanes { scalar: model.scalar, form }
            }
        };
        models.iter().map(take).collect()
    }

    pub fn as_varying(&mut self, x: &Lanes) -> Lanes {
        Lanes::varying(x.scalar, self.registers(x))
    }

    /// Starts code that is skipped unless `mask` holds in some lane.
    pub fn open_branch(&mut self, mask: &Lanes) {
        let test = self.any(mask);
        self.function.open_branch(test);
    }

    /// Ends it. Returns the values that are `taken` from it, or else the `skipped` ones.
    pub fn close_branch(&mut self, taken: &[Lanes], skipped: &[Lanes]) -> Vec<Lanes> {
        let model = |(x, other): (&Lanes, &Lanes)| match other.is_varying() {
            true => self.as_varying(x),
            false => x.clone(),
        };
        let models: Vec<_> = taken.iter().zip(skipped).map(model).collect();
        let registers = self.spread(taken, &models);
        self.function.otherwise(&registers, Otherwise::Common);
        let registers = self.spread(skipped, &models);
        Self::regroup(self.function.close_branch(&registers), &models)
    }

    /// Starts a loop that makes at least one pass, with some `counters` in scalar registers. Those
    /// of the `firsts` that do not vary must never come to.
    pub fn open_loop(&mut self, counters: &[Value], firsts: &[Lanes]) -> (Vec<Value>, Vec<Lanes>) {
        let registers = [counters, &self.spread(firsts, firsts)].concat();
        let mut carried = self.function.open_loop(&registers);
        let lanes = Self::regroup(carried.split_off(counters.len()), firsts);
        (carried, lanes)
    }

    /// Ends a pass that began with `carried`, and returns the last of the `nexts`.
    pub fn close_loop(
        &mut self,
        again: Value,
        counters: &[Value],
        carried: &[Lanes],
        nexts: &[Lanes],
    ) -> Vec<Lanes> {
        let registers = [counters, &self.spread(nexts, carried)].concat();
        let finals = self.function.close_loop(again, &registers).split_off(counters.len());
        Self::regroup(finals, carried)
    }
}
