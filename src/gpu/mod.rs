//! The device: its memory, its pipelines, and the work that is recorded for it. The only user of
//! wgpu.
//!
//! All work goes through one [`Recorder`], in program order. That order is also what makes it
//! safe to reuse memory: whatever uses a freed range next is queued behind its earlier users.

mod adapter;
mod block;
mod context;
mod fault;
mod journal;
mod launch;
mod passthrough;
mod pipeline;
mod pipeline_cache;
mod pool;
mod recorder;
mod routine;
mod stack;
mod timer;
mod transfer;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use rustc_hash::FxHashMap;

use crate::plan::Target;
pub(crate) use adapter::{Description, describe_all, open};
pub(crate) use block::Block;
use context::Context;
pub(crate) use fault::FaultReport;
pub use journal::Activity;
pub(crate) use journal::{Event, Journal, Label};
pub(crate) use launch::Launches;
use passthrough::Passthrough;
pub(crate) use pipeline::{Executable, Module};
use pipeline_cache::PipelineCache;
use pool::Pool;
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

impl Error {
    fn refused_submission() -> Self {
        Self::Lost("it takes no more work".to_owned())
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A panic on another thread leaves none of our tables half-changed in a way that matters.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

const STORAGE: wgpu::BufferUsages = wgpu::BufferUsages::STORAGE
    .union(wgpu::BufferUsages::COPY_SRC)
    .union(wgpu::BufferUsages::COPY_DST);

pub(crate) struct Gpu {
    context: Context,
    pub description: Description,
    pub target: Target,
    pub journal: Journal,
    /// Whoever needs both locks takes this one first, and then the pool.
    recorder: Mutex<Recorder>,
    pool: Mutex<Pool<wgpu::Buffer>>,
    passthrough: Option<Passthrough>,
    /// By their WGSL and whether they have fast-math, so that plans that differ only in their
    /// parameters compile once.
    pipelines: Mutex<FxHashMap<(String, bool), Weak<pipeline::Pipelines>>>,
    pipeline_cache: Option<PipelineCache>,
    /// By name.
    routines: Mutex<FxHashMap<&'static str, pipeline::Pipeline>>,
    faults: Mutex<fault::Codes>,
    has_emulated: AtomicBool,
    copy_bandwidth: OnceLock<f64>,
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
    pub fn adopt(
        device: wgpu::Device,
        queue: wgpu::Queue,
        cache_dir: Option<&Path>,
    ) -> Result<Self> {
        let passthrough = Passthrough::of(&device);
        let floats = passthrough.map(|passthrough| passthrough.floats).unwrap_or_default();
        let description =
            Description::new(&device.adapter_info(), device.features(), &device.limits(), floats);
        let target = description.target;
        let context = Context::new(device, queue);
        let largest_slab = target.binding_bytes.min(context.limits.max_buffer_size);
        let open_cache = || PipelineCache::new(&context.device, cache_dir?);
        Ok(Self {
            pipeline_cache: context.guarded(0, open_cache)?,
            recorder: Mutex::new(Recorder::new(&context)?),
            pool: Mutex::new(Pool::new(largest_slab)),
            context,
            description,
            target,
            passthrough,
            journal: Journal::new(),
            pipelines: Mutex::default(),
            routines: Mutex::default(),
            faults: Mutex::default(),
            has_emulated: AtomicBool::default(),
            copy_bandwidth: OnceLock::new(),
        })
    }

    #[cfg(feature = "wgpu-31")]
    pub fn handles(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.context.device, &self.context.queue)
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
        // Work that is submitted keeps a destroyed buffer's memory; work that is not would fail.
        let submission = recorder.submit(&self.context)?;
        recorder.stack.release();
        // Cached bind groups still refer to these, but their addresses never come up again.
        for slab in lock(&self.pool).trim() {
            slab.destroy();
        }
        self.context.wait(submission)
    }

    pub fn usage(&self) -> Usage {
        let stack = lock(&self.recorder).stack.bytes();
        let pool = lock(&self.pool);
        Usage { used: pool.used(), reserved: pool.reserved(), slabs: pool.slabs(), stack }
    }
}
