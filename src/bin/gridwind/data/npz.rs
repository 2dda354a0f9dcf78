//! Archives of arrays, as `numpy.savez` writes them.

use std::fs::File;
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::array::Array;
use super::npy;
use crate::failure::{Failure, Result};
use crate::output::Output;

pub struct Npz {
    pub path: PathBuf,
    archive: ZipArchive<BufReader<File>>,
    /// For each entry, the name under which NumPy loads it.
    pub names: Vec<String>,
}

impl Npz {
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let unreadable = |cause| Failure::new(format!("cannot read {shown}: {cause}"));
        let unusable = |cause| {
            let remedy = "save the arrays with `numpy.savez(FILE, name=array, ...)`";
            Failure::new(format!(
                "{shown} is not an .npz file, or is cut off: {cause}\n = {remedy}"
            ))
        };
        let file = File::open(path).map_err(unreadable)?;
        let archive = ZipArchive::new(BufReader::new(file)).map_err(unusable)?;
        let mut names = Vec::new();
        for name in archive.file_names() {
            let name = name.map_err(unusable)?;
            names.push(name.strip_suffix(".npy").unwrap_or(&name).to_owned());
        }
        Ok(Self { path: path.to_owned(), archive, names })
    }

    /// The array of an entry, or `None` if it holds something other than numbers.
    pub fn read(&mut self, index: usize) -> Result<Option<Array>> {
        let entry = self.archive.by_index(index).map_err(io::Error::from);
        let array = entry.and_then(|mut entry| {
            let length = entry.size();
            npy::read(&mut entry, length)
        });
        let (name, path) = (&self.names[index], self.path.display());
        array.map_err(|cause| Failure::new(format!("cannot read `{name}` in {path}: {cause}")))
    }
}

pub struct NpzWriter<'a> {
    output: &'a Output,
    archive: ZipWriter<BufWriter<NamedTempFile>>,
}

impl<'a> NpzWriter<'a> {
    pub fn new(output: &'a Output) -> Result<Self> {
        Ok(Self { output, archive: ZipWriter::new(BufWriter::new(output.temporary()?)) })
    }

    pub fn put(&mut self, name: &str, array: &Array) -> Result {
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(array.bytes.len() as u64 > u64::from(u32::MAX / 2));
        let started = self.archive.start_file(format!("{name}.npy"), options);
        let written = started.and_then(|()| Ok(npy::write(array, &mut self.archive)?));
        written.map_err(|cause| self.output.failure(cause))
    }

    /// Takes over an entry as it is, whatever it holds.
    pub fn copy(&mut self, from: &mut Npz, index: usize) -> Result {
        let entry = from.archive.by_index_raw(index);
        let copied = entry.and_then(|entry| self.archive.raw_copy_file(entry));
        copied.map_err(|cause| self.output.failure(cause))
    }

    pub fn finish(self) -> Result<NamedTempFile> {
        let buffered = self.archive.finish().map_err(|cause| self.output.failure(cause))?;
        buffered.into_inner().map_err(|cause| self.output.failure(cause))
    }
}
