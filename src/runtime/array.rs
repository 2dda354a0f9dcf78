//! Elements of an allocation, with any strides.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::allocation::{Allocation, Extremes, GRAIN};
use super::form::{Blueprint, View, check_count};
use super::strided::Strided;
use super::{Device, Storage};
use crate::backend::{Life, lock};
use crate::ir::{Axes, DType, Error, ErrorKind, I, J, Result};
use crate::plan::Layout;

/// Clones are handles to the same elements.
pub(crate) struct Array {
    pub(super) allocation: Arc<Allocation>,
    /// Within the allocation.
    pub place: Strided,
    /// What it is in a call, for each set of axes that a field can have.
    fields: OnceLock<Box<[OnceLock<Storage>; 8]>>,
}

impl Clone for Array {
    fn clone(&self) -> Self {
        self.view(self.place.clone())
    }
}

impl Storage {
    /// All its elements, with the dimensions in its own order.
    pub fn array(&self) -> Array {
        Array::of(self.allocation().clone(), self.spec().place().moved(self.start() as isize))
    }
}

impl Array {
    /// NumPy's limit in its first version, which its Rust bindings still have.
    const MOST_DIMENSIONS: usize = 32;

    fn of(allocation: Arc<Allocation>, place: Strided) -> Self {
        Self { allocation, place, fields: OnceLock::new() }
    }

    pub fn check_shape(shape: &[usize]) -> Result<()> {
        if shape.len() > Self::MOST_DIMENSIONS {
            let (most, rank) = (Self::MOST_DIMENSIONS, shape.len());
            let message = format!("an array has at most {most} dimensions, not {rank}");
            return Err(Error::new(ErrorKind::Storage, message));
        }
        check_count(shape)
    }

    /// With arbitrary elements, and the dimensions in memory in this `order`, slowest first.
    pub fn new(
        device: &Device,
        dtype: DType,
        shape: &[usize],
        order: impl DoubleEndedIterator<Item = usize>,
    ) -> Result<Self> {
        Self::check_shape(shape)?;
        Self::allocate(device, dtype, Strided::dense(shape, order), Life::Recurring)
    }

    /// `place` is dense.
    pub(super) fn allocate(
        device: &Device,
        dtype: DType,
        place: Strided,
        life: Life,
    ) -> Result<Self> {
        Ok(Self::of(Allocation::new(device, dtype, [place.len(); 2], life)?, place))
    }

    /// With arbitrary elements, and the same order in memory.
    pub fn like(&self, dtype: DType) -> Result<Self> {
        Self::new(self.device(), dtype, self.shape(), self.place.order().into_iter())
    }

    /// Other elements of its allocation.
    pub fn view(&self, place: Strided) -> Self {
        Self::of(self.allocation.clone(), place)
    }

    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    pub fn dtype(&self) -> DType {
        self.allocation.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.place.shape
    }

    pub fn shares_allocation(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.allocation, &other.allocation)
    }

    /// Its least and greatest element. A model uses one index in every step, so `find` is asked only
    /// after a write.
    pub fn extremes(&self, find: impl FnOnce() -> Result<[i64; 2]>) -> Result<[i64; 2]> {
        let version = self.allocation.version();
        if let Some(known) = &*lock(&self.allocation.extremes)
            && (known.version, &known.place) == (version, &self.place)
        {
            return Ok(known.values);
        }
        let (place, values) = (self.place.clone(), find()?);
        *lock(&self.allocation.extremes) = Some(Box::new(Extremes { version, place, values }));
        Ok(values)
    }

    /// The address of its first element, if that is in the host's memory. Whoever has it may write
    /// there at any time.
    pub fn expose(&self) -> Option<u64> {
        let first = if self.place.is_empty() { 0 } else { self.place.first as usize };
        Some(self.allocation.expose()? + self.allocation.tail(first).start)
    }

    /// As a field that has `axes`, and then data dimensions. Its form does not tell where in the
    /// allocation it is, so that each level or tracer of one storage can use the same code.
    pub fn field(&self, axes: Axes) -> &Storage {
        let number: usize = axes.iter().map(|axis| 1 << axis).sum();
        self.fields.get_or_init(Box::default)[number].get_or_init(|| {
            let start =
                if self.place.is_empty() { 0 } else { self.place.span().start / GRAIN * GRAIN };
            let (blueprint, place) = (
                Arc::new(Blueprint::along(axes, self.shape())),
                self.place.moved(-(start as isize)),
            );
            let dense =
                blueprint.form(self.dtype(), false).expect("the shape is checked").spec.layout;
            let layout = layout(dense, &place);
            let view = Some(View { place, is_laid_out: layout.is_some() });
            let form = blueprint.laid_out(self.dtype(), view, |dense, _| layout.unwrap_or(dense));
            Storage::of(form.expect("the shape is checked"), self.allocation.clone(), start)
        })
    }
}

/// `place` with the axes and sizes of `dense`, unless it runs backwards or has components that are
/// not evenly spaced.
fn layout(dense: Layout, place: &Strided) -> Option<Layout> {
    if place.is_empty() {
        return None;
    }
    let data = place.select(dense.axes.count()..place.rank()).reshaped(&[dense.components])?;
    // A dimension of one element has any stride, and should have the one that suits kernels best.
    let stride = |axis: usize, (size, stride): (usize, isize)| match (size, axis) {
        (1, I) => Some(1),
        (1, J) => Some(place.span().len().next_multiple_of(GRAIN)),
        (1, _) => Some(0),
        _ => usize::try_from(stride).ok(),
    };
    let mut strides = [0; 3];
    for (axis, dimension) in dense.axes.iter().zip(place.dimensions()) {
        strides[axis] = stride(axis, dimension)?;
    }
    let component_stride = stride(usize::MAX, data.dimensions().next()?)?;
    Some(Layout {
        first: place.first as usize,
        strides,
        component_stride,
        len: place.span().end,
        ..dense
    })
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DeviceArray({} {:?}, on {})", self.dtype(), self.shape(), self.device())
    }
}
