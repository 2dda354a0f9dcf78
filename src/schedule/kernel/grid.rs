//! Which points each invocation takes.

use crate::ir::{BoxSet, Cuboid, DType, I, J, K, Op};
use crate::plan::{Instruction, Machine, Patch, ValueId};
use crate::schedule::graph::Graph;

/// Boxes of points, each divided into tiles with one invocation per tile.
#[derive(Clone)]
pub(super) struct Grid {
    boxes: Vec<Cuboid>,
    /// This and a team are only for one box.
    pub tile: [i64; 2],
    pub team: Option<Team>,
}

/// A workgroup that takes some whole columns, with several invocations for each.
#[derive(Clone, Copy)]
pub(super) struct Team {
    /// Neighbours along I. The last of a row may overhang it.
    pub columns: i64,
    pub members: i64,
}

impl Team {
    pub fn workgroup_size(self) -> u32 {
        (self.columns * self.members) as u32
    }
}

impl Grid {
    /// Sparse work, such as edges and corners, gets its own small boxes; anything else its hull.
    /// `None` if there are no points.
    pub fn new(points: &BoxSet) -> Option<Self> {
        let hull = points.hull()?;
        let is_dense = points.volume().saturating_mul(2) >= hull.volume();
        Some(Self::of_boxes(if is_dense { vec![hull] } else { points.iter().collect() }))
    }

    /// They do not overlap.
    pub fn of_boxes(boxes: Vec<Cuboid>) -> Self {
        Self { boxes, tile: [1, 1], team: None }
    }

    pub fn points(&self) -> i64 {
        self.boxes.iter().map(|area| area.volume()).fold(0, i64::saturating_add)
    }

    pub fn tile_points(&self) -> u64 {
        (self.tile[I] * self.tile[J]) as u64
    }

    /// The columns, or tiles of them, that a workgroup of this `size` takes.
    pub fn columns_of_workgroup(&self, size: u32) -> i64 {
        self.team.map_or(size.into(), |team| team.columns)
    }

    pub fn hull(&self) -> Cuboid {
        self.boxes.iter().copied().reduce(Cuboid::hull).unwrap_or(Cuboid::of_size([0; 3]))
    }

    pub fn is_one_box(&self) -> bool {
        self.boxes.len() == 1
    }

    /// From one invocation to the next along each axis.
    fn steps(&self) -> [i64; 3] {
        [self.tile[I], self.tile[J], 1]
    }

    /// The invocations along each axis of `area`.
    fn counts(&self, area: Cuboid) -> [i64; 3] {
        let tiles = |length: i64, tile: i64| (length + tile - 1) / tile;
        let [i, j, k] = [I, J, K].map(|axis| tiles(area.len(axis), self.steps()[axis]));
        self.team.map_or([i, j, k], |team| [tiles(i, team.columns) * team.columns, j, team.members])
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

    /// The first point of the invocation's tile. In a team, K is its place among the members.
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
            let last = hull.start[axis] + (self.counts(hull)[axis] - 1) * self.steps()[axis];
            graph.assume(point[axis], hull.start[axis]..=last);
            let along_k = if self.team.is_some() { "member" } else { "k" };
            graph.name(point[axis], ["i", "j", along_k][axis])
        })
    }

    /// The digits of an invocation's number in `area`, lowest first: an axis, the step along it,
    /// and how many there are. They follow memory, but keep a team in one workgroup.
    fn digits(&self, area: Cuboid) -> Vec<(usize, i64, i64)> {
        let (counts, steps) = (self.counts(area), self.steps());
        let [i, j, k] = [I, J, K].map(|axis| (axis, steps[axis], counts[axis]));
        match self.team {
            Some(Team { columns, .. }) => {
                vec![(I, 1, columns), k, (I, columns, counts[I] / columns), j]
            }
            None => vec![i, k, j],
        }
    }

    /// The point of an invocation's number.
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
            let mut from_start = [graph.index(0); 3];
            for (axis, step, count) in self.digits(*area) {
                let mut digit = rest;
                if axis != J || count == 1 {
                    (digit, rest) = graph.divide(rest, count);
                    if self.is_one_box() {
                        graph.assume(digit, 0..=count - 1);
                    }
                }
                let scaled = graph.with_index(Op::Mul, digit, step);
                from_start[axis] = graph.binary(Op::Add, from_start[axis], scaled);
            }
            for axis in [I, J, K] {
                let coordinate = graph.with_index(Op::Add, from_start[axis], area.start[axis]);
                point[axis] = graph.select(inside, coordinate, point[axis]);
            }
        }
        point
    }
}
