//! The files that hold arrays: NumPy's .npz, and NetCDF.

pub mod array;
pub mod file;
pub mod netcdf;
mod npy;
mod npz;
pub mod request;
pub mod saving;
