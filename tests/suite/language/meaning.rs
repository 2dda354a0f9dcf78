//! Each case has a stencil `subject`, and a stencil `plain` that spells out what it must mean.

use gridwind::ndarray::{ArrayD, IxDyn};
use gridwind::{Args, Axis, Compiler, Device, FieldInfo, Stencil};

use super::cases;

const SIZES: [(Axis, usize); 3] = [(Axis::I, 9), (Axis::J, 8), (Axis::K, 7)];

fn start(field: &FieldInfo, seed: usize) -> (Vec<Axis>, ArrayD<f64>) {
    let sizes = SIZES.into_iter().filter(|(axis, _)| field.axes.contains(axis));
    let data = field.data_shape.iter().enumerate().map(|(n, &size)| (Axis::Data(n), size));
    let (dims, shape): (Vec<_>, Vec<_>) = sizes.chain(data).unzip();
    // Small multiples of 1/8, whose sums and products are exact on any device.
    let mut count = 0;
    let values = ArrayD::from_shape_simple_fn(shape, || {
        count += 1;
        ((count * count + 17 * seed * count) % 31) as f64 / 8.0 - 2.0
    });
    (dims, values)
}

fn results(stencil: &Stencil, device: &Device) -> gridwind::Result<Vec<ArrayD<f64>>> {
    let mut storages = Vec::new();
    for (seed, field) in stencil.fields().iter().enumerate() {
        let (dims, values) = start(field, seed);
        storages.push(device.storage(values.shape()).dims(dims).from_array(&values)?);
    }
    let mut args = Args::new().origin([2, 2, 1]).domain([5, 4, 5]);
    for (field, storage) in stencil.fields().iter().zip(&storages) {
        args = args.with(&field.name, storage);
    }
    stencil.call(args)?;
    storages.iter().map(|storage| storage.to_array::<f64, IxDyn>()).collect()
}

#[test]
fn stencils_mean_what_their_plain_forms_say() -> gridwind::Result<()> {
    let compiler = Compiler::new().define("F", "Field[float]").define("S", "Field[IJ, float]");
    let (reference, gpu) = (Device::reference(), Device::gpu()?);
    for case in cases("meaning.txt") {
        let compile = |name| compiler.compile_source(&case.text, name);
        let (subject, plain) = (compile("subject")?, compile("plain")?);
        let expected = results(&plain, &reference)?;
        for device in [&reference, &gpu] {
            assert!(results(&subject, device)? == expected, "{} on {device}", case.title);
        }
    }
    Ok(())
}

#[test]
fn a_printed_stencil_means_the_same() -> gridwind::Result<()> {
    let source = "
@gtscript.function
def slope(x):
    rise = x[1, 0, 0] - x
    return rise if rise > 0 else -rise

def walls(a: Field[float], v: Field[(float, (2,))], out: Field[float]):
    with computation(BACKWARD), interval(1, -1):
        out = slope(a) + slope(v[0, 0, 0][1]) + a.at(K=0)
        with horizontal(region[I[-1], 1:]):
            while out < K:
                out += 1
";
    let stencil = Stencil::from_source(source, None)?;
    let again = Stencil::from_source(&stencil.to_string(), None)?;
    assert!(results(&again, &Device::reference())? == results(&stencil, &Device::reference())?);
    Ok(())
}
