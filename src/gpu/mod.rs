//! The device: its memory, its pipelines, and the work that is recorded for it. The only user of wgpu.

mod adapter;
mod launch;
mod pipeline;
mod pool;
mod recorder;
mod routine;
mod transfer;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use rustc_hash::FxHashMap;

use crate::plan::{ALIGNMENT, Target};
pub(crate) use adapter::{Description, describe_all, open};
pub(crate) use launch::Launches;
pub(crate) use pipeline::{Executable, FaultReport, Module};
use pool::{Extent, Pool};
use recorder::Recorder;
pub(crate) use routine::Job;
pub(crate) use transfer::Readback;

#[derive(Clone, Debug)]
pub(crate) enum Error {
    NoAdapter(String),
    OutOfMemory(u64),
    /// A buffer of `bytes` exceeds the adapter's `limit`.
    TooLarge {
        bytes: u64,
        limit: u64,
    },
    Lost(String),
    /// wgpu or the driver refused something that should have worked.
    Driver(String),
    Fault(FaultReport),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A panic on another thread leaves none of our tables half-changed in a way that matters.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// wgpu's handles, with its errors turned into values.
struct Context {
    device: wgpu::Device,
    queue: wgpu::Queue,
    limits: wgpu::Limits,
    /// Set once, when the device can no longer be trusted.
    broken: Arc<OnceLock<Error>>,
}

pub(crate) struct Gpu {
    context: Context,
    pub description: Description,
    pub target: Target,
    pool: Mutex<Pool<wgpu::Buffer>>,
    recorder: Mutex<Recorder>,
    /// By their WGSL, so that plans that differ only in their parameters compile once.
    pipelines: Mutex<FxHashMap<String, Weak<pipeline::Pipelines>>>,
    /// By name.
    routines: Mutex<FxHashMap<&'static str, routine::Pipeline>>,
    /// What each fault code but 0 means.
    faults: Mutex<Vec<FaultReport>>,
    has_emulated: AtomicBool,
}

const STORAGE: wgpu::BufferUsages = wgpu::BufferUsages::STORAGE
    .union(wgpu::BufferUsages::COPY_SRC)
    .union(wgpu::BufferUsages::COPY_DST);

impl Context {
    fn check(&self) -> Result<()> {
        self.broken.get().cloned().map_or(Ok(()), Err)
    }

    /// Runs `work`, which needs about `bytes` of memory, and catches what wgpu reports about it.
    fn guarded<T>(&self, bytes: u64, work: impl FnOnce() -> T) -> Result<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        self.check()?;
        let scopes =
            [OutOfMemory, Validation, Internal].map(|filter| self.device.push_error_scope(filter));
        let result = work();
        let error = scopes
            .into_iter()
            .rev()
            .fold(None, |found, scope| pollster::block_on(scope.pop()).or(found));
        self.check()?;
        match error {
            None => Ok(result),
            Some(wgpu::Error::OutOfMemory { .. }) => Err(Error::OutOfMemory(bytes)),
            Some(other) => Err(Error::Driver(other.to_string())),
        }
    }

    fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        if size > self.limits.max_buffer_size {
            return Err(Error::TooLarge { bytes: size, limit: self.limits.max_buffer_size });
        }
        let descriptor =
            wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        self.guarded(size, || self.device.create_buffer(&descriptor))
    }

    fn wait(&self, submission: wgpu::SubmissionIndex) -> Result<()> {
        let waited = self
            .device
            .poll(wgpu::PollType::Wait { submission_index: Some(submission), timeout: None });
        self.check()?;
        waited.map(drop).map_err(|error| Error::Lost(error.to_string()))
    }
}

/// A range of a slab. Dropping it frees it at once: whatever uses the range next is queued after
/// all work that is already recorded.
pub(crate) struct Block {
    gpu: Arc<Gpu>,
    pub buffer: wgpu::Buffer,
    extent: Extent,
}

impl Block {
    pub fn offset(&self) -> u64 {
        self.extent.bytes.start
    }

    /// A number that no other block alive has, and that a block at the same place has again.
    pub fn address(&self) -> u64 {
        (self.extent.slab << 36) | (self.offset() / ALIGNMENT)
    }

    /// The slab, if one binding can span all its blocks.
    pub fn shareable_slab(&self) -> Option<u64> {
        (self.buffer.size() <= self.gpu.target.binding_bytes).then_some(self.extent.slab)
    }

    pub fn clear(&self) -> Result<()> {
        let bytes = self.extent.bytes.end - self.offset();
        lock(&self.gpu.recorder).encode(&self.gpu.context, |encoder| {
            encoder.clear_buffer(&self.buffer, self.offset(), Some(bytes))
        })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&self.gpu.pool).free(&self.extent);
    }
}

pub(crate) struct HeldBatch<'a>(&'a Gpu);

impl Drop for HeldBatch<'_> {
    fn drop(&mut self) {
        lock(&self.0.recorder).holds -= 1;
    }
}

pub(crate) struct Usage {
    pub used: u64,
    pub reserved: u64,
    pub slabs: usize,
    pub stack: u64,
}

impl Gpu {
    /// Takes over a device, whose handlers for errors stay as they are.
    pub fn adopt(device: wgpu::Device, queue: wgpu::Queue) -> Result<Self> {
        let description =
            Description::new(&device.adapter_info(), device.features(), &device.limits());
        let context = Context { limits: device.limits(), device, queue, broken: Arc::default() };
        let target = description.target;
        Ok(Self {
            pool: Mutex::new(Pool::new(target.binding_bytes.min(context.limits.max_buffer_size))),
            recorder: Mutex::new(Recorder::new(&context)?),
            context,
            description,
            target,
            pipelines: Mutex::default(),
            routines: Mutex::default(),
            faults: Mutex::default(),
            has_emulated: AtomicBool::default(),
        })
    }

    #[cfg(feature = "wgpu-31")]
    pub fn handles(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.context.device, &self.context.queue)
    }

    pub fn allocate(self: &Arc<Self>, bytes: u64) -> Result<Block> {
        let limit = self.context.limits.max_buffer_size;
        if bytes > limit {
            return Err(Error::TooLarge { bytes, limit });
        }
        let (buffer, extent) =
            lock(&self.pool).allocate(bytes, |size| self.context.buffer("slab", size, STORAGE))?;
        Ok(Block { gpu: self.clone(), buffer, extent })
    }

    /// True the first time only, so that the user hears once that `f64` is emulated.
    pub fn is_first_emulation(&self) -> bool {
        !self.has_emulated.swap(true, Ordering::Relaxed)
    }

    /// Submits what is recorded.
    pub fn flush(&self) -> Result<()> {
        lock(&self.recorder).submit(&self.context).map(drop)
    }

    /// Keeps what is recorded in one batch for as long as the result lives, unless the buffer of
    /// parameters fills up or something asks for a submission.
    pub fn hold_batch(&self) -> Result<HeldBatch<'_>> {
        lock(&self.recorder).hold(&self.context)?;
        Ok(HeldBatch(self))
    }

    /// Grows the stack to what `executable` needs.
    pub fn reserve_stack(&self, executable: &Executable) -> Result<()> {
        lock(&self.recorder).reserve_stack(&self.context, &executable.plan.stack)
    }

    /// Gives back the stack and the slabs that are empty.
    pub fn trim(&self) -> Result<()> {
        let mut recorder = lock(&self.recorder);
        let submission = recorder.submit(&self.context)?;
        recorder.drop_stack();
        // Cached bind groups still refer to them, but are never used again.
        lock(&self.pool).trim().iter().for_each(wgpu::Buffer::destroy);
        self.context.wait(submission)
    }

    pub fn usage(&self) -> Usage {
        let stack = lock(&self.recorder).stack.iter().flatten().map(wgpu::Buffer::size).sum();
        let pool = lock(&self.pool);
        Usage { used: pool.used(), reserved: pool.reserved(), slabs: pool.slabs(), stack }
    }
}
