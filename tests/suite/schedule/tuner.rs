//! The tuner runs in processes of its own, so that each test has its own cache directory.

use std::path::Path;
use std::process::Command;

use gridwind::{Compiler, Device, Stencil, args};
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

/// In the test of this name, runs it again with an empty cache, and there calls `body`.
fn with_own_cache(test: &str, body: impl FnOnce(&Device)) {
    const IS_ALONE: &str = "GRIDWIND_TEST_IS_ALONE";
    if std::env::var_os(IS_ALONE).is_some() {
        return body(&Device::gpu().unwrap());
    }
    let cache = tempfile::tempdir().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([&format!("schedule::tuner::{test}"), "--exact"]).env(IS_ALONE, "1");
    let said = command.env("GRIDWIND_CACHE_DIR", cache.path()).output().unwrap().stdout;
    let said = String::from_utf8_lossy(&said);
    assert!(said.contains(" 1 passed"), "{said}");
}

fn slope(compiler: Compiler) -> Stencil {
    let source = "
def slope(a: Field[np.float32], b: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        b = a[1, 1, 0] - a
";
    compiler.compile_source(source, None).unwrap()
}

/// Tunes `stencil` for fields with this `halo`. Returns the strategy, whether any was timed, and the
/// shaders from before and after.
fn tune(stencil: &Stencil, device: &Device, halo: usize) -> (usize, bool, [String; 2]) {
    let grid = device.storage([32 + 2 * halo, 32 + 2 * halo, 4]).origin([halo, halo, 0]);
    let (a, b) = (grid.zeros::<f32>().unwrap(), grid.zeros::<f32>().unwrap());
    let arguments = || args! { a, b }.domain([32, 32, 4]);
    let shader = || stencil.freeze(arguments()).unwrap().schedule().unwrap().wgsl.clone();
    let (before, tuning) = (shader(), stencil.tune(arguments()).unwrap());
    (tuning.strategy, !tuning.times.is_empty(), [before, shader()])
}

#[test]
fn tuning_leaves_a_fixed_strategy_alone() {
    with_own_cache("tuning_leaves_a_fixed_strategy_alone", |device| {
        let fixed = |number| {
            let (strategy, timed, [before, after]) =
                tune(&slope(Compiler::new().strategy(number)), device, 1);
            assert_eq!((strategy, timed, &before), (number, false, &after));
            after
        };
        let first = [fixed(1), fixed(4)];
        assert_ne!(first[0], first[1]);
        // Whichever wins here, one of the two is not the winner.
        assert!(tune(&slope(Compiler::new()), device, 1).1);
        assert_eq!([fixed(1), fixed(4)], first);
    });
}

#[test]
fn a_winner_holds_for_other_layouts_but_not_for_other_options() {
    with_own_cache("a_winner_holds_for_other_layouts_but_not_for_other_options", |device| {
        let tuned = slope(Compiler::new());
        let (winner, timed, _) = tune(&tuned, device, 1);
        assert!(timed);
        for (stencil, halo) in [(tuned, 2), (slope(Compiler::new()), 3)] {
            let (.., expected) = tune(&slope(Compiler::new().strategy(winner)), device, halo);
            assert_eq!(tune(&stencil, device, halo), (winner, false, expected));
        }
        assert!(tune(&slope(Compiler::new().fast_math(true)), device, 1).1);
    });
}
