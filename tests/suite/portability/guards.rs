//! Shaders that a driver gets wrong unless gridwind guards against it.

use gridwind::ndarray::Array3;
use gridwind::{Device, Stencil, args};

use super::{Random, baseline};

/// Mesa 22 recompiles this shader for the values of its uniforms, because short columns under a
/// run-time bound leave branches that depend on nothing else.
#[test]
fn a_driver_that_specialises_a_shader_does_not_learn_the_zero() -> gridwind::Result<()> {
    let source = "
@gtscript.stencil(backend='numpy', literal_int_precision=32, literal_float_precision=32)
def main(a: Field[np.float32], n: np.int32):
    with computation(PARALLEL), interval(0, n):
        a = (a + a[0, 0, (int32(a) % 5) - 2]) - a[0, 0, (int32(a) % 5) - 2]
";
    let (stencil, mut random) = (Stencil::from_source(source, None)?, Random(1));
    let start = Array3::from_shape_simple_fn((1, 200, 2), || random.between(-4.0, 4.0) as f32);
    let result = |device: Device| -> gridwind::Result<Array3<f32>> {
        let a = device.storage(start.shape()).from_array(&start)?;
        stencil.call(args! { a, n = 2 })?;
        a.to_array()
    };
    let expected = result(Device::reference())?;
    assert_ne!(expected, start);
    assert_eq!(result(baseline())?, expected);
    Ok(())
}

#[test]
fn remainders_are_exact_beside_points_that_take_more_passes() -> gridwind::Result<()> {
    let source = "
def main(a: Field[np.float32], b: Field[np.float64]):
    with computation(PARALLEL), interval(...):
        b = 3e38 % a
";
    let divisors = [1.5, 0.1, 1e-30, 1e30, 49.0_f32];
    let divisors = Array3::from_shape_fn((1, 90, 1), |(_, j, _)| divisors[j % divisors.len()]);
    let grid = baseline().storage(divisors.shape());
    let (a, b) = (grid.from_array(&divisors)?, grid.zeros::<f64>()?);
    Stencil::from_source(source, None)?.call(args! { a, b })?;
    let found: Array3<f64> = b.to_array()?;
    assert_eq!(found, divisors.mapv(|divisor| 3e38 % f64::from(divisor)));
    Ok(())
}
