//! What is particular to the `cpu` device: lanes, strips, and accesses that nothing else checks.

use gridwind::{Compiler, args};

use super::*;

/// Each takes the fields `a` and `b`, with a halo of 2 along I and J.
const KINDS: [&str; 7] = [
    "
    with computation(PARALLEL), interval(...):
        b = a[1, -2, 0] + a[-1, 2, 0]",
    // The last step of a row must not run its points again.
    "
    with computation(PARALLEL), interval(...):
        if a > 300:
            b += a[1, 0, 0]",
    "
    with computation(FORWARD):
        with interval(0, 1):
            t = a
        with interval(1, None):
            t = t[0, 0, -1] + a[1, 0, 0]
    with computation(BACKWARD), interval(0, -1):
        b = b[0, 0, 1] - t",
    "
    with computation(PARALLEL), interval(...):
        t = a
        with horizontal(region[I[0], :], region[:, J[-1]], region[I[-1] - 1 :, :]):
            t = a[0, 1, 0] - 7
        b = t[-1, 0, 0] + t[1, 0, 0] + t[0, -1, 0]",
    "
    with computation(PARALLEL), interval(...):
        with horizontal(region[I[0], :], region[:, J[-1]]):
            b += a",
    "
    with computation(PARALLEL), interval(...):
        n = 0
        while b < 20:
            b += 1 + a[0, 0, n - 2] % 3
            n += 1",
    "
    with computation(FORWARD), interval(1, None):
        a = a[0, 1, -1] + b[0, -1, -1]
        b = a[-1, -1, 0]",
];

fn after(stencil: &Stencil, device: &Device, domain @ [i, j, k]: [usize; 3]) -> [Array3<f32>; 2] {
    let shape = [i + 4, j + 4, k];
    let grid = device.storage(shape).origin([2, 2, 0]);
    let a = grid.from_array(&ramp(shape)).unwrap();
    let b = grid.from_array(&ramp(shape).mapv(|value| value % 17.0)).unwrap();
    stencil.call(args! { a, b }.domain(domain)).unwrap();
    [read(&a), read(&b)]
}

fn assert_like_reference(domains: &[[usize; 3]], strategies: &[usize]) {
    let device = cpu();
    for body in KINDS {
        let source = format!("def kind(a: Field[np.float32], b: Field[np.float32]):{body}");
        for &domain in domains {
            let expected = after(&stencil(&source), &Device::reference(), domain);
            for &strategy in strategies {
                let tried =
                    Compiler::new().strategy(strategy).compile_source(&source, None).unwrap();
                let is_right = after(&tried, &device, domain) == expected;
                assert!(is_right, "strategy {strategy} on {domain:?}:\n{source}");
            }
        }
    }
}

#[test]
fn a_row_may_end_in_any_lane() {
    assert_like_reference(&Vec::from_iter((1..=35).map(|i| [i, 12, 4])), &[0, 3]);
}

#[test]
fn strips_and_tiles_cover_every_point_once() {
    assert_like_reference(&[[2051, 1, 40], [515, 36, 40], [2, 3001, 9]], &[0, 3, 5, 6]);
}

#[test]
fn nested_loops_share_the_passes_of_their_own_point_alone() {
    // Neighbours are slow in different passes of the outer loop, and each point needs 2 + 40.
    let source = "
def nested(slow: Field[np.float32], n: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        outer = 0
        while outer < 2:
            inner = 0
            while inner < 40 and outer == slow:
                inner += 1
                n += 1
            outer += 1
";
    let grid = cpu().storage([16, 1, 1]);
    let slow =
        grid.from_array(&Array3::from_shape_fn([16, 1, 1], |(i, ..)| (i % 2) as f32)).unwrap();
    let run = |limit| {
        let nested = Compiler::new().loop_limit(limit).compile_source(source, None).unwrap();
        let n = grid.zeros::<f32>().unwrap();
        nested.call(args! { slow, n }).map(|()| n)
    };
    assert_all(&run(42).unwrap(), 40.0);
    assert_refused(run(41), ErrorKind::EndlessLoop, "41 passes");
}

#[test]
fn an_endless_loop_stops_every_thread() {
    let source = "
def stuck(a: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        while a < 1:
            a *= 2
";
    let a = cpu().storage([300, 300, 50]).zeros::<f32>().unwrap();
    assert_refused(stencil(source).call(args! { a }), ErrorKind::EndlessLoop, "<source>:4:");
}

#[test]
fn an_unchecked_call_stays_within_its_storages() {
    let source = "
def far(a: Field[np.float32], b: Field[np.float32], *, n: np.int32):
    with computation(FORWARD), interval(...):
        b = a[1000000, -1000000, 3] + a[-3, 0, -1000000] + a[0, 0, n] + b[0, 0, -1] + a
";
    let (far, grid) = (stencil(source), cpu().storage([9, 3, 2]));
    let storages = [(); 6].map(|()| grid.ones::<f32>().unwrap());
    let [_, a, _, b, ..] = &storages;
    for domain in [[9, 3, 2], [1000, 1000, 4], [1, 100_000, 1], [3, 1, 100_000]] {
        for n in [i32::MIN, -1, i32::MAX] {
            far.call(args! { a, b, n }.domain(domain).validate(false)).unwrap();
        }
    }
    [0, 1, 2, 4, 5].into_iter().for_each(|other| assert_all(&storages[other], 1.0));
}

#[test]
fn a_clamp_in_a_branch_that_is_skipped_proves_nothing() {
    let source = "
def pick(v: Field[(np.float32, (2,))], n: Field[np.int32], c: Field[np.float32], out: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        t = exp(v[0, 0, n][0]) if c > 0.0 else c
        m = int32(t)
        out = v[0, 0, n][m] if c > 0.0 else t
";
    let device = cpu();
    // Its two levels are far apart, so the domain's own would be far beyond it.
    let (v, grid) =
        (device.storage([200_000, 1, 2, 2]).zeros::<f32>().unwrap(), device.storage([16, 1, 2000]));
    let (n, c) = (grid.zeros::<i32>().unwrap(), grid.full(-1.0_f32).unwrap());
    let out = c.zeros_like().unwrap();
    stencil(source).call(args! { v, n, c, out }.domain([16, 1, 2000])).unwrap();
    assert_all(&out, -1.0);
}

#[test]
fn a_profile_has_a_row_for_each_kernel() {
    let device = cpu();
    let a = device.storage([65, 8, 2]).zeros::<f32>().unwrap();
    let profiler = device.profiler().unwrap();
    stencil(SHIFT).call(args! { a }).unwrap();
    let timings = profiler.finish().unwrap();
    let mut rows = Vec::from_iter(timings.kernels().iter().map(|it| (&*it.name, it.bytes)));
    rows.sort_unstable();
    assert_eq!(rows, [("shift 1/2", 8192), ("shift 2/2", 8192)]);
    assert!(timings.copy_bandwidth() > Some(0.0));
}

#[test]
fn temporaries_of_a_column_take_no_memory_of_the_device() {
    let (device, source) =
        (cpu(), format!("def f(a: Field[np.float32], b: Field[np.float32]):{}", KINDS[2]));
    after(&stencil(&source), &device, [100, 100, 50]);
    assert_eq!(device.memory(), gridwind::MemoryUse::default());

    let a = device.storage([100, 100, 50]).zeros::<f32>().unwrap();
    stencil(SHIFT).call(args! { a }).unwrap();
    assert!(device.memory().used >= 2_000_000 && device.memory().stack >= 1_900_000);
    device.trim().unwrap();
    assert_eq!(device.memory().stack, 0);
}
