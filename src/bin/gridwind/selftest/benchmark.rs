//! Times a few stencils against a copy on the same device.

use std::time::Duration;

use gridwind::{Compiler, DType, Device, Stencil};
use serde_json::{Value, json};

use super::samples;
use crate::failure::Result;
use crate::streams::print;

pub const SOURCE: &str = include_str!("benchmarks.py");
const CALLS: usize = 9;

/// The fields of a GPU should exceed its cache. Anything else would take long over so many.
fn domain(device: &Device) -> [usize; 3] {
    let is_hardware = device.adapter().is_some_and(|adapter| !adapter.software);
    if is_hardware { [512, 512, 64] } else { [256, 256, 64] }
}

fn time(stencil: &Stencil, device: &Device) -> gridwind::Result<Value> {
    let fields = samples::fields(stencil, device, domain(device))?;
    let frozen = stencil.freeze(samples::args(stencil, &fields, domain(device)))?;
    // Some drivers finish compiling in the first call.
    frozen.call(())?;
    let profiler = device.profiler()?;
    (0..CALLS).try_for_each(|_| frozen.call(()))?;
    let timings = profiler.finish()?;
    let total: Duration = timings.kernels().iter().map(|kernel| kernel.time).sum();
    let seconds = total.as_secs_f64() / CALLS as f64;
    let (bytes, copy) = (frozen.least_traffic(), timings.copy_bandwidth());
    Ok(json!({
        "dispatches": frozen.schedule().map(|schedule| schedule.dispatches),
        "seconds": seconds,
        "bytes": bytes,
        "bytes_per_second": bytes as f64 / seconds,
        "copy_bytes_per_second": copy,
        "of_copy": copy.map(|copy| bytes as f64 / seconds / copy),
    }))
}

/// Prints and returns a row for each of the stencils `names` in each type.
pub fn run<'a>(
    names: impl Iterator<Item = &'a str>,
    compilers: &[(DType, Compiler)],
    device: &Device,
) -> Result<Vec<Value>> {
    let ([i, j, k], mut rows) = (domain(device), Vec::new());
    print(format!("\nAt {i} x {j} x {k}, against a copy on the device:\n"))?;
    for name in names {
        for (dtype, compiler) in compilers {
            let timed = compiler.compile_source(SOURCE, name).and_then(|it| time(&it, device));
            let mut row = timed.unwrap_or_else(|error| json!({ "fault": error.to_string() }));
            let figure = |key: &str, scale: f64| row[key].as_f64().unwrap_or(f64::NAN) * scale;
            let (time, rate) = (figure("seconds", 1e3), figure("bytes_per_second", 1e-9));
            let summary = row["fault"].as_str().map_or_else(
                || format!("{time:9.3} ms{rate:8.1} GB/s{:5.0}%", figure("of_copy", 100.0)),
                str::to_owned,
            );
            print(format!("{name:24}{dtype:9}{summary}\n"))?;
            (row["name"], row["dtype"]) = (name.into(), dtype.to_string().into());
            row["domain"] = json!([i, j, k]);
            rows.push(row);
        }
    }
    Ok(rows)
}
