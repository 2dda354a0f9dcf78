//! All that a backend can run. Operations name numbered slots, never storages.

use std::sync::Arc;

use crate::analysis::{Body, Checked};
use crate::ir::{ByField, DType, FieldId, Formula};
use crate::plan::{CallShape, Options, Strategy, View};

/// A stencil has one for each field, and a formula for each array. Any other operation has
/// [`SOURCE`] and [`DESTINATION`].
pub(crate) type Slot = FieldId;

pub(crate) const SOURCE: Slot = Slot::from_raw_unchecked(0);
pub(crate) const DESTINATION: Slot = Slot::from_raw_unchecked(1);

pub(crate) enum Operation {
    Stencil(Box<Request>),
    Formula(Formula),
    Moves(Moves),
    Transfer(Transfer),
    Reduction(Reduction),
}

/// All that the code of a call depends on, besides the device.
pub(crate) struct Request {
    pub stencil: Arc<Checked>,
    pub options: Options,
    pub strategy: Strategy,
    /// The steps of the stencil on the domain of `shape`, or some of them.
    pub body: Body,
    pub shape: CallShape,
    /// A number that is equal for arguments that are in one
    /// [slab](super::Memory::slab). Empty if each can have a binding of its own.
    pub slabs: ByField<Option<usize>>,
}

/// Boxes to copy in any order. Both slots may have the same memory, if no box that is written
/// overlaps any other.
pub(crate) struct Moves {
    /// In a profile.
    pub name: &'static str,
    /// 4 or 8.
    pub element_bytes: usize,
    pub list: Vec<Move>,
}

#[derive(Clone, Copy)]
pub(crate) struct Move {
    pub from: Source,
    pub to: View,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// Of the same size as the destination.
    View(View),
    /// The bits of an element.
    Constant(u64),
}

/// The whole of one allocation, into another of the same size.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub bytes: u64,
    /// Whether the source gets the old contents of the destination.
    pub exchanges: bool,
}

/// Writes a [`Partial`](super::Partial) for each [stretch](View::STRETCH) of `views`, in order.
pub(crate) struct Reduction {
    pub dtype: DType,
    pub views: Vec<View>,
}

impl Operation {
    /// The least bytes that it reads and writes, as far as they are known before it runs.
    pub fn traffic(&self) -> u64 {
        match self {
            Self::Formula(_) => 0,
            Self::Stencil(request) => request.body.least_traffic(),
            Self::Moves(moves) => moves.traffic(&moves.list),
            Self::Transfer(transfer) => transfer.bytes * transfer.passes(),
            Self::Reduction(Reduction { dtype, views }) => {
                views.iter().map(|view| (view.len() * dtype.widened().size()) as u64).sum()
            }
        }
    }
}

impl Move {
    /// The part of it with these `indices` along `dimension`.
    pub fn narrowed(self, dimension: usize, indices: std::ops::Range<usize>) -> Self {
        let from = match self.from {
            Source::View(view) => Source::View(view.narrowed(dimension, indices.clone())),
            constant => constant,
        };
        Self { from, to: self.to.narrowed(dimension, indices) }
    }
}

impl Moves {
    /// The least bytes that `moves`, which are some of these, read and write.
    pub fn traffic(&self, moves: &[Move]) -> u64 {
        moves.iter().map(|part| (2 * part.to.len() * self.element_bytes) as u64).sum()
    }
}

impl Transfer {
    pub fn name(self) -> &'static str {
        if self.exchanges { "(exchange)" } else { "(copy)" }
    }

    /// The bytes that it reads and writes for each of its own.
    pub fn passes(self) -> u64 {
        if self.exchanges { 4 } else { 2 }
    }
}

impl Reduction {
    pub fn name(&self) -> String {
        format!("(statistics_{})", self.dtype.widened())
    }

    pub fn stretches(&self) -> usize {
        self.views.iter().map(|view| view.size[View::ROWS] * view.stretches_per_row()).sum()
    }
}
