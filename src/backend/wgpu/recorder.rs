//! Collects work in an open pass and submits it in batches.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::context::{Context, Entry};
use super::error;
use super::expanse::Expanse;
use super::fault::{Check, Faults};
use super::receipts::Receipts;
use super::stack::Stack;
use super::staging::Uploads;
use super::timer::{Command, Timer};
use crate::backend::{Activity, Event, Journal, Label};
use crate::ir::{ErrorKind, Result};
use crate::plan::{ALIGNMENT, Target};
use crate::shader::PARAMETERS_BINDING;

/// A watchdog sees a batch as one piece of work, and the desktop stands still during it. So a batch
/// gets this share of the longest time.
const BATCHES_PER_WATCHDOG: u64 = 4;
/// The time of moving a byte, in the units of the cost model.
const BYTE_TIME: u64 = 4;
/// Short commands go once they are so many: enough to spread the cost of a submission, and few enough
/// for the device to start soon.
const BATCH_COMMANDS: usize = 256;
/// The host waits when it is this far ahead, which keeps its memory flat.
const BATCHES_IN_FLIGHT: usize = 16;
const PARAMETER_BYTES: usize = 256 << 10;
/// The device copies this much from upload buffers while the host fills as much again.
const UPLOAD_BYTES_IN_FLIGHT: u64 = 32 << 20;

/// One dispatch.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub label: Label<'a>,
    pub workgroups: [u32; 2],
    /// In the units of the cost model, besides that of its traffic.
    pub time: u64,
}

pub(super) struct Recorder {
    /// Declared before the encoder, which must outlive it.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    commands: usize,
    /// What they are estimated to take, and the most for a batch.
    time: u64,
    most_time: u64,
    /// While there are any, a batch may grow beyond its usual number of commands.
    pub holds: usize,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// The uniform blocks of this batch. Their upload goes just ahead of it, so one buffer serves
    /// every batch.
    blocks: Vec<u8>,
    parameters: wgpu::Buffer,
    /// The last batch that was submitted to free upload buffers, and the bytes uploaded since.
    uploaded: (Option<wgpu::SubmissionIndex>, u64),
    pub uploads: Uploads,
    pub faults: Faults,
    pub receipts: Option<Receipts>,
    pub stack: Stack,
    /// Only while the device is profiled.
    pub timer: Option<Timer>,
}

impl Recorder {
    pub fn new(context: &Context, target: &Target) -> Result<Self> {
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        Ok(Self {
            pass: None,
            encoder: None,
            commands: 0,
            time: 0,
            most_time: target.longest_time / BATCHES_PER_WATCHDOG,
            holds: 0,
            in_flight: VecDeque::with_capacity(BATCHES_IN_FLIGHT + 1),
            blocks: Vec::with_capacity(PARAMETER_BYTES),
            parameters: context.buffer("parameters", PARAMETER_BYTES as u64, usage)?,
            uploaded: (None, 0),
            uploads: Uploads::default(),
            faults: Faults::new(context)?,
            receipts: None,
            stack: Stack::default(),
            timer: None,
        })
    }

    /// What a bind group needs for a uniform block of so many `bytes`.
    pub fn parameters(&self, bytes: usize) -> Entry {
        (PARAMETERS_BINDING, self.parameters.clone(), 0..bytes as u64)
    }

    /// Submits the batch if it has no room for a command that takes this `time`, with `bytes` of
    /// parameters.
    fn make_room(
        &mut self,
        context: &Context,
        command: Command,
        time: u64,
        bytes: usize,
    ) -> Result<()> {
        /// For the open pass, the next one, and the last of the batch.
        const RECEIPT_BYTES: usize = 3 * ALIGNMENT as usize;
        let is_full = self.time.saturating_add(time) > self.most_time
            || self.blocks.len() + bytes + RECEIPT_BYTES > PARAMETER_BYTES
            || self.timer.as_ref().is_some_and(|timer| !timer.has_room_for(command));
        if is_full && self.encoder.is_some() {
            self.submit(context)?;
        }
        self.commands += 1;
        self.time = self.time.saturating_add(time);
        Ok(())
    }

    /// Submits the batch if it has enough commands. This comes between operations, so that each
    /// reaches the device whole.
    pub fn cut(&mut self, context: &Context) -> Result<()> {
        if self.commands >= BATCH_COMMANDS && self.holds == 0 {
            self.submit(context)?;
        }
        Ok(())
    }

    /// Ends the open pass. What is recorded on the encoder itself is neither counted nor timed.
    fn encoder(&mut self, context: &Context) -> &mut wgpu::CommandEncoder {
        self.end_pass();
        self.encoder.get_or_insert_with(|| context.encoder())
    }

    fn end_pass(&mut self) {
        if let (Some(mut pass), Some(receipts)) = (self.pass.take(), &mut self.receipts) {
            receipts.sign(&mut pass, &mut self.blocks);
        }
    }

    /// Ends the open pass, with a receipt for all so far if the device gives them.
    fn conclude(&mut self, context: &Context) {
        if self.receipts.is_some() && self.pass.is_none() {
            self.begin_pass(context, None);
        }
        self.end_pass();
    }

    /// Records commands that cannot be in a compute pass.
    pub fn encode<T>(
        &mut self,
        context: &Context,
        label: Label,
        record: impl FnOnce(&mut wgpu::CommandEncoder) -> T,
    ) -> Result<T> {
        self.make_room(context, Command::Copy, BYTE_TIME * label.bytes, 0)?;
        Ok(self.timed(context, label, record))
    }

    fn timed<T>(
        &mut self,
        context: &Context,
        label: Label,
        record: impl FnOnce(&mut wgpu::CommandEncoder) -> T,
    ) -> T {
        let stamps = self.timer.as_mut().and_then(|timer| timer.add(Command::Copy, label));
        let encoder = self.encoder(context);
        let Some((queries, first)) = stamps else { return record(encoder) };
        encoder.write_timestamp(&queries, first);
        let result = record(encoder);
        encoder.write_timestamp(&queries, first + 1);
        result
    }

    /// Records a dispatch, and returns its copy of `block` for the last changes.
    pub fn dispatch(
        &mut self,
        context: &Context,
        (pipeline, bind_group): (&wgpu::ComputePipeline, &wgpu::BindGroup),
        Work { label, workgroups: [x, y], time }: Work,
        block: &[u8],
    ) -> Result<&mut [u8]> {
        let padded = block.len().next_multiple_of(ALIGNMENT as usize);
        self.make_room(context, Command::Dispatch, time.max(BYTE_TIME * label.bytes), padded)?;
        if self.pass.is_none() || self.timer.is_some() {
            self.begin_pass(context, Some(label));
        }
        let pass = self.pass.as_mut().expect("a pass has just been begun if there was none");
        let start = self.blocks.len();
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, bind_group, &[start as u32]);
        pass.dispatch_workgroups(x, y, 1);
        self.blocks.extend_from_slice(block);
        self.blocks.resize(start + padded, 0);
        Ok(&mut self.blocks[start..])
    }

    /// Only the ends of a pass can have timestamps on every adapter, so a dispatch that is timed
    /// has a pass to itself.
    fn begin_pass(&mut self, context: &Context, label: Option<Label>) {
        let timed = self.timer.as_mut().zip(label);
        let stamps = timed.and_then(|(timer, label)| timer.add(Command::Dispatch, label));
        let timestamp_writes =
            stamps.as_ref().map(|(query_set, first)| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(*first),
                end_of_pass_write_index: Some(first + 1),
            });
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        self.end_pass();
        let encoder = self.encoder.get_or_insert_with(|| context.encoder());
        self.receipts.iter().for_each(|receipts| receipts.forward(encoder));
        self.pass = Some(encoder.begin_compute_pass(&descriptor).forget_lifetime());
    }

    /// Records commands that copy from `piece`, which they are given as a buffer and a start. It
    /// bounds the memory in such buffers.
    pub fn upload(
        &mut self,
        (context, journal): (&Context, &Journal),
        label: Label,
        piece: &[u8],
        record: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer, u64),
    ) -> Result<()> {
        // The piece must be in the same batch as the commands.
        self.make_room(context, Command::Copy, BYTE_TIME * label.bytes, 0)?;
        let staging = Label::new(Activity::Upload, "stage", 0);
        let (source, start) = journal.time(staging, || self.uploads.stage(context, piece))?;
        self.timed(context, label, |encoder| record(encoder, &source, start));
        self.uploaded.1 += piece.len() as u64;
        if self.uploaded.1 < UPLOAD_BYTES_IN_FLIGHT {
            return Ok(());
        }
        let submission = self.submit(context)?;
        let (previous, _) = std::mem::replace(&mut self.uploaded, (Some(submission), 0));
        previous.map_or(Ok(()), |previous| context.wait(previous))
    }

    /// Grows the segments of the stack to at least `sizes`.
    pub fn reserve_stack(&mut self, context: &Context, sizes: &[u64]) -> Result<()> {
        let outgrown = self.stack.outgrown(sizes);
        if !outgrown.is_empty() {
            // The old segments go first, so that the device need not hold both.
            let submission = self.submit(context)?;
            outgrown.iter().for_each(Expanse::destroy);
            context.wait(submission)?;
        }
        self.stack.complete(context, sizes)
    }

    pub fn start_timer(&mut self, context: &Context) -> Result<()> {
        self.submit(context)?;
        self.timer = Some(Timer::new(context)?);
        Ok(())
    }

    /// Waits for the commands since the timer started, and returns them with their times.
    pub fn stop_timer(&mut self, context: &Context) -> Result<Vec<Event>> {
        let submitted = self.submit(context);
        let Some(mut timer) = self.timer.take() else { return Ok(Vec::new()) };
        context.wait(submitted?)?;
        timer.collect(context, true)?;
        Ok(timer.events)
    }

    /// Submits the batch, with the checks for faults on which this thread's view of it depends.
    pub fn submit_checked(
        &mut self,
        context: &Context,
    ) -> Result<(wgpu::SubmissionIndex, Vec<Arc<Check>>)> {
        if self.faults.is_exposed() || self.receipts.is_some() {
            self.conclude(context);
            let encoder = self.encoder.get_or_insert_with(|| context.encoder());
            self.faults.take(context, encoder, self.receipts.as_ref())?;
        }
        let checks = self.faults.checks();
        Ok((self.submit(context)?, checks))
    }

    /// Submits the batch unless it is empty, for some drivers wait for the one before it first.
    pub fn flush(&mut self, context: &Context) -> Result<()> {
        if self.encoder.is_some() {
            self.submit(context)?;
        }
        Ok(())
    }

    pub fn submit(&mut self, context: &Context) -> Result<wgpu::SubmissionIndex> {
        let submitted = self.try_submit(context);
        (self.pass, self.encoder, self.commands, self.time) = (None, None, 0, 0);
        self.blocks.clear();
        // Calls that returned long ago are lost with the batch, so no later result can be trusted.
        let submission = submitted.map_err(|cause| match cause.kind() {
            ErrorKind::OutOfMemory => context.fail(error::lost("it ran out of memory")),
            _ => context.fail(cause),
        })?;
        self.in_flight.push_back(submission.clone());
        if self.in_flight.len() > BATCHES_IN_FLIGHT
            && let Some(oldest) = self.in_flight.pop_front()
        {
            context.wait(oldest)?;
        }
        Ok(submission)
    }

    fn try_submit(&mut self, context: &Context) -> Result<wgpu::SubmissionIndex> {
        if self.encoder.is_some() {
            self.conclude(context);
        }
        let mut alone = None;
        if let (Some(timer), Some(encoder)) = (&mut self.timer, &mut self.encoder) {
            timer.collect(context, false)?;
            timer.resolve(context, encoder)?;
            alone = timer.alone.take();
        }
        if let (Some(_), Some(previous)) = (&alone, self.in_flight.back()) {
            context.wait(previous.clone())?;
        }
        let (start, submission) = context.guarded(self.blocks.len() as u64, || {
            if !self.blocks.is_empty() {
                context.queue.write_buffer(&self.parameters, 0, &self.blocks);
            }
            self.encoder.iter().for_each(|encoder| self.uploads.close(encoder));
            let commands = self.encoder.take().map(wgpu::CommandEncoder::finish);
            (alone.is_some().then(Instant::now), context.queue.submit(commands))
        })?;
        let submission = submission.ok_or_else(error::refused_submission)?;
        if let (Some(timer), Some(event), Some(start)) = (&mut self.timer, alone, start) {
            context.wait(submission.clone())?;
            timer.events.push(Event { start, duration: start.elapsed(), ..event });
        }
        Ok(submission)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Block, Choice, Gpu};
    use super::*;
    use crate::backend::{Backend, Life, Memory, Remote};

    fn open() -> Result<Gpu> {
        Ok(Gpu::open(false, None, Choice::Any { turn: 0 })?.expect("there is an adapter"))
    }

    #[test]
    fn work_that_is_dropped_is_an_error_for_good() -> Result<()> {
        let gpu = Arc::new(open()?);
        gpu.demand_receipts()?;
        let block = Block::new(gpu.clone(), 256, Life::Lasting)?;
        block.write(0, &[1; 8])?;
        block.read(0..8)?.wait(&mut |bytes| assert_eq!(bytes, [1; 8]))?;

        block.fill(0)?;
        let mut recorder = gpu.recorder()?;
        recorder.conclude(&gpu.context);
        recorder.encoder = None;
        drop(recorder);
        let error = block.read(0..8)?.wait(&mut |_| panic!("these bytes are stale")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::DeviceLost);
        assert!(error.message().contains("dropped"), "{error}");
        assert_eq!(gpu.synchronize().unwrap_err().message(), error.message());
        Ok(())
    }

    #[test]
    fn a_batch_ends_when_its_time_is_up_even_within_a_step() -> Result<()> {
        let gpu = open()?;
        let mut recorder = gpu.recorder()?;
        recorder.holds += 1;
        let label = Label::kernel("two fifths", recorder.most_time / BYTE_TIME * 2 / 5);
        let mut commands = Vec::new();
        for _ in 0..5 {
            recorder.encode(&gpu.context, label, |_| ())?;
            commands.push(recorder.commands);
        }
        assert_eq!(commands, [1, 2, 1, 2, 1]);
        Ok(())
    }
}
