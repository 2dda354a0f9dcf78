//! NumPy arrays as storages, without a copy.

use std::ops::Range;

use numpy::{PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;

use super::value::with_element;
use crate::backend::Loan;
use crate::{Axis, Device, FieldInfo, Storage};

/// An array that suits a field, and whose elements machine code can work on where they are.
pub(super) struct Lendable<'a, 'py> {
    array: &'a Bound<'py, PyUntypedArray>,
    pub field: &'a FieldInfo,
    start: *mut u8,
    bytes: usize,
    /// In elements, along I, J, K and the data components.
    strides: [usize; 4],
}

/// Whether no two elements are in one place, given the stride and the size of each dimension.
fn is_distinct(mut dimensions: Vec<(usize, usize)>) -> bool {
    dimensions.retain(|&(_, size)| size > 1);
    dimensions.sort_unstable();
    let reach = |before, (stride, size)| (stride >= before).then(|| before + stride * (size - 1));
    dimensions.into_iter().try_fold(1, reach).is_some()
}

fn is_writeable(array: &Bound<'_, PyUntypedArray>) -> PyResult<bool> {
    array
        .getattr(intern!(array.py(), "flags"))?
        .getattr(intern!(array.py(), "writeable"))?
        .extract()
}

impl<'a, 'py> Lendable<'a, 'py> {
    /// The array's dimensions are those of `field`, in their order.
    pub fn new(array: &'a Bound<'py, PyUntypedArray>, field: &'a FieldInfo) -> Option<Self> {
        let (dtype, shape, spatial) = (field.dtype, array.shape(), field.axes.len());
        let start =
            with_element!(dtype, T => array.cast::<PyArrayDyn<T>>().ok()?.data().cast::<u8>());
        // The narrower types are widened on a device.
        let suits = dtype.size() >= 4
            && shape.get(spatial..) == Some(&field.data_shape)
            && !shape.contains(&0);
        if !suits || !start.addr().is_multiple_of(dtype.size()) {
            return None;
        }

        let in_elements = |(&stride, &size): (&isize, &usize)| {
            let bytes = if size == 1 { 0 } else { usize::try_from(stride).ok()? };
            bytes.is_multiple_of(dtype.size()).then_some((bytes / dtype.size(), size))
        };
        let dimensions =
            array.strides().iter().zip(shape).map(in_elements).collect::<Option<Vec<_>>>()?;
        let mut strides = [0; 4];
        for (axis, &(stride, size)) in field.axes.iter().zip(&dimensions) {
            match axis {
                Axis::I if stride != 1 && size > 1 => return None,
                Axis::I => strides[0] = 1,
                Axis::J => strides[1] = stride,
                _ => strides[2] = stride,
            }
        }
        // The components have to be evenly spaced, in row-major order.
        let mut data = dimensions[spatial..].iter().rev().filter(|&&(_, size)| size > 1).peekable();
        strides[3] = data.peek().map_or(0, |&&(stride, _)| stride);
        data.try_fold(strides[3], |due, &(stride, size)| (stride == due).then_some(stride * size))?;

        let len = 1 + dimensions.iter().map(|(stride, size)| stride * (size - 1)).sum::<usize>();
        let may_write = || is_writeable(array).unwrap_or(false) && is_distinct(dimensions);
        let bytes = len * dtype.size();
        (i32::try_from(len).is_ok() && (!field.written || may_write())).then_some(Self {
            array,
            field,
            start,
            bytes,
            strides,
        })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.bytes
    }

    /// Whether the two have the same elements in the same places.
    pub fn is(&self, other: &Self) -> bool {
        (self.start, self.strides, self.field.dtype)
            == (other.start, other.strides, other.field.dtype)
            && self.array.shape() == other.array.shape()
            && self.field.axes == other.field.axes
    }

    /// `None` unless `device` works on the host's memory. Only `field` may be written through it.
    pub fn lend(&self, device: &Device) -> crate::Result<Option<Storage>> {
        let data = (0..self.field.data_shape.len()).map(Axis::Data);
        let builder =
            device.storage(self.array.shape()).dims(self.field.axes.iter().copied().chain(data));
        #[allow(unsafe_code)]
        // SAFETY: These are the bytes from the array's first element to its last, and NumPy does
        // not move the elements of an array that is referred to. Calls from Python are always
        // validated. If the field is written, so may the array be.
        let loan =
            unsafe { Loan::new(self.start, self.bytes, Box::new(self.array.clone().unbind())) };
        builder.lent(self.field.dtype, (loan, self.strides))
    }
}

/// A storage for each of `arrays`. `None` if two overlap without being the same, and one is
/// written.
pub(super) fn lend_all(
    arrays: &[Lendable],
    device: &Device,
) -> crate::Result<Option<Vec<Storage>>> {
    let mut storages = Vec::<Storage>::with_capacity(arrays.len());
    for (at, array) in arrays.iter().enumerate() {
        let own = array.addresses();
        let overlaps = |other: &&Lendable| {
            other.addresses().start < own.end && own.start < other.addresses().end
        };
        let mut rivals = arrays[..at].iter().filter(overlaps);
        if rivals.any(|other| (array.field.written || other.field.written) && !array.is(other)) {
            return Ok(None);
        }
        let storage = match arrays[..at].iter().position(|other| array.is(other)) {
            Some(same) => Some(storages[same].clone()),
            None => array.lend(device)?,
        };
        let Some(storage) = storage else { return Ok(None) };
        storages.push(storage);
    }
    Ok(Some(storages))
}
