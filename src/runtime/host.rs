//! Copies between arrays on a device and on the host.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{
    ArrayBase, ArrayD, ArrayViewD, ArrayViewMutD, Axis, IxDyn, RawData, ShapeBuilder, StrideShape,
    Zip,
};

use super::launch::Input;
use super::strided::Strided;
use super::{Array, Device, Element};
use crate::backend::{Activity, Contents, Label, Life, Pending};
use crate::ir::{Error, Result};

/// So few integers may well be an index, which is then checked without a wait for the device.
const MOST_SURVEYED: usize = 1 << 12;

fn extremes<T: Element>(integers: &ArrayViewD<T>) -> [i64; 2] {
    let values = integers.iter().map(|&value| value.into().integer());
    values.fold([i64::MAX, i64::MIN], |[least, greatest], n| [least.min(n), greatest.max(n)])
}

/// `len` times `value`. Unlike `vec!`, this survives a lack of memory.
fn host_vec<T: Copy>(len: usize, value: T) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    let bytes = len.saturating_mul(size_of::<T>());
    elements.try_reserve_exact(len).map_err(|_| Error::out_of_memory(bytes as u64))?;
    elements.resize(len, value);
    Ok(elements)
}

pub(crate) fn new_array<T: Element>(shape: &[usize]) -> Result<ArrayD<T>> {
    let elements = host_vec(shape.iter().product(), T::default())?;
    Ok(ArrayD::from_shape_vec(shape, elements).expect("the sizes agree"))
}

/// An array that is on its way to the host.
pub(crate) enum Download<T> {
    Done(ArrayD<T>),
    Underway(Arrival),
}

pub(crate) struct Arrival {
    device: Device,
    /// Of the elements among the bytes that arrive.
    place: Strided,
    bytes: Box<dyn Pending>,
}

impl<T: Element> Download<T> {
    pub fn is_ready(&self) -> bool {
        match self {
            Self::Done(_) => true,
            Self::Underway(arrival) => arrival.bytes.is_ready(),
        }
    }

    pub fn wait(self) -> Result<ArrayD<T>> {
        match self {
            Self::Done(array) => Ok(array),
            Self::Underway(arrival) => {
                let mut array = new_array(&arrival.place.shape)?;
                arrival.receive(array.view_mut()).map(|()| array)
            }
        }
    }
}

impl Arrival {
    fn receive<T: Element>(self, mut array: ArrayViewMutD<T>) -> Result<()> {
        let Self { device, place, bytes } = self;
        bytes.wait(&mut |bytes| unpack(&device, &place, cast_slice(bytes), array.view_mut()))
    }
}

/// How ndarray sees the elements of `place` from the lowest on, in rising order.
fn shape_of(place: &Strided) -> StrideShape<IxDyn> {
    let strides: Vec<_> = place.strides.iter().map(|stride| stride.unsigned_abs()).collect();
    IxDyn(&place.shape).strides(IxDyn(&strides))
}

/// `array` with its dimensions as those of `place` lie in memory. In this order a transposition
/// stays in the cache.
fn as_stored<S: RawData>(mut array: ArrayBase<S, IxDyn>, place: &Strided) -> ArrayBase<S, IxDyn> {
    for dimension in (0..place.rank()).filter(|&dimension| place.strides[dimension] < 0) {
        array.invert_axis(Axis(dimension));
    }
    array.permuted_axes(&place.order()[..])
}

fn unpack<T: Element>(
    device: &Device,
    place: &Strided,
    elements: &[T::Wide],
    array: ArrayViewMutD<T>,
) {
    let stored =
        ArrayViewD::from_shape(shape_of(&place.select(place.order())), &elements[place.span()]);
    let pairs = Zip::from(as_stored(array, place)).and(stored.expect("a place spans its elements"));
    let label = Label::new(Activity::Download, "unpack", 0);
    device.journal().time(label, || pairs.for_each(|to, &from| *to = T::narrow(from)));
}

fn pack<T: Element>(
    device: &Device,
    place: &Strided,
    array: ArrayViewD<T>,
    elements: &mut [T::Wide],
) {
    let stored = ArrayViewMutD::from_shape(
        shape_of(&place.select(place.order())),
        &mut elements[place.span()],
    );
    let pairs =
        Zip::from(stored.expect("no element is written twice")).and(as_stored(array, place));
    let label = Label::new(Activity::Upload, "pack", 0);
    device.journal().time(label, || pairs.for_each(|to, &from| *to = from.widen()));
}

/// Each array of the host here has the same shape, and elements that are held like this one's.
impl Array {
    /// Like it but without gaps, for one transfer.
    fn compact(&self) -> Result<Self> {
        let place = Strided::dense(self.shape(), self.place.order().into_iter());
        Self::allocate(self.device(), self.dtype(), place, Life::Brief)
    }

    /// `None` if there is nothing to wait for.
    fn send(&self) -> Result<Option<Arrival>> {
        let Contents::Remote(memory) = self.allocation.memory.contents() else { return Ok(None) };
        if self.place.is_empty() {
            return Ok(None);
        }
        let (span, size) = (self.place.span(), self.allocation.element_bytes());
        if span.len() / 2 > self.place.len() {
            let compact = self.compact()?;
            return compact.assign(Input::Elements(self)).and_then(|()| compact.send());
        }
        let bytes = memory.read((span.start * size) as u64..(span.end * size) as u64)?;
        self.device().journal().count_download(span.len() * size);
        let (device, place) = (self.device().clone(), self.place.moved(-(span.start as isize)));
        Ok(Some(Arrival { device, place, bytes }))
    }

    /// Later work does not change the result.
    pub fn download<T: Element>(&self) -> Result<Download<T>> {
        if let Some(arrival) = self.send()? {
            return Ok(Download::Underway(arrival));
        }
        let mut array = new_array(self.shape())?;
        self.download_into(array.view_mut()).map(|()| Download::Done(array))
    }

    pub fn download_into<T: Element>(&self, array: ArrayViewMutD<T>) -> Result<()> {
        if let Some(arrival) = self.send()? {
            return arrival.receive(array);
        }
        if let (Contents::Here(words), 1..) = (self.allocation.memory.contents(), array.len()) {
            self.device().journal().count_download(array.len() * size_of::<T::Wide>());
            unpack(self.device(), &self.place, cast_slice(&words), array);
        }
        Ok(())
    }

    /// It is not broadcast.
    pub fn upload<T: Element>(&self, array: ArrayViewD<T>) -> Result<()> {
        let (device, count, size) = (self.device(), array.len(), size_of::<T::Wide>());
        let extremes = (T::DTYPE.is_integer() && count <= MOST_SURVEYED).then(|| extremes(&array));
        match self.allocation.memory.contents() {
            _ if count == 0 => return Ok(()),
            // Whoever has been given its address may have made `array` of it.
            Contents::Here(words) if words.as_ptr_range().contains(&array.as_ptr().cast()) => {
                drop(words);
                return self.upload(array.to_owned().view());
            }
            Contents::Here(mut words) => {
                pack(device, &self.place, array, cast_slice_mut(&mut words));
                device.journal().count_upload(count * size);
            }
            // Its gaps may be overwritten only if they are padding.
            Contents::Remote(_)
                if ![self.place.span().len(), self.allocation.count].contains(&count) =>
            {
                let compact = self.compact()?;
                return compact.upload(array).and_then(|()| self.assign(Input::Elements(&compact)));
            }
            Contents::Remote(memory) => {
                let span = self.place.span();
                let mut elements = host_vec(span.len(), T::default().widen())?;
                pack(device, &self.place.moved(-(span.start as isize)), array, &mut elements);
                memory.write((span.start * size) as u64, cast_slice(&elements))?;
                device.journal().count_upload(span.len() * size);
            }
        }
        self.allocation.mark_written();
        extremes.map_or(Ok(()), |known| self.extremes(|| Ok(known)).map(drop))
    }
}
