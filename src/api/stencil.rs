//! A compiled stencil and its signature.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::args::Arguments;
use super::device::Device;
use super::frozen::FrozenStencil;
use super::signature::{FieldInfo, ScalarInfo};
use crate::analysis::{self, Checked};
use crate::front::Record;
use crate::ir::{Diagnostic, Result};
use crate::plan::Options;
use crate::runtime::{self, Call, Calls, Compiled, Frozen, Tuning};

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
pub struct Stencil(Arc<Inner>);

struct Inner {
    compiled: Arc<Compiled>,
    calls: Calls,
    fields: Vec<FieldInfo>,
    scalars: Vec<ScalarInfo>,
    warnings: Vec<String>,
    record: Arc<Record>,
}

impl Stencil {
    pub(super) fn new(
        checked: Checked,
        options: Options,
        warnings: &[Diagnostic],
        record: Arc<Record>,
    ) -> Self {
        let warnings = warnings.iter().chain(&checked.summary.warnings);
        Self(Arc::new(Inner {
            fields: checked
                .ir
                .arguments()
                .indices()
                .map(|id| FieldInfo::new(&checked, id))
                .collect(),
            scalars: checked.ir.scalars.indices().map(|id| ScalarInfo::new(&checked, id)).collect(),
            warnings: warnings.map(|warning| warning.render(&checked.sources)).collect(),
            compiled: Compiled::new(Arc::new(checked), options, None),
            calls: Calls::default(),
            record,
        }))
    }

    pub(crate) fn compiled(&self) -> &Arc<Compiled> {
        &self.0.compiled
    }

    pub(crate) fn checked(&self) -> &Arc<Checked> {
        &self.0.compiled.checked
    }

    #[cfg(feature = "python")]
    pub(crate) fn gt4py_interface(&self) -> analysis::Interface {
        analysis::Interface::of(&self.checked().ir, &self.checked().summary.deduction_halos)
    }

    /// What it was compiled from.
    pub(crate) fn record(&self) -> &Record {
        &self.0.record
    }

    pub(super) fn check(&self, arguments: &impl Arguments) -> Result<Call> {
        Call::on_storages(self.compiled(), arguments.parts(), &Device::reference().0)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.checked().ir.name
    }

    /// The fields that it takes, in the order of its signature.
    pub fn fields(&self) -> &[FieldInfo] {
        &self.0.fields
    }

    /// The scalars that it takes, in the order of its signature.
    pub fn scalars(&self) -> &[ScalarInfo] {
        &self.0.scalars
    }

    /// The names of its fields and scalars together, in the order of its signature.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        let ir = &self.checked().ir;
        ir.parameters.iter().map(|&parameter| ir.parameter_name(parameter))
    }

    /// The files that were read to compile it: its own, and those of the modules that it imports.
    pub fn source_files(&self) -> impl Iterator<Item = &Path> {
        self.record().texts.keys().map(|path| path.as_path())
    }

    /// Likely mistakes in it, each as a complete message. Show them to the user.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The size along I, J and K from which on the [halos](FieldInfo::halo) suffice. A domain that
    /// is narrower needs wider halos, and one with too few levels for the intervals is refused.
    pub fn least_domain(&self) -> [usize; 3] {
        analysis::least_domain(&self.checked().ir, &self.checked().summary)
            .map(|size| size as usize)
    }

    /// Runs the stencil. On a GPU this returns once the work is recorded.
    ///
    /// The first call with a domain, origins and kinds of storage checks them and compiles a shader
    /// for them. Later ones only look that up, and allocate nothing. The stencil keeps the devices
    /// of its recent calls alive, but not their storages.
    ///
    /// # Errors
    /// [`ErrorKind::Call`](crate::ErrorKind::Call) or
    /// [`ErrorKind::WrongDevice`](crate::ErrorKind::WrongDevice) if the arguments do not suit the
    /// stencil, before anything is written; and whatever the device reports.
    pub fn call(&self, arguments: impl Arguments) -> Result<()> {
        self.0.calls.run(arguments.parts(), || self.check(&arguments))
    }

    /// Checks the arguments and compiles for them once, for calls that do neither. Scalars can be
    /// given now, with each call, or both.
    ///
    /// # Errors
    /// As [`Stencil::call`], except for missing scalars.
    pub fn freeze(&self, arguments: impl Arguments) -> Result<FrozenStencil> {
        Frozen::new(self.check(&arguments)?).map(FrozenStencil)
    }

    /// Times a few [strategies](crate::Compiler::strategy) on this call, and keeps the fastest that
    /// agrees with the default. It works on copies, so no storage changes.
    ///
    /// Calls on the same domain and device then use the winner, whatever their layouts and origins,
    /// unless they were frozen before. So do later processes, because it is saved in
    /// `gridwind/tuning` in the user's cache directory, or under `GRIDWIND_CACHE_DIR`. Nothing is
    /// timed if one is saved already, or if the stencil was compiled with a fixed strategy.
    ///
    /// # Errors
    /// As [`Stencil::call`].
    pub fn tune(&self, arguments: impl Arguments) -> Result<Tuning> {
        let tuning = runtime::tune(self.check(&arguments)?)?;
        self.0.calls.forget();
        Ok(tuning)
    }
}

impl fmt::Display for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.checked().ir.fmt(f)
    }
}

impl fmt::Debug for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stencil({})", self.name())
    }
}
