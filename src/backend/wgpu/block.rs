//! The memory of one storage, and copies between it and the host.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::context::Mapping;
use super::fault::{self, Check};
use super::fork::Unforked;
use super::pool::Extent;
use super::staging::PIECE_BYTES;
use super::{Gpu, error};
use crate::backend::{Activity, Contents, Label, Life, Memory, Pending, Remote, lock};
use crate::ir::Result;
use crate::plan::ALIGNMENT;

/// The bits of an address that hold the place within the slab.
const PLACE_BITS: u32 = 32;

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

    pub(super) fn slab_id(&self) -> u64 {
        self.extent.slab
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
        let words = vec![word; PIECE_BYTES.min(size as usize) / size_of::<u64>()];
        let (device, pattern) = ((context, &self.gpu.journal), bytemuck::cast_slice(&words));
        self.gpu.record()?.upload(device, label, pattern, |encoder, source, from| {
            for at in (0..size).step_by(PIECE_BYTES) {
                let bytes = (size - at).min(PIECE_BYTES as u64);
                encoder.copy_buffer_to_buffer(
                    source,
                    from,
                    &self.buffer,
                    self.offset() + at,
                    bytes,
                );
            }
        })
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Remote(self)
    }
}

impl Remote for Block {
    fn write(&self, start: u64, bytes: &[u8]) -> Result<()> {
        let (device, mut recorder) = ((&self.gpu.context, &self.gpu.journal), self.gpu.record()?);
        let places = (self.offset() + start..).step_by(PIECE_BYTES);
        for (piece, to) in bytes.chunks(PIECE_BYTES).zip(places) {
            let size = piece.len() as u64;
            let label = Label::new(Activity::Upload, "upload", size);
            recorder.upload(device, label, piece, |encoder, source, from| {
                encoder.copy_buffer_to_buffer(source, from, &self.buffer, to, size);
            })?;
        }
        Ok(())
    }

    fn read(&self, bytes: Range<u64>) -> Result<Box<dyn Pending>> {
        let (context, mut recorder) = (&self.gpu.context, self.gpu.recorder()?);
        let (from, size) = (self.offset() + bytes.start, bytes.end - bytes.start);
        let target = context.download_buffer(size)?;
        let label = Label::new(Activity::Download, "download", size);
        let data = recorder.encode(context, label, |encoder| {
            encoder.copy_buffer_to_buffer(&self.buffer, from, &target, 0, size);
            Mapping::after(context, encoder, target, size)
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
