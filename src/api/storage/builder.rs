//! Describing and creating storages.

use std::sync::Arc;

use ndarray::AsArray;

use super::Storage;
use crate::api::device::Device;
use crate::backend::Loan;
use crate::ir::{DType, Result, Scalar};
use crate::runtime::{self, Blueprint, Dim, Element, Operand};

/// The shape, dimensions and origin of storages that are yet to be made. One builder makes any
/// number of them, of any type.
///
/// ```
/// use gridwind::{Axis, Device, ndarray::Array3};
///
/// let device = Device::new()?;
/// let grid = device.storage([36, 36, 20]).origin([2, 2, 0]);
/// let (density, land) = (grid.full(1.2_f32)?, grid.zeros::<bool>()?);
/// let theta = grid.from_array(&Array3::from_elem((36, 36, 20), 300.0))?;
/// let column = device.storage([20]).dims([Axis::K]).ones::<f64>()?;
/// let wind = device.storage([36, 36, 20, 3]).origin([2, 2, 0]).zeros::<f32>()?;
/// assert_eq!(wind.dims()[3].axis(), Axis::Data(0));
/// # Ok::<(), gridwind::Error>(())
/// ```
///
/// # Errors
/// Each method that makes a storage fails with [`ErrorKind::Storage`](crate::ErrorKind::Storage) if
/// the dimensions, origin or aligned index do not match the shape, and with
/// [`ErrorKind::OutOfMemory`](crate::ErrorKind::OutOfMemory) or
/// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if the device cannot hold it.
#[derive(Clone, Debug)]
#[must_use]
pub struct StorageBuilder {
    device: Device,
    pub(crate) blueprint: Arc<Blueprint>,
}

impl Device {
    /// Starts to describe storages of this shape, halos included.
    pub fn storage(&self, shape: impl AsRef<[usize]>) -> StorageBuilder {
        StorageBuilder { device: self.clone(), blueprint: Arc::new(Blueprint::new(shape.as_ref())) }
    }
}

impl StorageBuilder {
    /// Names the dimensions, in the order of the shape. Without this they are I, J, K and then
    /// data dimensions. Arrays go in and out in this order, whatever the order in memory.
    pub fn dims(mut self, dims: impl IntoIterator<Item: Into<Dim>>) -> Self {
        Arc::make_mut(&mut self.blueprint).dims = dims.into_iter().map(Into::into).collect();
        self
    }

    /// The index of the domain's first point, unless a call says otherwise: one number for each
    /// of I, J and K that the storage has, in that order. Without this it is 0.
    pub fn origin(mut self, origin: impl AsRef<[usize]>) -> Self {
        Arc::make_mut(&mut self.blueprint).origin = Some(origin.as_ref().to_vec());
        self
    }

    /// The index that is aligned in memory, given like the origin. Without this it is the origin.
    pub fn aligned_index(mut self, index: impl AsRef<[usize]>) -> Self {
        Arc::make_mut(&mut self.blueprint).aligned_index = Some(index.as_ref().to_vec());
        self
    }

    /// A storage whose elements are arbitrary.
    pub fn empty<T: Element>(&self) -> Result<Storage> {
        self.allocate(T::DTYPE)
    }

    /// A storage of zeros.
    pub fn zeros<T: Element>(&self) -> Result<Storage> {
        self.filled(Scalar::zero(T::DTYPE))
    }

    /// A storage of ones.
    pub fn ones<T: Element>(&self) -> Result<Storage> {
        self.filled(Scalar::from_integer(1, T::DTYPE))
    }

    /// A storage with `value` everywhere.
    pub fn full<T: Element>(&self, value: T) -> Result<Storage> {
        self.filled(value.into())
    }

    /// A copy of `array`, which has this shape and any strides.
    pub fn from_array<'a, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl AsArray<'a, T, D>,
    ) -> Result<Storage> {
        let storage = self.empty::<T>()?;
        storage.assign(array)?;
        Ok(storage)
    }

    pub(crate) fn filled(&self, value: Scalar) -> Result<Storage> {
        let storage = self.allocate(value.dtype())?;
        storage.held.fill(value)?;
        Ok(storage)
    }

    /// See [`runtime::Storage::lent`].
    pub(crate) fn lent(&self, dtype: DType, memory: (Loan, [usize; 4])) -> Result<Option<Storage>> {
        let held = runtime::Storage::lent(&self.device.0, &self.blueprint, dtype, memory)?;
        Ok(held.map(|held| Storage { held, device: self.device.clone() }))
    }

    fn allocate(&self, dtype: DType) -> Result<Storage> {
        let held = runtime::Storage::new(&self.device.0, &self.blueprint, dtype)?;
        Ok(Storage { held, device: self.device.clone() })
    }
}

impl Storage {
    /// A builder for storages like this one, of any type.
    pub fn like(&self) -> StorageBuilder {
        StorageBuilder {
            device: self.device.clone(),
            blueprint: self.held.form().blueprint.clone(),
        }
    }

    /// A storage like this one, with arbitrary elements. It fails as [`StorageBuilder`] does.
    pub fn empty_like(&self) -> Result<Self> {
        self.like().allocate(self.dtype())
    }

    /// A storage like this one, of zeros. It fails as [`StorageBuilder`] does.
    pub fn zeros_like(&self) -> Result<Self> {
        self.like().filled(Scalar::zero(self.dtype()))
    }

    /// A storage like this one, of ones. It fails as [`StorageBuilder`] does.
    pub fn ones_like(&self) -> Result<Self> {
        self.like().filled(Scalar::from_integer(1, self.dtype()))
    }

    /// A storage like this one, with `value` everywhere.
    ///
    /// # Errors
    /// As [`StorageBuilder`] and [`Storage::fill`].
    pub fn full_like(&self, value: impl Into<Scalar>) -> Result<Self> {
        self.like().filled(self.converted(value.into())?)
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
}
