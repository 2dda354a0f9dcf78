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
    pub writes_source: bool,
    /// Whether it is compiled as stencils with strict floats are.
    pub is_strict: bool,
}

impl Routine {
    const fn new(name: &'static str, wgsl: fn() -> String) -> Self {
        Self { name, wgsl, writes_source: false, is_strict: false }
    }
}

/// The invocations of a workgroup.
pub(crate) const LANES: usize = View::LANES;
/// Workgroups are numbered in rows of this many, since one dimension holds too few.
pub(crate) const GROUPS_ALONG_X: usize = 1024;
pub(crate) const MOVES_PER_DISPATCH: usize = 16;

pub(crate) const COPY: Routine = Routine::new("copy", transfer);
pub(crate) const EXCHANGE: Routine =
    Routine { writes_source: true, ..Routine::new("exchange", transfer) };
pub(crate) const COPY_BOXES: Routine = Routine::new("copy_boxes", || {
    with_constants(include_str!("../../shaders/routines/boxes.wgsl"))
});
pub(crate) const SIGN: Routine = Routine::new("sign_for_pass", || {
    include_str!("../../shaders/routines/receipt.wgsl").to_owned()
});

/// It tries the widest floats that the device has too.
pub(crate) fn probe_fma(native_f64: bool) -> Routine {
    const SOURCE: &str = include_str!("../../shaders/routines/probe.wgsl");
    let wgsl: fn() -> String = match native_f64 {
        true => || format!("enable wgpu_f64;\nalias Widest = f64;\n{SOURCE}"),
        false => || format!("alias Widest = f32;\n{SOURCE}"),
    };
    Routine { is_strict: true, ..Routine::new("probe_fma", wgsl) }
}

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
        let software = Native { f64: false, i64: false, ieee: false, fma: false };
        with_constants(include_str!("../../shaders/routines/statistics.wgsl"))
            + &maths::link(functions.iter().map(String::as_str), software)
    };
    Routine::new(name, wgsl)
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
