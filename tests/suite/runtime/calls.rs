//! Plain, cached and frozen calls.

use gridwind::ndarray::s;
use gridwind::{Args, Axis, args};

use super::*;

const SLOPE: &str = "
def slope(h: Field[np.float32], out: Field[np.float32], *, scale: np.float32 = 2.0):
    with computation(PARALLEL), interval(...):
        out = scale * (h[1, 0, 0] - h[0, -1, 0] * h)
";
const SHAPE: [usize; 3] = [8, 7, 4];
/// In the order of the axes of `SHAPE`.
const ORDERS: [[usize; 3]; 2] = [[0, 1, 2], [2, 1, 0]];

#[derive(Clone, Copy, Debug)]
enum Origins {
    Absent,
    Single,
    PerField,
    /// A single one, and one for `out` that overrides it.
    Both,
}

#[derive(Debug)]
struct Case {
    device: Device,
    order: [usize; 3],
    stored_origin: [usize; 3],
    origins: Origins,
    domain: Option<[usize; 3]>,
}

impl Case {
    fn all() -> Vec<Self> {
        use Origins::*;
        let mut cases = Vec::new();
        for device in devices() {
            for (order, stored_origin) in [(0, [0, 1, 0]), (0, [2, 1, 1]), (1, [2, 1, 1])] {
                for origins in [Absent, Single, PerField, Both] {
                    for domain in [None, Some([3, 2, 2])] {
                        let (device, order) = (device.clone(), ORDERS[order]);
                        cases.push(Self { device, order, stored_origin, origins, domain });
                    }
                }
            }
        }
        cases
    }

    /// Those of `h` and of `out`.
    fn origins(&self) -> [[usize; 3]; 2] {
        match self.origins {
            Origins::Absent => [self.stored_origin; 2],
            Origins::Single => [[1, 2, 0]; 2],
            Origins::PerField => [[0, 1, 2], [3, 0, 1]],
            Origins::Both => [[1, 2, 0], [3, 0, 1]],
        }
    }

    fn domain(&self) -> [usize; 3] {
        let ([h, out], halo) = (self.origins(), [1, 0, 0]);
        let room = |axis: usize| SHAPE[axis] - out[axis].max(h[axis] + halo[axis]);
        self.domain.unwrap_or([0, 1, 2].map(room))
    }

    fn expected(&self) -> Array3<f32> {
        let (h, [from, to]) = (ramp(SHAPE), self.origins());
        let mut out = Array3::zeros(SHAPE);
        for (i, j, k) in gridwind::ndarray::indices(self.domain()) {
            let [x, y, z] = [from[0] + i, from[1] + j, from[2] + k];
            out[[to[0] + i, to[1] + j, to[2] + k]] =
                2.0 * (h[[x + 1, y, z]] - h[[x, y - 1, z]] * h[[x, y, z]]);
        }
        out.permuted_axes(self.order)
    }

    /// `out` after `call`, which gets the arguments.
    fn run(&self, call: impl FnOnce(&Args<Vec<(&str, gridwind::Arg)>>)) -> Array3<f32> {
        let start = ramp(SHAPE).permuted_axes(self.order);
        let dims = self.order.map(|axis| [Axis::I, Axis::J, Axis::K][axis]);
        let grid = self.device.storage(start.shape()).dims(dims).origin(self.stored_origin);
        let (h, out) = (grid.from_array(&start).unwrap(), grid.zeros::<f32>().unwrap());
        let [from, to] = self.origins();
        let args = match self.origins {
            Origins::Absent => Args::new().with("h", &h).with("out", &out),
            Origins::Single => Args::new().with("h", &h).with("out", &out).origin(from),
            Origins::PerField => Args::new().with("h", h.at(from)).with("out", out.at(to)),
            Origins::Both => Args::new().with("h", &h).with("out", out.at(to)).origin(from),
        };
        call(&self.domain.into_iter().fold(args, Args::domain));
        read(&out)
    }
}

#[test]
fn uncached_cached_and_frozen_calls_resolve_the_same() {
    let shared = stencil(SLOPE);
    // The second round finds each case in a cache that holds all the others too.
    for round in 0..2 {
        for case in Case::all() {
            let expected = case.expected();
            assert_eq!(case.run(|args| shared.call(args).unwrap()), expected, "{case:?}");
            if round == 0 {
                continue;
            }
            let uncached = case.run(|args| stencil(SLOPE).call(args).unwrap());
            let unchecked = case.run(|args| shared.call(args.clone().validate(false)).unwrap());
            let frozen = case.run(|args| {
                let frozen = shared.freeze(args).unwrap();
                assert_eq!(frozen.domain(), case.domain(), "{case:?}");
                frozen.call(()).unwrap();
            });
            assert_eq!([&uncached, &unchecked, &frozen], [&expected; 3], "{case:?}");
        }
    }
}

#[test]
fn the_cache_tells_types_and_names_apart() {
    let axpy = stencil(AXPY);
    for device in devices() {
        let grid = device.storage([4, 3, 2]);
        let (p, q) = (grid.full(1.0_f32).unwrap(), grid.full(10.0_f32).unwrap());
        axpy.call(args! { x = p, y = q, a = 2 }).unwrap();
        axpy.call(args! { y = p, x = q, a = 0.5 }).unwrap();
        assert_all(&q, 12.0);
        assert_all(&p, 7.0);

        let integers = grid.ones::<i32>().unwrap();
        let outcome = axpy.call(args! { x = integers, y = q, a = 2 });
        assert_refused(outcome, ErrorKind::Call, "must hold float32, but it holds int32");
        let outcome = axpy.call(args! { x = p, y = q, a = true });
        assert_refused(outcome, ErrorKind::Call, "cannot be True");
        assert_all(&q, 12.0);
    }
}

#[test]
fn calls_stay_right_when_the_caches_overflow() {
    let axpy = stencil(AXPY);
    let x = Device::reference().storage([200, 1, 1]).ones::<f32>().unwrap();
    let y = x.zeros_like().unwrap();
    for size in (1..=200).chain(1..=200) {
        axpy.call(args! { x, y, a = 1 }.domain([size, 1, 1])).unwrap();
    }
    assert_eq!(read(&y), Array3::from_shape_fn([200, 1, 1], |(i, ..)| 2.0 * (200 - i) as f32));

    let y = gpu().storage([4, 3, 2]).zeros::<f32>().unwrap();
    let tracers: Vec<_> = (1..=1500).map(|n| y.full_like(n).unwrap()).collect();
    for x in tracers.iter().chain(&tracers) {
        axpy.call(args! { x, y, a = 1 }).unwrap();
    }
    assert_all(&y, 1500.0 * 1501.0);
}

#[test]
fn a_frozen_stencil_takes_other_storages_and_scalars_for_one_call() {
    for device in devices() {
        let grid = device.storage([4, 3, 2]);
        let [x, y, z] = [1.0_f32, 0.0, 100.0].map(|value| grid.full(value).unwrap());
        let frozen = stencil(AXPY).freeze(args! { x, y, a = 2 }).unwrap();
        frozen.call(args! { a = 5 }).unwrap();
        frozen.call(args! { x = z }).unwrap();
        frozen.call(()).unwrap();
        assert_all(&y, 207.0);
        frozen.call(args! { x = y, y = x, a = -1 }).unwrap();
        assert_all(&x, -206.0);
    }
}

#[test]
fn other_storages_of_the_same_layout_compile_nothing() {
    let device = Device::gpu().unwrap();
    let fields: Vec<_> = (0..4).map(|_| device.storage([4, 3, 2]).ones::<f32>().unwrap()).collect();
    let frozen = stencil(AXPY).freeze(args! { x = fields[0], y = fields[1], a = 1 }).unwrap();
    let profiler = device.profiler().unwrap();
    for pair in fields.windows(2) {
        frozen.call(args! { x = pair[0], y = pair[1] }).unwrap();
    }
    assert!(profiler.finish().unwrap().time(gridwind::Activity::Compile).is_zero());
    assert_all(&fields[3], 4.0);
}

#[test]
fn storages_that_alias_differently_take_the_right_variant() {
    let copy = stencil(
        "
def copy(a: Field[np.float32], b: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        b = a[-1, 0, 0]
",
    );
    let shape = [600, 8, 3];
    let start = ramp(shape);
    for device in devices() {
        let grid = device.storage(shape).origin([1, 0, 0]);
        let (p, q) = (grid.from_array(&start).unwrap(), grid.zeros::<f32>().unwrap());
        let apart = copy.freeze(args! { a = p, b = q }).unwrap();
        let together = copy.freeze(args! { a = p, b = p }).unwrap();
        apart.call(args! { b = p }).unwrap();
        together.call(args! { b = q }).unwrap();
        copy.call(args! { a = q, b = p }).unwrap();
        copy.call(args! { a = p, b = p }).unwrap();
        assert_eq!(read(&p).slice(s![4.., .., ..]), start.slice(s![..-4, .., ..]));
    }
}

#[test]
fn a_frozen_stencil_refuses_what_it_was_not_frozen_for() {
    use ErrorKind::Call;
    for device in devices() {
        let grid = device.storage([4, 3, 2]);
        let (x, y) = (grid.ones::<f32>().unwrap(), grid.zeros::<f32>().unwrap());
        let frozen = stencil(AXPY).freeze(args! { x, y }).unwrap();
        for other in [
            grid.ones::<f64>().unwrap(),
            grid.clone().origin([1, 0, 0]).ones::<f32>().unwrap(),
            device.storage([4, 3, 3]).ones::<f32>().unwrap(),
        ] {
            assert_refused(frozen.call(args! { x = other, a = 1 }), Call, "`x` is not like");
        }
        assert_refused(frozen.call(()), Call, "lacks the scalar `a`");
        assert_refused(frozen.call(args! { a = 1 }.domain([1, 1, 1])), Call, "cannot change");
        assert_refused(frozen.call(args! { a = 1, x = x.at([0; 3]) }), Call, "cannot change");
        assert_refused(frozen.call(args! { a = 1, a = 2 }), Call, "given twice");
        assert_refused(frozen.call(args! { a = x }), Call, "given a field");
        assert_refused(frozen.call(args! { b = 1 }), Call, "no parameter `b`");
        assert_all(&y, 0.0);
    }
}

#[test]
fn validation_can_be_switched_off() {
    let slope = stencil(SLOPE);
    for device in devices() {
        let h = device.storage(SHAPE).ones::<f32>().unwrap();
        let out = h.full_like(9).unwrap();
        let args = args! { h, out }.domain(SHAPE);
        slope.call(args.validate(false)).unwrap();
        assert!(read(&out).slice(s![..-1, 1.., ..]).iter().all(|&slope| slope == 0.0));
        // The unchecked call has not made this one known.
        assert_refused(slope.call(args), ErrorKind::Call, "`h` is accessed at index");
    }
}

#[test]
fn an_empty_domain_runs_nothing() {
    for device in devices() {
        let x = device.storage([4, 3, 2]).ones::<f32>().unwrap();
        for domain in [[0, 3, 2], [4, 0, 2], [4, 3, 0]] {
            stencil(AXPY).call(args! { x, y = x, a = 1 }.domain(domain)).unwrap();
        }
        assert_all(&x, 1.0);
    }
}

#[test]
fn a_storage_of_another_device_is_refused() {
    use ErrorKind::WrongDevice;
    let axpy = stencil(AXPY);
    let x = gpu().storage([4, 3, 2]).ones::<f32>().unwrap();
    let y = x.zeros_like().unwrap();
    let frozen = axpy.freeze(args! { x, y, a = 1 }).unwrap();
    axpy.call(args! { x, y, a = 1 }).unwrap();
    for device in [Device::reference(), cpu(), Device::gpu().unwrap()] {
        let x = device.storage([4, 3, 2]).ones::<f32>().unwrap();
        assert_refused(axpy.call(args! { x, y, a = 1 }), WrongDevice, "`y` is on another device");
        assert_refused(axpy.freeze(args! { x, y }), WrongDevice, "`y` is on another device");
        assert_refused(frozen.call(args! { x }), WrongDevice, "`x`");
        // The stencil itself belongs to no device.
        axpy.call(args! { x, y = x, a = 1 }).unwrap();
        assert_all(&x, 2.0);
    }
    assert_all(&y, 1.0);
}
