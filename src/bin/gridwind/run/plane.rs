//! The planes that `--png` draws.

use std::path::{Path, PathBuf};

use gridwind::ndarray::{Array2, Ix2, SliceInfoElem};
use gridwind::{Axis, Storage};

use crate::data::array::with_type;
use crate::failure::{Failure, Result};
use crate::inputs::Inputs;
use crate::output::Output;
use crate::picture::{Canvas, Scale};
use crate::readback::Later;
use crate::stepping::PictureRequest;

/// Two axes of a field, within the domain.
pub struct Plane {
    pub path: PathBuf,
    title: String,
    storage: Storage,
    slice: Vec<SliceInfoElem>,
}

pub struct Picture {
    values: Array2<f64>,
    caption: String,
}

/// An element as the number that decides its colour.
trait Plotted {
    fn plotted(self) -> f64;
}

macro_rules! plotted {
    ($($element:ty),*) => {$(
        impl Plotted for $element {
            fn plotted(self) -> f64 {
                self.into()
            }
        }
    )*};
}

plotted!(bool, i8, i16, i32, f32, f64);

impl Plotted for i64 {
    fn plotted(self) -> f64 {
        self as f64
    }
}

impl Plane {
    /// Fails now, before any step, if the picture cannot be made.
    pub fn new(request: &PictureRequest, inputs: &Inputs, domain: [usize; 3]) -> Result<Self> {
        let PictureRequest { field: name, level, path } = request;
        let field = inputs.field("--png", name)?;
        let refuse = |cause: &str| Err(Failure::new(format!("cannot draw `{name}`: {cause}")));
        let axes = &field.info.axes;
        if axes.len() < 2 || !field.info.data_shape.is_empty() {
            return refuse("a picture needs two or three of I, J and K, and no data dimensions");
        }
        let inside = |(axis, &size): (&Axis, &usize)| {
            let n = [Axis::I, Axis::J].iter().position(|known| known == axis).unwrap_or(2);
            field.origin[n].min(size)..(field.origin[n] + domain[n]).min(size)
        };
        let ranges: Vec<_> = axes.iter().zip(field.storage.shape()).map(inside).collect();
        if ranges.iter().any(|range| range.is_empty()) {
            return refuse("it has no point in the domain");
        }
        let mut slice: Vec<_> = ranges.iter().cloned().map(SliceInfoElem::from).collect();
        let mut title = name.clone();
        if let Some(levels) = ranges.get(2) {
            let level = level.unwrap_or(0);
            if level >= levels.len() {
                return refuse(&format!("its levels in the domain are 0 to {}", levels.len() - 1));
            }
            slice[2] = SliceInfoElem::from(levels.start + level);
            title += &format!(", level {level}");
        } else if level.is_some() {
            return refuse("it has only two axes, so there is no level to choose");
        }
        Ok(Self { path: path.clone(), title, storage: field.storage.clone(), slice })
    }

    /// Starts to read the plane, which has had `steps` steps.
    pub fn read_later(&self, steps: u64) -> Result<Later<Picture>> {
        let caption = format!("{}, step {steps}", self.title);
        let slice = self.storage.slice(&self.slice)?;
        with_type!(self.storage.dtype(), T => {
            let pending = slice.read_later::<T, Ix2>()?;
            Ok(Box::new(|| Ok(Picture { values: pending.wait()?.mapv(T::plotted), caption })))
        })
    }
}

impl Picture {
    pub fn save(&self, path: &Path) -> Result {
        let finite = || self.values.iter().copied().filter(|value| value.is_finite());
        let [low, high] = [f64::min, f64::max].map(|pick| finite().reduce(pick).unwrap_or(0.0));
        let scale = Scale { low, high, colours: colorous::VIRIDIS };
        let png = Canvas::picture(self.values.view(), &scale, &self.caption).to_png();
        let output = Output::new(path)?;
        output.write(&png.map_err(|cause| output.failure(cause))?)
    }
}
