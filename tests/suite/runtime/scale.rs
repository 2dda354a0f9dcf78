//! More fields, larger fields and more points than an adapter takes at once.

use std::fmt::Write;

use gridwind::ndarray::{Array2, Ix3, s};
use gridwind::{Args, Axis, Compiler, Elementwise, Halo, Profile, Program, Reduce, args};

use super::*;

const FIELDS: usize = 125;
const SCALARS: usize = 50;

/// The last five fields are sums of the others, which have two types.
fn wide_stencil() -> Stencil {
    let mut source = "def wide(".to_owned();
    for n in 0..FIELDS {
        let dtype = if is_integer(n) { "int32" } else { "float32" };
        write!(source, "f{n}: Field[np.{dtype}], ").unwrap();
    }
    for n in 0..SCALARS {
        write!(source, "s{n}: np.float32, ").unwrap();
    }
    source += "):\n    with computation(PARALLEL), interval(...):\n";
    for n in 0..FIELDS - 5 {
        let (out, scalar, i, j) = (FIELDS - 1 - n % 5, n % SCALARS, n % 2, n % 3 / 2);
        writeln!(source, "        f{out} += s{scalar} * f{n}[{i}, {j}, 0]").unwrap();
    }
    stencil(&source)
}

fn is_integer(field: usize) -> bool {
    field.is_multiple_of(7)
}

/// The outputs, and the shader if there is one. `between` runs after each field is made.
fn run_wide(device: &Device, mut between: impl FnMut(usize)) -> (Vec<Array3<f32>>, String) {
    let shape = [9, 6, 2];
    let mut field = |n: usize| {
        let (grid, start) = (device.storage(shape), ramp(shape) + n as f32);
        let storage = if is_integer(n) {
            grid.from_array(&start.mapv(|value| value as i32))
        } else {
            grid.from_array(&start)
        };
        between(n);
        (format!("f{n}"), storage.unwrap())
    };
    let fields: Vec<_> = (0..FIELDS).map(&mut field).collect();
    let scalars: Vec<_> = (0..SCALARS).map(|n| (format!("s{n}"), n as f32 + 1.0)).collect();
    let args = fields.iter().fold(Args::new(), |args, (name, field)| args.with(name, field));
    let args = scalars.iter().fold(args, |args, (name, value)| args.with(name, *value));
    let frozen = wide_stencil().freeze(args).unwrap();
    frozen.call(()).unwrap();
    frozen.call(args! { s49 = -3 }).unwrap();
    let outputs = fields[FIELDS - 5..].iter().map(|(_, field)| read(field)).collect();
    (outputs, frozen.schedule().map(|schedule| schedule.wgsl.clone()).unwrap_or_default())
}

#[test]
fn one_stencil_takes_125_fields_and_50_scalars() {
    let (expected, _) = run_wide(&Device::reference(), drop);
    for device in [gpu(), Device::gpu_with(Profile::Baseline).unwrap()] {
        assert_eq!(run_wide(&device, drop).0, expected);
    }
}

#[test]
fn fields_in_more_slabs_than_there_are_bindings_are_staged() {
    let device = Device::gpu_with(Profile::Baseline).unwrap();
    let mut fillers = Vec::new();
    let start_a_new_slab = |field: usize| {
        let memory = device.memory();
        if field % 15 == 14 {
            let rest = (memory.reserved - memory.used) as usize / 4;
            fillers.push(device.storage([rest]).empty::<f32>().unwrap());
        }
    };
    let (found, wgsl) = run_wide(&device, start_a_new_slab);
    assert!(wgsl.contains("staging"), "{wgsl}");
    assert_eq!(found, run_wide(&Device::reference(), drop).0);
}

#[test]
fn fields_may_exceed_the_largest_binding() {
    let sum = stencil(
        "
def sum(a: Field[np.float64], b: Field[np.float64]):
    with computation(FORWARD):
        with interval(0, 1):
            b = a[0, 1, 0]
        with interval(1, None):
            b = b[0, 0, -1] + a[0, 1, 0]
",
    );
    let copy = stencil(
        "
def copy(a: Field[np.float64], rows: Field[J, np.float64]):
    with computation(PARALLEL), interval(...):
        a = rows
",
    );
    let device = Device::gpu().unwrap();
    let grid = device.storage([512, 512, 80]);
    let (a, b) = (grid.empty::<f64>().unwrap(), grid.zeros::<f64>().unwrap());
    let rows: Vec<_> = (0..512).map(f64::from).collect();
    let rows = device.storage([512]).dims([Axis::J]).from_array(&rows).unwrap();
    copy.call(args! { a, rows }).unwrap();
    sum.call(args! { a, b }).unwrap();
    for level in [0, 41, 79] {
        let found = b.slice(s![.., .., level..=level]).unwrap().to_array::<f64, Ix3>().unwrap();
        let expected = |(_, j, _)| ((j + 1) % 512 * (level + 1)) as f64;
        assert!(found == Array3::from_shape_fn([512, 512, 1], expected), "level {level}");
    }
}

/// Each takes the fields `a` and `b`, with a halo of 2 along I and J.
const BANDED: [&str; 9] = [
    "
    with computation(PARALLEL), interval(...):
        t = a[0, 1, 0] * 2
    with computation(PARALLEL), interval(1, None):
        b = t[0, 0, -1] - t",
    "
    with computation(PARALLEL), interval(...):
        b = a
        with horizontal(region[I[0], :], region[:, J[-1]]):
            b = a[0, -2, 0] + 1",
    "
    with computation(PARALLEL), interval(...):
        b = a[1, -2, 0] + a[-1, 2, 0] - b",
    "
    with computation(PARALLEL), interval(...):
        a = a[0, 1, 0] + a[1, -1, 0]
        b = a[0, -1, 0]",
    "
    with computation(FORWARD), interval(1, None):
        a += a[0, 0, -1] - b[0, 1, 0]
    with computation(BACKWARD), interval(0, -1):
        a -= a[0, 0, 1]",
    "
    with computation(FORWARD), interval(1, None):
        a = a[0, 1, -1] + b[0, -1, -1]
        b = a[-1, -1, 0]",
    "
    with computation(FORWARD), interval(...):
        t = a + K
    with computation(BACKWARD), interval(0, -1):
        t += t[0, 0, 1]
    with computation(PARALLEL), interval(...):
        b = t[0, 2, 0] - t[0, -2, 0]",
    "
    with computation(PARALLEL), interval(...):
        with horizontal(region[:, J[0]], region[I[-1], :]):
            b = a[0, 2, 0]
        with horizontal(region[:, J[-1]]):
            b = a[0, -2, 0]",
    "
    with computation(PARALLEL), interval(...):
        b = a[0, 0, int32(b) % 3 - 1]",
];

fn check_every_kind_of_kernel(device: &Device, shape @ [i, j, k]: [usize; 3]) {
    let stacked = Compiler::new().disable_pass("private-columns");
    for body in BANDED {
        let source = format!("def banded(a: Field[np.float32], b: Field[np.float32]):{body}");
        let run = |compiler: &Compiler, device: &Device| {
            let grid = device.storage(shape).origin([2, 2, 0]);
            let a = grid.from_array(&ramp(shape)).unwrap();
            let b = grid.from_array(&ramp(shape).mapv(|value| value % 17.0)).unwrap();
            let banded = compiler.compile_source(&source, None).unwrap();
            banded.call(args! { a, b }.domain([i - 4, j - 4, k])).unwrap();
            [read(&a), read(&b)]
        };
        let expected = run(&Compiler::new(), &Device::reference());
        for compiler in [&Compiler::new(), &stacked, &Compiler::new().strategy(7)] {
            assert!(run(compiler, device) == expected, "{source}");
        }
    }
}

/// Small limits bring many bands, several stack segments and rows of workgroups to small fields.
#[test]
fn every_kind_of_kernel_runs_band_by_band() {
    let device = adopted(wgpu::Limits {
        max_storage_buffer_binding_size: 16 << 10,
        max_compute_workgroups_per_dimension: 10,
        ..wgpu::Limits::default()
    });
    check_every_kind_of_kernel(&device, [41, 70, 5]);

    let a = device.storage([5000, 2, 1]).zeros::<f32>().unwrap();
    assert_refused(stencil(SHIFT).call(args! { a }), ErrorKind::TooLarge, "one J row");
}

#[test]
fn a_narrow_team_fits_workgroup_memory_with_its_padding() {
    let source = "
def levels(a: Field[np.float32], b: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        p, q, r = a + 1, a + 2, a * a
    with computation(PARALLEL), interval(1, -1):
        b = p[0, 0, 1] * q[0, 0, -1] + r[0, 0, 1]
";
    let (levels, shape) =
        (Compiler::new().strategy(7).compile_source(source, None).unwrap(), [5, 3, 273]);
    let [expected, found] = [Device::reference(), adopted(wgpu::Limits::default())].map(|device| {
        let grid = device.storage(shape);
        let (a, b) = (grid.from_array(&ramp(shape)).unwrap(), grid.zeros::<f32>().unwrap());
        levels.call(args! { a, b }).unwrap();
        read(&b)
    });
    assert_eq!(found, expected);
}

/// Its fields of [`SPLIT`] take three buffers.
fn with_small_buffers() -> Device {
    adopted(wgpu::Limits {
        max_buffer_size: 1 << 20,
        max_storage_buffer_binding_size: 1 << 18,
        ..wgpu::Limits::default()
    })
}

const SPLIT: [usize; 3] = [101, 750, 7];

#[test]
fn fields_and_temporaries_may_exceed_the_largest_buffer() {
    check_every_kind_of_kernel(&with_small_buffers(), SPLIT);
}

#[test]
fn all_else_works_on_a_field_that_exceeds_the_largest_buffer() -> gridwind::Result<()> {
    let axpy = stencil(AXPY);
    let run = |device: Device| -> gridwind::Result<_> {
        let grid = device.storage(SPLIT).origin([2, 2, 0]);
        let (a, b, c) = (grid.from_array(&ramp(SPLIT))?, grid.full(3_f32)?, grid.zeros::<f32>()?);
        let halo = Halo::periodic([Axis::I, Axis::J]);
        Program::builder().fill_halo(&a, &halo).copy(&a, &c).swap(&b, &c).build()?.run(1, ())?;
        let view = b.view();
        view.slice(s![.., 1.., ..])?.update(Elementwise::Add, &view.slice(s![.., ..-1, ..])?)?;
        view.slice(s![.., 360..;7, 3])?.assign(-1)?;
        let [x, y] = [0, 1].map(|first| view.slice(s![first..100;2, 300..400, ..]).unwrap());
        axpy.call(args! { x, y, a = 2 })?;
        let sums: Array2<f32> = view.reduce(Reduce::Max, [1])?.to_array()?;
        let row: Array3<f32> = b.slice(s![.., 359..362, ..])?.to_array()?;
        Ok(([a, b.clone(), c].map(|field| read(&field)), b.statistics()?, sums, row))
    };
    assert!(run(with_small_buffers())? == run(Device::reference())?);
    Ok(())
}

#[test]
fn a_domain_may_have_more_than_65535_workgroups() {
    let axpy = Compiler::new().disable_pass("tile").compile_source(AXPY, None).unwrap();
    let long = 65_536 * 256 + 3;
    for shape in [[long, 1, 1], [1, long, 1], [1, 1, long]] {
        let y = gpu().storage(shape).ones::<f32>().unwrap();
        axpy.call(args! { x = y, y, a = 1 }).unwrap();
        assert!(read(&y).as_slice().unwrap().iter().all(|&value| value == 2.0), "{shape:?}");
    }
}
