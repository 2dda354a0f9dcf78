//! `gridwind bench`

use gridwind::Device;

use crate::failure::Result;
use crate::files::check_bench;
use crate::inputs::{self, Inputs};
use crate::options::Bench;
use crate::output::Output;
use crate::profile::timed;
use crate::streams::print;

/// A batch of calls takes the device about this long.
const BATCH_SECONDS: f64 = 0.25;
const MOST_BATCH_DISPATCHES: usize = 2048;
const LEAST_BATCH_CALLS: usize = 2;
/// So many fit one submission, even with copies around each or with hundreds of scalars. A second
/// one may wait for the first to run: wgpu chains them by semaphores, on which lavapipe blocks.
const ONE_SUBMISSION_DISPATCHES: usize = 80;
const MOST_HOST_BATCHES: usize = 15;

struct Report {
    adapter: String,
    threads: Option<usize>,
    domain: [usize; 3],
    compile_s: f64,
    first_call_s: f64,
    median_s: f64,
    /// Per call, in a batch with one wait.
    batched_s: f64,
    dispatches: usize,
    bytes: u64,
    frozen_host_s: f64,
    cached_host_s: f64,
    host_batch: usize,
}

impl Report {
    fn json(&self) -> String {
        let object = serde_json::json!({
            "adapter": self.adapter,
            "threads": self.threads,
            "domain": self.domain,
            "compile_s": self.compile_s,
            "first_call_s": self.first_call_s,
            "median_s": self.median_s,
            "batched_s": self.batched_s,
            "dispatches": self.dispatches,
            "bytes": self.bytes,
            "frozen_host_s": self.frozen_host_s,
            "cached_host_s": self.cached_host_s,
            "host_batch": self.host_batch,
        });
        format!("{object}\n")
    }

    fn text(&self, stencil: &str, repeat: u32) -> String {
        let Self { adapter, domain: [i, j, k], dispatches, bytes, host_batch, .. } = self;
        let [compile, first, median, batched] =
            [self.compile_s, self.first_call_s, self.median_s, self.batched_s]
                .map(|seconds| seconds * 1e3);
        let [frozen, cached] =
            [self.frozen_host_s, self.cached_host_s].map(|seconds| seconds * 1e6);
        let threads = match self.threads {
            None => String::new(),
            Some(1) => " with 1 thread".to_owned(),
            Some(count) => format!(" with {count} threads"),
        };
        let rate = *bytes as f64 / self.median_s / 1e9;
        format!(
            "\
{stencil} on {adapter}{threads}, {i} x {j} x {k}
  compile     {compile:.1} ms
  first call  {first:.3} ms
  call        {median:.3} ms, median of {repeat}
  in a batch  {batched:.3} ms
  dispatches  {dispatches}
  traffic     {bytes} bytes at least, {rate:.2} GB/s
  host time   {frozen:.2} µs frozen, {cached:.2} µs cached, in batches of {host_batch}
"
        )
    }
}

fn seconds(work: impl FnOnce() -> gridwind::Result<()>) -> Result<f64> {
    let (during, ()) = timed(|| Ok(work()?))?;
    Ok((during.end - during.start).as_secs_f64())
}

fn median(count: u32, mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut samples = (0..count).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    samples.sort_by(f64::total_cmp);
    Ok(samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2]))
}

/// The host's seconds per call, with `finish` and submission. Each batch meets an idle device.
fn host_time(
    device: &Device,
    batches: u32,
    calls: usize,
    call: impl Fn() -> gridwind::Result<()>,
) -> Result<f64> {
    call()?;
    let batch_s = median(batches, || {
        device.synchronize()?;
        seconds(|| (0..calls).try_for_each(|_| call()).and_then(|()| device.flush()))
    })?;
    device.synchronize()?;
    Ok(batch_s / calls as f64)
}

pub fn bench(options: &Bench) -> Result {
    let Bench { source, call, profiling, repeat, .. } = options;
    let (front, stencil) = timed(|| source.compile())?;
    check_bench(options, &stencil)?;
    let output = options.output.as_deref().map(Output::new).transpose()?;
    let device = inputs::device(call)?;
    let stopwatch = profiling.start(&device, &stencil, front.clone())?;
    let load = || Inputs::load(&stencil, call, &[], &device, source.is_single());
    let mut inputs = stopwatch.file(&call.input, load)?;
    inputs.tune(&stencil, &device)?;
    device.synchronize()?;
    let (back, frozen) = timed(|| Ok(stencil.freeze(inputs.args())?))?;

    let call_and_wait = || seconds(|| frozen.call(()).and_then(|()| device.synchronize()));
    let first_call_s = call_and_wait()?;
    if let (Some(path), Some(output)) = (&options.output, output) {
        stopwatch.file(path, || inputs.save(&output))?;
    }
    // The profile has calls of its own, so that it does not disturb those that are timed.
    if profiling.is_wanted() {
        median(*repeat, call_and_wait)?;
    }
    profiling.finish(stopwatch)?;
    let median_s = median(*repeat, call_and_wait)?;

    let dispatches = frozen.schedule().map_or(0, |schedule| schedule.dispatches);
    let calls = ((BATCH_SECONDS / median_s) as usize)
        .min(MOST_BATCH_DISPATCHES / dispatches.max(1))
        .max(LEAST_BATCH_CALLS);
    let batch = || (0..calls).try_for_each(|_| frozen.call(())).and_then(|()| device.synchronize());
    let batched_s = median(3, || seconds(batch))? / calls as f64;
    let host_batch = (ONE_SUBMISSION_DISPATCHES / dispatches.max(1)).clamp(1, calls);
    let batches = (3 * calls / host_batch).min(MOST_HOST_BATCHES) as u32;
    let args = inputs.args();
    let report = Report {
        adapter: device.to_string(),
        threads: device.threads(),
        domain: frozen.domain(),
        compile_s: ((front.end - front.start) + (back.end - back.start)).as_secs_f64(),
        first_call_s,
        median_s,
        batched_s,
        dispatches,
        bytes: frozen.least_traffic(),
        frozen_host_s: host_time(&device, batches, host_batch, || frozen.call(()))?,
        cached_host_s: host_time(&device, batches, host_batch, || stencil.call(&args))?,
        host_batch,
    };
    print(if options.json { report.json() } else { report.text(stencil.name(), *repeat) })
}
