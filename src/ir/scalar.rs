//! Element types and single values.

use std::fmt;

/// The type of a field's elements or of a scalar.
///
/// The order is GTScript's order of promotion: two operands convert to the greater type.
///
/// ```
/// use gridwind::DType;
/// assert_eq!(DType::I64.max(DType::F32), DType::F32);
/// assert_eq!(DType::F32.to_string(), "float32");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DType {
    /// `bool`
    Bool,
    /// `np.int8`
    I8,
    /// `np.int16`
    I16,
    /// `np.int32`
    I32,
    /// `np.int64`
    I64,
    /// `np.float32`
    F32,
    /// `np.float64`
    F64,
}

impl DType {
    /// The bytes of one element on the host.
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        self >= Self::F32
    }

    pub(crate) fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }

    /// The value of this integer type that is nearest to `value`.
    pub(crate) fn saturate(self, value: i64) -> i64 {
        let unused = 64 - 8 * self.size();
        value.clamp(i64::MIN >> unused, i64::MAX >> unused)
    }

    /// The type that holds an element in a storage: shaders cannot address less than 32 bits.
    pub(crate) fn widened(self) -> Self {
        self.max(Self::I32)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Bool => "bool",
            Self::I8 => "int8",
            Self::I16 => "int16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::F32 => "float32",
            Self::F64 => "float64",
        })
    }
}

/// One value of any [`DType`]. Two scalars are equal if they have the same type and bits.
///
/// ```
/// use gridwind::{DType, Scalar};
/// assert_eq!(Scalar::from(0.5_f32).dtype(), DType::F32);
/// assert_eq!(Scalar::from(true).to_string(), "True");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Scalar {
    dtype: DType,
    /// An integer sign-extended to 64 bits, or a float widened to `f64`.
    bits: u64,
}

impl Scalar {
    /// The type of the value.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// `value` converted to `dtype`; narrower integers wrap.
    pub(crate) fn from_integer(value: i64, dtype: DType) -> Self {
        let bits = match dtype {
            DType::Bool => u64::from(value != 0),
            DType::I8 => value as i8 as u64,
            DType::I16 => value as i16 as u64,
            DType::I32 => value as i32 as u64,
            DType::I64 => value as u64,
            DType::F32 => f64::from(value as f32).to_bits(),
            DType::F64 => (value as f64).to_bits(),
        };
        Self { dtype, bits }
    }

    /// `value` converted to `dtype`; integers truncate and saturate, and take NaN as 0.
    pub(crate) fn from_float(value: f64, dtype: DType) -> Self {
        match dtype {
            DType::F64 => Self { dtype, bits: value.to_bits() },
            DType::F32 => Self { dtype, bits: f64::from(value as f32).to_bits() },
            DType::Bool => Self::from(value != 0.0),
            _ => Self::from_integer(dtype.saturate(value as i64), dtype),
        }
    }

    pub(crate) fn zero(dtype: DType) -> Self {
        Self { dtype, bits: 0 }
    }

    pub(crate) fn integer(self) -> i64 {
        if self.dtype.is_float() { self.float() as i64 } else { self.bits as i64 }
    }

    pub(crate) fn float(self) -> f64 {
        if self.dtype.is_float() { f64::from_bits(self.bits) } else { self.bits as i64 as f64 }
    }

    pub(crate) fn is_true(self) -> bool {
        self.float() != 0.0
    }

    pub(crate) fn cast(self, dtype: DType) -> Self {
        if self.dtype.is_float() {
            Self::from_float(self.float(), dtype)
        } else {
            Self::from_integer(self.integer(), dtype)
        }
    }

    /// The value as a parameter of type `dtype`, which takes any number if it is a float, an
    /// integer in its range if it is an integer, and only a bool if it is a bool.
    pub(crate) fn passed_as(self, dtype: DType) -> Option<Self> {
        if self.dtype == dtype {
            return Some(self);
        }
        let converted = self.cast(dtype);
        let fits = match dtype {
            DType::Bool => false,
            DType::F32 | DType::F64 => {
                self.dtype != DType::Bool
                    && converted.float().is_finite() == self.float().is_finite()
            }
            _ => self.dtype.is_integer() && converted.bits == self.bits,
        };
        fits.then_some(converted)
    }

    /// The bits of the [widened](DType::widened) value, in the low end of the word.
    pub(crate) fn device_bits(self) -> u64 {
        match self.dtype.widened() {
            DType::F32 => u64::from((self.float() as f32).to_bits()),
            DType::I32 => u64::from(self.bits as u32),
            _ => self.bits,
        }
    }

    pub(crate) fn from_device_bits(bits: u64, dtype: DType) -> Self {
        match dtype {
            DType::F64 => Self { dtype, bits },
            DType::F32 => f32::from_bits(bits as u32).into(),
            _ => Self::from_integer(bits as i64, dtype),
        }
    }
}

macro_rules! scalar_from {
    ($($host:ty => $make:ident $dtype:ident),*) => {$(
        impl From<$host> for Scalar {
            fn from(value: $host) -> Self {
                Self::$make(value.into(), DType::$dtype)
            }
        }
    )*};
}

scalar_from! {
    bool => from_integer Bool, i8 => from_integer I8, i16 => from_integer I16,
    i32 => from_integer I32, i64 => from_integer I64, f32 => from_float F32, f64 => from_float F64
}

/// As Python writes it.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dtype {
            DType::Bool => f.write_str(if self.is_true() { "True" } else { "False" }),
            DType::F32 => write!(f, "{:?}", self.float() as f32),
            DType::F64 => write!(f, "{:?}", self.float()),
            _ => write!(f, "{}", self.integer()),
        }
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({self})", self.dtype)
    }
}
