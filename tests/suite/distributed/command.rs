//! `gridwind run --distributed` writes the very files that `gridwind run` does. The conformance
//! tests compare those with the expected values.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gridwind::ndarray::{Array3, s};
use ndarray_npy::{NpzReader, NpzWriter};
use serde_json::Value;
use tempfile::TempDir;

use super::{mpirun, text};

const GRIDWIND: &str = env!("CARGO_BIN_EXE_gridwind");

fn cases(group: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance").join(group)
}

/// A run in a folder of its own.
struct Outcome {
    output: Output,
    /// By name.
    files: BTreeMap<OsString, Vec<u8>>,
}

#[derive(Clone)]
struct Run(Vec<OsString>);

impl Run {
    fn new(stencil: &Path, input: &Path) -> Self {
        let words = [Path::new("run"), stencil, Path::new("--input"), input];
        Self(words.map(OsString::from).into()).with("--output out.npz")
    }

    fn of_case(folder: &Path) -> Self {
        let case = fs::read(folder.join("case.json")).unwrap();
        let case: Value = serde_json::from_slice(&case).unwrap();
        let word = |value: &Value| value.to_string().replace(['[', ']', '"'], "");
        let mut words = format!("--stencil {}", word(&case["stencil"]));
        words.extend(case.get("domain").map(|domain| format!(" --domain {}", word(domain))));
        for (option, key) in [("--origin", "origin"), ("--set", "params")] {
            for (name, value) in case[key].as_object().into_iter().flatten() {
                words += &format!(" {option} {name}={}", word(value));
            }
        }
        Self::new(&folder.join("stencil.py"), &folder.join("input.npz")).with(&words)
    }

    /// A stencil of the fields `a` and `b`, which start as `start`.
    fn of_source(folder: &TempDir, body: &str, start: &Array3<f64>) -> Self {
        let (stencil, input) = (folder.path().join("stencil.py"), folder.path().join("in.npz"));
        fs::write(&stencil, format!("def f(a: Field[float], b: Field[float]):{body}")).unwrap();
        let mut archive = NpzWriter::new(File::create(&input).unwrap());
        ["a", "b"].into_iter().for_each(|name| archive.add_array(name, start).unwrap());
        archive.finish().unwrap();
        Self::new(&stencil, &input).with("--stencil f")
    }

    fn with(&self, words: &str) -> Self {
        Self(self.0.iter().cloned().chain(words.split(' ').map(OsString::from)).collect())
    }

    /// `None` is without MPI.
    fn on(&self, ranks: Option<usize>) -> Outcome {
        let folder = tempfile::tempdir().unwrap();
        let output = match ranks {
            None => Command::new(GRIDWIND).args(&self.0).current_dir(&folder).output().unwrap(),
            Some(ranks) => mpirun(ranks, GRIDWIND, |command| {
                command.args(&self.0).arg("--distributed").current_dir(&folder)
            }),
        };
        let files = fs::read_dir(&folder).unwrap().map(Result::unwrap);
        let files = files.map(|file| (file.file_name(), fs::read(file.path()).unwrap()));
        Outcome { output, files: files.collect() }
    }

    /// Returns the files.
    fn assert_same_on(&self, counts: &[usize]) -> BTreeMap<OsString, Vec<u8>> {
        let alone = self.on(None);
        for &ranks in counts {
            let together = self.on(Some(ranks));
            let context = format!("{:?} on {ranks} ranks\n{}", self.0, text(&together.output));
            assert_eq!(together.output.status.code(), alone.output.status.code(), "{context}");
            assert!(together.files == alone.files, "the files differ: {context}");
            if !alone.output.status.success() {
                let message = text(&alone.output);
                assert_eq!(text(&together.output).matches(&message).count(), 1, "{context}");
            }
        }
        alone.files
    }
}

/// Each case runs on 2, 3 and 4 ranks: on one of those counts on the GPU, where compiling takes
/// the time, and on the others on the reference backend.
fn check_cases(group: &str) {
    let folders = fs::read_dir(cases(group)).unwrap().map(|entry| entry.unwrap().path());
    let mut folders: Vec<_> = folders.collect();
    folders.sort();
    assert!(folders.len() > 10);
    let mut counts = [4, 3, 2];
    for folder in folders {
        let (run, is_valid) = (Run::of_case(&folder), folder.join("expected.npz").exists());
        for (backend, counts) in
            [("gpu", &counts[..1]), ("cpu", &counts[..]), ("reference", &counts[1..])]
        {
            let files = run.with(&format!("--backend {backend}")).assert_same_on(counts);
            assert_eq!(files.len(), usize::from(is_valid), "{}", folder.display());
        }
        counts.rotate_left(1);
    }
}

#[test]
fn the_models_give_the_files_of_one_rank() {
    check_cases("models");
}

#[test]
fn the_cases_beyond_gt4py_give_the_files_of_one_rank() {
    check_cases("beyond");
}

#[test]
fn a_hundred_steps_of_shallow_water_are_bit_for_bit_those_of_one_rank() {
    let run = Run::of_case(&cases("models/shallow_water")).with("--backend gpu --reproducible");
    let run = run.with("--set dt=20.0 --swap h,h_new --swap u,u_new --swap v,v_new");
    let files =
        run.with("--steps 100 --periodic i,j --every 33 --png h=h.png").assert_same_on(&[2, 3, 4]);
    assert_eq!(files.len(), 8);
    let depth = |file: &str| -> Array3<f64> {
        let bytes = std::io::Cursor::new(&files[&OsString::from(file)]);
        NpzReader::new(bytes).unwrap().by_name("h").unwrap()
    };
    assert!(depth("out.npz").iter().all(|depth| depth.is_finite()));
    assert_ne!(depth("out.npz"), depth("out.099.npz"));
    run.with("--periodic i --steps 7").assert_same_on(&[4]);
}

fn numbered(shape: (usize, usize, usize)) -> Array3<f64> {
    Array3::from_shape_fn(shape, |(i, j, k)| ((7 * i + 3 * j + k) % 11) as f64)
}

#[test]
fn a_tiny_domain_leaves_ranks_idle_and_a_wide_halo_comes_from_afar() {
    let folder = tempfile::tempdir().unwrap();
    let body = "
    with computation(PARALLEL), interval(...):
        b = a[-3, 0, 1] + 2.0 * a[3, 1, 0]
";
    let run = Run::of_source(&folder, body, &numbered((10, 7, 3)));
    let run = run.with("--origin 3,3,0 --steps 3 --swap a,b --periodic i,j,k --backend gpu");
    for domain in ["1,1,2", "2,1,2", "4,1,2", "0,1,2"] {
        assert_eq!(run.with(&format!("--domain {domain}")).assert_same_on(&[4]).len(), 1);
    }
}

#[test]
fn a_fault_on_one_rank_ends_all_with_one_message_and_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let body = "
    with computation(PARALLEL), interval(...):
        b = a[1, 0, 0] + a[0, 1, 0]
        while a < 0.0:
            b += 1.0
";
    let mut start = numbered((9, 9, 2));
    start.slice_mut(s![7, 7, ..]).fill(-1.0);
    let run = Run::of_source(&folder, body, &start).with("--loop-limit 100 --steps 50 --swap a,b");
    for backend in ["reference", "cpu", "gpu"] {
        let Outcome { output, files } = run.with(&format!("--backend {backend}")).on(Some(4));
        let said = text(&output);
        assert_eq!((output.status.code(), files.len()), (Some(1), 0), "{said}");
        assert_eq!(said.matches("error:").count(), 1, "{said}");
        assert!(said.contains("stencil.py:4:9") && said.contains("on rank 3 of 4"), "{said}");
    }
}

#[test]
fn temporaries_are_kept_and_a_nan_has_its_global_place() {
    let folder = tempfile::tempdir().unwrap();
    let body = "
    with computation(PARALLEL), interval(...):
        t = a[1, 0, 0] + 1.0
        b = sqrt(t[0, 1, 0])
";
    let mut start = numbered((9, 9, 2));
    start[[8, 7, 1]] = -5.0;
    let run = Run::of_source(&folder, body, &start).with("--origin 1,1,0 --backend cpu");
    assert_eq!(run.with("--keep t").assert_same_on(&[4]).len(), 1);
    let Outcome { output, files } = run.with("--check-finite").on(Some(4));
    let said = text(&output);
    assert_eq!((output.status.code(), files.len()), (Some(1), 0), "{said}");
    assert!(said.contains("`b` at the index [7, 6, 1]"), "{said}");
}

#[test]
fn a_kept_temporary_has_nothing_of_an_earlier_step() {
    let folder = tempfile::tempdir().unwrap();
    let body = "
    with computation(PARALLEL), interval(...):
        if a > 0.0:
            t = a
        a = -1.0
";
    let run = Run::of_source(&folder, body, &numbered((4, 4, 2)));
    assert_eq!(run.with("--backend cpu --keep t --steps 2").assert_same_on(&[2]).len(), 1);
}

#[test]
fn bad_input_is_refused_once_as_on_one_rank() {
    let (hdiff, missing) = (cases("models/hdiff"), Path::new("missing.npz"));
    let run = Run::of_case(&hdiff);
    let no_input = Run::new(&hdiff.join("stencil.py"), missing);
    for run in [no_input, run.with("--origin 0,0,0"), run.with("--swap no,such")] {
        assert!(run.with("--backend reference").assert_same_on(&[3]).is_empty());
    }
}

#[test]
fn no_output_replaces_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let body = "
    with computation(PARALLEL), interval(...):
        b = a
";
    let run = Run::of_source(&folder, body, &numbered((4, 4, 1))).with("--backend reference");
    let [source, link] = ["stencil.py", "a.2.png"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink(&source, link).unwrap();
    let before = fs::read(&source).unwrap();
    let at = folder.path().display();
    for words in
        [format!("--trace {at}/stencil.py"), format!("--png a={at}/a.png --steps 2 --every 1")]
    {
        let Outcome { output, files } = run.with(&words).on(Some(2));
        let said = text(&output);
        assert_eq!((output.status.code(), files.len()), (Some(1), 0), "{said}");
        assert_eq!(said.matches(&format!("would replace {at}/stencil.py")).count(), 1, "{said}");
        assert_eq!(fs::read(&source).unwrap(), before);
    }
}
