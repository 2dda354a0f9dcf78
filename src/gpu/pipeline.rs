//! Compiles a plan's shader to pipelines.

use std::cell::OnceCell;
use std::num::NonZeroU64;
use std::sync::Arc;

use super::{Gpu, Result, lock};
use crate::plan::*;

/// What to tell the user when a kernel reports a fault.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FaultReport {
    pub endless: bool,
    pub message: String,
}

/// For each dispatch.
pub(super) type Pipelines = Vec<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>;

/// A plan that is compiled for one device.
pub(crate) struct Executable {
    pub plan: Plan,
    pub(super) pipelines: Arc<Pipelines>,
    pub(super) first_fault: u32,
}

/// WGSL with the entry points of one or more plans. It is parsed when the first needs it.
pub(crate) struct Module<'a> {
    wgsl: &'a str,
    parsed: OnceCell<wgpu::ShaderModule>,
}

impl<'a> Module<'a> {
    pub fn new(wgsl: &'a str) -> Self {
        Self { wgsl, parsed: OnceCell::new() }
    }
}

impl Gpu {
    /// `wgsl` is the plan's own, by which pipelines are remembered. `entry_point` names a dispatch
    /// in `module`, and `faults` explains each of the plan's.
    pub fn compile(
        &self,
        plan: Plan,
        wgsl: &str,
        module: &Module,
        entry_point: impl Fn(usize) -> String,
        faults: Vec<FaultReport>,
    ) -> Result<Executable> {
        let known = lock(&self.pipelines).get(wgsl).and_then(std::sync::Weak::upgrade);
        let pipelines = match known {
            Some(pipelines) => pipelines,
            None => Arc::new(
                self.context.guarded(0, || self.create_pipelines(&plan, module, entry_point))?,
            ),
        };
        let mut cache = lock(&self.pipelines);
        cache.retain(|_, pipelines| pipelines.strong_count() > 0);
        cache.insert(wgsl.to_owned(), Arc::downgrade(&pipelines));

        let mut codes = lock(&self.faults);
        let known = (0..codes.len()).find(|&first| codes[first..].starts_with(&faults));
        let first = known.unwrap_or_else(|| {
            codes.extend(faults.iter().cloned());
            codes.len() - faults.len()
        });
        Ok(Executable { plan, pipelines, first_fault: first as u32 + 1 })
    }

    fn create_pipelines(
        &self,
        plan: &Plan,
        module: &Module,
        entry_point: impl Fn(usize) -> String,
    ) -> Pipelines {
        let (device, label) = (&self.context.device, Some(plan.name.as_str()));
        let module = module.parsed.get_or_init(|| {
            let source = wgpu::ShaderSource::Wgsl(module.wgsl.into());
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source })
        });
        let entry = |binding, ty, has_dynamic_offset, size| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            // With the least size known, wgpu need not check it at every dispatch.
            ty: wgpu::BindingType::Buffer {
                ty,
                has_dynamic_offset,
                min_binding_size: NonZeroU64::new(size as u64),
            },
            count: None,
        };
        // Blocks of one slab are in one buffer, which wgpu lets a dispatch use in only one way.
        let storage = |binding, size| {
            entry(binding, wgpu::BufferBindingType::Storage { read_only: false }, false, size)
        };
        let pipeline = |(index, dispatch): (usize, &Dispatch)| {
            let mut entries = vec![entry(
                PARAMETERS_BINDING,
                wgpu::BufferBindingType::Uniform,
                true,
                plan.parameters.size,
            )];
            entries.extend(dispatch.can_fault.then(|| storage(FAULT_BINDING, 4)));
            entries.extend(dispatch.bindings.iter().map(|&id| {
                storage(FIRST_FIELD_BINDING + id as u32, plan.bindings[id].element_bytes())
            }));
            let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label,
                entries: &entries,
            });
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&group)],
                immediate_size: 0,
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module,
                entry_point: Some(&entry_point(index)),
                compilation_options: <_>::default(),
                cache: None,
            });
            (pipeline, group)
        };
        plan.dispatches.iter().enumerate().map(pipeline).collect()
    }
}
