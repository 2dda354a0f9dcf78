//! Reads the values in a NetCDF-4 file, whose variables are datasets of HDF5.

use std::path::Path;

use gridwind::ndarray::{ArrayViewD, ArrayViewMutD, Slice};
use netcdf_reader::{NcDimension, NcVariable};
use rust_hdf5::{ByteOrder, H5Dataset, H5File, H5FileOptions, StorageLayout};

use super::store::{Outcome, Store};
use crate::data::array::{Array, Number};

/// Before the name of a variable that is called like a dimension, but is not its coordinate.
pub const NOT_A_COORDINATE: &str = "_nc4_non_coord_";
/// Filters of libnetcdf that we build without, by their numbers.
const LACKING: [(u16, &str); 3] = [(307, "bzip2"), (32001, "Blosc"), (32015, "zstd")];

pub fn restore_name(variable: &mut NcVariable) {
    variable.name = variable.name.trim_start_matches(NOT_A_COORDINATE).to_owned();
}

/// The file systems of clusters often have no locks, and nobody else knows a draft.
pub fn options() -> H5FileOptions {
    H5File::options().no_locking()
}

pub fn dataset(file: &H5File, name: &str) -> Outcome<H5Dataset> {
    let dataset =
        file.dataset(&format!("{NOT_A_COORDINATE}{name}")).or_else(|_| file.dataset(name))?;
    if dataset.storage_layout()? == StorageLayout::Virtual || !dataset.external_files()?.is_empty()
    {
        return Err("its values are in other files".into());
    }
    Ok(dataset)
}

/// From native byte order to the dataset's, or back.
pub fn match_byte_order(dataset: &H5Dataset, number: Number, bytes: &mut [u8]) -> Outcome {
    let datatype = dataset.datatype()?;
    if !datatype.is_predefined() || datatype.element_size() as usize != number.size {
        return Err(format!("its type, {datatype}, is none of NetCDF's").into());
    }
    if datatype.scalar_byte_order() == Some(ByteOrder::BigEndian) {
        number.swap_bytes(bytes);
    }
    Ok(())
}

/// Along an unlimited dimension a dataset ends where it was last written.
pub fn extent(dataset: &H5Dataset, variable: &NcVariable) -> Outcome<Vec<u64>> {
    let extent = dataset.shape()?;
    let fits =
        |(&own, it): (&u64, &NcDimension)| own == it.size || it.is_unlimited && own < it.size;
    match extent.len() == variable.ndim() && extent.iter().zip(&variable.dimensions).all(fits) {
        true => Ok(extent),
        false => Err(format!("its shape {extent:?} is not that of its dimensions").into()),
    }
}

pub struct Hdf5(H5File);

impl Hdf5 {
    pub fn open(path: &Path) -> Outcome<Self> {
        Ok(Self(options().open(path)?))
    }
}

impl Store for Hdf5 {
    fn read(&mut self, variable: &NcVariable, values: &mut Array) -> Outcome {
        let dataset = dataset(&self.0, &variable.name)?;
        let extent = extent(&dataset, variable)?;
        let filters = dataset.filters()?;
        if let Some((_, name)) =
            LACKING.iter().find(|(id, _)| filters.iter().any(|it| it.id == *id))
        {
            let remedy = "save it with zlib instead";
            return Err(
                format!("it is compressed with {name}, which gridwind lacks\n = {remedy}").into()
            );
        }
        let mut bytes = dataset.read_raw_bytes()?;
        match_byte_order(&dataset, values.number, &mut bytes)?;
        let size = [values.number.size];
        let written = Vec::from_iter(extent.iter().map(|&size| size as usize).chain(size));
        let written = ArrayViewD::from_shape(written, &bytes)?;
        let mut all =
            ArrayViewMutD::from_shape([&values.shape[..], &size].concat(), &mut values.bytes)?;
        all.slice_each_axis_mut(|it| Slice::from(..written.len_of(it.axis))).assign(&written);
        Ok(())
    }
}
