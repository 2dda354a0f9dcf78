//! Hands shaders to a driver past wgpu: strict SPIR-V past its translation, and WGSL past one of
//! its checks.

#![allow(unsafe_code)]

use crate::shader::spirv::{self, FloatControls, Module, Options};

/// The name of a function in a shader, and its bindings.
pub(super) type EntryPoint = (String, Vec<wgpu::BindGroupLayoutEntry>);

/// What a device that takes SPIR-V offers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Passthrough {
    pub floats: FloatControls,
    robust_buffers: bool,
}

impl Passthrough {
    #[cfg(not(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd")))]
    pub fn of(_: &wgpu::Device) -> Option<Self> {
        None
    }

    /// `None` unless `device` has Vulkan 1.2 and was opened with `PASSTHROUGH_SHADERS`.
    #[cfg(any(windows, target_os = "linux", target_os = "android", target_os = "freebsd"))]
    pub fn of(device: &wgpu::Device) -> Option<Self> {
        use ash::vk;

        if !device.features().contains(wgpu::Features::PASSTHROUGH_SHADERS) {
            return None;
        }
        // SAFETY: nothing is created or destroyed through the handle.
        let hal = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }?;
        let (instance, physical) = (hal.shared_instance(), hal.raw_physical_device());
        let (version, instance) = (instance.instance_api_version(), instance.raw_instance());
        // SAFETY: `hal` keeps the instance alive, and the physical device is one of its own.
        let properties = unsafe { instance.get_physical_device_properties(physical) };
        if properties.api_version.min(version) < vk::API_VERSION_1_2 {
            return None;
        }

        let mut offered = vk::PhysicalDeviceFloatControlsProperties::default();
        let mut query = vk::PhysicalDeviceProperties2::default().push_next(&mut offered);
        // SAFETY: as above, and Vulkan 1.2 has this function and this structure.
        unsafe { instance.get_physical_device_properties2(physical, &mut query) };
        // wgpu turns the feature on whenever it turns on the extension and the device has it.
        let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
        if hal.enabled_device_extensions().contains(&ash::ext::robustness2::NAME) {
            let mut query = vk::PhysicalDeviceFeatures2::default().push_next(&mut robustness);
            // SAFETY: as above, and the extension has this structure.
            unsafe { instance.get_physical_device_features2(physical, &mut query) };
        }

        let each = |narrow, wide, independence| {
            let both = [narrow == vk::TRUE, wide == vk::TRUE];
            let tied = independence == vk::ShaderFloatControlsIndependence::NONE;
            if tied { [both == [true; 2]; 2] } else { both }
        };
        let floats = FloatControls {
            keeps_specials: each(
                offered.shader_signed_zero_inf_nan_preserve_float32,
                offered.shader_signed_zero_inf_nan_preserve_float64,
                vk::ShaderFloatControlsIndependence::ALL,
            ),
            keeps_subnormals: each(
                offered.shader_denorm_preserve_float32,
                offered.shader_denorm_preserve_float64,
                offered.denorm_behavior_independence,
            ),
            rounds_to_nearest: each(
                offered.shader_rounding_mode_rte_float32,
                offered.shader_rounding_mode_rte_float64,
                offered.rounding_mode_independence,
            ),
        };
        Some(Self { floats, robust_buffers: robustness.robust_buffer_access2 == vk::TRUE })
    }

    /// A module for a pipeline whose only bind group has the entries of `entry_point`.
    pub fn module(
        self,
        device: &wgpu::Device,
        shader: &Module,
        (name, entries): &EntryPoint,
    ) -> spirv::Result<wgpu::ShaderModule> {
        let limits = device.limits();
        let most =
            limits.max_compute_workgroup_size_x.min(limits.max_compute_invocations_per_workgroup);
        let size = shader.workgroup_size(name).filter(|&size| size <= most);
        let size = size.ok_or_else(|| format!("a workgroup has over {most} invocations"))?;
        // wgpu numbers the bindings of a Vulkan layout in rising order, without gaps.
        let mut bindings: Vec<_> = entries.iter().map(|entry| entry.binding).collect();
        bindings.sort_unstable();
        let options = Options { strict: Some(self.floats), robust_buffers: self.robust_buffers };
        let entry =
            wgpu::PassthroughShaderEntryPoint { name: name.into(), workgroup_size: (size, 1, 1) };
        let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
            label: Some(name),
            entry_points: vec![entry].into(),
            spirv: Some(shader.entry_point(name, &bindings, options)?.into()),
            ..<_>::default()
        };
        // SAFETY: naga has validated the shader, bounded its indices as it does for wgpu, and found
        // each of its bindings in the layout. Its loops end, as below. It has 64-bit types only if
        // the device's target has them, and asks only for float controls that the device offers.
        Ok(unsafe { device.create_shader_module_passthrough(descriptor) })
    }
}

/// wgpu would give every loop a 64-bit counter, so that no compiler can take it for endless.
pub(super) fn without_loop_counters(
    device: &wgpu::Device,
    name: &str,
    wgsl: &str,
) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(wgsl.into());
    let descriptor = wgpu::ShaderModuleDescriptor { label: Some(name), source };
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..<_>::default() };
    // SAFETY: the text is gridwind's, and each of its loops counts to a bound. A user's `while`
    // loop runs out of passes, whatever its condition says.
    unsafe { device.create_shader_module_trusted(descriptor, checks) }
}
