//! Operators on constants, by Python's rules and, for its scalars, NumPy 2's.

use std::cmp::Ordering;

use ruff_python_ast::{CmpOp, Operator, UnaryOp};

use super::failure::Failure;
use super::value::{Eval, Member, Value};
use crate::front::limits;
use crate::ir::{DType, Op, Scalar, Span};

/// The NumPy type of a result, if an operand has one. Python's own numbers adapt to it.
pub(super) fn numpy_type(a: &Value, b: &Value) -> Option<DType> {
    let with_python = |dtype: DType, other: &Value| match other {
        Value::Float(_) if !dtype.is_float() => DType::F64,
        Value::Int(_) if dtype == DType::Bool => DType::I64,
        _ => dtype,
    };
    match (a, b) {
        (Value::Typed(a), Value::Typed(b)) => {
            Some(match (a.dtype().min(b.dtype()), a.dtype().max(b.dtype())) {
                (DType::I32 | DType::I64, DType::F32) => DType::F64,
                (_, higher) => higher,
            })
        }
        (Value::Typed(typed), other) | (other, Value::Typed(typed)) => {
            Some(with_python(typed.dtype(), other))
        }
        _ => None,
    }
}

/// Both operands as floats, rounded to the type in which NumPy would combine them.
fn floats(a: &Value, b: &Value) -> Option<(f64, f64)> {
    let dtype = numpy_type(a, b).filter(|dtype| dtype.is_float()).unwrap_or(DType::F64);
    let round = |value: &Value| Some(Scalar::from_float(value.as_float()?, dtype).float());
    round(a).zip(round(b))
}

/// `None` if either is no number, and `Some(None)` if either is NaN.
pub(super) fn order(a: &Value, b: &Value) -> Option<Option<Ordering>> {
    let (a, b) = (a.plain(), b.plain());
    if let Some((a, b)) = a.as_integer().zip(b.as_integer()) {
        return Some(Some(a.cmp(&b)));
    }
    let (x, y) = floats(a, b)?;
    // Python compares an integer with a float exactly, also where they round to the same.
    Some(match (a, b) {
        (Value::Int(_), Value::Float(_)) | (Value::Float(_), Value::Int(_)) if x == y => {
            let whole = |value: &Value| value.as_integer().unwrap_or(x as i128);
            return (x.abs() < i128::MAX as f64).then(|| Some(whole(a).cmp(&whole(b))));
        }
        _ => x.partial_cmp(&y),
    })
}

/// Whether one is a member of an enum and the other NumPy's, which does not let it adapt.
fn mixes_enum_with_numpy(a: &Value, b: &Value) -> bool {
    matches!((a, b), (Value::Member(_), Value::Typed(_)) | (Value::Typed(_), Value::Member(_)))
}

/// Any comparison but `in`.
pub(super) fn compare<'a>(op: CmpOp, a: &Value<'a>, b: &Value<'a>) -> Option<Value<'a>> {
    let ordered = |test: fn(Ordering) -> bool| match (a.plain(), b.plain()) {
        (Value::Str(a), Value::Str(b)) => Some(test(a.cmp(b))),
        _ => Some(order(a, b)?.is_some_and(test)),
    };
    let holds = match op {
        CmpOp::Is => return a.is(b).map(Value::Bool),
        CmpOp::IsNot => return a.is(b).map(|is| Value::Bool(!is)),
        CmpOp::Eq => a.equals(b)?,
        CmpOp::NotEq => !a.equals(b)?,
        CmpOp::Lt => ordered(Ordering::is_lt)?,
        CmpOp::LtE => ordered(Ordering::is_le)?,
        CmpOp::Gt => ordered(Ordering::is_gt)?,
        CmpOp::GtE => ordered(Ordering::is_ge)?,
        CmpOp::In | CmpOp::NotIn => return None,
    };
    match (a, b) {
        _ if mixes_enum_with_numpy(a, b) && numpy_type(a, b) == Some(DType::F32) => None,
        (Value::Typed(_), other) | (other, Value::Typed(_)) => other
            .as_float()
            .map(|_| Value::Typed(holds.into()))
            .or_else(|| matches!(other, Value::None).then_some(Value::Bool(holds))),
        _ => Some(Value::Bool(holds)),
    }
}

/// Any unary operator but `not`.
pub(super) fn unary<'a>(op: UnaryOp, operand: &Value<'a>) -> Option<Value<'a>> {
    let (op, with) = match (op, operand) {
        (UnaryOp::Invert, Value::Typed(value)) if value.dtype() == DType::Bool => {
            return Some(Value::Typed((!value.is_true()).into()));
        }
        (_, Value::Typed(value)) if value.dtype() == DType::Bool => return None,
        (UnaryOp::Invert, Value::Member(member)) if member.is_flag => return None,
        (UnaryOp::Invert, _) => (Operator::BitXor, -1),
        (UnaryOp::USub, _) => (Operator::Mult, -1),
        (UnaryOp::UAdd, _) => (Operator::Mult, 1),
        (UnaryOp::Not, _) => return None,
    };
    on_numbers(op, operand.plain(), &Value::Int(with))
}

/// `None` if it is not modelled, and an error if Python raises one for certain.
pub(super) fn binary<'a>(
    op: Operator,
    a: &Value<'a>,
    b: &Value<'a>,
    span: Span,
) -> Option<Eval<'a>> {
    if mixes_enum_with_numpy(a, b) {
        return None;
    }
    let flag = [a, b].into_iter().find_map(|operand| match operand {
        Value::Member(member) if member.is_flag && is_bitwise(op) => Some(member),
        _ => None,
    });
    let (a, b) = (a.plain(), b.plain());
    if let Some((x, y)) = floats(a, b).filter(|_| numpy_type(a, b).is_none())
        && (matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod) && y == 0.0
            || op == Operator::Pow && x == 0.0 && y < 0.0 && y.is_finite())
    {
        return Some(Err(Failure::invalid(span, "this constant divides by zero")));
    }
    let value = on_objects(op, a, b).or_else(|| on_numbers(op, a, b))?;
    Some(Ok(match flag {
        // A negative number stands for the flags that it leaves.
        Some(_) if value.as_integer()? < 0 => return None,
        Some(flag) => Value::Member(Member { name: None, value, ..(**flag).clone() }.into()),
        None => value,
    }))
}

fn is_bitwise(op: Operator) -> bool {
    matches!(op, Operator::BitAnd | Operator::BitOr | Operator::BitXor)
}

pub(super) fn on_numbers<'a>(op: Operator, a: &Value, b: &Value) -> Option<Value<'a>> {
    const EXACT_IN_A_FLOAT: u128 = 1 << f64::MANTISSA_DIGITS;
    let ((x, y), numpy) = (floats(a, b)?, numpy_type(a, b));
    let Some((m, n)) = a.as_integer().zip(b.as_integer()) else {
        return on_floats(op, x, y, numpy);
    };
    match (numpy, op) {
        // Python rounds the exact quotient.
        (None, Operator::Div) if m.unsigned_abs().max(n.unsigned_abs()) > EXACT_IN_A_FLOAT => None,
        (None, Operator::Pow) if n < 0 => on_floats(op, x, y, None),
        (_, Operator::Div) => on_floats(op, x, y, numpy),
        (None, _) => Some(match (a, b) {
            (Value::Bool(_), Value::Bool(_)) if is_bitwise(op) => {
                Value::Bool(on_integers(op, m, n)? != 0)
            }
            _ => Value::Int(on_integers(op, m, n)?),
        }),
        (Some(DType::Bool), _)
            if !is_bitwise(op) && !matches!(op, Operator::Add | Operator::Mult) =>
        {
            None
        }
        (Some(dtype), _) => {
            let wrapped = |value: i128| Scalar::from_integer(value as i64, dtype);
            let fits = |value: i128| i128::from(wrapped(value).integer()) == value;
            Some(Value::Typed(wrapped(on_integers(op, m, n).filter(|_| fits(m) && fits(n))?)))
        }
    }
}

fn on_floats<'a>(op: Operator, x: f64, y: f64, numpy: Option<DType>) -> Option<Value<'a>> {
    let is_single = numpy == Some(DType::F32);
    let rounded = |value: f64| if is_single { f64::from(value as f32) } else { value };
    let result = match op {
        Operator::Add => x + y,
        Operator::Sub => x - y,
        Operator::Mult => x * y,
        Operator::Div => x / y,
        Operator::Mod => Op::Mod.on_floats(x, y),
        Operator::FloorDiv if y == 0.0 => x / y,
        Operator::FloorDiv => {
            // Step by step as CPython and NumPy do it, since each step rounds.
            let rest = x % y;
            let borrow = f64::from(rest != 0.0 && (rest < 0.0) != (y < 0.0));
            match rounded(rounded(rounded(x - rest) / y) - borrow) {
                0.0 => 0.0_f64.copysign(x / y),
                near => near.floor() + f64::from(near - near.floor() > 0.5),
            }
        }
        Operator::Pow if is_single => f64::from((x as f32).powf(y as f32)),
        // Python raises an error on overflow, and makes a complex number of a negative base's root.
        Operator::Pow => Some(x.powf(y)).filter(|power| {
            numpy.is_some() || power.is_finite() || !x.is_finite() || !y.is_finite()
        })?,
        _ => return None,
    };
    Some(match numpy {
        Some(DType::F32) => Value::Typed(Scalar::from_float(result, DType::F32)),
        Some(_) => Value::Typed(result.into()),
        None => Value::Float(result),
    })
}

fn on_objects<'a>(op: Operator, a: &Value<'a>, b: &Value<'a>) -> Option<Value<'a>> {
    const LONGEST_STRING: usize = 1 << 10;
    match (op, a, b) {
        (Operator::Add | Operator::Sub, Value::Position(axis, at), shift)
        | (Operator::Add, shift, Value::Position(axis, at)) => {
            let shift =
                shift.as_integer()?.saturating_mul(if op == Operator::Sub { -1 } else { 1 });
            // Models park the regions of inner ranks far outside the domain, by any large number.
            let far = i128::from(limits::OFFSET);
            let offset = shift.saturating_add(at.offset.into()).clamp(-far, far) as i32;
            Some(Value::Position(*axis, at.shifted(offset - at.offset)))
        }
        (Operator::Add, Value::Str(a), Value::Str(b)) if a.len() + b.len() <= LONGEST_STRING => {
            Some(Value::Str(format!("{a}{b}").into()))
        }
        // `T | None` annotates an optional argument.
        (Operator::BitOr, Value::Field(_) | Value::Type(_), Value::None) => Some(a.clone()),
        _ => None,
    }
}

fn on_integers(op: Operator, a: i128, b: i128) -> Option<i128> {
    let modulo = || match a.checked_rem(b)? {
        rest if rest != 0 && (rest < 0) != (b < 0) => Some(rest + b),
        rest => Some(rest),
    };
    match op {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mult => a.checked_mul(b),
        Operator::Mod => modulo(),
        Operator::FloorDiv => a.checked_sub(modulo()?)?.checked_div(b),
        Operator::Pow => a.checked_pow(b.try_into().ok()?),
        Operator::LShift => a.checked_mul(2_i128.checked_pow(b.try_into().ok()?)?),
        Operator::RShift => (b >= 0).then(|| a >> b.min(127)),
        Operator::BitAnd => Some(a & b),
        Operator::BitOr => Some(a | b),
        Operator::BitXor => Some(a ^ b),
        Operator::Div | Operator::MatMult => None,
    }
}
