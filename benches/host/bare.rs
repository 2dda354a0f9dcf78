//! The cheapest way to call a kernel with a scalar from wgpu: everything is made in advance, one
//! pass takes a batch of dispatches, and their scalars go up together, to dynamic offsets.

use std::fmt::Write;
use std::num::NonZeroU64;

use gridwind::wgpu_31::{self, wgpu};
use wgpu::{BufferBindingType, BufferUsages};

pub const BATCH: usize = 256;
/// The alignment of dynamic offsets, and the size of each field.
const STRIDE: usize = 256;

pub struct BareLoop {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    uniforms: wgpu::Buffer,
    scalars: Vec<u8>,
    calls: usize,
    open: Option<(wgpu::ComputePass<'static>, wgpu::CommandEncoder)>,
}

fn shader(fields: usize, bindings: usize) -> String {
    let mut text = "@group(0) @binding(0) var<uniform> scalar: vec4<f32>;\n".to_owned();
    for n in 1..=bindings {
        writeln!(text, "@group(0) @binding({n}) var<storage, read_write> b{n}: array<f32>;")
            .unwrap();
    }
    let element = |n| format!("b{}[{} + i]", n % bindings + 1, n / bindings * STRIDE / 4);
    let sum = (1..fields).map(element).collect::<Vec<_>>().join(" + ");
    text + "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {"
        + &format!("{} = scalar.x * ({sum}); }}", element(0))
}

impl BareLoop {
    /// A kernel on the wgpu device of `owner` that adds up `fields` small fields of one buffer.
    /// Each has a binding, unless there are too many: then they all share one.
    pub fn new(owner: &gridwind::Device, fields: usize) -> Self {
        let (device, queue) = wgpu_31::handles(owner).expect("the device is a GPU");
        let fits = fields <= device.limits().max_storage_buffers_per_shader_stage as usize;
        let bindings = if fits { fields } else { 1 };
        let buffer = |size: usize, usage| {
            device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: size as u64,
                usage,
                mapped_at_creation: false,
            })
        };
        let uniforms = buffer(BATCH * STRIDE, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let memory = buffer(fields * STRIDE, BufferUsages::STORAGE);

        let (mut layout_entries, mut entries) = (Vec::new(), Vec::new());
        let mut bind = |ty, buffer, offset: usize, size: usize| {
            let (binding, size) = (entries.len() as u32, NonZeroU64::new(size as u64));
            let has_dynamic_offset = ty == BufferBindingType::Uniform;
            layout_entries.push(wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: size },
                count: None,
            });
            let range = wgpu::BufferBinding { buffer, offset: offset as u64, size };
            let resource = wgpu::BindingResource::Buffer(range);
            entries.push(wgpu::BindGroupEntry { binding, resource });
        };
        bind(BufferBindingType::Uniform, &uniforms, 0, 16);
        let size = fields / bindings * STRIDE;
        for n in 0..bindings {
            bind(BufferBindingType::Storage { read_only: false }, &memory, n * size, size);
        }

        let group = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &layout_entries,
        });
        let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &group,
            entries: &entries,
        });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&group)],
            immediate_size: 0,
        });
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(shader(fields, bindings).into()),
        });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&layout),
            module: &module,
            entry_point: None,
            compilation_options: <_>::default(),
            cache: None,
        });
        let (device, queue, scalars) = (device.clone(), queue.clone(), vec![0; BATCH * STRIDE]);
        Self { device, queue, pipeline, bind_group, uniforms, scalars, calls: 0, open: None }
    }

    pub fn call(&mut self, scalar: f32) {
        if self.calls == BATCH {
            self.submit();
        }
        let (pass, _) = self.open.get_or_insert_with(|| {
            let mut encoder = self.device.create_command_encoder(&<_>::default());
            (encoder.begin_compute_pass(&<_>::default()).forget_lifetime(), encoder)
        });
        let offset = self.calls * STRIDE;
        self.scalars[offset..offset + 4].copy_from_slice(&scalar.to_le_bytes());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[offset as u32]);
        pass.dispatch_workgroups(1, 1, 1);
        self.calls += 1;
    }

    pub fn submit(&mut self) {
        let Some((pass, encoder)) = self.open.take() else { return };
        drop(pass);
        self.queue.write_buffer(&self.uniforms, 0, &self.scalars[..self.calls * STRIDE]);
        self.queue.submit([encoder.finish()]);
        self.calls = 0;
    }
}
