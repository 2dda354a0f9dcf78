//! The values of an expression along a strip of points.

use crate::ir::{DType, Op, Scalar};

/// Bools and integers of every width are held as `i64`.
#[derive(Clone)]
pub(super) enum Row {
    Integers(Vec<i64>),
    Singles(Vec<f32>),
    Doubles(Vec<f64>),
}

use Row::*;

impl Row {
    pub fn filled(value: Scalar, len: usize) -> Self {
        match value.dtype() {
            DType::F64 => Doubles(vec![value.float(); len]),
            DType::F32 => Singles(vec![value.float() as f32; len]),
            _ => Integers(vec![value.integer(); len]),
        }
    }

    pub fn integers(&self) -> &[i64] {
        match self {
            Integers(values) => values,
            _ => unreachable!("the front end checks the types of indices and conditions"),
        }
    }

    pub fn truths(&self) -> impl Iterator<Item = bool> {
        self.integers().iter().map(|&value| value != 0)
    }

    /// From the [bits](Scalar::device_bits) of each value.
    pub fn from_bits(bits: impl Iterator<Item = u64>, dtype: DType) -> Self {
        match dtype.widened() {
            DType::F64 => Doubles(bits.map(f64::from_bits).collect()),
            DType::F32 => Singles(bits.map(|bits| f32::from_bits(bits as u32)).collect()),
            wide => wrapped(bits.map(|bits| bits as i64).collect(), wide),
        }
    }

    /// Those of a 32-bit value are the low ones.
    pub fn into_bits(self) -> Vec<u64> {
        match self {
            Integers(values) => values.into_iter().map(|n| n as u64).collect(),
            Singles(values) => values.into_iter().map(|x| x.to_bits().into()).collect(),
            Doubles(values) => values.into_iter().map(f64::to_bits).collect(),
        }
    }

    fn cast(self, dtype: DType) -> Self {
        macro_rules! convert {
            ($values:expr) => {
                match dtype {
                    DType::F64 => Doubles($values.into_iter().map(|x| x as f64).collect()),
                    DType::F32 => Singles($values.into_iter().map(|x| x as f32).collect()),
                    DType::Bool => {
                        Integers($values.into_iter().map(|x| i64::from(x as f64 != 0.0)).collect())
                    }
                    _ => Integers($values.into_iter().map(|x| dtype.saturate(x as i64)).collect()),
                }
            };
        }
        match self {
            Integers(values) if dtype.is_integer() => wrapped(values, dtype),
            Integers(values) => convert!(values),
            Singles(values) => convert!(values),
            Doubles(values) => convert!(values),
        }
    }
}

fn wrapped(mut values: Vec<i64>, dtype: DType) -> Row {
    let unused = 64 - 8 * dtype.size();
    values.iter_mut().for_each(|value| *value = *value << unused >> unused);
    Integers(values)
}

/// `a = f(a, b)` at each point; `b` is missing if there is one operand.
#[inline(always)]
fn update<T: Copy>(mut a: Vec<T>, b: Option<&[T]>, f: impl Fn(T, T) -> T) -> Vec<T> {
    match b {
        Some(b) => a.iter_mut().zip(b).for_each(|(a, &b)| *a = f(*a, b)),
        None => a.iter_mut().for_each(|a| *a = f(*a, *a)),
    }
    a
}

/// The common operations get a loop each, which the compiler vectorises.
#[inline(always)]
fn on_floats<T>(op: Op, a: Vec<T>, b: Option<&[T]>, narrow: impl Fn(f64) -> T) -> Vec<T>
where
    T: ndarray::NdFloat + Into<f64>,
{
    match op {
        Op::Add => update(a, b, |a, b| a + b),
        Op::Sub => update(a, b, |a, b| a - b),
        Op::Mul => update(a, b, |a, b| a * b),
        Op::Div => update(a, b, |a, b| a / b),
        Op::Neg => update(a, b, |a, _| -a),
        Op::Abs => update(a, b, |a, _| a.abs()),
        Op::Min => update(a, b, |a, b| if a < b || a.is_nan() { a } else { b }),
        Op::Max => update(a, b, |a, b| if a > b || a.is_nan() { a } else { b }),
        _ => update(a, b, |a, b| narrow(op.on_floats(a.into(), b.into()))),
    }
}

fn compare<T: PartialOrd>(op: Op, a: &[T], b: &[T]) -> Row {
    let pairs = a.iter().zip(b);
    Integers(match op {
        Op::Less => pairs.map(|(a, b)| (a < b).into()).collect(),
        Op::LessEqual => pairs.map(|(a, b)| (a <= b).into()).collect(),
        Op::Equal => pairs.map(|(a, b)| (a == b).into()).collect(),
        _ => pairs.map(|(a, b)| (a != b).into()).collect(),
    })
}

fn select<T: Copy>(condition: &Row, mut a: Vec<T>, b: &[T]) -> Vec<T> {
    for ((a, &b), holds) in a.iter_mut().zip(b).zip(condition.truths()) {
        *a = if holds { *a } else { b };
    }
    a
}

pub(super) fn apply(op: Op, dtype: DType, mut operands: impl Iterator<Item = Row>) -> Row {
    let condition = (op == Op::Select).then(|| operands.next()).flatten();
    let (a, b) = (operands.next().expect("an operation has an operand"), operands.next());
    match (op, a, b, condition) {
        (_, Integers(a), Some(Integers(b)), Some(condition)) => Integers(select(&condition, a, &b)),
        (_, Singles(a), Some(Singles(b)), Some(condition)) => Singles(select(&condition, a, &b)),
        (_, Doubles(a), Some(Doubles(b)), Some(condition)) => Doubles(select(&condition, a, &b)),
        (Op::Cast, a, ..) => a.cast(dtype),
        (Op::Reinterpret, a, ..) => Row::from_bits(a.into_bits().into_iter(), dtype),
        (Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual, a, Some(b), _) => match (a, b) {
            (Singles(a), Singles(b)) => compare(op, &a, &b),
            (Doubles(a), Doubles(b)) => compare(op, &a, &b),
            (a, b) => compare(op, a.integers(), b.integers()),
        },
        (Op::IsNan | Op::IsInf | Op::IsFinite, a, ..) => match a.cast(DType::F64) {
            Doubles(a) => {
                Integers(a.iter().map(|&x| op.fold(&[x.into()], dtype).integer()).collect())
            }
            other => other,
        },
        (_, Integers(a), b, _) => {
            let b = b.as_ref().map(Row::integers);
            match op {
                Op::Not => Integers(update(a, b, |a, _| a ^ 1)),
                Op::And => Integers(update(a, b, |a, b| a & b)),
                Op::Or => Integers(update(a, b, |a, b| a | b)),
                _ => wrapped(update(a, b, |a, b| op.on_integers(a, b)), dtype),
            }
        }
        // An integer exponent must keep its parity, which an `f32` would lose.
        (_, a, Some(exponent @ Integers(_)), _) => apply(
            op,
            DType::F64,
            [a, exponent].into_iter().map(|x| x.cast(DType::F64)).collect::<Vec<_>>().into_iter(),
        )
        .cast(dtype),
        (_, Singles(a), Some(Singles(b)), _) => Singles(on_floats(op, a, Some(&b), |x| x as f32)),
        (_, Singles(a), ..) => Singles(on_floats(op, a, None, |x| x as f32)),
        (_, Doubles(a), Some(Doubles(b)), _) => Doubles(on_floats(op, a, Some(&b), |x| x)),
        (_, Doubles(a), ..) => Doubles(on_floats(op, a, None, |x| x)),
    }
}
