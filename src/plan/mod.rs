//! What a call does on a GPU, as plain data: kernels, and where each value lives.

mod code;
mod layout;
mod routine;

use std::ops::{Range, RangeInclusive};

pub(crate) use code::{
    Carried, Code, Instruction, Loop, LoopKind, Place, Statement, Test, Value, ValueId,
};
pub(crate) use layout::Layout;
pub(crate) use routine::Routine;

use crate::ir::{DType, FieldId, ScalarId, Span};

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

/// Blocks of memory start at multiples of this, the coarsest alignment that wgpu asks of bindings.
pub(crate) const ALIGNMENT: u64 = 256;

/// Everything about a call's arguments that a plan depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallShape {
    pub domain: [i64; 3],
    /// By field; `None` if it is unused, or an alias of another.
    pub arguments: Vec<Option<ArgumentShape>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArgumentShape {
    pub layout: Layout,
    pub origin: [i64; 3],
    /// Arguments with the same number are in one slab, and may share a binding.
    pub slab: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub name: String,
    pub target: Target,
    pub fast_math: bool,
    pub buffers: Vec<Buffer>,
    pub bindings: Vec<Binding>,
    pub kernels: Vec<Kernel>,
    /// For each kernel, the least bytes that it reads and writes in one call.
    pub traffic: Vec<u64>,
    pub dispatches: Vec<Dispatch>,
    pub rounds: Vec<Round>,
    /// The bytes needed in each segment of the device's stack. Staged buffers go through the last.
    pub stack: Vec<u64>,
    pub parameters: Parameters,
    pub faults: Vec<Fault>,
    /// The lines of source that values come from.
    pub comments: Vec<String>,
    pub loop_limit: u32,
}

pub(crate) type BufferId = usize;

/// A field that lives in memory.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub name: String,
    /// Already widened.
    pub dtype: DType,
    pub layout: Layout,
    /// The index of the domain's first point.
    pub origin: [i64; 3],
    pub home: Home,
    /// An argument has a buffer for each width at which kernels access it.
    pub width: Width,
    /// An index into [`Plan::bindings`]; unused if the buffer is private.
    pub binding: usize,
    /// Whether kernels work on a copy on the stack, because bindings ran out.
    pub staged: bool,
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        (self.layout.len() as u64).saturating_mul(self.dtype.size() as u64)
    }

    /// Whether it is bound a band at a time.
    pub fn needs_window(&self, target: &Target) -> bool {
        self.staged || self.bytes() > target.binding_bytes
    }

    /// The bytes of the J rows `rows` of the domain.
    pub fn band(&self, rows: Range<i64>) -> Range<u64> {
        let first = self.origin[crate::ir::J];
        let elements = self.layout.band(rows.start + first..rows.end + first);
        let (lanes, size) = (self.width.lanes(), self.dtype.size() as u64);
        let (start, end) = (elements.start / lanes * lanes, elements.end.next_multiple_of(lanes));
        start as u64 * size..end as u64 * size
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Home {
    Argument(FieldId),
    Stack {
        segment: usize,
        offset: u64,
    },
    /// One column in an array of the invocation's own.
    Private,
}

/// What one access moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Width {
    One,
    Vector(usize),
    /// Two 32-bit elements as one 64-bit word.
    Pair,
}

impl Width {
    pub fn lanes(self) -> usize {
        match self {
            Self::One => 1,
            Self::Vector(lanes) => lanes,
            Self::Pair => 2,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Binding {
    pub name: String,
    pub dtype: DType,
    pub width: Width,
}

impl Binding {
    pub fn element_bytes(&self) -> usize {
        self.width.lanes() * self.dtype.size()
    }
}

#[derive(Debug)]
pub(crate) struct Kernel {
    /// What it does, for the reader.
    pub title: String,
    /// Why it is not part of the kernel before it.
    pub cut: Option<(Span, String)>,
    /// The invocations, in the order of their numbers.
    pub patches: Vec<Patch>,
    pub uses: Vec<Use>,
    pub code: Code,
    pub can_fault: bool,
}

impl Kernel {
    pub fn invocations(&self) -> u32 {
        self.patches.last().map_or(0, |patch| patch.invocations.end)
    }
}

/// A box of points. Its invocations are numbered along J last.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub invocations: Range<u32>,
    pub rows: Range<i64>,
    /// The J rows that one invocation covers.
    pub rows_each: i64,
}

#[derive(Clone, Debug)]
pub(crate) struct Use {
    pub buffer: BufferId,
    /// The least and the greatest J offset.
    pub reach: [i64; 2],
    pub writes: bool,
}

impl Use {
    /// The J rows that it reaches from the invocations that start on `rows`.
    pub fn rows(&self, rows: &RangeInclusive<i64>) -> Range<i64> {
        rows.start() + self.reach[0]..rows.end() + 1 + self.reach[1]
    }
}

/// One entry point.
#[derive(Debug)]
pub(crate) struct Dispatch {
    /// Several run in a single workgroup, with barriers between them.
    pub kernels: Range<usize>,
    pub workgroup_size: u32,
    pub bindings: Vec<usize>,
    /// More than one if a field exceeds a binding, or is staged.
    pub bands: Vec<Band>,
    pub can_fault: bool,
}

#[derive(Debug)]
pub(crate) struct Band {
    pub invocations: Range<u32>,
    /// The J rows on which they start, which decide its [windows](Plan::windows).
    pub rows: RangeInclusive<i64>,
}

/// The part of a buffer that a band needs.
#[derive(Debug)]
pub(crate) struct Window {
    pub buffer: BufferId,
    pub bytes: Range<u64>,
    pub staging: Option<Staging>,
}

#[derive(Debug)]
pub(crate) struct Staging {
    pub segment: usize,
    pub offset: u64,
    /// Whether it is copied back afterwards.
    pub written: bool,
}

impl Staging {
    /// What a copy of `bytes` takes of the segment.
    pub fn room(bytes: &Range<u64>) -> u64 {
        (bytes.end - bytes.start).max(1).next_multiple_of(ALIGNMENT)
    }
}

/// Dispatches that run once, or once for each level.
#[derive(Debug)]
pub(crate) struct Round {
    pub dispatches: Range<usize>,
    pub levels: Range<i64>,
    pub descending: bool,
}

impl Round {
    pub fn levels(&self) -> impl Iterator<Item = i64> + use<> {
        let (Range { start, end }, descending) = (self.levels.clone(), self.descending);
        (start..end).map(move |level| if descending { start + end - 1 - level } else { level })
    }
}

impl Plan {
    /// Whether a kernel computes with `f64` that the device does not have; moving it is free.
    pub fn emulates_f64(&self) -> bool {
        !self.target.native_f64 && self.kernels.iter().any(|kernel| kernel.code.computes_f64())
    }

    /// What `band` of `dispatch` needs of each bound buffer. A plan does not hold these, because
    /// the more buffers are staged, the more bands there are.
    pub fn windows(&self, dispatch: &Dispatch, band: &Band) -> Vec<Window> {
        let mut staged = 0;
        let window = |used: &Use| {
            let buffer = &self.buffers[used.buffer];
            let bytes = match buffer.needs_window(&self.target) {
                true => buffer.band(used.rows(&band.rows)),
                false => 0..buffer.bytes(),
            };
            let staging = buffer.staged.then(|| {
                let offset = staged;
                staged += Staging::room(&bytes);
                Staging { segment: self.stack.len() - 1, offset, written: used.writes }
            });
            Window { buffer: used.buffer, bytes, staging }
        };
        let uses = self.kernels[dispatch.kernels.clone()].iter().flat_map(|kernel| &kernel.uses);
        uses.filter(|used| self.buffers[used.buffer].home != Home::Private).map(window).collect()
    }

    pub fn dispatches_per_call(&self) -> usize {
        let bands = |round: &Round| {
            self.dispatches[round.dispatches.clone()].iter().map(|d| d.bands.len()).sum::<usize>()
        };
        self.rounds.iter().map(|round| bands(round) * round.levels().count()).sum()
    }
}

/// The uniform block of a dispatch. Offsets are in bytes.
#[derive(Debug, Default)]
pub(crate) struct Parameters {
    /// For each buffer that is bound, the element of its binding at the domain's first point.
    pub bases: Vec<(BufferId, usize)>,
    pub scalars: Vec<ScalarSlot>,
    pub size: usize,
}

#[derive(Debug)]
pub(crate) struct ScalarSlot {
    pub id: ScalarId,
    pub name: String,
    pub dtype: DType,
    pub offset: usize,
}

/// The 32-bit words that start every uniform block. A zero that the driver cannot foresee follows
/// them: Mesa 22's lavapipe sometimes compiles the first word of a block into the shader.
#[derive(Clone, Copy)]
pub(crate) enum Header {
    /// The first invocation of the band, and one past its last.
    First,
    End,
    /// The invocations along x, when they need more than one dimension.
    Width,
    Level,
    /// The code of the plan's first fault.
    Faults,
}

impl Header {
    pub const NAMES: [&str; 6] = ["first", "end", "width", "level", "faults", "zero"];

    pub fn offset(self) -> usize {
        4 * self as usize
    }
}

/// What a kernel can report. Its code is [`Header::Faults`] plus its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fault {
    Endless(Span),
    CutShort(Span),
}

/// The uniform block, then the fault word, then [`Plan::bindings`].
pub(crate) const PARAMETERS_BINDING: u32 = 0;
pub(crate) const FAULT_BINDING: u32 = 1;
pub(crate) const FIRST_FIELD_BINDING: u32 = 2;
