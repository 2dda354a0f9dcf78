//! `gridwind check`

use std::fmt::Write;
use std::path::{Path, PathBuf};

use gridwind::{FieldInfo, Stencil};

use crate::options::{Check, warn};
use crate::{Failure, Result, print, tell};

pub fn check(options: &Check) -> Result {
    let (source, compiler) = (&options.source, options.source.compiler());
    if source.stencil.is_some() && !source.file.is_dir() {
        return print(report(&source.compile()?, options)?);
    }
    let in_folder = source.file.is_dir();
    let (mut passed, mut failed) = (0, 0);
    for file in if in_folder { python_files(&source.file)? } else { vec![source.file.clone()] } {
        let outcomes = match compiler.compile_all(&file) {
            Ok(outcomes) => outcomes,
            Err(error) if !in_folder => return Err(error.into()),
            Err(error) if may_hold_stencils(&file) => vec![(String::new(), Err(error))],
            Err(_) => continue,
        };
        let wanted = |name: &str| {
            name.is_empty() || source.stencil.as_deref().is_none_or(|wanted| wanted == name)
        };
        for (name, outcome) in outcomes.into_iter().filter(|(name, _)| wanted(name)) {
            let label = format!("{} {name}", file.display());
            match outcome.inspect(warn).and_then(|stencil| report(&stencil, options)) {
                Ok(report) => {
                    passed += 1;
                    print(if in_folder { format!("ok      {label}\n") } else { report + "\n" })?;
                }
                Err(error) => {
                    failed += 1;
                    tell(format_args!("{error}\n"));
                    print(format!("FAILED  {}\n", label.trim_end()))?;
                }
            }
        }
    }
    print(format!(
        "{} checked: {passed} ok, {failed} failed\n",
        counted(passed + failed, "stencil", "stencils")
    ))?;
    match (passed, failed) {
        (0, 0) => Err(Failure::new(format!(
            "{} has no stencil: none of its functions has a `with computation(...)`",
            source.file.display()
        ))),
        (_, 0) => Ok(()),
        _ => Err(Failure::new(format!("{} failed", counted(failed, "stencil", "stencils")))),
    }
}

fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

fn python_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry.file_name().to_string_lossy().starts_with('.')
                && !entry.path().join("pyvenv.cfg").exists()
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_own)
    {
        let path = entry.map_err(Failure::new)?.into_path();
        files.extend(Some(path).filter(|path| {
            path.extension().is_some_and(|ending| ending == "py") && path.is_file()
        }));
    }
    Ok(files)
}

/// A file that is not valid Python matters only if it may hold a stencil.
fn may_hold_stencils(file: &Path) -> bool {
    std::fs::read(file).ok().is_none_or(|bytes| {
        String::from_utf8_lossy(&bytes).replace('\0', "").contains("computation")
    })
}

fn field_row(field: &FieldInfo) -> [String; 4] {
    let axes: String = field.axes.iter().map(|axis| format!("{axis:?}")).collect();
    let data = if field.data_shape.is_empty() {
        String::new()
    } else {
        format!(" {:?}", field.data_shape)
    };
    let access = match (field.read, field.written) {
        (true, true) => "read, written",
        (true, false) => "read",
        (false, true) => "written",
        (false, false) => "unused",
    };
    let sides = field.axes.iter().zip(&field.halo).filter(|(_, halo)| **halo != [0, 0]);
    let halo: Vec<_> =
        sides.map(|(axis, [before, after])| format!("{axis:?} {before},{after}")).collect();
    let halo =
        if halo.is_empty() { "no halo".to_owned() } else { format!("halo {}", halo.join("  ")) };
    [
        field.name.clone(),
        format!("{} {}{data}", field.dtype, if axes.is_empty() { "table" } else { &axes }),
        access.to_owned(),
        halo,
    ]
}

fn report(stencil: &Stencil, options: &Check) -> gridwind::Result<String> {
    let scalars = stencil.scalars().iter().map(|scalar| {
        let default = scalar.default.map(|value| format!("default {value}")).unwrap_or_default();
        [
            scalar.name.clone(),
            format!("{} scalar", scalar.dtype),
            if scalar.read { "read" } else { "unused" }.to_owned(),
            default,
        ]
    });
    let rows: Vec<_> = stencil.fields().iter().map(field_row).chain(scalars).collect();
    let [a, b, c] = [0, 1, 2].map(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(40)
    });
    let mut text = format!("{}\n", stencil.name());
    for [name, kind, access, rest] in &rows {
        let _ =
            writeln!(text, "{}", format!("  {name:a$}  {kind:b$}  {access:c$}  {rest}").trim_end());
    }

    let least = stencil.least_domain();
    let (domain, schedule) = options.preview.of(stencil, least)?;
    let size = |[i, j, k]: [usize; 3]| format!("{i} x {j} x {k}");
    let _ = writeln!(text, "  least domain {}", size(least));
    let stack = if schedule.stack_bytes == 0 {
        String::new()
    } else {
        format!(", with {} bytes of temporaries", schedule.stack_bytes)
    };
    let _ = writeln!(
        text,
        "  {} on {}{stack}",
        counted(schedule.dispatches, "dispatch", "dispatches"),
        size(domain)
    );
    text.extend(schedule.cuts.iter().map(|cut| format!("    cut at {cut}\n")));
    Ok(text)
}
