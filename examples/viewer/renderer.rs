//! Draws a field on the device that computes it, so that it never visits the host.

use std::sync::Arc;

use gridwind::wgpu_31::{self, wgpu};
use wgpu::CurrentSurfaceTexture;
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use winit::event_loop::OwnedDisplayHandle;
use winit::window::Window;

use super::picture::{BACKGROUND, Canvas, LEGEND_HEIGHT};
use super::{Failure, View};

pub struct Renderer {
    /// The same device as `device`, for storages and stencils.
    pub stencils: gridwind::Device,
    device: wgpu::Device,
    queue: wgpu::Queue,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    pipeline: wgpu::RenderPipeline,
    window: Arc<Window>,
    /// Where the field was last drawn, in pixels: left, top, width and height.
    picture: [f32; 4],
}

/// The best adapter that the environment allows, and that can both compute and show.
fn adapter(instance: &wgpu::Instance, surface: &wgpu::Surface) -> Option<wgpu::Adapter> {
    use wgpu::DeviceType::{Cpu, DiscreteGpu};
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
    let needed = wgpu::DownlevelFlags::COMPUTE_SHADERS | wgpu::DownlevelFlags::FRAGMENT_STORAGE;
    let suits = |adapter: &wgpu::Adapter| {
        adapter.is_surface_supported(surface)
            && adapter.get_downlevel_capabilities().flags.contains(needed)
            && adapter.get_info().name.to_lowercase().contains(&wanted)
    };
    let all = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    all.into_iter().filter(suits).min_by_key(|adapter| {
        let kind = adapter.get_info().device_type;
        (kind == Cpu, kind != DiscreteGpu)
    })
}

fn pipeline(device: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
    let module = &device.create_shader_module(wgpu::include_wgsl!("field.wgsl"));
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("field"),
        layout: None,
        vertex: wgpu::VertexState {
            module,
            entry_point: None,
            compilation_options: <_>::default(),
            buffers: &[],
        },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: <_>::default(),
            targets: &[Some(format.into())],
        }),
        primitive: <_>::default(),
        depth_stencil: None,
        multisample: <_>::default(),
        multiview_mask: None,
        cache: None,
    })
}

impl Renderer {
    pub fn new(display: OwnedDisplayHandle, window: Arc<Window>) -> Result<Self, Failure> {
        const NO_ADAPTER: &str = "found no GPU adapter that can draw in this window; install a \
            Vulkan driver, or add `--steps 2000 --png picture.png`";
        let mut descriptor = wgpu::InstanceDescriptor::new_with_display_handle(Box::new(display));
        descriptor.flags = wgpu::InstanceFlags::empty();
        let instance = wgpu::Instance::new(descriptor.with_env());
        let surface = instance.create_surface(window.clone()).map_err(|_| NO_ADAPTER)?;
        let adapter = adapter(&instance, &surface).ok_or(NO_ADAPTER)?;
        let wide_types = wgpu::Features::SHADER_F64 | wgpu::Features::SHADER_INT64;
        let (device, queue) =
            pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
                required_features: adapter.features() & wide_types,
                required_limits: adapter.limits(),
                ..<_>::default()
            }))?;

        let mut configuration = surface.get_default_config(&adapter, 0, 0).ok_or(NO_ADAPTER)?;
        configuration.present_mode = wgpu::PresentMode::AutoVsync;
        // The colours are sRGB already, so the surface must not convert them.
        let formats = surface.get_capabilities(&adapter).formats;
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let plain = formats.into_iter().find(|format| plain.contains(format));
        configuration.format = plain.unwrap_or(configuration.format);
        Ok(Self {
            stencils: wgpu_31::adopt(device.clone(), queue.clone())?,
            pipeline: pipeline(&device, configuration.format),
            picture: [0.0; 4],
            device,
            queue,
            surface,
            configuration,
            window,
        })
    }

    /// The place in the field under a pixel, from 0 to 1 rightwards and upwards.
    pub fn place_of(&self, [x, y]: [f64; 2]) -> Option<[f64; 2]> {
        let [left, top, width, height] = self.picture.map(f64::from);
        let place = [(x - left) / width, 1.0 - (y - top) / height];
        place.iter().all(|fraction| (0.0..=1.0).contains(fraction)).then_some(place)
    }

    pub fn draw(&mut self, view: &View) -> Result<(), Failure> {
        let Some(target) = self.next_texture()? else { return Ok(()) };
        let field = wgpu_31::buffer_view(view.field).ok_or("the field is not on the GPU")?;
        if field.size > self.device.limits().max_storage_buffer_binding_size {
            return Err("the field is too large for this adapter to draw; add `--steps`".into());
        }
        let contents = self.frame(view, &field);
        let frame = self.device.create_buffer_init(&BufferInitDescriptor {
            label: Some("frame"),
            contents: bytemuck::cast_slice(&contents),
            usage: wgpu::BufferUsages::STORAGE,
        });
        let elements = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: field.buffer,
            offset: field.offset,
            size: wgpu::BufferSize::new(field.size),
        });
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: frame.as_entire_binding() },
                wgpu::BindGroupEntry { binding: 1, resource: elements },
            ],
        });

        let mut encoder = self.device.create_command_encoder(&<_>::default());
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &target.texture.create_view(&<_>::default()),
                depth_slice: None,
                resolve_target: None,
                ops: <_>::default(),
            })],
            ..<_>::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &bindings, &[]);
        pass.draw(0..3, 0..1);
        drop(pass);

        // The stencils that are only recorded so far must come first.
        self.stencils.flush()?;
        self.queue.submit([encoder.finish()]);
        self.queue.present(target);
        Ok(())
    }

    /// `None` if there is nothing to draw on just now.
    fn next_texture(&mut self) -> Result<Option<wgpu::SurfaceTexture>, Failure> {
        let (size, configuration) = (self.window.inner_size(), &mut self.configuration);
        if size.width == 0 || size.height == 0 {
            return Ok(None);
        }
        if (size.width, size.height) != (configuration.width, configuration.height) {
            (configuration.width, configuration.height) = (size.width, size.height);
            self.surface.configure(&self.device, configuration);
        }
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(texture)
            | CurrentSurfaceTexture::Suboptimal(texture) => Ok(Some(texture)),
            CurrentSurfaceTexture::Timeout | CurrentSurfaceTexture::Occluded => Ok(None),
            CurrentSurfaceTexture::Outdated => {
                self.surface.configure(&self.device, configuration);
                self.window.request_redraw();
                Ok(None)
            }
            other => Err(format!("cannot draw in the window: {other:?}").into()),
        }
    }

    /// Lays the window out, and returns the words of the shader's `Frame`.
    fn frame(&mut self, view: &View, field: &wgpu_31::BufferView) -> Vec<u32> {
        let View { scale, caption, .. } = view;
        let [width, height] = [self.configuration.width, self.configuration.height];
        let zoom = self.window.scale_factor().round().max(1.0) as u32;
        let legend = Canvas::legend(width.div_ceil(zoom) as usize, scale, caption);
        let legend_top = height.saturating_sub(zoom * LEGEND_HEIGHT as u32);

        // Both models are twice as wide as they are high.
        let picture_width = width.min(2 * legend_top);
        let corner = [(width - picture_width) / 2, (legend_top - picture_width / 2) / 2];
        self.picture = [corner[0], corner[1], picture_width, picture_width / 2].map(|n| n as f32);

        let (interior, origin) = (view.field.interior(), view.field.origin());
        let skipped: usize = origin.iter().zip(&field.strides).map(|(at, step)| at * step).sum();
        let mut words = Vec::from(self.picture.map(f32::to_bits));
        words.extend([0, view.upwards].map(|dimension| interior.shape()[dimension] as u32));
        words.extend([0, view.upwards].map(|dimension| field.strides[dimension] as u32));
        words.extend([(field.first + skipped) as u32, legend_top, legend.width as u32, zoom]);
        words.extend([scale.low, scale.high].map(|value| (value as f32).to_bits()));
        let colours = (0..=255).map(|n| scale.colour_at(f64::from(n) / 255.0));
        let pixels = [BACKGROUND].into_iter().chain(colours).chain(legend.pixels);
        words.extend(pixels.map(u32::from_le_bytes));
        words.resize(words.len().next_multiple_of(4), 0);
        words
    }
}
