//! The fields at one moment, to be written in place of those of the input.

use gridwind::Storage;
use gridwind::ndarray::{ArrayD, Zip};

use crate::failure::Result;
use crate::npy::{Npy, with_type};
use crate::npz::Npz;
use crate::output::Output;

/// Waits for something that is on its way from the device.
pub type Later<T> = Box<dyn FnOnce() -> Result<T>>;

/// Makes the array of a field, when its turn comes to be written.
pub type Source = Box<dyn FnOnce() -> Result<Npy> + Send>;

pub struct State(pub Vec<Entry>);

pub struct Entry {
    /// In the input.
    pub index: usize,
    /// Whether the file has `float64` where the stencil has been narrowed to `float32`.
    pub narrowed: bool,
    /// `None` if the field is as it was loaded.
    pub source: Option<Source>,
}

/// Reads `storage` only when asked, so that the host holds one field at a time.
pub fn read_on_demand(storage: &Storage) -> Source {
    let storage = storage.clone();
    Box::new(
        move || with_type!(storage.dtype(), T => Ok(Npy::from_array::<T>(&storage.to_array()?))),
    )
}

/// Starts to read `storage` as it is now. The source no longer needs the device.
pub fn read_later(storage: &Storage) -> Result<Later<Source>> {
    with_type!(storage.dtype(), T => {
        let pending = storage.read_later()?;
        Ok(Box::new(|| {
            let array: ArrayD<T> = pending.wait()?;
            Ok(Box::new(move || Ok(Npy::from_array(&array))))
        }))
    })
}

impl State {
    pub fn save(mut self, input: Npz, output: &Output) -> Result {
        input.save(output, |input, index| {
            let Some(entry) = self.0.iter_mut().find(|entry| entry.index == index) else {
                return Ok(None);
            };
            match entry.source.take() {
                None => input.read(index),
                Some(source) if entry.narrowed => {
                    let old = input.read(index)?.map(|old| old.to_array()).unwrap_or_default();
                    Ok(Some(widened(old, &source()?.to_array())))
                }
                Some(source) => source().map(Some),
            }
        })
    }
}

/// What the stencil left alone, such as the halo, keeps all its digits.
fn widened(mut old: ArrayD<f64>, new: &ArrayD<f32>) -> Npy {
    Zip::from(&mut old).and(new).for_each(|old, &new| {
        if (*old as f32).to_bits() != new.to_bits() {
            *old = new.into();
        }
    });
    Npy::from_array(&old)
}
