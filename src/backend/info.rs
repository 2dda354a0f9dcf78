//! What a backend tells of itself and of its work.

use crate::ir::Sources;
use crate::plan::{Floats, Plan, Strategy};

/// All that the runtime knows of a device.
pub(crate) struct Info {
    pub name: String,
    pub adapter: Option<Adapter>,
    /// Those that run machine code, if it has any.
    pub threads: Option<usize>,
    /// Changes with anything that may change which strategy is fastest.
    pub identity: String,
    /// The default, and then the others that the tuner tries.
    pub strategies: Vec<Strategy>,
    /// Whether rows should be padded, so that they start alike.
    pub pads_rows: bool,
    /// With more arguments than this, code depends on the slabs that they are in.
    pub separate_fields: usize,
    /// Whether a kernel works on a copy of a field that lies among the elements of another.
    pub binds_apart: bool,
    /// The most bytes in a J row that a kernel can work on.
    pub row_bytes: u64,
    /// Whether queued work has timestamps in a profile; `None` if no work is queued.
    pub has_timestamps: Option<bool>,
}

/// An adapter and what it offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adapter {
    /// Its place in [`Device::adapters`](crate::Device::adapters), and the `N` of the device's name
    /// `gpu:N`. `None` for an application's own device.
    pub index: Option<usize>,
    /// Its name, which `WGPU_ADAPTER_NAME` matches.
    pub name: String,
    /// `vulkan`, `metal`, `dx12` or `gl`, as `WGPU_BACKEND` spells them.
    pub backend: String,
    /// Its address on the PCI bus, which tells identical GPUs apart. It is empty if unknown.
    pub pci_address: String,
    /// The driver and its version.
    pub driver: String,
    /// Whether the driver runs on the host's processor.
    pub software: bool,
    /// Whether `float64` is native. If not it is emulated, as accurately.
    pub native_f64: bool,
    /// Whether `int64` is native.
    pub native_i64: bool,
    /// The storage buffers that one dispatch can bind.
    pub storage_bindings: usize,
    /// The size of the largest binding. Larger fields run band by band.
    pub binding_bytes: u64,
}

/// The memory that a device holds, in bytes. `cpu` has no slabs, and keeps in reserve only the
/// memory of arrays. The reference device reports zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// In storages, with their padding.
    pub used: u64,
    /// In the slabs of the pool, used or free.
    pub reserved: u64,
    /// The number of slabs.
    pub slabs: usize,
    /// In the stack of temporaries, which all stencils share.
    pub stack: u64,
}

/// How a call runs on a GPU, or on the `cpu` device.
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
    /// The dispatches of one call. On `cpu`, each is a pass of the threads over its points.
    pub dispatches: usize,
    /// For each kernel that could not join the one before it: `FILE:LINE:COL`, and the reason.
    pub cuts: Vec<String>,
    /// The bytes that it needs of the device's stack.
    pub stack_bytes: u64,
    /// The shader, with an entry point for each distinct dispatch. Any release may change it. It is
    /// empty on `cpu`.
    pub wgsl: String,
    pub(crate) floats: Floats,
    /// Equal for two calls of a stencil on one device that run alike.
    pub(crate) fingerprint: u64,
}

impl Schedule {
    /// Without any code yet.
    pub(super) fn new(plan: &Plan, sources: &Sources, dispatches: usize, stack_bytes: u64) -> Self {
        let cuts = plan.kernels.iter().filter_map(|kernel| kernel.cut.as_ref());
        let cuts =
            cuts.map(|(span, reason)| format!("{}: {reason}", sources.place(*span))).collect();
        let (wgsl, floats) = (String::new(), plan.options.floats);
        Self { dispatches, cuts, stack_bytes, wgsl, floats, fingerprint: 0 }
    }
}
