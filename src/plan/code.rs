//! What one invocation does: values that are defined once, in structured control flow.

use std::ops::Range;
use std::sync::Arc;

use index_vec::IndexVec;

use super::BufferId;
use crate::ir::{DType, Formula, Op, Scalar, ScalarId};

index_vec::define_index_type! {
    /// Greater than the ids of the value's operands.
    pub(crate) struct ValueId = u32;
    DISPLAY_FORMAT = "v{}";
}

index_vec::define_index_type! {
    /// One of the faults of a plan.
    pub(crate) struct FaultId = u32;
    DISPLAY_FORMAT = "{}";
}

index_vec::define_index_type! {
    /// One of the comments of a plan.
    pub(crate) struct CommentId = u32;
}

/// Each value has at most one definition, which stands before its uses; one that is
/// [given](Instruction::is_given) or dead has none. A value leaves a loop only as a
/// [`Final`](Instruction::Final). It may leave a branch, so there is nothing like a phi:
///
/// ```text
/// if v1 {
///     v3 = exp(v2)
/// }
/// v4 = select(v1, v3, v2)
/// ```
///
/// Where the branch was not taken, `v3` holds anything, and nothing that is stored depends on it.
/// So no instruction may trap, whatever its operands are, and a load may lie outside its buffer.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub values: IndexVec<ValueId, Value>,
    pub body: Vec<Statement>,
}

impl Code {
    /// The levels that a loop without a condition can have, in rising order, and the
    /// distance from one pass to the next.
    pub fn levels(&self, header: &Loop) -> (Range<i64>, i64) {
        let (end, each) = match header.kind {
            LoopKind::Levels { end, each } => (end, each),
            LoopKind::Series { each, .. } => return (0..Formula::MOST_STEPS as i64, each),
            LoopKind::While { .. } | LoopKind::Bounded { .. } => {
                unreachable!("a loop with a condition has no levels")
            }
        };
        let Instruction::Constant(first) = self.values[header.carried[0].first].instruction else {
            unreachable!("a loop over levels starts at a constant");
        };
        let (first, end) = (first.integer(), i64::from(end));
        if first < end { (first..end, each) } else { (end + 1..first + 1, -each) }
    }

    pub fn has_loop(&self) -> bool {
        self.body.iter().any(Statement::has_loop)
    }

    pub fn has_barrier(&self) -> bool {
        self.body.iter().any(|statement| matches!(statement, Statement::Barrier))
    }

    /// Whether it does more with `f64` than to move it.
    pub fn computes_f64(&self) -> bool {
        self.values.iter().any(|value| match &value.instruction {
            Instruction::Apply(_, operands) => {
                [value.dtype, self.values[operands[0]].dtype].contains(&DType::F64)
            }
            _ => false,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub instruction: Instruction,
    /// Bool, or a widened type.
    pub dtype: DType,
    pub name: Option<Arc<str>>,
    pub comment: Option<CommentId>,
}

/// A place in a buffer's binding or local array: `offset` accesses on from the one that has
/// the element `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub buffer: BufferId,
    pub index: ValueId,
    pub offset: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instruction {
    Constant(Scalar),
    /// Any value will do.
    Undefined,
    Scalar(ScalarId),
    Base(BufferId),
    /// The level of a [`Round`](super::Round).
    Level,
    /// The number of the invocation, which is all that a GPU tells it.
    Invocation,
    /// Of the invocation's first point along an axis, which a processor's loops count.
    Coordinate(usize),
    Apply(Op, Vec<ValueId>),
    /// Of an integer that is not negative, by a constant.
    Quotient(ValueId, u32),
    /// An `i32` wrapped to the range of a narrower type.
    Wrap(ValueId, DType),
    /// All that one access moves. It is `stable` if no store of the kernel can change it.
    Load {
        place: Place,
        stable: bool,
    },
    /// One element of a load that moves several.
    Lane(ValueId, usize),
    /// A value that a loop carries, as it is when a pass starts.
    Carried,
    /// That value after the loop.
    Final(ValueId),
}

impl Instruction {
    /// The values that it is computed from; a loop supplies those of `Carried` and `Final`.
    pub fn operands(&self) -> &[ValueId] {
        match self {
            Self::Apply(_, operands) => operands,
            Self::Quotient(x, _) | Self::Wrap(x, _) | Self::Lane(x, _) => std::slice::from_ref(x),
            Self::Load { place, .. } => std::slice::from_ref(&place.index),
            _ => &[],
        }
    }

    /// Whether it is available anywhere, without a statement that defines it.
    pub fn is_given(&self) -> bool {
        matches!(
            self,
            Self::Constant(_)
                | Self::Undefined
                | Self::Scalar(_)
                | Self::Base(_)
                | Self::Level
                | Self::Invocation
                | Self::Coordinate(_)
        )
    }

    /// Whether it has to stay in order with stores.
    pub fn is_pinned(&self) -> bool {
        matches!(self, Self::Load { stable: false, .. })
    }
}

/// A bool, and the value that it must have.
pub(crate) type Test = (ValueId, bool);

#[derive(Debug)]
pub(crate) enum Statement {
    Define(ValueId),
    /// A value for each lane.
    Store(Place, Vec<ValueId>),
    If {
        condition: Test,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Loop(Loop, Vec<Statement>),
    /// Waits for the whole workgroup, and for its stores. It is in no branch and no loop.
    Barrier,
}

impl Statement {
    /// Visits it, and then all that are nested in it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).for_each(|nested| nested.walk(visit));
            }
            Self::Loop(_, body) => body.iter().for_each(|nested| nested.walk(visit)),
            Self::Define(_) | Self::Store(..) | Self::Barrier => {}
        }
    }

    pub fn has_loop(&self) -> bool {
        match self {
            Self::If { then, otherwise, .. } => then.iter().chain(otherwise).any(Self::has_loop),
            other => matches!(other, Self::Loop(..)),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub kind: LoopKind,
    /// The first is the level or the condition.
    pub carried: Vec<Carried>,
    /// The fault to report if the driver ends the loop early.
    pub cut_short: Option<FaultId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum LoopKind {
    /// From a constant level, up or down by so many in `each` pass, until the level is `end`. The
    /// passes of a `for` loop that every invocation makes count as levels too.
    Levels { end: i32, each: i64 },
    /// Through the steps of a [`Formula`]'s series, from 0 and so many in `each` pass. `count` is a
    /// scalar.
    Series { count: ValueId, each: i64 },
    /// While the condition holds, or until the passes run out, which is the fault `endless`.
    While { endless: FaultId, outermost: bool },
    /// While the condition holds, which it does for at `most` so many passes.
    Bounded { most: i32 },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Carried {
    pub value: ValueId,
    pub first: ValueId,
    pub next: ValueId,
}
