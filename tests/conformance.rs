//! Runs each case in `tests/conformance` through the command line, once for each backend.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};

use libtest_mimic::{Arguments, Failed, Trial};
use ndarray::ArrayD;
use ndarray_npy::{ReadNpyExt, ReadableElement};
use serde_json::Value;

/// The models that Mesa takes many seconds to compile with software `f64`. They run with
/// `--include-ignored`.
const SLOW_WHEN_EMULATED: [&str; 3] = ["models/microphysics", "models/ppm", "models/saturation"];

#[derive(Clone, Copy, PartialEq)]
enum Backend {
    Reference,
    Cpu,
    Gpu,
    /// With the strategy of a hardware GPU, whatever the adapter and the domain.
    Hardware,
    Baseline,
}

struct Case {
    folder: PathBuf,
    settings: Value,
}

/// A JSON value as a word of the command line, which has Python's literals.
fn word(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(truth) => if *truth { "True" } else { "False" }.to_owned(),
        Value::Null => "None".to_owned(),
        Value::Array(items) => items.iter().map(word).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

fn items(value: &Value) -> impl Iterator<Item = String> {
    value.as_array().into_iter().flatten().map(word)
}

impl Case {
    fn command(&self, backend: Backend, output: &Path) -> Command {
        let (settings, input) = (&self.settings, self.folder.join("input.npz"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_gridwind"));
        command.arg(if input.exists() { "run" } else { "check" });
        command.arg(self.folder.join("stencil.py"));
        if settings["unnamed"] != true {
            command.args(["--stencil", &word(&settings["stencil"])]);
        }
        let folder = self.folder.to_string_lossy();
        command.args(items(&settings["flags"]).map(|flag| flag.replace("{case}", &folder)));
        let mut assignments = vec![("--external", "externals")];
        if input.exists() {
            command.arg("--input").arg(input).arg("--output").arg(output);
            command.arg("--backend").arg(match backend {
                Backend::Reference => "reference",
                Backend::Cpu => "cpu",
                Backend::Gpu | Backend::Hardware | Backend::Baseline => "gpu",
            });
            let is_free = !items(&settings["flags"]).any(|flag| flag.starts_with("--strategy"));
            command.args((backend == Backend::Hardware && is_free).then_some("--strategy=7"));
            command.args(settings.get("domain").map(|size| format!("--domain={}", word(size))));
            assignments.extend([("--origin", "origin"), ("--set", "params")]);
        }
        for (option, key) in assignments {
            for (name, value) in settings[key].as_object().into_iter().flatten() {
                command.args([option, &format!("{name}={}", word(value))]);
            }
        }
        if backend == Backend::Baseline {
            command.env("GRIDWIND_PROFILE", "baseline");
        }
        command
    }

    fn run(&self, backend: Backend) -> Result<(), Failed> {
        let scratch = tempfile::tempdir()?;
        let output = scratch.path().join("output.npz");
        let done = self.command(backend, &output).output()?;
        let messages = String::from_utf8_lossy(&done.stderr);
        match self.settings.get("error") {
            Some(_) if output.exists() => Err("a refused run wrote its output file".into()),
            Some(error) => check_refusal(error, &done),
            None if self.settings["quiet"] == true && messages.contains("stencil.py:") => {
                Err(format!("a false warning: {messages}").into())
            }
            None if done.status.success() => self.check_result(&output),
            None => Err(messages.into()),
        }
    }

    /// An array that `expected.npz` lacks must come back untouched.
    fn check_result(&self, output: &Path) -> Result<(), Failed> {
        let (got, changed) = (entries(output)?, entries(&self.folder.join("expected.npz"))?);
        let rtol = self.settings["rtol"].as_f64().ok_or("the case has no rtol")?;
        for (name, before) in entries(&self.folder.join("input.npz"))? {
            let find = |entries: &[Entry]| {
                entries.iter().find(|entry| entry.0 == name).map(|entry| entry.1.clone())
            };
            let got = find(&got).ok_or_else(|| format!("the output lacks {name}"))?;
            let (want, rtol) = find(&changed).map_or((before, 0.0), |after| (after, rtol));
            compare(&got, &want, rtol).map_err(|fault| format!("{name} {fault}"))?;
        }
        Ok(())
    }
}

fn check_refusal(error: &Value, done: &Output) -> Result<(), Failed> {
    let message = String::from_utf8_lossy(&done.stderr);
    let is_word = |at: usize, word: &str| {
        let beside = message[..at].chars().next_back().into_iter();
        let mut beside = beside.chain(message[at + word.len()..].chars().next());
        !beside.any(|c| c.is_alphanumeric() || c == '_')
    };
    let mentioned = |word: String| message.match_indices(&word).any(|(at, _)| is_word(at, &word));
    let points_to = |line| message.contains(&format!("stencil.py:{line}:"));
    let placed = error.get("lines").is_none_or(|lines| items(lines).any(points_to));
    if done.status.code() == Some(1) && placed && items(&error["mentions"]).all(mentioned) {
        return Ok(());
    }
    Err(format!("expected {error}, but got {}:\n{message}", done.status).into())
}

/// The name and the bytes of an array.
type Entry = (String, Vec<u8>);

fn entries(path: &Path) -> Result<Vec<Entry>, Failed> {
    let mut archive = zip::ZipArchive::new(File::open(path)?)?;
    let count = archive.len();
    let read = |index| {
        let (mut entry, mut bytes) = (archive.by_index(index)?, Vec::new());
        entry.read_to_end(&mut bytes)?;
        Ok((entry.name()?.into_owned(), bytes))
    };
    (0..count).map(read).collect()
}

fn compare(got: &[u8], want: &[u8], rtol: f64) -> Result<(), String> {
    let outcome = compare_floats::<f64>(got, want, rtol)
        .or_else(|| compare_floats::<f32>(got, want, rtol))
        .or_else(|| compare_exactly::<i64>(got, want))
        .or_else(|| compare_exactly::<i32>(got, want))
        .or_else(|| compare_exactly::<i16>(got, want))
        .or_else(|| compare_exactly::<i8>(got, want))
        .or_else(|| compare_exactly::<bool>(got, want));
    outcome.unwrap_or_else(|| if got == want { Ok(()) } else { Err("has changed".to_owned()) })
}

fn parse<T: ReadableElement>(bytes: &[u8]) -> Option<ArrayD<T>> {
    ArrayD::read_npy(Cursor::new(bytes)).ok()
}

fn compare_exactly<T>(got: &[u8], want: &[u8]) -> Option<Result<(), String>>
where
    T: ReadableElement + Copy + PartialEq + std::fmt::Debug,
{
    Some(compare_with(got, &parse::<T>(want)?, |got, want| got == want))
}

/// The tolerance is relative to the value plus the field's median size.
fn compare_floats<T>(got: &[u8], want: &[u8], rtol: f64) -> Option<Result<(), String>>
where
    T: ReadableElement + Copy + Into<f64> + std::fmt::Debug,
{
    let want = parse::<T>(want)?;
    let sizes = want.iter().map(|&x| x.into().abs());
    let mut sizes: Vec<f64> = sizes.filter(|size| size.is_finite()).collect();
    sizes.sort_by(f64::total_cmp);
    let median = sizes
        .len()
        .checked_sub(1)
        .map_or(0.0, |last| sizes[last / 2].midpoint(sizes[last.div_ceil(2)]));
    Some(compare_with(got, &want, |got, want| {
        let (got, want): (f64, f64) = (got.into(), want.into());
        let close = want.is_finite() && (got - want).abs() <= rtol * (want.abs() + median);
        close || got == want || got.is_nan() && want.is_nan()
    }))
}

fn compare_with<T: ReadableElement + Copy + std::fmt::Debug>(
    got: &[u8],
    want: &ArrayD<T>,
    agree: impl Fn(T, T) -> bool,
) -> Result<(), String> {
    let got = parse::<T>(got).filter(|got| got.shape() == want.shape());
    let got = got.ok_or("has another type or shape")?;
    match got.indexed_iter().zip(want).find(|((_, got), want)| !agree(**got, **want)) {
        Some(((at, got), want)) => Err(format!("is {got:?} at {at:?}, not {want:?}")),
        None => Ok(()),
    }
}

fn trials(root: &Path, settings: &Path) -> Vec<Trial> {
    let folder = settings.parent().unwrap();
    let name = folder.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
    let settings: Value = serde_json::from_slice(&std::fs::read(settings).unwrap()).unwrap();
    let backends = [
        ("reference", Backend::Reference),
        ("cpu", Backend::Cpu),
        ("gpu", Backend::Gpu),
        ("hardware", Backend::Hardware),
        ("baseline", Backend::Baseline),
    ];
    let trial = |(label, backend)| {
        let case = Case { folder: folder.to_owned(), settings: settings.clone() };
        Trial::test(format!("{label}/{name}"), move || case.run(backend))
            .with_ignored_flag(backend == Backend::Baseline && SLOW_WHEN_EMULATED.contains(&&*name))
    };
    backends.map(trial).into()
}

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance");
    let files = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    let cases = files.filter(|file| file.file_name() == "case.json");
    let all: Vec<_> = cases.flat_map(|file| trials(&root, file.path())).collect();
    assert!(!all.is_empty(), "{} has no cases", root.display());
    libtest_mimic::run(&Arguments::from_args(), all).exit_code()
}
