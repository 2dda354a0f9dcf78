//! What an operation on arrays takes.

use super::view::DeviceArray;
use crate::array::Value;
use crate::ir::Scalar;
use crate::runtime::Element;

/// A reference to a [`DeviceArray`], a number, a `bool` or a [`Scalar`].
///
/// Types promote as in NumPy. A number counts as Python's do there: it takes the type of the arrays,
/// unless they hold a lower kind. A `Scalar` counts with its own type.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a>(pub(super) Value<'a>);

impl<'a> From<&'a DeviceArray> for Operand<'a> {
    fn from(array: &'a DeviceArray) -> Self {
        Self(Value::Array(&array.0))
    }
}

impl From<Scalar> for Operand<'_> {
    fn from(scalar: Scalar) -> Self {
        Self(Value::Typed(scalar))
    }
}

impl<T: Element> From<T> for Operand<'_> {
    fn from(number: T) -> Self {
        Self(Value::Number(number.into()))
    }
}
