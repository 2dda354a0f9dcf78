//! What only hardware would otherwise run, on any adapter.

use ndarray::Array3;

use super::*;
use crate::{Compiler, Element, Stencil, args};

fn open() -> Result<Gpu> {
    Ok(Gpu::open(false, None, Choice::Any { turn: 0 })?.expect("there is an adapter"))
}

/// Long runs of ones and zeros put results next to ties, and give zeros and infinities.
fn awkward_bits(width: u32, seed: u64) -> Array3<u64> {
    let mut state = seed;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state >> 32
    };
    Array3::from_shape_simple_fn([1 << 12, 1 << 8, 1], || {
        let (bits, run) = (random() << 32 | random(), u64::MAX >> (random() % 64));
        [bits, bits | run, bits & !run][random() as usize % 3] >> (64 - width)
    })
}

#[track_caller]
fn assert_within(got: &Array3<f64>, expected: &Array3<f64>, ulps: u64) {
    let differs = |(a, b): &(&f64, &f64)| {
        a.to_bits().abs_diff(b.to_bits()) > ulps && !(a.is_nan() && b.is_nan())
    };
    assert_eq!(got.iter().zip(expected).find(differs), None);
}

macro_rules! check_quotients_and_roots {
    ($device:expr, $float:ty) => {{
        let source = format!(
            "def all(x: Field[np.{0}], y: Field[np.{0}], p: Field[np.{0}], q: Field[np.{0}]):
                with computation(PARALLEL), interval(...):
                    x, y, p, q = x / y, sqrt(y), x / {0}(12), x / {0}(-0.3)",
            <$float>::DTYPE
        );
        let width = 8 * size_of::<$float>() as u32;
        let [a, b] = [1, 2].map(|it| awkward_bits(width, it).mapv(|x| <$float>::from_bits(x as _)));
        let grid = $device.storage(a.shape());
        let (x, y) = (grid.from_array(&a)?, grid.from_array(&b)?);
        let (p, q) = (grid.empty::<$float>()?, grid.empty::<$float>()?);
        Stencil::from_source(&source, None)?.call(args! { x, y, p, q })?;

        let smallest = <$float>::MIN_POSITIVE;
        let half = $device.storage([1, 1, 1]).full(smallest)?;
        half.view().update(crate::Elementwise::Multiply, 0.5 as $float)?;
        let half: Array3<$float> = half.to_array()?;
        let flushes = half[[0; 3]] == 0.0;
        let cases = [(x, &a / &b), (y, b.sqrt()), (p, &a / 12.0), (q, &a / -0.3)];
        for (case, (got, expected)) in cases.into_iter().enumerate() {
            let got: Array3<$float> = got.to_array()?;
            ndarray::Zip::from(&a).and(&b).and(&got).and(&expected).for_each(
                |a, b, got, wanted| {
                    let is_tiny = wanted.abs() == smallest || wanted.is_subnormal();
                    let may_differ = flushes && (is_tiny || a.is_subnormal() || b.is_subnormal());
                    let agrees =
                        got.to_bits() == wanted.to_bits() || got.is_nan() && wanted.is_nan();
                    assert!(
                        agrees || may_differ,
                        "{case} of {a:e}, {b:e} is {got:e}, not {wanted:e}"
                    );
                },
            );
        }
    }};
}

#[test]
fn corrected_quotients_and_roots_have_the_hosts_bits() -> Result<()> {
    for with_fma in [false, true] {
        let mut gpu = open()?;
        let fuses = gpu.distrust_division(with_fma)?;
        let device = Device::of_gpu(gpu);
        check_quotients_and_roots!(device, f32);
        check_quotients_and_roots!(device, f64);
        // So that this cannot pass for a test of `fma` where it is none.
        let driver = device.adapter().unwrap().driver;
        assert!(fuses == with_fma || !driver.contains("llvmpipe Mesa 26"), "{driver}");
    }
    Ok(())
}

#[test]
fn functions_are_as_accurate_with_fma() -> Result<()> {
    let mut gpu = open()?;
    gpu.distrust_division(true)?;
    let grid = Device::of_gpu(gpu).storage([1 << 12, 4, 1]);
    let source = "def all(x: Field[float], y: Field[float], p: Field[float], q: Field[float]):
        with computation(PARALLEL), interval(...):
            x, y, p, q = exp(y), log(x), x ** y, sin(y)";
    let a = Array3::from_shape_fn([1 << 12, 4, 1], |(i, _, _)| 0.001 + i as f64 / 777.0);
    let b = Array3::from_shape_fn(a.dim(), |(i, j, _)| {
        (i as f64 - 2000.0) / [30.0, 1e3, 7e4, -41.0][j]
    });
    let (x, y) = (grid.from_array(&a)?, grid.from_array(&b)?);
    let (p, q) = (grid.empty::<f64>()?, grid.empty::<f64>()?);
    Stencil::from_source(source, None)?.call(args! { x, y, p, q })?;
    let powers = ndarray::Zip::from(&a).and(&b).map_collect(|a, &b| a.powf(b));
    for (got, expected) in [(x, b.exp()), (y, a.ln()), (p, powers), (q, b.sin())] {
        assert_within(&got.to_array()?, &expected, 2);
    }
    Ok(())
}

#[test]
fn software_float64_is_as_accurate_with_native_int64() -> Result<()> {
    let mut gpu = open()?;
    gpu.target.native_f64 = false;
    let device = Device::of_gpu(gpu);
    let source = "def all(x: Field[float], y: Field[float], p: Field[float], q: Field[float]):
        with computation(PARALLEL), interval(...):
            x, y, p, q = x * y, x / y, sqrt(y), abs(x) ** 0.3";
    let [a, b] = [1, 2].map(|seed| awkward_bits(64, seed).mapv(f64::from_bits));
    let grid = device.storage(a.shape());
    let (x, y) = (grid.from_array(&a)?, grid.from_array(&b)?);
    let (p, q) = (grid.empty::<f64>()?, grid.empty::<f64>()?);
    Stencil::from_source(source, None)?.call(args! { x, y, p, q })?;
    let cases = [(x, &a * &b, 0), (y, &a / &b, 0), (p, b.sqrt(), 0), (q, a.abs().powf(0.3), 1)];
    for (got, expected, ulps) in cases {
        assert_within(&got.to_array()?, &expected, ulps);
    }
    Ok(())
}

#[test]
fn work_that_would_take_too_long_is_cut_into_pieces() -> Result<()> {
    let source = "def smooth(a: Field[float], b: Field[float], c: Field[float]):
        with computation(PARALLEL), interval(...):
            t = a * a
            with horizontal(region[I[0], :]):
                t = t / 3.0
            b = t + 1.0
        with computation(PARALLEL), interval(1, None):
            c = t - t[0, 0, -1]";
    let start = Array3::from_shape_fn([70, 30, 9], |(i, j, k)| (i + 100 * j + k * k) as f64);
    for strategy in [0, 7] {
        let stencil = Compiler::new().strategy(strategy).compile_source(source, None)?;
        let run = |device: Device| -> Result<(usize, Array3<f64>)> {
            let grid = device.storage(start.shape());
            let (a, b, c) = (grid.from_array(&start)?, grid.zeros::<f64>()?, grid.zeros::<f64>()?);
            let frozen = stencil.freeze(args! { a, b, c })?;
            frozen.call(())?;
            c.view().update(crate::Elementwise::Add, &b.view())?;
            Ok((frozen.schedule().map_or(0, |schedule| schedule.dispatches), c.to_array()?))
        };
        let mut gpu = open()?;
        gpu.target.longest_time = 50_000;
        let (dispatches, result) = run(Device::of_gpu(gpu))?;
        assert!(dispatches > 4, "{dispatches}");
        assert_eq!(result, run(Device::reference())?.1);
    }
    Ok(())
}
