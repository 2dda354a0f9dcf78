//! wgpu's handles, with its errors turned into values.

use std::num::NonZeroU64;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, OnceLock};

use wgpu::BufferUsages;

use super::error;
use super::fork::Unforked;
use crate::backend::lock;
use crate::ir::{Error, Result};
use crate::plan::ALIGNMENT;

pub(super) const STORAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// The most that download buffers hold between downloads.
const IDLE_DOWNLOAD_BYTES: u64 = 256 << 20;

/// Part of a buffer, at a binding.
pub(super) type Entry = (u32, wgpu::Buffer, Range<u64>);

pub(super) struct Context {
    pub device: Unforked<wgpu::Device>,
    pub queue: Unforked<wgpu::Queue>,
    pub limits: wgpu::Limits,
    /// Set once, when the device can no longer be trusted.
    pub broken: Arc<OnceLock<Error>>,
    /// The download buffers that wait for their next use, oldest first.
    pub downloads: Unforked<Arc<Mutex<Vec<wgpu::Buffer>>>>,
}

impl Context {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let (device, queue) = (Unforked::new(device), Unforked::new(queue));
        let (broken, downloads) = (Arc::default(), Unforked::new(Arc::default()));
        Self { limits: device.limits(), device, queue, broken, downloads }
    }

    /// Along one dimension of a dispatch.
    pub fn most_groups(&self) -> u32 {
        self.limits.max_compute_workgroups_per_dimension
    }

    /// The largest buffer that bindings can start anywhere in.
    pub fn buffer_bytes(&self) -> u64 {
        self.limits.max_buffer_size / ALIGNMENT * ALIGNMENT
    }

    /// Comes before any lock is taken, which a forked child may have inherited as held.
    pub fn check(&self) -> Result<()> {
        if self.device.is_inherited() {
            return Err(error::inherited());
        }
        self.broken.get().cloned().map_or(Ok(()), Err)
    }

    /// Marks the device as broken, and returns the first cause.
    pub fn fail(&self, error: Error) -> Error {
        self.broken.get_or_init(|| error).clone()
    }

    /// Runs `work`, which needs about `bytes` of memory, and catches what wgpu reports about it.
    pub fn guarded<T>(&self, bytes: u64, work: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        self.check()?;
        let filters = [OutOfMemory, Validation, Internal];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let result = work();
        let mut error = None;
        for scope in scopes.into_iter().rev() {
            error = pollster::block_on(scope.pop()).or(error);
        }
        self.check()?;
        match error {
            None => Ok(result),
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::out_of_memory(bytes)),
            Some(other) => Err(self.explain(error::driver(other))),
        }
    }

    /// A lost device silently hands out invalid objects, and says so only to a callback that may
    /// be the application's. What it cannot hide is that it takes no more work.
    fn explain(&self, error: Error) -> Error {
        let _ignored = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        match self.queue.submit([]) {
            Some(_) => error,
            None => self.fail(error::refused_submission()),
        }
    }

    pub fn buffer(&self, label: &str, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: usage.contains(BufferUsages::MAP_WRITE),
        };
        self.guarded(size, || self.device.create_buffer(&descriptor))
    }

    /// A buffer for kernels, of at least one word.
    pub fn storage_buffer(&self, label: &str, size: u64) -> Result<wgpu::Buffer> {
        let buffer = self.buffer(label, size, STORAGE)?;
        // wgpu does not ask OpenGL whether this worked, and a buffer that failed reads as zeros.
        if self.device.adapter_info().backend == wgpu::Backend::Gl && !self.keeps_a_word(&buffer)? {
            return Err(Error::out_of_memory(size));
        }
        Ok(buffer)
    }

    fn keeps_a_word(&self, buffer: &wgpu::Buffer) -> Result<bool> {
        const WORD: [u8; 4] = *b"kept";
        let (source, target) = (self.upload_buffer(4)?, self.download_buffer(4)?);
        self.write_mapped(&source, 0, &WORD)?;
        let echo = self.guarded(0, || {
            source.unmap();
            let mut encoder = self.encoder();
            encoder.copy_buffer_to_buffer(&source, 0, buffer, 0, 4);
            encoder.copy_buffer_to_buffer(buffer, 0, &target, 0, 4);
            encoder.clear_buffer(buffer, 0, Some(4));
            let echo = Mapping::after(self, &encoder, target, 4);
            self.queue.submit([encoder.finish()]).map(|submission| (echo, submission))
        })?;
        let (echo, submission) = echo.ok_or_else(|| self.fail(error::refused_submission()))?;
        self.wait(submission)?;
        Ok(*echo.view()? == WORD)
    }

    /// A mapped buffer to copy from. Unlike `Queue::write_buffer`, such a copy keeps its place in
    /// program order, and does not lose the device if memory is short.
    pub fn upload_buffer(&self, size: u64) -> Result<wgpu::Buffer> {
        self.buffer("upload", size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)
    }

    pub fn write_mapped(&self, buffer: &wgpu::Buffer, start: u64, data: &[u8]) -> Result<()> {
        let view = buffer.get_mapped_range_mut(start..start + data.len() as u64);
        view.map_err(|error| self.explain(error::driver(error)))?.copy_from_slice(data);
        Ok(())
    }

    /// Of at least this size. A [`Mapping`] gives it back.
    pub fn download_buffer(&self, size: u64) -> Result<wgpu::Buffer> {
        let size = match size.next_power_of_two() {
            rounded @ ..=IDLE_DOWNLOAD_BYTES => rounded,
            _ => size,
        };
        let mut idle = lock(&self.downloads);
        if let Some(at) = idle.iter().rposition(|buffer| buffer.size() == size) {
            return Ok(idle.remove(at));
        }
        drop(idle);
        self.buffer("download", size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }

    pub fn bind_group(&self, layout: &wgpu::BindGroupLayout, entries: &[Entry]) -> wgpu::BindGroup {
        let entries = entries.iter().map(|(binding, buffer, bytes)| {
            let (offset, size) = (bytes.start, NonZeroU64::new(bytes.end - bytes.start));
            let resource =
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size });
            wgpu::BindGroupEntry { binding: *binding, resource }
        });
        let entries = &entries.collect::<Vec<_>>();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&<_>::default())
    }

    pub fn has_timestamps(&self) -> bool {
        self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY)
    }

    pub fn poll(&self, how: wgpu::PollType) -> Result<()> {
        self.check()?;
        // wgpu panics if the driver reports the loss of the device to this very call.
        let cause = match catch_unwind(AssertUnwindSafe(|| self.device.poll(how))) {
            Ok(Ok(_)) => return self.check(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "it failed while its work was awaited".to_owned(),
        };
        Err(self.fail(error::lost(cause)))
    }

    pub fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        self.poll(wgpu::PollType::Wait { submission_index: Some(submission), timeout: None })
    }
}

/// A download buffer that the host can read once its batch has finished.
pub(super) struct Mapping {
    buffer: wgpu::Buffer,
    bytes: u64,
    idle: Arc<Mutex<Vec<wgpu::Buffer>>>,
    outcome: Arc<OnceLock<std::result::Result<(), wgpu::BufferAsyncError>>>,
}

impl Mapping {
    /// Of the first so many `bytes`.
    pub fn after(
        context: &Context,
        encoder: &wgpu::CommandEncoder,
        buffer: wgpu::Buffer,
        bytes: u64,
    ) -> Self {
        let outcome = Arc::new(OnceLock::new());
        let slot = outcome.clone();
        let notify = move |result| drop(slot.set(result));
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, ..bytes, notify);
        Self { buffer, bytes, idle: Arc::clone(&context.downloads), outcome }
    }

    pub fn is_ready(&self) -> bool {
        self.outcome.get().is_some()
    }

    /// The bytes. Its batch must have been awaited.
    pub fn view(&self) -> Result<wgpu::BufferView> {
        // Another thread's poll may be about to run the callback.
        self.outcome.wait().clone().map_err(error::lost)?;
        self.buffer.get_mapped_range(..self.bytes).map_err(error::lost)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if self.outcome.get() == Some(&Ok(())) && self.buffer.size() <= IDLE_DOWNLOAD_BYTES {
            self.buffer.unmap();
            let mut idle = lock(&self.idle);
            idle.push(self.buffer.clone());
            while idle.iter().map(wgpu::Buffer::size).sum::<u64>() > IDLE_DOWNLOAD_BYTES {
                idle.remove(0);
            }
        }
    }
}
