//! Compiles shaders to pipelines.

use std::cell::OnceCell;
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;
use wgpu::{BindGroupLayoutEntry, BufferBindingType};

use super::context::Context;
use super::error;
use super::fault::WORD_BYTES;
use super::fork::Unforked;
use super::passthrough::{self, EntryPoint, Passthrough};
use super::pipeline_cache::PipelineCache;
use crate::backend::{Activity, Journal, Label, lock};
use crate::ir::{Error, Result};
use crate::plan::{ALIGNMENT, Floats};
use crate::shader::routine::Routine;
use crate::shader::{
    Dispatch, FAULT_BINDING, FIRST_FIELD_BINDING, PARAMETERS_BINDING, Shader, spirv, wgsl,
};

pub(super) type Pipeline = (wgpu::ComputePipeline, wgpu::BindGroupLayout);

/// For each dispatch of a shader.
pub(super) type Compiled = Unforked<Vec<Pipeline>>;

/// Those of one device.
pub(super) struct Pipelines {
    passthrough: Option<Passthrough>,
    on_disk: Option<PipelineCache>,
    /// By all that the driver is given, so that calls that differ only in their parameters compile
    /// once.
    stencils: Mutex<FxHashMap<(String, Floats), Weak<Compiled>>>,
    /// By name.
    routines: Mutex<FxHashMap<&'static str, Pipeline>>,
}

/// WGSL with the entry points of one or more shaders. It is parsed when the first needs it.
pub(super) struct Module<'a> {
    wgsl: &'a str,
    for_wgpu: OnceCell<wgpu::ShaderModule>,
    for_passthrough: OnceCell<Result<spirv::Module>>,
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
            let parse = || passthrough::without_loop_counters(device, name, self.wgsl);
            return Ok(self.for_wgpu.get_or_init(parse).clone());
        };
        let refused = |cause| error::driver(format!("naga cannot translate `{name}`: {cause}"));
        let parsed =
            self.for_passthrough.get_or_init(|| spirv::Module::parse(self.wgsl).map_err(refused));
        passthrough
            .module(device, parsed.as_ref().map_err(Error::clone)?, entry_point)
            .map_err(refused)
    }
}

impl Pipelines {
    pub fn new(
        context: &Context,
        passthrough: Option<Passthrough>,
        cache_dir: Option<&Path>,
    ) -> Result<Self> {
        let on_disk = context.guarded(0, || PipelineCache::new(&context.device, cache_dir?))?;
        Ok(Self { passthrough, on_disk, stencils: Mutex::default(), routines: Mutex::default() })
    }

    /// `text` is the shader by itself. In `module` its dispatches are numbered from `first`.
    pub fn of_stencil(
        &self,
        device: (&Context, &Journal),
        (shader, text): (&Shader, &str),
        (module, first): (&Module, usize),
    ) -> Result<Arc<Compiled>> {
        let floats = shader.plan.options.floats;
        let key = (text.to_owned(), floats);
        if let Some(known) = lock(&self.stencils).get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let describe = |(dispatch, index)| (wgsl::entry_point(index), layout(shader, dispatch));
        let entry_points: Vec<_> = shader.dispatches.iter().zip(first..).map(describe).collect();
        let strict = self.passthrough.filter(|_| floats == Floats::Strict);
        let created = self.create(device, &shader.plan.name, module, &entry_points, strict)?;
        let (compiled, mut known) = (Arc::new(Unforked::new(created)), lock(&self.stencils));
        known.retain(|_, compiled| compiled.strong_count() > 0);
        known.insert(key, Arc::downgrade(&compiled));
        Ok(compiled)
    }

    /// `block_bytes` is the size of its uniform block.
    pub fn of_routine(
        &self,
        device: (&Context, &Journal),
        routine: Routine,
        block_bytes: u64,
    ) -> Result<Pipeline> {
        if let Some(known) = lock(&self.routines).get(routine.name) {
            return Ok(known.clone());
        }
        let entries = vec![
            uniform_entry(0, block_bytes),
            storage_entry(1, ALIGNMENT),
            storage_entry(2, ALIGNMENT),
        ];
        let (text, entry_points) = ((routine.wgsl)(), [(routine.name.to_owned(), entries)]);
        let module = Module::new(&text);
        let strict = self.passthrough.filter(|_| routine.is_strict);
        let pipeline = self.create(device, routine.name, &module, &entry_points, strict)?.remove(0);
        lock(&self.routines).insert(routine.name, pipeline.clone());
        Ok(pipeline)
    }

    fn create(
        &self,
        (context, journal): (&Context, &Journal),
        name: &str,
        module: &Module,
        entry_points: &[EntryPoint],
        strict: Option<Passthrough>,
    ) -> Result<Vec<Pipeline>> {
        let (device, label) = (&*context.device, Some(name));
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
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: false,
                    ..<_>::default()
                },
                cache,
            });
            Ok((pipeline, group))
        };
        let create_all = |cache: Option<&wgpu::PipelineCache>| {
            entry_points.iter().map(|entry_point| create(entry_point, cache)).collect()
        };
        let compile = || match &self.on_disk {
            Some(on_disk) => {
                on_disk.with(device, (module.wgsl, entry_points, strict.is_some()), |cache| {
                    create_all(Some(cache))
                })
            }
            None => create_all(None),
        };
        let label = Label::new(Activity::Compile, name, 0);
        journal.time(label, || context.guarded(0, compile)?)
    }
}

fn layout(shader: &Shader, dispatch: &Dispatch) -> Vec<BindGroupLayoutEntry> {
    let mut entries = vec![uniform_entry(PARAMETERS_BINDING, shader.parameters.size as u64)];
    if dispatch.can_fault {
        entries.push(storage_entry(FAULT_BINDING, WORD_BYTES));
    }
    for &id in &dispatch.bindings {
        let element_bytes = shader.bindings.list[id].element_bytes() as u64;
        entries.push(storage_entry(FIRST_FIELD_BINDING + id as u32, element_bytes));
    }
    entries
}

fn uniform_entry(binding: u32, bytes: u64) -> BindGroupLayoutEntry {
    buffer_entry(binding, BufferBindingType::Uniform, bytes)
}

fn storage_entry(binding: u32, least_bytes: u64) -> BindGroupLayoutEntry {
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
