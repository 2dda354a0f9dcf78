//! Storages, memory, calls and faults, through the public API.

mod allocations;
mod arrays;
mod calls;
mod command_line;
mod faults;
mod finite;
mod kept;
mod machine_code;
mod memory;
mod profiler;
mod scale;
mod sharing;
mod slices;
mod storages;
mod threads;

use std::fmt::Debug;
use std::sync::LazyLock;

use gridwind::ndarray::Array3;
use gridwind::wgpu_31::{self, wgpu};
use gridwind::{Device, ErrorKind, Stencil, Storage};

/// A GPU that tests share. Those that count its memory, or break it, open their own.
fn gpu() -> Device {
    static GPU: LazyLock<Device> = LazyLock::new(|| Device::gpu().unwrap());
    GPU.clone()
}

fn cpu() -> Device {
    Device::cpu().unwrap()
}

fn devices() -> [Device; 3] {
    [Device::reference(), cpu(), gpu()]
}

/// A device as an application would open it.
fn open_wgpu(limits: wgpu::Limits) -> (wgpu::Device, wgpu::Queue) {
    let plain = wgpu::InstanceDescriptor {
        flags: wgpu::InstanceFlags::empty(),
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    let instance = wgpu::Instance::new(plain.with_env());
    let adapter = pollster::block_on(instance.request_adapter(&<_>::default())).unwrap();
    let required_limits = limits.or_worse_values_from(&adapter.limits());
    let descriptor = wgpu::DeviceDescriptor { required_limits, ..<_>::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
}

fn adopted(limits: wgpu::Limits) -> Device {
    let (device, queue) = open_wgpu(limits);
    wgpu_31::adopt(device, queue).unwrap()
}

fn stencil(source: &str) -> Stencil {
    Stencil::from_source(source, None).unwrap()
}

const AXPY: &str = "
def axpy(x: Field[np.float32], y: Field[np.float32], *, a: np.float32):
    with computation(PARALLEL), interval(...):
        y += a * x
";

/// Needs a snapshot on the stack.
const SHIFT: &str = "
def shift(a: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        a = a[1, 0, 0]
";

/// Whole numbers that differ between neighbours, and are small enough to add exactly.
fn ramp(shape: [usize; 3]) -> Array3<f32> {
    Array3::from_shape_fn(shape, |(i, j, k)| ((i * 7 + j * 31 + k * 101) % 1009) as f32)
}

fn read(storage: &Storage) -> Array3<f32> {
    storage.to_array().unwrap()
}

#[track_caller]
fn assert_all(storage: &Storage, value: f32) {
    let found = read(storage);
    assert!(found.iter().all(|&element| element == value), "{found} is not all {value}");
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: gridwind::Result<T>, kind: ErrorKind, text: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(text), "`{text}` is not in:\n{error}");
}
