//! What calls cost the host's heap.

#[path = "../../../benches/host/bare.rs"]
mod bare;

use gridwind::args;

use super::*;
use crate::allocator;
use bare::{BATCH, BareLoop};

/// The allocations of `calls` calls in steady state, which start a batch.
fn allocations(calls: usize, mut call: impl FnMut(), finish: impl Fn()) -> usize {
    let mut count = || {
        let before = allocator::allocations();
        (0..calls).for_each(|_| call());
        let count = allocator::allocations() - before;
        finish();
        count
    };
    count();
    count()
}

#[test]
fn calls_allocate_no_more_than_a_bare_wgpu_loop() {
    let (device, axpy) = (Device::gpu().unwrap(), stencil(AXPY));
    let [x, y, z] = [(); 3].map(|()| device.storage([4, 2, 1]).zeros::<f32>().unwrap());
    let frozen = axpy.freeze(args! { x, y, a = 1 }).unwrap();
    let bare = std::cell::RefCell::new(BareLoop::new(&device, 2));
    let calls: [(&str, &dyn Fn() -> gridwind::Result<()>); 5] = [
        ("frozen", &|| frozen.call(())),
        ("frozen with a scalar", &|| frozen.call(args! { a = 2 })),
        ("frozen with a storage", &|| frozen.call(args! { x = z })),
        ("cached", &|| axpy.call(args! { x, y, a = 2 })),
        ("cached with origins", &|| axpy.call(args! { x = x.at([1, 0, 0]), y, a = 2 })),
    ];
    let wait = || {
        bare.borrow_mut().submit();
        device.synchronize().unwrap();
    };
    // Each submission is watched for errors, for which wgpu allocates a little.
    const PER_SUBMISSION: usize = 16;
    for (count, submissions) in [(BATCH, 0), (8 * BATCH + 1, 8)] {
        let least = allocations(count, || bare.borrow_mut().call(2.0), wait);
        for (name, call) in calls {
            let own = allocations(count, || call().unwrap(), wait);
            let most = least + submissions * PER_SUBMISSION;
            assert!(own <= most, "{count} calls, {name}: {own}, but wgpu alone {least}");
        }
    }
}

#[test]
fn a_small_call_on_the_processor_allocates_nothing() {
    let axpy = stencil(AXPY);
    let grid = cpu().storage([4, 2, 1]);
    let [x, y] = [(); 2].map(|()| grid.zeros::<f32>().unwrap());
    let frozen = axpy.freeze(args! { x, y, a = 1 }).unwrap();
    assert_eq!(allocations(BATCH, || frozen.call(args! { a = 2 }).unwrap(), || ()), 0);
    assert_eq!(allocations(BATCH, || axpy.call(args! { x, y, a = 2 }).unwrap(), || ()), 0);
}

#[test]
fn a_million_calls_need_flat_memory() {
    let (device, axpy) = (Device::gpu().unwrap(), stencil(AXPY));
    let x = device.storage([1, 1, 1]).ones::<f32>().unwrap();
    let y = x.zeros_like().unwrap();
    let frozen = axpy.freeze(args! { x, y, a = 1 }).unwrap();
    let (pool, start) = (device.memory(), allocator::live_bytes());
    let mut peak = 0;
    for _ in 0..500_000 {
        frozen.call(()).unwrap();
        axpy.call(args! { x, y, a = 2 }).unwrap();
        peak = peak.max(allocator::live_bytes() - start);
    }
    assert_all(&y, 1_500_000.0);
    let kept = allocator::live_bytes() - start;
    assert!(peak < 4 << 20 && kept < 256 << 10, "{peak} bytes at the peak, {kept} at the end");
    assert_eq!(device.memory(), pool);
}
