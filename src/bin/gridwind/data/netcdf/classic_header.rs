//! Lays out a classic file and encodes its header. The crates that do so hold the whole file in
//! memory, or lack CDF-5.

use netcdf_reader::{NcAttribute, NcFormat, NcGroup, NcType, NcVariable};

use super::elements::{attribute_bytes, number_of};

const DIMENSIONS: u32 = 10;
const VARIABLES: u32 = 11;
const ATTRIBUTES: u32 = 12;

/// The bytes of a variable, or of one of its records.
pub fn slab_size(variable: &NcVariable) -> Option<u64> {
    let mut sizes = variable.shape().into_iter().skip(variable.is_record_var.into());
    sizes.try_fold(variable.dtype.size().ok()? as u64, u64::checked_mul)
}

/// Places the variables one after the other, and gives the header that goes before them. `None` if
/// `format` has no room for a size or lacks a type.
pub fn lay_out(root: &mut NcGroup, format: NcFormat) -> Option<Vec<u8>> {
    root.variables.iter_mut().for_each(|variable| variable.data_offset = 0);
    let mut offset = encode(root, format)?.len() as u64;
    for is_record in [false, true] {
        for variable in root.variables.iter_mut().filter(|it| it.is_record_var == is_record) {
            let size = slab_size(variable)?;
            (variable.data_offset, variable.record_size) = (offset, size);
            offset = offset.checked_add(size.checked_next_multiple_of(4)?)?;
        }
    }
    encode(root, format)
}

fn encode(root: &NcGroup, format: NcFormat) -> Option<Vec<u8>> {
    let version = match format {
        NcFormat::Classic => 1,
        NcFormat::Offset64 => 2,
        _ => 5,
    };
    let mut header = Header { bytes: vec![b'C', b'D', b'F', version], format };
    header.count(root.dimensions.iter().find(|it| it.is_unlimited).map_or(0, |it| it.size))?;
    header.list(DIMENSIONS, root.dimensions.len())?;
    for dimension in &root.dimensions {
        header.values(&NcType::Char, dimension.name.as_bytes())?;
        header.count(if dimension.is_unlimited { 0 } else { dimension.size })?;
    }
    header.attributes(&root.attributes)?;
    header.list(VARIABLES, root.variables.len())?;
    for variable in &root.variables {
        header.values(&NcType::Char, variable.name.as_bytes())?;
        header.count(variable.dimensions.len() as u64)?;
        for dimension in &variable.dimensions {
            header.count(root.dimensions.iter().position(|it| it == dimension)? as u64)?;
        }
        header.attributes(&variable.attributes)?;
        header.nc_type(&variable.dtype)?;
        header.count(slab_size(variable)?.checked_next_multiple_of(4)?)?;
        header.number(variable.data_offset, format != NcFormat::Classic)?;
    }
    Some(header.bytes)
}

struct Header {
    bytes: Vec<u8>,
    format: NcFormat,
}

impl Header {
    fn number(&mut self, number: u64, is_wide: bool) -> Option<()> {
        match is_wide {
            true => self.bytes.extend(i64::try_from(number).ok()?.to_be_bytes()),
            false => self.bytes.extend(i32::try_from(number).ok()?.to_be_bytes()),
        }
        Some(())
    }

    fn count(&mut self, count: u64) -> Option<()> {
        self.number(count, self.format == NcFormat::Cdf5)
    }

    fn list(&mut self, tag: u32, length: usize) -> Option<()> {
        self.number(if length == 0 { 0 } else { tag.into() }, false)?;
        self.count(length as u64)
    }

    fn nc_type(&mut self, nc_type: &NcType) -> Option<()> {
        let code = nc_type.classic_type_code()?;
        let is_known =
            self.format == NcFormat::Cdf5 || code <= NcType::Double.classic_type_code()?;
        self.number(is_known.then_some(code)?.into(), false)
    }

    fn values(&mut self, nc_type: &NcType, native: &[u8]) -> Option<()> {
        self.count((native.len() / nc_type.size().ok()?) as u64)?;
        let start = self.bytes.len();
        self.bytes.extend(native);
        if let Some(number) = number_of(nc_type) {
            number.swap_bytes(&mut self.bytes[start..]);
        }
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        Some(())
    }

    fn attributes(&mut self, attributes: &[NcAttribute]) -> Option<()> {
        self.list(ATTRIBUTES, attributes.len())?;
        attributes.iter().try_for_each(|attribute| {
            let (nc_type, bytes) = attribute_bytes(&attribute.value)?;
            self.values(&NcType::Char, attribute.name.as_bytes())?;
            self.nc_type(&nc_type)?;
            self.values(&nc_type, bytes)
        })
    }
}
