//! The language, the files around it, its diagnostics and its limits.
//!
//! Most cases are sections of the text files in `cases/`. A line `=== title` starts a section.

mod cpython;
mod diagnostics;
mod files;
mod limits;
mod meaning;
mod names;

use std::path::Path;

use gridwind::ndarray::Array3;
use gridwind::{Device, Stencil, args};

struct Case {
    title: String,
    text: String,
}

fn cases(file: &str) -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/language/cases");
    let text = std::fs::read_to_string(folder.join(file)).unwrap().replace("\r\n", "\n");
    let case = |section: &str| {
        let (title, text) = section.split_once('\n').unwrap();
        Case { title: title.to_owned(), text: text.to_owned() }
    };
    let cases: Vec<_> = text.split("\n=== ").skip(1).map(case).collect();
    assert!(!cases.is_empty(), "{file} has no case");
    cases
}

/// What a stencil with the fields `a` and `out` writes at a point where `a` is 1.
fn result_at_one(stencil: &Stencil, device: &Device) -> f64 {
    let grid = device.storage([1, 1, 1]);
    let (a, out) = (grid.ones::<f64>().unwrap(), grid.zeros::<f64>().unwrap());
    stencil.call(args! { a, out }).unwrap();
    let out: Array3<f64> = out.to_array().unwrap();
    out[[0, 0, 0]]
}

/// A stencil with the fields `a` and `out`, whose one interval has these lines.
fn stencil_of<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> String {
    let mut source = "def main(a: Field[float], out: Field[float]):\n".to_owned();
    source += "    with computation(PARALLEL), interval(...):\n";
    source.extend(lines.into_iter().map(|line| format!("        {}\n", line.as_ref())));
    source
}
