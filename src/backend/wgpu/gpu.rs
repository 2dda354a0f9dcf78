//! One open device, and all that lives as long as it does.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::context::Context;
use super::fault::Codes;
use super::fork::{Claim, Unforked};
use super::passthrough::Passthrough;
use super::pipeline::Pipelines;
use super::pool::Pool;
use super::recorder::Recorder;
use super::{adapter, error};
use crate::backend::{Info, Journal, Label, lock};
use crate::ir::Result;
use crate::plan::{ALIGNMENT, Machine, Strategy, Target};

pub(crate) struct Gpu {
    pub(super) context: Context,
    pub(super) info: Info,
    pub target: Target,
    pub(super) journal: Journal,
    /// Whoever needs both locks takes this one first, and then the pool.
    recorder: Unforked<Mutex<Recorder>>,
    pub(super) pool: Unforked<Mutex<Pool<wgpu::Buffer>>>,
    pub(super) pipelines: Unforked<Pipelines>,
    pub(super) faults: Mutex<Codes>,
    /// So that the user hears once that `f64` is emulated.
    pub(super) has_emulated: AtomicBool,
    copy_bandwidth: OnceLock<f64>,
    /// Last, so that it outlives all objects of the driver.
    _claim: Unforked<Claim>,
}

impl Gpu {
    /// The `turn`-th of the best adapters, if there is any: with all it offers, or with only the
    /// `baseline` that every adapter has.
    pub fn open(
        baseline: bool,
        cache_dir: Option<&Path>,
        among: adapter::Adapters,
        turn: usize,
    ) -> Result<Option<Self>> {
        let _claim = Claim::new()?;
        let Some((device, queue)) = adapter::open(baseline, among, turn)? else { return Ok(None) };
        let mut gpu = Self::adopt(device.clone(), queue, cache_dir)?;
        if baseline {
            gpu.target = Target { ieee_comparisons: false, exact_division: false, ..gpu.target };
        }
        let broken = gpu.context.broken.clone();
        device.set_device_lost_callback(move |reason, message| {
            broken.get_or_init(|| error::lost(format!("{reason:?} {message}").trim()));
        });
        let broken = gpu.context.broken.clone();
        device.on_uncaptured_error(Arc::new(move |cause: wgpu::Error| {
            broken.get_or_init(|| error::driver(cause));
        }));
        Ok(Some(gpu))
    }

    /// Takes over a device, whose handlers for errors stay as they are.
    pub fn adopt(
        device: wgpu::Device,
        queue: wgpu::Queue,
        cache_dir: Option<&Path>,
    ) -> Result<Self> {
        let _claim = Claim::new()?;
        let passthrough = Passthrough::of(&device);
        let floats = passthrough.map(|passthrough| passthrough.floats).unwrap_or_default();
        let target =
            adapter::target(&device.adapter_info(), device.features(), &device.limits(), floats);
        let adapter = adapter::describe(&device.adapter_info(), target);
        let context = Context::new(device, queue);
        let info = Info {
            name: adapter.name.clone(),
            threads: None,
            identity: format!(
                "{}, {}, {}, {target:?}",
                adapter.name, adapter.backend, adapter.driver
            ),
            adapter: Some(adapter),
            strategies: Strategy::candidates(&target),
            pads_rows: true,
            separate_fields: target.separate_fields(),
            // A binding starts at an aligned byte, up to that much before what it is for.
            row_bytes: target.binding_bytes - ALIGNMENT,
            has_timestamps: Some(context.has_timestamps()),
        };
        let largest_slab = target.binding_bytes.min(context.limits.max_buffer_size);
        Ok(Self {
            pipelines: Unforked::new(Pipelines::new(&context, passthrough, cache_dir)?),
            recorder: Unforked::new(Mutex::new(Recorder::new(&context)?)),
            pool: Unforked::new(Mutex::new(Pool::new(largest_slab))),
            context,
            info,
            target,
            journal: Journal::default(),
            faults: Mutex::default(),
            has_emulated: AtomicBool::default(),
            copy_bandwidth: OnceLock::new(),
            _claim,
        })
    }

    pub fn handles(&self) -> (&wgpu::Device, &wgpu::Queue) {
        (&self.context.device, &self.context.queue)
    }

    /// Fails if the device can no longer be used.
    pub(super) fn recorder(&self) -> Result<MutexGuard<'_, Recorder>> {
        self.context.check()?;
        Ok(lock(&self.recorder))
    }

    /// The recorder, for one more operation.
    pub(super) fn record(&self) -> Result<MutexGuard<'_, Recorder>> {
        let mut recorder = self.recorder()?;
        recorder.cut(&self.context)?;
        Ok(recorder)
    }

    /// Keeps the batch open for as long as the result lives.
    pub(super) fn hold(&self) -> Result<Hold<'_>> {
        self.record()?.holds += 1;
        Ok(Hold(self))
    }

    /// The fastest of a few copies between two buffers. It is measured once.
    pub(super) fn measure_copy(&self) -> Result<f64> {
        const COPIES: usize = 4;
        // Well above the size of the last cache.
        let bytes: u64 =
            if self.target.machine == Machine::SoftwareDriver { 64 << 20 } else { 256 << 20 };
        let bytes = bytes.min(self.context.limits.max_buffer_size);

        let (context, mut recorder) = (&self.context, self.recorder()?);
        if let Some(&known) = self.copy_bandwidth.get() {
            return Ok(known);
        }
        let from = context.storage_buffer("bandwidth", bytes)?;
        let to = context.storage_buffer("bandwidth", bytes)?;
        recorder.start_timer(context)?;
        for _ in 0..COPIES {
            recorder.encode(context, Label::kernel("copy", 2 * bytes), |encoder| {
                encoder.copy_buffer_to_buffer(&from, 0, &to, 0, bytes);
            })?;
        }
        let copies = recorder.stop_timer(context)?;
        let fastest = copies.iter().map(|copy| copy.duration).min().unwrap_or_default();
        Ok(*self.copy_bandwidth.get_or_init(|| 2.0 * bytes as f64 / fastest.as_secs_f64()))
    }
}

pub(super) struct Hold<'a>(&'a Gpu);

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        lock(&self.0.recorder).holds -= 1;
    }
}
