//! Keeps a command from writing over its sources, its input, or another of its results.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use gridwind::Stencil;

use crate::failure::{Failure, Result};
use crate::options::{Bench, Run, Source};
use crate::output::{Output, folder_of, place_of};
use crate::stepping::Stepping;

/// Fails now, before any work, if a file cannot be written or would replace another.
pub fn check_run(options: &Run, stencil: &Stencil) -> Result {
    let Run { source, call, output, stepping, profiling, .. } = options;
    let mut files = Files::new(source, stencil, &call.input);
    let pictures = || stepping.png.iter().map(|picture| picture.path.as_path());
    files.write(Role::Output, output)?;
    pictures().try_for_each(|path| files.write(Role::Picture, path))?;
    profiling.trace.iter().try_for_each(|path| files.write(Role::Trace, path))?;
    files.write_snapshots(stepping, &Vec::from_iter(pictures().chain([output.as_path()])))
}

/// The same for `gridwind bench`.
pub fn check_bench(options: &Bench, stencil: &Stencil) -> Result {
    let Bench { source, call, output, profiling, .. } = options;
    let mut files = Files::new(source, stencil, &call.input);
    output.iter().try_for_each(|path| files.write(Role::Output, path))?;
    profiling.trace.iter().try_for_each(|path| files.write(Role::Trace, path))
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Source,
    Module,
    Externals,
    Input,
    Output,
    Picture,
    Trace,
    Snapshot,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::Source => "one of the stencil's sources",
            Self::Module => "a Python module",
            Self::Externals => "a file of externals",
            Self::Input => "the input",
            Self::Output => "the output",
            Self::Picture => "a picture",
            Self::Trace => "the trace",
            Self::Snapshot => "a snapshot",
        }
    }
}

/// The role and the given name of each file, by its place. Hard links are different places: a
/// result is renamed onto one name, and the other keeps the old content.
struct Files(HashMap<PathBuf, (Role, PathBuf)>);

impl Files {
    fn new(source: &Source, stencil: &Stencil, input: &Path) -> Self {
        let sources =
            stencil.source_files().chain([&*source.file]).map(|path| (Role::Source, path));
        let externals = source.externals.iter().map(|path| (Role::Externals, &**path));
        // Of two entries for a place the later holds. What has no place cannot be replaced.
        let read = [(Role::Input, input)].into_iter().chain(externals).chain(sources);
        let placed =
            read.filter_map(|(role, path)| Some((place_of(path).ok()?, (role, path.into()))));
        Self(placed.collect())
    }

    fn write(&mut self, role: Role, path: &Path) -> Result {
        let output = Output::new(path)?;
        let known = self.0.insert(output.place().into(), (role, path.into()));
        // The compiler does not read what is imported only in code that it has no need to follow.
        let is_module = |path: &&Path| path.extension() == Some("py".as_ref()) && path.exists();
        let module = [path, output.place()].into_iter().find(is_module);
        match known.or(module.map(|path| (Role::Module, path.into()))) {
            None => Ok(()),
            Some((Role::Input, _)) if role == Role::Output => Ok(()),
            Some((other_role, other)) => Err(Failure::new(format!(
                "{} would replace {}, which is {}\n = it goes to {}; choose another name",
                role.name(),
                other.display(),
                other_role.name(),
                path.display()
            ))),
        }
    }

    /// There may be too many snapshots to go through. One can only clash if the name of a known
    /// file, of a link beside it, or of such a link's target has the number of its step.
    fn write_snapshots(&mut self, stepping: &Stepping, unnumbered: &[&Path]) -> Result {
        if stepping.every.is_none() {
            return Ok(());
        }
        let mut suspects: Vec<_> = self.0.keys().cloned().collect();
        for folder in unnumbered.iter().map(|path| folder_of(path)) {
            let unlisted =
                |cause| Failure::new(format!("cannot list {}: {cause}", folder.display()));
            for entry in folder.read_dir().map_err(unlisted)? {
                let entry = entry.map_err(unlisted)?;
                if !entry.file_type().is_ok_and(|kind| kind.is_file()) {
                    suspects.extend(place_of(&entry.path()));
                    suspects.push(entry.path());
                }
            }
        }
        let steps: BTreeSet<_> =
            suspects.iter().flat_map(|path| stepping.snapshots_in(path)).collect();
        for step in steps {
            for path in unnumbered {
                self.write(Role::Snapshot, &stepping.numbered(path, step))?;
            }
        }
        Ok(())
    }
}
