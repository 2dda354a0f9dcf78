//! `gridwind bench`

use std::time::Instant;

use gridwind::Device;

use crate::inputs::{self, Inputs};
use crate::npz::Output;
use crate::options::Bench;
use crate::{Result, print};

/// The host's share of a call is timed over a batch that takes the device about this long.
const BATCH_SECONDS: f64 = 0.25;
/// Few enough that the host never has to wait for the device within a batch.
const MOST_BATCH_DISPATCHES: usize = 2048;
const LEAST_BATCH_CALLS: usize = 2;

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let result = work()?;
    Ok((start.elapsed().as_secs_f64(), result))
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[(seconds.len() - 1) / 2].midpoint(seconds[seconds.len() / 2])
}

/// The host's seconds per call, with `finish` and submission, without waiting for the device.
fn host_time(
    device: &Device,
    calls: usize,
    batches: usize,
    call: impl Fn() -> gridwind::Result<()>,
) -> Result<f64> {
    call()?;
    let batch = |_| {
        device.synchronize()?;
        let (seconds, ()) =
            timed(|| Ok((0..calls).try_for_each(|_| call()).and_then(|()| device.flush())?))?;
        Ok(seconds / calls as f64)
    };
    let seconds = (0..batches).map(batch).collect::<Result<_>>()?;
    device.synchronize()?;
    Ok(median(seconds))
}

pub fn bench(options: &Bench) -> Result {
    let (front_s, stencil) = timed(|| options.source.compile())?;
    let output = options.output.as_deref().map(Output::new).transpose()?;
    let device = inputs::device(&options.call)?;
    let mut inputs = Inputs::load(&stencil, &options.call, &device, options.source.is_single())?;
    inputs.tune(&stencil, &device)?;
    device.synchronize()?;
    let (back_s, frozen) = timed(|| Ok(stencil.freeze(inputs.args())?))?;

    let call = || {
        timed(|| Ok(frozen.call(()).and_then(|()| device.synchronize())?))
            .map(|(seconds, ())| seconds)
    };
    let first_call_s = call()?;
    output.map_or(Ok(()), |output| inputs.save(&output))?;
    let median_s = median((0..options.repeat).map(|_| call()).collect::<Result<_>>()?);

    let dispatches = frozen.schedule().map_or(0, |schedule| schedule.dispatches);
    let calls = ((BATCH_SECONDS / median_s) as usize)
        .min(MOST_BATCH_DISPATCHES / dispatches.max(1))
        .max(LEAST_BATCH_CALLS);
    let batches = if calls == LEAST_BATCH_CALLS { 1 } else { 3 };
    let args = inputs.args();
    let frozen_host_s = host_time(&device, calls, batches, || frozen.call(()))?;
    let cached_host_s = host_time(&device, calls, batches, || stencil.call(&args))?;

    let (compile_s, bytes, [i, j, k]) = (front_s + back_s, frozen.least_traffic(), frozen.domain());
    if options.json {
        let report = serde_json::json!({
            "adapter": device.to_string(),
            "domain": [i, j, k],
            "compile_s": compile_s,
            "first_call_s": first_call_s,
            "median_s": median_s,
            "dispatches": dispatches,
            "bytes": bytes,
            "frozen_host_s": frozen_host_s,
            "cached_host_s": cached_host_s,
            "host_batch": calls,
        });
        return print(format!("{report}\n"));
    }
    print(format!(
        "{} on {device}, {i} x {j} x {k}\n  compile     {:.1} ms\n  first call  {:.3} ms\n  call        {:.3} ms, median of {}\n  \
         dispatches  {dispatches}\n  traffic     {bytes} bytes at least, {:.2} GB/s\n  host time   {:.2} µs frozen, {:.2} µs cached, in batches of {calls}\n",
        stencil.name(),
        compile_s * 1e3,
        first_call_s * 1e3,
        median_s * 1e3,
        options.repeat,
        bytes as f64 / median_s / 1e9,
        frozen_host_s * 1e6,
        cached_host_s * 1e6,
    ))
}
