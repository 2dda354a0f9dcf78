//! Collects work in an open pass and submits it in batches.

use std::collections::VecDeque;

use super::{Context, Error, Result, STORAGE};
use crate::plan::ALIGNMENT;

/// Enough to spread the cost of a submission, few enough for the device to start soon.
const BATCH_COMMANDS: usize = 256;
/// The host waits when it is this far ahead, which keeps its memory flat.
const BATCHES_IN_FLIGHT: usize = 16;
const PARAMETER_BYTES: usize = 256 << 10;

pub(super) struct Recorder {
    /// Declared before the encoder, which must outlive it.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    commands: usize,
    /// While there are any, a batch may grow beyond its usual number of commands.
    pub holds: usize,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// The uniform blocks of this batch. One upload goes ahead of the batch, so one buffer serves all.
    blocks: Vec<u8>,
    pub parameters: wgpu::Buffer,
    /// The word in which kernels report faults.
    pub fault: wgpu::Buffer,
    /// The segments of the stack that all stencils share.
    pub stack: Vec<Option<wgpu::Buffer>>,
    /// Changes whenever a segment is replaced, and with it every bind group that holds one.
    pub stack_generation: u64,
}

impl Recorder {
    pub fn new(context: &Context) -> Result<Self> {
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        Ok(Self {
            pass: None,
            encoder: None,
            commands: 0,
            holds: 0,
            in_flight: VecDeque::with_capacity(BATCHES_IN_FLIGHT + 1),
            blocks: Vec::with_capacity(PARAMETER_BYTES),
            parameters: context.buffer("parameters", PARAMETER_BYTES as u64, usage)?,
            fault: context.buffer("fault", 4, STORAGE)?,
            stack: Vec::new(),
            stack_generation: 0,
        })
    }

    /// Submits the batch if it has no room for a command with `bytes` of parameters.
    fn make_room(&mut self, context: &Context, bytes: usize) -> Result<()> {
        let full = self.commands >= BATCH_COMMANDS && self.holds == 0;
        if full || self.blocks.len() + bytes > PARAMETER_BYTES {
            self.submit(context)?;
        }
        self.commands += 1;
        Ok(())
    }

    /// Adds a hold, after submitting the batch if it is full.
    pub fn hold(&mut self, context: &Context) -> Result<()> {
        if self.commands >= BATCH_COMMANDS {
            self.submit(context)?;
        }
        self.holds += 1;
        Ok(())
    }

    /// Records commands that cannot be in a compute pass.
    pub fn encode(
        &mut self,
        context: &Context,
        record: impl FnOnce(&mut wgpu::CommandEncoder),
    ) -> Result<()> {
        context.check()?;
        self.make_room(context, 0)?;
        self.pass = None;
        record(
            self.encoder
                .get_or_insert_with(|| context.device.create_command_encoder(&<_>::default())),
        );
        Ok(())
    }

    /// Records a dispatch, and returns its copy of `block` for the last changes.
    pub fn dispatch(
        &mut self,
        context: &Context,
        (pipeline, bind_group): (&wgpu::ComputePipeline, &wgpu::BindGroup),
        [x, y]: [u32; 2],
        block: &[u8],
    ) -> Result<&mut [u8]> {
        let padded = block.len().next_multiple_of(ALIGNMENT as usize);
        self.make_room(context, padded)?;
        let pass = self.pass.get_or_insert_with(|| {
            let encoder = self
                .encoder
                .get_or_insert_with(|| context.device.create_command_encoder(&<_>::default()));
            encoder.begin_compute_pass(&<_>::default()).forget_lifetime()
        });
        let start = self.blocks.len();
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bind_group, &[start as u32]);
        pass.dispatch_workgroups(x, y, 1);
        self.blocks.extend_from_slice(block);
        self.blocks.resize(start + padded, 0);
        Ok(&mut self.blocks[start..])
    }

    pub fn has_work(&self) -> bool {
        self.encoder.is_some()
    }

    /// Submits the batch, behind any uploads that wgpu holds.
    pub fn submit(&mut self, context: &Context) -> Result<wgpu::SubmissionIndex> {
        let submitted = context.guarded(self.blocks.len() as u64, || {
            self.pass = None;
            if !self.blocks.is_empty() {
                context.queue.write_buffer(&self.parameters, 0, &self.blocks);
            }
            context.queue.submit(self.encoder.take().map(wgpu::CommandEncoder::finish))
        });
        self.blocks.clear();
        self.commands = 0;
        let refused = || Error::Lost("it refused a submission".to_owned());
        // Calls that returned long ago are lost with the batch, so no later result can be trusted.
        let submission = submitted
            .and_then(|index| index.ok_or_else(refused))
            .inspect_err(|error| drop(context.broken.set(error.clone())))?;
        self.in_flight.push_back(submission.clone());
        if self.in_flight.len() > BATCHES_IN_FLIGHT {
            self.in_flight.pop_front().map_or(Ok(()), |oldest| context.wait(oldest))?;
        }
        Ok(submission)
    }

    /// Grows the segments of the stack to at least `sizes`. They hold nothing between calls.
    pub fn reserve_stack(&mut self, context: &Context, sizes: &[u64]) -> Result<()> {
        self.stack.resize(self.stack.len().max(sizes.len()), None);
        for (segment, &size) in sizes.iter().enumerate() {
            if self.stack[segment].as_ref().is_some_and(|buffer| buffer.size() >= size) {
                continue;
            }
            if let Some(old) = self.stack[segment].take() {
                self.stack_generation += 1;
                let submission = self.submit(context)?;
                old.destroy();
                context.wait(submission)?;
            }
            self.stack[segment] = Some(context.buffer("stack", size, STORAGE)?);
        }
        Ok(())
    }

    /// Nothing recorded may be waiting to be submitted.
    pub fn drop_stack(&mut self) {
        self.stack.drain(..).flatten().for_each(|segment| segment.destroy());
        self.stack_generation += 1;
    }
}
