//! One field, from the input to a storage and back.

use gridwind::ndarray::ArrayD;
use gridwind::{Axis, DType, Device, FieldInfo, Storage};

use crate::data::array::{Array, with_type};
use crate::data::file::DataFile;
use crate::data::request::Request;
use crate::data::saving::Entry;
use crate::failure::{Failure, Result};
use crate::readback::{Later, Read};
use crate::streams::tell;

pub const AXES: [Axis; 3] = [Axis::I, Axis::J, Axis::K];

pub struct Loaded<'a> {
    pub info: &'a FieldInfo,
    pub storage: Storage,
    /// In the input.
    index: usize,
    request: Request,
    /// That of the storage when it was loaded.
    version: u64,
    /// Whether the file has `float64` where the stencil has been narrowed to `float32`.
    narrowed: bool,
}

/// An infinity that is made here counts as one of the input, so `--check-finite` would not find it.
fn narrow(name: &str, array: &Array) -> ArrayD<f32> {
    let wide = array.to_ndarray::<f64>();
    if let Some(value) = wide.iter().find(|&&x| x.is_finite() && (x as f32).is_infinite()) {
        tell(format_args!("warning: `{name}` holds {value:e}, which is infinite as a float32"));
    }
    wide.mapv(|x| x as f32)
}

impl<'a> Loaded<'a> {
    pub fn new(
        file: &mut DataFile,
        index: usize,
        info: &'a FieldInfo,
        device: &Device,
        origin: [usize; 3],
        single: bool,
    ) -> Result<Self> {
        let request = Request::new(info, single);
        // A field that the stencil never uses is not checked, so any storage stands in for it.
        if !info.read && !info.written {
            let storage = device.storage([0]).empty::<bool>()?;
            let version = storage.version();
            return Ok(Self { info, storage, index, request, version, narrowed: false });
        }
        let array = file.read(index, Some(&request))?;
        let typed = array.as_ref().and_then(|array| Some((array, array.number.dtype()?)));
        let Some((array, dtype)) = typed else {
            let found = array.map(|array| array.number.to_string());
            return Err(Failure::new(format!(
                "`{}` must hold {}, but in {} it holds {}",
                info.name,
                info.dtype,
                file.path().display(),
                found.as_deref().unwrap_or("something other than numbers")
            )));
        };
        let mut builder = device.storage(&array.shape);
        // With any other rank, the call says what is wrong.
        if array.shape.len() == info.axes.len() + info.data_shape.len() {
            builder = builder
                .dims(info.axes.iter().copied().chain((0..info.data_shape.len()).map(Axis::Data)));
            // Vectors then start with the domain. The call refuses an origin outside the array.
            let along = |axis: &Axis| origin[AXES.iter().position(|it| it == axis).unwrap_or(0)];
            let index =
                info.axes.iter().zip(&array.shape).map(|(axis, &size)| along(axis).min(size));
            builder = builder.aligned_index(Vec::from_iter(index));
        }
        let narrowed = single && (dtype, info.dtype) == (DType::F64, DType::F32);
        let storage = match narrowed {
            true => builder.from_array(&narrow(&info.name, array))?,
            false => with_type!(dtype, T => builder.from_array(&array.to_ndarray::<T>())?),
        };
        Ok(Self { info, version: storage.version(), storage, index, request, narrowed })
    }

    /// What is to be saved of it. The storage is read only if it has changed.
    pub fn entry(&self, read: Read) -> Result<Later<Entry>> {
        let is_changed = self.storage.version() != self.version;
        let later = is_changed.then(|| read(&self.storage)).transpose()?;
        let (index, request, narrowed) = (self.index, self.request.clone(), self.narrowed);
        Ok(Box::new(move || {
            Ok(Entry { index, request, narrowed, source: later.map(|wait| wait()).transpose()? })
        }))
    }
}
