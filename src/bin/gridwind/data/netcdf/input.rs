//! A NetCDF file that is read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use netcdf_reader::{
    FileStorage, NcFile, NcFormat, NcGroup, NcMetadataMode, NcOpenOptions, NcVariable,
};

use super::axes::Dims;
use super::classic::Classic;
use super::elements::{number_of, push};
use super::hdf5::{self, Hdf5};
use super::layout::Layout;
use super::packing::Packing;
use super::store::{Outcome, Store, guarded};
use crate::data::array::Array;
use crate::data::request::Request;
use crate::failure::{Failure, Result};

pub struct NetCdf {
    pub path: PathBuf,
    pub format: NcFormat,
    /// It holds the variables of inner groups too, as `group/name`.
    pub root: NcGroup,
    /// Those of its variables.
    pub names: Vec<String>,
    pub dims: Dims,
    /// Whether `root` lacks some text of the file's attributes, because that is not UTF-8.
    pub lacks_text: bool,
    store: Box<dyn Store>,
}

/// A variable as the file has it, and how a field sees it.
pub struct Stored {
    pub raw: Array,
    pub packing: Packing,
    pub layout: Layout,
}

fn header(path: &Path, metadata_mode: NcMetadataMode) -> Outcome<(NcFormat, NcGroup)> {
    let options = NcOpenOptions { metadata_mode, ..NcOpenOptions::default() };
    let file = NcFile::from_storage_with_options(Arc::new(FileStorage::open(path)?), options)?;
    Ok((file.format(), file.root_group()?.clone()))
}

/// The reader of classic files puts a mark in the place of what is not UTF-8.
fn has_replaced_text(root: &NcGroup) -> bool {
    let all = root.variables.iter().flat_map(|it| &it.attributes).chain(&root.attributes);
    all.filter_map(|it| it.value.as_string()).any(|it| it.contains(char::REPLACEMENT_CHARACTER))
}

fn flatten(group: &mut NcGroup) {
    for mut inner in std::mem::take(&mut group.groups) {
        flatten(&mut inner);
        inner.variables.iter_mut().for_each(|it| it.name = format!("{}/{}", inner.name, it.name));
        group.variables.append(&mut inner.variables);
    }
}

impl NetCdf {
    pub fn open(path: &Path, dims: &Dims) -> Result<Self> {
        let shown = path.display();
        let file = guarded(|| Self::describe(path, dims)).map_err(|cause| {
            Failure::new(format!("{shown} is not a NetCDF file, or is cut off or damaged: {cause}"))
        })?;
        let known: Vec<_> = file.root.dimensions.iter().map(|it| it.name.as_str()).collect();
        match dims.0.iter().find(|(_, name)| !known.contains(&name.as_str())) {
            None => Ok(file),
            Some((_, name)) => Err(Failure::new(format!(
                "`--dims` names `{name}`, but the dimensions of {shown} are {}",
                known.join(", ")
            ))),
        }
    }

    fn describe(path: &Path, dims: &Dims) -> Outcome<Self> {
        // The lossy mode skips attributes in Latin-1, but it also guesses what damage has hidden.
        let strict = header(path, NcMetadataMode::Strict);
        let skips = strict.as_ref().is_err_and(|it| it.to_string().contains("invalid utf-8"));
        let (format, mut root) = if skips { header(path, NcMetadataMode::Lossy) } else { strict }?;
        let lacks_text = skips || has_replaced_text(&root);
        let store: Box<dyn Store> = match format {
            NcFormat::Nc4 | NcFormat::Nc4Classic => {
                root.variables.iter_mut().for_each(hdf5::restore_name);
                Box::new(Hdf5::open(path)?)
            }
            _ => Box::new(Classic::open(path, &root)?),
        };
        flatten(&mut root);
        let names = root.variables.iter().map(|variable| variable.name.clone()).collect();
        Ok(Self {
            path: path.to_owned(),
            format,
            root,
            names,
            dims: dims.clone(),
            lacks_text,
            store,
        })
    }

    /// What has this `name`, if no new variable can take its place.
    pub fn fixed_role(&self, name: &str) -> Option<&'static str> {
        if self.root.variables.iter().any(|it| it.is_coordinate_variable_for(name)) {
            return Some("coordinate");
        }
        let mut groups = self.names.iter().filter_map(|it| it.split_once('/'));
        groups.any(|(group, _)| group == name).then_some("group")
    }

    pub fn read(&mut self, index: usize, request: Option<&Request>) -> Result<Option<Array>> {
        let stored = self.stored(index, request)?;
        Ok(stored.map(|Stored { raw, packing, layout }| layout.to_field(packing.unpack(raw))))
    }

    /// `None` if the variable holds something other than numbers.
    pub fn stored(&mut self, index: usize, request: Option<&Request>) -> Result<Option<Stored>> {
        guarded(|| self.load(index, request)).map_err(|cause| {
            let (name, path) = (&self.names[index], self.path.display());
            Failure::new(format!("cannot read `{name}` in {path}: {cause}"))
        })
    }

    pub fn layout(&self, variable: &NcVariable, request: Option<&Request>) -> Outcome<Layout> {
        match request {
            Some(request) => Layout::of_field(variable, request, &self.dims, &self.root.variables),
            None => Ok(Layout::natural(variable, &self.dims, &self.root.variables)),
        }
    }

    fn load(&mut self, index: usize, request: Option<&Request>) -> Outcome<Option<Stored>> {
        let variable = &self.root.variables[index];
        let Some(number) = number_of(&variable.dtype) else { return Ok(None) };
        let layout = self.layout(variable, request)?;
        let packing = Packing::of(variable, number, request.map(|request| request.dtype))?;

        // Compression and chunks that were never written let a small file claim any size.
        let shape = variable.shape().into_iter().map(|size| size.try_into().unwrap_or(usize::MAX));
        let (shape, mut bytes) = (Vec::from_iter(shape), Vec::new());
        let length = number.bytes_for(&shape).filter(|&it| bytes.try_reserve_exact(it).is_ok());
        let length =
            length.ok_or_else(|| format!("its shape {shape:?} is too large for memory"))?;
        (0..length / number.size).for_each(|_| push(number, packing.fill, &mut bytes));
        let mut raw = Array::new(number, shape, bytes);
        self.store.read(variable, &mut raw)?;
        Ok(Some(Stored { raw, packing, layout }))
    }
}
