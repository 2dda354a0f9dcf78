//! The fields that the stencils start with.

use gridwind::ndarray::ArrayD;
use gridwind::{Args, Axis, Device, FieldInfo, Stencil, Storage};

use crate::data::array::with_type;

const HALO: usize = 2;
/// Each comes with both signs. The large ones are beyond one integer type after another.
const SPECIAL_VALUES: [f64; 10] =
    [0.0, 1.0, f64::INFINITY, f64::NAN, 49.0, 300.5, 40_000.0, 2_147_483_648.0, 1e10, 1e19];

/// An element type of the test's fields.
pub trait Sample: gridwind::Element + PartialEq + std::fmt::Debug {
    /// A value for the field `name`.
    fn from_bits(bits: u64, name: &str) -> Self;

    fn agrees_with(self, expected: Self, _exactly: bool) -> bool {
        self == expected
    }
}

macro_rules! integer_samples {
    ($($integer:ty),*) => {$(
        impl Sample for $integer {
            fn from_bits(bits: u64, _: &str) -> Self {
                (bits ^ bits >> 32) as Self
            }
        }
    )*};
}

macro_rules! float_samples {
    ($($float:ty),*) => {$(
        impl Sample for $float {
            fn from_bits(bits: u64, name: &str) -> Self {
                let fraction = (bits >> 11) as f64 / (1_u64 << 53) as f64;
                let choice = (bits.wrapping_mul(bits >> 32) >> 32) as usize;
                let sign = if choice % 2 == 0 { 1.0 } else { -1.0 };
                let value = match SPECIAL_VALUES.get(choice / 2 % 16) {
                    Some(value) if name.starts_with("special") => sign * value,
                    _ if name.starts_with("wide") => {
                        sign * (1.0 + fraction) * 2_f64.powi((choice / 2 % 64) as i32 - 32)
                    }
                    _ => 0.5 + fraction,
                };
                value as Self
            }

            fn agrees_with(self, expected: Self, exactly: bool) -> bool {
                let tolerance = 32.0 * Self::EPSILON * expected.abs().max(1.0);
                match expected.is_finite() && !exactly {
                    true => (self - expected).abs() <= tolerance,
                    false => self.to_bits() == expected.to_bits() || self.is_nan() && expected.is_nan(),
                }
            }
        }
    )*};
}

integer_samples!(i8, i16, i32, i64);
float_samples!(f32, f64);

impl Sample for bool {
    fn from_bits(bits: u64, _: &str) -> Self {
        bits >> 63 == 1
    }
}

fn filled<T: Sample>(
    device: &Device,
    field: &FieldInfo,
    [i, j, k]: [usize; 3],
    seed: u64,
) -> gridwind::Result<Storage> {
    let sizes = [(Axis::I, i + 2 * HALO), (Axis::J, j + 2 * HALO), (Axis::K, k)];
    let sizes = sizes.into_iter().filter(|(axis, _)| field.axes.contains(axis));
    let data = field.data_shape.iter().enumerate().map(|(n, &size)| (Axis::Data(n), size));
    let (dims, shape): (Vec<_>, Vec<_>) = sizes.chain(data).unzip();
    let mut state = seed;
    let values = ArrayD::from_shape_simple_fn(shape.as_slice(), || {
        // Knuth's linear congruential generator.
        state = state.wrapping_mul(6_364_136_223_846_793_005);
        state = state.wrapping_add(1_442_695_040_888_963_407);
        T::from_bits(state, &field.name)
    });
    let origin = field.axes.iter().map(|&axis| if axis == Axis::K { 0 } else { HALO });
    device.storage(shape).dims(dims).origin(Vec::from_iter(origin)).from_array(&values)
}

/// One for each field of `stencil`.
pub fn fields(
    stencil: &Stencil,
    device: &Device,
    domain: [usize; 3],
) -> gridwind::Result<Vec<Storage>> {
    let field = |(field, seed): (&FieldInfo, _)| with_type!(field.dtype, T => filled::<T>(device, field, domain, seed));
    stencil.fields().iter().zip(1..).map(field).collect()
}

pub fn args<'a>(
    stencil: &'a Stencil,
    fields: &'a [Storage],
    domain: [usize; 3],
) -> Args<Vec<(&'a str, gridwind::Arg<'a>)>> {
    let named = stencil.fields().iter().zip(fields);
    named.fold(Args::new().domain(domain), |args, (field, storage)| args.with(&field.name, storage))
}
