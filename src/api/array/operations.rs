//! What a device does with arrays.

use smallvec::SmallVec;

use super::operand::Operand;
use super::view::DeviceArray;
use crate::array::{self, Elementwise, Reduce, Value};
use crate::ir::{DType, Result};

fn values<'a>(operands: &[Operand<'a>]) -> SmallVec<[Value<'a>; 3]> {
    operands.iter().map(|operand| operand.0).collect()
}

/// Operands broadcast, and are read before anything is written, however they overlap. Each of these
/// fails with [`ErrorKind::Storage`](crate::ErrorKind::Storage) for shapes, types or axes that do not
/// suit, with [`Overflow`](crate::ErrorKind::Overflow) for a number that does not fit its type, with
/// [`WrongDevice`](crate::ErrorKind::WrongDevice) for arrays on two devices, and if the device is
/// lost or out of memory.
impl DeviceArray {
    /// Sets the elements. Any type converts as it does in a stencil.
    pub fn assign<'a>(&self, value: impl Into<Operand<'a>>) -> Result<()> {
        array::assign(&self.0, value.into().0)
    }

    /// A copy of type `dtype`, with its dimensions in the same order in memory.
    pub fn to_type(&self, dtype: DType) -> Result<Self> {
        self.0.copy(dtype).map(Self)
    }

    /// A new array with `function` of the `operands`, of which at least one is an array.
    ///
    /// ```
    /// use gridwind::{Device, DeviceArray, Elementwise, ndarray::{Array1, array}};
    ///
    /// let u = Device::new()?.storage([2]).from_array(&array![3_f32, -7.5])?.view();
    /// let speed = DeviceArray::compute(Elementwise::Hypot, &[(&u).into(), 4.into()])?;
    /// assert_eq!(speed.to_array::<f32, _>()?, Array1::from(vec![5.0, 8.5]));
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn compute(function: Elementwise, operands: &[Operand]) -> Result<Self> {
        array::compute(function, &values(operands)).map(Self)
    }

    /// Sets the elements to `function` of the `operands`. That may be of a wider type, but not a
    /// float for integers, nor a number for bools.
    pub fn assign_with(&self, function: Elementwise, operands: &[Operand]) -> Result<()> {
        array::compute_into(&self.0, function, &values(operands))
    }

    /// Arithmetic in place: `a.update(Elementwise::Add, &b)` is NumPy's `a += b`.
    pub fn update<'a>(&self, function: Elementwise, operand: impl Into<Operand<'a>>) -> Result<()> {
        array::compute_into(&self.0, function, &[Value::Array(&self.0), operand.into().0])
    }

    /// Combines the elements along `axes`, which the result lacks. Every device does so in the same
    /// order.
    pub fn reduce(&self, how: Reduce, axes: impl AsRef<[usize]>) -> Result<Self> {
        array::reduce(&self.0, how, axes.as_ref()).map(Self)
    }

    /// Combines each element with all before it along `axis`.
    pub fn accumulate(&self, how: Reduce, axis: usize) -> Result<Self> {
        array::accumulate(&self.0, how, axis).map(Self)
    }

    /// NumPy's `a[i, j, ...]` for arrays of integers and masks: a copy of the elements that they
    /// pick along the leading dimensions. It waits for the device to count a mask, and to check
    /// integers that have changed since their last use.
    ///
    /// # Errors
    /// Also [`ErrorKind::Index`](crate::ErrorKind::Index) for an index that does not suit, and
    /// [`TooLarge`](crate::ErrorKind::TooLarge) if those dimensions span more than a binding.
    ///
    /// ```
    /// use gridwind::{Device, ndarray::{Ix1, array}};
    ///
    /// let device = Device::new()?;
    /// let table = device.storage([3]).from_array(&array![10, 20, 30])?.view();
    /// let index = device.storage([2]).from_array(&array![-1, 0])?.view();
    /// assert_eq!(table.take(&[&index])?.to_array::<i32, Ix1>()?, array![30, 10]);
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn take(&self, indices: &[&Self]) -> Result<Self> {
        array::take(&self.0, &Vec::from_iter(indices.iter().map(|index| &index.0))).map(Self)
    }

    /// Assigns to the elements that [`take`](Self::take) would give, and fails as that does. Of
    /// several values for one element, the last stays.
    pub fn put<'a>(&self, indices: &[&Self], value: impl Into<Operand<'a>>) -> Result<()> {
        array::put(&self.0, &Vec::from_iter(indices.iter().map(|index| &index.0)), value.into().0)
    }
}
