//! The Rust types of elements.

use crate::ir::{DType, Scalar};

/// `bool`, `i8`, `i16`, `i32`, `i64`, `f32` or `f64`. No other crate can implement it.
pub trait Element: Copy + Default + Into<Scalar> + Send + Sync + 'static + sealed::Stored {
    /// The type as a value.
    const DTYPE: DType;
}

impl Scalar {
    /// The value, if its type is `T`.
    ///
    /// ```
    /// use gridwind::Scalar;
    /// assert_eq!(Scalar::from(-3_i8).get::<i8>(), Some(-3));
    /// assert_eq!(Scalar::from(0.1_f32).get::<f32>(), Some(0.1));
    /// assert_eq!(Scalar::from(0.1_f32).get::<f64>(), None);
    /// ```
    pub fn get<T: Element>(self) -> Option<T> {
        let bytes = &self.device_bits().to_le_bytes()[..size_of::<T::Wide>()];
        (self.dtype() == T::DTYPE).then(|| T::narrow(bytemuck::pod_read_unaligned(bytes)))
    }
}

mod sealed {
    pub trait Stored {
        /// The type that a storage holds.
        type Wide: bytemuck::Pod;

        fn widen(self) -> Self::Wide;
        fn narrow(wide: Self::Wide) -> Self;
    }
}

macro_rules! elements {
    ($($host:ty: $dtype:ident as $wide:ty = $narrow:expr;)*) => {$(
        impl Element for $host {
            const DTYPE: DType = DType::$dtype;
        }

        impl sealed::Stored for $host {
            type Wide = $wide;

            fn widen(self) -> $wide {
                self.into()
            }

            fn narrow(wide: $wide) -> Self {
                $narrow(wide)
            }
        }
    )*};
}

elements! {
    bool: Bool as i32 = |wide| wide != 0;
    i8: I8 as i32 = |wide| wide as i8;
    i16: I16 as i32 = |wide| wide as i16;
    i32: I32 as i32 = std::convert::identity;
    i64: I64 as i64 = std::convert::identity;
    f32: F32 as f32 = std::convert::identity;
    f64: F64 as f64 = std::convert::identity;
}
