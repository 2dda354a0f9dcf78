//! One call of a stencil: what it is given, and what it does.

use std::ops::Range;

use index_vec::IndexVec;

use super::{Buffers, CommentId, FaultId, Home, Kernel, Layout, Options, Strategy, Target, Use};
use crate::ir::{ByField, ByScalar, FieldId, Order, ScalarParameter, Span};

/// Everything about a call's arguments that a plan depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CallShape {
    pub domain: [i64; 3],
    /// `None` for one that is unused, or an alias of another.
    pub arguments: ByField<Option<ArgumentShape>>,
}

impl CallShape {
    /// The fields that have memory of their own.
    pub fn given(&self) -> impl Iterator<Item = FieldId> {
        self.arguments.iter_enumerated().filter_map(|(id, argument)| argument.map(|_| id))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ArgumentShape {
    pub layout: Layout,
    pub origin: [i64; 3],
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub name: String,
    /// `None` for a [`Formula`](crate::ir::Formula). Its points and the lengths of its buffers are
    /// known only when it runs.
    pub domain: Option<[i64; 3]>,
    pub options: Options,
    pub target: Target,
    pub strategy: Strategy,
    pub scalars: ByScalar<ScalarParameter>,
    pub buffers: Buffers,
    /// Each finishes before the next starts, unless that [is beside it](Kernel::is_beside).
    pub kernels: Vec<Kernel>,
    /// They divide the kernels among them, in order.
    pub rounds: Vec<Round>,
    /// The bytes needed in each segment of the stack.
    pub stack: Vec<u64>,
    pub faults: IndexVec<FaultId, Fault>,
    /// The lines of source that values come from.
    pub comments: IndexVec<CommentId, String>,
}

impl Plan {
    /// Whether the invocations of `kernel` depend on how they are grouped.
    pub fn needs_own_workgroups(&self, kernel: &Kernel) -> bool {
        let shares = |used: &Use| self.buffers[used.buffer].home == Home::Workgroup;
        kernel.code.has_barrier() || kernel.uses.iter().any(shares)
    }

    /// Whether `kernel` computes with `f64` that the device does not have; moving it is free.
    pub fn emulates_f64(&self, kernel: &Kernel) -> bool {
        !self.target.native_f64 && kernel.code.computes_f64()
    }
}

/// For each kernel, those during which its temporaries must keep their places.
pub(crate) fn spans_of(kernels: &[Kernel], rounds: &[Round]) -> Vec<Range<usize>> {
    let mut spans: Vec<_> = (0..kernels.len()).map(|index| index..index + 1).collect();
    for index in (1..kernels.len()).filter(|&index| kernels[index].is_beside) {
        spans[index - 1..=index].fill(index - 1..index + 1);
    }
    for round in rounds.iter().filter(|round| round.is_repeated()) {
        spans[round.kernels.clone()].fill(round.kernels.clone());
    }
    spans
}

/// Kernels that run once, or once for each level.
#[derive(Debug)]
pub(crate) struct Round {
    pub kernels: Range<usize>,
    /// `Parallel` if they run once.
    pub order: Order,
    pub levels: Range<i64>,
}

impl Round {
    pub fn is_repeated(&self) -> bool {
        self.order != Order::Parallel
    }

    pub fn levels(&self) -> impl Iterator<Item = i64> + use<> {
        let (Range { start, end }, descends) = (self.levels.clone(), self.order == Order::Backward);
        (start..end).map(move |level| if descends { start + end - 1 - level } else { level })
    }
}

/// What a kernel can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fault {
    /// A `while` loop has used up its passes.
    Endless(Span),
    /// The driver has ended a loop early.
    CutShort(Span),
}
