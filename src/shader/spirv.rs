//! Translates WGSL to SPIR-V that a driver must evaluate as written.
//!
//! WGSL lets a driver fuse and regroup floats and assume that they are finite, and has no way to
//! forbid that. SPIR-V has, but naga does not use it, so this adds it to what naga writes.

use std::error::Error;

use ::spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op, Op};
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Arena, Expression, Function, Span, Statement};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The promises of `SPV_KHR_float_controls` that a device makes, each for `f32` and for `f64`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatControls {
    /// Signed zeros, infinities and NaN.
    pub keeps_specials: [bool; 2],
    pub keeps_subnormals: [bool; 2],
    pub rounds_to_nearest: [bool; 2],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    /// `None` leaves floats to the driver.
    pub strict: Option<FloatControls>,
    /// Whether the device itself keeps accesses inside their bindings.
    pub robust_buffers: bool,
}

/// A module that naga has validated.
pub(crate) struct Module {
    module: naga::Module,
    info: ModuleInfo,
}

impl Module {
    pub fn parse(wgsl: &str) -> Result<Self> {
        let mut module = naga::front::wgsl::parse_str(wgsl)?;
        for (_, function) in module.functions.iter_mut() {
            if matches!(function.name.as_deref(), Some("words_f64" | "from_words_f64")) {
                make_cast(function);
            }
        }
        let capabilities = Capabilities::FLOAT64 | Capabilities::SHADER_INT64;
        let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module)?;
        Ok(Self { module, info })
    }

    /// The invocations in a workgroup of the entry point `name`.
    pub fn workgroup_size(&self, name: &str) -> Option<u32> {
        let entry = self.module.entry_points.iter().find(|entry| entry.name == name)?;
        Some(entry.workgroup_size.iter().product())
    }

    /// All entry points, with the bindings of the WGSL.
    pub fn whole(&self, options: Options) -> Result<Vec<u32>> {
        self.write(options, spv::Options::default(), None)
    }

    /// One entry point. Each of `bindings` is renumbered to its place in that list.
    pub fn entry_point(&self, name: &str, bindings: &[u32], options: Options) -> Result<Vec<u32>> {
        let renumber = |(&old, binding)| {
            let new = spv::BindingInfo { binding, ..<_>::default() };
            (naga::ResourceBinding { group: 0, binding: old }, new)
        };
        let binding_map = bindings.iter().zip(0..).map(renumber).collect();
        let base = spv::Options { binding_map, fake_missing_bindings: false, ..<_>::default() };
        let shader_stage = naga::ShaderStage::Compute;
        let only = spv::PipelineOptions { shader_stage, entry_point: name.to_owned() };
        self.write(options, base, Some(&only))
    }

    fn write(
        &self,
        options: Options,
        base: spv::Options,
        only: Option<&spv::PipelineOptions>,
    ) -> Result<Vec<u32>> {
        let (clamp, trust) = (BoundsCheckPolicy::Restrict, BoundsCheckPolicy::Unchecked);
        let buffer = if options.robust_buffers { trust } else { clamp };
        let naga = spv::Options {
            // The first version that has float controls without an extension.
            lang_version: (1, 4),
            flags: spv::WriterFlags::empty(),
            // Every loop of ours has a bound of its own, and no kernel relies on a first value.
            force_loop_bounding: false,
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            bounds_check_policies: BoundsCheckPolicies { index: clamp, buffer, ..<_>::default() },
            ..base
        };
        let words = spv::write_vec(&self.module, &self.info, &naga, only)?;
        Ok(match options.strict {
            Some(controls) => make_strict(&words, controls),
            None => words,
        })
    }
}

/// Has `function` return the bits of its argument. WGSL can only spell that with 64-bit shifts,
/// which drivers then really do.
fn make_cast(function: &mut Function) {
    let Some(result) = &function.result else { return };
    let (mut expressions, span) = (Arena::new(), Span::UNDEFINED);
    let expr = expressions.append(Expression::FunctionArgument(0), span);
    let cast = expressions.append(Expression::Bitcast { expr, ty: result.ty }, span);
    let emit = Statement::Emit(expressions.range_from(1));
    function.body = vec![emit, Statement::Return { value: Some(cast) }].into();
    function.named_expressions.clear();
    function.expressions = expressions;
}

const HEADER_WORDS: usize = 5;

/// The operation and all the words of each instruction.
fn instructions(module: &[u32]) -> impl Iterator<Item = (Option<Op>, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        let instruction = rest.split_off(..(first >> 16) as usize)?;
        Some((Op::from_u32(first & 0xffff), instruction))
    })
}

fn push(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((1 + operands.len() as u32) << 16 | op as u32);
    words.extend(operands);
}

fn make_strict(module: &[u32], controls: FloatControls) -> Vec<u32> {
    let (mut entry_points, mut widths, mut decorations) = (Vec::new(), Vec::new(), Vec::new());
    for (op, words) in instructions(module) {
        let is_arithmetic = match op {
            // The only extended instructions are GLSL's.
            Some(Op::ExtInst) => words[4] == GlslStd450Op::Fma as u32,
            _ => matches!(op, Some(Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FNegate)),
        };
        match op {
            Some(Op::EntryPoint) => entry_points.push(words[2]),
            Some(Op::TypeFloat) => widths.push(words[2]),
            _ if is_arithmetic => {
                push(&mut decorations, Op::Decorate, &[words[2], Decoration::NoContraction as u32]);
            }
            _ => {}
        }
    }

    let promises = [
        (
            controls.keeps_specials,
            Capability::SignedZeroInfNanPreserve,
            ExecutionMode::SignedZeroInfNanPreserve,
        ),
        (controls.keeps_subnormals, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
        (controls.rounds_to_nearest, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
    ];
    let (mut capabilities, mut modes) = (Vec::new(), Vec::new());
    for (offered, capability, mode) in promises {
        let widths = || widths.iter().filter(|&&width| offered[usize::from(width == 64)]);
        if widths().next().is_some() {
            push(&mut capabilities, Op::Capability, &[capability as u32]);
        }
        for &entry_point in &entry_points {
            widths()
                .for_each(|&x| push(&mut modes, Op::ExecutionMode, &[entry_point, mode as u32, x]));
        }
    }

    // Each addition goes to the start of its section.
    let mut strict = module[..HEADER_WORDS].to_vec();
    for (op, words) in instructions(module) {
        match op {
            Some(Op::Capability) => strict.append(&mut capabilities),
            Some(Op::ExecutionMode) => strict.append(&mut modes),
            Some(Op::Decorate | Op::MemberDecorate) => strict.append(&mut decorations),
            _ => {}
        }
        strict.extend(words);
    }
    strict
}

#[cfg(test)]
mod tests {
    use super::*;

    const WGSL: &str = "enable wgpu_f64;
        @group(0) @binding(7) var<storage, read_write> x: array<f64>;
        @compute @workgroup_size(1) fn main() { x[0] = x[1] * x[2] + f64(f32(x[3]) / 3.0); }";

    /// The operands of the instructions `op` that have `operand` in second place.
    fn find(module: &[u32], op: Op, operand: u32) -> Vec<&[u32]> {
        let found = instructions(module).filter(|&(x, words)| x == Some(op) && words[2] == operand);
        found.map(|(_, words)| &words[3..]).collect()
    }

    #[test]
    fn strict_code_asks_for_all_that_the_device_offers_and_no_more() {
        let controls = FloatControls {
            keeps_specials: [true; 2],
            keeps_subnormals: [false, true],
            ..<_>::default()
        };
        let write = |strict| {
            let options = Options { strict, robust_buffers: false };
            Module::parse(WGSL).unwrap().entry_point("main", &[0, 7], options).unwrap()
        };
        let (strict, fast) = (write(Some(controls)), write(None));
        let widths = |mode| {
            let mut widths = find(&strict, Op::ExecutionMode, mode as u32).concat();
            widths.sort_unstable();
            widths
        };
        assert_eq!(widths(ExecutionMode::SignedZeroInfNanPreserve), [32, 64]);
        assert_eq!(widths(ExecutionMode::DenormPreserve), [64]);
        assert_eq!(widths(ExecutionMode::RoundingModeRTE), [0; 0]);
        let exact = |module| find(module, Op::Decorate, Decoration::NoContraction as u32).len();
        assert_eq!((exact(&strict), exact(&fast)), (3, 0));
        assert_eq!(find(&strict, Op::Decorate, Decoration::Binding as u32), [[1]]);
    }
}
