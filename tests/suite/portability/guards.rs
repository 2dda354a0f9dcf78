//! Floats stay strict where only the hidden zero keeps them so.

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
