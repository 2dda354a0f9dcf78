//! `gridwind bench`, `--profile` and `--trace`.

use std::fs::{self, File};
use std::process::Command;

use gridwind::{Compiler, args};
use serde_json::Value;
use tempfile::TempDir;

use super::*;
use crate::submissions::submissions;

fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("axpy.py"), AXPY).unwrap();
    let file = File::create(folder.path().join("in.npz")).unwrap();
    let mut input = ndarray_npy::NpzWriter::new(file);
    input.add_array("x", &ramp([8, 4, 2])).unwrap();
    input.add_array("y", &ramp([8, 4, 2])).unwrap();
    input.finish().unwrap();
    folder
}

/// The exit status, standard output and standard error.
fn gridwind(folder: &TempDir, words: &str) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_gridwind"))
        .current_dir(folder)
        .env("GRIDWIND_CACHE_DIR", "cache")
        .args(words.split(' '))
        .args("axpy.py --input in.npz --set a=2 --backend gpu".split(' '))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// The first number in the row `name` of a profile.
fn cell(table: &str, name: &str) -> f64 {
    let cell = table.lines().find_map(|line| line.trim().strip_prefix(name));
    let cell = cell.unwrap_or_else(|| panic!("no `{name}` in\n{table}"));
    cell.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn run_profiles_its_steps_and_snapshots() {
    let folder = folder();
    let (status, results, table) =
        gridwind(&folder, "run --output out.npz --steps 4 --every 2 --profile --trace t.json");
    assert_eq!((status, results.as_str()), (0, ""), "{table}");
    assert_eq!(cell(&table, "axpy"), 4.0);
    for row in ["kernels", "compile", "upload", "download", "files"] {
        assert!(cell(&table, row) > 0.0, "{table}");
    }

    let trace: Value =
        serde_json::from_reader(File::open(folder.path().join("t.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let files = events.iter().filter(|event| event["cat"] == "files");
    let files: Vec<_> = files.map(|event| event["name"].as_str().unwrap()).collect();
    assert_eq!(files, ["in.npz", "out.2.npz", "out.4.npz", "out.npz"]);
}

#[test]
fn bench_reports_host_times_and_keeps_its_profile_apart() {
    let (status, json, table) = gridwind(&folder(), "bench --repeat 3 --json --profile");
    assert_eq!(status, 0, "{table}");
    let report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&report["dispatches"], &report["bytes"]), (&1.into(), &(3 * 4 * 64).into()));
    for key in ["compile_s", "median_s", "frozen_host_s", "cached_host_s"] {
        assert!(report[key].as_f64().unwrap() > 0.0, "{json}");
    }
    assert_eq!(cell(&table, "axpy"), 4.0);
}

/// A second submission would make the host wait for the device, on lavapipe at least.
#[test]
fn bench_times_the_host_over_one_submission() {
    let scalars: Vec<_> = (0..200).map(|n| format!("s{n}")).collect();
    let (parameters, sum) = (scalars.join(": float = 1.0, "), scalars.join(" + "));
    let many_scalars = AXPY
        .replace("*, ", &format!("*, {parameters}: float = 1.0, "))
        .replace("a * x", &format!("a * x * float32({sum})"));
    let shift = AXPY.replace("y += a * x", "y = y[1, 0, 0] + a * x");
    for (source, dispatches) in [(AXPY, 1), (&many_scalars, 1), (&shift, 2)] {
        let folder = folder();
        fs::write(folder.path().join("axpy.py"), source).unwrap();
        let (status, json, notes) = gridwind(&folder, "bench --json --disable-pass join");
        assert_eq!(status, 0, "{notes}");
        let report: Value = serde_json::from_str(&json).unwrap();
        assert_eq!(report["dispatches"], dispatches);

        let device = Device::gpu().unwrap();
        let [x, y] = [(); 2].map(|()| device.storage([8, 4, 2]).zeros::<f32>().unwrap());
        let stencil = Compiler::new().disable_pass("join").compile_source(source, None).unwrap();
        let frozen = stencil.freeze(args! { x, y, a = 2.0 }).unwrap();
        let calls = report["host_batch"].as_u64().unwrap();
        let made = submissions(&device, || (0..calls).for_each(|_| frozen.call(()).unwrap()));
        assert_eq!(made, 1, "{json}");
    }
}

#[test]
fn a_trace_that_cannot_be_kept_is_refused_before_any_work() {
    let folder = folder();
    for (trace, cause) in [
        ("./in.npz", "would replace in.npz"),
        ("axpy.py", "would replace axpy.py"),
        ("out.npz", "would replace out.npz"),
        ("missing/t.json", "cannot write missing/t.json"),
    ] {
        for command in ["run", "bench"] {
            let words = format!("{command} --output out.npz --trace {trace}");
            let (status, _, message) = gridwind(&folder, &words);
            assert!(status == 1 && message.contains(cause), "{message}");
            assert!(!folder.path().join("out.npz").exists());
        }
    }
}

#[test]
fn a_cache_that_cannot_be_used_stops_nothing() {
    let folder = folder();
    fs::write(folder.path().join("cache"), "a file where the folder should be").unwrap();
    let (status, _, message) = gridwind(&folder, "run --output out.npz");
    assert_eq!(status, 0, "{message}");
}
