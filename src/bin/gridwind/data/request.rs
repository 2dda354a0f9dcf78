//! What a field asks of a file.

use gridwind::{Axis, DType, FieldInfo};

/// The form in which a field takes its array. An .npz file has to hold it so, while NetCDF's
/// variables are transposed and unpacked for it.
#[derive(Clone)]
pub struct Request {
    /// Those of I, J and K that the field has.
    pub axes: Vec<Axis>,
    pub data_shape: Vec<usize>,
    pub dtype: DType,
}

impl Request {
    /// With `--precision single`, floats are asked for with all their digits, and narrowed later.
    pub fn new(info: &FieldInfo, single: bool) -> Self {
        let dtype = if single && info.dtype == DType::F32 { DType::F64 } else { info.dtype };
        Self { axes: info.axes.clone(), data_shape: info.data_shape.clone(), dtype }
    }
}
