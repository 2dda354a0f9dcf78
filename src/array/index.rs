//! Indexing with arrays of integers and with masks.
//!
//! The indices become one array of *shifts*: distances in memory from the first element. A formula
//! then reads or writes that much further on.

use super::elementwise::{compute, compute_into};
use super::function::Elementwise;
use super::promotion::{Value, common_shape, spelled};
use super::reduce::{Reduce, accumulate_into, reduce};
use crate::ir::{DType, ErrorKind, Op, Result, Whole};
use crate::runtime::{Array, Download, Element, Input, Launch, Numbers, Shifts, Strided};

fn index(number: impl TryInto<i32>) -> Input<'static> {
    Input::Scalar(number.try_into().unwrap_or(0).into())
}

/// The first element that has arrived, if there is any.
fn item<T: Element>(download: Download<T>) -> Result<T> {
    Ok(download.wait()?.into_iter().next().unwrap_or_default())
}

fn check_range(indices: &Array, axis: usize, size: usize) -> Result<()> {
    let extreme = |how| {
        let all = Numbers::from_iter(0..indices.place.rank());
        reduce(indices, how, &all)?.copy(DType::I64)?.download()
    };
    let extremes = indices.extremes(|| {
        let (least, greatest) = (extreme(Reduce::Min)?, extreme(Reduce::Max)?);
        Ok([item(least)?, item(greatest)?])
    })?;
    let outside = extremes.into_iter().find(|at| !(-(size as i64)..size as i64).contains(at));
    outside.map_or(Ok(()), |at| {
        ErrorKind::Index
            .refuse(format!("the index {at} is outside the {size} elements of dimension {axis}"))
    })
}

/// The shifts of `indices` along a dimension of this size and stride, if all are within it.
fn shifts_of_integers(
    indices: &Array,
    axis: usize,
    (size, stride): (usize, isize),
) -> Result<Array> {
    if !indices.place.is_empty() {
        check_range(indices, axis, size)?;
    }
    let shifts = indices.like(DType::I32)?;
    let inputs = [Input::Elements(indices), index(size), index(if size > 1 { stride } else { 0 })];
    Launch::new("locate", &shifts, &inputs).run(|formula, terms| {
        let (at, size) = (terms[0].cast(DType::I32), &terms[1]);
        // Whatever another thread has made of the indices since, the shifts stay within the array.
        formula.value = at.with(Op::Mod, size) * &terms[2];
    })?;
    Ok(shifts)
}

/// The shifts of the elements of `place` that `mask` picks, in row-major order.
fn shifts_of_mask(mask: &Array, place: &Strided) -> Result<Array> {
    let (device, shape, len) = (mask.device(), mask.shape(), mask.place.len());
    let flat = |dtype| Array::new(device, dtype, &[len], 0..1);
    let shaped = |flat: &Array| flat.view(Strided::dense(shape, 0..shape.len()));
    let (picks, counts) = (flat(DType::Bool)?, flat(DType::I32)?);
    shaped(&picks).assign(Input::Elements(mask))?;
    accumulate_into(&counts, &picks, Reduce::Sum, 0)?;
    let last = counts.place.clone().narrowed(0, len.saturating_sub(1)..len);
    let count: i32 = item(counts.view(last).download()?)?;
    let shifts = Array::new(device, DType::I32, &[count as usize], 0..1)?;
    if count > 0 {
        let (picks, counts, reach) = (shaped(&picks), shaped(&counts), 0..=count as isize - 1);
        let inputs = [Input::Positions(place), Input::Elements(&picks), Input::Elements(&counts)];
        let target = shifts.view(Strided::default().broadcast(shape));
        Launch { shifts: Some(&reach), ..Launch::new("compress", &target, &inputs) }.run(
            |formula, terms| {
                formula.condition = Some(terms[1].clone());
                formula.shift = Some(&terms[2] - terms[2].like(1));
            },
        )?;
    }
    Ok(shifts)
}

/// The elements that some indices pick of an array.
struct Picked {
    /// With the shape of the indices.
    shifts: Array,
    reach: Shifts,
    /// The array's first element, with that shape and then its other dimensions.
    start: Array,
}

fn check_mask(mask: &Array, place: &Strided) -> Result<()> {
    if mask.shape() == &place.shape[..] {
        return Ok(());
    }
    let [own, indexed] = [mask.shape(), &place.shape].map(spelled);
    ErrorKind::Index
        .refuse(format!("a mask of the shape {own} cannot index dimensions of the shape {indexed}"))
}

/// The dimensions that an index takes.
fn width(index: &Array) -> usize {
    if index.dtype() == DType::Bool { index.place.rank() } else { 1 }
}

/// The number of dimensions that all of `indices` take.
fn check(array: &Array, indices: &[&Array]) -> Result<usize> {
    let count = indices.iter().map(|index| width(index)).sum();
    match indices.iter().find(|index| index.dtype().is_float()) {
        Some(index) => ErrorKind::Index
            .refuse(format!("an index holds integers or bools, not {}", index.dtype())),
        None if count > array.place.rank() || indices.is_empty() => {
            ErrorKind::Index.refuse(format!("{array:?} cannot be indexed along {count} dimensions"))
        }
        None => Ok(count),
    }
}

impl Picked {
    fn new(array: &Array, indices: &[&Array]) -> Result<Self> {
        let (count, mut parts, mut axis) = (check(array, indices)?, Vec::new(), 0);
        let indexed = Strided { first: 0, ..array.place.select(0..count) };
        array.check_table(&indexed)?;
        for index in indices {
            let own = indexed.select(axis..axis + width(index));
            parts.push(match own.dimensions().next().filter(|_| index.dtype() != DType::Bool) {
                Some(dimension) => shifts_of_integers(index, axis, dimension)?,
                None => check_mask(index, &own).and_then(|()| shifts_of_mask(index, &own))?,
            });
            axis += own.rank();
        }
        let shape = common_shape(parts.iter(), ErrorKind::Index)?;
        let sum =
            |a: Array, b: &Array| compute(Elementwise::Add, &[Value::Array(&a), Value::Array(b)]);
        let shifts = parts[1..].iter().try_fold(parts[0].clone(), sum)?;
        let rest = array.place.dimensions().skip(count);
        let start = rest.fold(array.place.select([]).broadcast(&shape), |it, (size, stride)| {
            it.extended(size, stride)
        });
        Array::check_shape(&start.shape)?;
        Ok(Self { shifts, reach: indexed.reach(), start: array.view(start) })
    }

    /// An array with the shape of the indices, so that it broadcasts to the picked elements.
    fn spread(&self, array: &Array) -> Array {
        widened(array, self.start.place.rank())
    }

    /// Whether each index is the last of those that pick its element.
    ///
    /// A table learns the number of that last one bit by bit, from the top: whoever agrees with it
    /// so far and has the next bit stores that. All who store at once store the same.
    fn lasts(&self) -> Result<Array> {
        let Self { shifts, reach, .. } = self;
        let (shape, numbers) =
            (shifts.shape(), Strided::dense(shifts.shape(), 0..shifts.place.rank()));
        shifts.check_table(&numbers)?;
        let table = Array::new(shifts.device(), DType::I32, &[reach.clone().count()], 0..1)?;
        let table = table.view(Strided::default().moved(-reach.start()).broadcast(shape));
        let scatter =
            |name, inputs| Launch { shifts: Some(reach), ..Launch::new(name, &table, inputs) };
        let inputs = [index(0), Input::Elements(shifts)];
        scatter("put", &inputs).run(|formula, terms| formula.shift = Some(terms[1].clone()))?;

        let inputs = |bit: u32| {
            [
                Input::Positions(&numbers),
                Input::Elements(shifts),
                Input::Table(&table, reach),
                index(bit),
            ]
        };
        for bit in (0..numbers.len().next_power_of_two().ilog2()).rev() {
            let inputs = inputs(bit);
            Launch { shifts: Some(reach), ..Launch::new("outbid", &table, &inputs) }.run(
                |formula, terms| {
                    let [own, best] = [terms[0].clone(), terms[2].shifted(&terms[1])]
                        .map(|it| it.whole(Whole::ShiftRight, &terms[3]));
                    formula.condition = Some(own.eq(&best.whole(Whole::Or, &best.like(1))));
                    formula.value = own.whole(Whole::ShiftLeft, &terms[3]);
                    formula.shift = Some(terms[1].clone());
                },
            )?;
        }
        let lasts = shifts.like(DType::Bool)?;
        Launch::new("is_last", &lasts, &inputs(0)[..3])
            .run(|formula, terms| formula.value = terms[0].eq(&terms[2].shifted(&terms[1])))?;
        Ok(lasts)
    }
}

/// With dimensions of size 1 after its own, up to `rank`.
fn widened(array: &Array, rank: usize) -> Array {
    array
        .view((array.place.rank()..rank).fold(array.place.clone(), |place, _| place.extended(1, 0)))
}

/// `indices` are for the leading dimensions, which the shape that they broadcast to replaces.
pub(crate) fn take(array: &Array, indices: &[&Array]) -> Result<Array> {
    let picked @ Picked { shifts, reach, start } = &Picked::new(array, indices)?;
    let (result, shifts) = (start.like(array.dtype())?, picked.spread(shifts));
    Launch::new("take", &result, &[Input::Table(start, reach), Input::Elements(&shifts)])
        .run(|formula, terms| formula.value = terms[0].shifted(&terms[1]))?;
    Ok(result)
}

/// Assigns to what [`take`] would give. Of several values for one element, the last stays.
pub(crate) fn put(array: &Array, indices: &[&Array], value: Value) -> Result<()> {
    array.check_writable()?;
    let (dtype, count) = (array.dtype(), check(array, indices)?);
    let (rest, given) = (&array.shape()[count..], value.array());
    // Then it does not matter which index comes last, nor how many there are.
    let is_uniform = given.is_none_or(|given| given.fitted(rest).is_ok());
    let is_one_mask = matches!(indices, [mask] if mask.dtype() == DType::Bool);
    if is_one_mask && is_uniform {
        return put_where(array, indices[0], value, rest);
    }
    let picked @ Picked { shifts, reach, start } = &Picked::new(array, indices)?;
    let given = given.map(|it| it.fitted(start.shape()).map(|place| it.view(place))).transpose()?;
    let is_distinct = is_uniform || is_one_mask || start.place.is_empty();
    let lasts = (!is_distinct).then(|| picked.lasts().map(|it| picked.spread(&it))).transpose()?;
    let shifts = picked.spread(shifts);
    let mut inputs =
        vec![given.as_ref().map_or(value, Value::Array).input(dtype)?, Input::Elements(&shifts)];
    inputs.extend(lasts.as_ref().map(Input::Elements));
    Launch { shifts: Some(reach), ..Launch::new("put", start, &inputs) }.run(|formula, terms| {
        (formula.shift, formula.condition) = (Some(terms[1].clone()), terms.get(2).cloned());
    })
}

/// `value` broadcasts to `rest`, the dimensions after those of `mask`.
fn put_where(array: &Array, mask: &Array, value: Value, rest: &[usize]) -> Result<()> {
    check_mask(mask, &array.place.select(0..mask.place.rank()))?;
    let given =
        value.array().map(|it| it.view(it.fitted(rest)?).copy(array.dtype())).transpose()?;
    let value = match value.input(array.dtype())? {
        Input::Scalar(converted) => Value::Typed(converted),
        _ => given.as_ref().map_or(value, Value::Array),
    };
    let mask = widened(mask, array.place.rank());
    compute_into(array, Elementwise::Where, &[Value::Array(&mask), value, Value::Array(array)])
}
