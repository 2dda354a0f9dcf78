//! An input of either format.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::array::Array;
use super::netcdf::axes::Dims;
use super::netcdf::input::NetCdf;
use super::npz::Npz;
use super::request::Request;
use crate::failure::{Failure, Result};

const NETCDF_EXTENSIONS: [&str; 6] = ["nc", "nc3", "nc4", "ncdf", "cdf", "netcdf"];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npz,
    NetCdf,
}

impl Format {
    fn of_name(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "npz" => Some(Self::Npz),
            other => NETCDF_EXTENSIONS.contains(&other).then_some(Self::NetCdf),
        }
    }

    fn of_content(start: &[u8]) -> Option<Self> {
        match start {
            [b'P', b'K', ..] => Some(Self::Npz),
            [b'C', b'D', b'F', ..] | b"\x89HDF" => Some(Self::NetCdf),
            _ => None,
        }
    }
}

pub enum DataFile {
    Npz(Npz),
    NetCdf(NetCdf),
}

impl DataFile {
    /// The content decides the format, since models such as WRF write files without an extension.
    pub fn open(path: &Path, dims: &Dims) -> Result<Self> {
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(4).read_to_end(&mut start))
            .map_err(|cause| Failure::new(format!("cannot read {}: {cause}", path.display())))?;
        match Format::of_content(&start).or_else(|| Format::of_name(path)) {
            Some(Format::NetCdf) => NetCdf::open(path, dims).map(Self::NetCdf),
            Some(Format::Npz) | None => Npz::open(path).map(Self::Npz),
        }
    }

    /// The format in which it is saved as `output`.
    pub fn format_of(&self, output: &Path) -> Format {
        Format::of_name(output).unwrap_or(match self {
            Self::Npz(_) => Format::Npz,
            Self::NetCdf(_) => Format::NetCdf,
        })
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Npz(archive) => &archive.path,
            Self::NetCdf(file) => &file.path,
        }
    }

    pub fn names(&self) -> &[String] {
        match self {
            Self::Npz(archive) => &archive.names,
            Self::NetCdf(file) => &file.names,
        }
    }

    /// The array with this index among the [names](Self::names), or `None` if it holds something
    /// other than numbers. Only that of a field has a `request`.
    pub fn read(&mut self, index: usize, request: Option<&Request>) -> Result<Option<Array>> {
        match self {
            Self::Npz(archive) => archive.read(index),
            Self::NetCdf(file) => file.read(index, request),
        }
    }
}
