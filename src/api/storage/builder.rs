//! Describing and creating storages.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use ndarray::AsArray;
use rustc_hash::FxBuildHasher;

use super::*;
use crate::api::cache::Cache;
use crate::ir::{Axes, I};

/// Everything about a storage but its elements. Calls compare it, and hash it only once.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Spec {
    /// First, so that unequal specs are told apart at once.
    pub hash: u64,
    pub dtype: DType,
    pub layout: Layout,
    /// Along I, J and K.
    pub origin: [usize; 3],
    pub data_shape: Vec<usize>,
    /// In the storage's own order.
    pub shape: Vec<usize>,
    pub order: Vec<Axis>,
    /// Whether the storage has no elements, and only describes one that is divided among ranks.
    pub stands_in: bool,
}

impl Spec {
    /// Equal specs mostly share an allocation, so that comparing them is comparing two pointers.
    fn shared(self) -> Arc<Self> {
        static RECENT: LazyLock<Mutex<Cache<Arc<Spec>>>> =
            LazyLock::new(|| Mutex::new(Cache::new(256)));
        let mut recent = lock(&RECENT);
        match recent.get(self.hash, |known| **known == self) {
            Some(known) => known.clone(),
            None => recent.insert(self.hash, Arc::new(self)).clone(),
        }
    }

    /// For each dimension, in elements, if the elements are in `layout`.
    pub fn strides(&self, layout: &Layout) -> Vec<usize> {
        let stride = |axis: &Axis| match (*axis, axis.spatial()) {
            (Axis::Data(n), _) => {
                layout.component_stride() * self.data_shape[n + 1..].iter().product::<usize>()
            }
            (_, spatial) => layout.strides()[spatial.unwrap_or(I)],
        };
        self.order.iter().map(stride).collect()
    }
}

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
/// Each method that makes a storage fails with [`ErrorKind::Storage`] if the dimensions, origin or
/// aligned index do not match the shape, and with [`ErrorKind::OutOfMemory`] or
/// [`ErrorKind::TooLarge`] if the device cannot hold it.
#[derive(Clone, Debug)]
#[must_use]
pub struct StorageBuilder {
    pub(super) device: Device,
    shape: Vec<usize>,
    pub(super) dims: Vec<Dim>,
    origin: Option<Vec<usize>>,
    aligned_index: Option<Vec<usize>>,
}

impl StorageBuilder {
    pub(crate) fn new(device: Device, shape: &[usize]) -> Self {
        let axes = [Axis::I, Axis::J, Axis::K].into_iter().chain((0..).map(Axis::Data));
        let dims = axes.take(shape.len()).map(Dim::from).collect();
        Self { device, shape: shape.to_vec(), dims, origin: None, aligned_index: None }
    }

    /// Names the dimensions, in the order of the shape. Without this they are I, J, K and then
    /// data dimensions. Arrays go in and out in this order, whatever the order in memory.
    pub fn dims(self, dims: impl IntoIterator<Item: Into<Dim>>) -> Self {
        Self { dims: dims.into_iter().map(Into::into).collect(), ..self }
    }

    /// The index of the domain's first point, unless a call says otherwise: one number for each
    /// of I, J and K that the storage has, in that order. Without this it is 0.
    pub fn origin(self, origin: impl AsRef<[usize]>) -> Self {
        Self { origin: Some(origin.as_ref().to_vec()), ..self }
    }

    /// The index that is aligned in memory, given like the origin. Without this it is the origin.
    pub fn aligned_index(self, index: impl AsRef<[usize]>) -> Self {
        Self { aligned_index: Some(index.as_ref().to_vec()), ..self }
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

    #[cfg(feature = "mpi")]
    pub(crate) fn stand_in(&self, dtype: DType) -> Result<Storage> {
        let spec = Arc::new(Spec { stands_in: true, ..self.spec(dtype)? });
        let cells = Cells::zeros(dtype, [0; 3], 0).map_err(Error::out_of_memory)?;
        let (memory, version) = (Memory::Host(Mutex::new(cells)), AtomicU64::new(0));
        Ok(Storage(Arc::new(Inner { spec, memory, version, builder: self.clone() })))
    }

    pub(crate) fn filled(&self, value: Scalar) -> Result<Storage> {
        let storage = self.allocate(value.dtype())?;
        storage.fill_with(value)?;
        Ok(storage)
    }

    pub(super) fn allocate(&self, dtype: DType) -> Result<Storage> {
        let spec = self.spec(dtype)?.shared();
        let Layout { size, components, .. } = spec.layout;
        let memory = match &self.device.0 {
            Some(gpu) => {
                let element_bytes = dtype.widened().size() as u64;
                Memory::Gpu(gpu.allocate((spec.layout.len() as u64).saturating_mul(element_bytes))?)
            }
            None => {
                let cells = Cells::zeros(dtype, size, components).map_err(Error::out_of_memory)?;
                Memory::Host(Mutex::new(cells))
            }
        };
        let version = AtomicU64::new(0);
        Ok(Storage(Arc::new(Inner { spec, memory, version, builder: self.clone() })))
    }

    fn spec(&self, dtype: DType) -> Result<Spec> {
        let Self { shape, dims, .. } = self;
        if dims.len() != shape.len() {
            return refuse(format!(
                "the shape {shape:?} and the dimensions {dims:?} differ in length"
            ));
        }
        let order: Vec<_> = dims.iter().map(Dim::axis).collect();
        let size_along = |axis| order.iter().position(|&found| found == axis).map(|at| shape[at]);
        let sizes = [Axis::I, Axis::J, Axis::K].map(size_along);
        let data_shape: Vec<_> = (0..).map_while(|n| size_along(Axis::Data(n))).collect();
        let axes = Axes(sizes.map(|size| size.is_some()));
        if axes.count() + data_shape.len() != shape.len() {
            return refuse(format!(
                "the dimensions {dims:?} must play each axis at most once, \
                 and number data dimensions from 0"
            ));
        }
        // The limit of ndarray, which ignores the dimensions of size 0.
        let elements =
            shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size.max(1)));
        if elements > isize::MAX as usize {
            let message = format!("the shape {shape:?} has too many elements to address");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }

        let size = sizes.map(|size| size.unwrap_or(1));
        let index = |what: &str, given: &[usize]| match axes.spread(given) {
            Some(index) if (0..3).all(|axis| index[axis] <= size[axis]) => Ok(index),
            _ => refuse(format!(
                "the {what} {given:?} is no index along {axes} of the shape {shape:?} \
                 with dimensions {dims:?}"
            )),
        };
        let origin = match &self.origin {
            Some(given) => index("origin", given)?,
            None => [0; 3],
        };
        let aligned = match &self.aligned_index {
            Some(given) => index("aligned index", given)?,
            None => origin,
        };
        let components = data_shape.iter().product();
        let layout = match self.device.0 {
            Some(_) => Layout::padded(axes, size, components, aligned[I], dtype),
            None => Layout::dense(axes, size, components),
        };
        let hash = FxBuildHasher.hash_one((dtype, layout, origin, shape, &order));
        let shape = shape.clone();
        Ok(Spec { hash, dtype, layout, origin, data_shape, shape, order, stands_in: false })
    }
}

fn refuse<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::Storage, message))
}
