//! The memory for temporaries, which all stencils share. It holds nothing between calls.

use super::context::Context;
use crate::ir::Result;

#[derive(Default)]
pub(super) struct Stack {
    segments: Vec<Option<wgpu::Buffer>>,
    /// Changes whenever a segment goes, and with it every bind group that holds one.
    pub generation: u64,
}

impl Stack {
    pub fn segment(&self, index: usize) -> &wgpu::Buffer {
        self.segments[index].as_ref().expect("the stack is reserved before binding")
    }

    pub fn bytes(&self) -> u64 {
        self.segments.iter().flatten().map(wgpu::Buffer::size).sum()
    }

    /// Nothing recorded may be waiting to be submitted.
    pub fn release(&mut self) {
        for segment in self.segments.drain(..).flatten() {
            segment.destroy();
        }
        self.generation += 1;
    }

    /// Takes out the segments that are smaller than `sizes`.
    pub fn outgrown(&mut self, sizes: &[u64]) -> Vec<wgpu::Buffer> {
        let segments = self.segments.iter_mut().zip(sizes);
        let small: Vec<_> = segments
            .filter_map(|(segment, &size)| segment.take_if(|old| old.size() < size))
            .collect();
        self.generation += small.len() as u64;
        small
    }

    /// Creates the segments that are missing.
    pub fn complete(&mut self, context: &Context, sizes: &[u64]) -> Result<()> {
        self.segments.resize(self.segments.len().max(sizes.len()), None);
        for (segment, &size) in self.segments.iter_mut().zip(sizes) {
            if segment.is_none() {
                *segment = Some(context.storage_buffer("stack", size)?);
            }
        }
        Ok(())
    }
}
