//! Making storages, and naming their dimensions.

use gridwind::ndarray::{Array, Array2, Array4, ArrayD, Ix0, Ix3, Ix4, arr0, arr1, s};
use gridwind::{Axis, DType, Dim, Dimension, Element, args};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Earth {
    Lon,
    Lat,
    Level,
}

impl Dimension for Earth {
    fn axis(&self) -> Axis {
        match self {
            Self::Lon => Axis::I,
            Self::Lat => Axis::J,
            Self::Level => Axis::K,
        }
    }
}

fn check_constructors<T: Element + PartialEq + Debug>(one: T, values: [T; 2]) {
    let shape = [37, 3, 2];
    let array = Array::from_shape_fn(shape, |(i, j, k)| values[(i / 2 + j + k) % 2]);
    let all = |value| Array::from_elem(shape, value);
    for device in devices() {
        let grid = device.storage(shape).origin([1, 1, 0]);
        let model = grid.empty::<T>().unwrap();
        for (storage, expected) in [
            (grid.zeros::<T>(), all(T::default())),
            (grid.ones::<T>(), all(one)),
            (grid.full(values[0]), all(values[0])),
            (grid.from_array(&array), array.clone()),
            (model.zeros_like(), all(T::default())),
            (model.ones_like(), all(one)),
            (model.full_like(values[1]), all(values[1])),
            (model.from_array_like(&array), array.clone()),
        ] {
            let storage = storage.unwrap();
            assert_eq!(storage.to_array::<T, Ix3>().unwrap(), expected, "{storage:?}");
            assert_eq!((storage.dtype(), storage.shape()), (T::DTYPE, &shape[..]));
            assert_eq!((storage.origin(), storage.device()), (vec![1, 1, 0], &device));
        }
        assert_eq!(format!("{:?}", model.empty_like().unwrap()), format!("{model:?}"));
    }
}

#[test]
fn every_constructor_works_for_every_type() {
    check_constructors(true, [true, false]);
    check_constructors(1, [i8::MIN, i8::MAX]);
    check_constructors(1, [i16::MIN, i16::MAX]);
    check_constructors(1, [i32::MIN, -1]);
    check_constructors(1, [i64::MIN, i64::MAX - 1]);
    check_constructors(1.0, [f32::MIN_POSITIVE, f32::NEG_INFINITY]);
    check_constructors(1.0, [0.1, f64::MAX]);
}

#[test]
fn fill_keeps_the_sign_of_zero_and_covers_a_large_storage() {
    for device in devices() {
        let storage = device.storage([300, 100, 21]).full(-0.0_f32).unwrap();
        assert!(read(&storage).iter().all(|zero| zero.to_bits() == 1 << 31));
        storage.fill(3).unwrap();
        assert_all(&storage, 3.0);
    }
}

#[test]
fn storages_may_be_empty_or_have_no_dimensions() {
    for device in devices() {
        for shape in [&[0, 3, 2][..], &[5, 0, 2], &[5, 3, 0], &[5, 3, 2, 0]] {
            let storage = device.storage(shape).ones::<f32>().unwrap();
            let array: ArrayD<f32> = storage.to_array().unwrap();
            assert_eq!(array.shape(), shape);
            storage.assign(&array).unwrap();
        }
        let single = device.storage([]).from_array(&arr0(2.5)).unwrap();
        assert_eq!(single.to_array::<f64, Ix0>().unwrap(), arr0(2.5));
    }
}

#[test]
fn a_like_builder_changes_the_type_only() {
    let dims = [Earth::Level, Earth::Lon];
    let model = gpu().storage([4, 9]).dims(dims).origin([2, 1]).zeros::<f32>().unwrap();
    let mask = model.like().zeros::<bool>().unwrap();
    assert_eq!((mask.dtype(), mask.shape(), mask.origin()), (DType::Bool, &[4, 9][..], vec![2, 1]));
    assert_eq!(mask.dims()[1].get(), Some(&Earth::Lon));
    assert_eq!(mask.dims()[1].get::<Axis>(), None);
}

#[test]
fn stencils_match_fields_by_dimension_in_any_order() {
    use Earth::*;
    let mix = stencil(
        "
def mix(a: Field[np.float32], top: Field[IJ, np.float32], z: Field[K, np.float32],
        out: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        out = a[1, 0, 0] - a[0, -1, 0] + top * z
",
    );
    let (a, top, z) = (ramp([6, 5, 3]), ramp([6, 5, 1]), arr1(&[1.0_f32, 2.0, 4.0]));
    let top: Array2<f32> = top.slice_move(s![.., .., 0]);
    let expected = Array3::from_shape_fn([6, 5, 3], |(i, j, k)| {
        if i == 5 || j == 0 {
            return 0.0;
        }
        a[[i + 1, j, k]] - a[[i, j - 1, k]] + top[[i, j]] * z[k]
    });
    for device in devices() {
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let a = a.view().permuted_axes(order);
            let dims = order.map(|axis| [Lon, Lat, Level][axis]);
            let a = device.storage(a.shape()).dims(dims).origin([0, 1, 0]).from_array(a).unwrap();
            let top = device.storage([5, 6]).dims([Lat, Lon]).origin([0, 1]).from_array(top.t());
            let top = top.unwrap();
            let z = device.storage([3]).dims([Axis::K]).from_array(&z).unwrap();
            let out = a.zeros_like().unwrap();
            mix.call(args! { a, top, z, out }).unwrap();
            assert_eq!(read(&out), expected.view().permuted_axes(order), "{dims:?}");
        }
    }
}

#[test]
fn data_dimensions_may_stand_anywhere() {
    let pick = stencil(
        "
def pick(m: Field[IJ, (np.float32, (2, 3))], out: Field[np.float32]):
    with computation(PARALLEL), interval(...):
        out = m[0, 0][1, 2] - m[0, 0][0, 1]
",
    );
    let m = Array4::from_shape_fn([3, 5, 2, 4], |(column, j, row, i)| {
        ((1 + row * 3 + column) * (1 + i + 10 * j)) as f32
    });
    let dims: [Dim; 4] =
        [Axis::Data(1).into(), Earth::Lat.into(), Axis::Data(0).into(), Axis::I.into()];
    for device in devices() {
        let stored = device.storage(m.shape()).dims(dims.clone()).from_array(&m).unwrap();
        let out = device.storage([4, 5, 2]).zeros::<f32>().unwrap();
        pick.call(args! { m = stored, out }).unwrap();
        let expected = Array3::from_shape_fn([4, 5, 2], |(i, j, _)| (4 * (1 + i + 10 * j)) as f32);
        assert_eq!(read(&out), expected);
        assert_eq!(stored.to_array::<f32, Ix4>().unwrap(), m);
    }
}

#[test]
fn the_aligned_index_starts_a_cache_line_in_every_row() {
    let grid = gpu().storage([203, 3, 2]).origin([3, 0, 0]);
    for (grid, aligned) in [(grid.clone(), 3), (grid.aligned_index([5, 0, 0]), 5)] {
        let storage = grid.from_array(&ramp([203, 3, 2])).unwrap();
        let view = wgpu_31::buffer_view(&storage).unwrap();
        let bytes = [view.first + aligned, view.strides[1], view.strides[2]].map(|n| 4 * n);
        assert_eq!((view.offset % 256, bytes.map(|bytes| bytes % 128)), (0, [0; 3]));
        assert_eq!(read(&storage), ramp([203, 3, 2]));
    }
}

#[test]
fn the_version_grows_with_writes_only() {
    for device in devices() {
        let x = device.storage([4, 4, 2]).ones::<f32>().unwrap();
        let y = x.zeros_like().unwrap();
        let (axpy, unwritten) = (stencil(AXPY), x.version());
        let frozen = axpy.freeze(args! { x, y, a = 1.0 }).unwrap();
        let writes: [&dyn Fn() -> gridwind::Result<()>; 4] =
            [&|| frozen.call(()), &|| axpy.call(args! { x, y, a = 1.0 }), &|| y.fill(0), &|| {
                y.slice(s![0, 0, ..])?.assign(&[1.0_f32, 2.0])
            }];
        for write in writes {
            let before = y.version();
            read(&y);
            assert_eq!(y.version(), before);
            write().unwrap();
            assert!(y.version() > before);
        }
        assert_eq!(x.version(), unwritten);
    }
}

#[test]
fn mistakes_are_refused_with_the_shapes() {
    use ErrorKind::{Storage, TooLarge};
    for device in devices() {
        let grid = device.storage([4, 3]);
        let zeros = |grid: gridwind::StorageBuilder| grid.zeros::<f32>();
        assert_refused(zeros(grid.clone().dims([Axis::I])), Storage, "[4, 3] and the dimensions");
        assert_refused(zeros(grid.clone().dims([Axis::I; 2])), Storage, "at most once");
        assert_refused(zeros(grid.clone().dims([Axis::I, Axis::Data(1)])), Storage, "from 0");
        assert_refused(zeros(grid.clone().origin([1, 1, 0])), Storage, "origin [1, 1, 0]");
        assert_refused(zeros(grid.clone().origin([5, 0])), Storage, "origin [5, 0]");
        assert_refused(zeros(grid.clone().aligned_index([9, 0])), Storage, "aligned index");
        assert_refused(zeros(device.storage([usize::MAX, 2])), TooLarge, "too many elements");
        assert_refused(zeros(device.storage([1 << 40, 1 << 40, 0])), TooLarge, "too many");

        let storage = grid.zeros::<i8>().unwrap();
        assert_refused(storage.assign(&Array2::<i8>::zeros((3, 4))), Storage, "array's is [3, 4]");
        assert_refused(storage.assign(&Array2::<i32>::zeros((4, 3))), Storage, "holds int8");
        assert_refused(storage.to_array::<i8, Ix3>(), Storage, "3 dimensions");
        assert_refused(storage.assign_to(&mut [0_i8; 12]), Storage, "array's is [12]");
        assert_refused(storage.fill(128), Storage, "cannot hold 128");
        assert_refused(storage.full_like(0.5), Storage, "cannot hold 0.5");
    }
}
