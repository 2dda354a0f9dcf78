//! Copies between parts of a storage and arrays on the host.

use std::marker::PhantomData;
use std::ops::Range;

use ndarray::{
    ArrayBase, ArrayD, ArrayViewD, ArrayViewMutD, IxDyn, RawData, ShapeBuilder, StrideShape, Zip,
};

use super::*;
use crate::gpu::Readback;
use crate::ir::{J, K};

/// A part of a [`Storage`], to read or to write. Only the rows that it touches are transferred.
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
    storage: &'a Storage,
    selection: Selection,
}

#[derive(Clone, Debug)]
struct Selection {
    spec: Arc<Spec>,
    /// For each dimension: the indices, the step, and whether the dimension remains.
    picks: Vec<(Range<usize>, isize, bool)>,
    shape: Vec<usize>,
}

/// The J rows and the levels that are in a stretch of elements, and its layout.
struct Part {
    rows: Range<usize>,
    levels: Range<usize>,
    layout: Layout,
}

impl Selection {
    fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    fn indices(&self, axis: Axis) -> Range<usize> {
        self.spec
            .order
            .iter()
            .position(|&found| found == axis)
            .map_or(0..1, |at| self.picks[at].0.clone())
    }

    /// The least that holds the selection and can be copied in long runs.
    fn part(&self) -> Part {
        let (rows, levels, mut layout) =
            (self.indices(Axis::J), self.indices(Axis::K), self.spec.layout);
        (layout.size[J], layout.size[K], layout.lead) = (rows.len(), levels.len(), 0);
        Part { rows, levels, layout }
    }

    fn everything(&self) -> Part {
        let layout = self.spec.layout;
        Part { rows: 0..layout.size[J], levels: 0..layout.size[K], layout }
    }

    /// The bytes of the storage that make up `part`.
    fn runs(&self, part: &Part) -> impl Iterator<Item = Range<u64>> + Clone + use<> {
        let (layout, size) = (self.spec.layout, self.spec.dtype.widened().size());
        let (first, count) =
            (part.rows.start * layout.components, part.rows.len() * layout.components);
        let (runs, length) = match part.levels.len() == layout.size[K] {
            true => (1, count * layout.component_stride()),
            false => (count, part.levels.len() * layout.pitch),
        };
        let start = layout.lead + part.levels.start * layout.pitch;
        (first..first + runs).map(move |run| {
            let start = start + run * layout.component_stride();
            (start * size) as u64..((start + length) * size) as u64
        })
    }

    fn shape_of(&self, part: &Part) -> StrideShape<IxDyn> {
        let size = |(axis, &size): (&Axis, &usize)| {
            axis.spatial().map_or(size, |axis| part.layout.size[axis])
        };
        let shape: Vec<_> = self.spec.order.iter().zip(&self.spec.shape).map(size).collect();
        IxDyn(&shape).strides(IxDyn(&self.spec.strides(&part.layout)))
    }

    /// Narrows a view of all of `part` to the selection.
    fn narrow<S: RawData>(
        &self,
        mut view: ArrayBase<S, IxDyn>,
        part: &Part,
    ) -> ArrayBase<S, IxDyn> {
        for (dimension, (indices, step, remains)) in self.picks.iter().enumerate().rev() {
            let first = match self.spec.order[dimension] {
                Axis::J => part.rows.start,
                Axis::K => part.levels.start,
                _ => 0,
            };
            view.slice_axis_inplace(
                ndarray::Axis(dimension),
                ndarray::Slice::from(indices.start - first..indices.end - first).step_by(*step),
            );
            if !remains {
                view.index_axis_inplace(ndarray::Axis(dimension), 0);
            }
        }
        view
    }

    fn gather<T: Element>(&self, elements: &[T::Wide], part: &Part) -> ArrayD<T> {
        let mut array = ArrayD::default(self.shape.as_slice());
        if !self.is_empty() {
            let stored = self.narrow(
                ArrayViewD::from_shape(self.shape_of(part), elements)
                    .expect("a part has its layout's elements"),
                part,
            );
            let order = memory_order(stored.strides());
            Zip::from(array.view_mut().permuted_axes(order.clone()))
                .and(stored.permuted_axes(order))
                .for_each(|to, &from| *to = T::narrow(from));
        }
        array
    }

    fn scatter<T: Element>(&self, array: ArrayViewD<T>, elements: &mut [T::Wide], part: &Part) {
        let stored = self.narrow(
            ArrayViewMutD::from_shape(self.shape_of(part), elements)
                .expect("a part has its layout's elements"),
            part,
        );
        let order = memory_order(stored.strides());
        Zip::from(stored.permuted_axes(order.clone()))
            .and(array.permuted_axes(order))
            .for_each(|to, &from| *to = from.widen());
    }
}

/// The dimensions from the slowest to the fastest. In this order a transposition stays in the cache.
fn memory_order(strides: &[isize]) -> Vec<usize> {
    let mut order: Vec<_> = (0..strides.len()).collect();
    order.sort_by_key(|&dimension| std::cmp::Reverse(strides[dimension].abs()));
    order
}

impl<'a> StorageSlice<'a> {
    pub(in crate::api) fn whole(storage: &'a Storage) -> Self {
        let picks = storage.shape().iter().map(|&size| (0..size, 1, true)).collect();
        Self {
            storage,
            selection: Selection {
                spec: storage.spec().clone(),
                picks,
                shape: storage.shape().to_vec(),
            },
        }
    }

    pub(super) fn new(storage: &'a Storage, slice: &[SliceInfoElem]) -> Result<Self> {
        let pick = |(element, &size): (&SliceInfoElem, &usize)| {
            let resolve = |index: isize| {
                if index < 0 { size.checked_add_signed(index) } else { Some(index as usize) }
            };
            let (start, end, step, remains) = match *element {
                SliceInfoElem::Slice { start, end, step } => {
                    (resolve(start)?, end.map_or(Some(size), resolve)?, step, true)
                }
                SliceInfoElem::Index(index) => (resolve(index)?, resolve(index)? + 1, 1, false),
                SliceInfoElem::NewAxis => return None,
            };
            (start.max(end) <= size && step != 0).then_some((start..end.max(start), step, remains))
        };
        let picks: Option<Vec<_>> = slice.iter().zip(storage.shape()).map(pick).collect();
        let picks = picks.filter(|_| slice.len() == storage.shape().len()).ok_or_else(|| {
            let spelled: Vec<_> = slice.iter().map(ToString::to_string).collect();
            Error::new(
                ErrorKind::Storage,
                format!(
                    "the slice [{}] does not fit the shape {:?}",
                    spelled.join(", "),
                    storage.shape()
                ),
            )
        })?;
        let shape = picks
            .iter()
            .filter(|pick| pick.2)
            .map(|(indices, step, _)| indices.len().div_ceil(step.unsigned_abs()))
            .collect();
        Ok(Self { storage, selection: Selection { spec: storage.spec().clone(), picks, shape } })
    }

    /// The shape of the arrays that it gives and takes.
    pub fn shape(&self) -> &[usize] {
        &self.selection.shape
    }

    pub(in crate::api) fn storage(&self) -> &'a Storage {
        self.storage
    }

    /// The indices along `axis`, and the step through them.
    pub(in crate::api) fn pick(&self, axis: Axis) -> (Range<usize>, isize) {
        let at = self.selection.spec.order.iter().position(|&found| found == axis);
        (self.selection.indices(axis), at.map_or(1, |at| self.selection.picks[at].1))
    }

    fn check<T: Element>(&self, rank: Option<usize>) -> Result<()> {
        let (dtype, shape) = (self.storage.dtype(), self.shape());
        let message = match rank {
            _ if T::DTYPE != dtype => format!(
                "the storage holds {dtype}, but the array {}; nothing is converted",
                T::DTYPE
            ),
            Some(rank) if rank != shape.len() => {
                format!("the shape is {shape:?}, but the array has {rank} dimensions")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Storage, message))
    }

    /// Copies the elements to the host, after the calls so far.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, and whatever [`Device::synchronize`] reports.
    pub fn to_array<T: Element, D: ndarray::Dimension>(&self) -> Result<Array<T, D>> {
        self.read_later()?.wait()
    }

    /// Starts to copy the elements as they are after the calls so far. Later calls neither wait
    /// for the copy nor change it.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, and if the device is lost or out of memory.
    pub fn read_later<T: Element, D: ndarray::Dimension>(&self) -> Result<PendingArray<T, D>> {
        self.check::<T>(D::NDIM)?;
        let selection = &self.selection;
        let state = match self.storage.memory() {
            Memory::Host(cells) => {
                State::Done(selection.gather(lock(cells).elements(), &selection.everything()))
            }
            Memory::Gpu(_) if selection.is_empty() => {
                State::Done(selection.gather(&[], &selection.part()))
            }
            Memory::Gpu(block) => {
                State::Copying(block.read(selection.runs(&selection.part()))?, selection.clone())
            }
        };
        Ok(PendingArray { state, dimension: PhantomData })
    }

    /// Replaces the elements with those of `array`, which may have any strides, after the calls so far.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the type or shape differs, and if the device is lost or out of
    /// memory. Writing only parts of rows waits for the device, and so reports its faults.
    pub fn assign<'b, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl AsArray<'b, T, D>,
    ) -> Result<()> {
        let (array, selection) = (array.into().into_dyn(), &self.selection);
        self.check::<T>(None)?;
        if array.shape() != self.shape() {
            return Err(Error::new(
                ErrorKind::Storage,
                format!("the shape is {:?}, but the array's is {:?}", self.shape(), array.shape()),
            ));
        }
        if selection.is_empty() {
            return Ok(());
        }
        self.storage.mark_written();
        let block = match self.storage.memory() {
            Memory::Gpu(block) => block,
            Memory::Host(cells) => {
                selection.scatter(array, lock(cells).elements_mut(), &selection.everything());
                return Ok(());
            }
        };
        let (_alone, part) = (lock(&self.storage.0.host_writes), selection.part());
        let mut elements = match array.len()
            == part.layout.size.iter().product::<usize>() * part.layout.components
        {
            true => bytemuck::zeroed_vec(part.layout.len()),
            false => block.read(selection.runs(&part))?.wait(bytemuck::pod_collect_to_vec)?,
        };
        selection.scatter(array, &mut elements, &part);
        Ok(block.write(selection.runs(&part), bytemuck::cast_slice(&elements))?)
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
    state: State<T>,
    dimension: PhantomData<D>,
}

enum State<T> {
    Copying(Readback, Selection),
    Done(ArrayD<T>),
}

impl<T: Element, D: ndarray::Dimension> PendingArray<T, D> {
    /// Whether [`wait`](Self::wait) would return without waiting for the device.
    pub fn is_ready(&self) -> bool {
        match &self.state {
            State::Copying(readback, _) => readback.is_ready(),
            State::Done(_) => true,
        }
    }

    /// The array, once it has arrived.
    ///
    /// # Errors
    /// Whatever [`Device::synchronize`] reports of the calls before the copy.
    pub fn wait(self) -> Result<Array<T, D>> {
        let array = match self.state {
            State::Copying(readback, selection) => readback
                .wait(|bytes| selection.gather(bytemuck::cast_slice(bytes), &selection.part()))?,
            State::Done(array) => array,
        };
        Ok(array.into_dimensionality().expect("the rank was checked when the copy started"))
    }
}

impl<T, D> std::fmt::Debug for PendingArray<T, D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingArray").finish_non_exhaustive()
    }
}
