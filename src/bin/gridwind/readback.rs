//! Brings the values of storages from the device, to be saved.

use gridwind::Storage;
use gridwind::ndarray::ArrayD;

use crate::data::array::{Array, with_type};
use crate::data::saving::Source;
use crate::failure::Result;

/// Waits for something that is on its way from the device.
pub type Later<T> = Box<dyn FnOnce() -> Result<T>>;

/// One of the two ways below.
pub type Read = fn(&Storage) -> Result<Later<Source>>;

/// Reads `storage` only when asked, so that the host holds one field at a time.
pub fn read_on_demand(storage: &Storage) -> Result<Later<Source>> {
    let storage = storage.clone();
    let source: Source = with_type!(storage.dtype(), T => {
        Box::new(move || Ok(Array::from_ndarray::<T>(&storage.to_array()?)))
    });
    Ok(Box::new(|| Ok(source)))
}

/// Starts to read `storage` as it is now. The source no longer needs the device.
pub fn read_later(storage: &Storage) -> Result<Later<Source>> {
    with_type!(storage.dtype(), T => {
        let pending = storage.read_later()?;
        Ok(Box::new(|| {
            let array: ArrayD<T> = pending.wait()?;
            Ok(Box::new(move || Ok(Array::from_ndarray(&array))))
        }))
    })
}
