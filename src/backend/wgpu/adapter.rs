//! Finding an adapter, and what the compiler may assume of it.

use wgpu::{Backend, Backends, DeviceType, Features};

use super::error;
use super::fork::Claim;
use crate::backend::Adapter;
use crate::ir::Result;
use crate::plan::{ALIGNMENT, Machine, Target};
use crate::shader::spirv::FloatControls;

/// `floats` are the controls that its shaders get, if any.
pub(super) fn target(
    info: &wgpu::AdapterInfo,
    features: Features,
    limits: &wgpu::Limits,
    floats: FloatControls,
) -> Target {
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
    Target {
        native_f64,
        native_i64,
        storage_bindings: limits.max_storage_buffers_per_shader_stage as usize,
        binding_bytes: largest_binding / ALIGNMENT * ALIGNMENT,
        machine: match info.device_type {
            DeviceType::Cpu => Machine::SoftwareDriver,
            _ => Machine::Gpu,
        },
        ieee_comparisons: info.backend == Backend::Vulkan,
        // Mesa 22 drops signed zeros in spite of the controls, and 26 is known not to.
        ieee_algebra: narrow && (wide || !native_f64) && mesa.is_none_or(|major| major >= 26),
        exact_division: llvmpipe && info.backend == Backend::Vulkan,
        caps_loops: llvmpipe && mesa.is_none_or(|major| major < 25),
    }
}

pub(super) fn describe(info: &wgpu::AdapterInfo, target: Target) -> Adapter {
    Adapter {
        name: info.name.clone(),
        backend: info.backend.to_str().to_owned(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        software: target.machine == Machine::SoftwareDriver,
        native_f64: target.native_f64,
        native_i64: target.native_i64,
        storage_bindings: target.storage_bindings,
        binding_bytes: target.binding_bytes,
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

pub(crate) fn describe_all() -> Vec<Adapter> {
    let Ok(_claim) = Claim::new().inspect_err(|error| log::warn!("{error}")) else {
        return Vec::new();
    };
    let describe = |adapter: wgpu::Adapter| {
        let info = adapter.get_info();
        describe(&info, target(&info, adapter.features(), &adapter.limits(), <_>::default()))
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
pub(crate) fn filters() -> String {
    let setting = |name| {
        Some(format!(
            " with {name}={}",
            std::env::var(name).ok().filter(|value| !value.is_empty())?
        ))
    };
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

/// Which adapters will do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Adapters {
    Hardware,
    Any,
}

/// Opens the best adapter: with all it offers, or with only the `baseline` that every adapter has.
pub(super) fn open(
    baseline: bool,
    among: Adapters,
    turn: usize,
) -> Result<Option<(wgpu::Device, wgpu::Queue)>> {
    let suits = |best: &wgpu::Adapter| {
        among == Adapters::Any || best.get_info().device_type != DeviceType::Cpu
    };
    let found = PREFERENCE.into_iter().map(adapters).find(|found| found.first().is_some_and(suits));
    let kind =
        |adapter: &wgpu::Adapter| (adapter.get_info().backend, adapter.get_info().device_type);
    let Some(adapter) = in_turn(found.unwrap_or_default(), kind, turn) else { return Ok(None) };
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
    pollster::block_on(adapter.request_device(&descriptor)).map(Some).map_err(error::driver)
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
