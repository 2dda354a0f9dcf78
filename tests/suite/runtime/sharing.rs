//! A device that belongs to an application.

use gridwind::{Axis, args};

use super::*;

/// Reads a storage as a renderer would: from its buffer, with the application's own queue.
fn peek(device: &wgpu::Device, queue: &wgpu::Queue, view: &wgpu_31::BufferView) -> Vec<f32> {
    let copy = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: view.size,
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let mut encoder = device.create_command_encoder(&<_>::default());
    encoder.copy_buffer_to_buffer(view.buffer, view.offset, &copy, 0, view.size);
    queue.submit([encoder.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    bytemuck::pod_collect_to_vec(&copy.get_mapped_range(..).unwrap())
}

#[test]
fn an_application_reads_results_from_its_own_device() {
    let (own, queue) = open_wgpu(wgpu::Limits::default());
    let device = wgpu_31::adopt(own.clone(), queue.clone()).unwrap();
    assert_eq!(wgpu_31::handles(&device), Some((&own, &queue)));
    assert_eq!(device.adapter().unwrap().storage_bindings, 8);

    let start = ramp([3, 13, 5]);
    let grid = device.storage([3, 13, 5]).dims([Axis::K, Axis::I, Axis::J]).origin([1, 1, 0]);
    let (x, y) = (grid.from_array(&start).unwrap(), grid.ones::<f32>().unwrap());
    stencil(AXPY).call(args! { x, y, a = 2 }.origin([0; 3])).unwrap();
    device.flush().unwrap();

    let view = wgpu_31::buffer_view(&y).unwrap();
    let elements = peek(&own, &queue, &view);
    for ((k, i, j), x) in start.indexed_iter() {
        let at = view.first + k * view.strides[0] + i * view.strides[1] + j * view.strides[2];
        assert_eq!(elements[at], 1.0 + 2.0 * x);
    }
}

#[test]
fn the_reference_device_has_nothing_to_share() {
    let storage = Device::reference().storage([2, 2]).zeros::<f32>().unwrap();
    assert!(wgpu_31::handles(storage.device()).is_none());
    assert!(wgpu_31::buffer_view(&storage).is_none());
}
