//! `gridwind selftest`

mod benchmark;
mod samples;

use std::time::Instant;

use gridwind::ndarray::{Dimension, IxDyn};
use gridwind::{Adapter, Args, Compiler, DType, Device, Precision, Stencil, Storage};
use serde_json::{Value, json};

use crate::data::array::with_type;
use crate::failure::{Failure, Result};
use crate::options::Selftest;
use crate::output::Output;
use crate::streams::print;
use samples::Sample;

const SOURCE: &str = include_str!("selftest/checks.py");
/// Odd, and wider than a workgroup's worth of rows.
const SMALL_DOMAIN: [usize; 3] = [67, 45, 9];
/// With enough points for the largest tile of a GPU, and columns too long for its registers.
const LARGE_DOMAIN: [usize; 3] = [255, 229, 37];

/// The fields after one call on `device`.
fn run(stencil: &Stencil, device: &Device) -> gridwind::Result<Vec<Storage>> {
    let domain = if stencil.name().starts_with("large") { LARGE_DOMAIN } else { SMALL_DOMAIN };
    let fields = samples::fields(stencil, device, domain)?;
    stencil.call(samples::args(stencil, &fields, domain))?;
    Ok(fields)
}

fn difference<T: Sample>(
    got: &Storage,
    expected: &Storage,
    exactly: bool,
) -> gridwind::Result<Option<String>> {
    let (got, expected) = (got.to_array::<T, IxDyn>()?, expected.to_array::<T, IxDyn>()?);
    if got.iter().zip(&expected).all(|(got, &expected)| got.agrees_with(expected, exactly)) {
        return Ok(None);
    }
    let mut wrong = got.indexed_iter().filter(|(at, got)| !got.agrees_with(expected[at], exactly));
    Ok(wrong.next().map(|(at, got)| {
        let (count, expected, at) = (1 + wrong.count(), expected[&at], at.slice());
        format!("differs at {count} points; at {at:?} it is {got:?}, not {expected:?}")
    }))
}

/// What differs between `device` and the reference backend, if anything.
fn compare(stencil: &Stencil, device: &Device) -> gridwind::Result<Option<String>> {
    let (got, expected) = (run(stencil, device)?, run(stencil, &Device::reference())?);
    let exactly = stencil.name().starts_with("strict") || stencil.name().starts_with("large");
    for (field, (got, expected)) in stencil.fields().iter().zip(got.iter().zip(&expected)) {
        if let Some(difference) =
            with_type!(field.dtype, T => difference::<T>(got, expected, exactly))?
        {
            return Ok(Some(format!("`{}` {difference}", field.name)));
        }
    }
    Ok(None)
}

/// Whether halving the smallest normal number gives a subnormal one, and doubling brings it back.
fn keeps_subnormals(device: &Device, compiler: &Compiler) -> gridwind::Result<bool> {
    let stencil = compiler.compile_source(SOURCE, "_subnormals")?;
    let kept = device.storage([1, 1, 1]).zeros::<bool>()?;
    stencil.call(Args::new().with("kept", &kept))?;
    Ok(kept.to_array::<bool, IxDyn>()?.iter().all(|&kept| kept))
}

/// The stencils of `source`, which are its definitions without a decorator.
fn names(source: &str) -> impl Iterator<Item = &str> {
    let names = source.split("\n\n\ndef ").skip(1).filter_map(|rest| rest.split('(').next());
    names.filter(|name| !name.starts_with('_'))
}

fn compilers() -> [(DType, Compiler); 2] {
    [(DType::F32, Precision::Single), (DType::F64, Precision::Double)].map(|(dtype, precision)| {
        (dtype, Compiler::new().define("Real", dtype).literal_precision(precision))
    })
}

/// Prints and returns what is known of `device`.
fn introduce(device: &Device) -> Result<Value> {
    let Some(adapter) = device.adapter() else {
        print(format!("{device}, {}\n\n", std::env::consts::ARCH))?;
        return Ok(json!({ "name": device.to_string(), "threads": device.threads() }));
    };
    let Adapter { name, backend, driver, native_f64, .. } = &adapter;
    let float64 = if *native_f64 { "native" } else { "emulated" };
    print(format!("{name}, {backend}, {driver}; float64 is {float64}\n\n"))?;
    Ok(json!({
        "name": name,
        "backend": backend,
        "driver": driver,
        "software": adapter.software,
        "native_f64": native_f64,
        "native_i64": adapter.native_i64,
        "storage_bindings": adapter.storage_bindings,
        "binding_bytes": adapter.binding_bytes,
    }))
}

/// Prints and returns the outcome of one stencil.
fn check(name: &str, (dtype, compiler): &(DType, Compiler), device: &Device) -> Result<Value> {
    let start = Instant::now();
    let outcome = compiler.compile_source(SOURCE, name).and_then(|it| compare(&it, device));
    let fault = outcome.unwrap_or_else(|error| Some(error.to_string()));
    let verdict = fault.as_ref().map_or("ok".to_owned(), |fault| format!("FAILED: {fault}"));
    let seconds = start.elapsed().as_secs_f64();
    print(format!("{name:24}{dtype:9}{seconds:6.2} s  {verdict}\n"))?;
    let (dtype, passed) = (dtype.to_string(), fault.is_none());
    Ok(
        json!({ "name": name, "dtype": dtype, "passed": passed, "fault": fault, "seconds": seconds }),
    )
}

pub fn selftest(options: &Selftest) -> Result {
    let output = options.report.as_deref().map(Output::new).transpose()?;
    let device = Device::named(&options.backend)?;
    let (version, os) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    print(format!("gridwind {version} on {os}\n"))?;
    let adapter = introduce(&device)?;
    let (mut checks, mut subnormals) = (Vec::new(), json!({}));
    for typed @ (dtype, compiler) in &compilers() {
        for name in names(SOURCE) {
            checks.push(check(name, typed, &device)?);
        }
        // Either is allowed. On a device that is lost, the report is still wanted.
        let verdict = match keeps_subnormals(&device, compiler) {
            Ok(kept) => if kept { "kept" } else { "flushed to 0" }.to_owned(),
            Err(error) => error.to_string(),
        };
        print(format!("{:24}{dtype:9}{:10}{verdict}\n", "subnormal numbers", ""))?;
        subnormals[dtype.to_string()] = verdict.into();
    }
    let passed = checks.iter().filter(|check| check["passed"] == true).count();
    let failed = checks.len() - passed;
    print(format!("\n{passed} passed, {failed} failed\n"))?;

    if let Some(output) = output {
        let report = json!({
            "version": version,
            "os": os,
            "machine": std::env::consts::ARCH,
            "adapter": adapter,
            "passed": passed,
            "failed": failed,
            "checks": checks,
            "subnormals": subnormals,
            "benchmarks": benchmark::run(names(benchmark::SOURCE), &compilers(), &device)?,
        });
        output.write(format!("{report:#}\n").as_bytes())?;
    }
    if failed > 0 {
        let request = "please send the report above to the project";
        return Err(Failure::new(format!("this device gives wrong results; {request}")));
    }
    Ok(())
}
