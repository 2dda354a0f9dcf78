//! NetCDF files, classic and NetCDF-4.
//!
//! netcdf-reader describes the variables of both kinds. An output is a copy of the input in which
//! only the changed variables are written again, so all else is kept without being understood.

pub mod axes;
mod classic;
mod classic_header;
pub mod editor;
mod elements;
mod hdf5;
mod hdf5_draft;
pub mod input;
mod layout;
mod packing;
mod scales;
mod store;
