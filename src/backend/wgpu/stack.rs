//! The memory for temporaries, which all stencils share. It holds nothing between calls.

use super::context::Context;
use super::expanse::Expanse;
use crate::ir::Result;

#[derive(Default)]
pub(super) struct Stack {
    segments: Vec<Option<Expanse>>,
    /// For the copies of one dispatch, by their place in it.
    bridges: Vec<wgpu::Buffer>,
    /// Changes whenever a segment goes, and with it every bind group that holds one.
    pub generation: u64,
}

impl Stack {
    pub fn segment(&self, index: usize) -> &Expanse {
        self.segments[index].as_ref().expect("the stack is reserved before binding")
    }

    pub fn bytes(&self) -> u64 {
        let bridges = self.bridges.iter().map(wgpu::Buffer::size);
        self.segments.iter().flatten().map(Expanse::size).chain(bridges).sum()
    }

    /// Nothing recorded may be waiting to be submitted.
    pub fn release(&mut self) {
        for segment in self.segments.drain(..).flatten() {
            segment.destroy();
        }
        self.bridges.clear();
        self.generation += 1;
    }

    /// The bridge with this `index`, which is at most the number so far, and so many `bytes`.
    pub fn bridge(&mut self, context: &Context, index: usize, bytes: u64) -> Result<wgpu::Buffer> {
        if self.bridges.get(index).is_none_or(|bridge| bridge.size() < bytes) {
            let size = bytes.next_power_of_two().min(context.buffer_bytes());
            let old = index..self.bridges.len().min(index + 1);
            self.bridges.splice(old, [context.storage_buffer("bridge", size)?]);
        }
        Ok(self.bridges[index].clone())
    }

    /// Takes out the segments that are smaller than `sizes`.
    pub fn outgrown(&mut self, sizes: &[u64]) -> Vec<Expanse> {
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
                *segment = Some(Expanse::new(context, "stack", size)?);
            }
        }
        Ok(())
    }
}
