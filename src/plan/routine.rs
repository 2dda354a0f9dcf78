//! The kernels that are written by hand, in `shaders/routines`.

/// An entry point with a uniform block and two storage bindings.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    pub name: &'static str,
    /// Makes the module, when a device first needs it.
    pub wgsl: fn() -> String,
}

impl Routine {
    /// The invocations of a workgroup.
    pub const LANES: usize = 64;
    /// The elements that one invocation of a reduction takes.
    pub const PASSES: usize = 64;
    /// Workgroups are numbered in rows of this many, since one dimension holds too few.
    pub const GROUPS_ALONG_X: usize = 1024;
}
