//! The host's time per call, against a bare wgpu loop: `cargo bench --bench host`.
//!
//! It includes `finish` and submission, but not waiting for the device. A frozen call should take
//! at most 1.3 times as long as a bare one, and a cached call at most twice as long as a frozen
//! one plus 20 ns for each field.

mod bare;

use std::time::{Duration, Instant};

use bare::{BATCH, BareLoop};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use gridwind::{Args, Device, Stencil, args};

/// What `BareLoop` computes.
fn stencil(names: &[String]) -> Stencil {
    let fields: Vec<_> = names.iter().map(|name| format!("{name}: Field[np.float32]")).collect();
    let source = format!(
        "
def total({}, *, scale: np.float32):
    with computation(PARALLEL), interval(...):
        {} = scale * ({})
",
        fields.join(", "),
        names[0],
        names[1..].join(" + "),
    );
    Stencil::from_source(&source, None).unwrap()
}

/// Runs `batch`, which makes and submits `BATCH` calls, and returns the time for `calls` calls.
/// The device is idle while the clock runs, for a software driver would take the host's cores.
fn time(device: &Device, calls: u64, mut batch: impl FnMut()) -> Duration {
    let batches = calls.div_ceil(BATCH as u64);
    let mut total = Duration::ZERO;
    for _ in 0..batches {
        let start = Instant::now();
        batch();
        total += start.elapsed();
        device.synchronize().unwrap();
    }
    total.mul_f64(calls as f64 / (batches * BATCH as u64) as f64)
}

fn host_time(criterion: &mut Criterion) {
    let device = Device::gpu().unwrap();
    let mut group = criterion.benchmark_group("host");
    for count in [3, 43] {
        let names: Vec<_> = (0..count).map(|n| format!("field_{n}")).collect();
        let grid = device.storage([8, 1, 1]);
        let fields: Vec<_> = (0..count).map(|_| grid.zeros::<f32>().unwrap()).collect();
        let mut all = Args::new().with("scale", 0.5_f32);
        for (name, field) in names.iter().zip(&fields) {
            all = all.with(name, field);
        }
        let stencil = stencil(&names);
        let frozen = stencil.freeze(&all).unwrap();
        let mut bare = BareLoop::new(&device, count);

        let mut measure = |name: &str, batch: &mut dyn FnMut()| {
            group.bench_function(BenchmarkId::new(name, count), |bencher| {
                bencher.iter_custom(|calls| time(&device, calls, &mut *batch));
            });
        };
        measure("bare", &mut || {
            (0..BATCH).for_each(|_| bare.call(0.5));
            bare.submit();
        });
        measure("frozen", &mut || {
            (0..BATCH).for_each(|_| frozen.call(args! { scale = 0.5_f32 }).unwrap());
            device.flush().unwrap();
        });
        measure("cached", &mut || {
            (0..BATCH).for_each(|_| stencil.call(&all).unwrap());
            device.flush().unwrap();
        });
    }
    group.finish();
}

criterion_group!(benches, host_time);
criterion_main!(benches);
