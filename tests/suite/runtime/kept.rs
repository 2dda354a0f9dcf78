//! Temporaries that are kept as further parameters.

use gridwind::ndarray::{Array3, s};
use gridwind::{Compiler, ErrorKind, args};

use super::{assert_refused, devices, ramp, read};

const SOURCE: &str = "
@gtscript.function
def double(x):
    twice = x + x
    t = twice
    return t

@gtscript.function
def across(x):
    return x[0, 0, 1]

def f(a: Field[float32], out: Field[float32]):
    with computation(PARALLEL):
        with interval(0, 1):
            t = a[1, 0, 0]
            t += a
            out = t[-1, 0, 0] + double(a)
        with interval(1, -1):
            out = double(a + a)
            out += across(double(a[1, 0, 0]))
            unread = out
";

#[test]
fn a_kept_temporary_has_its_last_values_where_it_is_assigned() -> gridwind::Result<()> {
    let plain = Compiler::new().compile_source(SOURCE, "f")?;
    let keeping = Compiler::new().keep("t").keep("twice").keep("unread").keep("t");
    let stencil = keeping.compile_source(SOURCE, "f")?;
    assert!(stencil.parameters().eq(["a", "out", "t", "twice", "unread"]));
    assert_eq!((plain.warnings().len(), stencil.warnings().len()), (1, 0));

    let values = ramp([6, 2, 4]);
    let (own, next) = (values.slice(s![1..5, .., ..]), values.slice(s![2.., .., ..]));
    for device in devices() {
        let a = device.storage([6, 2, 4]).origin([1, 0, 0]).from_array(&values)?;
        let new = || device.storage([4, 2, 4]).from_array(&Array3::from_elem([4, 2, 4], -1_f32));
        let (out, unkept, t, twice, unread) = (new()?, new()?, new()?, new()?, new()?);
        stencil.call(args! { a, out, t, twice, unread }.domain([4, 2, 4]))?;
        plain.call(args! { a, out = unkept }.domain([4, 2, 4]))?;
        assert_eq!(read(&out), read(&unkept));

        let on_levels = |first: &Array3<f32>, middle: &Array3<f32>| {
            Array3::from_shape_fn([4, 2, 4], |(i, j, k)| match k {
                0 => first[[i, j, k]],
                3 => -1.0,
                _ => middle[[i, j, k]],
            })
        };
        let untouched = Array3::from_elem([4, 2, 4], -1.0);
        assert_eq!(read(&t), on_levels(&(&own + &next), &untouched));
        assert_eq!(read(&twice), on_levels(&(&own + &own), &(&next + &next)));
        assert_eq!(read(&unread), on_levels(&untouched, &read(&out)));
    }
    Ok(())
}

#[test]
fn only_a_temporary_of_one_type_can_be_kept() {
    let keep = |source, name| Compiler::new().keep(name).compile_source(source, "f");
    assert_refused(keep(SOURCE, "x"), ErrorKind::Option, "its temporaries are t, twice, unread");
    assert_refused(keep(SOURCE, "out"), ErrorKind::Option, "`out` is a parameter");
    let mixed = SOURCE.replace("double(a + a)", "double(K)");
    assert_refused(keep(&mixed, "twice"), ErrorKind::Option, "it has several types");
}
