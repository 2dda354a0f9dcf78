//! Moves bytes between the host and blocks, in program order.
//!
//! `runs` are always ranges of bytes of a block. The host has them one after the other.

use std::ops::Range;
use std::sync::Arc;

use super::context::Mapping;
use super::fault::Check;
use super::{Activity, Block, Gpu, Label, Recorder, Result, lock};

/// The most in one upload buffer.
const UPLOAD_BYTES: usize = 8 << 20;
/// A fill repeats a pattern of at most this size.
const PATTERN_BYTES: u64 = 1 << 20;

/// Bytes that are on their way to the host, with the faults that would make them wrong.
pub(crate) struct Readback {
    gpu: Arc<Gpu>,
    checks: Vec<Arc<Check>>,
    data: Mapping,
    submission: wgpu::SubmissionIndex,
}

impl Block {
    /// Repeats `word` all over the block.
    pub fn fill(&self, word: u64) -> Result<()> {
        let (context, size) = (&self.gpu.context, self.size());
        let label = Label::kernel("(fill)", size);
        if word == 0 {
            return lock(&self.gpu.recorder).encode(context, label, |encoder| {
                encoder.clear_buffer(&self.buffer, self.offset(), Some(size));
            });
        }
        let words = vec![word; size.min(PATTERN_BYTES) as usize / size_of::<u64>()];
        let pattern = context.upload_buffer(bytemuck::cast_slice(&words))?;
        let mut recorder = lock(&self.gpu.recorder);
        recorder.encode(context, label, |encoder| {
            for at in (0..size).step_by(PATTERN_BYTES as usize) {
                let bytes = PATTERN_BYTES.min(size - at);
                encoder.copy_buffer_to_buffer(&pattern, 0, &self.buffer, self.offset() + at, bytes);
            }
        })?;
        recorder.count_upload(context, pattern.size())
    }

    pub fn write(&self, runs: impl Iterator<Item = Range<u64>>, data: &[u8]) -> Result<()> {
        self.upload(&mut lock(&self.gpu.recorder), runs, data)
    }

    /// Starts to read `runs`, which are not empty.
    pub fn read(&self, runs: impl Iterator<Item = Range<u64>> + Clone) -> Result<Readback> {
        let (context, mut recorder) = (&self.gpu.context, lock(&self.gpu.recorder));
        let data = self.download(&mut recorder, runs)?;
        let checks = recorder.check_faults(context)?;
        let submission = recorder.submit(context)?;
        Ok(Readback { gpu: self.gpu.clone(), checks, data, submission })
    }

    /// Reads `runs`, lets `change` at them and writes them back. No other thread's work comes
    /// between, for that would be undone.
    pub fn update<T: bytemuck::Pod>(
        &self,
        runs: impl Iterator<Item = Range<u64>> + Clone,
        elements: &mut [T],
        change: impl FnOnce(&mut [T]),
    ) -> Result<()> {
        let (context, mut recorder) = (&self.gpu.context, lock(&self.gpu.recorder));
        let old = self.download(&mut recorder, runs.clone())?;
        context.wait(recorder.submit(context)?)?;
        bytemuck::cast_slice_mut(elements).copy_from_slice(&old.view()?);
        change(elements);
        self.upload(&mut recorder, runs, bytemuck::cast_slice(elements))
    }

    fn upload(
        &self,
        recorder: &mut Recorder,
        mut runs: impl Iterator<Item = Range<u64>>,
        data: &[u8],
    ) -> Result<()> {
        let (context, mut run) = (&self.gpu.context, 0..0);
        for chunk in data.chunks(UPLOAD_BYTES) {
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

    fn download(
        &self,
        recorder: &mut Recorder,
        runs: impl Iterator<Item = Range<u64>> + Clone,
    ) -> Result<Mapping> {
        let context = &self.gpu.context;
        let size = runs.clone().map(|run| run.end - run.start).sum();
        let target = context.download_buffer(size)?;
        recorder.encode(context, Label::new(Activity::Download, "download", size), |encoder| {
            let mut to = 0;
            for run in runs {
                let (from, bytes) = (self.offset() + run.start, run.end - run.start);
                encoder.copy_buffer_to_buffer(&self.buffer, from, &target, to, bytes);
                to += bytes;
            }
            Mapping::after(encoder, target)
        })
    }
}

impl Gpu {
    /// Waits for all work so far, and reports a fault in it.
    pub fn synchronize(&self) -> Result<()> {
        let mut recorder = lock(&self.recorder);
        let checks = recorder.check_faults(&self.context)?;
        let submission = recorder.submit(&self.context)?;
        drop(recorder);
        self.context.wait(submission)?;
        self.report_faults(&checks)
    }
}

impl Readback {
    pub fn is_ready(&self) -> bool {
        let has_failed = self.gpu.context.poll(wgpu::PollType::Poll).is_err();
        has_failed || self.data.is_ready() && self.checks.iter().all(|check| check.is_ready())
    }

    /// Waits for the bytes and hands them to `take`.
    pub fn wait<T>(self, take: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.gpu.context.wait(self.submission)?;
        self.gpu.report_faults(&self.checks)?;
        let bytes = self.data.view()?;
        Ok(self.gpu.journal.time(Label::new(Activity::Download, "unpack", 0), || take(&bytes)))
    }
}
