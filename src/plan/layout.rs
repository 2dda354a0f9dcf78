//! Where the elements of a field lie in memory.

use std::ops::Range;

use super::View;
use crate::ir::{Axes, DType, I, J, K};

/// Component `c` of the point `p` is element `first + p · strides + c * component_stride`.
///
/// The constructors put rows along I, then levels, then data components, then J, so that a band of
/// J rows is contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub axes: Axes,
    /// 1 on an axis that the field lacks.
    pub size: [usize; 3],
    pub components: usize,
    pub first: usize,
    /// 0 on an axis that the field lacks, so that any index along it finds the one element.
    pub strides: [usize; 3],
    pub component_stride: usize,
    /// The elements that it occupies, with padding; `usize::MAX` if that overflows.
    pub len: usize,
}

impl Layout {
    fn new(axes: Axes, size: [usize; 3], components: usize, pitch: usize, first: usize) -> Self {
        let component_stride = pitch.saturating_mul(size[K]);
        let row = component_stride.saturating_mul(components);
        let strides = [I, J, K].map(|axis| if axes.has(axis) { [1, row, pitch][axis] } else { 0 });
        let len = row.saturating_mul(size[J]).saturating_add(first);
        Self { axes, size, components, first, strides, component_stride, len }
    }

    pub fn dense(axes: Axes, size: [usize; 3], components: usize) -> Self {
        Self::new(axes, size, components, size[I], 0)
    }

    /// Padded so that element `aligned` of every row starts a cache line, or a vector if rows are
    /// too short for that to pay.
    pub fn padded(
        axes: Axes,
        size: [usize; 3],
        components: usize,
        aligned: usize,
        dtype: DType,
    ) -> Self {
        const LINE_BYTES: usize = 128;
        let line = LINE_BYTES / dtype.widened().size();
        let unit = match size[I] {
            0..4 => 1,
            length if length < 4 * line => 4,
            _ => line,
        };
        let pitch = size[I].saturating_add(unit - 1) / unit * unit;
        Self::new(axes, size, components, pitch, (unit - aligned % unit) % unit)
    }

    /// Saturating, like [`len`](Self::len).
    pub fn bytes(&self, dtype: DType) -> u64 {
        (self.len as u64).saturating_mul(dtype.widened().size() as u64)
    }

    /// Whether neighbours along I fall into groups of `lanes` in the same way in every row.
    pub fn suits_vectors(&self, lanes: usize) -> bool {
        let others = [self.strides[J], self.strides[K], self.component_stride];
        self.strides[I] == 1 && others.iter().all(|stride| stride % lanes == 0)
    }

    /// The position of the first component at `index`, which may lie outside the field.
    pub fn offset(&self, index: [i64; 3]) -> i64 {
        let terms = [I, J, K].map(|axis| index[axis] * self.strides[axis] as i64);
        self.first as i64 + terms.iter().sum::<i64>()
    }

    /// All components of a box of points, which is not empty.
    pub fn view(&self, points: [Range<usize>; 3]) -> View {
        View {
            first: self.offset(points.each_ref().map(|range| range.start as i64)) as usize,
            size: [points[I].len(), points[K].len(), self.components, points[J].len()],
            strides: [self.strides[I], self.strides[K], self.component_stride, self.strides[J]],
        }
    }

    /// Whether each J row ends before the next starts, as in those that the constructors make.
    pub fn has_bands(&self) -> bool {
        let row = self.view(self.size.map(|size| 0..size.max(1))).narrowed(View::ROWS, 0..1);
        self.axes.has(J) && row.reach().len() <= self.strides[J]
    }

    /// A range that has the elements of those of the J rows `rows` that exist.
    pub fn band(&self, rows: Range<i64>) -> Range<usize> {
        if self.len == self.first || !self.has_bands() {
            return self.first..self.len;
        }
        let start = |row: i64| self.offset([0, row.clamp(0, self.size[J] as i64), 0]) as usize;
        start(rows.start).min(self.len)..start(rows.end).min(self.len)
    }
}
