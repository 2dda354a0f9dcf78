//! Copies between parts of a storage and arrays on the host.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD};

use super::selection::Part;
use super::storage::Operand;
use super::work::Work;
use super::{Blueprint, Device, Element, Selection, Storage};
use crate::backend::{Activity, Contents, Label, Move, Pending, Source};
use crate::ir::{Error, Result};
use crate::plan::View;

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
    Underway(Device, Selection, Box<dyn Pending>),
}

impl<T: Element> Download<T> {
    pub fn is_ready(&self) -> bool {
        match self {
            Self::Done(_) => true,
            Self::Underway(.., pending) => pending.is_ready(),
        }
    }

    pub fn wait(self) -> Result<ArrayD<T>> {
        match self {
            Self::Done(array) => Ok(array),
            Self::Underway(device, selection, pending) => {
                let mut array = new_array(&selection.shape)?;
                receive(&device, &selection, pending, array.view_mut()).map(|()| array)
            }
        }
    }
}

fn receive<T: Element>(
    device: &Device,
    selection: &Selection,
    pending: Box<dyn Pending>,
    mut array: ArrayViewMutD<T>,
) -> Result<()> {
    pending.wait(&mut |bytes| {
        unpack(device, || {
            selection.gather(cast_slice(bytes), &selection.part().1, array.view_mut())
        });
    })
}

fn unpack(device: &Device, work: impl FnOnce()) {
    device.journal().time(Label::new(Activity::Download, "unpack", 0), work);
}

fn pack(device: &Device, work: impl FnOnce()) {
    device.journal().time(Label::new(Activity::Upload, "pack", 0), work);
}

/// Each array here has the shape of the selection, and elements that are held like those of the
/// storage.
impl Storage {
    /// Later work does not change the result.
    pub fn download<T: Element>(&self, selection: &Selection) -> Result<Download<T>> {
        if let Contents::Remote(memory) = self.memory().contents()
            && !selection.is_empty()
        {
            let pending = memory.read(selection.part().0)?;
            return Ok(Download::Underway(self.device().clone(), selection.clone(), pending));
        }
        let mut array = new_array(&selection.shape)?;
        self.download_into(selection, array.view_mut()).map(|()| Download::Done(array))
    }

    pub fn download_into<T: Element>(
        &self,
        selection: &Selection,
        array: ArrayViewMutD<T>,
    ) -> Result<()> {
        match self.memory().contents() {
            _ if selection.is_empty() => Ok(()),
            Contents::Here(words) => {
                let all = Part::all(self.spec());
                unpack(self.device(), || selection.gather(cast_slice(&words), &all, array));
                Ok(())
            }
            Contents::Remote(memory) => {
                receive(self.device(), selection, memory.read(selection.part().0)?, array)
            }
        }
    }

    pub fn upload<T: Element>(&self, selection: &Selection, array: ArrayViewD<T>) -> Result<()> {
        match self.memory().contents() {
            _ if selection.is_empty() => return Ok(()),
            Contents::Here(mut words) => {
                let all = Part::all(self.spec());
                pack(self.device(), || selection.scatter(array, cast_slice_mut(&mut words), &all));
            }
            Contents::Remote(memory) => {
                let (runs, part) = selection.part();
                if !selection.covers(&part) {
                    return self.upload_and_spread(selection, array);
                }
                let mut elements = host_vec(part.layout.len, T::default().widen())?;
                pack(self.device(), || selection.scatter(array, &mut elements, &part));
                memory.write(runs, cast_slice(&elements))?;
            }
        }
        self.mark_written();
        Ok(())
    }

    /// Goes through a storage of the selection's size, so that the rest of its rows stays as it is.
    fn upload_and_spread<T: Element>(
        &self,
        selection: &Selection,
        array: ArrayViewD<T>,
    ) -> Result<()> {
        let dims = self.form().blueprint.dims.clone();
        let blueprint = Blueprint { dims, ..Blueprint::new(&selection.counts()) };
        let compact = Self::brief(self.device(), blueprint, T::DTYPE)?;
        compact.upload(&selection.compacted(compact.spec()), array)?;

        let layout = compact.spec().layout;
        let (all, mut done) = (layout.view(layout.size.map(|size| 0..size)), 0);
        let fill = |to: View| {
            let components = done..done + to.size[View::COMPONENTS];
            done = components.end;
            Move { from: Source::View(all.narrowed(View::COMPONENTS, components)), to }
        };
        let moves = selection.views().into_iter().map(fill).collect();
        Work::moves("(assign)", size_of::<T::Wide>(), moves, [&compact, self]).run_once()
    }
}
