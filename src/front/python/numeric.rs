//! The conversions, and the functions of numbers in Python's builtins, `math` and NumPy.

use ruff_python_ast::{CmpOp, Operator};

use super::arithmetic::{self, on_numbers};
use super::library::{numpy_type, real_function};
use super::value::{Type, Value};
use crate::ir::{DType, Scalar, Span};

/// `float(x)`, `np.float32(x)` and the like.
pub(super) fn convert<'a>(to: Type, value: &Value<'a>) -> Option<Value<'a>> {
    let parsed = match value.plain() {
        Value::Str(text) if to.dtype().is_float() => Some(Value::Float(text.trim().parse().ok()?)),
        Value::Str(text) if to != Type::Bool => Some(Value::Int(text.trim().parse().ok()?)),
        _ => None,
    };
    let value = parsed.as_ref().unwrap_or(value);
    let whole = || {
        let truncated = value.as_float().filter(|x| x.abs() < 1e38).map(|x| x as i128);
        value.as_integer().or(truncated)
    };
    Some(match to {
        Type::Descriptor(_) => return None,
        Type::Bool => Value::Bool(value.truth()?),
        Type::Int => Value::Int(whole()?),
        Type::Float => Value::Float(value.as_float()?),
        Type::NumPy(dtype) if dtype.is_integer() => {
            Value::Typed(Scalar::from(i64::try_from(whole()?).ok()?).passed_as(dtype)?)
        }
        Type::NumPy(dtype) => Value::Typed(Scalar::from_float(value.as_float()?, dtype)),
    })
}

/// `np.power(x, 2, dtype=np.float32)` and the like, which convert their arguments first.
pub(super) fn call_with_dtype<'a>(
    path: &str,
    arguments: &[Value<'a>],
    dtype: Type,
) -> Option<Value<'a>> {
    let to = Type::NumPy(dtype.dtype());
    let converted: Vec<_> = arguments.iter().map(|x| convert(to, x)).collect::<Option<_>>()?;
    call(path, &converted).filter(|_| path.starts_with("numpy."))
}

/// A call of a library function that takes only positional arguments.
pub(super) fn call<'a>(path: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
    let (module, name) = path.split_once('.')?;
    match (module, name, arguments) {
        ("builtins", "abs", [Value::Typed(x)]) if x.dtype() == DType::Bool => {
            Some(Value::Typed(*x))
        }
        ("builtins", "abs", [x]) => {
            let sign = if x.as_float()?.is_sign_negative() { -1 } else { 1 };
            on_numbers(Operator::Mult, x.plain(), &Value::Int(sign))
        }
        ("builtins", "pow", [a, b]) => {
            arithmetic::binary(Operator::Pow, a, b, Span::default())?.ok()
        }
        // These go through a float.
        ("math", "floor" | "ceil", [Value::Typed(x)]) => {
            convert(Type::Int, &Value::Float(real_function(name)?(x.float())))
        }
        ("builtins", "round", [x]) | ("math", "floor" | "ceil" | "trunc", [x]) => {
            let rounded = || Some(Value::Float(real_function(name)?(x.as_float()?)));
            x.as_integer().map(Value::Int).or_else(|| convert(Type::Int, &rounded()?))
        }
        ("numpy", "dtype" | "finfo" | "iinfo", [of]) => {
            let dtype = match of {
                Value::Type(of) => of.dtype(),
                Value::Str(text) => numpy_type(text)?.dtype(),
                _ => return None,
            };
            let limits = || Value::Library(format!("{path}.{dtype}").into());
            Some(if name == "dtype" { Value::Type(Type::Descriptor(dtype)) } else { limits() })
        }
        ("math", ..) => real(name, arguments).filter(|x| x.is_finite()).map(Value::Float),
        ("numpy", ..) => numpy_function(name, arguments),
        _ => None,
    }
}

/// A function of NumPy's whose result is a float32 or a float64.
fn numpy_function<'a>(name: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
    let keeps_integers =
        matches!(name, "abs" | "floor" | "ceil" | "trunc" | "round" | "power" | "square");
    if keeps_integers && arguments.iter().all(|x| x.as_integer().is_some()) {
        return None;
    }
    let dtype = match arguments {
        [Value::Member(_), _] | [_, Value::Member(_)] => return None,
        // Narrow integers give narrow floats.
        _ if arguments.iter().any(is_narrow_integer) => return None,
        [a] => arithmetic::numpy_type(a, a),
        [a, b] => arithmetic::numpy_type(a, b),
        _ => return None,
    };
    let dtype = dtype.filter(|dtype| dtype.is_float()).unwrap_or(DType::F64);
    let converted =
        arguments.iter().map(|x| x.as_float().map(|x| Value::Typed(Scalar::from_float(x, dtype))));
    let result = real(name, &converted.collect::<Option<Vec<_>>>()?)?;
    Some(Value::Typed(Scalar::from_float(result, dtype)))
}

fn is_narrow_integer(value: &Value) -> bool {
    match value {
        Value::Typed(value) => value.dtype() < DType::I32,
        other => matches!(other, Value::Bool(_)),
    }
}

/// `min` or `max`, of which the first wins a tie.
pub(super) fn extreme<'a>(better: CmpOp, items: &[Value<'a>]) -> Option<Value<'a>> {
    let (first, rest) = items.split_first()?;
    let pick =
        |best, x| Some(if arithmetic::compare(better, x, best)?.truth()? { x } else { best });
    rest.iter().try_fold(first, pick).cloned()
}

/// `sum`, unless it matters that Python 3.12 began to make up for the rounding of floats.
pub(super) fn sum<'a>(items: &[Value<'a>]) -> Option<Value<'a>> {
    let (mut total, mut lost) = (Value::Int(0), 0.0);
    for item in items {
        let next = arithmetic::binary(Operator::Add, &total, item, Span::default())?.ok()?;
        if let Value::Float(sum) = next {
            let (a, b) = total.as_float().zip(item.as_float())?;
            lost += if a.abs() >= b.abs() { (a - sum) + b } else { (b - sum) + a };
            if lost.is_finite() && sum + lost != sum {
                return None;
            }
        }
        total = next;
    }
    Some(total)
}

fn real(name: &str, arguments: &[Value]) -> Option<f64> {
    let numbers: Vec<_> = arguments.iter().map(Value::as_float).collect::<Option<_>>()?;
    Some(match (name, numbers.as_slice()) {
        (_, &[x]) => real_function(name)?(x),
        ("pow" | "power", &[x, y]) => x.powf(y),
        ("log", &[x, base]) => x.ln() / base.ln(),
        ("atan2" | "arctan2", &[y, x]) => y.atan2(x),
        ("hypot", &[x, y]) => x.hypot(y),
        ("copysign", &[x, y]) => x.copysign(y),
        _ => return None,
    })
}
