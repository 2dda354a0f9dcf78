//! Copies between parts of a storage and arrays on the host.

use std::marker::PhantomData;

use ndarray::{Array, ArrayViewMut, AsArray, SliceInfoElem};

use super::Storage;
use crate::ir::{DType, Error, ErrorKind, Result};
use crate::runtime::{Download, Element, Selection};

/// A part of a [`Storage`], to copy to or from the host. [`Storage::view`] works on the device.
///
/// ```
/// use gridwind::{Device, ndarray::{Array2, s}};
///
/// let field = Device::new()?.storage([8, 8, 5]).origin([1, 1, 0]).full(2.5_f32)?;
/// let surface: Array2<f32> = field.slice(s![1..-1, 1..-1, 0])?.to_array()?;
/// assert_eq!(surface, Array2::from_elem((6, 6), 2.5));
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Debug)]
pub struct StorageSlice<'a> {
    pub(in crate::api) storage: &'a Storage,
    pub(in crate::api) selection: Selection,
}

fn refuse(message: String) -> Result<()> {
    Err(Error::new(ErrorKind::Storage, message))
}

pub(in crate::api) fn misfit(slice: &[SliceInfoElem], shape: &[usize]) -> Error {
    let slice = Vec::from_iter(slice.iter().map(ToString::to_string)).join(", ");
    Error::new(ErrorKind::Storage, format!("the slice [{slice}] does not fit the shape {shape:?}"))
}

/// Whether an array of `T`, with `rank` dimensions if that is known, suits `dtype` and `shape`.
pub(crate) fn check_array<T: Element>(
    dtype: DType,
    shape: &[usize],
    rank: Option<usize>,
) -> Result<()> {
    match rank {
        _ if dtype != T::DTYPE => refuse(format!(
            "the storage holds {dtype}, but the array {}; nothing is converted",
            T::DTYPE
        )),
        Some(rank) if rank != shape.len() => {
            refuse(format!("the shape is {shape:?}, but the array has {rank} dimensions"))
        }
        _ => Ok(()),
    }
}

/// The same for an array of the shape `its`.
pub(in crate::api) fn check_shaped<T: Element>(
    dtype: DType,
    shape: &[usize],
    its: &[usize],
) -> Result<()> {
    check_array::<T>(dtype, shape, None)?;
    if its == shape {
        Ok(())
    } else {
        refuse(format!("the shape is {shape:?}, but the array's is {its:?}"))
    }
}

impl Storage {
    /// Copies all elements to the host, after the calls so far. It fails as
    /// [`StorageSlice::to_array`] does.
    pub fn to_array<T: Element, D: ndarray::Dimension>(&self) -> Result<Array<T, D>> {
        StorageSlice::whole(self).to_array()
    }

    /// Copies all elements into `array`, as [`StorageSlice::assign_to`] does.
    pub fn assign_to<'a, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl Into<ArrayViewMut<'a, T, D>>,
    ) -> Result<()> {
        StorageSlice::whole(self).assign_to(array)
    }

    /// Starts to copy all elements to the host, as [`StorageSlice::read_later`] does.
    pub fn read_later<T: Element, D: ndarray::Dimension>(&self) -> Result<PendingArray<T, D>> {
        StorageSlice::whole(self).read_later()
    }

    /// Replaces all elements, after the calls so far. It fails as [`StorageSlice::assign`] does.
    pub fn assign<'a, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl AsArray<'a, T, D>,
    ) -> Result<()> {
        StorageSlice::whole(self).assign(array)
    }

    /// A part of the storage, chosen with [`ndarray::s!`] in the order of its shape.
    ///
    /// # Errors
    /// If the slice has another number of dimensions, or goes past the shape.
    pub fn slice(&self, slice: impl AsRef<[SliceInfoElem]>) -> Result<StorageSlice<'_>> {
        StorageSlice::new(self, slice.as_ref())
    }
}

impl<'a> StorageSlice<'a> {
    pub(in crate::api) fn whole(storage: &'a Storage) -> Self {
        Self { storage, selection: Selection::whole(&storage.held) }
    }

    fn new(storage: &'a Storage, slice: &[SliceInfoElem]) -> Result<Self> {
        let selection = Selection::new(&storage.held, slice);
        Ok(Self { storage, selection: selection.ok_or_else(|| misfit(slice, storage.shape()))? })
    }

    /// The shape of the arrays that it gives and takes.
    pub fn shape(&self) -> &[usize] {
        self.selection.array.shape()
    }

    fn check<T: Element>(&self, shape: &[usize]) -> Result<()> {
        check_shaped::<T>(self.storage.dtype(), self.shape(), shape)
    }

    /// Copies the elements to a new array, after the calls so far.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, and whatever
    /// [`Device::synchronize`](crate::Device::synchronize) reports.
    pub fn to_array<T: Element, D: ndarray::Dimension>(&self) -> Result<Array<T, D>> {
        self.read_later()?.wait()
    }

    /// Copies the elements into `array`, which may have any strides, after the calls so far.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the type or shape differs, and whatever
    /// [`Device::synchronize`](crate::Device::synchronize) reports. The array is then unchanged.
    ///
    /// ```
    /// use gridwind::{Device, ndarray::{Array3, s}};
    ///
    /// let field = Device::new()?.storage([4, 4, 3]).full(1.5)?;
    /// let mut history = Array3::<f64>::zeros((10, 4, 4));
    /// field.slice(s![.., .., 0])?.assign_to(history.slice_mut(s![7, .., ..]))?;
    /// assert_eq!(history.sum(), 24.0);
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn assign_to<'b, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl Into<ArrayViewMut<'b, T, D>>,
    ) -> Result<()> {
        let array = array.into().into_dyn();
        self.check::<T>(array.shape())?;
        self.selection.array.download_into(array)
    }

    /// Starts to copy the elements as they are after the calls so far. Later calls neither wait
    /// for the copy nor change it.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, and if the device is lost or out of
    /// memory.
    pub fn read_later<T: Element, D: ndarray::Dimension>(&self) -> Result<PendingArray<T, D>> {
        check_array::<T>(self.storage.dtype(), self.shape(), D::NDIM)?;
        Ok(PendingArray { download: self.selection.array.download()?, dimension: PhantomData })
    }

    /// Replaces the elements with those of `array`, which may have any strides, after the calls
    /// so far. It does not wait for them.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the type or shape differs, and if the device is lost or out of
    /// memory.
    pub fn assign<'b, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl AsArray<'b, T, D>,
    ) -> Result<()> {
        let array = array.into().into_dyn();
        self.check::<T>(array.shape())?;
        self.selection.array.upload(array)
    }
}

/// An array that is on its way from the device.
///
/// ```
/// use gridwind::{Device, ndarray::Ix2};
///
/// let field = Device::new()?.storage([16, 16]).full(1_i32)?;
/// let snapshot = field.read_later::<i32, Ix2>()?;
/// field.fill(2)?;
/// assert_eq!(snapshot.wait()?.sum(), 256);
/// # Ok::<(), gridwind::Error>(())
/// ```
#[must_use]
pub struct PendingArray<T, D> {
    download: Download<T>,
    dimension: PhantomData<D>,
}

impl<T: Element, D: ndarray::Dimension> PendingArray<T, D> {
    /// Whether [`wait`](Self::wait) would return without waiting for the device.
    pub fn is_ready(&self) -> bool {
        self.download.is_ready()
    }

    /// The array, once it has arrived.
    ///
    /// # Errors
    /// Whatever [`Device::synchronize`](crate::Device::synchronize) reports of the calls before the
    /// copy.
    pub fn wait(self) -> Result<Array<T, D>> {
        let array = self.download.wait()?;
        Ok(array.into_dimensionality().expect("the rank was checked when the copy started"))
    }
}

impl<T, D> std::fmt::Debug for PendingArray<T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingArray").finish_non_exhaustive()
    }
}
