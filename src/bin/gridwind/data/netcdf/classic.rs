//! The values in a classic file: CDF-1, CDF-2 or CDF-5. They are big-endian, and rust-hdf5 builds
//! only for little-endian hosts, so their bytes are always swapped.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use netcdf_reader::classic::data::compute_record_stride;
use netcdf_reader::{NcDimension, NcFormat, NcGroup, NcVariable};
use tempfile::NamedTempFile;

use super::classic_header::{lay_out, slab_size};
use super::store::{Draft, Outcome, Store};
use crate::data::array::Array;

/// Where a variable is: in one slab, or in one for each record.
#[derive(Clone, Copy)]
struct Slabs {
    first: u64,
    size: u64,
    stride: u64,
    count: u64,
}

impl Slabs {
    fn of(variable: &NcVariable, root: &NcGroup) -> Outcome<Self> {
        let size = slab_size(variable);
        let size = size.ok_or_else(|| format!("`{}` is impossibly large", variable.name))?;
        let (stride, count) = match variable.is_record_var {
            true => (compute_record_stride(&root.variables)?, variable.dimensions[0].size),
            false => (0, 1),
        };
        Ok(Self { first: variable.data_offset, size, stride, count })
    }

    fn starts(self) -> impl Iterator<Item = SeekFrom> {
        (0..self.count).map(move |record| SeekFrom::Start(self.first + record * self.stride))
    }

    fn end(self) -> u64 {
        let last = self.count.checked_sub(1).map(|record| record.saturating_mul(self.stride));
        last.map_or(0, |last| last.saturating_add(self.first).saturating_add(self.size))
    }

    fn write(self, mut values: Array, file: &mut File) -> io::Result<()> {
        values.number.swap_bytes(&mut values.bytes);
        for (start, slab) in self.starts().zip(values.bytes.chunks(self.size as usize)) {
            file.seek(start)?;
            file.write_all(slab)?;
        }
        Ok(())
    }
}

pub struct Classic {
    file: File,
    root: NcGroup,
}

impl Classic {
    /// Checks that each variable has its own bytes. libnetcdf reads those past the end as zeros.
    pub fn open(path: &Path, root: &NcGroup) -> Outcome<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        let mut variables: Vec<_> = root.variables.iter().collect();
        variables.sort_by_key(|it| (it.is_record_var, it.data_offset));
        let mut taken = 0;
        for variable in variables {
            let (slabs, name) = (Slabs::of(variable, root)?, &variable.name);
            if variable.dimensions.iter().skip(1).any(|it| it.is_unlimited) {
                return Err(format!("the unlimited dimension of `{name}` is not its first").into());
            }
            if slabs.end() > length {
                let end = slabs.end();
                return Err(format!("`{name}` needs {end} bytes, but the file has {length}").into());
            }
            if slabs.first < taken && slabs.count > 0 {
                return Err(format!("`{name}` overlaps another variable").into());
            }
            taken = slabs.first.saturating_add(slabs.size);
        }
        Ok(Self { file, root: root.clone() })
    }
}

impl Store for Classic {
    fn read(&mut self, variable: &NcVariable, values: &mut Array) -> Outcome {
        let slabs = Slabs::of(variable, &self.root)?;
        for (start, slab) in slabs.starts().zip(values.bytes.chunks_mut(slabs.size as usize)) {
            self.file.seek(start)?;
            self.file.read_exact(slab)?;
        }
        values.number.swap_bytes(&mut values.bytes);
        Ok(())
    }
}

pub struct ClassicDraft {
    file: NamedTempFile,
    format: NcFormat,
    /// What the file holds now.
    root: NcGroup,
    /// These move all that is in the file, so they wait until the end.
    new_dimensions: Vec<NcDimension>,
    defined: Vec<(NcVariable, Array)>,
}

impl ClassicDraft {
    pub fn new(file: NamedTempFile, format: NcFormat, root: &NcGroup) -> Self {
        Self { file, format, root: root.clone(), new_dimensions: Vec::new(), defined: Vec::new() }
    }
}

impl Draft for ClassicDraft {
    fn overwrite(&mut self, variable: &NcVariable, values: Array) -> Outcome {
        Ok(Slabs::of(variable, &self.root)?.write(values, self.file.as_file_mut())?)
    }

    fn add_dimension(&mut self, dimension: &NcDimension) -> Outcome {
        if dimension.size == 0 {
            return Err("it is empty, and a classic file has no empty dimensions".into());
        }
        self.new_dimensions.push(dimension.clone());
        Ok(())
    }

    fn define(&mut self, variable: NcVariable, values: Array) -> Outcome {
        self.defined.retain(|(earlier, _)| earlier.name != variable.name);
        self.defined.push((variable, values));
        Ok(())
    }

    fn finish(mut self: Box<Self>, mut spare: NamedTempFile) -> Outcome<NamedTempFile> {
        if self.defined.is_empty() {
            return Ok(self.file);
        }
        let mut root = self.root.clone();
        root.dimensions.append(&mut self.new_dimensions);
        for (variable, _) in &self.defined {
            match root.variables.iter_mut().find(|old| old.name == variable.name) {
                Some(old) => *old = variable.clone(),
                None => root.variables.push(variable.clone()),
            }
        }
        // A wider format is better than a lost result.
        let header = [NcFormat::Classic, NcFormat::Offset64, NcFormat::Cdf5]
            .into_iter()
            .skip_while(|&format| format != self.format)
            .find_map(|format| lay_out(&mut root, format));
        let (from, to) = (self.file.as_file_mut(), spare.as_file_mut());
        to.write_all(&header.ok_or("it is too large for the classic formats")?)?;
        for (index, variable) in root.variables.iter().enumerate() {
            let slabs = Slabs::of(variable, &root)?;
            if let Some(at) = self.defined.iter().position(|(new, _)| new.name == variable.name) {
                slabs.write(self.defined.swap_remove(at).1, to)?;
                continue;
            }
            let old = Slabs::of(&self.root.variables[index], &self.root)?;
            for (source, target) in old.starts().zip(slabs.starts()) {
                from.seek(source)?;
                to.seek(target)?;
                io::copy(&mut Read::by_ref(from).take(slabs.size), to)?;
            }
        }
        to.set_len(to.metadata()?.len().next_multiple_of(4))?;
        Ok(spare)
    }
}
