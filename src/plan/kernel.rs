//! Code, and the points at which it runs.

use std::ops::{Range, RangeInclusive};

use super::{BufferId, Code};
use crate::ir::{Cuboid, Span};

#[derive(Debug)]
pub(crate) struct Kernel {
    /// What it does, for the reader.
    pub title: String,
    /// Why it is not part of the kernel before it.
    pub cut: Option<(Span, String)>,
    /// Whether it shares nothing with the kernel before it, so that both can run at once.
    pub is_beside: bool,
    /// On a GPU. If the code has a barrier, each J row has whole workgroups.
    pub workgroup_size: u32,
    /// The invocations, in the order of their numbers.
    pub patches: Vec<Patch>,
    /// The first points of the invocations in which no region along an edge applies.
    pub interior: Cuboid,
    /// Each buffer that the code accesses, in the order of their ids.
    pub uses: Vec<Use>,
    pub code: Code,
    pub can_fault: bool,
    /// The time of one invocation, in the units of the cost model.
    pub time: u64,
    /// The least bytes that it reads and writes in one call.
    pub traffic: u64,
}

impl Kernel {
    /// The box of all its points.
    pub fn hull(&self) -> Cuboid {
        let boxes = self.patches.iter().map(|patch| patch.points);
        boxes.reduce(Cuboid::hull).expect("a kernel has points")
    }

    pub fn invocations(&self) -> u32 {
        self.patches.last().map_or(0, |patch| patch.invocations.end)
    }
}

/// A box of points. Its invocations are numbered along J last.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub invocations: Range<u32>,
    /// Where an invocation takes a column or the level of its round, K runs from 0 to 1.
    pub points: Cuboid,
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
