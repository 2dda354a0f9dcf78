//! The `gridwind` command: exit statuses, streams and files.

mod options;
mod overwriting;

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use gridwind::ndarray::{Array1, Array3, arr1};
use ndarray_npy::{NpzReader, NpzWriter, WriteNpyExt};
use zip::write::{SimpleFileOptions, ZipWriter};

const SLOPE: &str = "
def slope(h: Field[np.float64], out: Field[np.float64], *, dx: float = 1.0):
    with computation(PARALLEL), interval(...):
        out = (h[1, 0, 0] - h) / dx
";
const RUN: &str = "run slope.py --input in.npz --output out.npz --backend reference";

/// A folder with `slope.py` and an `in.npz` for it.
struct Project(tempfile::TempDir);

struct Outcome {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Outcome {
    #[track_caller]
    fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn refused(self, cause: &str) -> Self {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        assert!(self.stderr.contains(cause), "{}", self.stderr);
        self
    }
}

fn heights() -> Array3<f64> {
    Array3::from_shape_fn((3, 1, 1), |(i, _, _)| 0.1 * (i * i) as f64)
}

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("slope.py", SLOPE);
        let mut input = NpzWriter::new(File::create(project.path("in.npz")).unwrap());
        input.add_array("h", &heights()).unwrap();
        input.add_array("out", &Array3::from_elem((3, 1, 1), 0.1)).unwrap();
        input.add_array("dates", &arr1(&[7_u16, 8])).unwrap();
        input.finish().unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn archive(&self, name: &str) -> NpzReader<File> {
        NpzReader::new(File::open(self.path(name)).unwrap()).unwrap()
    }

    fn slopes(&self, name: &str) -> Vec<f64> {
        let out: Array3<f64> = self.archive(name).by_name("out").unwrap();
        out.into_iter().collect()
    }

    fn gridwind(&self, words: &str) -> Outcome {
        self.gridwind_with(&[], words)
    }

    fn gridwind_with(&self, environment: &[(&str, &str)], words: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gridwind"));
        command.args(words.split_whitespace()).envs(environment.iter().copied());
        let output = command.current_dir(self.0.path()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code(), stdout, stderr }
    }
}

#[test]
fn run_writes_the_results_and_keeps_everything_else() {
    let project = Project::new();
    let outcome = project.gridwind(&format!("{RUN} --set dx=0.5")).succeeded();
    assert_eq!(outcome.stdout + &outcome.stderr, "");
    assert_eq!(project.slopes("out.npz"), [0.2, (0.4 - 0.1) / 0.5, 0.1]);
    let h: Array3<f64> = project.archive("out.npz").by_name("h").unwrap();
    let dates: Array1<u16> = project.archive("out.npz").by_name("dates").unwrap();
    assert_eq!((h, dates), (heights(), arr1(&[7, 8])));
}

#[test]
fn the_output_may_be_the_input() {
    let project = Project::new();
    let words = "run slope.py --input in.npz --output in.npz --backend gpu --domain 1,1,1";
    project.gridwind(&format!("{words} --origin out=2,0,0 --set dx=0.5")).succeeded();
    assert_eq!(project.slopes("in.npz"), [0.1, 0.1, 0.2]);
}

#[test]
fn a_refused_run_leaves_the_old_output_and_no_litter() {
    let project = Project::new();
    project.write("out.npz", "earlier results");
    for (options, cause) in [
        ("--domain 3,1,1", "slope.py:4:16"),
        ("--set dy=1", "did you mean `dx`"),
        ("--set dx=wide", "not a number"),
        ("--origin height=0,0,0", "`height`"),
        ("--stencil slop", "did you mean `slope`"),
    ] {
        assert_eq!(project.gridwind(&format!("{RUN} {options}")).refused(cause).stdout, "");
    }
    project.write("slope.py", format!("{SLOPE}        while h < 1.0:\n            out += 1.0\n"));
    project.gridwind(&format!("{RUN} --loop-limit 100")).refused("after 100 passes");

    assert_eq!(fs::read_to_string(project.path("out.npz")).unwrap(), "earlier results");
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 3);
}

#[test]
fn missing_files_are_named() {
    let project = Project::new();
    project.gridwind("check absent.py").refused("cannot read absent.py");
    project.gridwind(&RUN.replace("in.npz", "absent.npz")).refused("cannot read absent.npz");
    project.gridwind(&RUN.replace("out.npz", "absent/out.npz")).refused("cannot write absent");
}

#[test]
fn a_wrong_command_line_has_status_2() {
    let project = Project::new();
    for words in ["", "fly", "run slope.py", "check slope.py --domain 1,2", "wgsl slope.py --fast"]
    {
        assert_eq!(project.gridwind(words).status, Some(2), "{words}");
    }
}

#[test]
fn a_truncated_archive_is_refused() {
    let project = Project::new();
    let whole = fs::read(project.path("in.npz")).unwrap();
    for length in [0, 10, whole.len() / 2, whole.len() - 5] {
        project.write("in.npz", &whole[..length]);
        project.gridwind(RUN).refused("is not an .npz file, or is cut off");
    }
    assert!(!project.path("out.npz").exists());
}

#[test]
fn an_array_that_belies_its_header_is_refused() {
    let project = Project::new();
    let mut honest = Vec::new();
    heights().write_npy(&mut honest).unwrap();
    let claiming = |descriptor: &str, shape: &str| {
        let header = format!("{{'descr': {descriptor}, 'fortran_order': False, 'shape': {shape}}}");
        let header = format!("{header:117}\n");
        [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &[0; 24]].concat()
    };
    for (entry, cause) in [
        (honest[..honest.len() - 8].to_vec(), "needs 24 bytes, but it has 16"),
        (honest[..20].to_vec(), "header is cut off"),
        (b"1.0, 2.0, 3.0".to_vec(), "not an .npy array"),
        (claiming("'<f8'", "(100000, 100000, 100000)"), "but it has 24"),
        (claiming("'<f8'", "(4294967296, 4294967296, 2)"), "impossibly large"),
        (claiming("'<f8'", "(-3, 1, 1)"), "header is damaged"),
        (claiming("'<u8'", "(3, 1, 1)"), "holds uint64"),
        (claiming("'|O'", "(3, 1, 1)"), "other than numbers"),
    ] {
        let mut archive = ZipWriter::new(File::create(project.path("in.npz")).unwrap());
        archive.start_file("h.npy", SimpleFileOptions::default()).unwrap();
        archive.write_all(&entry).unwrap();
        archive.finish().unwrap();
        project.gridwind(RUN).refused(cause);
    }
}

#[test]
fn single_precision_converts_and_says_so() {
    let project = Project::new();
    let outcome = project.gridwind(&format!("{RUN} --precision single")).succeeded();
    assert!(outcome.stderr.contains("computes in float32"), "{}", outcome.stderr);
    // The last point is outside the domain, and keeps all its digits.
    assert_eq!(project.slopes("out.npz"), [0.1, f64::from(0.4_f32 - 0.1_f32), 0.1]);
    let wgsl = project.gridwind("wgsl slope.py --precision single").succeeded().stdout;
    assert!(wgsl.contains("f32") && !wgsl.contains("f64"), "{wgsl}");
}

#[test]
fn the_environment_sets_the_precision_of_literals() {
    let project = Project::new();
    project.write("slope.py", SLOPE.replace("(h[1, 0, 0] - h) / dx", "0.3"));
    project.gridwind_with(&[("GT4PY_LITERAL_FLOAT_PRECISION", "32")], RUN).succeeded();
    assert_eq!(project.slopes("out.npz"), [f64::from(0.3_f32); 3]);
    project.gridwind_with(&[("GT4PY_LITERAL_FLOAT_PRECISION", "16")], RUN).refused("not 32 or 64");
}

#[test]
fn only_an_unnamed_backend_falls_back() {
    let project = Project::new();
    let no_adapter = [("WGPU_ADAPTER_NAME", "no such adapter")];
    project.gridwind_with(&no_adapter, &RUN.replace("reference", "gpu")).refused("no GPU adapter");
    let outcome = project.gridwind_with(&no_adapter, &RUN.replace("--backend reference", ""));
    assert!(outcome.succeeded().stderr.contains("the cpu backend runs instead"));
}

/// The device that `bench` takes with these `variables`.
fn device_with(variables: &[(&str, &str)], flags: &str) -> serde_json::Value {
    let words = format!("bench slope.py --input in.npz --repeat 1 --json {flags}");
    let outcome = Project::new().gridwind_with(variables, &words).succeeded();
    let report: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    serde_json::json!([report["adapter"], report["threads"]])
}

#[test]
fn a_software_adapter_is_taken_only_if_an_adapter_is_asked_for() {
    let best = gridwind::Device::gpu().unwrap().adapter().unwrap();
    let (cpu, adapter) = (serde_json::json!(["cpu", 3]), serde_json::json!([best.name, null]));
    let usual = [("GRIDWIND_DEVICE", ""), ("GRIDWIND_THREADS", "3")];
    let with = |more: &[(&str, &str)], flags| device_with(&[&usual, more].concat(), flags);
    let has_hardware = gridwind::Device::adapters().iter().any(|adapter| !adapter.software);
    assert_eq!(with(&[], "") == cpu, !has_hardware);
    assert_eq!(with(&[], "--backend gpu"), adapter);
    assert_eq!(with(&[("WGPU_BACKEND", &best.backend)], ""), adapter);
    assert_eq!(with(&[("GRIDWIND_DEVICE", "gpu")], ""), adapter);
    assert_eq!(with(&[("GRIDWIND_DEVICE", "cpu")], ""), cpu);
    assert_eq!(with(&[("GRIDWIND_DEVICE", "gpu")], "--backend cpu"), cpu);
}

#[test]
fn a_variable_that_means_nothing_is_refused() {
    let (project, run) = (Project::new(), RUN.replace("--backend reference", ""));
    project
        .gridwind_with(&[("GRIDWIND_DEVICE", "cuda")], &run)
        .refused("GRIDWIND_DEVICE is `cuda`");
    let variables = [("GRIDWIND_DEVICE", "cpu"), ("GRIDWIND_THREADS", "all")];
    project.gridwind_with(&variables, &run).refused("GRIDWIND_THREADS is `all`");
}

#[test]
fn adapters_says_which_device_is_the_default() {
    let variables =
        [("GRIDWIND_DEVICE", "cpu"), ("GRIDWIND_THREADS", ""), ("OMP_NUM_THREADS", "5")];
    let listing = Project::new().gridwind_with(&variables, "adapters").succeeded().stdout;
    assert!(listing.ends_with("  threads   5\n\nThe default is cpu\n"), "{listing}");
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let project = Project::new();
    project.write(
        "slope.py",
        "
def slope(h: Field[np.float64], out: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        rise = h[1, 0, 0] - h[0, 1, 0]
        if rise > 0.1:
            out += sqrt(rise) / 3.0
    with computation(FORWARD), interval(1, None):
        out = out[0, 0, -1] / 7.0 + out * rise
",
    );
    let h = Array3::from_shape_fn((204, 62, 23), |(i, j, k)| ((i * j + k * k) as f64).sin());
    let mut input = NpzWriter::new(File::create(project.path("in.npz")).unwrap());
    ["h", "out"].into_iter().for_each(|name| input.add_array(name, &h).unwrap());
    input.finish().unwrap();
    let result = |backend, threads| {
        project
            .gridwind_with(&[("GRIDWIND_THREADS", threads)], &RUN.replace("reference", backend))
            .succeeded();
        Vec::from_iter(project.slopes("out.npz").into_iter().map(f64::to_bits))
    };
    let expected = result("reference", "1");
    for threads in ["1", "2", "7"] {
        assert!(result("cpu", threads) == expected, "with {threads} threads");
    }
}

#[test]
fn emulated_float64_is_announced_once() {
    let baseline = [("GRIDWIND_PROFILE", "baseline")];
    let outcome = Project::new().gridwind_with(&baseline, &RUN.replace("reference", "gpu"));
    assert_eq!(outcome.succeeded().stderr.matches("has no native float64").count(), 1);
}

#[test]
fn check_reports_on_a_file() {
    insta::assert_snapshot!(Project::new().gridwind("check slope.py").succeeded().stdout, @r"
    slope
      h    float64 IJK     read     halo I 0,1
      out  float64 IJK     written  no halo
      dx   float64 scalar  read     default 1.0
      least domain 1 x 1 x 1
      1 dispatch on 256 x 256 x 80

    1 stencil checked: 1 ok, 0 failed
    ");
}

#[test]
fn check_goes_through_a_folder_and_counts() {
    let project = Project::new();
    let wrong = SLOPE.replace("/ dx", "/ dy");
    project.write("physics/both.py", format!("{wrong}{}", SLOPE.replace("slope", "sound")));
    project.write("physics/cut_off.py", &SLOPE[..SLOPE.len() - 8]);
    project.write("scripts/old.py", "print 'no stencil here'");
    project.write(".cache/copy.py", &wrong);
    project.write("env/pyvenv.cfg", "");
    project.write("env/lib/installed.py", &wrong);
    let outcome = project.gridwind("check .").refused("2 stencils failed");
    insta::assert_snapshot!(outcome.stdout.replace('\\', "/"), @r"
    FAILED  ./physics/both.py slope
    ok      ./physics/both.py sound
    FAILED  ./physics/cut_off.py
    ok      ./slope.py slope
    4 stencils checked: 2 ok, 2 failed
    ");
    project.gridwind("check scripts").refused("has no stencil");
}

#[test]
fn selftest_passes_and_saves_a_report() {
    let project = Project::new();
    project.gridwind("selftest --report missing/report.json").refused("cannot write");
    let text = project.gridwind("selftest --backend cpu --report report.json").succeeded().stdout;
    assert!(text.contains("\ncpu, ") && text.contains(" 0 failed\n"), "{text}");
    let report: serde_json::Value =
        serde_json::from_slice(&fs::read(project.path("report.json")).unwrap()).unwrap();
    assert_eq!(report["adapter"]["name"], "cpu");
    let [checks, rows] = ["checks", "benchmarks"].map(|key| report[key].as_array().unwrap());
    assert!(checks.len() == 48 && checks.iter().all(|check| check["passed"] == true));
    assert!(rows.len() == 10 && rows.iter().all(|row| row["of_copy"].as_f64() > Some(0.0)));
}

#[test]
fn fields_with_different_origins_can_be_swapped() {
    let project = Project::new();
    let mut input = NpzWriter::new(File::create(project.path("in.npz")).unwrap());
    let heights = Array3::from_shape_fn((8, 1, 1), |(i, _, _)| (i * i) as f64);
    ["h", "out"].into_iter().for_each(|name| input.add_array(name, &heights).unwrap());
    input.finish().unwrap();
    let [expected, found] = ["reference", "cpu"].map(|backend| {
        let steps = "--origin h=1,0,0 --origin out=2,0,0 --domain 5,1,1 --steps 3 --swap h,out";
        project.gridwind(&format!("{} {steps}", RUN.replace("reference", backend))).succeeded();
        project.slopes("out.npz")
    });
    assert_eq!(found, expected);
}

#[test]
fn a_gpu_is_chosen_by_its_number() {
    let project = Project::new();
    let run = |device: &str| project.gridwind(&RUN.replace("reference", device));
    let listing = project.gridwind("adapters").succeeded().stdout;
    assert!(listing.contains("\n  device    gpu:0"), "{listing}");
    let notices = run("gpu:0").succeeded().stderr.matches("is a software driver").count();
    let first = &gridwind::Device::adapters()[0];
    assert_eq!(notices, usize::from(first.software));
    run("gpu:99").refused("there is no adapter gpu:99").refused(&first.name);
    assert_eq!(run("gpu:x").status, Some(2));
}
