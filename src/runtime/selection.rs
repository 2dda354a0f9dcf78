//! The elements that a slice picks of a storage.

use ndarray::SliceInfoElem;

use super::strided::Strided;
use super::{Array, Axis, Storage};
use crate::plan::View;

#[derive(Clone, Debug)]
pub(crate) struct Selection {
    pub array: Array,
    /// The same, without losing the dimensions that a single index removes.
    unreduced: Strided,
}

impl Selection {
    pub fn whole(storage: &Storage) -> Self {
        let array = storage.array();
        Self { unreduced: array.place.clone(), array }
    }

    /// `None` if `slice` does not fit.
    pub fn new(storage: &Storage, slice: &[SliceInfoElem]) -> Option<Self> {
        let keep = |&element: &SliceInfoElem| match element {
            SliceInfoElem::Index(_) => Some(vec![element, SliceInfoElem::NewAxis]),
            SliceInfoElem::Slice { .. } => Some(vec![element]),
            SliceInfoElem::NewAxis => None,
        };
        let (all, kept) = (storage.array(), slice.iter().map(keep).collect::<Option<Vec<_>>>()?);
        let unreduced = all.place.sliced(&kept.concat())?;
        Some(Self { array: all.view(all.place.sliced(slice)?), unreduced })
    }

    /// The selection of `storage` in rising order, with a view for each run of data components.
    pub(super) fn views(&self, storage: &Storage) -> Vec<View> {
        if self.unreduced.is_empty() {
            return Vec::new();
        }
        let (spec, rising) = (storage.spec(), self.unreduced.rising());
        let along = |axis: Axis| {
            let dimension = spec.order.iter().position(|&found| found == axis);
            dimension.map_or((1, 0), |at| (rising.shape[at], rising.strides[at] as usize))
        };
        let mut starts = vec![rising.first as usize];
        for (count, stride) in (0..spec.data_shape.len()).map(Axis::Data).map(along) {
            let within = |&start: &usize| (0..count).map(move |n| start + n * stride);
            starts = starts.iter().flat_map(within).collect();
        }
        let ([i, j, k], spacing) = (Axis::SPATIAL.map(along), spec.layout.component_stride);
        let view = |run: &[usize]| View {
            first: run[0],
            size: [i.0, k.0, run.len(), j.0],
            strides: [i.1, k.1, spacing, j.1],
        };
        starts.chunk_by(|a, b| a + spacing == *b).map(view).collect()
    }
}
