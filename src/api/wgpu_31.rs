//! Sharing a device and its storages with an application that uses wgpu 31.
//!
//! This module follows wgpu: when gridwind moves to a later version, a module and a feature named
//! after that version take its place. It is exempt from the promise that programs keep working.
//!
//! ```
//! use gridwind::{Device, wgpu_31};
//!
//! # let owner = Device::gpu()?;
//! # let (device, queue) = wgpu_31::handles(&owner).unwrap();
//! let device = wgpu_31::adopt(device.clone(), queue.clone())?;
//! let height = device.storage([100, 50]).zeros::<f32>()?;
//!
//! // Before the renderer submits work that reads the field:
//! device.flush()?;
//! let view = wgpu_31::buffer_view(&height).unwrap();
//! assert_eq!(view.strides[0], 1);
//! assert!(view.offset + view.size <= view.buffer.size());
//! # Ok::<(), gridwind::Error>(())
//! ```

use std::any::Any;

pub use wgpu;

use super::device::Device;
use super::storage::Storage;
use crate::backend::wgpu::{Block, Gpu};
use crate::ir::Result;
use crate::runtime::cache_dir;

/// Runs stencils on the application's own device, within the features and limits that it was
/// opened with. Request `SHADER_F64`, `SHADER_INT64`, `PASSTHROUGH_SHADERS` and `PIPELINE_CACHE`
/// where the adapter has them, and `TIMESTAMP_QUERY` for profiles. The device's handlers for errors
/// and for its loss stay the application's.
///
/// # Errors
/// If the device is lost or out of memory.
pub fn adopt(device: wgpu::Device, queue: wgpu::Queue) -> Result<Device> {
    Gpu::adopt(device, queue, cache_dir().as_deref()).map(Device::of_gpu)
}

/// The wgpu device and queue, or `None` for the reference backend.
pub fn handles(device: &Device) -> Option<(&wgpu::Device, &wgpu::Queue)> {
    (&*device.0 as &dyn Any).downcast_ref().map(Gpu::handles)
}

/// Where the elements of a storage are. That never changes while the storage lives.
///
/// The element at an index is number `first + Σ index[n] * strides[n]` of the binding. `bool`,
/// `i8` and `i16` are held as `i32`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BufferView<'a> {
    /// Shared with other storages. It has the usages `STORAGE`, `COPY_SRC` and `COPY_DST`.
    pub buffer: &'a wgpu::Buffer,
    /// The byte at which to bind it, aligned for any adapter.
    pub offset: u64,
    /// The bytes to bind.
    pub size: u64,
    /// The element at index 0 of every dimension.
    pub first: usize,
    /// In elements, for each dimension in the storage's own order.
    pub strides: Vec<usize>,
}

/// Where `storage` is, or `None` if it is on the host or exceeds the device's largest buffer. Call
/// [`Device::flush`] before submitting work that should see the calls so far.
pub fn buffer_view(storage: &Storage) -> Option<BufferView<'_>> {
    let block: &Block = (storage.held.memory() as &dyn Any).downcast_ref()?;
    let spec = storage.held.spec();
    let size = (spec.layout.len.max(1) * spec.dtype.widened().size()) as u64;
    Some(BufferView {
        buffer: block.buffer()?,
        offset: block.offset(),
        size,
        first: spec.layout.first,
        strides: spec.strides(),
    })
}
