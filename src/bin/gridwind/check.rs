//! `gridwind check`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use gridwind::{FieldInfo, ScalarInfo, Stencil};
use walkdir::{DirEntry, WalkDir};

use crate::failure::{Failure, Result};
use crate::options::Check;
use crate::streams::{print, tell};

/// The outcome of each stencil of a file, by its name.
type Outcomes = Vec<(String, gridwind::Result<Stencil>)>;

pub fn check(options: &Check) -> Result {
    let (path, wanted) = (&options.source.file, options.source.stencil.as_ref());
    let compiler = options.source.compiler()?;
    let mut count = Count::default();
    if path.is_dir() {
        for file in python_files(path)? {
            let outcomes = match compiler.compile_all(&file) {
                Ok(mut outcomes) => {
                    outcomes.retain(|(name, _)| wanted.is_none_or(|wanted| wanted == name));
                    outcomes
                }
                Err(error) if may_hold_stencils(&file) => vec![(String::new(), Err(error))],
                Err(_) => continue,
            };
            count.show(&file, outcomes, options)?;
        }
    } else if wanted.is_some() {
        return print(report(&options.source.compile()?, options)?);
    } else {
        count.show(path, compiler.compile_all(path)?, options)?;
    }

    let Count { passed, failed } = count;
    let stencils = |count| counted(count, "stencil", "stencils");
    print(format!("{} checked: {passed} ok, {failed} failed\n", stencils(passed + failed)))?;
    let path = path.display();
    Err(Failure::new(match (passed, failed, wanted) {
        (0, 0, Some(name)) => format!("{path} has no stencil `{name}`"),
        (0, 0, None) => format!("{path} has no stencil: no function has a `with computation(...)`"),
        (_, 0, _) => return Ok(()),
        _ => format!("{} failed", stencils(failed)),
    }))
}

#[derive(Default)]
struct Count {
    passed: usize,
    failed: usize,
}

impl Count {
    /// Prints a report on each stencil, or only a line if a whole folder is being checked.
    fn show(&mut self, file: &Path, outcomes: Outcomes, options: &Check) -> Result {
        let is_brief = options.source.file != file;
        for (name, outcome) in outcomes {
            let label = format!("{} {name}", file.display());
            let outcome = outcome.inspect(|stencil| options.source.warn(stencil));
            match outcome.and_then(|stencil| report(&stencil, options)) {
                Ok(report) => {
                    self.passed += 1;
                    print(if is_brief { format!("ok      {label}\n") } else { report + "\n" })?;
                }
                Err(error) => {
                    self.failed += 1;
                    tell(format_args!("{error}\n"));
                    print(format!("FAILED  {}\n", label.trim_end()))?;
                }
            }
        }
        Ok(())
    }
}

fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

/// The `.py` files below `folder`, outside hidden folders and virtual environments.
fn python_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_own = |entry: &DirEntry| {
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        entry.depth() == 0 || !is_hidden && !entry.path().join("pyvenv.cfg").exists()
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_own) {
        let path = entry.map_err(Failure::new)?.into_path();
        if path.extension().is_some_and(|ending| ending == "py") && path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}

/// A file that is not valid Python matters only if it may hold a stencil.
fn may_hold_stencils(file: &Path) -> bool {
    let Ok(bytes) = std::fs::read(file) else { return true };
    // UTF-16 has a zero after each letter.
    String::from_utf8_lossy(&bytes).replace('\0', "").contains("computation")
}

/// The name of a parameter, its type, its use, and its halo or default.
type Row = [String; 4];

fn field_row(field: &FieldInfo) -> Row {
    let axes: String = field.axes.iter().map(|axis| format!("{axis:?}")).collect();
    let mut kind = format!("{} {}", field.dtype, if axes.is_empty() { "table" } else { &axes });
    if !field.data_shape.is_empty() {
        let _ = write!(kind, " {:?}", field.data_shape);
    }
    let access = match (field.read, field.written) {
        (true, true) => "read, written",
        (true, false) => "read",
        (false, true) => "written",
        (false, false) => "unused",
    };
    let sides = field.axes.iter().zip(&field.halo).filter(|(_, halo)| **halo != [0, 0]);
    let sides: Vec<_> =
        sides.map(|(axis, [before, after])| format!("{axis:?} {before},{after}")).collect();
    let halo = match sides.is_empty() {
        true => "no halo".to_owned(),
        false => format!("halo {}", sides.join("  ")),
    };
    [field.name.clone(), kind, access.to_owned(), halo]
}

fn scalar_row(scalar: &ScalarInfo) -> Row {
    let access = if scalar.read { "read" } else { "unused" };
    let default = scalar.default.map(|value| format!("default {value}")).unwrap_or_default();
    [scalar.name.clone(), format!("{} scalar", scalar.dtype), access.to_owned(), default]
}

fn signature(stencil: &Stencil) -> String {
    const WIDEST_COLUMN: usize = 40;
    let scalars = stencil.scalars().iter().map(scalar_row);
    let rows: Vec<_> = stencil.fields().iter().map(field_row).chain(scalars).collect();
    let [a, b, c] = [0, 1, 2].map(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0).min(WIDEST_COLUMN)
    });
    let mut text = format!("{}\n", stencil.name());
    for [name, kind, access, rest] in &rows {
        text += format!("  {name:a$}  {kind:b$}  {access:c$}  {rest}").trim_end();
        text += "\n";
    }
    text
}

fn report(stencil: &Stencil, options: &Check) -> gridwind::Result<String> {
    let mut text = signature(stencil);
    let least = stencil.least_domain();
    let (domain, schedule) = options.preview.of(stencil, least)?;
    let size = |[i, j, k]: [usize; 3]| format!("{i} x {j} x {k}");
    let _ = writeln!(text, "  least domain {}", size(least));
    let dispatches = counted(schedule.dispatches, "dispatch", "dispatches");
    let stack = match schedule.stack_bytes {
        0 => String::new(),
        bytes => format!(", with {bytes} bytes of temporaries"),
    };
    let _ = writeln!(text, "  {dispatches} on {}{stack}", size(domain));
    text.extend(schedule.cuts.iter().map(|cut| format!("    cut at {cut}\n")));
    Ok(text)
}
