//! Stencils among the Python that surrounds them in real projects.

use std::fs;
use std::path::Path;

use gridwind::{Compiler, Device, Precision, Stencil};

use super::{cases, result_at_one, stencil_of};

fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Writes the files of a case, each after a line `--- path`, and compiles the last. The lines
/// before the first are defines, and a line `STENCIL` stands for one that writes `X * a`.
fn compile(text: &str, folder: &Path) -> gridwind::Result<Stencil> {
    let text = format!("\n{text}\n").replace("STENCIL\n", &stencil_of(["out = X * a"]));
    let mut parts = text.split("\n--- ");
    let defines = parts.next().unwrap().lines().filter_map(|line| line.split_once('='));
    let compiler = defines.fold(Compiler::new(), |all, (name, value)| all.define(name, value));
    let mut path = folder.to_owned();
    for part in parts {
        let (name, content) = part.split_once('\n').unwrap_or((part, ""));
        path = folder.join(name);
        write(&path, content);
    }
    compiler.compile_file(path, None)
}

#[test]
fn names_get_the_values_that_python_gives_them() {
    for case in ["layouts.txt", "effects.txt"].into_iter().flat_map(cases) {
        let folder = tempfile::tempdir().unwrap();
        let stencil = compile(&case.text, folder.path());
        let stencil = stencil.unwrap_or_else(|error| panic!("{}\n{error}", case.title));
        assert_eq!(result_at_one(&stencil, &Device::reference()), 2.0, "{}", case.title);
    }
}

#[test]
fn names_that_need_python_are_never_guessed() {
    for case in cases("needs_python.txt") {
        let folder = tempfile::tempdir().unwrap();
        let error = compile(&case.text, folder.path()).expect_err(&case.title).to_string();
        assert!(error.contains("--define") && error.contains("needed here"), "{error}");
    }
}

/// Work that grew with the square of the size would pass the limit of steps.
#[test]
fn large_modules_take_few_steps() {
    for lines in [
        "TABLE[N] = N.5",
        "LIST.append(LIST[-1] + len(LIST))",
        "SPACE.aN = SPACE.a0",
        "aliasN = TABLE; aliasN[0] = 2.0",
        "from math import *; cN = pi",
        "import missingN; missingN.keep([N]); print(TABLE)",
        "@framework.hook\ndef fN(x): return TABLE[0] + x",
        "if framework.flag: LIST.append(N)",
    ] {
        let mut source = "import framework, types\nTABLE, LIST = {0: 2.0}, [0]\n".to_owned();
        source += "SPACE = types.SimpleNamespace(a0=1)\n";
        source.extend((1..=5000).map(|n| lines.replace('N', &n.to_string()) + "\n"));
        source += &stencil_of(["out = X * a"]);
        let stencil = Stencil::from_source(&(source + "X = TABLE[0]"), None).unwrap();
        assert_eq!(result_at_one(&stencil, &Device::reference()), 2.0, "{lines}");
    }
}

#[test]
fn files_may_be_saved_in_any_way_that_python_reads() {
    let source = format!("# 20 degrees\n{}", stencil_of(["out = 2.0 * a"]));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a name with spaces.py");
    for bytes in [
        format!("\u{feff}{}", source.replace('\n', "\r\n")).into_bytes(),
        source.replace('\n', "\r").into_bytes(),
        source.replace("    ", "\t").trim_end().into(),
        [b"# coding: latin-1\n# 20 \xb0C\n", source.as_bytes()].concat(),
    ] {
        write(&path, bytes);
        let stencil = Stencil::from_file(&path, None).unwrap();
        assert_eq!(result_at_one(&stencil, &Device::reference()), 2.0);
    }

    let utf16 = format!("\u{feff}{source}");
    write(&path, utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let error = Stencil::from_file(&path, None).unwrap_err().to_string();
    assert!(error.contains("saved as UTF-8"), "{error}");
}

#[test]
fn options_override_the_file() -> gridwind::Result<()> {
    let source = "
OFFSET = 100.0

@gtscript.stencil(backend='numpy', externals={'RATE': 100.0}, dtypes={'real': np.float32})
def main(a: Field['real'], out: Field['real']):
    from __externals__ import RATE, namelist
    with computation(PARALLEL), interval(...):
        out = RATE * a + OFFSET + namelist.floor
";
    let compiler = Compiler::new()
        .external("RATE", "2 * OFFSET")
        .external("namelist.floor", 0.1)
        .define("OFFSET", 1.0)
        .dtype("real", "float64");
    let result = |compiler: Compiler| -> gridwind::Result<f64> {
        Ok(result_at_one(&compiler.compile_source(source, None)?, &Device::reference()))
    };
    assert_eq!(result(compiler.clone())?, 3.1);
    assert_eq!(result(compiler.literal_precision(Precision::Single))?, 3.0 + f64::from(0.1_f32));
    Ok(())
}

#[test]
fn every_kind_of_stencil_in_a_file_is_found() {
    let source = "
def bare(a: Field[float]):
    with computation(PARALLEL), interval(...):
        a = 1.0

class Model:
    @staticmethod
    def method(a: Field[float]):
        bare(a)

    def __call__(self, a):
        self.compiled(a)

def factory(backend):
    @project.decorator(backend=backend)
    def inner(a: Field[float]):
        with computation(FORWARD), interval(...):
            a = 2.0

def definition(a: Field['real']):
    with computation(PARALLEL), interval(...):
        a = 3.0

configured = gtscript.stencil('numpy', definition, dtypes={'real': float})
";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.py");
    write(&path, source);
    let outcomes = Compiler::new().compile_all(&path).unwrap();
    let names: Vec<_> = outcomes.iter().map(|(_, found)| found.as_ref().unwrap().name()).collect();
    assert_eq!(names, ["bare", "Model.method", "factory.inner", "configured"]);
}
