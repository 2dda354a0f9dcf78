//! The memory of one storage.

use std::sync::Arc;

use super::pool::Extent;
use super::{Error, Gpu, Result, lock};
use crate::plan::ALIGNMENT;

/// The bits of an [address](Block::address) that hold the place within the slab.
const PLACE_BITS: u32 = 32;

/// A range of a slab. Dropping it frees it at once: whatever uses the range next is queued after
/// all work that is already recorded.
pub(crate) struct Block {
    pub(super) gpu: Arc<Gpu>,
    pub buffer: wgpu::Buffer,
    extent: Extent,
}

impl Gpu {
    pub fn allocate(self: &Arc<Self>, bytes: u64) -> Result<Block> {
        self.context.check()?;
        let limit = self.context.limits.max_buffer_size.min(ALIGNMENT << PLACE_BITS);
        if bytes > limit {
            return Err(Error::TooLarge { bytes, limit });
        }
        let create_slab = |size| self.context.storage_buffer("slab", size);
        let (buffer, extent) = lock(&self.pool).allocate(bytes, create_slab)?;
        Ok(Block { gpu: self.clone(), buffer, extent })
    }
}

impl Block {
    pub fn offset(&self) -> u64 {
        self.extent.bytes.start
    }

    pub(super) fn size(&self) -> u64 {
        self.extent.bytes.end - self.extent.bytes.start
    }

    /// A number that no other block alive has, and that a block at the same place has again.
    pub fn address(&self) -> u64 {
        (self.extent.slab << PLACE_BITS) | (self.offset() / ALIGNMENT)
    }

    /// The slab, if one binding can span all its blocks.
    pub fn shareable_slab(&self) -> Option<u64> {
        (self.buffer.size() <= self.gpu.target.binding_bytes).then_some(self.extent.slab)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        lock(&self.gpu.pool).free(&self.extent);
    }
}
