//! `gridwind selftest`

use std::time::Instant;

use gridwind::ndarray::{ArrayD, IxDyn};
use gridwind::{Args, Axis, Compiler, DType, Device, FieldInfo, Precision, Stencil};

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

macro_rules! samples {
    (integers $($integer:ty),*; floats $($float:ty),*) => {
        $(impl Sample for $integer {
            fn from_bits(bits: u64, _: bool) -> Self {
                (bits ^ bits >> 32) as Self
            }
        })*
        $(impl Sample for $float {
            fn from_bits(bits: u64, special: bool) -> Self {
                let specials = [0.0, 1.0, -1.0, Self::INFINITY, Self::NEG_INFINITY, Self::NAN];
                let picked = specials.get((bits >> 40) as usize % 8).filter(|_| special);
                picked.copied().unwrap_or(0.5 + ((bits >> 11) as f64 / (1_u64 << 53) as f64) as Self)
            }

            fn agrees_with(self, expected: Self) -> bool {
                let close = (self - expected).abs() <= 32.0 * Self::EPSILON * expected.abs().max(1.0);
                self == expected || self.is_nan() && expected.is_nan() || close && expected.is_finite()
            }
        })*
    };
}

samples!(integers i8, i16, i32, i64; floats f32, f64);

impl Sample for bool {
    fn from_bits(bits: u64, _: bool) -> Self {
        bits >> 63 == 1
    }
}

fn filled<T: Sample>(
    device: &Device,
    field: &FieldInfo,
    mut state: u64,
) -> gridwind::Result<gridwind::Storage> {
    let sizes = [Axis::I, Axis::J, Axis::K].into_iter().zip([
        DOMAIN[0] + 2 * HALO,
        DOMAIN[1] + 2 * HALO,
        DOMAIN[2],
    ]);
    let data = field.data_shape.iter().enumerate().map(|(n, &size)| (Axis::Data(n), size));
    let (dims, shape): (Vec<_>, Vec<_>) =
        sizes.filter(|(axis, _)| field.axes.contains(axis)).chain(data).unzip();
    let values = ArrayD::from_shape_simple_fn(shape.as_slice(), || {
        // Knuth's linear congruential generator.
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        T::from_bits(state, field.name.starts_with("special"))
    });
    device.storage(shape).dims(dims).from_array(&values)
}

fn difference<T: Sample>(
    name: &str,
    got: &gridwind::Storage,
    expected: &gridwind::Storage,
) -> gridwind::Result<Option<String>> {
    let (got, expected) = (got.to_array::<T, IxDyn>()?, expected.to_array::<T, IxDyn>()?);
    let wrong: Vec<_> = got
        .indexed_iter()
        .zip(&expected)
        .filter(|((_, got), expected)| !got.agrees_with(**expected))
        .collect();
    Ok(wrong.first().map(|((at, got), expected)| {
        let at = gridwind::ndarray::Dimension::slice(at);
        format!(
            "`{name}` differs at {} points; at {at:?} it is {got:?}, not {expected:?}",
            wrong.len()
        )
    }))
}

/// What differs between the two devices, if anything.
fn compare(stencil: &Stencil, gpu: &Device) -> gridwind::Result<Option<String>> {
    let run = |device: &Device| {
        let fields =
            stencil.fields().iter().zip(1..).map(
                |(field, seed)| with_type!(field.dtype, T => filled::<T>(device, field, seed)),
            );
        let storages = fields.collect::<gridwind::Result<Vec<_>>>()?;
        let args = stencil
            .fields()
            .iter()
            .zip(&storages)
            .fold(Args::new(), |args, (field, storage)| args.with(&field.name, storage));
        stencil.call(args.origin([HALO, HALO, 0]).domain(DOMAIN))?;
        Ok::<_, gridwind::Error>(storages)
    };
    let (got, expected) = (run(gpu)?, run(&Device::reference())?);
    let compared = stencil.fields().iter().zip(got.iter().zip(&expected));
    let mut differences = compared.map(|(field, (got, expected))| with_type!(field.dtype, T => difference::<T>(&field.name, got, expected)));
    differences.find_map(gridwind::Result::transpose).transpose()
}

pub fn selftest() -> Result {
    let gpu = Device::gpu()?;
    if let Some(adapter) = gpu.adapter() {
        let float64 = if adapter.native_f64 { "native" } else { "emulated" };
        let (version, system) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
        print(format!(
            "gridwind {version} on {system}\n{}, {}, {}; float64 is {float64}\n\n",
            adapter.name, adapter.backend, adapter.driver
        ))?;
    }
    let names = SOURCE.split("\n\n\ndef ").skip(1).filter_map(|rest| rest.split('(').next());
    let (mut passed, mut failed) = (0, 0);
    for (dtype, precision) in [(DType::F32, Precision::Single), (DType::F64, Precision::Double)] {
        let compiler = Compiler::new().define("Real", dtype).literal_precision(precision);
        for name in names.clone() {
            let start = Instant::now();
            let outcome =
                compiler.compile_source(SOURCE, name).and_then(|stencil| compare(&stencil, &gpu));
            let fault = outcome.unwrap_or_else(|error| Some(error.to_string()));
            *(if fault.is_some() { &mut failed } else { &mut passed }) += 1;
            let verdict = fault.map_or_else(|| "ok".to_owned(), |fault| format!("FAILED: {fault}"));
            print(format!(
                "{name:24}{dtype:9}{:6.2} s  {verdict}\n",
                start.elapsed().as_secs_f64()
            ))?;
        }
    }
    print(format!("\n{passed} passed, {failed} failed\n"))?;
    if failed == 0 {
        Ok(())
    } else {
        Err(Failure::new(
            "this adapter gives wrong results; please send the report above to the project",
        ))
    }
}
