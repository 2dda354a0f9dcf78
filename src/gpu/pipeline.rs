//! Compiles shaders to pipelines.

use std::cell::OnceCell;
use std::num::NonZeroU64;
use std::sync::{Arc, Weak};

use wgpu::{BindGroupLayoutEntry, BufferBindingType};

use super::fault::WORD_BYTES;
use super::{Activity, Error, FaultReport, Gpu, Label, Passthrough, Result, lock};
use crate::plan::*;
use crate::spirv::Shader;

pub(super) type Pipeline = (wgpu::ComputePipeline, wgpu::BindGroupLayout);

/// For each dispatch.
pub(super) type Pipelines = Vec<Pipeline>;

/// The name of a function in a shader, and its bindings.
pub(super) type EntryPoint = (String, Vec<BindGroupLayoutEntry>);

/// A plan that is compiled for one device.
pub(crate) struct Executable {
    pub plan: Plan,
    pub(super) pipelines: Arc<Pipelines>,
    pub(super) first_fault: u32,
    /// Of each dispatch, in a profile.
    pub(super) names: Vec<String>,
}

/// WGSL with the entry points of one or more plans. It is parsed when the first needs it.
pub(crate) struct Module<'a> {
    wgsl: &'a str,
    for_wgpu: OnceCell<wgpu::ShaderModule>,
    for_passthrough: OnceCell<Result<Shader>>,
}

impl<'a> Module<'a> {
    pub fn new(wgsl: &'a str) -> Self {
        Self { wgsl, for_wgpu: OnceCell::new(), for_passthrough: OnceCell::new() }
    }

    fn translate(
        &self,
        device: &wgpu::Device,
        name: &str,
        entry_point: &EntryPoint,
        strict: Option<Passthrough>,
    ) -> Result<wgpu::ShaderModule> {
        let Some(passthrough) = strict else {
            let (label, source) = (Some(name), wgpu::ShaderSource::Wgsl(self.wgsl.into()));
            let parse =
                || device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
            return Ok(self.for_wgpu.get_or_init(parse).clone());
        };
        let refused = |error| Error::Driver(format!("naga cannot translate `{name}`: {error}"));
        let parsed = self.for_passthrough.get_or_init(|| Shader::parse(self.wgsl).map_err(refused));
        passthrough
            .module(device, parsed.as_ref().map_err(Error::clone)?, entry_point)
            .map_err(refused)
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
        let count = plan.dispatches.len();
        let key = (wgsl.to_owned(), plan.fast_math);
        let known = lock(&self.pipelines).get(&key).and_then(Weak::upgrade);
        let pipelines = match known {
            Some(pipelines) => pipelines,
            None => {
                let describe = |index| (entry_point(index), layout_entries(&plan, index));
                let entry_points: Vec<_> = (0..count).map(describe).collect();
                let strict = self.passthrough.filter(|_| !plan.fast_math);
                let pipelines =
                    Arc::new(self.create_pipelines(&plan.name, module, &entry_points, strict)?);
                let mut known = lock(&self.pipelines);
                known.retain(|_, pipelines| pipelines.strong_count() > 0);
                known.insert(key, Arc::downgrade(&pipelines));
                pipelines
            }
        };
        let names = match count {
            1 => vec![plan.name.clone()],
            _ => (1..=count).map(|n| format!("{} {n}/{count}", plan.name)).collect(),
        };
        let first_fault = lock(&self.faults).register(&faults);
        Ok(Executable { plan, pipelines, first_fault, names })
    }

    pub(super) fn create_pipelines(
        &self,
        name: &str,
        module: &Module,
        entry_points: &[EntryPoint],
        strict: Option<Passthrough>,
    ) -> Result<Pipelines> {
        let (device, label) = (&self.context.device, Some(name));
        let create = |entry @ (entry_point, entries): &EntryPoint,
                      cache: Option<&wgpu::PipelineCache>| {
            let group = device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries });
            let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label,
                bind_group_layouts: &[Some(&group)],
                immediate_size: 0,
            });
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&layout),
                module: &module.translate(device, name, entry, strict)?,
                entry_point: Some(entry_point),
                compilation_options: <_>::default(),
                cache,
            });
            Ok((pipeline, group))
        };
        let create_all = |cache: Option<&wgpu::PipelineCache>| {
            entry_points.iter().map(|entry_point| create(entry_point, cache)).collect()
        };
        let compile = || match &self.pipeline_cache {
            Some(on_disk) => {
                on_disk.with(device, (module.wgsl, entry_points, strict.is_some()), |cache| {
                    create_all(Some(cache))
                })
            }
            None => create_all(None),
        };
        let label = Label::new(Activity::Compile, name, 0);
        self.journal.time(label, || self.context.guarded(0, compile)?)
    }
}

fn layout_entries(plan: &Plan, dispatch: usize) -> Vec<BindGroupLayoutEntry> {
    let dispatch = &plan.dispatches[dispatch];
    let mut entries = vec![uniform_entry(PARAMETERS_BINDING, plan.parameters.size as u64)];
    if dispatch.can_fault {
        entries.push(storage_entry(FAULT_BINDING, WORD_BYTES));
    }
    for &id in &dispatch.bindings {
        let element_bytes = plan.bindings[id].element_bytes() as u64;
        entries.push(storage_entry(FIRST_FIELD_BINDING + id as u32, element_bytes));
    }
    entries
}

pub(super) fn uniform_entry(binding: u32, bytes: u64) -> BindGroupLayoutEntry {
    buffer_entry(binding, BufferBindingType::Uniform, bytes)
}

pub(super) fn storage_entry(binding: u32, least_bytes: u64) -> BindGroupLayoutEntry {
    // Blocks of one slab are in one buffer, which wgpu lets a dispatch use in only one way.
    buffer_entry(binding, BufferBindingType::Storage { read_only: false }, least_bytes)
}

fn buffer_entry(binding: u32, ty: BufferBindingType, least_bytes: u64) -> BindGroupLayoutEntry {
    BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty,
            has_dynamic_offset: ty == BufferBindingType::Uniform,
            // With this known, wgpu need not check it at every dispatch.
            min_binding_size: NonZeroU64::new(least_bytes),
        },
        count: None,
    }
}
