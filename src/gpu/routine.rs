//! Binds and records the kernels that are written by hand.

use std::ops::Range;

use super::launch::entry;
use super::pipeline::{Pipeline, storage_entry, uniform_entry};
use super::{Block, Gpu, Label, Module, Result, lock};
use crate::plan::{ALIGNMENT, Routine};

/// One dispatch of a routine, which can be recorded any number of times.
pub(crate) struct Job {
    /// In a profile. The parentheses keep it apart from any stencil.
    name: String,
    traffic: u64,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    parameters: Vec<u32>,
    workgroups: [u32; 2],
}

/// The bytes of a block that a routine reaches.
pub(crate) struct Span<'a> {
    block: &'a Block,
    bytes: Range<u64>,
}

impl Span<'_> {
    /// The byte of the block at which the binding starts.
    pub fn start(&self) -> u64 {
        self.bytes.start
    }
}

impl Block {
    /// `bytes`, widened to what can be bound.
    pub fn span(&self, bytes: Range<u64>) -> Span<'_> {
        let start = bytes.start / ALIGNMENT * ALIGNMENT;
        Span { block: self, bytes: start..bytes.end.next_multiple_of(ALIGNMENT) }
    }
}

impl Gpu {
    /// The most bytes that can be made a [`Span`], wherever they start.
    pub fn longest_span(&self) -> u64 {
        self.target.binding_bytes - ALIGNMENT
    }

    /// `parameters` are the words of the routine's uniform block. `traffic` is the least bytes that
    /// it reads and writes.
    pub fn job(
        &self,
        routine: Routine,
        parameters: Vec<u32>,
        spans: [Span; 2],
        workgroups: usize,
        traffic: u64,
    ) -> Result<Job> {
        let block_bytes = size_of_val(parameters.as_slice()) as u64;
        let (pipeline, layout) = self.routine(routine, block_bytes)?;
        let uniforms = lock(&self.recorder).parameters.clone();
        let mut entries = vec![entry(0, &uniforms, 0..block_bytes)];
        for (Span { block, bytes }, binding) in spans.iter().zip(1..) {
            let start = block.offset();
            entries.push(entry(binding, &block.buffer, start + bytes.start..start + bytes.end));
        }
        let label = Some(routine.name);
        let descriptor = wgpu::BindGroupDescriptor { label, layout: &layout, entries: &entries };
        let bind_group =
            self.context.guarded(0, || self.context.device.create_bind_group(&descriptor))?;
        let width = Routine::GROUPS_ALONG_X;
        let workgroups = [workgroups.min(width) as u32, workgroups.div_ceil(width) as u32];
        let name = format!("({})", routine.name);
        Ok(Job { name, traffic, pipeline, bind_group, parameters, workgroups })
    }

    pub fn record_jobs(&self, jobs: &[Job]) -> Result<()> {
        self.context.check()?;
        let mut recorder = lock(&self.recorder);
        for Job { name, traffic, pipeline, bind_group, parameters, workgroups } in jobs {
            let label = Label::kernel(name, *traffic);
            let block = bytemuck::cast_slice(parameters);
            recorder.dispatch(&self.context, label, (pipeline, bind_group), *workgroups, block)?;
        }
        Ok(())
    }

    fn routine(&self, routine: Routine, block_bytes: u64) -> Result<Pipeline> {
        if let Some(known) = lock(&self.routines).get(routine.name) {
            return Ok(known.clone());
        }
        let entries = vec![
            uniform_entry(0, block_bytes),
            storage_entry(1, ALIGNMENT),
            storage_entry(2, ALIGNMENT),
        ];
        let wgsl = (routine.wgsl)();
        let entry_points = [(routine.name.to_owned(), entries)];
        let pipeline = self
            .create_pipelines(routine.name, &Module::new(&wgsl), &entry_points, None)?
            .remove(0);
        lock(&self.routines).insert(routine.name, pipeline.clone());
        Ok(pipeline)
    }
}
