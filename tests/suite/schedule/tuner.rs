//! The tuner runs in processes of its own, so that each test has its own cache directory.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// Smooths in place, so any call that the tuner made on the user's field would show.
const CASE: &str = "tests/conformance/beyond/smooth_in_place";

/// The notes of a run, and its output.
fn run(folder: &TempDir, options: &[&str]) -> (String, Vec<u8>) {
    let case = Path::new(env!("CARGO_MANIFEST_DIR")).join(CASE);
    let output = folder.path().join("out.npz");
    let mut command = Command::new(env!("CARGO_BIN_EXE_gridwind"));
    command.arg("run").arg(case.join("stencil.py")).arg("--input").arg(case.join("input.npz"));
    command.arg("--output").arg(&output).args(["--backend", "gpu", "--origin", "1,1,0"]);
    command.args(["--precision", "single", "--set", "w=0.3"]).args(options);
    let done = command.env("GRIDWIND_CACHE_DIR", folder.path().join("cache")).output().unwrap();
    let notes = String::from_utf8(done.stderr).unwrap();
    assert!(done.status.success(), "{notes}");
    (notes, std::fs::read(output).unwrap())
}

#[test]
fn a_winner_is_remembered_for_its_domain_until_its_entry_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let (notes, tuned) = run(&folder, &["--tune"]);
    assert!(notes.contains("strategy 0: ") && notes.contains(" is the fastest"), "{notes}");
    assert!(notes.matches(" ms\n").count() >= 3 && !notes.contains("other results"), "{notes}");
    let winner = notes.split("note: strategy ").nth(1).unwrap().split(' ').next().unwrap();
    assert!(tuned == run(&folder, &["--strategy", winner]).1, "tuning changed a field");

    let remembered = format!("strategy {winner} is remembered");
    assert!(run(&folder, &["--tune"]).0.contains(&remembered));

    for entry in std::fs::read_dir(folder.path().join("cache/tuning")).unwrap() {
        std::fs::write(entry.unwrap().path(), b"\xff\xfe").unwrap();
    }
    run(&folder, &[]);
    assert!(run(&folder, &["--tune"]).0.contains(" is the fastest"));
    assert!(run(&folder, &["--tune", "--domain", "3,2,1"]).0.contains(" is the fastest"));
}

#[test]
fn a_cache_that_cannot_be_written_costs_only_a_note() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cache"), "a file").unwrap();
    assert!(run(&folder, &["--tune"]).0.contains("cannot remember the fastest schedule"));
}
