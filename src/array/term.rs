//! Notation for terms.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::ir::{DType, Math, Op, Scalar, Term, Whole};

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl $name<&Term> for &Term {
            type Output = Term;

            fn $method(self, other: &Term) -> Term {
                self.with(Op::$op, other)
            }
        }

        impl $name<Term> for &Term {
            type Output = Term;

            fn $method(self, other: Term) -> Term {
                self.with(Op::$op, &other)
            }
        }

        impl<T: std::borrow::Borrow<Term>> $name<T> for Term {
            type Output = Term;

            fn $method(self, other: T) -> Term {
                self.with(Op::$op, other.borrow())
            }
        }
    )*};
}

operators! { Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or, }

impl Neg for &Term {
    type Output = Term;

    fn neg(self) -> Term {
        self.map(Op::Neg)
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        self.map(Op::Not)
    }
}

impl Term {
    /// A constant of its type.
    pub(super) fn like(&self, value: impl Into<Scalar>) -> Self {
        Self::constant(value.into().cast(self.dtype))
    }

    pub(super) fn map(&self, op: Op) -> Self {
        Self::apply(op, &[self], self.dtype)
    }

    pub(super) fn with(&self, op: Op, other: &Self) -> Self {
        Self::apply(op, &[self, other], self.dtype)
    }

    pub(super) fn whole(&self, op: Whole, other: &Self) -> Self {
        self.with(Op::Whole(op), other)
    }

    pub(super) fn math(&self, function: Math) -> Self {
        self.map(Op::Math(function))
    }

    pub(super) fn abs(&self) -> Self {
        self.map(Op::Abs)
    }

    pub(super) fn compare(&self, op: Op, other: &Self) -> Self {
        let dtype = self.dtype.max(DType::I8);
        Self::apply(op, &[&self.cast(dtype), &other.cast(dtype)], DType::Bool)
    }

    pub(super) fn lt(&self, other: &Self) -> Self {
        self.compare(Op::Less, other)
    }

    pub(super) fn eq(&self, other: &Self) -> Self {
        self.compare(Op::Equal, other)
    }

    pub(super) fn is(&self, value: impl Into<Scalar>) -> Self {
        self.eq(&self.like(value))
    }

    /// `IsNan`, `IsInf` or `IsFinite`, of any type.
    pub(super) fn test(&self, op: Op) -> Self {
        match self.dtype.is_float() {
            true => Self::apply(op, &[self], DType::Bool),
            false => Self::constant(op == Op::IsFinite),
        }
    }

    pub(super) fn select(&self, then: &Self, otherwise: &Self) -> Self {
        Self::apply(Op::Select, &[self, then, otherwise], then.dtype)
    }

    /// A float as the integer that has its bits, or the other way round.
    pub(super) fn reinterpreted(&self) -> Self {
        let other = match self.dtype {
            DType::F32 => DType::I32,
            DType::F64 => DType::I64,
            DType::I32 => DType::F32,
            _ => DType::F64,
        };
        Self::apply(Op::Reinterpret, &[self], other)
    }
}
