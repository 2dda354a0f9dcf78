//! The memory of one storage, and copies between it and the host.

use std::any::Any;
use std::sync::Arc;

use super::context::Mapping;
use super::fault::{self, Check};
use super::fork::Unforked;
use super::pool::Extent;
use super::{Gpu, error};
use crate::backend::{Activity, Contents, Label, Life, Memory, Pending, Remote, lock};
use crate::ir::Result;
use crate::plan::{ALIGNMENT, Runs};

/// The bits of an address that hold the place within the slab.
const PLACE_BITS: u32 = 32;
/// The most in one upload buffer.
const UPLOAD_BYTES: usize = 8 << 20;
/// A fill repeats a pattern of at most this size.
const PATTERN_BYTES: u64 = 1 << 20;

/// A range of a slab. Dropping it frees it at once: whatever uses the range next is queued after
/// all work that is already recorded.
pub(crate) struct Block {
    gpu: Arc<Gpu>,
    pub buffer: wgpu::Buffer,
    extent: Extent,
}

impl Block {
    pub(super) fn new(gpu: Arc<Gpu>, bytes: u64, life: Life) -> Result<Self> {
        gpu.context.check()?;
        let limit = gpu.context.limits.max_buffer_size.min(ALIGNMENT << PLACE_BITS);
        if bytes > limit {
            return Err(error::buffer_too_large(bytes, limit));
        }
        let create_slab = |size| gpu.context.storage_buffer("slab", size);
        let (buffer, extent) = lock(&gpu.pool).allocate(bytes, life, create_slab)?;
        Ok(Self { gpu, buffer, extent })
    }

    pub(super) fn of(memory: &dyn Memory) -> &Self {
        (memory as &dyn Any).downcast_ref().expect("all slots are of this backend")
    }

    pub fn offset(&self) -> u64 {
        self.extent.bytes.start
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if !self.gpu.pool.is_inherited() {
            lock(&self.gpu.pool).free(&self.extent);
        }
    }
}

impl Memory for Block {
    fn address(&self) -> u64 {
        (self.extent.slab << PLACE_BITS) | (self.offset() / ALIGNMENT)
    }

    fn slab(&self) -> Option<u64> {
        (self.buffer.size() <= self.gpu.target.binding_bytes).then_some(self.extent.slab)
    }

    fn fill(&self, word: u64) -> Result<()> {
        let (context, size) = (&self.gpu.context, self.extent.bytes.end - self.offset());
        let label = Label::kernel("(fill)", size);
        if word == 0 {
            return self.gpu.record()?.encode(context, label, |encoder| {
                encoder.clear_buffer(&self.buffer, self.offset(), Some(size));
            });
        }
        let words = vec![word; size.min(PATTERN_BYTES) as usize / size_of::<u64>()];
        let pattern = context.upload_buffer(bytemuck::cast_slice(&words))?;
        let mut recorder = self.gpu.record()?;
        recorder.encode(context, label, |encoder| {
            for at in (0..size).step_by(PATTERN_BYTES as usize) {
                let bytes = PATTERN_BYTES.min(size - at);
                encoder.copy_buffer_to_buffer(&pattern, 0, &self.buffer, self.offset() + at, bytes);
            }
        })?;
        recorder.count_upload(context, pattern.size())
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Remote(self)
    }
}

impl Remote for Block {
    fn write(&self, runs: Runs, bytes: &[u8]) -> Result<()> {
        let (context, mut recorder) = (&self.gpu.context, self.gpu.record()?);
        let (mut runs, mut run) = (runs.iter(), 0..0);
        for chunk in bytes.chunks(UPLOAD_BYTES) {
            let staging = Label::new(Activity::Upload, "stage", 0);
            let source = self.gpu.journal.time(staging, || context.upload_buffer(chunk))?;
            let size = source.size();
            recorder.encode(context, Label::new(Activity::Upload, "upload", size), |encoder| {
                let mut from = 0;
                while from < size {
                    if run.is_empty() {
                        run = runs.next().expect("the runs are as long as the data");
                    }
                    let bytes = (run.end - run.start).min(size - from);
                    let to = self.offset() + run.start;
                    encoder.copy_buffer_to_buffer(&source, from, &self.buffer, to, bytes);
                    from += bytes;
                    run.start += bytes;
                }
            })?;
            recorder.count_upload(context, size)?;
        }
        Ok(())
    }

    fn read(&self, runs: Runs) -> Result<Box<dyn Pending>> {
        let (context, mut recorder) = (&self.gpu.context, self.gpu.recorder()?);
        let target = context.download_buffer(runs.bytes())?;
        let label = Label::new(Activity::Download, "download", runs.bytes());
        let data = recorder.encode(context, label, |encoder| {
            for (run, number) in runs.iter().zip(0..) {
                let (from, to) = (self.offset() + run.start, number * runs.length);
                encoder.copy_buffer_to_buffer(&self.buffer, from, &target, to, runs.length);
            }
            Mapping::after(encoder, target)
        })?;
        let (submission, checks) = recorder.submit_checked(context)?;
        Ok(Box::new(Unforked::new(Readback { gpu: self.gpu.clone(), checks, data, submission })))
    }
}

/// Bytes that are on their way to the host, with the faults that would make them wrong.
struct Readback {
    gpu: Arc<Gpu>,
    checks: Vec<Arc<Check>>,
    data: Mapping,
    submission: wgpu::SubmissionIndex,
}

impl Pending for Unforked<Readback> {
    fn is_ready(&self) -> bool {
        let has_failed = self.gpu.context.poll(wgpu::PollType::Poll).is_err();
        has_failed || self.data.is_ready() && self.checks.iter().all(|check| check.is_ready())
    }

    fn wait(self: Box<Self>, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.gpu.context.wait(self.submission.clone())?;
        fault::report(&self.checks, &self.gpu.faults)?;
        take(&self.data.view()?);
        Ok(())
    }
}
