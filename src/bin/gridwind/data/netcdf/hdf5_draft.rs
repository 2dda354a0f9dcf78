//! Changes a NetCDF-4 file.

use netcdf_reader::{NcAttrValue, NcAttribute, NcDimension, NcGroup, NcVariable};
use rust_hdf5::dataset::DatasetBuilder;
use rust_hdf5::{
    DatatypeMessage, FilterPipeline, H5Dataset, H5File, H5Type, LibverBound, VarLenUnicode,
};
use tempfile::NamedTempFile;

use super::elements::attribute_bytes;
use super::hdf5::{NOT_A_COORDINATE, dataset, extent, match_byte_order, options};
use super::scales;
use super::store::{Draft, Outcome};
use crate::data::array::{Array, Kind, Number};

pub struct Hdf5Draft {
    hdf5: H5File,
    file: NamedTempFile,
    /// Those of the input that have not been replaced.
    old: Vec<NcVariable>,
    /// Scales are attached last, when they have forgotten the variables that were replaced.
    unattached: Vec<(H5Dataset, Vec<NcDimension>)>,
}

impl Hdf5Draft {
    pub fn create(file: NamedTempFile) -> Outcome<Self> {
        // libnetcdf opens a file for writing only if it records the order of creation.
        let hdf5 = options().track_order(true).libver(LibverBound::V18).create(file.path())?;
        Ok(Self { hdf5, file, old: Vec::new(), unattached: Vec::new() })
    }

    pub fn open(file: NamedTempFile, root: &NcGroup) -> Outcome<Self> {
        let hdf5 = options().open_rw(file.path())?;
        hdf5.set_track_order(true)?;
        Ok(Self { hdf5, file, old: root.variables.clone(), unattached: Vec::new() })
    }

    fn builder(&self, dimensions: &[NcDimension], number: Number) -> DatasetBuilder<u8> {
        let shape: Vec<_> = dimensions.iter().map(|it| it.size).collect();
        let builder = self.hdf5.new_dataset::<u8>().datatype(datatype(number));
        if shape.is_empty() {
            return builder.scalar();
        }
        if dimensions.iter().all(|it| !it.is_unlimited) {
            return builder.shape(shape);
        }
        let limits: Vec<_> =
            dimensions.iter().map(|it| (!it.is_unlimited).then_some(it.size)).collect();
        let chunk: Vec<_> = limits.iter().map(|limit| limit.unwrap_or(1)).collect();
        builder.shape(shape).max_shape(&limits).chunk(&chunk)
    }
}

impl Draft for Hdf5Draft {
    fn overwrite(&mut self, variable: &NcVariable, mut values: Array) -> Outcome {
        let dataset = dataset(&self.hdf5, &variable.name)?;
        if extent(&dataset, variable)? != variable.shape() {
            dataset.set_extent(&variable.shape())?;
        }
        match_byte_order(&dataset, values.number, &mut values.bytes)?;
        Ok(dataset.write_raw_bytes(&values.bytes)?)
    }

    fn add_dimension(&mut self, dimension: &NcDimension) -> Outcome {
        let builder = self.builder(std::slice::from_ref(dimension), Number::new(Kind::Float, 4));
        scales::mark(&self.hdf5, &builder.create(&dimension.name)?, dimension)
    }

    fn define(&mut self, variable: NcVariable, values: Array) -> Outcome {
        let mut builder = self.builder(&variable.dimensions, values.number);
        if let Some(at) = self.old.iter().position(|it| it.name == variable.name) {
            let is_alike = self.old.remove(at).dimensions == variable.dimensions;
            let old = dataset(&self.hdf5, &variable.name)?;
            if scales::is_scale(&old) {
                return Err("it is a coordinate, whose type and shape cannot change".into());
            }
            if let Some(chunk) = old.chunk_dims().filter(|_| is_alike) {
                let filters = FilterPipeline { filters: old.filters()? };
                builder = builder.chunk(&chunk).filter_pipeline(filters);
            }
            self.hdf5.delete_dataset(old.name())?;
        }
        if let Some((_, fill)) =
            variable.attribute("_FillValue").and_then(|it| attribute_bytes(&it.value))
        {
            builder = builder.fill_value_bytes(fill);
        }
        let is_taken = self.hdf5.dataset(&variable.name).is_ok();
        let prefix = if is_taken { NOT_A_COORDINATE } else { "" };
        let dataset = builder.create(&format!("{prefix}{}", variable.name))?;
        dataset.write_raw_bytes(&values.bytes)?;
        variable
            .attributes
            .iter()
            .try_for_each(|attribute| write_attribute(&dataset, attribute))?;
        self.unattached.push((dataset, variable.dimensions));
        Ok(())
    }

    fn finish(self: Box<Self>, _: NamedTempFile) -> Outcome<NamedTempFile> {
        if !self.unattached.is_empty() {
            scales::detach_all_but(&self.hdf5, &self.old)?;
        }
        for (dataset, dimensions) in self.unattached {
            for (axis, dimension) in dimensions.iter().enumerate() {
                dataset.attach_scale(axis, &self.hdf5.dataset(&dimension.name)?)?;
            }
        }
        self.hdf5.close_no_sync()?;
        Ok(self.file)
    }
}

fn datatype(Number { kind, size }: Number) -> DatatypeMessage {
    match (kind, size) {
        (Kind::Float, 4) => f32::hdf5_type(),
        (Kind::Float, _) => f64::hdf5_type(),
        (Kind::Signed, 1) => i8::hdf5_type(),
        (Kind::Signed, 2) => i16::hdf5_type(),
        (Kind::Signed, 4) => i32::hdf5_type(),
        (Kind::Signed, _) => i64::hdf5_type(),
        (_, 1) => u8::hdf5_type(),
        (_, 2) => u16::hdf5_type(),
        (_, 4) => u32::hdf5_type(),
        _ => u64::hdf5_type(),
    }
}

fn write_attribute(dataset: &H5Dataset, NcAttribute { name, value }: &NcAttribute) -> Outcome {
    fn numbers<T: H5Type>(dataset: &H5Dataset, name: &str, values: &[T]) -> rust_hdf5::Result<()> {
        dataset.new_attr::<T>().shape([values.len() as u64]).create(name)?.write_array(values)
    }
    Ok(match value {
        NcAttrValue::Chars(text) => {
            let bytes = if text.is_empty() { vec![0] } else { text.clone().into_bytes() };
            dataset.set_attr_typed(
                name,
                DatatypeMessage::fixed_string(bytes.len().try_into()?),
                bytes,
            )
        }
        NcAttrValue::Strings(texts) => {
            let attribute =
                dataset.new_attr::<VarLenUnicode>().shape([texts.len() as u64]).create(name)?;
            attribute.write_string_array(&Vec::from_iter(texts.iter().map(String::as_str)))
        }
        NcAttrValue::Bytes(values) => numbers(dataset, name, values),
        NcAttrValue::Shorts(values) => numbers(dataset, name, values),
        NcAttrValue::Ints(values) => numbers(dataset, name, values),
        NcAttrValue::Int64s(values) => numbers(dataset, name, values),
        NcAttrValue::UBytes(values) => numbers(dataset, name, values),
        NcAttrValue::UShorts(values) => numbers(dataset, name, values),
        NcAttrValue::UInts(values) => numbers(dataset, name, values),
        NcAttrValue::UInt64s(values) => numbers(dataset, name, values),
        NcAttrValue::Floats(values) => numbers(dataset, name, values),
        NcAttrValue::Doubles(values) => numbers(dataset, name, values),
        NcAttrValue::UserDefined { .. } => {
            return Err(format!("its attribute `{name}` has a user-defined type").into());
        }
    }?)
}
