//! The host's time per call, against a bare wgpu loop: `cargo bench --bench host`.
//!
//! It includes `finish` and submission, but not waiting for the device. A frozen call should take
//! at most 1.3 times as long as a bare one, and a cached call at most twice as long as a frozen
//! one plus 20 ns for each field.

mod bare;

use std::time::Instant;

use bare::{BATCH, BareLoop};
use gridwind::{Args, Device, Stencil, args};

const ROUNDS: usize = 501;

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

/// The median microseconds per call of each of `batches`, which make and submit `BATCH` calls. They
/// take turns, so that a change in the machine's speed falls on all alike. The device is idle when
/// the clock starts, for a software driver would take the host's cores.
fn time<const N: usize>(device: &Device, mut batches: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        for (batch, times) in batches.iter_mut().zip(&mut times) {
            let start = Instant::now();
            batch();
            times.push(start.elapsed());
            device.synchronize().unwrap();
        }
    }
    times
        .map(|mut times| times.select_nth_unstable(ROUNDS / 2).1.as_secs_f64() * 1e6 / BATCH as f64)
}

fn main() {
    let device = Device::gpu().unwrap();
    println!("Microseconds per call on {device}");
    println!("fields   bare  frozen  cached  frozen/bare");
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

        let mut bare = || {
            (0..BATCH).for_each(|_| bare.call(0.5));
            bare.submit();
        };
        let mut frozen = || {
            (0..BATCH).for_each(|_| frozen.call(args! { scale = 0.5_f32 }).unwrap());
            device.flush().unwrap();
        };
        let mut cached = || {
            (0..BATCH).for_each(|_| stencil.call(&all).unwrap());
            device.flush().unwrap();
        };
        let [bare, frozen, cached] = time(&device, [&mut bare, &mut frozen, &mut cached]);
        println!("{count:6} {bare:6.2} {frozen:7.2} {cached:7.2} {:12.2}", frozen / bare);
    }
}
