//! Proof that the device has done all its work, for a driver that can drop some without a word.
//!
//! wgpu takes Metal's aborted command buffers for finished ones, and gives each pass a command
//! buffer of its own, as it does the copies between two passes. So a number goes through all of
//! them: the copies end by forwarding it, and a pass ends by raising it. Once one has been dropped,
//! it never catches up with the host's.

use super::context::{Context, Entry, STORAGE};
use crate::ir::Result;
use crate::plan::ALIGNMENT;

pub(super) const BLOCK_BYTES: usize = 16;

pub(super) struct Receipts {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    forwarded: wgpu::Buffer,
    /// The number of the last pass that is signed for, on the device and as it should be.
    pub signed: wgpu::Buffer,
    pub passes: u32,
}

impl Receipts {
    pub fn new(
        context: &Context,
        (pipeline, layout): (wgpu::ComputePipeline, wgpu::BindGroupLayout),
        parameters: Entry,
    ) -> Result<Self> {
        let word = |label| context.buffer(label, ALIGNMENT, STORAGE);
        let (forwarded, signed) = (word("forwarded")?, word("signed")?);
        let entries =
            [parameters, (1, forwarded.clone(), 0..ALIGNMENT), (2, signed.clone(), 0..ALIGNMENT)];
        let bind_group = context.guarded(0, || context.bind_group(&layout, &entries))?;
        Ok(Self { pipeline, bind_group, forwarded, signed, passes: 0 })
    }

    /// Comes just before a pass.
    pub fn forward(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.signed, 0, &self.forwarded, 0, 4);
    }

    /// Comes last in `pass`, and adds its uniform block to `blocks`.
    pub fn sign(&mut self, pass: &mut wgpu::ComputePass, blocks: &mut Vec<u8>) {
        let start = blocks.len();
        self.passes = self.passes.wrapping_add(1);
        blocks.extend(self.passes.to_le_bytes());
        blocks.resize(start + ALIGNMENT as usize, 0);
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[start as u32]);
        pass.dispatch_workgroups(1, 1, 1);
    }
}
