//! Carries the evaluator's arrays to gridwind and back.

use gridwind::ndarray::ArrayD;
use gridwind::{Axis, Device, Element, Result, Scalar, Storage};

use super::array::Array;
use super::value::Value;

/// The Rust type of a field's elements.
pub trait Native: Element {
    fn from_value(value: Value) -> Self;
    fn to_value(self) -> Value;
}

macro_rules! natives {
    ($($native:ty: $variant:ident, $narrow:expr;)*) => {$(
        impl Native for $native {
            fn from_value(value: Value) -> Self {
                let Value::$variant(wide) = value else { panic!("{value} is of another type") };
                $narrow(wide)
            }

            fn to_value(self) -> Value {
                Value::$variant(self.into())
            }
        }
    )*};
}

natives! {
    bool: Int, |n| n != 0;
    i8: Int, |n| n as i8;
    i16: Int, |n| n as i16;
    i32: Int, |n| n as i32;
    i64: Int, |n| n;
    f32: Float, |x| x as f32;
    f64: Float, |x| x;
}

/// Evaluates `$body` with `$T` as the [`Native`] type of `$array`.
macro_rules! with_native {
    ($array:expr, $T:ident => $body:expr) => {
        with_native!(
            $array, $T => $body;
            Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64
        )
    };
    ($array:expr, $T:ident => $body:expr; $($variant:ident $native:ty),*) => {
        match $array.ty {
            $($crate::fuzz::value::Type::$variant => {
                type $T = $native;
                $body
            })*
        }
    };
}
#[cfg(feature = "mpi")]
pub(crate) use with_native;

pub fn values<T: Native>(array: &ArrayD<T>) -> Vec<Value> {
    array.iter().map(|element| element.to_value()).collect()
}

impl Array {
    pub fn dims(&self) -> impl Iterator<Item = Axis> + use<> {
        let axes = self.shape.along([Axis::I, Axis::J, Axis::K]);
        axes.into_iter().chain((0..self.shape.data.len()).map(Axis::Data))
    }

    pub fn native<T: Native>(&self) -> ArrayD<T> {
        let elements = self.cells.iter().copied().map(T::from_value).collect();
        ArrayD::from_shape_vec(self.sizes(), elements).unwrap()
    }

    pub fn scalar(&self) -> Scalar {
        with_native!(self, T => T::from_value(self.cells[0]).into())
    }

    /// A `skewed` storage aligns another point than the origin.
    pub fn upload(&self, device: &Device, skewed: bool) -> Result<Storage> {
        let mut builder = device.storage(self.sizes()).dims(self.dims()).origin(self.origin());
        if skewed {
            builder = builder.aligned_index(self.shape.along([1, 0, 0]));
        }
        with_native!(self, T => builder.from_array(&self.native::<T>()))
    }

    /// The cells of a storage that is like this array.
    pub fn download(&self, storage: &Storage) -> Result<Vec<Value>> {
        with_native!(self, T => Ok(values::<T>(&storage.to_array()?)))
    }
}
