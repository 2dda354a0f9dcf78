//! Types, single values, and GTScript's operations on them.

use std::cmp::Ordering;
use std::fmt;

/// In the order of promotion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

/// Why a value is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Poison {
    /// Nothing wrote it.
    Undefined,
    /// A device may have flushed it to zero.
    Subnormal,
    /// It comes from beyond an array.
    Outside,
}

/// A value of a type that is known from elsewhere. A bool is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Int(i64),
    Float(f64),
    Unknown(Poison),
}

use Value::{Float, Int, Unknown};

pub const FALSE: Value = Int(0);
pub const TRUE: Value = Int(1);
pub const UNDEFINED: Value = Unknown(Poison::Undefined);

impl Value {
    pub fn convert(self, to: Type) -> Self {
        match (self, to) {
            (Unknown(_), _) => self,
            (Int(n), Type::Bool) => (n != 0).into(),
            (Int(n), Type::I8) => Int((n as i8).into()),
            (Int(n), Type::I16) => Int((n as i16).into()),
            (Int(n), Type::I32) => Int((n as i32).into()),
            (Int(_), Type::I64) => self,
            (Int(n), Type::F32) => Float((n as f32).into()),
            (Int(n), Type::F64) => Float(n as f64),
            (Float(x), Type::Bool) => (x != 0.0).into(),
            // Rust's casts saturate and take NaN to 0, as GTScript's do.
            (Float(x), Type::I8) => Int((x as i8).into()),
            (Float(x), Type::I16) => Int((x as i16).into()),
            (Float(x), Type::I32) => Int((x as i32).into()),
            (Float(x), Type::I64) => Int(x as i64),
            (Float(x), Type::F32) if x != 0.0 && x.abs() < f32::MIN_POSITIVE.into() => {
                Unknown(Poison::Subnormal)
            }
            (Float(x), Type::F32) => Float((x as f32).into()),
            (Float(x), Type::F64) if x.is_subnormal() => Unknown(Poison::Subnormal),
            (Float(_), Type::F64) => self,
        }
    }

    /// Whether `found` has the same bits. Any NaN is as good as another, and anything as poison.
    pub fn admits(self, found: Self) -> bool {
        match (self, found) {
            (Unknown(_), _) => true,
            (Float(x), Float(y)) => x.to_bits() == y.to_bits() || (x.is_nan() && y.is_nan()),
            _ => self == found,
        }
    }

    pub fn select(self, chosen: Self, otherwise: Self) -> Self {
        match self {
            TRUE => chosen,
            FALSE => otherwise,
            _ => self,
        }
    }

    pub fn and(self, other: Self) -> Self {
        if other == FALSE { FALSE } else { self.select(other, FALSE) }
    }

    pub fn or(self, other: Self) -> Self {
        if other == TRUE { TRUE } else { self.select(TRUE, other) }
    }

    pub fn negated(self) -> Self {
        self.select(FALSE, TRUE)
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Int(truth.into())
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Int(n) => write!(f, "{n}"),
            Float(x) => write!(f, "{x:?}"),
            Unknown(poison) => write!(f, "{poison:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Negate,
    Not,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Trunc,
    Round,
    RoundAway,
    IsNan,
    IsInf,
    IsFinite,
    Cast(Type),
}

impl Unary {
    pub fn result_type(self, operand: Type) -> Type {
        match self {
            Self::IsNan | Self::IsInf | Self::IsFinite => Type::Bool,
            Self::Sqrt => operand.max(Type::F32),
            Self::Cast(to) => to,
            _ => operand,
        }
    }

    pub fn apply(self, operand: Value, result_type: Type) -> Value {
        let result = match (self, operand) {
            (Self::Cast(_), _) | (_, Unknown(_)) => operand,
            (Self::Not, _) => operand.negated(),
            (Self::Negate, Int(n)) => Int(n.wrapping_neg()),
            (Self::Abs, Int(n)) => Int(n.wrapping_abs()),
            (Self::Floor | Self::Ceil | Self::Trunc, Int(_)) => operand,
            (_, Int(_)) => self.apply(operand.convert(Type::F32), result_type),
            (Self::Negate, Float(x)) => Float(-x),
            (Self::Abs, Float(x)) => Float(x.abs()),
            (Self::Sqrt, Float(x)) => Float(x.sqrt()),
            (Self::Floor, Float(x)) => Float(x.floor()),
            (Self::Ceil, Float(x)) => Float(x.ceil()),
            (Self::Trunc, Float(x)) => Float(x.trunc()),
            (Self::Round, Float(x)) => Float(x.round_ties_even()),
            (Self::RoundAway, Float(x)) => Float(x.round()),
            (Self::IsNan, Float(x)) => x.is_nan().into(),
            (Self::IsInf, Float(x)) => x.is_infinite().into(),
            (Self::IsFinite, Float(x)) => x.is_finite().into(),
        };
        result.convert(result_type)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    /// Of a float, only the square is exact.
    Power,
    Min,
    Max,
    And,
    Or,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

impl Binary {
    pub const COMPARISONS: [Self; 6] = [
        Self::Less,
        Self::Greater,
        Self::LessEqual,
        Self::GreaterEqual,
        Self::Equal,
        Self::NotEqual,
    ];

    /// The type that both operands convert to.
    pub fn operand_type(self, left: Type, right: Type) -> Type {
        left.max(right).max(if self == Self::Divide { Type::F32 } else { Type::Bool })
    }

    pub fn result_type(self, operand_type: Type) -> Type {
        if Self::COMPARISONS.contains(&self) { Type::Bool } else { operand_type }
    }

    pub fn apply(self, left: Value, right: Value, operand_type: Type) -> Value {
        let result = match (self, left.convert(operand_type), right.convert(operand_type)) {
            (Self::And, a, b) => a.and(b),
            (Self::Or, a, b) => a.or(b),
            (_, Unknown(a), Unknown(b)) => Unknown(a.min(b)),
            (_, Unknown(poison), _) | (_, _, Unknown(poison)) => Unknown(poison),
            (_, Int(a), Int(b)) => self.on_integers(a, b),
            (_, Float(a), Float(b)) => self.on_floats(a, b),
            _ => unreachable!("the operands have one type"),
        };
        result.convert(self.result_type(operand_type))
    }

    fn on_integers(self, a: i64, b: i64) -> Value {
        Int(match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Modulo => match a.checked_rem(b).unwrap_or(0) {
                rest if rest != 0 && (rest < 0) != (b < 0) => rest + b,
                rest => rest,
            },
            Self::Power => a.wrapping_pow(b.try_into().expect("exponents are small")),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            _ => return self.compare(Some(a.cmp(&b))),
        })
    }

    /// An f64 has more than twice the digits of an f32, so rounding the result again is exact.
    fn on_floats(self, a: f64, b: f64) -> Value {
        Float(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Modulo => match a % b {
                0.0 => 0.0_f64.copysign(b),
                rest if (rest < 0.0) != (b < 0.0) => rest + b,
                rest => rest,
            },
            Self::Power if b == 2.0 => a * a,
            Self::Min if a < b || a.is_nan() => a,
            Self::Max if a > b || a.is_nan() => a,
            Self::Min | Self::Max => b,
            _ => return self.compare(a.partial_cmp(&b)),
        })
    }

    fn compare(self, order: Option<Ordering>) -> Value {
        Value::from(match self {
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterEqual => order.is_some_and(Ordering::is_ge),
            Self::Equal => order == Some(Ordering::Equal),
            Self::NotEqual => order != Some(Ordering::Equal),
            _ => unreachable!("{self:?} has no exact result for these operands"),
        })
    }
}
