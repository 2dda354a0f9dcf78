//! Whether two views of one allocation have an element in common.
//!
//! They have if `a.first + i · a.strides = b.first + j · b.strides` for some indices. Counting `j`
//! from its other end makes that a sum of bounded multiples of positive numbers. Strides are nested,
//! so the largest leaves few choices, and a search soon ends.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::strided::Strided;

/// A search that takes longer is not worth the copy that it may save.
const MOST_TRIALS: u32 = 2000;

/// Up to `most` times `stride`.
#[derive(Clone, Copy)]
struct Multiples {
    stride: isize,
    most: isize,
}

fn common_divisor(a: isize, b: isize) -> isize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

/// Whether `terms`, the largest stride first, can add up to `sum`, or the `trials` run out.
fn can_make(terms: &[Multiples], sum: isize, trials: &mut u32) -> bool {
    let Some((&Multiples { stride, most }, rest)) = terms.split_first() else { return sum == 0 };
    if sum % terms.iter().fold(0, |divisor, it| common_divisor(it.stride, divisor)) != 0 {
        return false;
    }
    let room: isize = rest.iter().map(|it| it.stride * it.most).sum();
    let least = ((sum - room).max(0) + stride - 1) / stride;
    (least..=most.min(sum / stride)).any(|count| {
        *trials = trials.saturating_sub(1);
        *trials == 0 || can_make(rest, sum - count * stride, trials)
    })
}

impl Strided {
    /// True also if that is too hard to tell.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (own, its) = (self.reach(), other.reach());
        if self.is_empty() || other.is_empty() || own.start() > its.end() || its.start() > own.end()
        {
            return false;
        }
        let mut terms = SmallVec::<[Multiples; 8]>::new();
        for (size, stride) in self.dimensions().chain(other.dimensions()) {
            let (stride, most) = (stride.abs(), size as isize - 1);
            match terms.iter_mut().find(|known| known.stride == stride) {
                Some(known) => known.most += most,
                None if stride != 0 && most != 0 => terms.push(Multiples { stride, most }),
                None => {}
            }
        }
        terms.sort_unstable_by_key(|it| Reverse(it.stride));
        can_make(&terms, its.end() - own.start(), &mut { MOST_TRIALS })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use ndarray::SliceInfoElem;
    use proptest::prelude::*;

    use super::*;

    fn elements(view: &Strided) -> BTreeSet<isize> {
        view.dimensions().fold(BTreeSet::from([view.first]), |starts, (size, stride)| {
            let along = |start: isize| (0..size as isize).map(move |n| start + n * stride);
            starts.into_iter().flat_map(along).collect()
        })
    }

    /// Of 7 by 6 by 5 elements, in one shape or another.
    fn view() -> impl Strategy<Value = Strided> {
        let slice = (0..=5_isize, 0..=7_isize, prop::sample::select(vec![-3, -2, -1, 1, 1, 2, 4]));
        let shapes = vec![[7, 6, 5], [5, 7, 6], [6, 5, 7]];
        (prop::sample::select(shapes), prop::array::uniform3(slice)).prop_map(|(shape, slices)| {
            let element = |at: usize| {
                let (start, end, step) = slices[at];
                SliceInfoElem::Slice { start, end: Some(end.min(shape[at] as isize)), step }
            };
            Strided::dense(&shape, 0..3).sliced(&[0, 1, 2].map(element)).unwrap()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(5000))]

        #[test]
        fn small_views_are_told_exactly(a in view(), b in view()) {
            prop_assert_eq!(a.overlaps(&b), !elements(&a).is_disjoint(&elements(&b)));
        }
    }
}
