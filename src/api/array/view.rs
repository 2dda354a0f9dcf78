//! An array, its views, and copies to and from the host.

use std::fmt;

use ndarray::{Array, AsArray, SliceInfoElem};

use crate::api::device::Device;
use crate::api::storage::{Storage, check_array, check_shaped, misfit};
use crate::ir::{DType, ErrorKind, Result};
use crate::runtime::{self, Arg, Element, Given, Origin};

/// Elements on a device, with any strides: a [view of a storage](Storage::view), or an array of
/// its own. Clones and slices are handles to the same elements, and keep their memory alive.
///
/// Its operations follow NumPy, run on the device, and take their turn among the calls. One kernel
/// serves every shape and stride. In a call it is a field whose dimensions are the axes of the
/// parameter, in their order.
///
/// ```
/// use gridwind::{Device, Elementwise, Reduce, ndarray::{Array1, array, s}};
///
/// let tracers = Device::new()?.storage([4, 3, 2]).full(1.0)?;
/// let top = tracers.view().slice(s![.., .., -1])?;
/// top.update(Elementwise::Multiply, 0.5)?;
/// top.slice(s![0, ..])?.assign(7.0)?;
///
/// let by_level: Array1<f64> = tracers.view().reduce(Reduce::Sum, [0, 1])?.to_array()?;
/// assert_eq!(by_level, array![12.0, 25.5]);
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone)]
pub struct DeviceArray(pub(crate) runtime::Array);

impl Storage {
    /// All its elements as an array, with the dimensions in the order of its shape.
    pub fn view(&self) -> DeviceArray {
        DeviceArray(self.held.array())
    }
}

impl Device {
    /// An array with arbitrary elements, in row-major order. Stencils are faster on the
    /// [view](Storage::view) of a storage, which has neighbours along I side by side.
    ///
    /// # Errors
    /// With more than 32 dimensions, and if the device is lost or out of memory.
    pub fn array(&self, shape: impl AsRef<[usize]>, dtype: DType) -> Result<DeviceArray> {
        let shape = shape.as_ref();
        runtime::Array::new(&self.0, dtype, shape, 0..shape.len()).map(DeviceArray)
    }
}

impl DeviceArray {
    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype()
    }

    /// Its size along each dimension.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The elements in memory from each one to the next, along each dimension.
    pub fn strides(&self) -> &[isize] {
        &self.0.place.strides
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    /// This array as an argument with an origin, as [`Storage::at`] gives one.
    pub fn at(&self, origin: impl AsRef<[usize]>) -> Arg<'_> {
        Arg(Given::Array(&self.0, Some(Origin::new(origin.as_ref()))))
    }

    /// A view of the elements that [`ndarray::s!`] chooses.
    ///
    /// # Errors
    /// If the slice has another number of dimensions, or goes past the shape.
    pub fn slice(&self, slice: impl AsRef<[SliceInfoElem]>) -> Result<Self> {
        let slice = slice.as_ref();
        let place = self.0.place.sliced(slice).ok_or_else(|| misfit(slice, self.shape()))?;
        runtime::Array::check_shape(&place.shape)?;
        Ok(Self(self.0.view(place)))
    }

    /// A view that has the dimensions in this `order`.
    ///
    /// # Errors
    /// Unless `order` has each of them once.
    pub fn permuted_axes(&self, order: impl AsRef<[usize]>) -> Result<Self> {
        let (order, rank) = (order.as_ref(), self.shape().len());
        if order.len() != rank || !(0..rank).all(|dimension| order.contains(&dimension)) {
            return ErrorKind::Storage
                .refuse(format!("{order:?} is no order of the dimensions of {self:?}"));
        }
        Ok(Self(self.0.view(self.0.place.select(order.iter().copied()))))
    }

    /// A view that repeats the elements, by NumPy's rule. If it does repeat any, it is read-only.
    ///
    /// # Errors
    /// If the array does not broadcast to `shape`.
    pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        runtime::Array::check_shape(shape)?;
        if !self.0.place.broadcasts_to(shape) {
            return ErrorKind::Storage
                .refuse(format!("{self:?} does not broadcast to the shape {shape:?}"));
        }
        Ok(Self(self.0.view(self.0.place.broadcast(shape))))
    }

    /// A view that has the same elements in row-major order, or `None` if only a copy can.
    ///
    /// # Errors
    /// If `shape` has another number of elements.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Option<Self>> {
        let shape = shape.as_ref();
        runtime::Array::check_shape(shape)?;
        if shape.iter().product::<usize>() != self.0.place.len() {
            return ErrorKind::Storage.refuse(format!("{self:?} cannot have the shape {shape:?}"));
        }
        Ok(self.0.place.reshaped(shape).map(|place| Self(self.0.view(place))))
    }

    /// Whether the two have an element in common, or that is too hard to tell.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.shares_allocation(&other.0) && self.0.place.overlaps(&other.0.place)
    }

    /// See [`runtime::Array::expose`].
    #[cfg(feature = "python")]
    pub(crate) fn expose(&self) -> Option<u64> {
        self.0.expose()
    }

    /// Any elements of this array, which is one dense row. `None` if they leave it, or if their
    /// dimensions interleave.
    #[cfg(feature = "python")]
    pub(crate) fn restrided(&self, first: u32, shape: &[usize], strides: &[isize]) -> Option<Self> {
        let ([len], [1]) = (self.shape(), self.strides()) else { return None };
        runtime::Array::check_shape(shape).ok().filter(|()| shape.len() == strides.len())?;
        let (shape, strides) = (shape.into(), strides.into());
        let place = runtime::Strided { first: first as isize, shape, strides };
        let fits = |(low, high): (isize, isize)| 0 <= low && high < *len as isize;
        (!place.is_empty() && place.is_nested() && fits(place.reach().into_inner()))
            .then(|| Self(self.0.view(place.moved(self.0.place.first))))
    }

    /// Copies the elements to a new array on the host, after the work so far.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, and whatever [`Device::synchronize`]
    /// reports.
    pub fn to_array<T: Element, D: ndarray::Dimension>(&self) -> Result<Array<T, D>> {
        check_array::<T>(self.dtype(), self.shape(), D::NDIM)?;
        Ok(self.0.download()?.wait()?.into_dimensionality().expect("the rank is checked"))
    }

    /// Replaces the elements with those of `array`, which may have any strides.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the type or shape differs or this is broadcast, and if the device
    /// is lost or out of memory.
    pub fn upload<'a, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl AsArray<'a, T, D>,
    ) -> Result<()> {
        let array = array.into().into_dyn();
        check_shaped::<T>(self.dtype(), self.shape(), array.shape())?;
        self.0.check_writable()?;
        self.0.upload(array)
    }
}

impl fmt::Debug for DeviceArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
