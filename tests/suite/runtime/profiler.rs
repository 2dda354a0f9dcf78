//! Profiles, with and without timestamp queries.

use std::time::{Duration, Instant};

use gridwind::{Activity, Axis, Compiler, Halo, KernelTime, Profile, Program, Timings, args};
use serde_json::Value;

use super::*;

const SHAPE: [usize; 3] = [64, 64, 8];
const FIELD_BYTES: u64 = 4 * 64 * 64 * 8;

fn kernel<'a>(timings: &'a Timings, name: &str) -> &'a KernelTime {
    let found = timings.kernels().iter().find(|kernel| kernel.name == name);
    found.unwrap_or_else(|| panic!("no `{name}` in\n{timings}"))
}

fn trace(timings: &Timings) -> Vec<Value> {
    let mut text = Vec::new();
    timings.write_chrome_trace(&mut text).unwrap();
    let mut trace: Value = serde_json::from_slice(&text).unwrap();
    serde_json::from_value(trace["traceEvents"].take()).unwrap()
}

#[test]
fn a_profile_has_every_kernel_and_transfer() {
    for profile in [Profile::Native, Profile::Baseline] {
        let device = Device::gpu_with(profile).unwrap();
        let y = device.storage(SHAPE).zeros::<f32>().unwrap();
        let (start, profiler) = (Instant::now(), device.profiler().unwrap());
        let x = y.from_array_like(&ramp(SHAPE)).unwrap();
        let axpy = stencil(AXPY).freeze(args! { x, y, a = 1 }).unwrap();
        // More than one batch.
        (0..300).for_each(|_| axpy.call(()).unwrap());
        stencil(SHIFT).call(args! { a = x }).unwrap();
        x.fill(1).unwrap();
        assert_eq!(read(&y), ramp(SHAPE) * 300.0);
        let timings = profiler.finish().unwrap();

        let axpy = kernel(&timings, "axpy");
        assert_eq!((axpy.dispatches, axpy.bytes), (300, 300 * 3 * FIELD_BYTES));
        for name in ["shift 1/2", "shift 2/2"] {
            assert_eq!(kernel(&timings, name).bytes, 2 * FIELD_BYTES / 64 * 63);
        }
        assert_eq!((kernel(&timings, "(fill)").dispatches, timings.kernels().len()), (1, 4));
        assert!(timings.kernels().is_sorted_by(|a, b| a.time >= b.time));
        let sum = timings.kernels().iter().map(|kernel| kernel.time).sum::<Duration>();
        assert_eq!(timings.time(Activity::Kernel), sum);
        for activity in [Activity::Kernel, Activity::Compile, Activity::Upload, Activity::Download]
        {
            assert!(!timings.time(activity).is_zero(), "{timings}");
            assert!(timings.time(activity) < start.elapsed(), "{timings}");
        }
        assert!(axpy.bandwidth > 0.0 && timings.copy_bandwidth().unwrap() > 0.0);
        assert!(profile == Profile::Native || !timings.has_timestamps());
        assert_eq!(timings.to_string().contains("no timestamp"), !timings.has_timestamps());

        let events = trace(&timings);
        let dispatches = events.iter().filter(|event| event["name"] == "axpy");
        let starts: Vec<_> = dispatches
            .filter(|event| event["cat"] == "kernels")
            .map(|event| event["ts"].as_f64().unwrap())
            .collect();
        assert_eq!(starts.len(), 300);
        assert!(starts.is_sorted() && starts[299] < start.elapsed().as_micros() as f64);
    }
}

#[test]
fn a_profile_covers_programs_halo_fills_and_reductions() {
    let device = Device::gpu().unwrap();
    let x = device.storage(SHAPE).origin([1, 0, 0]).ones::<f32>().unwrap();
    let y = x.zeros_like().unwrap();
    let profiler = device.profiler().unwrap();
    let step = Program::builder()
        .fill_halo(&x, &Halo::periodic([Axis::I]))
        .call(&stencil(AXPY), args! { x, y, a = 1 })
        .swap(&x, &y);
    step.build().unwrap().run(5, ()).unwrap();
    y.statistics().unwrap();
    let timings = profiler.finish().unwrap();

    let halo = kernel(&timings, "(fill_halo)");
    assert_eq!((halo.dispatches, halo.bytes), (5, 5 * 2 * (2 * FIELD_BYTES / 64)));
    assert_eq!(kernel(&timings, "axpy").dispatches, 5);
    assert_eq!(kernel(&timings, "(exchange)").dispatches, 1);
    let reduction = timings.kernels().iter().find(|kernel| kernel.name.contains("statistics"));
    assert_eq!(reduction.unwrap().bytes, FIELD_BYTES);
}

#[test]
fn the_kernels_of_a_sweep_that_goes_level_by_level_share_its_traffic() {
    let source = "
def lean(a: Field[np.float32], b: Field[np.float32]):
    with computation(FORWARD), interval(1, None):
        a = a[1, 0, -1] + b
";
    let lean = Compiler::new().disable_pass("recompute").compile_source(source, None).unwrap();
    let device = Device::gpu().unwrap();
    let [a, b] = [(); 2].map(|()| device.storage([200, 100, 5]).ones::<f32>().unwrap());
    let frozen = lean.freeze(args! { a, b }).unwrap();
    let profiler = device.profiler().unwrap();
    frozen.call(()).unwrap();
    let timings = profiler.finish().unwrap();
    let lean = kernel(&timings, "lean");
    assert_eq!((lean.dispatches, lean.bytes), (4, frozen.least_traffic()));
}

#[test]
fn the_reference_device_times_whole_calls() {
    // Other tests use the reference device meanwhile.
    let unique = stencil(&AXPY.replace("axpy", "only_profiled"));
    let y = Device::reference().storage(SHAPE).ones::<f32>().unwrap();
    let x = y.ones_like().unwrap();
    let profiler = y.device().profiler().unwrap();
    unique.call(args! { x, y, a = 1 }).unwrap();
    let timings = profiler.finish().unwrap();
    assert_eq!(kernel(&timings, "only_profiled").bytes, 3 * FIELD_BYTES);
    assert_eq!((timings.copy_bandwidth(), timings.has_timestamps()), (None, false));
}

#[test]
fn a_device_has_one_profiler_at_a_time_which_sees_only_its_own_time() {
    let device = Device::gpu().unwrap();
    let first = device.profiler().unwrap();
    assert_refused(device.profiler(), ErrorKind::Option, "profiled already");
    let field = device.storage(SHAPE).from_array(&ramp(SHAPE)).unwrap();
    drop(first);
    field.fill(2).unwrap();
    let timings = device.profiler().unwrap().finish().unwrap();
    assert!(timings.kernels().is_empty() && timings.time(Activity::Upload).is_zero());
    assert_all(&field, 2.0);
}

#[test]
fn time_of_the_caller_is_counted_once_and_keeps_its_name() {
    let start = Instant::now();
    let at = |seconds| start + Duration::from_secs(seconds);
    let profiler = Device::gpu().unwrap().profiler().unwrap();
    let name = "C:\\data\\\"größe\"\n.npz";
    profiler.record(Activity::Compile, "inner", at(2)..at(5));
    profiler.record(Activity::File, name, at(0)..at(10));
    profiler.record(Activity::File, "later", at(10)..at(11));
    let timings = profiler.finish().unwrap();
    let seconds = [Activity::File, Activity::Compile].map(|kind| timings.time(kind).as_secs());
    assert_eq!(seconds, [8, 3]);
    let outer = trace(&timings).into_iter().find(|event| event["name"] == name).unwrap();
    assert_eq!((&outer["ts"], &outer["dur"]), (&0.0.into(), &1e7.into()));
}
