//! Operations whose operands have one type.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use naga::{Scalar, ScalarKind};

use super::builder::Builder;
use super::value::{Lanes, mask, ones};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unary {
    Negate,
    Abs,
    /// Of each bit.
    Not,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    /// Ties go to even.
    Round,
    LeadingZeros,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    /// An integer divisor that is not positive counts as 1.
    Div,
    /// Of integers, with the same divisors.
    Rem,
    /// NaN if either is NaN, and the second if they are equal.
    Min,
    Max,
    And,
    Or,
    Xor,
    /// The count is 32 bits wide, and is taken modulo the width.
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Comparison {
    Less,
    LessEqual,
    Equal,
    NotEqual,
}

impl Builder {
    pub fn unary(&mut self, op: Unary, x: &Lanes) -> Lanes {
        let (scalar, sign) = (x.scalar, !(ones(x.scalar) >> 1));
        let with = |bits| Lanes::constant(scalar, bits);
        match (op, scalar.kind) {
            (Unary::Not, _) => match x.as_constant() {
                Some(bits) => with(!bits),
                None => self.map(scalar, [x], |this, [x]| this.function.pure().bnot(x)),
            },
            (Unary::Negate, ScalarKind::Float) => self.binary(Binary::Xor, x, &with(sign)),
            (Unary::Negate, _) => self.binary(Binary::Sub, &with(0), x),
            (Unary::Abs, ScalarKind::Float) => self.binary(Binary::And, x, &with(!sign)),
            (Unary::LeadingZeros, _) => {
                self.lane_by_lane(scalar, [x], |function, [x]| function.pure().clz(x))
            }
            _ => self.map(scalar, [x], |this, [x]| match (op, this.function.pure()) {
                (Unary::Sqrt, build) => build.sqrt(x),
                (Unary::Floor, build) => build.floor(x),
                (Unary::Ceil, build) => build.ceil(x),
                (Unary::Trunc, build) => build.trunc(x),
                (Unary::Round, build) => build.nearest(x),
                (_, build) => build.iabs(x),
            }),
        }
    }

    pub fn binary(&mut self, op: Binary, a: &Lanes, b: &Lanes) -> Lanes {
        match (op, a.scalar.kind) {
            (_, ScalarKind::Bool) => {
                let [a, b] = self.alike(a, b);
                self.on_integers(op, &a, &b)
            }
            (Binary::Min | Binary::Max, ScalarKind::Float) => self.extreme(op, a, b),
            (Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ScalarKind::Float) => {
                self.map(a.scalar, [a, b], |this, [a, b]| match (op, this.function.pure()) {
                    (Binary::Add, build) => build.fadd(a, b),
                    (Binary::Sub, build) => build.fsub(a, b),
                    (Binary::Mul, build) => build.fmul(a, b),
                    (_, build) => build.fdiv(a, b),
                })
            }
            _ => self.on_integers(op, a, b),
        }
    }

    fn extreme(&mut self, op: Binary, a: &Lanes, b: &Lanes) -> Lanes {
        // In this form it is one instruction on x86-64, which gives `b` if either is NaN.
        let unless_nan = self.map(a.scalar, [a, b], |this, [a, b]| {
            let (low, high) = if op == Binary::Min { (a, b) } else { (b, a) };
            let takes_a = this.function.pure().fcmp(FloatCC::LessThan, low, high);
            let takes_a = this.retyped(takes_a, this.function.type_of(a));
            this.function.pure().bitselect(takes_a, a, b)
        });
        let is_nan = self.compare(Comparison::NotEqual, a, a);
        let is_nan = self.conformed(&is_nan, mask(a.scalar.width));
        let nan = self.reinterpret(&is_nan, a.scalar);
        self.binary(Binary::Or, &unless_nan, &nan)
    }

    pub fn compare(&mut self, op: Comparison, a: &Lanes, b: &Lanes) -> Lanes {
        if a.scalar.kind == ScalarKind::Bool {
            return self.compare_masks(op, a, b);
        }
        if let (Some(x), Some(y)) = (a.as_constant(), b.as_constant()) {
            let ordering = match a.scalar {
                Scalar::F32 => f32::from_bits(x as u32).partial_cmp(&f32::from_bits(y as u32)),
                Scalar::F64 => f64::from_bits(x).partial_cmp(&f64::from_bits(y)),
                _ => a.as_integer().partial_cmp(&b.as_integer()),
            };
            return Lanes::truth(ordering.map_or(op == Comparison::NotEqual, |order| match op {
                Comparison::Less => order.is_lt(),
                Comparison::LessEqual => order.is_le(),
                Comparison::Equal => order.is_eq(),
                Comparison::NotEqual => order.is_ne(),
            }));
        }
        let (float, signed) = match op {
            Comparison::Less => (FloatCC::LessThan, IntCC::SignedLessThan),
            Comparison::LessEqual => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
            Comparison::Equal => (FloatCC::Equal, IntCC::Equal),
            Comparison::NotEqual => (FloatCC::NotEqual, IntCC::NotEqual),
        };
        let Scalar { kind, width } = a.scalar;
        self.map(mask(width), [a, b], |this, [a, b]| match kind {
            ScalarKind::Float => this.function.pure().fcmp(float, a, b),
            ScalarKind::Sint => this.function.pure().icmp(signed, a, b),
            _ => this.function.pure().icmp(signed.unsigned(), a, b),
        })
    }

    /// False is less than true.
    fn compare_masks(&mut self, op: Comparison, a: &Lanes, b: &Lanes) -> Lanes {
        let not_a = self.unary(Unary::Not, a);
        match op {
            Comparison::Less => self.binary(Binary::And, &not_a, b),
            Comparison::LessEqual => self.binary(Binary::Or, &not_a, b),
            Comparison::Equal => self.binary(Binary::Xor, &not_a, b),
            Comparison::NotEqual => self.binary(Binary::Xor, a, b),
        }
    }
}
