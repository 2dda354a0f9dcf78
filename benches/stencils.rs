//! The compiler's speed, and the cost of a barrier against that of a dispatch.

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use gridwind::{Compiler, Device, Stencil, Target, args};

const MICROPHYSICS: &str = include_str!("../tests/conformance/models/microphysics/stencil.py");
const CORNERS: &str = include_str!("../tests/conformance/beyond/corner_copy_in_place/stencil.py");

/// From source text to WGSL, with the body of the microphysics kernel once and ten times.
fn compile(criterion: &mut Criterion) {
    let (head, body) = MICROPHYSICS.split_once("\n):\n").expect("the signature ends so");
    let mut group = criterion.benchmark_group("source to WGSL");
    for times in [1, 10] {
        // Each copy feeds the next, so none is dead code.
        let link = "    with computation(PARALLEL), interval(...):\n        t = t_new\n";
        let source = format!("{head}\n):\n{}", vec![body; times].join(link));
        let to_wgsl =
            || Stencil::from_source(&source, None)?.preview(Target::Vulkan, [256, 256, 80]);
        let id = BenchmarkId::new("microphysics", times);
        group.bench_function(id, |bencher| bencher.iter(|| to_wgsl().unwrap()));
    }
}

/// The time per call of a stencil that takes one field, in a batch with a single wait.
fn time_calls(stencil: &Stencil, shape: [usize; 3]) -> impl FnMut(u64) -> Duration + use<> {
    let device = Device::gpu().unwrap();
    let q = device.storage(shape).ones::<f64>().unwrap();
    let frozen = stencil.freeze(args! { q }.origin([0, 0, 0])).unwrap();
    move |calls| {
        let start = Instant::now();
        (0..calls).for_each(|_| frozen.call(()).unwrap());
        device.synchronize().unwrap();
        start.elapsed()
    }
}

/// A snapshot of an edge and its update, as two dispatches or in one workgroup.
fn barriers(criterion: &mut Criterion) {
    let source = "
def shift_edge(q: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        with horizontal(region[I[0]:I[-1], J[0]]):
            q = q[1, 0, 0]
";
    let mut group = criterion.benchmark_group("edge");
    for (name, compiler) in
        [("barrier", Compiler::new()), ("dispatch", Compiler::new().disable_pass("join"))]
    {
        let stencil = compiler.compile_source(source, None).unwrap();
        for points in [256, 2048] {
            let mut time = time_calls(&stencil, [points / 8 + 1, 8, 8]);
            group.bench_function(BenchmarkId::new(name, points), |b| b.iter_custom(&mut time));
        }
    }
}

fn corners(criterion: &mut Criterion) {
    let stencil = Stencil::from_source(CORNERS, None).unwrap();
    let mut group = criterion.benchmark_group("corners");
    for size in [32, 384] {
        let mut time = time_calls(&stencil, [size, size, 80]);
        group.bench_function(BenchmarkId::from_parameter(size), |b| b.iter_custom(&mut time));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2));
    targets = compile, barriers, corners
}
criterion_main!(benches);
