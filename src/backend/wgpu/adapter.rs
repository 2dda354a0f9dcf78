//! Finding an adapter, and what the compiler may assume of it.

use wgpu::{Backend, Backends, DeviceType, Features};

use super::error;
use super::fork::Claim;
use crate::backend::Adapter;
use crate::ir::Result;
use crate::plan::{ALIGNMENT, Machine, Target};
use crate::shader::spirv::FloatControls;

/// Its number among the vendors of PCI devices.
const AMD: u32 = 0x1002;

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
    let largest_binding =
        limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 31);
    // On Metal the uniform block counts too.
    let buffers = limits.max_buffers_and_acceleration_structures_per_shader_stage.saturating_sub(1);
    Target {
        native_f64,
        native_i64,
        storage_bindings: limits.max_storage_buffers_per_shader_stage.min(buffers) as usize,
        // Each takes four of about a hundred scalar registers there.
        cheap_bindings: if info.vendor == AMD { 14 } else { usize::MAX },
        binding_bytes: largest_binding / ALIGNMENT * ALIGNMENT,
        buffer_bytes: limits.max_buffer_size / ALIGNMENT * ALIGNMENT,
        binds_apart: false,
        workgroup_bytes: limits.max_compute_workgroup_storage_size.into(),
        longest_time: Target::WITHIN_WATCHDOG,
        machine: match info.device_type {
            DeviceType::Cpu => Machine::SoftwareDriver,
            _ => Machine::Gpu,
        },
        ieee_comparisons: info.backend == Backend::Vulkan,
        // lavapipe 22 drops signed zeros in spite of the controls, and 26 is known not to.
        ieee_algebra: narrow
            && (wide || !native_f64)
            && (!llvmpipe || mesa.is_none_or(|major| major >= 26)),
        exact_division: llvmpipe && info.backend == Backend::Vulkan,
        fuses: false,
        caps_loops: llvmpipe && mesa.is_none_or(|major| major < 25),
    }
}

pub(super) fn describe(info: &wgpu::AdapterInfo, target: Target, index: Option<usize>) -> Adapter {
    Adapter {
        index,
        pci_address: info.device_pci_bus_id.clone(),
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
        // The address keeps identical GPUs in one order.
        let (info, has_f64) =
            (adapter.get_info(), adapter.features().contains(Features::SHADER_F64));
        (rank, !has_f64, info.backend as u8, info.device_pci_bus_id)
    });
    adapters
}

fn is_software(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().device_type == DeviceType::Cpu
}

/// The adapters, best first. OpenGL comes last but for software drivers, and is slow to start, so
/// it is left out if there are so many `needed` before it.
fn ranked(needed: usize) -> Vec<wgpu::Adapter> {
    let mut all = adapters(Backends::PRIMARY);
    if all.iter().filter(|adapter| !is_software(adapter)).count() < needed {
        all.extend(adapters(Backends::SECONDARY));
        all.sort_by_key(is_software);
    }
    all
}

pub(crate) fn describe_all() -> Vec<Adapter> {
    let Ok(_claim) = Claim::new().inspect_err(|error| log::warn!("{error}")) else {
        return Vec::new();
    };
    let describe = |(index, adapter): (usize, wgpu::Adapter)| {
        let info = adapter.get_info();
        let target = target(&info, adapter.features(), &adapter.limits(), <_>::default());
        describe(&info, target, Some(index))
    };
    ranked(usize::MAX).into_iter().enumerate().map(describe).collect()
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
fn in_turn<K: PartialEq>(kinds: &[K], turn: usize) -> Option<usize> {
    let alike: Vec<_> = (0..kinds.len()).filter(|&index| kinds[index] == kinds[0]).collect();
    alike.get(turn.checked_rem(alike.len())?).copied()
}

/// Which adapter to open.
#[derive(Clone, Copy)]
pub(crate) enum Choice {
    /// One of the best, unless that is a software driver.
    Hardware {
        turn: usize,
    },
    Any {
        turn: usize,
    },
    Index(usize),
}

/// The adapter of `choice`, and its index.
fn choose(choice: Choice) -> Option<(usize, wgpu::Adapter)> {
    let (mut all, turn) = match choice {
        Choice::Index(index) => {
            return ranked(index.saturating_add(1)).into_iter().enumerate().nth(index);
        }
        Choice::Hardware { turn } => {
            (ranked(1).into_iter().filter(|it| !is_software(it)).collect(), turn)
        }
        Choice::Any { turn } => (ranked(1), turn),
    };
    let kinds = all.iter().map(|it| (it.get_info().backend, it.get_info().device_type));
    let index = in_turn(&kinds.collect::<Vec<_>>(), turn)?;
    Some((index, all.swap_remove(index)))
}

/// Opens an adapter: with all it offers, or with only the `baseline` that every adapter has. It
/// comes with its index.
pub(super) fn open(
    baseline: bool,
    choice: Choice,
) -> Result<Option<(usize, wgpu::Device, wgpu::Queue)>> {
    let Some((index, adapter)) = choose(choice) else { return Ok(None) };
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
    let opened = pollster::block_on(adapter.request_device(&descriptor)).map_err(error::driver)?;
    Ok(Some((index, opened.0, opened.1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processes_take_turns_at_the_best_kind_of_adapter() {
        let taken = |turn| in_turn(&["vulkan", "dx12", "vulkan", "software"], turn).unwrap();
        assert_eq!([0, 1, 2, 3].map(taken), [0, 2, 0, 2]);
    }

    #[test]
    fn the_uniform_block_takes_one_of_metals_buffers() {
        let limits = wgpu::Limits {
            max_storage_buffers_per_shader_stage: 29,
            max_buffers_and_acceleration_structures_per_shader_stage: 29,
            ..<_>::default()
        };
        let info = wgpu::AdapterInfo::new(DeviceType::IntegratedGpu, Backend::Metal);
        assert_eq!(target(&info, Features::empty(), &limits, <_>::default()).storage_bindings, 28);
    }
}
