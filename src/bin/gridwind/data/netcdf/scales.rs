//! NetCDF-4's dimensions, each of which is a dimension scale of HDF5.

use bytemuck::pod_read_unaligned;
use netcdf_reader::{NcDimension, NcVariable};
use rust_hdf5::format::FormatContext;
use rust_hdf5::format::messages::datatype::CompoundMember;
use rust_hdf5::{DatatypeMessage, H5Dataset, H5File, H5Type};

use super::store::Outcome;

const ONLY_A_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable.";
const ID: &str = "_Netcdf4Dimid";
const USERS: &str = "REFERENCE_LIST";

pub fn is_scale(dataset: &H5Dataset) -> bool {
    dataset.attr("CLASS").and_then(|it| it.read_string()).is_ok_and(|it| it == "DIMENSION_SCALE")
}

/// Makes a dimension of a new dataset. Dimensions are numbered across all groups.
pub fn mark(file: &H5File, scale: &H5Dataset, dimension: &NcDimension) -> Outcome {
    let (mut count, mut next) = (0, 0);
    for name in file.dataset_names()? {
        let dataset = file.dataset(&name)?;
        if is_scale(&dataset) {
            let id = dataset.attr(ID).and_then(|id| id.read_numeric_as::<i32>());
            next = id.into_iter().flatten().fold(next, |next, id| next.max(id.saturating_add(1)));
            count += 1;
        }
    }
    scale.set_scale(Some(&format!("{ONLY_A_DIMENSION}{:10}", dimension.size)))?;
    Ok(scale.set_attr_typed(ID, i32::hdf5_type(), next.max(count).to_ne_bytes().into())?)
}

/// An axis of a dataset, in a scale's list of those that use it.
#[derive(Clone, Copy)]
#[repr(C)]
struct User {
    address: u64,
    axis: u32,
}

// SAFETY: any bytes are a valid `User`, and the type describes its two fields but not its padding.
// rust-hdf5 has no other way to write an array of a compound type as an attribute.
unsafe impl H5Type for User {
    fn hdf5_type() -> DatatypeMessage {
        let member =
            |name: &str, offset, datatype| CompoundMember { name: name.into(), offset, datatype };
        let reference = DatatypeMessage::object_reference(&FormatContext::default_v3());
        let members =
            vec![member("dataset", 0, reference), member("dimension", 8, u32::hdf5_type())];
        DatatypeMessage::compound(size_of::<Self>() as u32, members)
    }

    fn element_size() -> usize {
        size_of::<Self>()
    }
}

/// Has the root's scales forget all datasets but these. rust-hdf5 deletes a dataset without
/// detaching it, and neither it nor libhdf5 can then change the scale's list.
pub fn detach_all_but(file: &H5File, variables: &[NcVariable]) -> Outcome {
    for name in file.root_group().dataset_names()? {
        let scale = file.dataset(&name)?;
        let Ok(list) = scale.attr(USERS) else { continue };
        let (bytes, size) = (list.read_raw()?, list.datatype()?.element_size() as usize);
        let user = |it: &[u8]| User {
            address: pod_read_unaligned(&it[..8]),
            axis: pod_read_unaligned(&it[8..12]),
        };
        let mut users: Vec<_> = bytes.chunks_exact(size).map(user).collect();
        users.retain(|user| variables.iter().any(|it| it.data_offset == user.address));
        if users.len() < bytes.len() / size {
            scale
                .new_attr::<User>()
                .shape([users.len() as u64])
                .create(USERS)?
                .write_array(&users)?;
        }
    }
    Ok(())
}
