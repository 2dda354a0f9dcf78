//! The kernels that are written by hand, in `shaders/routines`.

use crate::ir::DType;
use crate::maths::{self, Native};
use crate::plan::View;

/// An entry point with a uniform block and two storage bindings.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    pub name: &'static str,
    /// Makes the module, when a device first needs it.
    pub wgsl: fn() -> String,
}

/// The invocations of a workgroup.
pub(crate) const LANES: usize = View::LANES;
/// Workgroups are numbered in rows of this many, since one dimension holds too few.
pub(crate) const GROUPS_ALONG_X: usize = 1024;
pub(crate) const MOVES_PER_DISPATCH: usize = 16;

pub(crate) const COPY: Routine = Routine { name: "copy", wgsl: transfer };
pub(crate) const EXCHANGE: Routine = Routine { name: "exchange", wgsl: transfer };
pub(crate) const COPY_BOXES: Routine = Routine {
    name: "copy_boxes",
    wgsl: || with_constants(include_str!("../../shaders/routines/boxes.wgsl")),
};

pub(crate) fn statistics(dtype: DType) -> Routine {
    let name = match dtype {
        DType::F64 => "statistics_float64",
        DType::F32 => "statistics_float32",
        DType::I64 => "statistics_int64",
        _ => "statistics_int32",
    };
    let wgsl = || {
        let functions = ["add", "min", "max", "neg", "infinity", "i32_to", "i64_to", "f32_to"];
        let functions = functions.map(|function| format!("{function}_f64"));
        let software = Native { f64: false, i64: false };
        with_constants(include_str!("../../shaders/routines/statistics.wgsl"))
            + &maths::link(functions.iter().map(String::as_str), software)
    };
    Routine { name, wgsl }
}

fn transfer() -> String {
    with_constants(include_str!("../../shaders/routines/transfer.wgsl"))
}

fn with_constants(source: &str) -> String {
    let constants = [
        ("LANES", LANES),
        ("PASSES", View::PASSES),
        ("GROUPS_ALONG_X", GROUPS_ALONG_X),
        ("MOVES_PER_DISPATCH", MOVES_PER_DISPATCH),
    ];
    constants.map(|(name, value)| format!("const {name} = {value}u;\n")).concat() + source
}
