//! Moves bytes between the host and blocks, in program order.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Block, Error, Gpu, Result, lock};

/// Above this, an upload is submitted and awaited, so that its staging memory is freed.
const LARGE_UPLOAD_BYTES: usize = 8 << 20;

/// Bytes that are on their way to the host, with the fault word as it was at that time.
pub(crate) struct Readback {
    gpu: Arc<Gpu>,
    fault: Mapping,
    data: Option<Mapping>,
    submission: wgpu::SubmissionIndex,
}

struct Mapping {
    buffer: wgpu::Buffer,
    outcome: Arc<OnceLock<std::result::Result<(), wgpu::BufferAsyncError>>>,
}

impl Mapping {
    fn start(buffer: wgpu::Buffer) -> Self {
        let outcome = Arc::new(OnceLock::new());
        let slot = outcome.clone();
        buffer.map_async(wgpu::MapMode::Read, .., move |result| drop(slot.set(result)));
        Self { buffer, outcome }
    }

    fn view(&self) -> Result<wgpu::BufferView> {
        // Another thread's poll may be about to run the callback.
        let mapped = self.outcome.wait().clone().map_err(|error| error.to_string());
        mapped
            .and_then(|()| self.buffer.get_mapped_range(..).map_err(|error| error.to_string()))
            .map_err(Error::Lost)
    }
}

impl Block {
    /// Writes `data` to `runs` of this block, one after the other.
    pub fn write(&self, runs: impl Iterator<Item = Range<u64>>, mut data: &[u8]) -> Result<()> {
        let (context, mut recorder, bytes) =
            (&self.gpu.context, lock(&self.gpu.recorder), data.len());
        // An upload overtakes whatever is recorded and not yet submitted.
        if recorder.has_work() {
            recorder.submit(context)?;
        }
        context.guarded(bytes as u64, || {
            for run in runs {
                let (part, rest) = data.split_at((run.end - run.start) as usize);
                context.queue.write_buffer(&self.buffer, self.offset() + run.start, part);
                data = rest;
            }
        })?;
        let submission = recorder.submit(context)?;
        if bytes >= LARGE_UPLOAD_BYTES { context.wait(submission) } else { Ok(()) }
    }

    /// Starts to read `runs` of this block, one after the other.
    pub fn read(&self, runs: impl Iterator<Item = Range<u64>> + Clone) -> Result<Readback> {
        let bytes = runs.clone().map(|run| run.end - run.start).sum();
        self.gpu.read_back(bytes, |encoder, staging| {
            runs.fold(0, |at, run| {
                encoder.copy_buffer_to_buffer(
                    &self.buffer,
                    self.offset() + run.start,
                    staging,
                    at,
                    run.end - run.start,
                );
                at + run.end - run.start
            });
        })
    }
}

impl Gpu {
    fn read_back(
        self: &Arc<Self>,
        bytes: u64,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Readback> {
        let staging = |size| {
            self.context.buffer(
                "readback",
                size,
                wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
            )
        };
        let (fault, data) = (staging(4)?, (bytes > 0).then(|| staging(bytes)).transpose()?);
        let mut recorder = lock(&self.recorder);
        let word = recorder.fault.clone();
        recorder.encode(&self.context, |encoder| {
            encoder.copy_buffer_to_buffer(&word, 0, &fault, 0, 4);
            data.iter().zip([copy]).for_each(|(data, copy)| copy(encoder, data));
        })?;
        let submission = recorder.submit(&self.context)?;
        let (fault, data) =
            self.context.guarded(bytes, || (Mapping::start(fault), data.map(Mapping::start)))?;
        Ok(Readback { gpu: self.clone(), fault, data, submission })
    }

    /// Waits for all work so far, and reports a fault in it.
    pub fn synchronize(self: &Arc<Self>) -> Result<()> {
        self.read_back(0, |_, _| {})?.wait(|_| {})
    }
}

impl Readback {
    pub fn is_ready(&self) -> bool {
        let failed = self.gpu.context.device.poll(wgpu::PollType::Poll).is_err()
            || self.gpu.context.check().is_err();
        failed
            || self.data.iter().chain([&self.fault]).all(|mapping| mapping.outcome.get().is_some())
    }

    /// Waits for the bytes and hands them to `take`.
    pub fn wait<T>(self, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let Self { gpu, fault, data, submission } = self;
        gpu.context.wait(submission)?;
        let code: u32 = bytemuck::pod_read_unaligned(&fault.view()?);
        if let Some(index) = code.checked_sub(1) {
            let mut recorder = lock(&gpu.recorder);
            let word = recorder.fault.clone();
            recorder.encode(&gpu.context, |encoder| encoder.clear_buffer(&word, 0, None))?;
            let report = lock(&gpu.faults).get(index as usize).cloned();
            return Err(report.map_or_else(
                || Error::Driver(format!("a kernel reported the unknown fault {code}")),
                Error::Fault,
            ));
        }
        let view = data.as_ref().map(Mapping::view).transpose()?;
        Ok(take(view.as_deref().unwrap_or_default()))
    }
}
