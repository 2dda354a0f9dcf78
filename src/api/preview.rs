//! How a call would run on a kind of GPU, worked out without one.

use super::stencil::Stencil;
use crate::analysis::Reach;
use crate::backend::wgpu::{driver_error, preview};
use crate::backend::{Request, Schedule};
use crate::ir::{ByField, Field, I, J, K, Result};
use crate::plan::{self, ArgumentShape, CallShape, Floats, Layout, Strategy};
use crate::runtime::checked_domain;
use crate::shader::spirv::{self, FloatControls};

/// A kind of GPU, for [`Stencil::preview`](crate::Stencil::preview).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// A desktop GPU on Vulkan, with native `float64` and `int64`.
    Vulkan,
    /// Metal, with native `int64`.
    Metal,
    /// Direct3D 12 with no 64-bit types, as under its default shader compiler.
    Dx12,
    /// What WebGPU promises of every adapter.
    Baseline,
}

impl From<Target> for plan::Target {
    fn from(target: Target) -> Self {
        let (storage_bindings, binding_bytes, workgroup_bytes) = match target {
            Target::Vulkan => (64, 1 << 31, 48 << 10),
            Target::Metal => (28, 1 << 30, 32 << 10),
            Target::Dx12 => (16, 1 << 30, 32 << 10),
            Target::Baseline => (8, 128 << 20, 16 << 10),
        };
        let vulkan = target == Target::Vulkan;
        Self {
            native_f64: vulkan,
            native_i64: vulkan || target == Target::Metal,
            storage_bindings,
            cheap_bindings: storage_bindings,
            binding_bytes,
            buffer_bytes: 2 * binding_bytes,
            binds_apart: target == Target::Baseline,
            workgroup_bytes,
            longest_time: Self::WITHIN_WATCHDOG,
            machine: plan::Machine::Gpu,
            ieee_comparisons: vulkan,
            ieee_algebra: vulkan,
            exact_division: false,
            fuses: vulkan || target == Target::Metal,
            caps_loops: false,
        }
    }
}

impl Schedule {
    /// The shader as SPIR-V for Vulkan 1.2. Unless the stencil has fast-math, this forbids the
    /// driver to regroup floats or assume that they are finite, which WGSL cannot say.
    ///
    /// ```
    /// # use gridwind::{Stencil, Target};
    /// # let source = "def twice(a: Field[float]):
    /// #     with computation(PARALLEL), interval(...):
    /// #         a += a";
    /// let schedule = Stencil::from_source(source, None)?.preview(Target::Vulkan, [8, 8, 8])?;
    /// assert_eq!(schedule.spirv()?[0], 0x0723_0203);
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    ///
    /// # Errors
    /// If [`wgsl`](Self::wgsl) was changed to something that naga refuses.
    pub fn spirv(&self) -> Result<Vec<u32>> {
        let controls = FloatControls { keeps_specials: [true; 2], ..<_>::default() };
        let strict = (self.floats == Floats::Strict).then_some(controls);
        let options = spirv::Options { strict, robust_buffers: false };
        let words = spirv::Module::parse(&self.wgsl).and_then(|shader| shader.whole(options));
        words.map_err(driver_error)
    }
}

/// The least storage for `field` on `domain`.
fn least_shape(field: &Field, reach: Reach, domain: [i64; 3]) -> ArgumentShape {
    let origin = [I, J, K].map(|axis| reach.first[axis].map_or(0, |first| (-first.0).max(0)));
    let end = |axis: usize| reach.last[axis].map_or(0, |last| last.0 + 1).max(domain[axis]);
    let size = [I, J, K]
        .map(|axis| if field.axes.has(axis) { (origin[axis] + end(axis)) as usize } else { 1 });
    let layout =
        Layout::padded(field.axes, size, field.components(), origin[I] as usize, field.dtype);
    ArgumentShape { layout, origin }
}

impl Stencil {
    /// How a call would run on a kind of GPU, worked out without one. The fields are taken to be
    /// distinct, and as large as `domain` and their halos.
    ///
    /// # Errors
    /// [`ErrorKind::Call`](crate::ErrorKind::Call) if the stencil cannot run on `domain`, and
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge).
    pub fn preview(&self, target: Target, domain: [usize; 3]) -> Result<Schedule> {
        preview(self.request(target.into(), domain)?, target.into())
    }

    fn request(&self, target: plan::Target, domain: [usize; 3]) -> Result<Request> {
        let (stencil, options) = (self.checked().clone(), self.compiled().options);
        let domain = checked_domain(&stencil, domain, true)?;
        let body = stencil.analyse(domain, &[])?;

        // Fields fill slabs in the order of the signature, as they would in a fresh pool.
        let (mut arguments, mut slabs, mut slab, mut filled) =
            (ByField::new(), ByField::new(), 0, 0);
        for ((id, field), reach) in stencil.ir.arguments().iter_enumerated().zip(body.reach()) {
            let argument = least_shape(field, reach, domain);
            let bytes = argument.layout.bytes(field.dtype);
            if bytes.saturating_add(filled) > target.binding_bytes {
                (slab, filled) = (slab + 1, 0);
            }
            filled = bytes.saturating_add(filled);
            arguments.push(stencil.summary.uses(id).then_some(argument));
            slabs.push(Some(slab));
        }
        let strategies = Strategy::candidates(&target);
        let strategy = strategies[options.choose_strategy(strategies.len(), || None)];
        let shape = CallShape { domain, arguments };
        Ok(Request { stencil, options, strategy, body, shape, slabs })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::cpu::code_size_for;
    use crate::{Compiler, Precision};

    /// The last is x86-64 as it began, without SSE4 or AVX.
    const PROCESSORS: [(&str, Option<&str>); 4] = [
        ("aarch64-unknown-linux-gnu", None),
        ("aarch64-apple-darwin", None),
        ("x86_64-pc-windows-msvc", Some("x86-64-v3")),
        ("x86_64-unknown-linux-gnu", None),
    ];

    fn compiles_everywhere(stencil: &Stencil) -> Result<()> {
        for (triple, preset) in PROCESSORS {
            let request = stencil.request(plan::Target::PROCESSOR, [50, 48, 79])?;
            assert!(code_size_for(request, triple, preset)? > 0, "{} for {triple}", stencil.name());
        }
        Ok(())
    }

    #[test]
    fn every_model_kernel_compiles_for_every_processor() -> Result<()> {
        let models = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/models");
        let folders: Vec<_> = std::fs::read_dir(models).unwrap().map(Result::unwrap).collect();
        assert!(folders.len() >= 10);
        for folder in folders {
            for precision in [Precision::Single, Precision::Double] {
                let compiler = Compiler::new().precision(precision);
                compiles_everywhere(
                    &compiler.compile_file(folder.path().join("stencil.py"), None)?,
                )?;
            }
        }
        Ok(())
    }

    #[test]
    fn every_operation_compiles_for_every_processor() -> Result<()> {
        let types = ["float32", "float64", "int32", "int64"];
        for dtype in types {
            let mut terms = Vec::from_iter(types.map(|to| format!("{to}(b)")));
            terms.extend(
                ["a ** b", "a % b", "a * -b", "abs(a)", "min(a, b)", "max(a, b)", "(a < b)"]
                    .map(String::from),
            );
            if dtype.starts_with("float") {
                let names = crate::ir::Math::ALL.iter().map(|function| function.name());
                terms.extend(names.chain(["isnan", "isinf"]).map(|name| format!("{name}(a)")));
            }
            let source = format!(
                "def all(a: Field[np.{dtype}], b: Field[np.{dtype}], out: Field[np.float64]):
                    with computation(PARALLEL), interval(...):
                        out = {}",
                terms.join(" + ")
            );
            compiles_everywhere(&Stencil::from_source(&source, None)?)?;
        }
        Ok(())
    }
}
