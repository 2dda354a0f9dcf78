//! Fields on a device.

mod builder;
mod dimension;
mod element;
mod selection;
mod slice;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ndarray::{Array, ArrayViewMut, AsArray, SliceInfoElem};

use super::args::Arg;
use super::device::Device;
use super::error::{Error, ErrorKind, Result};
use crate::gpu::{Block, lock};
use crate::ir::{DType, Scalar};
use crate::plan::Layout;
use crate::reference::Cells;
pub(crate) use builder::Spec;
pub use builder::StorageBuilder;
pub use dimension::{Axis, Dim, Dimension};
pub use element::Element;
pub use slice::{PendingArray, StorageSlice};

/// A field on a device: a block of pooled memory with a type, a shape, dimensions and an origin.
///
/// Clones are handles to the same elements, as Python's references are, and stencils write through
/// any of them. The memory returns to the pool with the last one. [`Device::storage`] makes them.
///
/// ```
/// use gridwind::{Device, ndarray::{Array2, Array3, s}};
///
/// let field = Device::new()?.storage([4, 3, 2]).zeros::<f64>()?;
/// field.slice(s![.., .., 1])?.assign(&Array2::from_elem((4, 3), 7.0))?;
/// let all: Array3<f64> = field.to_array()?;
/// assert_eq!((all[[0, 0, 0]], all[[3, 2, 1]]), (0.0, 7.0));
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone)]
pub struct Storage(Arc<Inner>);

struct Inner {
    spec: Arc<Spec>,
    memory: Memory,
    version: AtomicU64,
    builder: StorageBuilder,
}

pub(crate) enum Memory {
    Gpu(Block),
    Host(Mutex<Cells>),
}

impl Storage {
    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.0.spec.dtype
    }

    /// Its size along each dimension, halos included.
    pub fn shape(&self) -> &[usize] {
        &self.0.spec.shape
    }

    /// Its dimensions, in the order of the shape.
    pub fn dims(&self) -> &[Dim] {
        &self.0.builder.dims
    }

    /// Its origin: one number for each of I, J and K that it has, in that order.
    pub fn origin(&self) -> Vec<usize> {
        self.0.spec.layout.axes.iter().map(|axis| self.0.spec.origin[axis]).collect()
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.0.builder.device
    }

    /// A number that grows whenever a call or the host writes the storage. A copy on the host is
    /// current for as long as it stays the same.
    pub fn version(&self) -> u64 {
        self.0.version.load(Ordering::Acquire)
    }

    /// This storage as an argument with an origin for one call: one number for each of I, J and K
    /// that it has, in that order.
    pub fn at(&self, origin: impl AsRef<[usize]>) -> Arg<'_> {
        Arg::with_origin(self, origin.as_ref())
    }

    /// A builder for storages like this one, of any type.
    pub fn like(&self) -> StorageBuilder {
        self.0.builder.clone()
    }

    /// A storage like this one, with arbitrary elements. It fails as [`StorageBuilder`] does.
    pub fn empty_like(&self) -> Result<Self> {
        self.0.builder.allocate(self.dtype())
    }

    /// A storage like this one, of zeros. It fails as [`StorageBuilder`] does.
    pub fn zeros_like(&self) -> Result<Self> {
        self.0.builder.filled(Scalar::zero(self.dtype()))
    }

    /// A storage like this one, of ones. It fails as [`StorageBuilder`] does.
    pub fn ones_like(&self) -> Result<Self> {
        self.0.builder.filled(Scalar::from_integer(1, self.dtype()))
    }

    /// A storage like this one, with `value` everywhere.
    ///
    /// # Errors
    /// As [`StorageBuilder`] and [`Storage::fill`].
    pub fn full_like(&self, value: impl Into<Scalar>) -> Result<Self> {
        self.0.builder.filled(self.converted(value.into())?)
    }

    /// A storage like this one, with a copy of `array`.
    ///
    /// # Errors
    /// As [`StorageBuilder`] and [`Storage::assign`].
    pub fn from_array_like<'a, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl AsArray<'a, T, D>,
    ) -> Result<Self> {
        let storage = self.empty_like()?;
        storage.assign(array)?;
        Ok(storage)
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    /// If the value is a float and the storage is not, is out of its range, or only one is a bool.
    pub fn fill(&self, value: impl Into<Scalar>) -> Result<()> {
        self.fill_with(self.converted(value.into())?)
    }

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

    fn converted(&self, value: Scalar) -> Result<Scalar> {
        let dtype = self.dtype();
        value.passed_as(dtype).ok_or_else(|| {
            Error::new(ErrorKind::Storage, format!("a storage of {dtype} cannot hold {value}"))
        })
    }

    fn fill_with(&self, value: Scalar) -> Result<()> {
        let bits = value.device_bits();
        let word = if value.dtype().widened().size() == 8 { bits } else { bits << 32 | bits };
        match &self.0.memory {
            Memory::Host(cells) => lock(cells).fill(word),
            Memory::Gpu(block) => block.fill(word)?,
        }
        self.mark_written();
        Ok(())
    }

    pub(crate) fn spec(&self) -> &Arc<Spec> {
        &self.0.spec
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.0.memory
    }

    /// Equal for two storages that are alive on one device only if they are the same.
    pub(crate) fn address(&self) -> u64 {
        match &self.0.memory {
            Memory::Gpu(block) => block.address(),
            Memory::Host(_) => Arc::as_ptr(&self.0).addr() as u64,
        }
    }

    /// Comes after the write, so that whoever sees the new version also reads the new elements.
    pub(crate) fn mark_written(&self) {
        self.0.version.fetch_add(1, Ordering::Release);
    }
}

impl std::fmt::Debug for Storage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Storage({} {:?} along {:?}, origin {:?}, on {})",
            self.dtype(),
            self.shape(),
            self.dims(),
            self.origin(),
            self.device()
        )
    }
}
