//! The type and the shape that several operands have together, by the rules of NumPy 2.

use smallvec::smallvec;

use crate::ir::{DType, Error, ErrorKind, Result, Scalar};
use crate::runtime::{Array, Input, Numbers};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Value<'a> {
    Array(&'a Array),
    /// It counts as an array of its type does.
    Typed(Scalar),
    /// It takes the type of the others, unless it is of a higher kind.
    Number(Scalar),
}

/// Bools, integers and floats, in this order.
pub(super) fn kind(dtype: DType) -> u8 {
    u8::from(dtype != DType::Bool) + u8::from(dtype.is_float())
}

fn promoted(a: DType, b: DType) -> DType {
    match (a.min(b), a.max(b)) {
        (DType::I32 | DType::I64, DType::F32) => DType::F64,
        (_, greater) => greater,
    }
}

pub(super) fn common_type(values: &[Value]) -> DType {
    let (mut typed, mut highest) = (DType::Bool, 0);
    for value in values {
        match value {
            Value::Array(array) => typed = promoted(typed, array.dtype()),
            Value::Typed(scalar) => typed = promoted(typed, scalar.dtype()),
            Value::Number(scalar) => highest = kind(scalar.dtype()).max(highest),
        }
    }
    if highest > kind(typed) { [DType::I64, DType::F64][usize::from(highest) - 1] } else { typed }
}

impl<'a> Value<'a> {
    pub(super) fn array(self) -> Option<&'a Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// Whether it is a number that the integer type `dtype` has no room for.
    pub(super) fn overflows(self, dtype: DType) -> bool {
        let Self::Number(number) = self else { return false };
        let wide = number.integer();
        let is_whole = !number.dtype().is_float() || number.float().abs() < i64::MAX as f64;
        dtype.is_integer() && !(is_whole && dtype.saturate(wide) == wide)
    }

    /// For a formula that takes it as `dtype`.
    pub(super) fn input(self, dtype: DType) -> Result<Input<'a>> {
        match self {
            Self::Array(array) => Ok(Input::Elements(array)),
            Self::Number(number) if self.overflows(dtype) => {
                let is_nan = number.float().is_nan();
                let kind = if is_nan { ErrorKind::Storage } else { ErrorKind::Overflow };
                Err(Error::new(kind, format!("{number} does not fit {dtype}")))
            }
            Self::Typed(scalar) | Self::Number(scalar) => Ok(Input::Scalar(scalar.cast(dtype))),
        }
    }
}

/// As Python writes it.
pub(super) fn spelled(shape: &[usize]) -> String {
    let sizes = Vec::from_iter(shape.iter().map(ToString::to_string)).join(", ");
    format!("({sizes}{})", if shape.len() == 1 { "," } else { "" })
}

/// `kind` is that of the error if they do not broadcast.
pub(super) fn common_shape<'a>(
    arrays: impl Iterator<Item = &'a Array> + Clone,
    kind: ErrorKind,
) -> Result<Numbers> {
    let rank = arrays.clone().map(|array| array.place.rank()).max().unwrap_or(0);
    let mut shape: Numbers = smallvec![1; rank];
    for array in arrays.clone() {
        for (size, &own) in shape.iter_mut().rev().zip(array.shape().iter().rev()) {
            *size = if own == 1 { *size } else { own };
        }
    }
    if arrays.clone().all(|array| array.place.broadcasts_to(&shape)) {
        return Ok(shape);
    }
    let shapes = Vec::from_iter(arrays.map(|array| spelled(array.shape()))).join(" and ");
    Err(Error::new(kind, format!("the shapes {shapes} do not broadcast together")))
}
