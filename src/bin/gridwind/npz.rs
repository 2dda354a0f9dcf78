//! Archives of arrays, as `numpy.savez` writes them.

use std::fs::File;
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::failure::{Failure, Result};
use crate::npy::Npy;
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
    pub fn read(&mut self, index: usize) -> Result<Option<Npy>> {
        let entry = self.archive.by_index(index).map_err(io::Error::from);
        let array = entry.and_then(|mut entry| {
            let length = entry.size();
            Npy::read(&mut entry, length)
        });
        let (name, path) = (&self.names[index], self.path.display());
        array.map_err(|cause| Failure::new(format!("cannot read `{name}` in {path}: {cause}")))
    }

    /// Writes a copy in which `replacement` decides the entries for which it gives an array.
    pub fn save(
        mut self,
        output: &Output,
        mut replacement: impl FnMut(&mut Self, usize) -> Result<Option<Npy>>,
    ) -> Result {
        let file = output.temporary()?;
        let mut writer = ZipWriter::new(BufWriter::new(file.as_file()));
        for index in 0..self.names.len() {
            let written = match replacement(&mut self, index)? {
                Some(array) => {
                    let options = SimpleFileOptions::default()
                        .compression_method(CompressionMethod::Stored)
                        .large_file(array.len_bytes() > u64::from(u32::MAX / 2));
                    let started = writer.start_file(format!("{}.npy", self.names[index]), options);
                    started.and_then(|()| Ok(array.write(&mut writer)?))
                }
                None => {
                    self.archive.by_index_raw(index).and_then(|entry| writer.raw_copy_file(entry))
                }
            };
            written.map_err(|cause| output.failure(cause))?;
        }
        let buffered = writer.finish().map_err(|cause| output.failure(cause))?;
        buffered.into_inner().map_err(|cause| output.failure(cause))?;
        // The output may be this very file, and Windows replaces none that is open.
        drop(self);
        output.replace_by(file)
    }
}
