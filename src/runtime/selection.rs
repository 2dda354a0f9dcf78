//! Which elements a slice picks, and where they are in memory.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{
    ArrayBase, ArrayViewD, ArrayViewMutD, IxDyn, RawData, ShapeBuilder, Slice, SliceInfoElem,
    StrideShape, Zip,
};

use super::form::Spec;
use super::{Axis, Element};
use crate::plan::{Layout, Runs, View};

#[derive(Clone, Debug)]
pub(crate) struct Selection {
    spec: Arc<Spec>,
    /// For each dimension of the storage.
    picks: Vec<Pick>,
    /// Along the dimensions that remain.
    pub shape: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Pick {
    indices: Range<usize>,
    step: isize,
    /// False for a single index, which removes the dimension.
    remains: bool,
}

/// Some J rows of a storage on some levels.
pub(super) struct Part {
    first_row: usize,
    first_level: usize,
    pub layout: Layout,
}

impl Part {
    pub fn all(spec: &Spec) -> Self {
        Self { first_row: 0, first_level: 0, layout: spec.layout }
    }
}

impl Pick {
    fn new(element: SliceInfoElem, size: usize) -> Option<Self> {
        let resolve = |index: isize| usize::try_from(index).ok().or(size.checked_add_signed(index));
        let (start, end, step) = match element {
            SliceInfoElem::Slice { start, end, step } => {
                (resolve(start)?, end.map_or(Some(size), resolve)?, step)
            }
            SliceInfoElem::Index(index) => (resolve(index)?, resolve(index)? + 1, 1),
            SliceInfoElem::NewAxis => return None,
        };
        let indices = start..end.max(start);
        let fits = indices.end <= size && step != 0;
        fits.then_some(Self { indices, step, remains: element.is_slice() })
    }

    fn len(&self) -> usize {
        self.indices.len().div_ceil(self.step.unsigned_abs())
    }

    /// The lowest index, and the distance from one to the next higher.
    fn rising(&self) -> (usize, usize) {
        let (length, spacing) = (self.indices.len(), self.step.unsigned_abs());
        // A negative step counts from the end.
        let skipped = if self.step < 0 { (length - 1) % spacing } else { 0 };
        (self.indices.start + skipped, spacing.min(length))
    }
}

impl Selection {
    pub fn whole(spec: &Arc<Spec>) -> Self {
        let all = |&size: &usize| Pick { indices: 0..size, step: 1, remains: true };
        let picks = spec.shape.iter().map(all).collect();
        Self { spec: spec.clone(), picks, shape: spec.shape.clone() }
    }

    /// `None` if `slice` does not fit.
    pub fn new(spec: &Arc<Spec>, slice: &[SliceInfoElem]) -> Option<Self> {
        if slice.len() != spec.shape.len() {
            return None;
        }
        let picks = slice.iter().zip(&spec.shape).map(|(&element, &size)| Pick::new(element, size));
        let picks: Vec<_> = picks.collect::<Option<_>>()?;
        let shape = picks.iter().filter(|pick| pick.remains).map(Pick::len).collect();
        Some(Self { spec: spec.clone(), picks, shape })
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// Whether it picks every element of `part`.
    pub(super) fn covers(&self, part: &Part) -> bool {
        let points: usize = part.layout.size.iter().product();
        self.shape.iter().product::<usize>() == points * part.layout.components
    }

    fn pick(&self, axis: Axis) -> Pick {
        let dimension = self.spec.order.iter().position(|&found| found == axis);
        let lacking = Pick { indices: 0..1, step: 1, remains: false };
        dimension.map_or(lacking, |dimension| self.picks[dimension].clone())
    }

    /// The least that holds the selection, which is not empty, and can be copied in long runs. The
    /// part is what these are when they follow each other.
    pub(super) fn part(&self) -> (Runs, Part) {
        let (rows, levels) = (self.pick(Axis::J).indices, self.pick(Axis::K).indices);
        let (first_row, first_level) = (rows.start, levels.start);
        let (runs, layout) = self.spec.layout.part(rows, levels, self.spec.dtype);
        (runs, Part { first_row, first_level, layout })
    }

    /// The size of the selection along every dimension of the storage.
    pub(super) fn counts(&self) -> Vec<usize> {
        self.picks.iter().map(Pick::len).collect()
    }

    /// All of `spec`, whose shape is [`counts`](Self::counts), in the manner of this selection.
    pub(super) fn compacted(&self, spec: &Arc<Spec>) -> Self {
        let all = |pick: &Pick| Pick { indices: 0..pick.len(), step: pick.step.signum(), ..*pick };
        Self {
            spec: spec.clone(),
            picks: self.picks.iter().map(all).collect(),
            shape: self.shape.clone(),
        }
    }

    /// The selection in rising order, with a view for each run of data components.
    pub(super) fn views(&self) -> Vec<View> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut components = vec![0];
        for (dimension, size) in self.spec.data_shape.iter().enumerate() {
            let pick = self.pick(Axis::Data(dimension));
            let ((first, spacing), count) = (pick.rising(), pick.len());
            let within = |outer: &usize| {
                let start = outer * size + first;
                (0..count).map(move |n| start + n * spacing)
            };
            components = components.iter().flat_map(within).collect();
        }
        let mut spaced = self.spec.layout;
        let picks = Axis::SPATIAL.map(|axis| self.pick(axis));
        for (pick, stride) in picks.iter().zip(&mut spaced.strides) {
            let (first, spacing) = pick.rising();
            spaced.first += first * *stride;
            *stride *= spacing;
        }
        let all = spaced.view(picks.map(|pick| 0..pick.len()));
        let view = |run: &[usize]| all.narrowed(View::COMPONENTS, run[0]..run[0] + run.len());
        components.chunk_by(|a, b| a + 1 == *b).map(view).collect()
    }

    /// `part` as an array, with the storage's order of dimensions.
    fn shape_of(&self, part: &Part) -> StrideShape<IxDyn> {
        let size = |(axis, &size): (&Axis, &usize)| {
            axis.spatial().map_or(size, |axis| part.layout.size[axis])
        };
        let shape: Vec<_> = self.spec.order.iter().zip(&self.spec.shape).map(size).collect();
        IxDyn(&shape).strides(IxDyn(&self.spec.strides(&part.layout)))
    }

    /// Narrows a view of all of `part` to the selection.
    fn narrow<S: RawData>(&self, view: &mut ArrayBase<S, IxDyn>, part: &Part) {
        for (dimension, pick) in self.picks.iter().enumerate().rev() {
            let first = match self.spec.order[dimension] {
                Axis::J => part.first_row,
                Axis::K => part.first_level,
                _ => 0,
            };
            let indices = Slice::from(pick.indices.start - first..pick.indices.end - first);
            view.slice_axis_inplace(ndarray::Axis(dimension), indices.step_by(pick.step));
            if !pick.remains {
                view.index_axis_inplace(ndarray::Axis(dimension), 0);
            }
        }
    }

    /// Copies the selection, which is not empty, from the `elements` of `part`.
    pub(super) fn gather<T: Element>(
        &self,
        elements: &[T::Wide],
        part: &Part,
        array: ArrayViewMutD<T>,
    ) {
        let mut stored =
            ArrayViewD::from_shape(self.shape_of(part), &elements[part.layout.first..])
                .expect("a part has its layout's elements");
        self.narrow(&mut stored, part);
        let order = memory_order(stored.strides());
        Zip::from(array.permuted_axes(order.clone()))
            .and(stored.permuted_axes(order))
            .for_each(|to, &from| *to = T::narrow(from));
    }

    /// Copies the selection, which is not empty, to the `elements` of `part`.
    pub(super) fn scatter<T: Element>(
        &self,
        array: ArrayViewD<T>,
        elements: &mut [T::Wide],
        part: &Part,
    ) {
        let mut stored =
            ArrayViewMutD::from_shape(self.shape_of(part), &mut elements[part.layout.first..])
                .expect("a part has its layout's elements");
        self.narrow(&mut stored, part);
        let order = memory_order(stored.strides());
        Zip::from(stored.permuted_axes(order.clone()))
            .and(array.permuted_axes(order))
            .for_each(|to, &from| *to = from.widen());
    }
}

/// The dimensions from the slowest to the fastest. In this order a transposition stays in the
/// cache.
fn memory_order(strides: &[isize]) -> Vec<usize> {
    let mut order: Vec<_> = (0..strides.len()).collect();
    order.sort_by_key(|&dimension| std::cmp::Reverse(strides[dimension].abs()));
    order
}
