//! Which points each invocation takes.

use crate::ir::{BoxSet, Cuboid, DType, I, J, K, Op};
use crate::plan::{Instruction, Machine, Patch, ValueId};
use crate::schedule::graph::Graph;

/// Boxes of points, each divided into tiles with one invocation per tile.
pub(super) struct Grid {
    boxes: Vec<Cuboid>,
    pub tile: [i64; 2],
}

impl Grid {
    /// Sparse work, such as edges and corners, gets its own small boxes; anything else its hull.
    /// `None` if there are no points.
    pub fn new(points: &BoxSet) -> Option<Self> {
        let hull = points.hull()?;
        let is_dense = points.volume().saturating_mul(2) >= hull.volume();
        Some(Self {
            boxes: if is_dense { vec![hull] } else { points.iter().collect() },
            tile: [1, 1],
        })
    }

    pub fn hull(&self) -> Cuboid {
        self.boxes.iter().copied().reduce(Cuboid::hull).unwrap_or(Cuboid::of_size([0; 3]))
    }

    pub fn is_one_box(&self) -> bool {
        self.boxes.len() == 1
    }

    /// The invocations along each axis of `area`.
    fn counts(&self, area: Cuboid) -> [i64; 3] {
        let tile = [self.tile[I], self.tile[J], 1];
        [I, J, K].map(|axis| (area.len(axis) + tile[axis] - 1) / tile[axis])
    }

    /// `None` if there are more invocations than an `i32` can number.
    pub fn patches(&self) -> Option<Vec<Patch>> {
        let mut next = 0_i32;
        let patch = |&area: &Cuboid| {
            let count = self
                .counts(area)
                .into_iter()
                .try_fold(1_i32, |n, along| n.checked_mul(along.try_into().ok()?))?;
            let first = std::mem::replace(&mut next, 0);
            next = first.checked_add(count)?;
            Some(Patch {
                invocations: first as u32..next as u32,
                points: area,
                rows_each: self.tile[J],
            })
        };
        self.boxes.iter().map(patch).collect()
    }

    /// The first point of the invocation's tile.
    pub fn point(&self, patches: &[Patch], machine: Machine, graph: &mut Graph) -> [ValueId; 3] {
        let hull = self.hull();
        let point = match machine {
            Machine::Processor => [I, J, K].map(|axis| match self.counts(hull)[axis] {
                1 if self.is_one_box() => graph.index(hull.start[axis]),
                _ => graph.node(Instruction::Coordinate(axis), DType::I32),
            }),
            Machine::Gpu | Machine::SoftwareDriver => self.decoded(patches, graph),
        };
        [I, J, K].map(|axis| {
            graph.assume(point[axis], hull.start[axis]..=hull.end[axis] - 1);
            graph.name(point[axis], ["i", "j", "k"][axis])
        })
    }

    /// The point of an invocation's number. Numbers follow memory: I, then K, then J.
    fn decoded(&self, patches: &[Patch], graph: &mut Graph) -> [ValueId; 3] {
        let invocation = graph.node(Instruction::Invocation, DType::I32);
        graph.assume(
            invocation,
            0..=patches.last().map_or(0, |patch| i64::from(patch.invocations.end) - 1),
        );
        let mut point = [graph.undefined(DType::I32); 3];
        for (area, patch) in self.boxes.iter().zip(patches).rev() {
            let inside = graph.with_index(Op::Less, invocation, patch.invocations.end.into());
            let mut rest = graph.with_index(Op::Sub, invocation, patch.invocations.start.into());
            for (axis, step) in [(I, self.tile[I]), (K, 1), (J, self.tile[J])] {
                let count = self.counts(*area)[axis];
                let mut index = rest;
                if count == 1 {
                    index = graph.index(0);
                } else if axis != J {
                    rest = graph.quotient(index, count);
                    let whole = graph.with_index(Op::Mul, rest, count);
                    index = graph.binary(Op::Sub, index, whole);
                    if self.is_one_box() {
                        graph.assume(index, 0..=count - 1);
                    }
                }
                let scaled = graph.with_index(Op::Mul, index, step);
                let coordinate = graph.with_index(Op::Add, scaled, area.start[axis]);
                point[axis] = graph.select(inside, coordinate, point[axis]);
            }
        }
        point
    }
}
