//! Software float64 and int64, and corrected float32, match the host bit for bit.

use std::fmt::Debug;

use gridwind::{Element, Scalar};

use super::{COMPARISONS, Operands, Random, all_pairs, baseline, comparisons, modulo};

const SAMPLES: usize = 1_000_000;

/// A million pairs on the host and on a device without 64-bit types.
struct Samples<T> {
    x: Vec<T>,
    y: Vec<T>,
    operands: Operands,
}

impl<T: Element + Debug> Samples<T> {
    fn new(specials: &[T], mut pair: impl FnMut(&mut Random) -> (T, T)) -> Self {
        let (mut pairs, mut random) = (all_pairs(specials), Random(1));
        pairs.extend((pairs.0.len()..SAMPLES).map(|_| pair(&mut random)));
        let (x, y) = pairs;
        Self { operands: Operands::new(&baseline(), &x, &y), x, y }
    }

    fn check<R>(&self, expression: &str, host: impl Fn(T, T) -> R)
    where
        R: Element + Into<Scalar> + PartialOrd,
    {
        let is_nan = |value: R| value.partial_cmp(&value).is_none();
        let results = self.operands.evaluate::<R>(expression);
        for ((&x, &y), got) in self.x.iter().zip(&self.y).zip(results) {
            let expected = host(x, y);
            if !(is_nan(got) && is_nan(expected)) {
                assert_eq!(got.into(), expected.into(), "{expression} at x = {x:?}, y = {y:?}");
            }
        }
    }
}

/// Random bits, or bits with the long runs of zeros and ones that make ties and carries.
fn pattern(random: &mut Random) -> u64 {
    let (bits, run) = (random.bits(), u64::MAX >> (random.bits() % 64));
    [bits, bits, bits | run, bits & !run][random.bits() as usize % 4]
}

fn float_pair(random: &mut Random) -> (f64, f64) {
    let (a, b) = (random.bits() % 2048, random.bits() % 2048);
    let (x, y) = match random.bits() % 4 {
        0 => (a, b),
        // Close enough for their digits to meet.
        1 => (a, a + b % 64),
        // Where integers and fractions meet.
        2 => (1000 + a % 90, 1000 + b % 90),
        // Around the subnormals, and where results fall among them.
        _ => (a % 60, [b % 60, 993 + b % 60][b as usize / 64 % 2]),
    };
    let mut with_exponent = |exponent: u64| {
        let sign_and_fraction = pattern(random) & !(0x7ff << 52);
        f64::from_bits(sign_and_fraction | (exponent % 2048) << 52)
    };
    (with_exponent(x), with_exponent(y))
}

fn floats() -> Samples<f64> {
    let single = [f32::MAX, f32::MIN_POSITIVE, 1e-45].map(f64::from);
    let limits = [f64::MAX, f64::MIN_POSITIVE, 5e-324, f64::EPSILON, f64::INFINITY, f64::NAN];
    let whole = [0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 2_f64.powi(31), 2_f64.powi(52), 2_f64.powi(63)];
    let around = |x: f64| [x, x.next_up(), x.next_down(), -x, -x.next_up(), -x.next_down()];
    let specials: Vec<_> = single.into_iter().chain(limits).chain(whole).flat_map(around).collect();
    Samples::new(&specials, float_pair)
}

#[test]
fn float_arithmetic() {
    let samples = floats();
    samples.check("x + y", |x, y| x + y);
    samples.check("x - y", |x, y| x - y);
    samples.check("x * y", |x, y| x * y);
    for factor in [2.0, -1048576.0, 0.5, -0.5_f64.powi(20), 0.3, 1e-300, -1e300] {
        samples.check(&format!("{factor:e} * x"), |x, _| factor * x);
    }
    samples.check("x / y", |x, y| x / y);
    samples.check("sqrt(x)", |x, _| x.sqrt());
    samples.check("x ** 0.5", |x, _| if x.is_infinite() { x.abs() } else { x.sqrt().abs() });
    samples.check("x % y", modulo);
    samples.check("-abs(x)", |x, _| -x.abs());
    samples.check(COMPARISONS, comparisons);
}

#[test]
fn single_precision_quotients_and_roots() {
    let limits = [0.0, 1e-45, f32::MIN_POSITIVE, 1.0, 2.0, 49.0, f32::MAX, f32::INFINITY, f32::NAN];
    let around = |x: f32| [x, x.next_up(), x.next_down(), -x];
    let specials: Vec<_> = limits.into_iter().flat_map(around).collect();
    let float =
        |random: &mut Random| f32::from_bits(pattern(random) as u32 ^ (random.bits() as u32) << 23);
    let samples = Samples::new(&specials, |random| (float(random), float(random)));
    samples.check("x / y", |x, y| x / y);
    samples.check("sqrt(x)", |x, _| x.sqrt());
}

#[test]
fn float_rounding_and_conversions() {
    let samples = floats();
    samples.check("floor(x)", |x, _| x.floor());
    samples.check("ceil(x)", |x, _| x.ceil());
    samples.check("trunc(x)", |x, _| x.trunc());
    samples.check("round(x)", |x, _| x.round_ties_even());
    samples.check("round_away_from_zero(x)", |x, _| x.round());
    samples.check("float32(x)", |x, _| x as f32);
    samples.check("float64(float32(x))", |x, _| f64::from(x as f32));
    samples.check("int8(x)", |x, _| x as i8);
    samples.check("int16(x)", |x, _| x as i16);
    samples.check("int32(x)", |x, _| x as i32);
    samples.check("int64(x)", |x, _| x as i64);
    samples.check("int32(float32(x))", |x, _| x as f32 as i32);
    samples.check("int64(float32(x))", |x, _| x as f32 as i64);
}

#[test]
fn integers() {
    let edges = [0, 1, 1 << 24, 1 << 31, 1 << 32, 1 << 53, i64::MAX];
    let around = |n: i64| [n, -n, n.wrapping_add(1), n - 1, (-n) - 1];
    let specials: Vec<_> = edges.into_iter().flat_map(around).collect();
    let integer = |random: &mut Random| pattern(random) as i64 >> (random.bits() % 64);
    let samples = Samples::new(&specials, |random| (integer(random), integer(random)));
    samples.check("x + y", i64::wrapping_add);
    samples.check("x - y", i64::wrapping_sub);
    samples.check("x * y", i64::wrapping_mul);
    samples.check("x % y", |x, y| match x.checked_rem(y).unwrap_or(0) {
        rest if rest != 0 && (rest < 0) != (y < 0) => rest + y,
        rest => rest,
    });
    samples.check("x ** (y % 70)", |x, y| x.wrapping_pow(y.rem_euclid(70) as u32));
    samples.check("abs(min(x, y))", |x, y| x.min(y).wrapping_abs());
    samples.check("-max(x, y)", |x, y| x.max(y).wrapping_neg());
    samples.check(COMPARISONS, comparisons);
    samples.check("int32(x)", |x, _| x as i32);
    samples.check("float32(x)", |x, _| x as f32);
    samples.check("float64(x)", |x, _| x as f64);
    samples.check("float64(int32(x))", |x, _| f64::from(x as i32));
}
