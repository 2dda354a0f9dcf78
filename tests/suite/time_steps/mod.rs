//! Programs, halo fills and reductions.

mod command;
mod halo;
mod program;
mod slices;
mod statistics;

use std::sync::LazyLock;

use gridwind::ndarray::{ArrayD, IxDyn};
use gridwind::wgpu_31::{self, wgpu};
use gridwind::{Device, Profile};

/// The largest binding of [`cramped`], which small fields exceed.
const CRAMPED_BINDING: u64 = 16 << 10;

fn cramped() -> Device {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    let adapter =
        pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&<_>::default()))
            .unwrap();
    let required_limits = wgpu::Limits {
        max_storage_buffer_binding_size: CRAMPED_BINDING,
        ..wgpu::Limits::default().or_worse_values_from(&adapter.limits())
    };
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..<_>::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    wgpu_31::adopt(device, queue).unwrap()
}

/// The reference, the adapter as it is, its baseline, a device with tiny bindings, and the
/// processor.
fn devices() -> &'static [Device; 5] {
    static DEVICES: LazyLock<[Device; 5]> = LazyLock::new(|| {
        let baseline = Device::gpu_with(Profile::Baseline).unwrap();
        [Device::reference(), Device::gpu().unwrap(), baseline, cramped(), Device::cpu().unwrap()]
    });
    &DEVICES
}

/// An array whose elements depend on a scrambling of their positions.
fn scrambled<T>(shape: &[usize], element: impl Fn(i64) -> T) -> ArrayD<T> {
    let scramble = |n: usize| (n as i64 + 1).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 20;
    let elements = (0..shape.iter().product()).map(scramble).map(element).collect();
    ArrayD::from_shape_vec(IxDyn(shape), elements).unwrap()
}
