//! One open device, and all that lives as long as it does.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::adapter::{self, Choice};
use super::context::Context;
use super::expanse::Expanse;
use super::fault::Codes;
use super::fork::{Claim, Unforked};
use super::passthrough::Passthrough;
use super::pipeline::Pipelines;
use super::pool::Pool;
use super::receipts::{BLOCK_BYTES, Receipts};
use super::recorder::Recorder;
use super::{error, probe};
use crate::backend::{Info, Journal, Label, lock};
use crate::ir::Result;
use crate::plan::{ALIGNMENT, Machine, Strategy, Target};
use crate::shader::routine;

pub(crate) struct Gpu {
    pub(super) context: Context,
    pub(super) info: Info,
    pub target: Target,
    pub(super) journal: Journal,
    /// Whoever needs both locks takes this one first, and then the pool.
    recorder: Unforked<Mutex<Recorder>>,
    pub(super) pool: Unforked<Mutex<Pool<Expanse>>>,
    pub(super) pipelines: Unforked<Pipelines>,
    pub(super) faults: Mutex<Codes>,
    /// So that the user hears once that `f64` is emulated.
    pub(super) has_emulated: AtomicBool,
    copy_bandwidth: OnceLock<f64>,
    /// Last, so that it outlives all objects of the driver.
    _claim: Unforked<Claim>,
}

impl Gpu {
    /// The adapter of `choice`, if there is one: with all it offers, or with only the `baseline`
    /// that every adapter has.
    pub fn open(baseline: bool, cache_dir: Option<&Path>, choice: Choice) -> Result<Option<Self>> {
        let _claim = Claim::new()?;
        let Some((index, device, queue)) = adapter::open(baseline, choice)? else {
            return Ok(None);
        };
        let gpu = Self::new((device.clone(), queue), cache_dir, baseline, Some(index))?;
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
        Self::new((device, queue), cache_dir, false, None)
    }

    fn new(
        (device, queue): (wgpu::Device, wgpu::Queue),
        cache_dir: Option<&Path>,
        baseline: bool,
        index: Option<usize>,
    ) -> Result<Self> {
        let _claim = Claim::new()?;
        let passthrough = Passthrough::of(&device);
        let floats = passthrough.map(|passthrough| passthrough.floats).unwrap_or_default();
        let about = device.adapter_info();
        let mut target = adapter::target(&about, device.features(), &device.limits(), floats);
        if baseline {
            let (ieee_comparisons, exact_division) = (false, false);
            target = Target { ieee_comparisons, exact_division, binds_apart: true, ..target };
        }
        let context = Context::new(device, queue);
        let pipelines = Pipelines::new(&context, passthrough, cache_dir)?;
        let mut recorder = Recorder::new(&context, &target)?;
        // Other compilers may fuse one `fma` and split the next.
        let is_metal = about.backend == wgpu::Backend::Metal;
        if (passthrough.is_some() || is_metal) && !target.exact_division {
            target.fuses = probe::fuses(&context, &pipelines, &mut recorder, target.native_f64)?;
        }

        let adapter = adapter::describe(&about, target, index);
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
            binds_apart: target.binds_apart,
            // A binding starts at an aligned byte, up to that much before what it is for.
            row_bytes: target.binding_bytes - ALIGNMENT,
            has_timestamps: Some(context.has_timestamps()),
        };
        let gpu = Self {
            pipelines: Unforked::new(pipelines),
            recorder: Unforked::new(Mutex::new(recorder)),
            pool: Unforked::new(Mutex::new(Pool::new(target.binding_bytes, target.buffer_bytes))),
            context,
            info,
            target,
            journal: Journal::default(),
            faults: Mutex::default(),
            has_emulated: AtomicBool::default(),
            copy_bandwidth: OnceLock::new(),
            _claim,
        };
        if is_metal {
            gpu.demand_receipts()?;
        }
        Ok(gpu)
    }

    /// From now on, work that the driver drops is an error.
    pub(super) fn demand_receipts(&self) -> Result<()> {
        let (device, mut recorder) = ((&self.context, &self.journal), self.recorder()?);
        let pipeline = self.pipelines.of_routine(device, routine::SIGN, BLOCK_BYTES as u64)?;
        let parameters = recorder.parameters(BLOCK_BYTES);
        recorder.receipts = Some(Receipts::new(&self.context, pipeline, parameters)?);
        Ok(())
    }

    /// Has a software driver divide as hardware must, with `fma` if that is fused, and says if it is.
    #[cfg(test)]
    pub fn distrust_division(&mut self, with_fma: bool) -> Result<bool> {
        let (mut recorder, native_f64) = (lock(&self.recorder), self.target.native_f64);
        self.target.exact_division = false;
        self.target.fuses =
            with_fma && probe::fuses(&self.context, &self.pipelines, &mut recorder, native_f64)?;
        Ok(self.target.fuses)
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
