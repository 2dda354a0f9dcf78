//! Copies between parts of a storage and arrays on the host.

use std::sync::Arc;

use ndarray::{ArrayD, ArrayViewD, ArrayViewMutD};

use super::storage::Operand;
use super::work::Work;
use super::{Blueprint, Device, Element, Selection, Storage};
use crate::backend::{Activity, Label, Move, Pending, Source};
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

/// Elements that are on their way to the host.
pub(crate) struct Download {
    device: Device,
    selection: Selection,
    /// `None` if there are none.
    pending: Option<Box<dyn Pending>>,
}

impl Download {
    pub fn is_ready(&self) -> bool {
        self.pending.as_ref().is_none_or(|pending| pending.is_ready())
    }

    /// `array` has the shape of the selection, and elements that are held like those of the
    /// storage.
    pub fn into_view<T: Element>(self, mut array: ArrayViewMutD<T>) -> Result<()> {
        let Self { device, selection, pending: Some(pending) } = self else { return Ok(()) };
        pending.wait(&mut |bytes| {
            let unpack = || {
                selection.gather(bytemuck::cast_slice(bytes), &selection.part(), array.view_mut())
            };
            device.journal().time(Label::new(Activity::Download, "unpack", 0), unpack);
        })
    }

    pub fn into_array<T: Element>(self) -> Result<ArrayD<T>> {
        let mut array = new_array(&self.selection.shape)?;
        self.into_view(array.view_mut()).map(|()| array)
    }
}

impl Storage {
    pub fn download(&self, selection: &Selection) -> Result<Download> {
        let read = || self.memory().read(selection.part().runs);
        let pending = (!selection.is_empty()).then(read).transpose()?;
        Ok(Download { device: self.device().clone(), selection: selection.clone(), pending })
    }

    /// `array` has the shape of the selection and the type of the storage.
    pub fn upload<T: Element>(&self, selection: &Selection, array: ArrayViewD<T>) -> Result<()> {
        if selection.is_empty() {
            return Ok(());
        }
        let part = selection.part();
        if !selection.covers(&part) {
            return self.upload_and_spread(selection, array);
        }
        let mut elements = host_vec(part.layout.len, T::default().widen())?;
        let pack = || selection.scatter(array, &mut elements, &part);
        self.device().journal().time(Label::new(Activity::Upload, "pack", 0), pack);
        self.memory().write(part.runs, bytemuck::cast_slice(&elements))?;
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
        let blueprint = Arc::new(Blueprint { dims, ..Blueprint::new(&selection.counts()) });
        let compact = Self::new(self.device(), &blueprint, T::DTYPE)?;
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
