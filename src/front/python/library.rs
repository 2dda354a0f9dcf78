//! The little that is known of Python's builtins, `math`, NumPy, `typing` and GT4Py.

use std::f64::consts;
use std::rc::Rc;

use ruff_python_ast::{CmpOp, Operator};

use super::{Configured, Def, Dict, Eval, Failure, FieldType, Place, Type, Value, arithmetic};
use crate::front::limits;
use crate::ir::{AXIS_NAMES, Axes, DType, Math, Scalar, Span};

/// Top-level modules that are never looked for on disk.
const MODULES: &[&str] = &[
    "__future__",
    "builtins",
    "dataclasses",
    "enum",
    "functools",
    "gridwind",
    "gt4py",
    "math",
    "numpy",
    "os",
    "sys",
    "types",
    "typing",
    "typing_extensions",
];

const GTSCRIPT_WORDS: [&str; 14] = [
    "Field",
    "GlobalTable",
    "stencil",
    "lazy_stencil",
    "function",
    "PARALLEL",
    "FORWARD",
    "BACKWARD",
    "computation",
    "interval",
    "horizontal",
    "region",
    "compile_assert",
    "__INLINED",
];

pub(super) fn module<'a>(top: &str) -> Option<Value<'a>> {
    MODULES.contains(&top).then(|| Value::Library(top.trim_end_matches("_extensions").into()))
}

/// A name that `from gt4py.cartesian.gtscript import *` binds.
pub(super) fn gtscript_word<'a>(name: &str) -> Option<Value<'a>> {
    let axis = |letter: char| AXIS_NAMES.iter().position(|axis| axis.starts_with(letter));
    match name {
        "I" | "J" | "K" => name.chars().find_map(axis).map(Value::Axis),
        "IJ" | "IK" | "JK" | "IJK" => {
            Some(Value::Tuple(name.chars().filter_map(axis).map(|a| Ok(Value::Axis(a))).collect()))
        }
        "int8" | "int16" | "int32" | "int64" | "float32" | "float64" => {
            numpy_type(name).map(Value::Type)
        }
        _ => GTSCRIPT_WORDS
            .contains(&name)
            .then(|| Value::Library(format!("gtscript.{name}").into())),
    }
}

pub(super) fn python_builtin<'a>(name: &str) -> Option<Value<'a>> {
    Some(match name {
        "int" => Value::Type(Type::Int),
        "float" => Value::Type(Type::Float),
        "bool" => Value::Type(Type::Bool),
        "abs" | "min" | "max" | "pow" | "round" | "len" | "sum" | "dict" | "tuple" | "list"
        | "staticmethod" | "classmethod" | "object" | "str" | "range" | "getattr" | "open"
        | "eval" | "input" | "isinstance" | "type" | "zip" | "map" | "sorted" | "divmod" => {
            Value::Library(format!("builtins.{name}").into())
        }
        _ => return None,
    })
}

/// The type that NumPy calls `name`, or once did.
pub(crate) fn numpy_type(name: &str) -> Option<Type> {
    Some(Type::NumPy(match name {
        "int" => return Some(Type::Int),
        "float" => return Some(Type::Float),
        "bool" | "bool_" | "bool8" | "b1" => DType::Bool,
        "int8" | "byte" | "i1" => DType::I8,
        "int16" | "short" | "i2" => DType::I16,
        "int32" | "intc" | "i4" => DType::I32,
        "int64" | "int_" | "intp" | "int0" | "long" | "longlong" | "i8" => DType::I64,
        "float32" | "single" | "f4" => DType::F32,
        "float64" | "float_" | "double" | "f8" => DType::F64,
        _ => return None,
    }))
}

/// `path.name`, if it is a constant or a type.
pub(super) fn constant<'a>(path: &str, name: &str) -> Option<Value<'a>> {
    let finfo = |single: f32, double: f64| match path {
        "numpy.finfo.float32" => Value::Typed(single.into()),
        _ => Value::Typed(double.into()),
    };
    Some(match (path, name) {
        ("gt4py" | "gt4py.cartesian" | "gridwind", "gtscript") => Value::Library("gtscript".into()),
        ("gridwind", "stencil") => return gtscript_word(name),
        ("gtscript", _) => return gtscript_word(name),
        ("builtins", _) => return python_builtin(name),
        ("sys.float_info", "epsilon") => Value::Float(f64::EPSILON),
        ("sys.float_info", "min") => Value::Float(f64::MIN_POSITIVE),
        ("sys.float_info", "max") => Value::Float(f64::MAX),
        ("typing", "TYPE_CHECKING") => Value::Bool(false),
        ("math" | "numpy", "pi") => Value::Float(consts::PI),
        ("math" | "numpy", "e") => Value::Float(consts::E),
        ("math", "tau") => Value::Float(consts::TAU),
        ("numpy", "euler_gamma") => Value::Float(consts::EULER_GAMMA),
        ("math" | "numpy", "inf") | ("numpy", "Inf" | "infty" | "PINF") => {
            Value::Float(f64::INFINITY)
        }
        ("math" | "numpy", "nan") | ("numpy", "NaN" | "NAN") => Value::Float(f64::NAN),
        ("numpy", "True_" | "False_") => Value::Typed((name == "True_").into()),
        ("numpy", _) => Value::Type(numpy_type(name)?),
        ("numpy.finfo.float32" | "numpy.finfo.float64", _) => match name {
            "eps" => finfo(f32::EPSILON, f64::EPSILON),
            "tiny" | "smallest_normal" => finfo(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
            "max" => finfo(f32::MAX, f64::MAX),
            "min" => finfo(f32::MIN, f64::MIN),
            _ => return None,
        },
        (_, "max" | "min") => {
            let bits = 8 * numpy_type(path.strip_prefix("numpy.iinfo.")?)?.dtype().size();
            Value::Int(if name == "max" { (1 << (bits - 1)) - 1 } else { -1 << (bits - 1) })
        }
        _ => return None,
    })
}

pub(super) fn attribute<'a>(path: &str, name: &str) -> Value<'a> {
    constant(path, name).unwrap_or_else(|| Value::Library(format!("{path}.{name}").into()))
}

/// `path[index]`
pub(super) fn subscript<'a>(path: &str, index: Value<'a>, span: Span) -> Eval<'a> {
    match (path, &index) {
        ("gtscript.Field", _) => field_type(Axes::IJK, &index, span),
        ("gtscript.GlobalTable", _) => field_type(Axes::NONE, &index, span),
        ("typing.Optional" | "typing.Final", _) => Ok(index),
        ("typing.Annotated", Value::Tuple(items)) if !items.is_empty() => items[0].clone(),
        _ => Err(Failure::needs_python(span)),
    }
}

fn items<'a>(value: &Value<'a>) -> Result<Vec<Value<'a>>, Failure> {
    match value {
        Value::Tuple(items) => items.iter().cloned().collect(),
        other => Ok(vec![other.clone()]),
    }
}

fn field_type<'a>(mut axes: Axes, spec: &Value<'a>, span: Span) -> Eval<'a> {
    let malformed = |message: &str| {
        let forms = "write `Field[T]`, `Field[IJ, T]` or `Field[IJK, (T, (3,))]`";
        Failure::invalid(span, message).notes([forms.to_owned()])
    };
    let mut parts = items(spec)?;
    if let [first, element] = parts.as_slice() {
        let axis = |value: &Value| if let Value::Axis(axis) = value { Some(*axis) } else { None };
        if let Some(listed) = items(first)?.iter().map(axis).collect::<Option<Vec<_>>>() {
            if !listed.is_sorted_by(|a, b| a < b) {
                return Err(malformed("the axes of a field go in the order I, J, K"));
            }
            axes = Axes([0, 1, 2].map(|axis| listed.contains(&axis)));
            parts = items(element)?;
        }
    }
    let (element, sizes) = match parts.as_slice() {
        [element] if axes != Axes::NONE => (element, Vec::new()),
        [element, sizes] => (element, items(sizes)?),
        _ => return Err(malformed("this is not the type of a field")),
    };
    let element = match element {
        Value::Type(element) => Ok(*element),
        Value::Str(key) => Err(key.clone()),
        other => {
            let message = format!("a field cannot hold {}", other.describe());
            let types = "the types are bool, int8, int16, int32, int64, float32 and float64";
            return Err(Failure::invalid(span, message).notes([types.to_owned()]));
        }
    };
    let size = |value: &Value| usize::try_from(value.as_integer()?).ok().filter(|&size| size > 0);
    let Some(data_shape) = sizes.iter().map(size).collect::<Option<Vec<_>>>() else {
        return Err(malformed("the sizes of data dimensions are positive integers"));
    };
    let components = data_shape.iter().copied().fold(1, usize::saturating_mul);
    if components > limits::DATA_COMPONENTS {
        let message = format!("data dimensions hold at most {} values", limits::DATA_COMPONENTS);
        return Err(Failure::invalid(span, message));
    }
    Ok(Value::Field(Rc::new(FieldType { axes, element, data_shape })))
}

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
        Type::Bool => Value::Bool(value.truth()?),
        Type::Int => Value::Int(whole()?),
        Type::Float => Value::Float(value.as_float()?),
        Type::NumPy(dtype) if dtype.is_integer() => {
            Value::Typed(Scalar::from(i64::try_from(whole()?).ok()?).passed_as(dtype)?)
        }
        Type::NumPy(dtype) => Value::Typed(Scalar::from_float(value.as_float()?, dtype)),
    })
}

/// A call of `gtscript.stencil`, whose options may come in several instalments.
pub(super) fn stencil<'a>(
    mut options: Dict<'a>,
    positional: &[Eval<'a>],
    place: Place,
) -> Eval<'a> {
    const KEYWORD: &str = "definition";
    // `stencil(backend, definition)`, or the decorator that it returns applied to a definition.
    let is_definition = |value: &&Eval| matches!(value, Ok(Value::Def(_)));
    let mut definition = positional.iter().find(is_definition).or(positional.get(1)).cloned();
    if options.names().any(|name| name == KEYWORD) {
        definition = definition.or(options.named(KEYWORD));
    }
    let Some(Value::Def(def)) = definition.transpose()? else {
        return Ok(Value::Decorator(options.into()));
    };
    options.entries.retain(|(key, _)| !matches!(key, Value::Str(key) if &**key == KEYWORD));
    let options = options.into();
    Ok(Value::Stencil(Rc::new(Configured { def, options, compiled_at: Some(place) })))
}

/// `np.power(x, 2, dtype=np.float32)` and the like, which convert their arguments first.
pub(super) fn call_with_dtype<'a>(
    path: &str,
    arguments: &[Value<'a>],
    dtype: Type,
    span: Span,
) -> Option<Value<'a>> {
    let to = Type::NumPy(dtype.dtype());
    let converted: Vec<_> = arguments.iter().map(|x| convert(to, x)).collect::<Option<_>>()?;
    call(path, &converted, span).filter(|_| path.starts_with("numpy."))
}

/// A call of a library function that takes only positional arguments.
pub(super) fn call<'a>(path: &str, arguments: &[Value<'a>], span: Span) -> Option<Value<'a>> {
    let (module, name) = path.split_once('.')?;
    let binary = |op, a, b| arithmetic::binary(op, a, b, span).ok();
    match (module, name, arguments) {
        ("gtscript", "function", [Value::Def(def)]) => {
            Some(Value::Def(Def { marked: true, ..*def }))
        }
        ("builtins", "tuple" | "list", [tuple @ Value::Tuple(_)]) => Some(tuple.clone()),
        ("builtins", "len", [Value::Tuple(items)]) => Some(Value::Int(items.len() as i128)),
        ("builtins", "sum", [tuple @ Value::Tuple(_)]) => {
            let add = |sum, x| arithmetic::binary(Operator::Add, &sum, &x, span).ok();
            items(tuple).ok()?.into_iter().try_fold(Value::Int(0), add)
        }
        ("builtins", "min" | "max", _) => {
            let listed = if let [one] = arguments { items(one).ok()? } else { arguments.to_vec() };
            let better = if name == "min" { CmpOp::Lt } else { CmpOp::Gt };
            listed.iter().skip(1).try_fold(listed.first()?.clone(), |best, x| {
                Some(if arithmetic::compare(better, x, &best)? { x.clone() } else { best })
            })
        }
        ("builtins", "abs", [x]) => {
            let sign = if x.as_float()?.is_sign_negative() { -1 } else { 1 };
            arithmetic::binary(Operator::Mult, x, &Value::Int(sign), span).ok()
        }
        ("builtins", "pow", [a, b]) => binary(Operator::Pow, a, b),
        ("builtins", "round", [x]) | ("math", "floor" | "ceil" | "trunc", [x]) => {
            let rounded = || Some(Value::Float(real_function(name)?(x.as_float()?)));
            x.as_integer().map(Value::Int).or_else(|| convert(Type::Int, &rounded()?))
        }
        ("typing", "cast", [_, value]) => Some(value.clone()),
        ("numpy", "dtype", [Value::Type(of)]) => Some(Value::Type(Type::NumPy(of.dtype()))),
        ("numpy", "dtype", [Value::Str(text)]) => numpy_type(text).map(Value::Type),
        ("numpy", "finfo" | "iinfo", [Value::Type(of)]) => {
            Some(Value::Library(format!("{path}.{}", of.dtype()).into()))
        }
        ("numpy", "finfo" | "iinfo", [Value::Str(text)]) => {
            call(path, &[Value::Type(numpy_type(text)?)], span)
        }
        ("math", ..) => real(name, arguments).filter(|x| x.is_finite()).map(Value::Float),
        ("numpy", ..) => {
            // Only functions whose result is a float whatever they are given.
            let keeps_integers =
                matches!(name, "abs" | "floor" | "ceil" | "trunc" | "power" | "square");
            if keeps_integers && arguments.iter().all(|x| x.as_integer().is_some()) {
                return None;
            }
            let typed = |x: &Value| if let Value::Typed(x) = x { Some(x.dtype()) } else { None };
            let single = arguments.iter().filter_map(typed).max() == Some(DType::F32);
            let dtype = if single { DType::F32 } else { DType::F64 };
            Some(Value::Typed(Scalar::from_float(real(name, arguments)?, dtype)))
        }
        _ => None,
    }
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

fn real_function(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "radians" | "deg2rad" => f64::to_radians,
        "degrees" | "rad2deg" => f64::to_degrees,
        "abs" | "fabs" => f64::abs,
        "square" => |x| x * x,
        "log2" => f64::log2,
        "log1p" => f64::ln_1p,
        "expm1" => f64::exp_m1,
        "exp2" => f64::exp2,
        "lgamma" => libm::lgamma,
        _ => {
            let name = name.replace("arc", "a");
            Math::ALL.iter().find(|function| function.name() == name)?.on_host()
        }
    })
}

/// What `from path import *` binds `name` to, as far as it is known.
pub(super) fn starred<'a>(path: &str, name: &str) -> Option<Value<'a>> {
    let is_function = matches!(path, "math" | "numpy") && real_function(name).is_some();
    let is_enum = path == "enum" && matches!(name, "Enum" | "IntEnum" | "auto");
    let exported = !matches!(name, "int" | "float" | "bool" | "round");
    (exported && (is_function || is_enum || constant(path, name).is_some()))
        .then(|| attribute(path, name))
}
