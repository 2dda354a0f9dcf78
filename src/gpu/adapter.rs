//! Finding an adapter, and what the compiler may assume of it.

use std::path::Path;
use std::sync::Arc;

use wgpu::{Backend, Backends, DeviceType, Features};

use super::{Error, Gpu, Result};
use crate::plan::{ALIGNMENT, Target};
use crate::spirv::FloatControls;

#[derive(Clone, Debug)]
pub(crate) struct Description {
    pub name: String,
    pub backend: &'static str,
    pub driver: String,
    pub target: Target,
}

impl Description {
    /// `floats` are the controls that its shaders get, if any.
    pub(super) fn new(
        info: &wgpu::AdapterInfo,
        features: Features,
        limits: &wgpu::Limits,
        floats: FloatControls,
    ) -> Self {
        let llvmpipe = info.name.contains("llvmpipe");
        let mesa: Option<u32> = info
            .driver_info
            .split_once("Mesa ")
            .and_then(|(_, version)| version.split('.').next()?.parse().ok());
        let native_i64 = features.contains(Features::SHADER_INT64);
        // The maths library takes floats apart as 64-bit integers.
        let native_f64 = features.contains(Features::SHADER_F64) && native_i64;
        let [narrow, wide] = floats.keeps_specials;
        // Indices are `i32`, and drivers compute byte offsets in 32 bits.
        let largest_binding = limits.max_storage_buffer_binding_size.min(1 << 31);
        let target = Target {
            native_f64,
            native_i64,
            storage_bindings: limits.max_storage_buffers_per_shader_stage as usize,
            binding_bytes: largest_binding / ALIGNMENT * ALIGNMENT,
            software: info.device_type == DeviceType::Cpu,
            ieee_comparisons: info.backend == Backend::Vulkan,
            // Mesa 22 drops signed zeros in spite of the controls, and 26 is known not to.
            ieee_algebra: narrow && (wide || !native_f64) && mesa.is_none_or(|major| major >= 26),
            exact_division: llvmpipe && info.backend == Backend::Vulkan,
            caps_loops: llvmpipe && mesa.is_none_or(|major| major < 25),
        };
        let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
        Self { name: info.name.clone(), backend: info.backend.to_str(), driver, target }
    }
}

/// The adapters of those of `backends` that the environment allows, best first.
fn adapters(backends: Backends) -> Vec<wgpu::Adapter> {
    // The default flags would load the validation layers into every debug build of an application.
    let plain = wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let mut descriptor = plain.with_env();
    descriptor.backends &= backends;
    let mut adapters =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    let wanted = std::env::var("WGPU_ADAPTER_NAME").unwrap_or_default().to_lowercase();
    adapters.retain(|adapter| {
        adapter.get_downlevel_capabilities().flags.contains(wgpu::DownlevelFlags::COMPUTE_SHADERS)
            && adapter.get_info().name.to_lowercase().contains(&wanted)
    });
    adapters.sort_by_key(|adapter| {
        let rank = match adapter.get_info().device_type {
            DeviceType::DiscreteGpu => 0,
            DeviceType::IntegratedGpu => 1,
            DeviceType::VirtualGpu => 2,
            DeviceType::Other => 3,
            DeviceType::Cpu => 4,
        };
        (rank, !adapter.features().contains(Features::SHADER_F64))
    });
    adapters
}

/// OpenGL comes last, and is slow to start.
const PREFERENCE: [Backends; 2] = [Backends::PRIMARY, Backends::SECONDARY];

pub(crate) fn describe_all() -> Vec<Description> {
    let describe = |adapter: wgpu::Adapter| {
        Description::new(&adapter.get_info(), adapter.features(), &adapter.limits(), <_>::default())
    };
    PREFERENCE.into_iter().flat_map(adapters).map(describe).collect()
}

/// What gridwind uses where an adapter has it.
const OPTIONAL_FEATURES: Features = Features::SHADER_F64
    .union(Features::SHADER_INT64)
    .union(Features::PASSTHROUGH_SHADERS)
    .union(Features::PIPELINE_CACHE)
    .union(Features::TIMESTAMP_QUERY)
    .union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);

/// The variables that narrow the choice of adapter, for a message.
fn filters() -> String {
    let setting = |name| Some(format!(" with {name}={}", std::env::var(name).ok()?));
    ["WGPU_BACKEND", "WGPU_ADAPTER_NAME"].into_iter().filter_map(setting).collect()
}

/// Processes that share a host take turns at the adapters of the same kind as the first.
fn in_turn<A, K: PartialEq>(
    mut adapters: Vec<A>,
    kind: impl Fn(&A) -> K,
    turn: usize,
) -> Option<A> {
    let best = kind(adapters.first()?);
    adapters.retain(|adapter| kind(adapter) == best);
    Some(adapters.swap_remove(turn % adapters.len()))
}

/// Opens the best adapter: with all it offers, or with only the `baseline` that every adapter has.
pub(crate) fn open(baseline: bool, cache_dir: Option<&Path>, turn: usize) -> Result<Gpu> {
    let found = PREFERENCE.into_iter().map(adapters).find(|found| !found.is_empty());
    let kind =
        |adapter: &wgpu::Adapter| (adapter.get_info().backend, adapter.get_info().device_type);
    let best = in_turn(found.unwrap_or_default(), kind, turn);
    let adapter = best.ok_or_else(|| Error::NoAdapter(filters()))?;
    let (required_features, required_limits) = if baseline {
        (Features::empty(), wgpu::Limits::default().or_worse_values_from(&adapter.limits()))
    } else {
        (adapter.features() & OPTIONAL_FEATURES, adapter.limits())
    };
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("gridwind"),
        required_features,
        required_limits,
        // Our slabs are few and large, so wgpu need not keep large blocks of its own.
        memory_hints: wgpu::MemoryHints::MemoryUsage,
        ..<_>::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
        .map_err(|error| Error::Driver(error.to_string()))?;

    let mut gpu = Gpu::adopt(device.clone(), queue, cache_dir)?;
    if baseline {
        gpu.target = Target { ieee_comparisons: false, exact_division: false, ..gpu.target };
    }
    let broken = gpu.context.broken.clone();
    device.set_device_lost_callback(move |reason, message| {
        broken.get_or_init(|| Error::Lost(format!("{reason:?} {message}").trim().to_owned()));
    });
    let broken = gpu.context.broken.clone();
    device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
        broken.get_or_init(|| Error::Driver(error.to_string()));
    }));
    Ok(gpu)
}

#[cfg(test)]
mod tests {
    #[test]
    fn processes_take_turns_at_the_best_kind_of_adapter() {
        let adapters = vec![("vulkan", 0), ("dx12", 0), ("vulkan", 1), ("software", 2)];
        let taken = |turn| super::in_turn(adapters.clone(), |adapter| adapter.0, turn).unwrap().1;
        assert_eq!([0, 1, 2, 3].map(taken), [0, 1, 0, 1]);
    }
}
