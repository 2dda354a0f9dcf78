//! Reductions and running totals.
//!
//! The order in which elements meet depends on the shape and on the order of the dimensions in
//! memory, but not on the device. Each pass combines at most [`Formula::MOST_STEPS`] of them in turn.

use super::elementwise::compute_into;
use super::function::Elementwise;
use super::promotion::Value;
use crate::ir::{DType, Error, ErrorKind, Formula, Op, Result, Scalar, Series};
use crate::runtime::{Array, Input, Launch, Numbers, Strided};

const STEPS: usize = Formula::MOST_STEPS;

/// How [`DeviceArray::reduce`](crate::DeviceArray::reduce) combines elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduce {
    /// In the type of floats, and in `int64` for integers and bools.
    Sum,
    /// In the same types.
    Product,
    /// NaN if any is.
    Min,
    /// NaN if any is.
    Max,
    /// Whether any is not zero.
    Any,
    /// Whether none is zero.
    All,
}

impl Reduce {
    /// In a profile: by itself, and running.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Sum => ["sum", "cumulative_sum"],
            Self::Product => ["prod", "cumulative_prod"],
            Self::Min => ["min", "cumulative_min"],
            Self::Max => ["max", "cumulative_max"],
            Self::Any => ["any", "cumulative_any"],
            Self::All => ["all", "cumulative_all"],
        }
    }

    fn result_type(self, dtype: DType) -> DType {
        match self {
            Self::Sum | Self::Product => dtype.max(DType::I64),
            Self::Min | Self::Max => dtype,
            Self::Any | Self::All => DType::Bool,
        }
    }

    /// What combines two values of `dtype`, as an operation and as a function, and the value that
    /// changes none.
    fn combination(self, dtype: DType) -> (Op, Elementwise, Scalar) {
        let (op, function, neutral) = match (self, dtype) {
            (Self::Any | Self::Max, DType::Bool) => (Op::Or, Elementwise::LogicalOr, 0.0),
            (_, DType::Bool) => (Op::And, Elementwise::LogicalAnd, 1.0),
            (Self::Sum, _) => (Op::Add, Elementwise::Add, 0.0),
            (Self::Product, _) => (Op::Mul, Elementwise::Multiply, 1.0),
            (Self::Min, _) => (Op::Min, Elementwise::Minimum, f64::INFINITY),
            _ => (Op::Max, Elementwise::Maximum, f64::NEG_INFINITY),
        };
        (op, function, Scalar::from_float(neutral, dtype))
    }

    /// Along the last dimension of `source`, which `target` has too.
    fn run(self, source: Array, target: Array, is_cumulative: bool) -> Result<()> {
        let (name, inputs) = (self.names()[usize::from(is_cumulative)], [Input::Elements(&source)]);
        let (op, _, start) = self.combination(target.dtype());
        let launch = Launch { has_series: true, ..Launch::new(name, &target, &inputs) };
        launch.run(|formula, _| formula.series = Some(Series { op, start, is_cumulative }))
    }

    /// `source` with `dimension` shorter by a factor of [`STEPS`]. Each result takes every n-th
    /// element, so that neighbouring results read neighbours.
    fn shorten(self, source: &Array, dimension: usize) -> Result<Array> {
        let (size, mut shape) = (source.shape()[dimension], source.place.shape.clone());
        let count = size.div_ceil(STEPS);
        shape[dimension] = count;
        let (dtype, order) = (self.result_type(source.dtype()), source.place.order().into_iter());
        let result = Array::new(source.device(), dtype, &shape, order)?;
        let stride = count as isize * source.place.strides[dimension];
        for (part, steps) in
            [(0..size % count, size / count + 1), (size % count..count, size / count)]
        {
            let [from, to] = [(source, stride), (&result, 0)].map(|(array, stride)| {
                array.view(
                    array.place.clone().narrowed(dimension, part.clone()).extended(steps, stride),
                )
            });
            self.run(from, to, false)?;
        }
        Ok(result)
    }
}

fn check_axes(array: &Array, axes: &[usize]) -> Result<()> {
    let rank = array.place.rank();
    if axes.iter().enumerate().all(|(at, axis)| *axis < rank && !axes[..at].contains(axis)) {
        return Ok(());
    }
    let message = format!("the axes {axes:?} are not distinct dimensions of {array:?}");
    Err(Error::new(ErrorKind::Storage, message))
}

/// The result lacks `axes`.
pub(crate) fn reduce(array: &Array, how: Reduce, axes: &[usize]) -> Result<Array> {
    check_axes(array, axes)?;
    let (dtype, mut so_far) = (how.result_type(array.dtype()), array.clone());
    let rest: Numbers = (0..array.place.rank()).filter(|axis| !axes.contains(axis)).collect();
    if axes.iter().any(|&axis| array.shape()[axis] == 0) {
        if matches!(how, Reduce::Min | Reduce::Max) {
            let message =
                format!("`{}` of {array:?} has no elements to choose from", how.names()[0]);
            return Err(Error::new(ErrorKind::Storage, message));
        }
        let result = array.view(array.place.select(rest)).like(dtype)?;
        return result.assign(Input::Scalar(how.combination(dtype).2)).map(|()| result);
    }
    // The slowest first, so that the largest pass reads memory in its order.
    for dimension in array.place.order().into_iter().filter(|dimension| axes.contains(dimension)) {
        while so_far.shape()[dimension] > 1 {
            so_far = how.shorten(&so_far, dimension)?;
        }
    }
    let result = so_far.view(so_far.place.select(rest));
    if result.shares_allocation(array) { result.copy(dtype) } else { Ok(result) }
}

pub(crate) fn accumulate(array: &Array, how: Reduce, axis: usize) -> Result<Array> {
    check_axes(array, &[axis])?;
    let result = array.like(how.result_type(array.dtype()))?;
    accumulate_into(&result, array, how, axis).map(|()| result)
}

/// Blocks of [`STEPS`] run by themselves, and then each takes in the total of those before it.
pub(super) fn accumulate_into(
    result: &Array,
    array: &Array,
    how: Reduce,
    axis: usize,
) -> Result<()> {
    let size = array.shape()[axis];
    // So many blocks of so many steps from the block `first` on, with the steps last.
    let blocks = |array: &Array, first: usize, count: usize, steps: usize| {
        let (mut place, stride): (Strided, _) = (array.place.clone(), array.place.strides[axis]);
        place.strides[axis] = stride.wrapping_mul(STEPS as isize);
        array.view(place.narrowed(axis, first..first + count).extended(steps, stride))
    };
    let (whole, rest) = (size / STEPS, size % STEPS);
    for (first, count, steps) in [(0, whole, STEPS), (whole, 1, rest)] {
        how.run(blocks(array, first, count, steps), blocks(result, first, count, steps), true)?;
    }
    if size <= STEPS {
        return Ok(());
    }
    let rank = array.place.rank();
    let lasts = blocks(result, 0, whole, STEPS).place.narrowed(rank, STEPS - 1..STEPS);
    let totals = result.view(lasts.select(0..rank)).like(result.dtype())?;
    accumulate_into(&totals, &result.view(lasts.select(0..rank)), how, axis)?;
    for (first, count, steps) in [(1, whole - 1, STEPS), (whole, 1, rest)] {
        let before = totals.place.clone().narrowed(axis, first - 1..first - 1 + count);
        let (before, own) =
            (totals.view(before.extended(1, 0)), blocks(result, first, count, steps));
        compute_into(
            &own,
            how.combination(result.dtype()).1,
            &[Value::Array(&before), Value::Array(&own)],
        )?;
    }
    Ok(())
}
