//! `gridwind selftest`

use std::time::Instant;

use gridwind::ndarray::{ArrayD, Dimension, IxDyn};
use gridwind::{Args, Axis, Compiler, DType, Device, FieldInfo, Precision, Stencil, Storage};

use crate::failure::{Failure, Result};
use crate::npy::with_type;
use crate::streams::print;

const SOURCE: &str = include_str!("selftest.py");
/// Odd, and wider than a workgroup's worth of rows.
const DOMAIN: [usize; 3] = [67, 45, 9];
const HALO: usize = 2;
/// Each comes with both signs. The large ones are beyond one integer type after another.
const SPECIAL_VALUES: [f64; 10] =
    [0.0, 1.0, f64::INFINITY, f64::NAN, 49.0, 300.5, 40_000.0, 2_147_483_648.0, 1e10, 1e19];

/// An element type of the test's fields.
trait Sample: gridwind::Element + PartialEq + std::fmt::Debug {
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

fn filled<T: Sample>(device: &Device, field: &FieldInfo, seed: u64) -> gridwind::Result<Storage> {
    let [i, j, k] = DOMAIN;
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
    device.storage(shape).dims(dims).from_array(&values)
}

/// The fields after one call on `device`.
fn run(stencil: &Stencil, device: &Device) -> gridwind::Result<Vec<Storage>> {
    let mut storages = Vec::new();
    for (field, seed) in stencil.fields().iter().zip(1..) {
        storages.push(with_type!(field.dtype, T => filled::<T>(device, field, seed))?);
    }
    let mut args = Args::new().origin([HALO, HALO, 0]).domain(DOMAIN);
    for (field, storage) in stencil.fields().iter().zip(&storages) {
        args = args.with(&field.name, storage);
    }
    stencil.call(args)?;
    Ok(storages)
}

fn difference<T: Sample>(
    got: &Storage,
    expected: &Storage,
    exactly: bool,
) -> gridwind::Result<Option<String>> {
    let (got, expected) = (got.to_array::<T, IxDyn>()?, expected.to_array::<T, IxDyn>()?);
    let mut wrong = got.indexed_iter().filter(|(at, got)| !got.agrees_with(expected[at], exactly));
    Ok(wrong.next().map(|(at, got)| {
        let (count, expected, at) = (1 + wrong.count(), expected[&at], at.slice());
        format!("differs at {count} points; at {at:?} it is {got:?}, not {expected:?}")
    }))
}

/// What differs between `device` and the reference backend, if anything.
fn compare(stencil: &Stencil, device: &Device) -> gridwind::Result<Option<String>> {
    let (got, expected) = (run(stencil, device)?, run(stencil, &Device::reference())?);
    let exactly = stencil.name().starts_with("strict");
    for (field, (got, expected)) in stencil.fields().iter().zip(got.iter().zip(&expected)) {
        if let Some(difference) =
            with_type!(field.dtype, T => difference::<T>(got, expected, exactly))?
        {
            return Ok(Some(format!("`{}` {difference}", field.name)));
        }
    }
    Ok(None)
}

/// Whether halving the smallest normal number gives a subnormal one, and doubling brings it back.
fn keeps_subnormals(device: &Device, compiler: &Compiler) -> gridwind::Result<bool> {
    let stencil = compiler.compile_source(SOURCE, "_subnormals")?;
    let kept = device.storage([1, 1, 1]).zeros::<bool>()?;
    stencil.call(Args::new().with("kept", &kept))?;
    Ok(kept.to_array::<bool, IxDyn>()?.iter().all(|&kept| kept))
}

pub fn selftest(backend: &str) -> Result {
    let device = Device::named(backend)?;
    print(format!("gridwind {} on {}\n", env!("CARGO_PKG_VERSION"), std::env::consts::OS))?;
    if let Some(gridwind::Adapter { name, backend, driver, native_f64, .. }) = device.adapter() {
        let float64 = if native_f64 { "native" } else { "emulated" };
        print(format!("{name}, {backend}, {driver}; float64 is {float64}\n\n"))?;
    } else {
        print(format!("{device}, {}\n\n", std::env::consts::ARCH))?;
    }
    // A stencil is a definition without a decorator.
    let names = SOURCE.split("\n\n\ndef ").skip(1).filter_map(|rest| rest.split('(').next());
    let names = names.filter(|name| !name.starts_with('_'));
    let (mut passed, mut failed) = (0, 0);
    for (dtype, precision) in [(DType::F32, Precision::Single), (DType::F64, Precision::Double)] {
        let compiler = Compiler::new().define("Real", dtype).literal_precision(precision);
        for name in names.clone() {
            let start = Instant::now();
            let stencil = compiler.compile_source(SOURCE, name);
            let outcome = stencil.and_then(|stencil| compare(&stencil, &device));
            let verdict = match outcome.unwrap_or_else(|error| Some(error.to_string())) {
                None => {
                    passed += 1;
                    "ok".to_owned()
                }
                Some(fault) => {
                    failed += 1;
                    format!("FAILED: {fault}")
                }
            };
            let seconds = start.elapsed().as_secs_f64();
            print(format!("{name:24}{dtype:9}{seconds:6.2} s  {verdict}\n"))?;
        }
        // Either is allowed.
        let subnormals =
            if keeps_subnormals(&device, &compiler)? { "kept" } else { "flushed to 0" };
        print(format!("{:24}{dtype:9}{:10}{subnormals}\n", "subnormal numbers", ""))?;
    }
    print(format!("\n{passed} passed, {failed} failed\n"))?;
    if failed > 0 {
        let request = "please send the report above to the project";
        return Err(Failure::new(format!("this device gives wrong results; {request}")));
    }
    Ok(())
}
