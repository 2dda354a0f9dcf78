//! Operators on constants, by Python's rules and, for its scalars, NumPy 2's.

use std::cmp::Ordering;

use ruff_python_ast::{CmpOp, Operator, UnaryOp};

use super::{Eval, Failure, Value};
use crate::front::limits;
use crate::ir::{DType, Op, Scalar, Span};

/// The NumPy type of a result, if an operand has one. Python's own numbers adapt to it.
fn numpy_type(a: &Value, b: &Value) -> Option<DType> {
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
    match a.as_integer().zip(b.as_integer()) {
        Some((a, b)) => Some(Some(a.cmp(&b))),
        None => floats(a, b).map(|(a, b)| a.partial_cmp(&b)),
    }
}

pub(super) fn compare<'a>(op: CmpOp, a: &Value<'a>, b: &Value<'a>) -> Option<bool> {
    let ordered = |test: fn(Ordering) -> bool| Some(order(a, b)?.is_some_and(test));
    match op {
        CmpOp::Eq => a.equals(b),
        CmpOp::Is => a.equals(b).map(|equal| equal && a.describe() == b.describe()),
        CmpOp::NotEq => compare(CmpOp::Eq, a, b).map(|holds| !holds),
        CmpOp::IsNot => compare(CmpOp::Is, a, b).map(|holds| !holds),
        CmpOp::NotIn => compare(CmpOp::In, a, b).map(|holds| !holds),
        CmpOp::Lt => ordered(Ordering::is_lt),
        CmpOp::LtE => ordered(Ordering::is_le),
        CmpOp::Gt => ordered(Ordering::is_gt),
        CmpOp::GtE => ordered(Ordering::is_ge),
        CmpOp::In => match b {
            Value::Tuple(items) => items
                .iter()
                .try_fold(false, |found, item| Some(found || item.as_ref().ok()?.equals(a)?)),
            Value::Dict(dict) if dict.unknown.is_none() => Some(dict.get(a).is_some()),
            _ => None,
        },
    }
}

pub(super) fn unary<'a>(op: UnaryOp, operand: &Value<'a>, span: Span) -> Eval<'a> {
    let result = match (op, operand.plain()) {
        (UnaryOp::Not, value) => value.truth().map(|truth| Value::Bool(!truth)),
        (UnaryOp::USub, value) => return binary(Operator::Mult, value, &Value::Int(-1), span),
        (UnaryOp::UAdd, value) => return binary(Operator::Mult, value, &Value::Int(1), span),
        (UnaryOp::Invert, Value::Typed(value)) if value.dtype() == DType::Bool => {
            Some(Value::Typed((!value.is_true()).into()))
        }
        (UnaryOp::Invert, value) => return binary(Operator::BitXor, value, &Value::Int(-1), span),
    };
    result.ok_or_else(|| Failure::needs_python(span))
}

pub(super) fn binary<'a>(op: Operator, a: &Value<'a>, b: &Value<'a>, span: Span) -> Eval<'a> {
    let (a, b) = (a.plain(), b.plain());
    if let Some(result) = on_objects(op, a, b, span) {
        return result;
    }
    let Some((x, y)) = floats(a, b) else { return Err(Failure::needs_python(span)) };
    let numpy = numpy_type(a, b);
    let divides = matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod) && y == 0.0
        || op == Operator::Pow && x == 0.0 && y < 0.0;
    if divides && numpy.is_none() {
        return Err(Failure::invalid(span, "this constant divides by zero"));
    }

    let gives_float = op == Operator::Div || op == Operator::Pow && y < 0.0;
    if let (Some(m), Some(n), false) = (a.as_integer(), b.as_integer(), gives_float) {
        let result = on_integers(op, m, n).ok_or_else(|| Failure::needs_python(span))?;
        let bitwise = matches!(op, Operator::BitAnd | Operator::BitOr | Operator::BitXor);
        return Ok(match (numpy, a, b) {
            (Some(dtype), ..) => Value::Typed(Scalar::from_integer(result as i64, dtype)),
            (None, Value::Bool(_), Value::Bool(_)) if bitwise => Value::Bool(result != 0),
            _ => Value::Int(result),
        });
    }

    let result = match op {
        Operator::Add => x + y,
        Operator::Sub => x - y,
        Operator::Mult => x * y,
        Operator::Div => x / y,
        Operator::Mod => Op::Mod.on_floats(x, y),
        Operator::FloorDiv => ((x - Op::Mod.on_floats(x, y)) / y).round(),
        // Python makes a complex number of a negative base's root.
        Operator::Pow if numpy.is_some() || x >= 0.0 || y.fract() == 0.0 => x.powf(y),
        _ => return Err(Failure::needs_python(span)),
    };
    Ok(match numpy {
        Some(DType::F32) => Value::Typed(Scalar::from_float(result, DType::F32)),
        Some(_) => Value::Typed(result.into()),
        None => Value::Float(result),
    })
}

fn on_objects<'a>(op: Operator, a: &Value<'a>, b: &Value<'a>, span: Span) -> Option<Eval<'a>> {
    match (op, a, b) {
        (Operator::Add | Operator::Sub, Value::Position(axis, at), shift)
        | (Operator::Add, shift, Value::Position(axis, at)) => {
            let shift =
                shift.as_integer()?.saturating_mul(if op == Operator::Sub { -1 } else { 1 });
            // Models park the regions of inner ranks far outside the domain, by any large number.
            let far = i128::from(limits::OFFSET);
            let offset = shift.saturating_add(at.offset.into()).clamp(-far, far) as i32;
            Some(Ok(Value::Position(*axis, at.shifted(offset - at.offset))))
        }
        (Operator::BitOr, Value::Dict(dict), Value::Dict(_)) => {
            let mut merged = (**dict).clone();
            merged.spread(Ok(b.clone()), span);
            Some(Ok(Value::Dict(merged.into())))
        }
        // `T | None` annotates an optional argument.
        (Operator::BitOr, Value::Field(_) | Value::Type(_), Value::None) => Some(Ok(a.clone())),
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
