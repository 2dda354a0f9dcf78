//! The elementwise functions: the types that each takes, and what it computes.

use super::maths;
use crate::ir::{DType, Math, Op, Term, Whole};

/// The type in which a function computes, given the one that its operands promote to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Domain {
    /// That type.
    Any,
    /// The same, but it refuses bools.
    Signed,
    /// The same, with bools as `int8`.
    Number,
    /// A float that holds it.
    Float,
    /// A float, and `float64` for any integer.
    Ratio,
    /// That type, but it refuses floats.
    Bits,
    /// The same, with bools as `int8`.
    Shift,
    /// That type, with a bool as the result.
    Test,
    /// A float that holds it, with a bool as the result.
    FloatTest,
    /// Bools.
    Logic,
    /// A bool for the first operand, and that type for the others.
    Choice,
}

macro_rules! functions {
    ($($(#[$doc:meta])* $variant:ident $name:literal $domain:ident |$($operand:ident),+| $value:expr;)*) => {
        /// A function of the elements of [arrays](crate::DeviceArray::compute). Each is the one
        /// that Python's array API standard has under its [name](Self::name), with NumPy's types.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Elementwise {
            $(
                #[doc = concat!("`", $name, "(", stringify!($($operand),+), ")`")]
                $(#[$doc])*
                $variant,
            )*
        }

        impl Elementwise {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            /// Its name in the standard, and in a profile.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(crate) fn arity(self) -> usize {
                match self {
                    $(Self::$variant => [$(stringify!($operand)),+].len(),)*
                }
            }

            pub(super) fn domain(self) -> Domain {
                match self {
                    $(Self::$variant => Domain::$domain,)*
                }
            }

            /// `operands` are as many as it takes, and in its domain.
            pub(super) fn term(self, operands: &[Term]) -> Term {
                match (self, operands) {
                    $((Self::$variant, [$($operand),+]) => $value,)*
                    _ => unreachable!("the number of operands is checked"),
                }
            }
        }
    };
}

functions! {
    Add "add" Any |a, b| a.with(on_bools(a, Op::Or, Op::Add), b);
    Subtract "subtract" Signed |a, b| a - b;
    Multiply "multiply" Any |a, b| a.with(on_bools(a, Op::And, Op::Mul), b);
    Divide "divide" Ratio |a, b| a / b;
    /// gives 0 for the integer divisor 0.
    FloorDivide "floor_divide" Number |a, b| match a.dtype.is_float() {
        true => maths::floor_divide(a, b),
        false => a.whole(Whole::Quotient, b),
    };
    /// has the sign of `b`.
    Remainder "remainder" Number |a, b| a.with(Op::Mod, b);
    /// truncates a negative power of an integer.
    Pow "pow" Number |a, b| a.with(Op::Pow, b);
    Maximum "maximum" Any |a, b| a.with(on_bools(a, Op::Or, Op::Max), b);
    Minimum "minimum" Any |a, b| a.with(on_bools(a, Op::And, Op::Min), b);
    Negative "negative" Signed |x| -x;
    Positive "positive" Signed |x| x.clone();
    Abs "abs" Any |x| if x.dtype == DType::Bool { x.clone() } else { x.abs() };
    Sign "sign" Signed |x| {
        let sign = x.like(0).lt(x).cast(x.dtype) - x.lt(&x.like(0)).cast(x.dtype);
        x.test(Op::IsNan).select(x, &sign)
    };
    Square "square" Number |x| x * x;
    Reciprocal "reciprocal" Ratio |x| x.like(1) / x;
    Floor "floor" Any |x| rounded(x, Math::Floor);
    Ceil "ceil" Any |x| rounded(x, Math::Ceil);
    Trunc "trunc" Any |x| rounded(x, Math::Trunc);
    /// takes ties to the even number.
    Round "round" Any |x| rounded(x, Math::Round);

    Sqrt "sqrt" Float |x| x.math(Math::Sqrt);
    Hypot "hypot" Float |a, b| maths::hypot(a, b);
    Exp "exp" Float |x| x.math(Math::Exp);
    Expm1 "expm1" Float |x| maths::expm1(x);
    Log "log" Float |x| x.math(Math::Log);
    Log1p "log1p" Float |x| maths::log1p(x);
    Log2 "log2" Float |x| maths::log2(x);
    Log10 "log10" Float |x| x.math(Math::Log10);
    LogAddExp "logaddexp" Float |a, b| maths::logaddexp(a, b);
    Sin "sin" Float |x| x.math(Math::Sin);
    Cos "cos" Float |x| x.math(Math::Cos);
    Tan "tan" Float |x| x.math(Math::Tan);
    Asin "asin" Float |x| x.math(Math::Asin);
    Acos "acos" Float |x| x.math(Math::Acos);
    Atan "atan" Float |x| x.math(Math::Atan);
    Atan2 "atan2" Float |y, x| maths::atan2(y, x);
    Sinh "sinh" Float |x| x.math(Math::Sinh);
    Cosh "cosh" Float |x| x.math(Math::Cosh);
    Tanh "tanh" Float |x| x.math(Math::Tanh);
    Asinh "asinh" Float |x| x.math(Math::Asinh);
    Acosh "acosh" Float |x| x.math(Math::Acosh);
    Atanh "atanh" Float |x| x.math(Math::Atanh);
    CopySign "copysign" Float |magnitude, x| maths::copysign(magnitude, x);
    NextAfter "nextafter" Float |x, toward| maths::nextafter(x, toward);

    Equal "equal" Test |a, b| a.eq(b);
    NotEqual "not_equal" Test |a, b| a.compare(Op::NotEqual, b);
    Less "less" Test |a, b| a.lt(b);
    LessEqual "less_equal" Test |a, b| a.compare(Op::LessEqual, b);
    Greater "greater" Test |a, b| b.lt(a);
    GreaterEqual "greater_equal" Test |a, b| b.compare(Op::LessEqual, a);
    IsNan "isnan" Test |x| x.test(Op::IsNan);
    IsInf "isinf" Test |x| x.test(Op::IsInf);
    IsFinite "isfinite" Test |x| x.test(Op::IsFinite);
    SignBit "signbit" FloatTest |x| maths::signbit(x);

    LogicalAnd "logical_and" Logic |a, b| a & b;
    LogicalOr "logical_or" Logic |a, b| a | b;
    LogicalXor "logical_xor" Logic |a, b| a.compare(Op::NotEqual, b);
    LogicalNot "logical_not" Logic |x| !x.clone();
    BitwiseAnd "bitwise_and" Bits |a, b| bitwise(a, Whole::And, b);
    BitwiseOr "bitwise_or" Bits |a, b| bitwise(a, Whole::Or, b);
    BitwiseXor "bitwise_xor" Bits |a, b| bitwise(a, Whole::Xor, b);
    BitwiseInvert "bitwise_invert" Bits |x| bitwise(x, Whole::Xor, &x.like(-1));
    BitwiseLeftShift "bitwise_left_shift" Shift |x, count| x.whole(Whole::ShiftLeft, count);
    BitwiseRightShift "bitwise_right_shift" Shift |x, count| x.whole(Whole::ShiftRight, count);

    Where "where" Choice |condition, a, b| condition.select(a, b);
}

fn on_bools(x: &Term, logical: Op, otherwise: Op) -> Op {
    if x.dtype == DType::Bool { logical } else { otherwise }
}

fn rounded(x: &Term, how: Math) -> Term {
    if x.dtype.is_float() { x.math(how) } else { x.clone() }
}

fn bitwise(a: &Term, op: Whole, b: &Term) -> Term {
    let dtype = a.dtype.max(DType::I8);
    a.cast(dtype).whole(op, &b.cast(dtype)).cast(a.dtype)
}

impl Domain {
    /// `None` if it refuses operands that promote to `common`.
    pub fn compute_type(self, common: DType) -> Option<DType> {
        match self {
            Self::Signed if common == DType::Bool => None,
            Self::Bits | Self::Shift if common.is_float() => None,
            Self::Any | Self::Signed | Self::Bits | Self::Test | Self::Choice => Some(common),
            Self::Number | Self::Shift => Some(common.max(DType::I8)),
            Self::Float | Self::FloatTest if common < DType::I32 => Some(DType::F32),
            Self::Float | Self::FloatTest | Self::Ratio if common.is_float() => Some(common),
            Self::Float | Self::FloatTest | Self::Ratio => Some(DType::F64),
            Self::Logic => Some(DType::Bool),
        }
    }

    pub fn result_type(self, computed: DType) -> DType {
        if matches!(self, Self::Test | Self::FloatTest) { DType::Bool } else { computed }
    }
}
