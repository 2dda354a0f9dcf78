//! Builds operations: folds constants and keeps integers narrow. Without fast-math, a rewrite of
//! floats must hold for zeros of both signs, infinities and NaN too.

use super::{Graph, full_range};
use crate::ir::{DType, Math, Op, Scalar};
use crate::plan::{Instruction, ValueId};

/// Beyond this, repeated products lose more than `pow` does.
const LARGEST_EXPANDED_POWER: f64 = 8.0;

impl Graph {
    /// `op` with a result of `dtype`, which may be narrower than a register.
    pub fn apply(&mut self, op: Op, operands: &[ValueId], dtype: DType) -> ValueId {
        if let (Op::Select, &[condition, then, otherwise]) = (op, operands) {
            return self.select(condition, then, otherwise);
        }
        let define = |id: &ValueId| match self.values[*id].instruction {
            Instruction::Undefined => self.constant(Scalar::zero(self.dtype(*id))),
            _ => *id,
        };
        let operands: Vec<_> = operands.iter().map(define).collect();
        if let Some(constants) =
            operands.iter().map(|&id| self.as_constant(id)).collect::<Option<Vec<_>>>()
        {
            return self.constant(op.fold(&constants, dtype));
        }
        if dtype.is_integer() && dtype < DType::I32 {
            let wide = self.apply(op, &operands, DType::I32);
            let saturates = self.dtype(operands[0]).is_float();
            return if saturates { self.saturate(wide, dtype) } else { self.wrap(wide, dtype) };
        }
        let special = match (op, self.dtype(operands[0])) {
            (Op::Cast, _) => self.cast(operands[0], dtype),
            (_, DType::Bool) => self.on_bools(op, &operands),
            (_, DType::F32 | DType::F64) => self.on_floats(op, &operands, dtype),
            _ => Some(self.on_integers(op, &operands, dtype)),
        };
        special.unwrap_or_else(|| self.node(Instruction::Apply(op, operands), dtype))
    }

    pub fn binary(&mut self, op: Op, a: ValueId, b: ValueId) -> ValueId {
        let compares = matches!(op, Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual);
        self.apply(op, &[a, b], if compares { DType::Bool } else { self.dtype(a) })
    }

    /// `op` on an `i32` and a constant.
    pub fn with_index(&mut self, op: Op, a: ValueId, b: i64) -> ValueId {
        let b = self.index(b);
        self.binary(op, a, b)
    }

    /// The remainder and the quotient of `a`, which is not negative.
    pub fn divide(&mut self, a: ValueId, divisor: i64) -> (ValueId, ValueId) {
        if divisor == 1 {
            return (self.index(0), a);
        }
        let quotient = self.quotient(a, divisor);
        let whole = self.with_index(Op::Mul, quotient, divisor);
        (self.binary(Op::Sub, a, whole), quotient)
    }

    fn quotient(&mut self, a: ValueId, divisor: i64) -> ValueId {
        let range = (*self.ranges[a].start()).max(0) / divisor..=self.ranges[a].end() / divisor;
        if range.start() == range.end() {
            return self.index(*range.start());
        }
        let id = self.node(Instruction::Quotient(a, divisor as u32), DType::I32);
        self.assume(id, range)
    }

    pub fn select(&mut self, condition: ValueId, then: ValueId, otherwise: ValueId) -> ValueId {
        let is_undefined = |id: ValueId| self.values[id].instruction == Instruction::Undefined;
        if let Some(truth) = self.as_truth(condition) {
            return if truth { then } else { otherwise };
        } else if then == otherwise || is_undefined(otherwise) {
            return then;
        } else if is_undefined(then) {
            return otherwise;
        }
        let dtype = self.dtype(then);
        if dtype == DType::Bool
            && (self.as_truth(then), self.as_truth(otherwise)) == (Some(true), Some(false))
        {
            return condition;
        }
        if let (DType::I64, Some(a), Some(b)) =
            (dtype, self.narrowed(then), self.narrowed(otherwise))
        {
            let narrow = self.select(condition, a, b);
            return self.apply(Op::Cast, &[narrow], dtype);
        }
        let id = self.node(Instruction::Apply(Op::Select, vec![condition, then, otherwise]), dtype);
        let (a, b) = (&self.ranges[then], &self.ranges[otherwise]);
        self.assume(id, *a.start().min(b.start())..=*a.end().max(b.end()))
    }

    fn fits(&self, id: ValueId, dtype: DType) -> bool {
        let limits = full_range(dtype);
        limits.contains(self.ranges[id].start()) && limits.contains(self.ranges[id].end())
    }

    fn wrap(&mut self, value: ValueId, dtype: DType) -> ValueId {
        if self.fits(value, dtype) {
            return value;
        }
        let id = self.node(Instruction::Wrap(value, dtype), DType::I32);
        self.assume(id, full_range(dtype))
    }

    fn saturate(&mut self, value: ValueId, dtype: DType) -> ValueId {
        let raised = self.with_index(Op::Max, value, *full_range(dtype).start());
        self.with_index(Op::Min, raised, *full_range(dtype).end())
    }

    /// The `i32` that an `i64` is known to equal.
    pub fn narrowed(&mut self, id: ValueId) -> Option<ValueId> {
        match (self.as_applied(id), self.as_constant(id)) {
            _ if self.dtype(id) == DType::I32 => Some(id),
            (Some((Op::Cast, &[from])), _) if self.dtype(from) == DType::I32 => Some(from),
            (_, Some(value)) if self.fits(id, DType::I32) => Some(self.index(value.integer())),
            _ => None,
        }
    }

    fn cast(&mut self, value: ValueId, to: DType) -> Option<ValueId> {
        let from = self.dtype(value);
        if from == to {
            Some(value)
        } else if to == DType::Bool {
            let zero = self.constant(Scalar::zero(from));
            Some(self.binary(Op::NotEqual, value, zero))
        } else if from == DType::Bool {
            let [one, zero] = [1, 0].map(|n| self.constant(Scalar::from_integer(n, to)));
            Some(self.select(value, one, zero))
        } else if from == DType::I64 {
            self.narrowed(value).map(|narrow| self.apply(Op::Cast, &[narrow], to))
        } else if (from, to) == (DType::I32, DType::I64) {
            let id = self.node(Instruction::Apply(Op::Cast, vec![value]), to);
            Some(self.assume(id, self.ranges[value].clone()))
        } else {
            None
        }
    }

    fn on_bools(&mut self, op: Op, operands: &[ValueId]) -> Option<ValueId> {
        let &[a, b] = operands else { return None };
        let absorbing = op == Op::Or;
        let decided =
            |(x, other)| self.as_truth(x).map(|truth| if truth == absorbing { x } else { other });
        [(a, b), (b, a)].into_iter().find_map(decided).or((a == b).then_some(a))
    }

    fn on_floats(&mut self, op: Op, operands: &[ValueId], dtype: DType) -> Option<ValueId> {
        let &[a, b] = operands else { return None };
        let constant = |id| self.as_constant(id).map(Scalar::float);
        match (op, constant(a), constant(b)) {
            (Op::Mul | Op::Div, _, Some(1.0)) => Some(a),
            (Op::Mul, Some(1.0), _) => Some(b),
            (Op::Pow, _, exponent) => self.power(a, exponent?, dtype),
            (Op::Div, _, Some(divisor)) if has_exact_reciprocal(divisor, dtype) => {
                Some(self.times_reciprocal(a, b))
            }
            _ if self.fast_math => self.on_reals(op, a, b),
            _ => None,
        }
    }

    fn times_reciprocal(&mut self, a: ValueId, divisor: ValueId) -> ValueId {
        let dtype = self.dtype(a);
        let one = self.constant(Scalar::from_integer(1, dtype));
        let reciprocal = self.binary(Op::Div, one, divisor);
        self.binary(Op::Mul, a, reciprocal)
    }

    /// The rewrites of `fast-math`.
    fn on_reals(&mut self, op: Op, a: ValueId, b: ValueId) -> Option<ValueId> {
        let is_zero = |id| self.as_constant(id).is_some_and(|value| value.float() == 0.0);
        match op {
            Op::Mul | Op::Div if is_zero(a) => Some(a),
            Op::Mul if is_zero(b) => Some(b),
            Op::Add | Op::Sub if is_zero(b) => Some(a),
            Op::Add if is_zero(a) => Some(b),
            Op::Div if self.uniform[b] && !self.uniform[a] => Some(self.times_reciprocal(a, b)),
            Op::Div if self.depths[b] < self.depths[a] => Some(self.times_reciprocal(a, b)),
            _ => None,
        }
    }

    /// Unlike the root, `x ** 0.5` is 0 at -0 and infinite at minus infinity.
    fn half_power(&mut self, base: ValueId, dtype: DType) -> ValueId {
        if self.fast_math {
            return self.apply(Op::Math(Math::Sqrt), &[base], dtype);
        }
        let is_infinite = self.apply(Op::IsInf, &[base], DType::Bool);
        let root = self.apply(Op::Math(Math::Sqrt), &[base], dtype);
        let signed = self.select(is_infinite, base, root);
        self.apply(Op::Abs, &[signed], dtype)
    }

    fn power(&mut self, base: ValueId, exponent: f64, dtype: DType) -> Option<ValueId> {
        if exponent == 0.5 {
            return Some(self.half_power(base, dtype));
        }
        // A denominator can overflow, or be flushed to zero, where the power itself has a value.
        let least = if self.fast_math { -LARGEST_EXPANDED_POWER } else { -1.0 };
        if exponent.fract() != 0.0 || !(least..=LARGEST_EXPANDED_POWER).contains(&exponent) {
            return None;
        }
        let one = self.constant(Scalar::from_integer(1, dtype));
        Some(match exponent as i32 {
            0 => one,
            1 => base,
            ..0 => {
                let denominator = self.power(base, -exponent, dtype)?;
                self.binary(Op::Div, one, denominator)
            }
            n => {
                let low = self.power(base, f64::from(n / 2), dtype)?;
                let high = self.power(base, f64::from(n - n / 2), dtype)?;
                self.binary(Op::Mul, low, high)
            }
        })
    }

    fn on_integers(&mut self, op: Op, operands: &[ValueId], dtype: DType) -> ValueId {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        let ends = |id: ValueId| {
            (i128::from(*self.ranges[id].start()), i128::from(*self.ranges[id].end()))
        };
        let ((a0, a1), (b0, b1)) = (ends(a), ends(b));
        let (is, products) =
            (|(low, high), n| low == n && high == n, [a0 * b0, a0 * b1, a1 * b0, a1 * b1]);
        let (low, high) = match op {
            Op::Add | Op::Sub if is((b0, b1), 0) => return a,
            Op::Add if is((a0, a1), 0) => return b,
            Op::Mul if is((b0, b1), 1) => return a,
            Op::Mul if is((b0, b1), 0) => return self.constant(Scalar::zero(dtype)),
            Op::Min if a1 <= b0 => return a,
            Op::Max if a0 >= b1 => return a,
            Op::Less if a1 < b0 || a0 >= b1 => return self.constant(a1 < b0),
            Op::LessEqual if a1 <= b0 || a0 > b1 => return self.constant(a1 <= b0),
            Op::Equal | Op::NotEqual if a == b => return self.constant(op == Op::Equal),
            Op::Equal | Op::NotEqual if a1 < b0 || b1 < a0 => {
                return self.constant(op == Op::NotEqual);
            }
            Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual => (0, 1),
            Op::Add => (a0 + b0, a1 + b1),
            Op::Sub => (a0 - b1, a1 - b0),
            Op::Mul => products
                .into_iter()
                .fold((i128::MAX, i128::MIN), |(low, high), x| (low.min(x), high.max(x))),
            Op::Neg => (-a1, -a0),
            Op::Abs => (0, a1.max(-a0)),
            Op::Min => (a0.min(b0), a1.min(b1)),
            Op::Max => (a0.max(b0), a1.max(b1)),
            Op::Mod => (b0.min(0), b1.max(0)),
            _ => (i128::MIN, i128::MAX),
        };
        let within = |dtype| {
            [low, high]
                .iter()
                .all(|&end| i64::try_from(end).is_ok_and(|end| full_range(dtype).contains(&end)))
        };
        if self.dtype(a) == DType::I64
            && within(DType::I32)
            && let Some(narrow) =
                operands.iter().map(|&id| self.narrowed(id)).collect::<Option<Vec<_>>>()
        {
            let result = self.apply(op, &narrow, dtype.min(DType::I32));
            return self.apply(Op::Cast, &[result], dtype);
        }
        let id = self.node(Instruction::Apply(op, operands.to_vec()), dtype);
        if within(dtype) { self.assume(id, low as i64..=high as i64) } else { id }
    }
}

fn has_exact_reciprocal(x: f64, dtype: DType) -> bool {
    let largest = if dtype == DType::F32 { 1e30 } else { 1e300 };
    (1.0 / largest..largest).contains(&x.abs()) && x.to_bits() << 12 == 0
}
