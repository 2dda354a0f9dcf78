//! An array of numbers on its way between a file and a storage.

use gridwind::ndarray::{ArrayD, ArrayViewD, ArrayViewMutD, ShapeBuilder};
use gridwind::{DType, Element};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// The type of an element. Files have more of them than stencils do.
#[derive(Clone, Copy, PartialEq)]
pub struct Number {
    pub kind: Kind,
    /// In bytes.
    pub size: usize,
}

const DTYPES: [(DType, Number); 7] = [
    (DType::Bool, Number::new(Kind::Bool, 1)),
    (DType::I8, Number::new(Kind::Signed, 1)),
    (DType::I16, Number::new(Kind::Signed, 2)),
    (DType::I32, Number::new(Kind::Signed, 4)),
    (DType::I64, Number::new(Kind::Signed, 8)),
    (DType::F32, Number::new(Kind::Float, 4)),
    (DType::F64, Number::new(Kind::Float, 8)),
];

impl Number {
    pub const fn new(kind: Kind, size: usize) -> Self {
        Self { kind, size }
    }

    pub fn of(dtype: DType) -> Self {
        let known = DTYPES.iter().find(|(known, _)| *known == dtype);
        known.expect("the command line is built with the library, and knows its types").1
    }

    /// `None` if stencils have no such type.
    pub fn dtype(self) -> Option<DType> {
        DTYPES.iter().find(|(_, number)| *number == self).map(|(dtype, _)| *dtype)
    }

    /// The bytes of an array, if ndarray can address it. That limits empty arrays too.
    pub fn bytes_for(self, shape: &[usize]) -> Option<usize> {
        let bound = shape.iter().try_fold(self.size, |bytes, &n| bytes.checked_mul(n.max(1)))?;
        isize::try_from(bound).ok()?;
        Some(if shape.contains(&0) { 0 } else { bound })
    }

    /// Turns elements into the other byte order.
    pub fn swap_bytes(self, bytes: &mut [u8]) {
        bytes.chunks_exact_mut(self.size).for_each(<[u8]>::reverse);
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bits = self.size.saturating_mul(8);
        match self.kind {
            Kind::Bool => write!(f, "bool"),
            Kind::Signed => write!(f, "int{bits}"),
            Kind::Unsigned => write!(f, "uint{bits}"),
            Kind::Float => write!(f, "float{bits}"),
        }
    }
}

/// An element type with its bytes in a file.
pub trait Encoded: Element {
    fn decode(bytes: &[u8]) -> Self;
    fn encode(self, bytes: &mut Vec<u8>);
}

impl Encoded for bool {
    fn decode(bytes: &[u8]) -> Self {
        bytes[0] != 0
    }

    fn encode(self, bytes: &mut Vec<u8>) {
        bytes.push(self.into());
    }
}

macro_rules! impl_encoded {
    ($($number:ty),*) => {$(
        impl Encoded for $number {
            fn decode(bytes: &[u8]) -> Self {
                bytemuck::pod_read_unaligned(bytes)
            }

            fn encode(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_ne_bytes());
            }
        }
    )*};
}

impl_encoded!(i8, i16, i32, i64, f32, f64);

/// Evaluates `$body` with `$T` as the Rust type of `$dtype`.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::data::array::with_type!(
            $dtype, $T => $body; Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, F32 f32, F64 f64
        )
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $(gridwind::DType::$variant => {
                type $T = $type;
                $body
            })*
            other => unreachable!("the command line is built with the library, and knows {other}"),
        }
    };
}
pub(crate) use with_type;

pub struct Array {
    pub number: Number,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
    /// In native byte order, and as many as the shape needs.
    pub bytes: Vec<u8>,
}

impl Array {
    /// In C's order.
    pub fn new(number: Number, shape: Vec<usize>, bytes: Vec<u8>) -> Self {
        Self { number, shape, fortran_order: false, bytes }
    }

    pub fn from_ndarray<T: Encoded>(array: &ArrayD<T>) -> Self {
        let mut bytes = Vec::with_capacity(array.len() * size_of::<T>());
        array.iter().for_each(|element| element.encode(&mut bytes));
        Self::new(Number::of(T::DTYPE), array.shape().to_vec(), bytes)
    }

    /// `T` must be its type.
    pub fn to_ndarray<T: Encoded>(&self) -> ArrayD<T> {
        let elements = self.bytes.chunks_exact(size_of::<T>()).map(T::decode).collect();
        ArrayD::from_shape_vec(self.shape.as_slice().set_f(self.fortran_order), elements)
            .expect("the bytes fit the shape")
    }

    /// The array in C's order whose axis `n` is the axis `order[n]` of this one. Elements must
    /// have 1, 2, 4 or 8 bytes.
    pub fn transposed(self, order: &[usize]) -> Self {
        let shape: Vec<_> = order.iter().map(|&axis| self.shape[axis]).collect();
        let long_axes = order.iter().filter(|&&axis| self.shape[axis] > 1);
        let bytes = match self.number.size {
            _ if !self.fortran_order && long_axes.is_sorted() => self.bytes,
            1 => self.gather::<1>(order),
            2 => self.gather::<2>(order),
            4 => self.gather::<4>(order),
            _ => self.gather::<8>(order),
        };
        Self::new(self.number, shape, bytes)
    }

    fn gather<const SIZE: usize>(&self, order: &[usize]) -> Vec<u8> {
        let shape = self.shape.as_slice().set_f(self.fortran_order);
        let from = ArrayViewD::from_shape(shape, self.bytes.as_chunks::<SIZE>().0);
        let from = from.expect("the bytes fit the shape").permuted_axes(order);
        let mut bytes = vec![0; self.bytes.len()];
        let to = ArrayViewMutD::from_shape(from.shape(), bytes.as_chunks_mut().0);
        to.expect("it has as many elements").assign(&from);
        bytes
    }
}
