//! Evenly spaced parts of an allocation.

use std::ops::Range;

/// A box of elements. Its dimensions run along I, K, the data components and J, fastest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct View {
    pub first: usize,
    /// None of them is 0.
    pub size: [usize; 4],
    /// 0 repeats an element.
    pub strides: [usize; 4],
}

impl View {
    /// The dimension that runs along J.
    pub const ROWS: usize = 3;

    /// A reduction takes each row in stretches of `LANES * PASSES` elements. Each lane merges every
    /// `LANES`-th of them, and then the lanes are merged in order. This fixes the bits of a sum.
    pub const LANES: usize = 64;
    pub const PASSES: usize = 64;
    pub const STRETCH: usize = Self::LANES * Self::PASSES;

    /// Without gaps.
    pub fn packed(first: usize, size: [usize; 4]) -> Self {
        Self { first, size, strides: std::array::from_fn(|n| size[..n].iter().product()) }
    }

    pub fn len(&self) -> usize {
        self.size.iter().product()
    }

    pub fn row_len(&self) -> usize {
        self.size[..Self::ROWS].iter().product()
    }

    pub fn stretches_per_row(&self) -> usize {
        self.row_len().div_ceil(Self::STRETCH)
    }

    /// Where its `element`-th element is.
    pub fn position(&self, mut element: usize) -> usize {
        let mut position = self.first;
        for (size, stride) in self.size.into_iter().zip(self.strides) {
            position += element % size * stride;
            element /= size;
        }
        position
    }

    /// Where each element is, in order.
    pub fn positions(self) -> impl Iterator<Item = usize> {
        let line = move |start: usize| (0..self.size[0]).map(move |i| start + i * self.strides[0]);
        self.lines().flat_map(line)
    }

    /// Where each line along the first dimension starts, in order.
    pub fn lines(self) -> impl Iterator<Item = usize> {
        let along = move |dimension: usize| {
            move |start: usize| {
                (0..self.size[dimension]).map(move |n| start + n * self.strides[dimension])
            }
        };
        along(3)(self.first).flat_map(along(2)).flat_map(along(1))
    }

    /// From its first element to its last.
    pub fn reach(&self) -> Range<usize> {
        self.first..self.position(self.len() - 1) + 1
    }

    /// The part of it with these `indices` along `dimension`.
    pub fn narrowed(mut self, dimension: usize, indices: Range<usize>) -> Self {
        self.first += indices.start * self.strides[dimension];
        self.size[dimension] = indices.len();
        self
    }
}
