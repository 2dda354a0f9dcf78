//! Where the elements of an array are in its allocation.

use std::cmp::Reverse;
use std::ops::{Range, RangeInclusive};

use ndarray::SliceInfoElem;
use smallvec::{SmallVec, smallvec};

/// One number for each dimension.
pub(crate) type Numbers<T = usize> = SmallVec<[T; 4]>;

/// The element at `index` is element `first + index · strides`. Without elements, `first` and the
/// strides mean nothing.
///
/// Those that are written come from a dense one by slicing, permuting and reshaping. So each stride
/// is larger than all that the smaller ones span, and no two elements are in one place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Strided {
    pub first: isize,
    pub shape: Numbers,
    pub strides: Numbers<isize>,
}

impl Strided {
    /// Without gaps, and with the dimensions in memory in this `order`, slowest first.
    pub fn dense(shape: &[usize], order: impl DoubleEndedIterator<Item = usize>) -> Self {
        let (mut strides, mut stride) = (smallvec![0; shape.len()], 1);
        for dimension in order.rev() {
            strides[dimension] = stride as isize;
            stride *= shape[dimension].max(1);
        }
        Self { first: 0, shape: Numbers::from_slice(shape), strides }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The size and the stride of each.
    pub fn dimensions(
        &self,
    ) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether several of its elements are one.
    pub fn is_broadcast(&self) -> bool {
        !self.is_empty() && self.dimensions().any(|(size, stride)| size > 1 && stride == 0)
    }

    /// Whether slicing, permuting and broadcasting a dense one can give it.
    #[cfg(feature = "python")]
    pub fn is_nested(&self) -> bool {
        let moving = self.order().into_iter().filter(|&at| self.shape[at] > 1);
        let widen = |span: usize, at: usize| match self.strides[at].unsigned_abs() {
            0 => Some(span),
            stride => (stride >= span)
                .then_some(())
                .and(stride.checked_mul(self.shape[at] - 1))?
                .checked_add(span),
        };
        moving.rev().try_fold(1, widen).is_some_and(|span| span <= isize::MAX as usize / 2)
    }

    /// From its lowest element to its highest.
    pub fn reach(&self) -> RangeInclusive<isize> {
        let spans = self.dimensions().map(|(size, stride)| (size as isize - 1) * stride);
        spans.fold(self.first..=self.first, |reach, span| {
            reach.start() + span.min(0)..=reach.end() + span.max(0)
        })
    }

    /// The elements from its lowest to its highest, of which it has some.
    pub fn span(&self) -> Range<usize> {
        let (lowest, highest) = self.reach().into_inner();
        lowest as usize..highest as usize + 1
    }

    /// Its dimensions from the slowest to the fastest. Those along which nothing moves keep their
    /// places, so that the order does not depend on a device's padding.
    pub fn order(&self) -> Numbers {
        let moves = |&dimension: &usize| self.shape[dimension] > 1 && self.strides[dimension] != 0;
        let mut moving: Numbers = (0..self.rank()).filter(moves).collect();
        moving.sort_unstable_by_key(|&dimension| Reverse(self.strides[dimension].abs()));
        let mut moving = moving.into_iter();
        (0..self.rank())
            .filter_map(|at| if moves(&at) { moving.next() } else { Some(at) })
            .collect()
    }

    pub fn moved(&self, by: isize) -> Self {
        Self { first: self.first + by, ..self.clone() }
    }

    /// With only these `indices` along `dimension`.
    pub fn narrowed(mut self, dimension: usize, indices: Range<usize>) -> Self {
        self.first += indices.start as isize * self.strides[dimension];
        self.shape[dimension] = indices.len();
        self
    }

    /// With one more dimension, which is the last.
    pub fn extended(mut self, size: usize, stride: isize) -> Self {
        self.shape.push(size);
        self.strides.push(stride);
        self
    }

    /// With these of its `dimensions`, and the index 0 along the others.
    pub fn select(&self, dimensions: impl IntoIterator<Item = usize>) -> Self {
        let start = Self { first: self.first, ..Self::default() };
        dimensions
            .into_iter()
            .fold(start, |so_far, at| so_far.extended(self.shape[at], self.strides[at]))
    }

    /// The same elements, each dimension in the order of memory.
    pub fn rising(&self) -> Self {
        let strides = self.strides.iter().map(|stride| stride.abs()).collect();
        Self { first: *self.reach().start(), shape: self.shape.clone(), strides }
    }

    /// As ndarray slices. `None` if `slice` does not fit.
    pub fn sliced(&self, slice: &[SliceInfoElem]) -> Option<Self> {
        let (mut old, mut new) = (self.dimensions(), self.select([]));
        for &element in slice {
            if element.is_new_axis() {
                new = new.extended(1, 0);
                continue;
            }
            let (size, stride) = old.next()?;
            let (start, count, step) = pick(element, size)?;
            new.first += start as isize * stride;
            if element.is_slice() {
                new = new.extended(count, step * stride);
            }
        }
        old.next().is_none().then_some(new)
    }

    /// Its stride along a `dimension` of an array of this `rank`, to which it is broadcast.
    pub fn stride_among(&self, dimension: usize, rank: usize) -> isize {
        match (dimension + self.rank()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }

    pub fn broadcasts_to(&self, shape: &[usize]) -> bool {
        let mut pairs = self.shape.iter().rev().zip(shape.iter().rev());
        self.rank() <= shape.len() && pairs.all(|(&own, &size)| own == size || own == 1)
    }

    /// It [broadcasts to](Self::broadcasts_to) `shape`.
    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let strides = (0..shape.len()).map(|at| self.stride_among(at, shape.len())).collect();
        Self { first: self.first, shape: Numbers::from_slice(shape), strides }
    }

    /// Its elements in row-major order, in a `shape` that has as many. `None` if they are not evenly
    /// spaced there.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut new = Self { first: self.first, ..Self::dense(shape, 0..shape.len()) };
        if self.is_empty() {
            return Some(new);
        }
        // From the back, each new dimension takes its size out of a run of evenly spaced elements.
        let mut old = self.dimensions().rev().filter(|&(size, _)| size > 1);
        let (mut run, mut stride) = (1, 1);
        for (&size, its_stride) in shape.iter().zip(&mut new.strides).rev() {
            while run % size != 0 {
                match old.next()? {
                    next if run == 1 => (run, stride) = next,
                    (more, spacing) if spacing == run as isize * stride => run *= more,
                    _ => return None,
                }
            }
            *its_stride = stride;
            (run, stride) = (run / size, stride * size as isize);
        }
        Some(new)
    }

    /// Whether the two have the same elements in the same order.
    pub fn is(&self, other: &Self) -> bool {
        let mut pairs = self.dimensions().zip(other.dimensions());
        (self.first, self.rank()) == (other.first, other.rank())
            && pairs.all(|(own, its)| own == its || own.0 == 1 && its.0 == 1)
    }
}

/// The first index that `element` picks of so many, their number, and the step between them.
fn pick(element: SliceInfoElem, size: usize) -> Option<(usize, usize, isize)> {
    let resolve = |index: isize| usize::try_from(index).ok().or(size.checked_add_signed(index));
    let (start, end, step) = match element {
        SliceInfoElem::Slice { start, end, step } => {
            (resolve(start)?, end.map_or(Some(size), resolve)?, step)
        }
        SliceInfoElem::Index(index) => (resolve(index)?, resolve(index)? + 1, 1),
        SliceInfoElem::NewAxis => return None,
    };
    if start.max(end) > size || step == 0 {
        return None;
    }
    // A negative step counts from the end.
    Some(match end.saturating_sub(start).div_ceil(step.unsigned_abs()) {
        0 => (0, 0, 1),
        count => (if step < 0 { end - 1 } else { start }, count, if count > 1 { step } else { 1 }),
    })
}
