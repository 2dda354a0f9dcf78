//! A field on a device.

use std::fmt;

use crate::api::device::Device;
use crate::ir::{DType, Error, ErrorKind, Result, Scalar};
use crate::runtime::{self, Arg, Dim, Given, Halo, Operand, Origin, Step};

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
pub struct Storage {
    pub(crate) held: runtime::Storage,
    pub(super) device: Device,
}

impl Storage {
    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.held.spec().dtype
    }

    /// Its size along each dimension, halos included.
    pub fn shape(&self) -> &[usize] {
        &self.held.spec().shape
    }

    /// Its dimensions, in the order of the shape.
    pub fn dims(&self) -> &[Dim] {
        &self.held.form().blueprint.dims
    }

    /// Its origin: one number for each of I, J and K that it has, in that order.
    pub fn origin(&self) -> Vec<usize> {
        self.held.form().origin()
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A number that grows whenever a call or the host writes the storage. A copy on the host is
    /// current for as long as it stays the same.
    pub fn version(&self) -> u64 {
        self.held.version()
    }

    /// This storage as an argument with an origin for one call: one number for each of I, J and K
    /// that it has, in that order.
    pub fn at(&self, origin: impl AsRef<[usize]>) -> Arg<'_> {
        Arg(Given::Field(&self.held, Some(Origin::new(origin.as_ref()))))
    }

    /// Sets every element to `value`.
    ///
    /// # Errors
    /// If the value is a float and the storage is not, is out of its range, or only one is a bool.
    pub fn fill(&self, value: impl Into<Scalar>) -> Result<()> {
        self.held.fill(self.converted(value.into())?)
    }

    /// Fills the halo from the domain, after the calls so far. Nothing else is written.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the domain is empty or does not fit, if neither it nor the origin
    /// says where a halo is, if a constant does not suit the type, or if a data dimension has a
    /// boundary; [`ErrorKind::TooLarge`] if one J row exceeds a binding; and if the device is lost.
    pub fn fill_halo(&self, halo: &Halo) -> Result<()> {
        Step::fill_halo(&self.held, halo)?.run_once()
    }

    /// Copies all elements of `source`, halos included, without leaving the device.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] or [`ErrorKind::WrongDevice`] unless `source` is
    /// [like](Storage::like) this storage and has its type; and if the device is lost.
    pub fn copy_from(&self, source: &Storage) -> Result<()> {
        Step::copy(&source.held, &self.held)?.run_once()
    }

    pub(super) fn converted(&self, value: Scalar) -> Result<Scalar> {
        let dtype = self.dtype();
        value.passed_as(dtype).ok_or_else(|| {
            Error::new(ErrorKind::Storage, format!("a storage of {dtype} cannot hold {value}"))
        })
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.held.fmt(f)
    }
}
