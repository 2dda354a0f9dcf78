//! A compiled stencil and its signature.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};

use super::args::Arguments;
use super::cache::Cache;
use super::call::{CachedCall, CheckedCall, FrozenStencil, Tuning, Variant, tune};
use super::compiler::Compiler;
use super::error::{Error, ErrorKind, Result};
use super::schedule::{Schedule, Target};
use super::storage::Axis;
use crate::analysis::{self, Summary};
use crate::front::{Lowered, Outcome, Reading, Record};
use crate::ir::{self, DType, Diagnostic, Parameter, Scalar, Sources};
use crate::schedule::Pass;

/// Different domains, origins and kinds of storage that one stencil remembers.
const CACHED_CALLS: usize = 64;
/// Compiled shapes of call that one stencil keeps for calls to come.
const CACHED_VARIANTS: usize = 64;

/// A checked GTScript stencil, which runs on whichever device its storages are on. Clones share
/// their caches, and any thread may use them.
///
/// It prints as GTScript with every function inlined and every conversion spelled out.
///
/// ```
/// use gridwind::{Device, Stencil, args, ndarray::Array3};
///
/// let slope = Stencil::from_source(
///     "
/// def slope(h: Field[np.float32], out: Field[np.float32], *, dx: np.float32):
///     with computation(PARALLEL), interval(...):
///         out = (h[1, 0, 0] - h) / dx
/// ",
///     None,
/// )?;
/// let grid = Device::new()?.storage([5, 4, 3]);
/// let h = grid.from_array(&Array3::from_shape_fn((5, 4, 3), |(i, _, _)| i as f32))?;
/// let out = h.zeros_like()?;
/// slope.call(args! { h, out, dx = 0.5 })?;
///
/// let out: Array3<f32> = out.to_array()?;
/// assert_eq!((out[[3, 0, 0]], out[[4, 0, 0]]), (2.0, 0.0));
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone)]
pub struct Stencil {
    pub(super) compiled: Arc<Compiled>,
    calls: Arc<Mutex<Cache<Arc<CachedCall>>>>,
    pub(crate) record: Arc<Record>,
}

pub(super) struct Compiled {
    pub ir: ir::Stencil,
    pub sources: Sources,
    pub summary: Summary,
    pub parameters: FxHashMap<String, Parameter>,
    pub disabled: Vec<Pass>,
    pub fast_math: bool,
    pub strategy: Option<usize>,
    pub loop_limit: u32,
    pub variants: Mutex<Cache<Arc<Variant>>>,
    fields: Vec<FieldInfo>,
    scalars: Vec<ScalarInfo>,
    warnings: Vec<String>,
}

/// A field that a stencil takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldInfo {
    /// The name of the parameter.
    pub name: String,
    /// The type of its elements.
    pub dtype: DType,
    /// Those of I, J and K that it has.
    pub axes: Vec<Axis>,
    /// The sizes of its data dimensions.
    pub data_shape: Vec<usize>,
    /// For each of `axes`, the points that it needs before the domain and after it. A number is
    /// negative if that many points of the domain are never touched.
    pub halo: Vec<[i64; 2]>,
    /// Whether the stencil reads it.
    pub read: bool,
    /// Whether the stencil writes it.
    pub written: bool,
    /// Whether a call may leave it out.
    pub optional: bool,
}

/// A scalar that a stencil takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScalarInfo {
    /// The name of the parameter.
    pub name: String,
    /// Its type.
    pub dtype: DType,
    /// The value that it has if a call leaves it out.
    pub default: Option<Scalar>,
    /// Whether the stencil reads it.
    pub read: bool,
    /// Whether a call may leave it out.
    pub optional: bool,
}

impl Compiled {
    pub fn error(&self, kind: ErrorKind, diagnostic: Diagnostic) -> Error {
        Error::rendered(kind, &[diagnostic], &self.sources)
    }
}

impl Stencil {
    pub(super) fn new(outcome: Outcome, reading: Reading, compiler: &Compiler) -> Result<Self> {
        let Reading { sources, record } = reading;
        let disabled = compiler.disabled_passes()?;
        let refuse =
            |errors: Vec<Diagnostic>| Error::rendered(ErrorKind::Source, &errors, &sources);
        let Lowered { stencil: mut ir, mut warnings, widening } = outcome.map_err(refuse)?;
        if !compiler.single {
            warnings.extend(widening);
        } else if ir.narrow_floats() {
            let message =
                format!("`{}` computes in float32 wherever its source says float64", ir.name);
            warnings.push(
                Diagnostic::unplaced_warning(message)
                    .note("single precision was asked for; results have about 7 digits"),
            );
        }
        let summary = analysis::summarise(&ir).map_err(|error| refuse(vec![error]))?;

        let defaults_to_none: FxHashSet<_> =
            ir.defaults_to_none.iter().map(|&parameter| ir.parameter_name(parameter)).collect();
        let field = |(id, field): (usize, &ir::Field)| FieldInfo {
            name: field.name.clone(),
            dtype: field.dtype,
            axes: field.axes.iter().map(|axis| [Axis::I, Axis::J, Axis::K][axis]).collect(),
            data_shape: field.data_shape.clone(),
            halo: field.axes.iter().map(|axis| summary.halos[id][axis]).collect(),
            read: summary.read[id],
            written: summary.written[id],
            optional: defaults_to_none.contains(&*field.name) && !summary.uses(id),
        };
        let scalar = |(id, scalar): (usize, &ir::ScalarParameter)| ScalarInfo {
            name: scalar.name.clone(),
            dtype: scalar.dtype,
            default: scalar.default,
            read: summary.scalars_used[id],
            optional: scalar.default.is_some()
                || defaults_to_none.contains(&*scalar.name) && !summary.scalars_used[id],
        };
        let compiled = Compiled {
            fields: ir.arguments().iter().enumerate().map(field).collect(),
            scalars: ir.scalars.iter().enumerate().map(scalar).collect(),
            warnings: warnings
                .iter()
                .chain(&summary.warnings)
                .map(|warning| warning.render(&sources))
                .collect(),
            parameters: ir
                .parameters
                .iter()
                .map(|&parameter| (ir.parameter_name(parameter).to_owned(), parameter))
                .collect(),
            variants: Mutex::new(Cache::new(CACHED_VARIANTS)),
            fast_math: compiler.fast_math && !compiler.reproducible,
            strategy: compiler.strategy,
            loop_limit: compiler.loop_limit,
            disabled,
            ir,
            sources,
            summary,
        };
        Ok(Self {
            compiled: Arc::new(compiled),
            calls: Arc::new(Mutex::new(Cache::new(CACHED_CALLS))),
            record,
        })
    }

    /// [`Compiler::compile_file`] without options.
    pub fn from_file<'a>(path: impl AsRef<Path>, name: impl Into<Option<&'a str>>) -> Result<Self> {
        Compiler::new().compile_file(path, name)
    }

    /// [`Compiler::compile_source`] without options.
    pub fn from_source<'a>(source: &str, name: impl Into<Option<&'a str>>) -> Result<Self> {
        Compiler::new().compile_source(source, name)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.compiled.ir.name
    }

    /// The fields that it takes, in the order of its signature.
    pub fn fields(&self) -> &[FieldInfo] {
        &self.compiled.fields
    }

    /// The scalars that it takes, in the order of its signature.
    pub fn scalars(&self) -> &[ScalarInfo] {
        &self.compiled.scalars
    }

    /// The names of its fields and scalars together, in the order of its signature.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        let ir = &self.compiled.ir;
        ir.parameters.iter().map(|&parameter| ir.parameter_name(parameter))
    }

    /// The files that were read to compile it: its own, and those of the modules that it imports.
    pub fn source_files(&self) -> impl Iterator<Item = &Path> {
        self.record.texts.keys().map(|path| path.as_path())
    }

    /// Likely mistakes in it, each as a complete message. Show them to the user.
    pub fn warnings(&self) -> &[String] {
        &self.compiled.warnings
    }

    /// The size along I, J and K from which on the [halos](FieldInfo::halo) suffice. A domain that
    /// is narrower needs wider halos, and one with too few levels for the intervals is refused.
    pub fn least_domain(&self) -> [usize; 3] {
        analysis::least_domain(&self.compiled.ir, &self.compiled.summary).map(|size| size as usize)
    }

    /// How a call would run on a kind of GPU, worked out without one. The fields are taken to be
    /// distinct, and as large as `domain` and their halos.
    ///
    /// # Errors
    /// [`ErrorKind::Call`] if the stencil cannot run on `domain`, and [`ErrorKind::TooLarge`].
    pub fn preview(&self, target: Target, domain: [usize; 3]) -> Result<Schedule> {
        Schedule::preview(&self.compiled, target, domain)
    }

    /// Runs the stencil. On a GPU this returns once the work is recorded.
    ///
    /// The first call with a domain, origins and kinds of storage checks them and compiles a shader
    /// for them. Later ones only look that up, and allocate nothing. The stencil keeps the devices
    /// of its recent calls alive, but not their storages.
    ///
    /// # Errors
    /// [`ErrorKind::Call`] or [`ErrorKind::WrongDevice`] if the arguments do not suit the stencil,
    /// before anything is written; and whatever the device reports.
    pub fn call(&self, arguments: impl Arguments) -> Result<()> {
        CachedCall::run(self, &self.calls, arguments.list(), arguments.settings())
    }

    /// Checks the arguments and compiles for them once, for calls that do neither. Scalars can be
    /// given now, with each call, or both.
    ///
    /// # Errors
    /// As [`Stencil::call`], except for missing scalars.
    pub fn freeze(&self, arguments: impl Arguments) -> Result<FrozenStencil> {
        FrozenStencil::new(self, arguments.list(), arguments.settings())
    }

    /// Times a few [strategies](Compiler::strategy) on this call, and keeps the fastest that agrees
    /// with the default. It works on copies, so no storage changes.
    ///
    /// Calls of the same shape then use the winner, unless they were frozen before. So do later
    /// processes, because it is saved by stencil, adapter, driver and domain in `gridwind/tuning`
    /// in the user's cache directory, or under `GRIDWIND_CACHE_DIR`. If one is saved already,
    /// nothing is timed.
    ///
    /// # Errors
    /// As [`Stencil::call`].
    pub fn tune(&self, arguments: impl Arguments) -> Result<Tuning> {
        let tuning = tune(&CheckedCall::new(self, arguments.list(), arguments.settings())?)?;
        crate::gpu::lock(&self.calls).clear();
        Ok(tuning)
    }
}

impl fmt::Display for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.compiled.ir.fmt(f)
    }
}

impl fmt::Debug for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stencil({})", self.name())
    }
}
