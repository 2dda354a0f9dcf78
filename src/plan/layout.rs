//! Where the elements of a field lie in memory.

use std::ops::Range;

use crate::ir::{Axes, DType, I, J, K};

/// Rows along I, then levels, then data components, then J. A band of J rows is thus contiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub axes: Axes,
    /// 1 on an axis that the field lacks.
    pub size: [usize; 3],
    pub components: usize,
    /// The elements from one row to the next.
    pub pitch: usize,
    /// The unused elements before the first row, which align the aligned index.
    pub lead: usize,
}

impl Layout {
    pub fn dense(axes: Axes, size: [usize; 3], components: usize) -> Self {
        Self { axes, size, components, pitch: size[I], lead: 0 }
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
        let (pitch, lead) =
            (size[I].saturating_add(unit - 1) / unit * unit, (unit - aligned % unit) % unit);
        Self { axes, size, components, pitch, lead }
    }

    /// The elements from one J row to the next.
    pub fn slice_len(&self) -> usize {
        self.component_stride().saturating_mul(self.components)
    }

    pub fn component_stride(&self) -> usize {
        self.pitch.saturating_mul(self.size[K])
    }

    /// The elements that the field occupies; `usize::MAX` if that overflows.
    pub fn len(&self) -> usize {
        self.slice_len().saturating_mul(self.size[J]).saturating_add(self.lead)
    }

    /// 0 on an axis that the field lacks, so that any index along it finds the one element.
    pub fn strides(&self) -> [usize; 3] {
        let dense = [1, self.slice_len(), self.pitch];
        [I, J, K].map(|axis| if self.axes.has(axis) { dense[axis] } else { 0 })
    }

    /// The position of the first component at `index`, which may lie outside the field.
    pub fn offset(&self, index: [i64; 3]) -> i64 {
        let strides = self.strides();
        self.lead as i64
            + [I, J, K].map(|axis| index[axis] * strides[axis] as i64).iter().sum::<i64>()
    }

    /// The elements of those of the J rows `rows` that exist.
    pub fn band(&self, rows: Range<i64>) -> Range<usize> {
        let last = self.size[J] as i64;
        let rows = if self.axes.has(J) { rows } else { 0..1 };
        let [start, end] = [rows.start, rows.end]
            .map(|row| self.lead + row.clamp(0, last) as usize * self.slice_len());
        start..end
    }
}
