//! The memory of one storage, and copies between it and the host.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use super::context::Mapping;
use super::expanse::Expanse;
use super::fault::{self, Check};
use super::fork::Unforked;
use super::pool::Extent;
use super::staging::PIECE_BYTES;
use super::{Gpu, error};
use crate::backend::{Activity, Contents, Label, Life, Memory, Pending, Remote, lock};
use crate::ir::{Error, Result};
use crate::plan::ALIGNMENT;

/// The bits of an address that hold the place within the slab.
const PLACE_BITS: u32 = 32;
/// As many of the widest elements as a stencil can index.
const INDEXED_BYTES: u64 = 8 << 31;

/// A range of a slab. Dropping it frees it at once: whatever uses the range next is queued after
/// all work that is already recorded.
pub(crate) struct Block {
    gpu: Arc<Gpu>,
    pub(super) memory: Expanse,
    extent: Extent,
}

impl Block {
    pub(super) fn new(gpu: Arc<Gpu>, bytes: u64, life: Life) -> Result<Self> {
        gpu.context.check()?;
        let limit = gpu.target.buffer_bytes.clamp(INDEXED_BYTES, ALIGNMENT << PLACE_BITS);
        if bytes > limit {
            return Err(error::too_large(bytes, limit));
        }
        let create_slab = |size| Expanse::new(&gpu.context, "slab", size);
        let (memory, extent) = lock(&gpu.pool).allocate(bytes, life, create_slab)?;
        Ok(Self { gpu, memory, extent })
    }

    pub(super) fn of(memory: &dyn Memory) -> &Self {
        (memory as &dyn Any).downcast_ref().expect("all slots are of this backend")
    }

    /// Its slab, unless that is several buffers.
    #[cfg(feature = "wgpu-31")]
    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        self.memory.only_buffer()
    }

    /// Where these `bytes` of it are in its slab.
    pub(super) fn within_slab(&self, bytes: Range<u64>) -> Range<u64> {
        self.offset() + bytes.start..self.offset() + bytes.end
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
        (self.memory.size() <= self.gpu.target.binding_bytes).then_some(self.extent.slab)
    }

    fn is_split(&self) -> bool {
        self.memory.only_buffer().is_none()
    }

    fn fill(&self, word: u64) -> Result<()> {
        let (context, size) = (&self.gpu.context, self.extent.bytes.end - self.offset());
        let label = Label::kernel("(fill)", size);
        if word == 0 {
            return self.gpu.record()?.encode(context, label, |encoder| {
                for piece in self.memory.pieces(self.extent.bytes.clone()) {
                    encoder.clear_buffer(piece.buffer, piece.bytes.start, Some(piece.len()));
                }
            });
        }
        let words = vec![word; PIECE_BYTES.min(size as usize) / size_of::<u64>()];
        let (device, pattern) = ((context, &self.gpu.journal), bytemuck::cast_slice(&words));
        self.gpu.record()?.upload(device, label, pattern, |encoder, source, from| {
            for at in (0..size).step_by(PIECE_BYTES) {
                let bytes = self.within_slab(at..size.min(at + PIECE_BYTES as u64));
                self.memory.copy_in(encoder, bytes, (source, from));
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
                self.memory.copy_in(encoder, to..to + size, (source, from));
            })?;
        }
        Ok(())
    }

    fn read(&self, bytes: Range<u64>) -> Result<Box<dyn Pending>> {
        let (context, mut recorder) = (&self.gpu.context, self.gpu.recorder()?);
        let mut data = Vec::new();
        for piece in self.memory.pieces(self.within_slab(bytes)) {
            let (size, target) = (piece.len(), context.download_buffer(piece.len())?);
            let label = Label::new(Activity::Download, "download", size);
            data.push(recorder.encode(context, label, |encoder| {
                encoder.copy_buffer_to_buffer(piece.buffer, piece.bytes.start, &target, 0, size);
                Mapping::after(context, encoder, target, size)
            })?);
        }
        let (submission, checks) = recorder.submit_checked(context)?;
        Ok(Box::new(Unforked::new(Readback { gpu: self.gpu.clone(), checks, data, submission })))
    }
}

/// Bytes that are on their way to the host, with the faults that would make them wrong.
struct Readback {
    gpu: Arc<Gpu>,
    checks: Vec<Arc<Check>>,
    /// From each buffer.
    data: Vec<Mapping>,
    submission: wgpu::SubmissionIndex,
}

impl Pending for Unforked<Readback> {
    fn is_ready(&self) -> bool {
        let has_failed = self.gpu.context.poll(wgpu::PollType::Poll).is_err();
        let has_arrived = self.data.iter().all(Mapping::is_ready);
        has_failed || has_arrived && self.checks.iter().all(|check| check.is_ready())
    }

    fn wait(self: Box<Self>, take: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.gpu.context.wait(self.submission.clone())?;
        fault::report(&self.checks, &self.gpu.context, &self.gpu.faults)?;
        let views = self.data.iter().map(Mapping::view).collect::<Result<Vec<_>>>()?;
        if let [only] = &views[..] {
            take(only);
            return Ok(());
        }
        let bytes: usize = views.iter().map(|view| view.len()).sum();
        let mut words = bytemuck::try_zeroed_vec::<u64>(bytes.div_ceil(size_of::<u64>()))
            .map_err(|()| Error::out_of_memory(bytes as u64))?;
        let (joined, mut at) = (&mut bytemuck::cast_slice_mut(&mut words)[..bytes], 0);
        for view in &views {
            joined[at..][..view.len()].copy_from_slice(view);
            at += view.len();
        }
        take(joined);
        Ok(())
    }
}
