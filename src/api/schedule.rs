//! What a user may know of a plan.

use super::error::{ErrorKind, Result};
use super::stencil::Compiled;
use crate::analysis::{self, Alias, Body};
use crate::ir::{Diagnostic, I, J, K};
use crate::plan::{self, ArgumentShape, CallShape, Layout, Plan};
use crate::schedule::{self, Request, Strategy, TooLarge};
use crate::spirv::{self, FloatControls};
use crate::{gpu, wgsl};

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
        let (storage_bindings, binding_bytes) = match target {
            Target::Vulkan => (64, 1 << 31),
            Target::Metal => (29, 1 << 30),
            Target::Dx12 => (16, 1 << 30),
            Target::Baseline => (8, 128 << 20),
        };
        let vulkan = target == Target::Vulkan;
        Self {
            native_f64: vulkan,
            native_i64: vulkan || target == Target::Metal,
            storage_bindings,
            binding_bytes,
            software: false,
            ieee_comparisons: vulkan,
            ieee_algebra: vulkan,
            exact_division: false,
            caps_loops: false,
        }
    }
}

/// How a call runs on a GPU.
///
/// ```
/// use gridwind::{Stencil, Target};
///
/// let shift = Stencil::from_source(
///     "
/// def shift(a: Field[np.float32]):
///     with computation(PARALLEL), interval(...):
///         a = a[1, 0, 0]
/// ",
///     None,
/// )?;
/// let schedule = shift.preview(Target::Vulkan, [256, 256, 80])?;
/// assert_eq!(schedule.dispatches, 2);
/// assert!(schedule.cuts[0].starts_with("<source>:4:9: `a` is both overwritten and read"));
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Schedule {
    /// The dispatches of one call.
    pub dispatches: usize,
    /// For each kernel that could not join the one before it: `FILE:LINE:COL`, and the reason.
    pub cuts: Vec<String>,
    /// The bytes that it needs of the device's stack.
    pub stack_bytes: u64,
    /// The shader, with an entry point for each distinct dispatch. Any release may change it.
    pub wgsl: String,
    fast_math: bool,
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
        let strict = (!self.fast_math).then_some(controls);
        let options = spirv::Options { strict, robust_buffers: false };
        let words = spirv::Shader::parse(&self.wgsl).and_then(|shader| shader.whole(options));
        Ok(words.map_err(|error| gpu::Error::Driver(error.to_string()))?)
    }

    pub(super) fn preview(compiled: &Compiled, target: Target, domain: [usize; 3]) -> Result<Self> {
        let domain = super::call::checked_domain(compiled, domain, true)?;
        let body = compiled.analyse(domain, &[])?;
        let target = plan::Target::from(target);
        // Fields fill slabs in the order of the signature, as they would in a fresh pool.
        let (mut slab, mut filled) = (0, 0);
        let argument = |(id, (field, reach)): (usize, (&crate::ir::Field, analysis::Reach))| {
            let origin =
                [I, J, K].map(|axis| reach.first[axis].map_or(0, |first| (-first.0).max(0)));
            let end = [I, J, K]
                .map(|axis| reach.last[axis].map_or(0, |last| last.0 + 1).max(domain[axis]));
            let size = [I, J, K].map(|axis| {
                if field.axes.has(axis) { (origin[axis] + end[axis]) as usize } else { 1 }
            });
            let layout = Layout::padded(
                field.axes,
                size,
                field.components(),
                origin[I] as usize,
                field.dtype,
            );
            let bytes = (layout.len() as u64).saturating_mul(field.dtype.widened().size() as u64);
            if bytes.saturating_add(filled) > target.binding_bytes {
                (slab, filled) = (slab + 1, 0);
            }
            filled = bytes.saturating_add(filled);
            compiled.summary.uses(id).then_some(ArgumentShape { layout, origin, slab: Some(slab) })
        };
        let arguments =
            compiled.ir.arguments().iter().zip(body.reach()).enumerate().map(argument).collect();
        let candidates = Strategy::candidates(&target);
        let strategy = candidates[compiled.strategy.unwrap_or(0) % candidates.len()];
        Ok(compiled.plan(body, &CallShape { domain, arguments }, target, strategy)?.1)
    }
}

impl Compiled {
    pub fn analyse(&self, domain: [i64; 3], aliases: &[Alias]) -> Result<Body> {
        analysis::analyse(&self.ir, domain, aliases).map_err(|error| {
            let names = |alias: &Alias| {
                [alias.same_as, alias.field].map(|field| &self.ir.fields[field].name)
            };
            let aliased = aliases
                .iter()
                .map(names)
                .map(|[a, b]| format!("`{a}` and `{b}` are the same storage"));
            self.error(
                ErrorKind::Call,
                error.note(format!("the domain is {domain:?}")).notes(aliased),
            )
        })
    }

    pub fn plan(
        &self,
        body: Body,
        shape: &CallShape,
        target: plan::Target,
        strategy: Strategy,
    ) -> Result<(Plan, Schedule)> {
        let Self { ir: stencil, sources, disabled, .. } = self;
        let Self { fast_math, loop_limit, .. } = *self;
        let request =
            Request { stencil, sources, shape, target, strategy, disabled, fast_math, loop_limit };
        let plan = schedule::plan(body, &request).map_err(|limit| {
            let cause = match limit {
                TooLarge::Domain => {
                    "a field or a kernel has more points than 32-bit indices reach".to_owned()
                }
                TooLarge::Row => format!(
                    "one J row of a field, with the rows that it reads, exceeds the largest \
                     binding of {} bytes",
                    target.binding_bytes
                ),
            };
            let (name, domain) = (&stencil.name, shape.domain);
            let message = format!("`{name}` cannot run on the domain {domain:?}: {cause}");
            self.error(ErrorKind::TooLarge, Diagnostic::unplaced(message))
        })?;
        let cuts = plan.kernels.iter().filter_map(|kernel| kernel.cut.as_ref());
        let schedule = Schedule {
            dispatches: plan.dispatches_per_call(),
            cuts: cuts
                .map(|(span, reason)| format!("{}: {reason}", sources.place(*span)))
                .collect(),
            stack_bytes: plan.stack.iter().sum(),
            wgsl: wgsl::write(&plan),
            fast_math,
        };
        Ok((plan, schedule))
    }
}
