//! The loops that take a formula's walks through their elements.
//!
//! Dimensions are put in the order of the target's memory, and merged where all walks allow it. A
//! kernel has three loops, and indices that reach only so far, so what remains may take several runs.

use std::ops::RangeInclusive;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Array;
use super::allocation::{Allocation, GRAIN};
use super::strided::Strided;
use crate::backend::{Executable, Slot, Tail};
use crate::ir::{Error, ErrorKind, Formula, Result, Scalar};

/// The target and its inputs.
const MOST_WALKS: usize = 5;
/// Of the points of one run, and of the elements that a walk spans in it.
const MOST_ELEMENTS: usize = 1 << 30;

/// In an allocation that is split, where a run may have to work on a copy of all that it spans.
const MOST_SPANNED_IF_SPLIT: usize = 1 << 22;

type ByWalk = [isize; MOST_WALKS];

pub(super) struct Walk<'a> {
    allocation: Option<&'a Allocation>,
    place: &'a Strided,
    shifts: RangeInclusive<isize>,
}

impl<'a> Walk<'a> {
    pub fn over(array: &'a Array, shifts: Option<&RangeInclusive<isize>>) -> Self {
        let shifts = shifts.cloned().unwrap_or(0..=0);
        Self { allocation: Some(&array.allocation), place: &array.place, shifts }
    }

    pub fn of_positions(place: &'a Strided) -> Self {
        Self { allocation: None, place, shifts: 0..=0 }
    }
}

impl Allocation {
    /// The most elements that one walk can span in a run.
    fn most_spanned(&self) -> usize {
        let bound = self.device.info().row_bytes >> self.element_bytes().ilog2();
        bound.min(MOST_ELEMENTS as u64) as usize - GRAIN
    }
}

impl Array {
    /// Fails unless a formula can reach all of `place` by shifts from one position.
    pub fn check_table(&self, place: &Strided) -> Result<()> {
        let (len, most) = (place.span().len().max(place.len()), self.allocation.most_spanned());
        if place.is_empty() || len <= most {
            return Ok(());
        }
        let message = format!(
            "the indexed dimensions of {self:?} span {len} elements, but the device reaches {most}"
        );
        Err(Error::with_remedy(ErrorKind::TooLarge, message, "index a slice of it at a time"))
    }
}

#[derive(Clone, Copy)]
struct Loop {
    size: usize,
    strides: ByWalk,
}

impl Loop {
    const ONCE: Self = Self { size: 1, strides: [0; MOST_WALKS] };

    fn span(&self, walk: usize) -> isize {
        (self.size as isize - 1) * self.strides[walk]
    }
}

#[derive(Clone)]
pub(super) struct Nest {
    firsts: ByWalk,
    /// Fastest first. None runs only once.
    loops: SmallVec<[Loop; 4]>,
    series: Loop,
    resumes: bool,
}

impl Nest {
    /// The first of `walks` is the target's, which has elements.
    pub fn new(walks: &[Walk], has_series: bool) -> Self {
        let by_walk = |number: &dyn Fn(&Strided) -> isize| {
            std::array::from_fn(|at| walks.get(at).map_or(0, |walk| number(walk.place)))
        };
        let (shape, firsts) = (&walks[0].place.shape, by_walk(&|place| place.first));
        let along = |dimension: usize| Loop {
            size: shape[dimension],
            strides: by_walk(&|place| place.stride_among(dimension, shape.len())),
        };
        let rank = shape.len() - usize::from(has_series);
        let series = if has_series { along(rank) } else { Loop::ONCE };
        let mut nest = Self { firsts, loops: SmallVec::new(), series, resumes: false };
        for mut next in (0..rank).filter(|&dimension| shape[dimension] > 1).map(along) {
            if next.strides[0] < 0 {
                nest.advance(&next, next.size - 1);
                next.strides = next.strides.map(|stride| -stride);
            }
            nest.loops.push(next);
        }
        // The target stands still only where it is shifted, and may then go anywhere.
        nest.loops.sort_unstable_by_key(|it| (it.strides[0] as usize).wrapping_sub(1));
        nest.loops.dedup_by(|outer, inner| {
            let follows = outer.strides == inner.strides.map(|stride| stride * inner.size as isize);
            inner.size *= if follows { outer.size } else { 1 };
            follows
        });
        nest
    }

    fn advance(&mut self, along: &Loop, steps: usize) {
        for (first, stride) in self.firsts.iter_mut().zip(along.strides) {
            *first += steps as isize * stride;
        }
    }

    /// The lowest and the highest element that the walk with this `number` may touch.
    fn reach(&self, number: usize, walk: &Walk) -> [isize; 2] {
        let back = if self.resumes && number == 0 { -self.series.strides[0] } else { 0 };
        let spans = self.loops.iter().chain([&self.series]).map(|it| it.span(number)).chain([back]);
        let ends =
            [walk.shifts.start(), walk.shifts.end()].map(|shift| self.firsts[number] + shift);
        spans.fold(ends, |[low, high], span| [low + span.min(0), high + span.max(0)])
    }

    /// The loop, or with `None` the series, whose halves come nearer to what a kernel can do.
    fn excess(&self, walks: &[Walk]) -> Option<Option<usize>> {
        let loops = || self.loops.iter().enumerate();
        if self.loops.len() > Formula::SERIES {
            return loops().skip(1).min_by_key(|(_, it)| it.size).map(|(at, _)| Some(at));
        } else if self.loops.iter().map(|it| it.size).product::<usize>() > MOST_ELEMENTS {
            return Some(Some(self.loops.len() - 1));
        }
        let is_too_wide = |&(number, walk): &(usize, &Walk)| {
            let [low, high] = self.reach(number, walk);
            let (span, shifts) = ((high - low) as usize, walk.shifts.clone().count());
            // A table must be in reach as a whole, even if that means copying much of it.
            let is_much = span >= MOST_SPANNED_IF_SPLIT.max(2 * shifts) && !self.resumes;
            walk.allocation.is_some_and(|it| span >= it.most_spanned() || it.is_split && is_much)
        };
        let (number, _) = walks.iter().enumerate().find(is_too_wide)?;
        let all = loops().map(|(at, it)| (Some(at), it)).chain([(None, &self.series)]);
        all.max_by_key(|(_, it)| (it.span(number).abs(), it.size)).map(|(at, _)| at)
    }

    fn halves(&self, at: Option<usize>) -> Result<[Self; 2]> {
        let whole = at.map_or(self.series, |at| self.loops[at]);
        if whole.size == 1 {
            let message = "two neighbours in an array are further apart than the device reaches";
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok([0..whole.size / 2, whole.size / 2..whole.size].map(|steps| {
            let mut half = self.clone();
            half.advance(&whole, steps.start);
            half.resumes |= at.is_none() && steps.start > 0;
            at.map_or(&mut half.series, |at| &mut half.loops[at]).size = steps.len();
            half.loops.retain(|it| it.size > 1);
            half
        }))
    }

    pub fn run(
        &self,
        executable: &Arc<dyn Executable>,
        walks: &[Walk],
        rest: &[Scalar],
    ) -> Result<()> {
        if let Some(at) = self.excess(walks) {
            return self.halves(at)?.iter().try_for_each(|half| half.run(executable, walks, rest));
        }
        let along = |axis: usize| self.loops.get(axis).unwrap_or(&Loop::ONCE);
        let (axes, index) =
            ([along(0), along(1), along(2), &self.series], |n| Scalar::from(n as i32));
        let mut scalars =
            SmallVec::<[Scalar; 36]>::from_slice(&axes.map(|it| index(it.size as isize)));
        scalars.push(self.resumes.into());
        let mut reaches = [[0; 2]; MOST_WALKS];
        for (number, walk) in walks.iter().enumerate() {
            if walk.allocation.is_some() {
                let [low, high] = self.reach(number, walk).map(|element| element as usize);
                reaches[number] = [low / GRAIN * GRAIN, high + 1];
            }
            scalars.push(index(self.firsts[number] - reaches[number][0] as isize));
            scalars.extend_from_slice(&axes.map(|it| index(it.strides[number])));
        }
        scalars.extend_from_slice(rest);
        let slots = |slot: Slot| {
            let allocation = walks[slot.index()].allocation.expect("a slot has an array");
            let [start, end] = reaches[slot.index()];
            Tail { end: (end * allocation.element_bytes()) as u64, ..allocation.tail(start) }
        };
        executable.clone().bind(&slots)?.run(&slots, &scalars)
    }
}
