//! What a device can do.

/// What the compiler needs to know of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub native_f64: bool,
    pub native_i64: bool,
    pub storage_bindings: usize,
    /// The most bytes in one binding.
    pub binding_bytes: u64,
    /// Whether the driver runs on the host's processor.
    pub software: bool,
    /// Whether comparisons respect NaN. Metal's fast-math, for one, does not promise that.
    pub ieee_comparisons: bool,
    /// Whether the driver computes floats as they are written. If not, operands are hidden from it.
    pub ieee_algebra: bool,
    /// Whether `/` and `sqrt` round correctly. WGSL lets them be a few ulp off, and `f64` more.
    pub exact_division: bool,
    /// Whether the driver silently ends loops after some number of passes.
    pub caps_loops: bool,
}

impl Target {
    /// The most fields of a kernel that are sure to have a binding each.
    pub fn separate_fields(&self) -> usize {
        /// The stack in each type, and faults.
        const SPARE_BINDINGS: usize = 5;
        self.storage_bindings.saturating_sub(SPARE_BINDINGS)
    }
}

/// Blocks of memory start at multiples of this, the coarsest alignment that wgpu asks of bindings.
pub(crate) const ALIGNMENT: u64 = 256;
