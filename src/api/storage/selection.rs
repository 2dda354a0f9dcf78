//! Which elements a slice picks, and where they are in memory.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{
    ArrayBase, ArrayViewD, ArrayViewMutD, IxDyn, RawData, ShapeBuilder, Slice, SliceInfoElem,
    StrideShape, Zip,
};

use super::{Axis, Element, Spec};
use crate::ir::{J, K};
use crate::plan::Layout;

#[derive(Clone, Debug)]
pub(super) struct Selection {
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

/// The J rows and the levels that are in a stretch of elements, and its layout.
pub(super) struct Part {
    rows: Range<usize>,
    levels: Range<usize>,
    layout: Layout,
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
}

impl Part {
    /// Its elements, padding included.
    pub fn len(&self) -> usize {
        self.layout.len()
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
    pub fn covers(&self, part: &Part) -> bool {
        let points: usize = part.layout.size.iter().product();
        self.shape.iter().product::<usize>() == points * part.layout.components
    }

    /// The indices along `axis`, and the step through them.
    pub fn pick(&self, axis: Axis) -> (Range<usize>, isize) {
        let dimension = self.spec.order.iter().position(|&found| found == axis);
        let pick = dimension.map(|dimension| &self.picks[dimension]);
        pick.map_or((0..1, 1), |pick| (pick.indices.clone(), pick.step))
    }

    /// The least that holds the selection and can be copied in long runs.
    pub fn part(&self) -> Part {
        let (rows, levels) = (self.pick(Axis::J).0, self.pick(Axis::K).0);
        let mut layout = Layout { lead: 0, ..self.spec.layout };
        layout.size[J] = rows.len();
        layout.size[K] = levels.len();
        Part { rows, levels, layout }
    }

    pub fn everything(&self) -> Part {
        let layout = self.spec.layout;
        Part { rows: 0..layout.size[J], levels: 0..layout.size[K], layout }
    }

    /// The bytes of the storage that make up `part`.
    pub fn runs(&self, part: &Part) -> impl Iterator<Item = Range<u64>> + Clone + use<> {
        let (layout, size) = (self.spec.layout, self.spec.dtype.widened().size());
        // A plane has all levels of one component of one J row.
        let plane = layout.component_stride();
        let planes = part.rows.len() * layout.components;
        let (count, length) = if part.levels.len() == layout.size[K] {
            (1, planes * plane)
        } else {
            (planes, part.levels.len() * layout.pitch)
        };
        let first = layout.offset([0, part.rows.start as i64, part.levels.start as i64]) as usize;
        (0..count).map(move |run| {
            let start = first + run * plane;
            (start * size) as u64..((start + length) * size) as u64
        })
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
                Axis::J => part.rows.start,
                Axis::K => part.levels.start,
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
    pub fn gather<T: Element>(&self, elements: &[T::Wide], part: &Part, array: ArrayViewMutD<T>) {
        let mut stored = ArrayViewD::from_shape(self.shape_of(part), elements)
            .expect("a part has its layout's elements");
        self.narrow(&mut stored, part);
        let order = memory_order(stored.strides());
        Zip::from(array.permuted_axes(order.clone()))
            .and(stored.permuted_axes(order))
            .for_each(|to, &from| *to = T::narrow(from));
    }

    /// Copies the selection, which is not empty, to the `elements` of `part`.
    pub fn scatter<T: Element>(&self, array: ArrayViewD<T>, elements: &mut [T::Wide], part: &Part) {
        let mut stored = ArrayViewMutD::from_shape(self.shape_of(part), elements)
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
