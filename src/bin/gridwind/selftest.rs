//! `gridwind selftest`

use std::time::Instant;

use gridwind::ndarray::{ArrayD, Dimension, IxDyn};
use gridwind::{Args, Axis, Compiler, DType, Device, FieldInfo, Precision, Stencil, Storage};

use crate::npy::with_type;
use crate::{Failure, Result, print};

const SOURCE: &str = include_str!("selftest.py");
/// Odd, and wider than a workgroup's worth of rows.
const DOMAIN: [usize; 3] = [67, 45, 9];
const HALO: usize = 2;

/// An element type of the test's fields.
trait Sample: gridwind::Element + PartialEq + std::fmt::Debug {
    fn from_bits(bits: u64, special: bool) -> Self;

    fn agrees_with(self, expected: Self) -> bool {
        self == expected
    }
}

macro_rules! integer_samples {
    ($($integer:ty),*) => {$(
        impl Sample for $integer {
            fn from_bits(bits: u64, _: bool) -> Self {
                (bits ^ bits >> 32) as Self
            }
        }
    )*};
}

macro_rules! float_samples {
    ($($float:ty),*) => {$(
        impl Sample for $float {
            fn from_bits(bits: u64, special: bool) -> Self {
                let specials = [0.0, 1.0, -1.0, Self::INFINITY, Self::NEG_INFINITY, Self::NAN];
                let fraction = (bits >> 11) as f64 / (1_u64 << 53) as f64;
                match specials.get((bits >> 40) as usize % 8) {
                    Some(&value) if special => value,
                    _ => 0.5 + fraction as Self,
                }
            }

            fn agrees_with(self, expected: Self) -> bool {
                let tolerance = 32.0 * Self::EPSILON * expected.abs().max(1.0);
                match expected.is_finite() {
                    true => (self - expected).abs() <= tolerance,
                    false => self == expected || self.is_nan() && expected.is_nan(),
                }
            }
        }
    )*};
}

integer_samples!(i8, i16, i32, i64);
float_samples!(f32, f64);

impl Sample for bool {
    fn from_bits(bits: u64, _: bool) -> Self {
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
        T::from_bits(state, field.name.starts_with("special"))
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

fn difference<T: Sample>(got: &Storage, expected: &Storage) -> gridwind::Result<Option<String>> {
    let (got, expected) = (got.to_array::<T, IxDyn>()?, expected.to_array::<T, IxDyn>()?);
    let mut wrong = got.indexed_iter().filter(|(at, got)| !got.agrees_with(expected[at]));
    Ok(wrong.next().map(|(at, got)| {
        let (count, expected, at) = (1 + wrong.count(), expected[&at], at.slice());
        format!("differs at {count} points; at {at:?} it is {got:?}, not {expected:?}")
    }))
}

/// What differs between the GPU and the reference backend, if anything.
fn compare(stencil: &Stencil, gpu: &Device) -> gridwind::Result<Option<String>> {
    let (got, expected) = (run(stencil, gpu)?, run(stencil, &Device::reference())?);
    for (field, (got, expected)) in stencil.fields().iter().zip(got.iter().zip(&expected)) {
        if let Some(difference) = with_type!(field.dtype, T => difference::<T>(got, expected))? {
            return Ok(Some(format!("`{}` {difference}", field.name)));
        }
    }
    Ok(None)
}

pub fn selftest() -> Result {
    let gpu = Device::gpu()?;
    print(format!("gridwind {} on {}\n", env!("CARGO_PKG_VERSION"), std::env::consts::OS))?;
    if let Some(gridwind::Adapter { name, backend, driver, native_f64, .. }) = gpu.adapter() {
        let float64 = if native_f64 { "native" } else { "emulated" };
        print(format!("{name}, {backend}, {driver}; float64 is {float64}\n\n"))?;
    }
    // A stencil is a definition without a decorator.
    let names = SOURCE.split("\n\n\ndef ").skip(1).filter_map(|rest| rest.split('(').next());
    let (mut passed, mut failed) = (0, 0);
    for (dtype, precision) in [(DType::F32, Precision::Single), (DType::F64, Precision::Double)] {
        let compiler = Compiler::new().define("Real", dtype).literal_precision(precision);
        for name in names.clone() {
            let start = Instant::now();
            let stencil = compiler.compile_source(SOURCE, name);
            let outcome = stencil.and_then(|stencil| compare(&stencil, &gpu));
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
    }
    print(format!("\n{passed} passed, {failed} failed\n"))?;
    if failed > 0 {
        let request = "please send the report above to the project";
        return Err(Failure::new(format!("this adapter gives wrong results; {request}")));
    }
    Ok(())
}
