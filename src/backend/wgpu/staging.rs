//! The buffers that uploads pass through. Each serves one batch after another.
//!
//! wgpu's `StagingBelt` does the same, but panics if the device is lost or out of memory.

use std::sync::{Arc, Mutex};

use super::context::Context;
use crate::backend::lock;
use crate::ir::Result;

/// The size of every buffer, and so the most in one piece.
pub(super) const PIECE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Uploads {
    /// Those of the open batch, and how much of the last is taken.
    filling: Vec<wgpu::Buffer>,
    taken: u64,
    /// Those that are mapped again.
    idle: Arc<Mutex<Vec<wgpu::Buffer>>>,
}

impl Uploads {
    /// A buffer from which the open batch can copy `piece`, and where that starts.
    pub fn stage(&mut self, context: &Context, piece: &[u8]) -> Result<(wgpu::Buffer, u64)> {
        let bytes = piece.len() as u64;
        if self.filling.is_empty() || self.taken + bytes > PIECE_BYTES as u64 {
            let idle = lock(&self.idle).pop();
            self.filling.push(idle.map_or_else(|| context.upload_buffer(PIECE_BYTES as u64), Ok)?);
            self.taken = 0;
        }
        let (buffer, start) = (&self.filling[self.filling.len() - 1], self.taken);
        context.write_mapped(buffer, start, piece)?;
        self.taken = (start + bytes).next_multiple_of(wgpu::MAP_ALIGNMENT);
        Ok((buffer.clone(), start))
    }

    /// Hands the buffers to the batch of `encoder`, which gives them back when it has finished.
    pub fn close(&mut self, encoder: &wgpu::CommandEncoder) {
        for buffer in self.filling.drain(..) {
            buffer.unmap();
            let (idle, returning) = (Arc::downgrade(&self.idle), buffer.clone());
            encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Write, .., move |outcome| {
                if let (Ok(()), Some(idle)) = (outcome, idle.upgrade()) {
                    lock(&idle).push(returning);
                }
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Block, Choice, Gpu};
    use super::*;
    use crate::backend::{Life, Remote};

    #[test]
    fn one_buffer_each_way_serves_many_transfers() -> Result<()> {
        let gpu = Arc::new(
            Gpu::open(false, None, Choice::Any { turn: 0 })?.expect("there is an adapter"),
        );
        let block = Block::new(gpu.clone(), 4096, Life::Lasting)?;
        let round_trip = |byte: u8| {
            (0..4).try_for_each(|part| block.write(part * 1000, &[byte; 1000]))?;
            block.read(0..4000)?.wait(&mut |bytes| assert_eq!(bytes, [byte; 4000]))?;
            let uploads = lock(&gpu.recorder()?.uploads.idle).clone();
            Ok([uploads, lock(&gpu.context.downloads).clone()])
        };
        let first: Result<_> = round_trip(0);
        let first = first?;
        assert_eq!(first.each_ref().map(Vec::len), [1, 1]);
        (1..5).try_for_each(|byte| round_trip(byte).map(|idle| assert_eq!(idle, first)))
    }
}
