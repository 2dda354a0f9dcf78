//! One device, used by several threads at once.

use std::thread;

use gridwind::ndarray::s;
use gridwind::{FrozenStencil, PendingArray, args};

use super::*;

const THREADS: usize = 4;

fn on_threads(work: impl Fn(usize) + Sync) {
    thread::scope(|scope| {
        for index in 0..THREADS {
            let work = &work;
            scope.spawn(move || work(index));
        }
    });
}

const _: () = {
    const fn can_be_shared<T: Send + Sync>() {}
    can_be_shared::<(Device, Stencil, FrozenStencil, Storage, gridwind::Error)>();
    can_be_shared::<(gridwind::Profiler, PendingArray<f32, gridwind::ndarray::Ix3>)>();
};

#[test]
fn no_call_is_lost_or_gets_the_scalars_of_another() {
    let axpy = stencil(AXPY);
    for device in devices() {
        let x = device.storage([8, 4, 2]).ones::<f32>().unwrap();
        let total = x.zeros_like().unwrap();
        let frozen = axpy.freeze(args! { x, y = total }).unwrap();
        on_threads(|index| {
            let (own, a) = (x.zeros_like().unwrap(), index as f32 + 1.0);
            for _ in 0..300 {
                frozen.call(args! { a }).unwrap();
                frozen.call(args! { y = own, a }).unwrap();
                axpy.call(args! { x, y = total, a }).unwrap();
                axpy.call(args! { x, y = own, a }).unwrap();
            }
            assert_all(&own, 600.0 * a);
        });
        assert_all(&total, 6000.0);
    }
}

#[test]
fn threads_allocate_grow_the_stack_and_trim_under_each_other() {
    [cpu(), Device::gpu().unwrap()].iter().for_each(allocate_and_trim);
}

fn allocate_and_trim(device: &Device) {
    let shift = stencil(SHIFT);
    on_threads(|index| {
        let shape = [9, 4 + 20 * index, 2];
        let start = ramp(shape);
        for _ in 0..30 {
            let a = device.storage(shape).from_array(&start).unwrap();
            shift.call(args! { a }).unwrap();
            device.trim().unwrap();
            shift.call(args! { a }).unwrap();
            assert_eq!(read(&a).slice(s![..-2, .., ..]), start.slice(s![2.., .., ..]));
        }
    });
    assert_eq!(device.memory().used, 0);
}

#[test]
fn writing_part_of_a_row_undoes_no_call_on_the_rest() {
    let axpy = stencil(AXPY);
    let x = gpu().storage([8, 1, 1]).ones::<f32>().unwrap();
    let y = x.zeros_like().unwrap();
    let left_half = axpy.freeze(args! { x, y, a = 1 }.domain([4, 1, 1])).unwrap();
    on_threads(|index| {
        for step in 1..=100 {
            left_half.call(()).unwrap();
            y.slice(s![4 + index, 0, ..]).unwrap().assign(&[step as f32]).unwrap();
        }
    });
    assert_eq!(read(&y).as_slice().unwrap(), [[400.0; 4], [100.0; 4]].as_flattened());
}

#[cfg(unix)]
#[test]
fn a_forked_child_is_refused_a_gpu_of_its_own() {
    use std::os::unix::process::CommandExt;

    let _open = gpu();
    let in_child = || match Device::new() {
        Err(error) if error.to_string().contains("`spawn`") && Device::adapters().is_empty() => {
            Ok(())
        }
        _ => Err(std::io::ErrorKind::Other.into()),
    };
    // SAFETY: the child only reads the environment, which no test writes, and allocates, which the
    // C library keeps usable across a fork.
    let status = unsafe { std::process::Command::new("true").pre_exec(in_child).status() };
    assert!(status.unwrap().success());
}
