//! The builtins on the device: their accuracy, and NaN and infinity.

use gridwind::{Device, Element};

use super::{COMPARISONS, Operands, Random, all_pairs, baseline, comparisons, modulo};

const SAMPLES: usize = 4000;
const SPECIALS: [f64; 12] =
    [0.0, -0.0, 0.5, -0.5, 1.0, -1.0, 2.0, -2.0, -3.0, f64::INFINITY, -f64::INFINITY, f64::NAN];

trait Real: Element + Into<f64> {
    const EPSILON: f64;
    const SMALLEST_NORMAL: f64;
    /// The error of the host's own functions, in units of this type's last place.
    const HOST_ERROR: f64;

    fn rounded(value: f64) -> Self;
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const SMALLEST_NORMAL: f64 = f32::MIN_POSITIVE as f64;
    const HOST_ERROR: f64 = 0.0;

    fn rounded(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const SMALLEST_NORMAL: f64 = f64::MIN_POSITIVE;
    const HOST_ERROR: f64 = 1.0;

    fn rounded(value: f64) -> Self {
        value
    }
}

/// The error in units of the last place. It is infinite for a wrong NaN, infinity or sign of zero.
fn ulp_error<T: Real>(got: T, exact: f64) -> f64 {
    let (got, nearest): (f64, f64) = (got.into(), T::rounded(exact).into());
    if got.is_nan() && exact.is_nan() || got.to_bits() == nearest.to_bits() {
        return 0.0;
    }
    // A driver may flush subnormal results.
    if got == 0.0 && exact != 0.0 && exact.abs() < T::SMALLEST_NORMAL {
        return 0.0;
    }
    if !got.is_finite() || !exact.is_finite() || got == 0.0 && exact == 0.0 {
        return f64::INFINITY;
    }
    let binade = f64::from_bits(exact.abs().max(T::SMALLEST_NORMAL).to_bits() & 0x7ff << 52);
    (got - exact).abs() / binade / T::EPSILON
}

/// The special values, every magnitude, the neighbourhoods of 0 and 1, and `-reach..reach`.
fn arguments<T: Real>(reach: f64, random: &mut Random) -> Vec<T> {
    let exponents = -T::SMALLEST_NORMAL.log2();
    let sample = |kind: usize| {
        let signed = random.between(1.0, 2.0).copysign(random.between(-1.0, 1.0));
        match kind % 5 {
            0 => signed * random.between(-exponents, exponents).exp2(),
            1 => signed * random.between(-30.0, 0.0).exp2(),
            2 => 1.0 + signed * random.between(-30.0, 0.0).exp2(),
            3 => random.between(-4.0, 4.0),
            _ => random.between(-reach, reach),
        }
    };
    SPECIALS.into_iter().chain((0..SAMPLES).map(sample)).map(T::rounded).collect()
}

fn assert_within<T: Real>(
    bound: f64,
    device: &Device,
    expression: &str,
    (x, y): (&[T], &[T]),
    host: impl Fn(f64, f64) -> f64,
) {
    let results = Operands::new(device, x, y).evaluate::<T>(expression);
    for ((&x, &y), got) in x.iter().zip(y).zip(results) {
        let (x, y) = (x.into(), y.into());
        let (exact, shown): (f64, f64) = (host(x, y), got.into());
        assert!(
            ulp_error(got, exact) <= bound,
            "{} {expression} at x = {x:e}, y = {y:e} is {shown:e}, not {exact:e}",
            T::DTYPE
        );
    }
}

/// A builtin's name, its twin on the host, and how far from 0 its values are worth sampling.
type Builtin = (&'static str, fn(f64) -> f64, f64);

const BUILTINS: [Builtin; 20] = [
    ("sin", libm::sin, 100.0),
    ("cos", libm::cos, 100.0),
    ("tan", libm::tan, 100.0),
    ("asin", libm::asin, 1.0),
    ("acos", libm::acos, 1.0),
    ("atan", libm::atan, 10.0),
    ("sinh", libm::sinh, 712.0),
    ("cosh", libm::cosh, 712.0),
    ("tanh", libm::tanh, 21.0),
    ("asinh", libm::asinh, 100.0),
    ("acosh", |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, 100.0),
    ("atanh", libm::atanh, 1.0),
    ("sqrt", libm::sqrt, 100.0),
    ("cbrt", libm::cbrt, 100.0),
    ("exp", libm::exp, 746.0),
    ("log", libm::log, 100.0),
    ("log10", libm::log10, 100.0),
    ("gamma", libm::tgamma, 172.0),
    ("erf", libm::erf, 6.0),
    ("erfc", libm::erfc, 28.0),
];

fn check_accuracy<T: Real>(device: &Device) {
    let mut random = Random(2);
    for (name, host, reach) in BUILTINS {
        let bound = if name == "gamma" { 16.0 } else { 4.0 } + T::HOST_ERROR;
        let x = arguments::<T>(reach, &mut random);
        assert_within(bound, device, &format!("{name}(x)"), (&x, &x), |x, _| host(x));
    }

    // Exponents that spread the results over the whole range.
    let largest = -T::SMALLEST_NORMAL.ln();
    let bases = arguments::<T>(100.0, &mut random);
    let exponent = |&base: &T| {
        let base: f64 = base.into();
        T::rounded(random.between(-largest, largest) / base.ln())
    };
    let exponents: Vec<_> = bases.iter().map(exponent).collect();
    assert_within(4.0 + T::HOST_ERROR, device, "x ** y", (&bases, &exponents), f64::powf);
}

/// Drivers assume NaN and infinity away, and then `x * 0.0` is 0 and `x != x` is false.
fn check_special_values<T: Real>(device: &Device) {
    let (x, y) = all_pairs(&SPECIALS.map(T::rounded));
    // Only the builtins promise the sign of a zero.
    let check = |expression: &str, host: fn(f64, f64) -> f64| {
        let shifted = format!("({expression}) + 8");
        assert_within(4.0, device, &shifted, (&x, &y), |x, y| host(x, y) + 8.0);
    };
    check("x + y", |x, y| x + y);
    check("x * y", |x, y| x * y);
    check("x / y", |x, y| x / y);
    check("x / 0", |x, _| x / 0.0);
    check("x * 0", |x, _| x * 0.0);
    check("x - x", |x, _| if x.is_finite() { 0.0 } else { f64::NAN });
    check("x % y", modulo);
    check("x ** y", f64::powf);
    check("min(x, y)", |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.min(y) });
    check("max(x, y)", |x, y| if x.is_nan() || y.is_nan() { f64::NAN } else { x.max(y) });
    check("floor(x) + round(y)", |x, y| x.floor() + y.round_ties_even());
    check(COMPARISONS, |x, y| comparisons(x, y).into());
    check("1 * (x != x) + 2 * (not x < y)", |x, y| {
        f64::from(x.is_nan()) + if x < y { 0.0 } else { 2.0 }
    });
    check("1 * isnan(x) + 2 * isinf(x) + 4 * isfinite(x)", |x, _| {
        f64::from(x.is_nan()) + 2.0 * f64::from(x.is_infinite()) + 4.0 * f64::from(x.is_finite())
    });
}

#[test]
fn float32_builtins_are_accurate() {
    check_accuracy::<f32>(&Device::gpu().unwrap());
    check_accuracy::<f32>(&Device::cpu().unwrap());
}

#[test]
fn float64_builtins_are_accurate() {
    check_accuracy::<f64>(&Device::gpu().unwrap());
    check_accuracy::<f64>(&Device::cpu().unwrap());
}

#[test]
fn software_float64_builtins_are_accurate() {
    check_accuracy::<f64>(&baseline());
}

#[test]
fn fast_math_keeps_five_digits_and_the_powers_of_negative_numbers() {
    let source = "def f(x: Field[np.float32], y: Field[np.float32], out: Field[np.float32]):
        with computation(PARALLEL), interval(...):
            out = x ** y + exp(x) + log(1 + abs(x)) + log10(2 + y * y)";
    let (x, y) = all_pairs(&[-3.0_f32, -1.0, 0.0, 2.0, 5.0]);
    let y: Vec<_> = y.iter().map(|y| y.abs()).collect();
    let Operands { x: xs, y: ys } = Operands::new(&Device::gpu().unwrap(), &x, &y);
    let out = xs.empty_like().unwrap();
    let compiler = gridwind::Compiler::new().fast_math(true);
    let stencil = compiler.precision(gridwind::Precision::Single).compile_source(source, None);
    stencil.unwrap().call(gridwind::args! { x = xs, y = ys, out }).unwrap();
    let out: gridwind::ndarray::Array3<f32> = out.to_array().unwrap();
    for ((x, y), got) in x.into_iter().zip(y).zip(out) {
        let expected = x.powf(y) + x.exp() + x.abs().ln_1p() + (2.0 + y * y).log10();
        assert!((got - expected).abs() <= 1e-5 * expected.abs().max(1.0), "{got} at {x}, {y}");
    }
}

#[test]
fn nan_and_infinity_follow_ieee_754() {
    for device in [Device::gpu().unwrap(), Device::cpu().unwrap()] {
        check_special_values::<f32>(&device);
        check_special_values::<f64>(&device);
    }
    check_special_values::<f64>(&baseline());
}
