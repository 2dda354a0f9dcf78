//! What the library calls types and operations.

use crate::ir::{DType, Math, Op, Whole};

pub(crate) fn suffix(dtype: DType) -> &'static str {
    match dtype {
        DType::Bool => "bool",
        DType::F32 => "f32",
        DType::F64 => "f64",
        DType::I64 => "i64",
        _ => "i32",
    }
}

/// The function for `op` on operands of the types `from`, with a result of the type `to`.
///
/// # Panics
///
/// If `op` is on bools, or selects: every device does that itself.
pub(crate) fn function(op: Op, from: &[DType], to: DType) -> String {
    let stem = match op {
        Op::Cast => return format!("{}_to_{}", suffix(from[0]), suffix(to)),
        Op::Pow if from[0] != from[1] => "powi",
        Op::Pow => "pow",
        Op::Neg => "neg",
        Op::Abs => "abs",
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::Div => "div",
        Op::Mod => "mod",
        Op::Min => "min",
        Op::Max => "max",
        Op::Less => "lt",
        Op::LessEqual => "le",
        Op::Equal => "eq",
        Op::NotEqual => "ne",
        Op::IsNan => "isnan",
        Op::IsInf => "isinf",
        Op::IsFinite => "isfinite",
        Op::Math(Math::RoundAway) => "round_away",
        Op::Math(function) => function.name(),
        Op::Whole(Whole::Quotient) => "floor_div",
        Op::Whole(Whole::And) => "and",
        Op::Whole(Whole::Or) => "or",
        Op::Whole(Whole::Xor) => "xor",
        Op::Whole(Whole::ShiftLeft) => "shift_left",
        Op::Whole(Whole::ShiftRight) => "shift_right",
        Op::Reinterpret => "reinterpret",
        Op::Not | Op::And | Op::Or | Op::Select => panic!("the maths library has no {op:?}"),
    };
    format!("{stem}_{}", suffix(from[0]))
}
