//! Operations on constants.

use super::expr::{Expr, ExprKind, Op, Whole};
use super::scalar::{DType, Scalar};

impl Expr {
    /// The value, if only literals go into it.
    pub fn constant(&self) -> Option<Scalar> {
        match &self.kind {
            ExprKind::Literal(value) => Some(*value),
            ExprKind::Apply(op, operands) => {
                let values: Option<Vec<_>> = operands.iter().map(Self::constant).collect();
                Some(op.fold(&values?, self.dtype))
            }
            _ => None,
        }
    }
}

impl Op {
    /// The result, of type `dtype`, of this operation on `operands`.
    pub fn fold(self, operands: &[Scalar], dtype: DType) -> Scalar {
        let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
        let ordering = if a.dtype().is_float() {
            a.float().partial_cmp(&b.float())
        } else {
            Some(a.integer().cmp(&b.integer()))
        };
        match self {
            Self::Cast => a.cast(dtype),
            Self::Select => operands[if a.is_true() { 1 } else { 2 }],
            Self::Not => (!a.is_true()).into(),
            Self::And => (a.is_true() && b.is_true()).into(),
            Self::Or => (a.is_true() || b.is_true()).into(),
            Self::Less => ordering.is_some_and(|o| o.is_lt()).into(),
            Self::LessEqual => ordering.is_some_and(|o| o.is_le()).into(),
            Self::Equal => ordering.is_some_and(|o| o.is_eq()).into(),
            Self::NotEqual => ordering.is_none_or(|o| o.is_ne()).into(),
            Self::IsNan => a.float().is_nan().into(),
            Self::IsInf => a.float().is_infinite().into(),
            Self::IsFinite => a.float().is_finite().into(),
            Self::Reinterpret => Scalar::from_device_bits(a.device_bits(), dtype),
            // Rounding an f64 result of + - * / or sqrt gives the correctly rounded f32 one.
            _ if dtype.is_float() => {
                Scalar::from_float(self.on_floats(a.float(), b.float()), dtype)
            }
            _ => Scalar::from_integer(self.on_integers(a.integer(), b.integer()), dtype),
        }
    }

    /// Arithmetic on floats. An operation with one operand ignores `b`.
    #[inline(always)]
    pub fn on_floats(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Neg => -a,
            Self::Abs => a.abs(),
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            // The powers that have a correctly rounded form get it on every backend.
            Self::Pow if b == 2.0 => a * a,
            Self::Pow if b == -1.0 => 1.0 / a,
            Self::Pow if b == 0.5 && a.is_finite() => a.sqrt().abs(),
            Self::Pow => a.powf(b),
            Self::Min if a < b || a.is_nan() => a,
            Self::Max if a > b || a.is_nan() => a,
            Self::Min | Self::Max => b,
            Self::Mod => match a % b {
                0.0 => 0.0_f64.copysign(b),
                rest if (rest < 0.0) != (b < 0.0) => rest + b,
                rest => rest,
            },
            Self::Math(function) => function.on_host()(a),
            _ => unreachable!("{self:?} does not give a float"),
        }
    }

    /// Arithmetic on integers, wrapping. An operation with one operand ignores `b`.
    #[inline(always)]
    pub fn on_integers(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Neg => a.wrapping_neg(),
            Self::Abs => a.wrapping_abs(),
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Pow => wrapping_power(a, b),
            Self::Mod => match a.checked_rem(b).unwrap_or(0) {
                rest if rest != 0 && (rest < 0) != (b < 0) => rest + b,
                rest => rest,
            },
            Self::Whole(op) => op.on_integers(a, b),
            _ => unreachable!("{self:?} does not give an integer"),
        }
    }
}

impl Whole {
    fn on_integers(self, a: i64, b: i64) -> i64 {
        let count = (b as u64).min(64) as u32;
        match self {
            Self::Quotient if b == 0 => 0,
            Self::Quotient => {
                a.wrapping_div(b) - i64::from(a.wrapping_rem(b) != 0 && (a < 0) != (b < 0))
            }
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a.unbounded_shl(count),
            Self::ShiftRight => a.unbounded_shr(count),
        }
    }
}

/// A negative exponent gives the true power, truncated.
fn wrapping_power(base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let (mut result, mut square, mut rest) = (1_i64, base, exponent.unsigned_abs());
    while rest > 0 {
        if rest & 1 == 1 {
            result = result.wrapping_mul(square);
        }
        square = square.wrapping_mul(square);
        rest >>= 1;
    }
    result
}
