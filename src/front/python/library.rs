//! The little that is known of Python's builtins, `math`, NumPy, `typing` and GT4Py.

use std::f64::consts;
use std::rc::Rc;

use super::failure::Failure;
use super::value::{Eval, FieldType, Type, Value};
use crate::front::limits;
use crate::ir::{AXIS_NAMES, Axes, DType, Math, Span};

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

/// Python's builtins besides the types of numbers and the exceptions.
const BUILTINS: &str = "abs aiter all anext any ascii bin breakpoint bytearray bytes callable chr
    classmethod compile complex delattr dict dir divmod enumerate eval exec exit filter format
    frozenset getattr globals hasattr hash help hex id input isinstance issubclass iter len list
    locals map max memoryview min next object oct open ord pow print property quit range repr
    reversed round set setattr slice sorted staticmethod str sum super tuple type vars zip
    __import__ Exception KeyboardInterrupt NotImplemented StopIteration SystemExit";

/// What `math` has besides the constants and the functions that are modelled.
const REST_OF_MATH: &str =
    "atan2 comb copysign dist factorial fma fmod frexp fsum gcd hypot isclose
    isfinite isinf isnan isqrt lcm ldexp modf nextafter perm pow prod remainder sumprod ulp";

/// Names that are understood here, though some versions of their libraries do not have them.
const DATED: &str = "gt4py.gtscript math.cbrt math.exp2 math.fma math.sumprod numpy.Inf numpy.NAN
    numpy.NaN numpy.PINF numpy.bool numpy.bool8 numpy.float numpy.float_ numpy.infty numpy.int
    numpy.int0 numpy.long";

/// Whether `word` is one of those in `list`.
pub(super) fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub(super) fn module<'a>(top: &str) -> Option<Value<'a>> {
    MODULES.contains(&top).then(|| Value::Library(top.trim_end_matches("_extensions").into()))
}

/// A name that `from gt4py.cartesian.gtscript import *` binds.
pub(super) fn gtscript_word<'a>(name: &str) -> Option<Value<'a>> {
    let axis = |letter: char| AXIS_NAMES.iter().position(|axis| axis.starts_with(letter));
    match name {
        "I" | "J" | "K" => name.chars().find_map(axis).map(Value::Axis),
        "IJ" | "IK" | "JK" | "IJK" => {
            Some(Value::tuple(name.chars().filter_map(axis).map(Value::Axis).collect(), None))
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
        _ if lists(BUILTINS, name) || name.ends_with("Error") || name.ends_with("Warning") => {
            Value::Library(format!("builtins.{name}").into())
        }
        _ => return None,
    })
}

/// What `name` means where nothing binds it.
pub(super) fn predefined<'a>(name: &str) -> Option<Value<'a>> {
    match name {
        "np" | "numpy" => Some(Value::Library("numpy".into())),
        "math" | "gtscript" => Some(Value::Library(name.into())),
        _ => python_builtin(name).or_else(|| gtscript_word(name)),
    }
}

/// What `name` is taken for when it comes from a module that is not at hand.
pub(super) fn framework_word<'a>(name: &str) -> Option<Value<'a>> {
    match name {
        // Other libraries have decorators of these names, so it depends on what they decorate.
        "stencil" | "lazy_stencil" => Some(Value::Library("framework.stencil".into())),
        "function" => Some(Value::Library("framework.function".into())),
        "int" | "float" | "bool" => python_builtin(name),
        _ => gtscript_word(name),
    }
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

/// The function of one float that `math` or NumPy calls `name`.
pub(super) fn real_function(name: &str) -> Option<fn(f64) -> f64> {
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

/// Whether `path` is likely a number that is not known here, such as `sys.maxsize`.
pub(super) fn is_unknown_data(path: &str) -> bool {
    let is_limit = |prefix| path.strip_prefix(prefix).is_some_and(|rest| rest.contains('.'));
    path.starts_with("sys.") && path != "sys.float_info"
        || path.starts_with("os.")
        || is_limit("numpy.finfo.")
        || is_limit("numpy.iinfo.")
}

/// `path[index]`
pub(super) fn subscript<'a>(path: &str, index: &Value<'a>, span: Span) -> Option<Eval<'a>> {
    match (path, index) {
        ("gtscript.Field", _) => Some(field_type(Axes::IJK, index, span)),
        ("gtscript.GlobalTable", _) => Some(field_type(Axes::NONE, index, span)),
        ("typing.Generic" | "typing.Protocol", _) => Some(Ok(Value::Library(path.into()))),
        ("typing.Optional" | "typing.Final", _) => Some(Ok(index.clone())),
        ("typing.Annotated", Value::Tuple(tuple)) => tuple.items.first().cloned().map(Ok),
        _ => None,
    }
}

fn items<'a>(value: &Value<'a>) -> Result<Vec<Value<'a>>, Failure> {
    match value {
        Value::Tuple(tuple) => tuple.items.iter().cloned().map(Value::known).collect(),
        other => Ok(vec![other.clone().known()?]),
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

/// What `from path import *` binds `name` to, as far as it is known.
pub(super) fn starred<'a>(path: &str, name: &str) -> Option<Value<'a>> {
    let is_function = matches!(path, "math" | "numpy") && real_function(name).is_some();
    let is_enum = path == "enum" && matches!(name, "Enum" | "IntEnum" | "auto");
    let exported = !matches!(name, "int" | "float" | "bool" | "round");
    let is_other = path == "math" && lists(REST_OF_MATH, name);
    (exported && (is_function || is_enum || is_other || constant(path, name).is_some()))
        .then(|| attribute(path, name))
}

pub(super) fn is_dated(path: &str, name: &str) -> bool {
    DATED.split_ascii_whitespace().any(|listed| listed.split_once('.') == Some((path, name)))
}

/// Whether `from path import name` may fail.
pub(super) fn may_lack(path: &str, name: &str) -> bool {
    is_dated(path, name)
        || may_export(path, name)
        || path == "math" && starred(path, name).is_none()
}

/// Whether `from path import *` may bind `name` to something that is not known here.
pub(super) fn may_export(path: &str, name: &str) -> bool {
    let is_large = matches!(path.split('.').next(), Some("numpy" | "os" | "sys"));
    is_large && name.len() > 2 && name.starts_with(|c: char| c.is_ascii_lowercase())
}
