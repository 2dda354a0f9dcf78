//! The user's choices that generated code depends on.

/// All of them. The value travels whole, and is part of every key under which code is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Options {
    /// Whether every `f64` of the source has become an `f32`.
    pub single_precision: bool,
    pub floats: Floats,
    /// The passes that a `while` loop may make at one point.
    pub loop_limit: u32,
    /// The number of a [`Strategy`](super::Strategy), which then holds whatever tuning has found.
    pub strategy: Option<usize>,
    /// A bit for each [`Pass`].
    disabled: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Floats {
    /// IEEE 754's result for the expression as it is written.
    Strict,
    /// Whatever would be right for real numbers.
    Fast,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            single_precision: false,
            floats: Floats::Strict,
            loop_limit: 1 << 22,
            strategy: None,
            disabled: 0,
        }
    }
}

impl Options {
    pub fn disable(&mut self, pass: Pass) {
        self.disabled |= 1 << pass as u32;
    }

    pub fn enables(&self, pass: Pass) -> bool {
        self.disabled & 1 << pass as u32 == 0
    }

    /// Which of `count` strategies to take: the user's, or else the `tuned` one, or else the first.
    pub fn choose_strategy(&self, count: usize, tuned: impl FnOnce() -> Option<usize>) -> usize {
        self.strategy.or_else(tuned).unwrap_or(0) % count
    }

    /// Without those that change only speed.
    pub fn meaning(self) -> Self {
        Self { strategy: None, disabled: 0, ..self }
    }
}

/// An optimisation that can be switched off. The result is the same without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// A temporary that starts afresh becomes a new one.
    Rename,
    /// Several statements share a kernel.
    Fuse,
    /// Reads at an offset recompute what they need, instead of cutting the kernel.
    Recompute,
    /// Each interval of a sweep gets a loop of its own.
    Peel,
    /// Neighbouring levels ride in registers.
    Window,
    /// A sweep loads for later levels while it computes.
    LoadAhead,
    /// Column temporaries live in registers, workgroup memory or an output, instead of on the stack.
    PrivateColumns,
    /// The levels of a column that exchange values have invocations of their own, with barriers.
    Team,
    /// An invocation takes several points.
    Tile,
    /// Neighbouring points of a tile are loaded and stored together.
    Vector,
    /// One test skips all the regions along edges.
    Interior,
    /// Work that is needed only under a condition goes into a branch.
    Branch,
    /// Small kernels share a workgroup, instead of a dispatch each.
    Join,
}

impl Pass {
    pub const ALL: [(&str, Self); 13] = [
        ("rename", Self::Rename),
        ("fuse", Self::Fuse),
        ("recompute", Self::Recompute),
        ("peel", Self::Peel),
        ("window", Self::Window),
        ("private-columns", Self::PrivateColumns),
        ("tile", Self::Tile),
        ("vector", Self::Vector),
        ("interior", Self::Interior),
        ("branch", Self::Branch),
        ("join", Self::Join),
        ("load-ahead", Self::LoadAhead),
        ("team", Self::Team),
    ];
}
