//! Copies between parts of a storage and arrays on the host.

use std::marker::PhantomData;
use std::ops::Range;

use ndarray::{ArrayD, ArrayViewMutD};

use super::selection::Selection;
use super::*;
use crate::gpu::{Activity, Label, Readback};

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

fn refuse(message: String) -> Result<()> {
    Err(Error::new(ErrorKind::Storage, message))
}

/// `len` times `value`. Unlike `vec!`, this survives a lack of memory.
fn host_vec<T: Copy>(len: usize, value: T) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    let bytes = len.saturating_mul(size_of::<T>());
    elements.try_reserve_exact(len).map_err(|_| Error::out_of_memory(bytes as u64))?;
    elements.resize(len, value);
    Ok(elements)
}

impl Selection {
    fn new_array<T: Element>(&self) -> Result<ArrayD<T>> {
        let elements = host_vec(self.shape.iter().product(), T::default())?;
        Ok(ArrayD::from_shape_vec(self.shape.as_slice(), elements).expect("the sizes agree"))
    }

    /// Waits for the copy of [`Selection::part`].
    fn receive<T: Element>(&self, readback: Readback, array: ArrayViewMutD<T>) -> Result<()> {
        Ok(readback.wait(|bytes| self.gather(bytemuck::cast_slice(bytes), &self.part(), array))?)
    }
}

impl<'a> StorageSlice<'a> {
    pub(in crate::api) fn whole(storage: &'a Storage) -> Self {
        Self { storage, selection: Selection::whole(storage.spec()) }
    }

    pub(super) fn new(storage: &'a Storage, slice: &[SliceInfoElem]) -> Result<Self> {
        let selection = Selection::new(storage.spec(), slice).ok_or_else(|| {
            let spelled: Vec<_> = slice.iter().map(ToString::to_string).collect();
            let (slice, shape) = (spelled.join(", "), storage.shape());
            let message = format!("the slice [{slice}] does not fit the shape {shape:?}");
            Error::new(ErrorKind::Storage, message)
        })?;
        Ok(Self { storage, selection })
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
        self.selection.pick(axis)
    }

    fn check_dtype<T: Element>(&self) -> Result<()> {
        let (own, other) = (self.storage.dtype(), T::DTYPE);
        if own == other {
            return Ok(());
        }
        refuse(format!("the storage holds {own}, but the array {other}; nothing is converted"))
    }

    fn check_rank(&self, rank: Option<usize>) -> Result<()> {
        let shape = self.shape();
        match rank {
            Some(rank) if rank != shape.len() => {
                refuse(format!("the shape is {shape:?}, but the array has {rank} dimensions"))
            }
            _ => Ok(()),
        }
    }

    fn check_shape(&self, shape: &[usize]) -> Result<()> {
        if shape == self.shape() {
            return Ok(());
        }
        refuse(format!("the shape is {:?}, but the array's is {shape:?}", self.shape()))
    }

    /// Copies the elements to a new array, after the calls so far.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, and whatever [`Device::synchronize`]
    /// reports.
    pub fn to_array<T: Element, D: ndarray::Dimension>(&self) -> Result<Array<T, D>> {
        self.read_later()?.wait()
    }

    /// Copies the elements into `array`, which may have any strides, after the calls so far.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the type or shape differs, and whatever [`Device::synchronize`]
    /// reports. The array is then unchanged.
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
        let (array, selection) = (array.into().into_dyn(), &self.selection);
        self.check_dtype::<T>()?;
        self.check_shape(array.shape())?;
        match self.storage.memory() {
            _ if selection.is_empty() => Ok(()),
            Memory::Gpu(block) => {
                selection.receive(block.read(selection.runs(&selection.part()))?, array)
            }
            Memory::Host(cells) => {
                let label = Label::new(Activity::Download, "unpack", 0);
                self.storage.device().journal().time(label, || {
                    selection.gather(lock(cells).elements(), &selection.everything(), array);
                });
                Ok(())
            }
        }
    }

    /// Starts to copy the elements as they are after the calls so far. Later calls neither wait
    /// for the copy nor change it.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, and if the device is lost or out of
    /// memory.
    pub fn read_later<T: Element, D: ndarray::Dimension>(&self) -> Result<PendingArray<T, D>> {
        self.check_dtype::<T>()?;
        self.check_rank(D::NDIM)?;
        let selection = &self.selection;
        let state = match self.storage.memory() {
            Memory::Gpu(block) if !selection.is_empty() => {
                State::Copying(block.read(selection.runs(&selection.part()))?, selection.clone())
            }
            _ => {
                let mut array = selection.new_array()?;
                self.assign_to(&mut array)?;
                State::Done(array)
            }
        };
        Ok(PendingArray { state, dimension: PhantomData })
    }

    /// Replaces the elements with those of `array`, which may have any strides, after the calls
    /// so far. A slice that has whole levels or whole J rows is only queued. Any other waits for
    /// the device, to read the rest of its rows.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the type or shape differs, and if the device is lost or out of
    /// memory.
    pub fn assign<'b, T: Element, D: ndarray::Dimension>(
        &self,
        array: impl AsArray<'b, T, D>,
    ) -> Result<()> {
        let (array, selection) = (array.into().into_dyn(), &self.selection);
        self.check_dtype::<T>()?;
        self.check_shape(array.shape())?;
        if selection.is_empty() {
            return Ok(());
        }
        let pack = |elements: &mut [T::Wide], part| {
            let label = Label::new(Activity::Upload, "pack", 0);
            let journal = self.storage.device().journal();
            journal.time(label, || selection.scatter(array, elements, &part));
        };
        match self.storage.memory() {
            Memory::Host(cells) => pack(lock(cells).elements_mut(), selection.everything()),
            Memory::Gpu(block) => {
                let part = selection.part();
                let runs = selection.runs(&part);
                let mut elements = host_vec(part.len(), T::default().widen())?;
                if selection.covers(&part) {
                    pack(&mut elements, part);
                    block.write(runs, bytemuck::cast_slice(&elements))?;
                } else {
                    block.update(runs, &mut elements, |elements| pack(elements, part))?;
                }
            }
        }
        self.storage.mark_written();
        Ok(())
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
            State::Copying(readback, selection) => {
                let mut array = selection.new_array()?;
                selection.receive(readback, array.view_mut())?;
                array
            }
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
