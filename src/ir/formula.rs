//! What an operation on arrays computes for each element.

use std::sync::Arc;

use super::expr::Op;
use super::field::{ByField, FieldId, ScalarId};
use super::scalar::{DType, Scalar};

/// A value for each point of a box, and where it goes. Unlike a stencil it knows no sizes and no
/// strides: they are among its scalars, so that one kernel serves every shape.
///
/// Each of its *walks* has a position for every point, `first + point · strides`. That of the
/// [`TARGET`](Self::TARGET) and most others are positions in the elements of an array.
pub(crate) struct Formula {
    pub name: &'static str,
    /// The type of each walk's array, if it has one.
    pub walks: ByField<Option<DType>>,
    /// The types of the scalars that follow those of the geometry.
    pub scalars: Vec<DType>,
    /// Of the target's type.
    pub value: Term,
    /// An `int32` that is added to the target's position. Points that meet store the same value.
    pub shift: Option<Term>,
    /// A bool, without which a point stores nothing.
    pub condition: Option<Term>,
    pub series: Option<Series>,
}

/// Each point goes along a fourth axis too, and combines the values in that order.
#[derive(Clone, Copy)]
pub(crate) struct Series {
    pub op: Op,
    /// The first value is combined with this. A run that [`RESUMES`](Formula::RESUMES) takes what
    /// the target has one step before its first.
    pub start: Scalar,
    /// Whether each step stores. If not, the target's stride along the series is 0.
    pub is_cumulative: bool,
}

impl Formula {
    pub const TARGET: FieldId = FieldId::from_raw_unchecked(0);
    /// The axes of the box, fastest first, are followed by that of the series.
    pub const SERIES: usize = 3;
    /// Few enough for any driver's limit on loops, and for the rounding errors of a sum.
    pub const MOST_STEPS: usize = 256;
    /// A bool. It follows the sizes, and is followed by `first` and the strides of each walk.
    pub const RESUMES: ScalarId = ScalarId::from_raw_unchecked(4);
    const PER_WALK: usize = 5;

    /// An `int32`, like the rest of the geometry. It is at least 1.
    pub fn size(axis: usize) -> ScalarId {
        ScalarId::new(axis)
    }

    /// The sizes of the box among the `scalars` of a run.
    pub fn sizes(scalars: &[Scalar]) -> [i64; 3] {
        std::array::from_fn(|axis| scalars[Self::size(axis).index()].integer())
    }

    pub fn first(walk: FieldId) -> ScalarId {
        Self::RESUMES + 1 + Self::PER_WALK * walk.index()
    }

    pub fn stride(walk: FieldId, axis: usize) -> ScalarId {
        Self::first(walk) + 1 + axis
    }

    pub fn scalar(&self, number: usize) -> ScalarId {
        Self::first(self.walks.next_idx()) + number
    }

    /// The walks that have an array, with its type.
    pub fn arrays(&self) -> impl Iterator<Item = (FieldId, DType)> {
        self.walks.iter_enumerated().filter_map(|(walk, dtype)| Some((walk, (*dtype)?)))
    }

    /// The bytes that a run with these `scalars` reads and writes, each element once.
    pub fn traffic(arrays: impl Iterator<Item = (FieldId, DType)>, scalars: &[Scalar]) -> u64 {
        let number = |id: ScalarId| scalars[id.index()].integer();
        let bytes = |(walk, dtype): (FieldId, DType)| {
            let moving = (0..=Self::SERIES).filter(|&axis| number(Self::stride(walk, axis)) != 0);
            let elements: i64 = moving.map(|axis| number(Self::size(axis))).product();
            elements as u64 * dtype.widened().size() as u64
        };
        arrays.map(bytes).sum()
    }
}

/// An expression. Clones share it.
#[derive(Clone)]
pub(crate) struct Term {
    pub dtype: DType,
    pub kind: Arc<TermKind>,
}

pub(crate) enum TermKind {
    Constant(Scalar),
    /// By its number in [`Formula::scalars`].
    Scalar(usize),
    /// An `int32`.
    Position(FieldId),
    /// The element at a walk's position, or an `int32` further on.
    Element(FieldId, Option<Term>),
    Apply(Op, Vec<Term>),
}

impl Term {
    pub fn new(kind: TermKind, dtype: DType) -> Self {
        Self { dtype, kind: Arc::new(kind) }
    }

    pub fn constant(value: impl Into<Scalar>) -> Self {
        let value = value.into();
        Self::new(TermKind::Constant(value), value.dtype())
    }

    pub fn apply(op: Op, operands: &[&Self], dtype: DType) -> Self {
        debug_assert!(op.gives(dtype, &Vec::from_iter(operands.iter().map(|it| it.dtype))));
        Self::new(TermKind::Apply(op, operands.iter().map(|&it| it.clone()).collect()), dtype)
    }

    pub fn cast(&self, dtype: DType) -> Self {
        if self.dtype == dtype { self.clone() } else { Self::apply(Op::Cast, &[self], dtype) }
    }

    /// This element, so many further on.
    pub fn shifted(&self, shift: &Self) -> Self {
        let TermKind::Element(walk, None) = *self.kind else { unreachable!("it is an element") };
        Self::new(TermKind::Element(walk, Some(shift.clone())), self.dtype)
    }
}
