//! What a device can do.

/// What the compiler needs to know of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub native_f64: bool,
    pub native_i64: bool,
    pub storage_bindings: usize,
    /// The most bytes in one binding.
    pub binding_bytes: u64,
    pub machine: Machine,
    /// Whether comparisons respect NaN. Metal's fast-math, for one, does not promise that.
    pub ieee_comparisons: bool,
    /// Whether the driver computes floats as they are written. If not, operands are hidden from it.
    pub ieee_algebra: bool,
    /// Whether `/` and `sqrt` round correctly. WGSL lets them be a few ulp off, and `f64` more.
    pub exact_division: bool,
    /// Whether the driver silently ends loops after some number of passes.
    pub caps_loops: bool,
}

/// What runs the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Machine {
    Gpu,
    /// A driver that runs shaders on the host's processor.
    SoftwareDriver,
    /// The host's processor, in loops over the points of a kernel.
    Processor,
}

impl Target {
    pub const PROCESSOR: Self = Self {
        native_f64: true,
        native_i64: true,
        storage_bindings: usize::MAX,
        binding_bytes: 1 << 62,
        machine: Machine::Processor,
        ieee_comparisons: true,
        ieee_algebra: true,
        exact_division: true,
        caps_loops: false,
    };

    /// The most fields of a kernel that are sure to have a binding each.
    pub fn separate_fields(&self) -> usize {
        /// The stack in each type, and faults.
        const SPARE_BINDINGS: usize = 5;
        self.storage_bindings.saturating_sub(SPARE_BINDINGS)
    }
}

/// Blocks of memory start at multiples of this, the coarsest alignment that wgpu asks of bindings.
pub(crate) const ALIGNMENT: u64 = 256;
