//! The same answers with and without 64-bit types, and shaders for every target.

mod guards;
mod maths;
mod software;
mod translation;

use gridwind::ndarray::{Array1, Array3};
use gridwind::{Device, Element, Profile, Stencil, Storage, args};

/// The best adapter without its 64-bit types.
fn baseline() -> Device {
    Device::gpu_with(Profile::Baseline).unwrap()
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.bits() >> 11) as f64 / 2_f64.powi(53)
    }
}

/// Every pair of `values`, as the first members and the second ones.
fn all_pairs<T: Copy>(values: &[T]) -> (Vec<T>, Vec<T>) {
    values.iter().flat_map(|&x| values.iter().map(move |&y| (x, y))).unzip()
}

/// Two arguments on a device, of which expressions can be evaluated as `x` and `y`.
struct Operands {
    x: Storage,
    y: Storage,
}

impl Operands {
    fn new<T: Element>(device: &Device, x: &[T], y: &[T]) -> Self {
        let upload = |values: &[T]| {
            let shape = [values.len(), 1, 1];
            let array = Array1::from(values.to_vec()).into_shape_with_order(shape).unwrap();
            device.storage(shape).from_array(&array).unwrap()
        };
        Self { x: upload(x), y: upload(y) }
    }

    fn evaluate<R: Element>(&self, expression: &str) -> Vec<R> {
        let (operand, result) = (self.x.dtype(), R::DTYPE);
        let source = format!(
            "def f(x: Field[np.{operand}], y: Field[np.{operand}], out: Field[np.{result}]):
                with computation(PARALLEL), interval(...):
                    out = {expression}"
        );
        let Self { x, y } = self;
        let out = x.device().storage(x.shape()).empty::<R>().unwrap();
        Stencil::from_source(&source, None).unwrap().call(args! { x, y, out }).unwrap();
        let out: Array3<R> = out.to_array().unwrap();
        out.into_iter().collect()
    }
}

/// The six comparisons of `x` with `y` as the bits of an integer.
const COMPARISONS: &str =
    "1 * (x < y) + 2 * (x <= y) + 4 * (x == y) + 8 * (x != y) + 16 * (x >= y) + 32 * (x > y)";

fn comparisons<T: PartialOrd>(x: T, y: T) -> i32 {
    let outcomes = [x < y, x <= y, x == y, x != y, x >= y, x > y];
    (0..).zip(outcomes).map(|(bit, holds)| i32::from(holds) << bit).sum()
}

/// Python's `%`, which has the sign of the divisor.
fn modulo(x: f64, y: f64) -> f64 {
    match x % y {
        0.0 => 0_f64.copysign(y),
        rest if (rest < 0.0) != (y < 0.0) => rest + y,
        rest => rest,
    }
}
