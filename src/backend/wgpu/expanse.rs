//! Memory on the device, of any size.

use std::ops::Range;
use std::sync::Arc;

use super::context::Context;
use crate::ir::Result;

/// One buffer, or several if it exceeds the largest. Clones are handles to the same.
#[derive(Clone)]
pub(super) struct Expanse {
    /// All but the last have the same size.
    buffers: Arc<[wgpu::Buffer]>,
    size: u64,
}

/// Some bytes of an [`Expanse`] that are in one buffer.
pub(super) struct Piece<'a> {
    pub buffer: &'a wgpu::Buffer,
    /// In that buffer.
    pub bytes: Range<u64>,
    /// The bytes that are in the pieces before it.
    pub before: u64,
}

impl Piece<'_> {
    pub fn len(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }
}

impl Expanse {
    pub fn new(context: &Context, label: &str, size: u64) -> Result<Self> {
        let most = context.buffer_bytes();
        let buffer = |start| context.storage_buffer(label, most.min(size - start));
        let starts = (0..size.div_ceil(most)).map(|index| index * most);
        Ok(Self { buffers: starts.map(buffer).collect::<Result<_>>()?, size })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether it is the same memory.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.buffers, &other.buffers)
    }

    pub fn only_buffer(&self) -> Option<&wgpu::Buffer> {
        (self.buffers.len() == 1).then(|| &self.buffers[0])
    }

    pub fn pieces(&self, Range { start, end }: Range<u64>) -> impl Iterator<Item = Piece<'_>> {
        let each = self.buffers[0].size();
        let indices = if start < end { start / each..end.div_ceil(each) } else { 0..0 };
        indices.map(move |index| {
            let (base, first) = (index * each, start.max(index * each));
            let bytes = first - base..(end - base).min(each);
            Piece { buffer: &self.buffers[index as usize], bytes, before: first - start }
        })
    }

    /// Copies `bytes` of it to the byte `at` of `target`.
    pub fn copy_out(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        bytes: Range<u64>,
        (target, at): (&wgpu::Buffer, u64),
    ) {
        for piece in self.pieces(bytes) {
            let (from, to) = (piece.bytes.start, at + piece.before);
            encoder.copy_buffer_to_buffer(piece.buffer, from, target, to, piece.len());
        }
    }

    /// Copies to `bytes` of it from the byte `at` of `source`.
    pub fn copy_in(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        bytes: Range<u64>,
        (source, at): (&wgpu::Buffer, u64),
    ) {
        for piece in self.pieces(bytes) {
            let (from, to) = (at + piece.before, piece.bytes.start);
            encoder.copy_buffer_to_buffer(source, from, piece.buffer, to, piece.len());
        }
    }

    /// Nothing recorded may be waiting to be submitted.
    pub fn destroy(&self) {
        self.buffers.iter().for_each(wgpu::Buffer::destroy);
    }
}
