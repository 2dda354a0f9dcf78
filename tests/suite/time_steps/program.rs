use gridwind::Axis::{I, J};
use gridwind::ndarray::ArrayD;
use gridwind::{Device, ErrorKind, Halo, Program, Stencil, Storage, args};

use super::{CRAMPED_BINDING, devices, scrambled};
use crate::submissions::submissions;

const SOURCE: &str = "
def wave(old: Field[float], now: Field[float], new: Field[float], *, c: float, push: float = 0.0):
    with computation(PARALLEL), interval(...):
        new = 2.0 * now - old + c * (now[1, 0, 0] + now[0, -1, 0] - 2.0 * now) + push

def shift(now: Field[float]):
    with computation(PARALLEL), interval(...):
        now = now[0, 1, 0]

def add(params: Field[np.float32], *, c: np.float32):
    with computation(PARALLEL), interval(...):
        params += sqrt(c * c) / float32(1.0)

def count(n: Field[np.int32], *, step: np.int32):
    with computation(PARALLEL), interval(...):
        while n < 100:
            n += step
";

fn stencil(name: &str) -> Stencil {
    gridwind::Compiler::new().loop_limit(1000).compile_source(SOURCE, name).unwrap()
}

fn read(storage: &Storage) -> ArrayD<f64> {
    storage.to_array().unwrap()
}

/// Three time levels, each above the binding limit of the cramped device.
fn levels(device: &Device) -> [Storage; 3] {
    let shape = [18, 50, 3];
    assert!(shape.iter().product::<usize>() as u64 * 8 > CRAMPED_BINDING);
    let grid = device.storage(shape).origin([1, 1, 0]);
    [3, 5, 7].map(|modulus| grid.from_array(&scrambled(&shape, |n| (n % modulus) as f64)).unwrap())
}

#[test]
fn fast_math_in_one_stencil_of_a_program_leaves_the_others_strict() {
    let source = "
def cancel(x: Field[np.float32], big: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        x = (x + big) - big
";
    let compile = |fast| gridwind::Compiler::new().fast_math(fast).compile_source(source, None);
    let (fast, strict) = (compile(true).unwrap(), compile(false).unwrap());
    for device in devices() {
        let filled = |value| device.storage([2, 2, 2]).full::<f32>(value).unwrap();
        let (first, x, big) = (filled(1.0), filled(1.0), filled(1e20));
        let steps = Program::builder().call(&fast, args! { x = &first, big });
        steps.call(&strict, args! { x, big }).build().unwrap().run(1, ()).unwrap();
        // This call finds the code that the program has compiled.
        let later = filled(1.0);
        strict.call(args! { x = &later, big }).unwrap();
        for x in [x, later].map(|x| -> ArrayD<f32> { x.to_array().unwrap() }) {
            assert!(x.iter().all(|&x| x == 0.0), "{x} on {device}");
        }
    }
}

#[test]
fn a_program_does_what_the_same_loop_of_plain_calls_does() {
    let (wave, shift, halo) = (stencil("wave"), stencil("shift"), Halo::periodic([I, J]));
    let domain = [16, 48, 3];
    let [mut old, mut now, mut new] = levels(&Device::reference());
    let mut expected = Vec::new();
    for step in 0..12 {
        now.fill_halo(&halo).unwrap();
        shift.call(args! { now }.domain(domain)).unwrap();
        wave.call(args! { old, now, new, c = 0.25, push = step }.domain(domain)).unwrap();
        (old, now, new) = (now, new, old);
        expected.push([&old, &now, &new].map(read));
    }

    for device in devices() {
        let [old, now, new] = levels(device);
        let mut program = Program::builder()
            .fill_halo(&now, &halo)
            .call(&shift, args! { now }.domain(domain))
            .call(&wave, args! { old, now, new, c = 0.25 }.domain(domain))
            .swap(&old, &now)
            .swap(&now, &new)
            .build()
            .unwrap();
        assert_eq!(program.period(), 3);
        let mut done = 0;
        for steps in [1, 0, 2, 3, 1, 5] {
            program.run_with(steps, |step| args! { push = (done + step) as f64 }).unwrap();
            done += steps;
            let found = [&old, &now, &new].map(read);
            assert!(found == expected[done as usize - 1], "after {done} steps on {device}");
        }
    }
}

#[test]
fn copies_follow_swaps() {
    for device in devices() {
        let [a, b, c] = levels(device);
        let [first, second, _] = [&a, &b, &c].map(read);
        let mut program = Program::builder().swap(&a, &b).copy(&a, &c).build().unwrap();
        program.run(1, ()).unwrap();
        assert!([&a, &b, &c].map(read) == [&second, &first, &second].map(Clone::clone));
        program.run(2, ()).unwrap();
        assert!([&a, &b, &c].map(read) == [&second, &first, &second].map(Clone::clone));
        c.copy_from(&b).unwrap();
        c.copy_from(&c).unwrap();
        assert_eq!(read(&c), first);
    }
}

#[test]
fn stencils_in_one_module_keep_their_own_scalars_and_faults() {
    for device in devices() {
        let (add, count) = (stencil("add"), stencil("count"));
        let [a, b] = [3, 5].map(|size| device.storage([size, 2, 2]).zeros::<f32>().unwrap());
        let n = device.storage([2, 2, 2]).zeros::<i32>().unwrap();
        let mut program = Program::builder()
            .call(&add, args! { params = a })
            .call(&add, args! { params = b, c = 10.0 })
            .call(&add, args! { params = b })
            .call(&count, args! { n })
            .build()
            .unwrap();
        program.run(3, args! { c = 0.5, step = 7 }).unwrap();
        assert_eq!([&a, &b, &n].map(|field| field.statistics().unwrap().max), [1.5, 31.5, 105.0]);
    }

    // A fault goes to whoever waits next, so this device is not shared with other tests.
    let device = Device::gpu().unwrap();
    let grid = device.storage([2, 2, 2]);
    let (params, n) = (grid.zeros::<f32>().unwrap(), grid.zeros::<i32>().unwrap());
    let program = Program::builder()
        .call(&stencil("add"), args! { params, c = 1.0 })
        .call(&stencil("count"), args! { n, step = 0 });
    program.build().unwrap().run(1, ()).unwrap();
    let error = device.synchronize().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::EndlessLoop);
    assert!(error.to_string().contains("while n < 100"), "{error}");
}

#[test]
fn a_step_is_one_submission_at_most() {
    let (device, add) = (Device::gpu().unwrap(), stencil("add"));
    for calls in [3, 700] {
        let params = device.storage([2, 2, 2]).zeros::<f32>().unwrap();
        let builder = (0..calls).fold(Program::builder(), |b, _| b.call(&add, args! { params }));
        let mut program = builder.build().unwrap();
        let made = submissions(&device, || program.run(4, args! { c = 1.0 }).unwrap());
        assert!((1..=4).contains(&made), "{made} submissions");
        assert_eq!(params.statistics().unwrap().min, f64::from(4 * calls));
    }
}

#[test]
fn a_step_allocates_no_more_than_wgpu_does_to_record_its_dispatches() {
    let (device, wave) = (Device::gpu().unwrap(), stencil("wave"));
    let [old, now, new] = levels(&device);
    let program = Program::builder()
        .fill_halo(&now, &Halo::periodic([I, J]))
        .call(&wave, args! { old, now, new }.domain([16, 48, 3]))
        .copy(&now, &old)
        .swap(&now, &new);
    let mut program = program.build().unwrap();
    program.run(1, args! { c = 0.1 }).unwrap();

    // These steps fit the batch that is open, whose list of commands doubles a few times.
    let before = crate::allocator::allocations();
    program.run_with(60, |step| args! { c = 0.1, push = step as f64 }).unwrap();
    let allocations = crate::allocator::allocations() - before;
    assert!(allocations < 30, "{allocations} allocations in 60 steps");
}

#[test]
fn wrong_scalars_stop_a_run_between_steps() {
    let (device, add) = (&devices()[1], stencil("add"));
    let [a, b] = [(); 2].map(|()| device.storage([2, 2, 2]).zeros::<f32>().unwrap());
    let program = Program::builder()
        .call(&add, args! { params = a, c = 1.0 })
        .call(&add, args! { params = a })
        .swap(&a, &b);
    let mut program = program.build().unwrap();
    for (outcome, cause) in [
        (program.run(1, ()), "lacks the scalar `c`"),
        (program.run(1, args! { c = true }), "cannot be True"),
        (program.run(1, args! { c = 1.0, d = 1.0 }), "lacks a scalar `d`"),
        (program.run(1, args! { c = 1.0, c = 2.0 }), "given twice"),
        (program.run(1, args! { c = 1.0, params = b }), "takes only scalars"),
        (program.run(1, args! { c = 1.0 }.domain([1, 1, 1])), "cannot change"),
        (program.run_with(5, |step| args! { c = 1e300_f64.powi(step as i32) }), "cannot be 1e300"),
    ] {
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Call);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!([&a, &b].map(|field| field.statistics().unwrap().max), [0.0, 2.0]);
}

#[test]
fn wrong_operations_are_refused_when_the_program_is_built() {
    let grid = devices()[1].storage([4, 4, 2]);
    let fields: Vec<_> = (0..18).map(|_| grid.zeros::<f32>().unwrap()).collect();
    let (a, wide) = (&fields[0], grid.zeros::<f64>().unwrap());
    let elsewhere = Device::reference().storage([4, 4, 2]).zeros::<f32>().unwrap();
    let rotations = fields[..7].windows(2).chain(fields[7..].windows(2));
    let new = Program::builder;
    for (builder, kind) in [
        (new().swap(a, &wide), ErrorKind::Storage),
        (new().copy(a, &elsewhere), ErrorKind::WrongDevice),
        (new().copy(a, a).swap(&elsewhere, &elsewhere), ErrorKind::WrongDevice),
        (new().fill_halo(a, &Halo::periodic([I])), ErrorKind::Storage),
        (new().call(&stencil("add"), args! { params = wide }), ErrorKind::Call),
        (rotations.fold(new(), |all, pair| all.swap(&pair[0], &pair[1])), ErrorKind::TooLarge),
    ] {
        assert_eq!(builder.build().unwrap_err().kind(), kind);
    }
}

#[test]
fn snapshots_hold_their_moment_while_steps_go_on() {
    for device in devices() {
        let params = device.storage([3, 2, 2]).zeros::<f32>().unwrap();
        let program = Program::builder().call(&stencil("add"), args! { params, c = 1.0 });
        let mut program = program.build().unwrap();
        let snapshots = [(); 3].map(|()| {
            program.run(5, ()).unwrap();
            params.read_later().unwrap()
        });
        let writer = std::thread::spawn(|| snapshots.map(|snapshot| snapshot.wait().unwrap()));
        program.run(100, ()).unwrap();
        assert_eq!(
            writer.join().unwrap().map(|array: ArrayD<f32>| array[[2, 1, 1]]),
            [5., 10., 15.]
        );
    }
}
