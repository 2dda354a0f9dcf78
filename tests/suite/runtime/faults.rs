//! Loops that do not end, memory that runs out and devices that get lost.

use std::thread;

use gridwind::ndarray::{Array1, Ix3, s};
use gridwind::{Compiler, args};

use super::*;

const COUNT: &str = "
def count(n: Field[np.float32], *, step: np.float32, end: np.float32):
    with computation(PARALLEL), interval(...):
        n = 0
        while n < end:
            n += step
";
const LOOP_LINE: &str = "<source>:5:9";

fn impatient() -> Stencil {
    Compiler::new().loop_limit(100).compile_source(COUNT, None).unwrap()
}

fn field(device: &Device) -> Storage {
    device.storage([4, 3, 2]).zeros::<f32>().unwrap()
}

#[test]
fn an_endless_loop_names_its_line_and_the_device_goes_on() {
    let count = impatient();
    for device in [Device::reference(), cpu(), Device::gpu().unwrap()] {
        let n = field(&device);
        for (step, end) in [(0, 1), (1, 101)] {
            let outcome = count.call(args! { n, step, end }).and_then(|()| device.synchronize());
            assert_refused(outcome, ErrorKind::EndlessLoop, LOOP_LINE);
            count.call(args! { n, step = 1, end = 100 }).unwrap();
            assert_all(&n, 100.0);
        }
    }
}

#[test]
fn a_loop_that_cannot_end_in_the_halo_says_so() {
    let source = "
def drain(water: Field[np.float32], out: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        passes = 0
        while water < 3:
            water += 1
            passes += 1
        out = passes[1, 0, 0]
";
    let drain = Compiler::new().loop_limit(100).compile_source(source, None).unwrap();
    for device in [Device::reference(), cpu(), Device::gpu().unwrap()] {
        let (water, out) = (field(&device), field(&device));
        let outcome = drain.call(args! { water, out }).and_then(|()| device.synchronize());
        assert_refused(
            outcome,
            ErrorKind::EndlessLoop,
            "tests `water`, and cannot end in the halo",
        );
    }
}

#[test]
fn a_storage_passed_twice_cannot_change_an_argument_that_is_read_later() {
    let bump = stencil(
        "
@gtscript.function
def bumped_at(x, y, n):
    x += 1
    return y[0, 0, n]

def bump(a: Field[np.float32], b: Field[np.float32], out: Field[np.float32], *, n: int):
    with computation(PARALLEL), interval(...):
        out = bumped_at(a, b + 5, n)
",
    );
    let [a, b, out] = [(); 3].map(|()| field(&Device::reference()));
    bump.call(args! { a, b, out, n = 1 }).unwrap();
    assert_all(&out, 5.0);
    assert_refused(bump.call(args! { a, b = &a, out, n = 1 }), ErrorKind::Call, "has changed `a`");
}

#[test]
fn an_endless_loop_ends_under_the_default_limit_too() {
    let n = field(&Device::gpu().unwrap());
    stencil(COUNT).call(args! { n, step = 0, end = 1 }).unwrap();
    let error = n.to_array::<f32, Ix3>().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::EndlessLoop | ErrorKind::LoopCutShort), "{error}");
    assert!(error.to_string().contains(LOOP_LINE), "{error}");
}

/// Whether the driver caps loops is its own affair, but a wrong answer is never allowed.
#[track_caller]
fn assert_right_or_cut_short(storage: &Storage, expected: Array3<f32>) {
    match storage.to_array::<f32, Ix3>() {
        Ok(found) => assert!(found == expected, "{found}"),
        outcome => assert_refused(outcome, ErrorKind::LoopCutShort, "<source>:"),
    }
}

#[test]
fn a_loop_that_the_driver_cuts_short_is_an_error() {
    let device = Device::gpu().unwrap();
    let (n, count) = (field(&device), stencil(COUNT));
    for end in [60_000.0, 65_534.0, 65_535.0, 65_536.0, 100_000.0] {
        count.call(args! { n, step = 1, end }).unwrap();
        assert_right_or_cut_short(&n, Array3::from_elem([4, 3, 2], end));
    }

    let sweep = stencil(
        "
def sweep(n: Field[np.float32]):
    with computation(FORWARD), interval(1, None):
        n = n[0, 0, -1] + 1
    with computation(BACKWARD), interval(0, -1):
        n = n[0, 0, 1]
",
    );
    for levels in [40_000, 70_000] {
        let n = device.storage([2, 1, levels]).zeros::<f32>().unwrap();
        sweep.call(args! { n }).unwrap();
        assert_right_or_cut_short(&n, Array3::from_elem([2, 1, levels], levels as f32 - 1.0));
    }
}

#[test]
fn only_the_reads_after_a_fault_fail_and_none_can_swallow_it() {
    let (device, count) = (Device::gpu().unwrap(), impatient());
    let n = field(&device);
    count.call(args! { n, step = 1, end = 5 }).unwrap();
    let before = n.read_later::<f32, Ix3>().unwrap();
    count.call(args! { n, step = 0, end = 5 }).unwrap();
    drop(n.read_later::<f32, Ix3>().unwrap());
    n.slice(s![0, 0, ..]).unwrap().assign(&Array1::<f32>::zeros(2)).unwrap();
    device.trim().unwrap();
    let [first, second] = [(); 2].map(|()| n.read_later::<f32, Ix3>().unwrap());
    assert_refused(first.wait(), ErrorKind::EndlessLoop, LOOP_LINE);

    // A new fault is not mistaken for the one that `second` still has to report.
    count.call(args! { n, step = 0, end = 5 }).unwrap();
    assert_refused(second.wait(), ErrorKind::EndlessLoop, LOOP_LINE);
    assert_refused(device.synchronize(), ErrorKind::EndlessLoop, LOOP_LINE);
    device.synchronize().unwrap();
    assert_eq!(before.wait().unwrap(), Array3::from_elem([4, 3, 2], 5.0));
}

#[test]
fn a_fault_reaches_every_thread_whose_calls_it_spoils() {
    let (device, count) = (Device::gpu().unwrap(), impatient());
    let (theirs, ours) = (field(&device), field(&device));
    let elsewhere = |work: &(dyn Fn() -> gridwind::Result<()> + Sync)| {
        thread::scope(|scope| scope.spawn(work).join().unwrap())
    };
    elsewhere(&|| count.call(args! { n = theirs, step = 0, end = 5 })).unwrap();
    // This loop gives up because of the fault before it.
    count.call(args! { n = ours, step = 1, end = 5 }).unwrap();
    assert_refused(elsewhere(&|| device.synchronize()), ErrorKind::EndlessLoop, LOOP_LINE);
    assert_refused(ours.to_array::<f32, Ix3>(), ErrorKind::EndlessLoop, LOOP_LINE);
    device.synchronize().unwrap();
    elsewhere(&|| device.synchronize()).unwrap();
}

#[test]
fn a_storage_that_cannot_be_had_is_refused() {
    let huge = |device: Device| device.storage([1 << 20, 1 << 20, 1 << 15]).zeros::<f64>();
    assert_refused(huge(Device::reference()), ErrorKind::OutOfMemory, "out of memory");
    assert_refused(huge(gpu()), ErrorKind::TooLarge, "largest buffer");
}

/// A software driver's memory is the host's, which Linux promises without end. So the test runs
/// again in a process whose address space is limited.
#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_leaves_the_device_usable() {
    const LIMITED: &str = "GRIDWIND_TEST_LIMITED";
    let device = Device::gpu().unwrap();
    let adapter = device.adapter().unwrap();
    let is_mesa_22 = adapter.driver.contains("Mesa 22.");
    if adapter.software && std::env::var_os(LIMITED).is_none() {
        let output = std::process::Command::new("sh")
            .args(["-c", "ulimit -v 4000000 && exec \"$@\"", "sh"])
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap()])
            .envs([(LIMITED, "1"), ("MALLOC_ARENA_MAX", "1"), ("LP_NUM_THREADS", "2")])
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
        return;
    }
    let (axpy, y) = (stencil(AXPY), field(&device));
    let x = y.ones_like().unwrap();
    axpy.call(args! { x, y, a = 1 }).unwrap();
    device.synchronize().unwrap();

    let grid = device.storage([1024, 1024, 60]);
    let hoard: gridwind::Result<Vec<_>> = (0..10_000).map(|_| grid.empty::<f32>()).collect();
    match hoard.map(|hoard| hoard.len()) {
        // Recent versions of lavapipe keep their memory in a sparse file, and refuse nothing.
        Ok(_) => assert!(adapter.software && adapter.backend == "vulkan" && !is_mesa_22),
        refused => assert_refused(refused, ErrorKind::OutOfMemory, "out of memory"),
    }
    device.trim().unwrap();
    grid.empty::<f32>().unwrap();
    axpy.call(args! { x, y, a = 1 }).unwrap();
    assert_all(&y, 2.0);
}

#[test]
fn a_lost_device_gives_typed_errors() {
    type Use<'a> = &'a dyn Fn(&Device, &Storage) -> gridwind::Result<()>;
    let uses: [Use; 8] = [
        &|device, _| device.synchronize(),
        &|device, _| device.trim(),
        &|device, _| device.storage([1 << 23]).zeros::<f32>().map(drop),
        &|device, _| device.profiler().map(drop),
        &|_, a| a.to_array::<f32, Ix3>().map(drop),
        &|_, a| a.assign(&ramp([4, 3, 2])),
        &|_, a| a.slice(s![0, 0, ..])?.assign(&Array1::<f32>::zeros(2)),
        &|_, a| stencil(SHIFT).call(args! { a }),
    ];
    for open in [|| Device::gpu().unwrap(), || adopted(wgpu::Limits::default())] {
        for (index, first_use) in uses.iter().enumerate() {
            let device = open();
            let a = field(&device);
            let frozen = stencil(AXPY).freeze(args! { x = a, y = a, a = 1 }).unwrap();
            let pending = a.read_later::<f32, Ix3>().unwrap();
            a.fill(1).unwrap();
            wgpu_31::handles(&device).unwrap().0.destroy();

            // Work that is only recorded may meet the loss at the next wait.
            let error = first_use(&device, &a).and_then(|()| device.synchronize()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::DeviceLost, "use {index}: {error}");
            assert!(pending.is_ready());
            assert_refused(pending.wait(), ErrorKind::DeviceLost, "was lost");
            assert_refused(frozen.call(()), ErrorKind::DeviceLost, "was lost");
            for later_use in uses {
                assert_refused(later_use(&device, &a), ErrorKind::DeviceLost, "was lost");
            }
        }
    }
}
