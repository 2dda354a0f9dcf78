//! The pool of storages, and the stack of temporaries.

use std::fmt::Write;

use gridwind::ndarray::s;
use gridwind::{Compiler, MemoryUse, args};

use super::*;

fn offset(storage: &Storage) -> u64 {
    wgpu_31::buffer_view(storage).unwrap().offset
}

#[test]
fn the_pool_reuses_coalesces_grows_and_shrinks_only_on_trim() {
    const MIB: u64 = 1 << 20;
    let device = Device::gpu().unwrap();
    let of_size = |mib: u64| device.storage([(mib * MIB / 4) as usize]).empty::<f32>().unwrap();
    let state = |memory: MemoryUse| (memory.used / MIB, memory.reserved / MIB, memory.slabs);
    assert_eq!(device.memory(), MemoryUse::default());

    let mut fields: Vec<_> = (0..16).map(|_| of_size(1)).collect();
    assert_eq!(state(device.memory()), (16, 16, 1));
    let gap = offset(&fields[4]);
    fields.drain(4..7);
    assert_eq!(state(device.memory()), (13, 16, 1));
    fields.push(of_size(3));
    assert_eq!((offset(&fields[13]), state(device.memory())), (gap, (16, 16, 1)));

    let last = of_size(1);
    assert_eq!(state(device.memory()), (17, 32, 2));
    drop(fields);
    device.synchronize().unwrap();
    assert_eq!(state(device.memory()), (1, 32, 2));
    device.trim().unwrap();
    assert_eq!(state(device.memory()), (1, 16, 1));
    drop(last);
    device.trim().unwrap();
    assert_eq!(device.memory(), MemoryUse::default());
}

#[test]
fn a_reused_block_is_zero_and_recorded_work_still_sees_the_old_one() {
    let (device, axpy) = (Device::gpu().unwrap(), stencil(AXPY));
    let grid = device.storage([8, 4, 2]);
    let y = grid.zeros::<f32>().unwrap();
    let x = grid.full(3.0_f32).unwrap();
    let place = offset(&x);
    axpy.call(args! { x, y, a = 1 }).unwrap();
    drop(x);

    let x = grid.from_array(&Array3::from_elem([8, 4, 2], 10.0_f32)).unwrap();
    assert_eq!(offset(&x), place);
    axpy.call(args! { x, y, a = 1 }).unwrap();
    drop(x);

    let zeros = grid.zeros::<f32>().unwrap();
    assert_eq!(offset(&zeros), place);
    assert_all(&zeros, 0.0);
    assert_all(&y, 13.0);
}

#[test]
fn a_frozen_stencil_keeps_its_storages_and_a_plain_call_does_not() {
    let (device, axpy) = (Device::gpu().unwrap(), stencil(AXPY));
    let grid = device.storage([8, 4, 2]);
    let (x, y) = (grid.full(3.0_f32).unwrap(), grid.zeros::<f32>().unwrap());
    let frozen = axpy.freeze(args! { x, y, a = 1 }).unwrap();
    axpy.call(args! { x, y, a = 1 }).unwrap();
    drop(x);
    device.trim().unwrap();
    let other = grid.full(100.0_f32).unwrap();
    frozen.call(()).unwrap();
    assert_all(&y, 6.0);
    drop((frozen, y, other));
    assert_eq!(device.memory().used, 0);
}

#[test]
fn cached_bind_groups_do_not_outlive_a_trim() {
    let (device, shift) = (Device::gpu().unwrap(), stencil(SHIFT));
    let start = ramp([9, 4, 2]);
    for _ in 0..3 {
        let a = device.storage([9, 4, 2]).from_array(&start).unwrap();
        shift.call(args! { a }).unwrap();
        assert_eq!(read(&a).slice(s![..-1, .., ..]), start.slice(s![1.., .., ..]));
        // This call is still only recorded when its memory goes.
        shift.call(args! { a }).unwrap();
        drop(a);
        device.trim().unwrap();
        assert_eq!(device.memory(), MemoryUse::default());
    }
}

#[test]
fn a_frozen_stencil_survives_the_growth_and_the_trim_of_the_stack() {
    let (device, shift) = (Device::gpu().unwrap(), stencil(SHIFT));
    let (small_start, large_start) = (ramp([9, 4, 2]), ramp([90, 40, 20]));
    let small = device.storage([9, 4, 2]).from_array(&small_start).unwrap();
    let large = device.storage([90, 40, 20]).from_array(&large_start).unwrap();

    let first = shift.freeze(args! { a = small }).unwrap();
    assert_eq!(device.memory().stack, first.schedule().unwrap().stack_bytes);
    first.call(()).unwrap();
    let second = shift.freeze(args! { a = large }).unwrap();
    first.call(()).unwrap();
    second.call(()).unwrap();
    // They share the stack, so it is as large as the larger need.
    assert!(device.memory().stack > first.schedule().unwrap().stack_bytes);
    assert_eq!(device.memory().stack, second.schedule().unwrap().stack_bytes);

    device.trim().unwrap();
    assert_eq!(device.memory().stack, 0);
    first.call(()).unwrap();
    second.call(()).unwrap();
    first.call(()).unwrap();
    assert_eq!(read(&small).slice(s![..-4, .., ..]), small_start.slice(s![4.., .., ..]));
    assert_eq!(read(&large).slice(s![..-2, .., ..]), large_start.slice(s![2.., .., ..]));
}

#[test]
fn a_chain_of_50_stored_temporaries_needs_room_for_two() {
    let mut source = "
def chain(t0: Field[np.float32], out: Field[np.float32]):
    with computation(PARALLEL), interval(...):
"
    .to_owned();
    for n in 0..50 {
        writeln!(source, "        t{} = max(t{n}, t{n}[1, 0, 0]) + 1", n + 1).unwrap();
    }
    source += "        out = t50[1, 0, 0]\n";
    let chain = Compiler::new().disable_pass("recompute").compile_source(&source, None).unwrap();

    let shape = [2051, 2, 2];
    let [expected, found] = [Device::reference(), gpu()].map(|device| {
        let t0 = device.storage(shape).from_array(&ramp(shape)).unwrap();
        let out = t0.zeros_like().unwrap();
        let frozen = chain.freeze(args! { t0, out }).unwrap();
        frozen.call(()).unwrap();
        (read(&out), frozen.schedule().cloned())
    });
    assert_eq!(found.0, expected.0);
    let schedule = found.1.unwrap();
    assert_eq!(schedule.cuts.len(), 50);
    let temporaries = schedule.stack_bytes as f64 / (4.0 * found.0.len() as f64);
    assert!((1.9..=2.2).contains(&temporaries), "room for {temporaries}");
}

#[test]
fn a_partial_assignment_reserves_room_for_itself_alone() {
    let device = Device::gpu().unwrap();
    let grid = device.storage([256, 256, 64]);
    let fields: Vec<_> = (0..4).map(|_| grid.empty::<f32>().unwrap()).collect();
    let full = device.memory();
    assert_eq!((full.used, full.reserved), (64 << 20, 64 << 20));
    fields[0].slice(s![1..3, .., ..]).unwrap().assign(&ramp([2, 256, 64])).unwrap();
    assert_eq!((device.memory().used, device.memory().reserved), (64 << 20, 80 << 20));
}
