//! The memory for temporaries, which all stencils share. It holds nothing between calls.

use super::{Context, Recorder, Result};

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
}

impl Recorder {
    /// Grows the segments of the stack to at least `sizes`.
    pub fn reserve_stack(&mut self, context: &Context, sizes: &[u64]) -> Result<()> {
        let count = self.stack.segments.len().max(sizes.len());
        self.stack.segments.resize(count, None);
        for (index, &size) in sizes.iter().enumerate() {
            let segment = &mut self.stack.segments[index];
            if let Some(small) = segment.take_if(|buffer| buffer.size() < size) {
                // The old segment goes first, so that the device need not hold both.
                self.stack.generation += 1;
                let submission = self.submit(context)?;
                small.destroy();
                context.wait(submission)?;
            }
            if self.stack.segments[index].is_none() {
                self.stack.segments[index] = Some(context.storage_buffer("stack", size)?);
            }
        }
        Ok(())
    }
}
