//! The values of one step.

use cranelift_codegen::ir::{InstBuilder, Value, types};
use naga::Scalar;

use super::affine::{Affine, Term};
use super::generator::{Generator, Held};
use crate::backend::cpu::lanes::{Binary, Comparison, Lanes, Stability, Unary, lane_type};
use crate::backend::cpu::library;
use crate::backend::cpu::unit::is_called;
use crate::ir::{DType, I, Math, Op};
use crate::maths;
use crate::plan::{Instruction, ValueId};

/// 64-bit scalars, each with its factor.
pub(super) type Counted = Vec<(Value, i64)>;

pub(super) fn scalar(dtype: DType) -> Scalar {
    match dtype {
        DType::Bool => Lanes::truth(true).scalar,
        DType::F32 => Scalar::F32,
        DType::F64 => Scalar::F64,
        DType::I64 => Scalar::I64,
        _ => Scalar::I32,
    }
}

/// How much `sum` grows from one lane to the next, besides by its values.
pub(super) fn slope(sum: &Affine) -> i32 {
    let along_i = sum.terms.iter().filter(|(term, _)| matches!(term, Term::Axis(I) | Term::Column));
    along_i.fold(0, |slope, (_, factor)| slope.wrapping_add(*factor))
}

impl Generator<'_, '_> {
    pub(super) fn value(&mut self, id: ValueId) -> Lanes {
        if self.uses.sums.is_sum(id) || self.counters.contains_key(&Term::Value(id)) {
            return self.sum(&self.uses.sums.of(id));
        }
        match self.held[id].clone() {
            Some(Held::Registers(value)) => value,
            Some(Held::Row(row)) => self.load_row(row),
            None => self.compute(id),
        }
    }

    /// `start` plus the products of `terms`, in 64 bits. Those that change least often come first,
    /// so that their sum leaves the loops.
    pub(super) fn scalar_sum(&mut self, start: Value, mut terms: Counted) -> Value {
        let function = &mut self.builder.function;
        terms.sort_by_key(|&(value, _)| function.depth(value));
        terms.into_iter().fold(start, |sum, (value, factor)| {
            let product = match factor {
                1 => value,
                2.. if factor.count_ones() == 1 => {
                    function.pure().ishl_imm_u(value, i64::from(factor.ilog2()))
                }
                _ => function.pure().imul_imm_s(value, factor),
            };
            function.pure().iadd(sum, product)
        })
    }

    /// The terms of `sum` that have a scalar for the first lane, and the others.
    pub(super) fn terms(&mut self, sum: &Affine) -> (Counted, Vec<(Lanes, i32)>) {
        let (mut counted, mut computed) = (Vec::new(), Vec::new());
        for &(term, factor) in &sum.terms {
            match (self.counters.get(&term), term) {
                (Some(counter), _) => counted.push((counter.value, factor.into())),
                (None, Term::Value(id)) => computed.push((self.value(id), factor)),
                _ => unreachable!("a step knows its point"),
            }
        }
        (counted, computed)
    }

    pub(super) fn sum(&mut self, sum: &Affine) -> Lanes {
        let (counted, mut computed) = self.terms(sum);
        let mut total = Lanes::index(sum.constant);
        if !counted.is_empty() {
            let constant = self.builder.function.pure().iconst(types::I64, i64::from(sum.constant));
            let first = self.scalar_sum(constant, counted);
            let first = self.builder.function.pure().ireduce(types::I32, first);
            total = self.builder.splat(Scalar::I32, first);
            computed.insert(0, (self.builder.numbers(), slope(sum)));
        }
        computed.into_iter().fold(total, |total, (value, factor)| match factor {
            -1 => self.builder.binary(Binary::Sub, &total, &value),
            _ => {
                let product = self.builder.binary(Binary::Mul, &value, &Lanes::index(factor));
                self.builder.binary(Binary::Add, &total, &product)
            }
        })
    }

    pub(super) fn compute(&mut self, id: ValueId) -> Lanes {
        let value = &self.code.values[id];
        let to = scalar(value.dtype);
        match value.instruction {
            Instruction::Constant(truth) if value.dtype == DType::Bool => {
                Lanes::truth(truth.is_true())
            }
            Instruction::Constant(constant) => Lanes::constant(to, constant.device_bits()),
            Instruction::Undefined => Lanes::constant(to, 0),
            Instruction::Scalar(parameter) => {
                let word = 8 * (self.plan.buffers.len() + parameter.index()) as i32;
                let value = self.builder.function.load(
                    lane_type(to),
                    (self.frame, word),
                    Stability::Stable,
                );
                self.builder.splat(to, value)
            }
            Instruction::Load { place, stable } => self.load(place, stable),
            Instruction::Wrap(x, narrow) => {
                let (x, spare) = (self.value(x), Lanes::index(32 - 8 * narrow.size() as i32));
                let raised = self.builder.binary(Binary::ShiftLeft, &x, &spare);
                self.builder.binary(Binary::ShiftRight, &raised, &spare)
            }
            Instruction::Apply(op, ref operands) => match self.foregone(op, operands) {
                Some(holds) => Lanes::truth(holds),
                None => self.apply(op, operands, value.dtype),
            },
            ref other => unreachable!("a step does not compute {other:?}"),
        }
    }

    fn apply(&mut self, op: Op, operands: &[ValueId], dtype: DType) -> Lanes {
        let values: Vec<_> = operands.iter().map(|&id| self.value(id)).collect();
        let (builder, a, b) = (&mut self.builder, &values[0], &values[values.len() - 1]);
        match op {
            Op::Cast => builder.convert(a, scalar(dtype)),
            Op::Select => builder.select(a, &values[1], b),
            Op::Neg => builder.unary(Unary::Negate, a),
            Op::Abs => builder.unary(Unary::Abs, a),
            Op::Not => builder.unary(Unary::Not, a),
            Op::Math(Math::Sqrt) => builder.unary(Unary::Sqrt, a),
            Op::Add => builder.binary(Binary::Add, a, b),
            Op::Sub => builder.binary(Binary::Sub, a, b),
            Op::Mul => builder.binary(Binary::Mul, a, b),
            Op::Div => builder.binary(Binary::Div, a, b),
            Op::Min => builder.binary(Binary::Min, a, b),
            Op::Max => builder.binary(Binary::Max, a, b),
            Op::And => builder.binary(Binary::And, a, b),
            Op::Or => builder.binary(Binary::Or, a, b),
            Op::Less => builder.compare(Comparison::Less, a, b),
            Op::LessEqual => builder.compare(Comparison::LessEqual, a, b),
            Op::Equal => builder.compare(Comparison::Equal, a, b),
            Op::NotEqual => builder.compare(Comparison::NotEqual, a, b),
            _ => {
                let from: Vec<_> = operands.iter().map(|&id| self.code.values[id].dtype).collect();
                let name = maths::function(op, &from, dtype);
                match is_called(op) {
                    true => self.unit.call(builder, name, &values),
                    false => library::inline(builder, &name, &values),
                }
            }
        }
    }
}
