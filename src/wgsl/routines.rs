//! Completes the sources under `shaders/routines` to modules.

use super::library::{self, Native};
use crate::ir::DType;
use crate::plan::Routine;

pub(crate) const COPY: Routine = Routine { name: "copy", wgsl: transfer };
pub(crate) const EXCHANGE: Routine = Routine { name: "exchange", wgsl: transfer };
pub(crate) const FILL_HALO: Routine = Routine { name: "fill_halo", wgsl: halo };
#[cfg(feature = "mpi")]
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
            + &library::link(functions.iter().map(String::as_str), software)
    };
    Routine { name, wgsl }
}

fn transfer() -> String {
    with_constants(include_str!("../../shaders/routines/transfer.wgsl"))
}

fn halo() -> String {
    with_constants(include_str!("../../shaders/routines/halo.wgsl"))
}

fn with_constants(source: &str) -> String {
    let constants = [
        ("LANES", Routine::LANES),
        ("PASSES", Routine::PASSES),
        ("GROUPS_ALONG_X", Routine::GROUPS_ALONG_X),
    ];
    constants.map(|(name, value)| format!("const {name} = {value}u;\n")).concat() + source
}
