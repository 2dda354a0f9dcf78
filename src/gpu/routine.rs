//! Binds and records the kernels that are written by hand.

use std::num::NonZeroU64;
use std::ops::Range;

use super::{Block, Gpu, Result, lock};
use crate::plan::{ALIGNMENT, Routine};

pub(super) type Pipeline = (wgpu::ComputePipeline, wgpu::BindGroupLayout);

/// One dispatch of a routine, which can be recorded any number of times.
pub(crate) struct Job {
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

    /// `parameters` are the words of the routine's uniform block.
    pub fn job(
        &self,
        routine: Routine,
        parameters: Vec<u32>,
        spans: [Span; 2],
        workgroups: usize,
    ) -> Result<Job> {
        let block_bytes = size_of_val(parameters.as_slice()) as u64;
        let (pipeline, layout) = self.routine(routine, block_bytes)?;
        let uniforms = lock(&self.recorder).parameters.clone();
        let entry = |binding, buffer, offset, size| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                buffer,
                offset,
                size: NonZeroU64::new(size),
            }),
        };
        let mut entries = vec![entry(0, &uniforms, 0, block_bytes)];
        for (Span { block, bytes }, binding) in spans.iter().zip(1..) {
            let offset = block.offset() + bytes.start;
            entries.push(entry(binding, &block.buffer, offset, bytes.end - bytes.start));
        }
        let label = Some(routine.name);
        let descriptor = wgpu::BindGroupDescriptor { label, layout: &layout, entries: &entries };
        let bind_group =
            self.context.guarded(0, || self.context.device.create_bind_group(&descriptor))?;
        let width = Routine::GROUPS_ALONG_X;
        let workgroups = [workgroups.min(width) as u32, workgroups.div_ceil(width) as u32];
        Ok(Job { pipeline, bind_group, parameters, workgroups })
    }

    pub fn record_jobs(&self, jobs: &[Job]) -> Result<()> {
        self.context.check()?;
        let mut recorder = lock(&self.recorder);
        for Job { pipeline, bind_group, parameters, workgroups } in jobs {
            let block = bytemuck::cast_slice(parameters);
            recorder.dispatch(&self.context, (pipeline, bind_group), *workgroups, block)?;
        }
        Ok(())
    }

    fn routine(&self, routine: Routine, block_bytes: u64) -> Result<Pipeline> {
        if let Some(known) = lock(&self.routines).get(routine.name) {
            return Ok(known.clone());
        }
        let pipeline = self.context.guarded(0, || self.create_routine(routine, block_bytes))?;
        lock(&self.routines).insert(routine.name, pipeline.clone());
        Ok(pipeline)
    }

    fn create_routine(&self, routine: Routine, block_bytes: u64) -> Pipeline {
        let (device, label) = (&self.context.device, Some(routine.name));
        let source = wgpu::ShaderSource::Wgsl((routine.wgsl)().into());
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let entry = |binding, ty, size| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset: ty == wgpu::BufferBindingType::Uniform,
                min_binding_size: NonZeroU64::new(size),
            },
            count: None,
        };
        let storage = wgpu::BufferBindingType::Storage { read_only: false };
        let entries = &[
            entry(0, wgpu::BufferBindingType::Uniform, block_bytes),
            entry(1, storage, ALIGNMENT),
            entry(2, storage, ALIGNMENT),
        ];
        let group =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label,
            bind_group_layouts: &[Some(&group)],
            immediate_size: 0,
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&layout),
            module: &module,
            entry_point: label,
            compilation_options: <_>::default(),
            cache: None,
        });
        (pipeline, group)
    }
}
