//! What a device can do.

/// What the compiler needs to know of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub native_f64: bool,
    pub native_i64: bool,
    pub storage_bindings: usize,
    /// As many of them as a kernel can have at no cost.
    pub cheap_bindings: usize,
    /// The most bytes in one binding.
    pub binding_bytes: u64,
    /// The most bytes in one buffer. Larger memory is in several of this size.
    pub buffer_bytes: u64,
    /// Whether the bindings of a dispatch must not overlap, which only WebGPU itself demands.
    pub binds_apart: bool,
    /// The most memory that a workgroup can share.
    pub workgroup_bytes: u64,
    /// The most time for one dispatch, in the units of the cost model.
    pub longest_time: u64,
    pub machine: Machine,
    /// Whether comparisons respect NaN. Metal's fast-math, for one, does not promise that.
    pub ieee_comparisons: bool,
    /// Whether the driver computes floats as they are written. If not, operands are hidden from it.
    pub ieee_algebra: bool,
    /// Whether `/` and `sqrt` round correctly. WGSL lets them be a few ulp off, and `f64` more.
    pub exact_division: bool,
    /// Whether `fma` rounds only once, in each type that the device has.
    pub fuses: bool,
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
    /// Windows resets a GPU whose work takes two seconds. Integrated ones, and gaming cards in
    /// `f64`, are rated at about this many operations in one.
    pub const WITHIN_WATCHDOG: u64 = 100_000_000_000;

    pub const PROCESSOR: Self = Self {
        native_f64: true,
        native_i64: true,
        storage_bindings: usize::MAX,
        cheap_bindings: usize::MAX,
        binding_bytes: 1 << 62,
        buffer_bytes: 1 << 62,
        binds_apart: false,
        workgroup_bytes: 0,
        longest_time: u64::MAX,
        machine: Machine::Processor,
        ieee_comparisons: true,
        ieee_algebra: true,
        exact_division: true,
        fuses: false,
        caps_loops: false,
    };

    /// The most that should be bound at once of memory that reaches as far as this byte. What goes
    /// from one buffer into the next must be copied, so that should be little.
    pub fn window_bytes(&self, end: u64) -> u64 {
        const MOST_COPIED: u64 = 32 << 20;
        if end > self.buffer_bytes {
            self.binding_bytes.min(MOST_COPIED)
        } else {
            self.binding_bytes
        }
    }

    /// The most fields of a kernel that are sure to have a binding each.
    pub fn separate_fields(&self) -> usize {
        /// The stack in each type, and faults.
        const SPARE_BINDINGS: usize = 5;
        self.storage_bindings.saturating_sub(SPARE_BINDINGS).min(self.cheap_bindings)
    }
}

/// Blocks of memory start at multiples of this, the coarsest alignment that wgpu asks of bindings.
pub(crate) const ALIGNMENT: u64 = 256;
