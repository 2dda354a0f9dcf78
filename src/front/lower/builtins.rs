//! GTScript's builtin functions.

use crate::front::python::{Type, numpy_type};
use crate::front::settings::Settings;
use crate::ir::{DType, Math, Op};

const OPERATIONS: [(&str, Op, usize); 7] = [
    ("abs", Op::Abs, 1),
    ("min", Op::Min, 2),
    ("max", Op::Max, 2),
    ("mod", Op::Mod, 2),
    ("isnan", Op::IsNan, 1),
    ("isinf", Op::IsInf, 1),
    ("isfinite", Op::IsFinite, 1),
];

const CASTS: [&str; 9] =
    ["bool", "int", "int8", "int16", "int32", "int64", "float", "float32", "float64"];

pub(super) fn builtin_names<'a>() -> impl Iterator<Item = &'a str> {
    let functions = Math::ALL.iter().map(|function| function.name());
    functions.chain(OPERATIONS.map(|(name, ..)| name)).chain(CASTS)
}

pub(super) fn is_builtin(name: &str) -> bool {
    builtin_names().any(|builtin| builtin == name)
}

/// The operation that a builtin performs, and the number of its arguments.
pub(super) fn operation(name: &str) -> Option<(Op, usize)> {
    let math = Math::ALL.iter().find(|function| function.name() == name);
    let other = || OPERATIONS.iter().find(|entry| entry.0 == name).map(|entry| (entry.1, entry.2));
    math.map(|function| (Op::Math(*function), 1)).or_else(other)
}

pub(super) fn cast(name: &str, settings: &Settings) -> Option<DType> {
    let sized = || numpy_type(name).filter(|_| CASTS.contains(&name)).map(Type::dtype);
    settings.python_type(name).or_else(sized)
}
