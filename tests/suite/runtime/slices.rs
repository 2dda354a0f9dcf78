//! Parts of storages, against the same parts of arrays.

use gridwind::ndarray::{ArrayD, Dimension, Ix3, IxDyn, NewAxis, SliceInfoElem, s};
use gridwind::{Axis, args};
use proptest::prelude::*;

use super::*;

/// The size of a dimension, and a valid way to slice it.
fn dimension(largest: isize) -> impl Strategy<Value = (usize, SliceInfoElem)> {
    (1..=largest).prop_flat_map(|size| {
        let step = prop::sample::select(vec![1, 1, 1, -1, 2, -3]);
        let range = (-size..=size, prop::option::of(-size..=size), step)
            .prop_map(|(start, end, step)| SliceInfoElem::Slice { start, end, step });
        let element = prop_oneof![
            3 => Just(SliceInfoElem::from(..)),
            2 => range,
            1 => (-size..size).prop_map(SliceInfoElem::Index),
        ];
        (Just(size as usize), element)
    })
}

fn dimensions() -> impl Strategy<Value = Vec<(Axis, (usize, SliceInfoElem))>> {
    let axes = [Axis::I, Axis::J, Axis::K, Axis::Data(0)];
    [dimension(140), dimension(5), dimension(5), dimension(3)]
        .prop_flat_map(move |all| {
            prop::sample::subsequence(Vec::from_iter(axes.into_iter().zip(all)), 1..=4)
        })
        .prop_shuffle()
}

fn numbered(shape: &[usize], first: i64) -> ArrayD<i64> {
    let count = IxDyn(shape).size() as i64;
    ArrayD::from_shape_vec(shape, (first..first + count).collect()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..<_>::default() })]

    #[test]
    fn any_slice_goes_in_and_out_as_in_ndarray(dimensions in dimensions()) {
        let (dims, (shape, slice)): (Vec<_>, (Vec<_>, Vec<_>)) = dimensions.into_iter().unzip();
        let origin = vec![1; dims.iter().filter(|&&axis| axis != Axis::Data(0)).count()];
        for device in devices() {
            let mut array = numbered(&shape, 0);
            let grid = device.storage(&shape).dims(dims.clone()).origin(&origin);
            let storage = grid.from_array(&array).unwrap();
            let part = storage.slice(&slice).unwrap();
            let found: ArrayD<i64> = part.to_array().unwrap();
            prop_assert_eq!(&found, &array.slice(slice.as_slice()));

            // Transposed views, so that neither side is in the standard order.
            let mut transposed = numbered(found.t().shape(), 1 << 40);
            part.assign(transposed.t()).unwrap();
            array.slice_mut(slice.as_slice()).assign(&transposed.t());
            prop_assert_eq!(&storage.to_array::<i64, IxDyn>().unwrap(), &array);

            transposed.fill(-1);
            part.assign_to(transposed.view_mut().reversed_axes()).unwrap();
            prop_assert_eq!(transposed.t(), array.slice(slice.as_slice()));
        }
    }
}

#[test]
fn reversed_and_broadcast_views_go_in() {
    let array = ramp([10, 4, 3]);
    let level = array.slice(s![..5, .., ..1]);
    for view in [array.slice(s![..;-2, ..;-1, ..]), level.broadcast((5, 4, 3)).unwrap()] {
        for device in devices() {
            assert_eq!(read(&device.storage([5, 4, 3]).from_array(view).unwrap()), view);
        }
    }
}

#[test]
fn levels_of_a_large_field_cross_the_ends_of_upload_buffers() {
    let shape = [1000, 700, 5];
    let storage = gpu().storage(shape).zeros::<f32>().unwrap();
    let mut expected = ramp(shape);
    storage.slice(s![.., .., 1..4]).unwrap().assign(expected.slice(s![.., .., 1..4])).unwrap();
    expected.slice_mut(s![.., .., ..;4]).fill(0.0);
    assert!(read(&storage) == expected);
}

#[test]
fn reads_writes_and_calls_keep_their_order() {
    let axpy = stencil(AXPY);
    for device in devices() {
        let x = device.storage([4, 3, 2]).ones::<f32>().unwrap();
        let y = x.zeros_like().unwrap();
        let (mut pending, mut sum) = (Vec::new(), 0.0);
        for step in 1..=40 {
            x.assign(&Array3::from_elem([4, 3, 2], step as f32)).unwrap();
            axpy.call(args! { x, y, a = 1 }).unwrap();
            sum += step as f32;
            pending.push((y.read_later::<f32, Ix3>().unwrap(), sum));
        }
        drop((x, y));
        device.trim().unwrap();
        for (snapshot, sum) in pending.into_iter().rev() {
            assert_eq!(snapshot.wait().unwrap(), Array3::from_elem([4, 3, 2], sum));
        }
    }
}

#[test]
fn a_pending_array_becomes_ready_without_a_wait() {
    let snapshot = gpu().storage([4, 3, 2]).full(2.0_f32).unwrap().read_later::<f32, Ix3>();
    let snapshot = snapshot.unwrap();
    while !snapshot.is_ready() {
        std::thread::yield_now();
    }
    assert_eq!(snapshot.wait().unwrap().sum(), 48.0);
}

#[test]
fn a_slice_that_does_not_fit_is_refused() {
    let storage = gpu().storage([4, 3]).zeros::<f32>().unwrap();
    let slices: [&[SliceInfoElem]; 6] =
        [&*s![..5, ..], &*s![4, ..], &*s![-5, ..], &*s![..], &*s![.., .., 0], &*s![NewAxis, ..]];
    for slice in slices {
        assert_refused(storage.slice(slice), ErrorKind::Storage, "does not fit the shape [4, 3]");
    }
}

#[test]
fn the_reference_device_copies_only_what_a_slice_picks() {
    let (plane, mut found) = (ramp([1, 64, 16]), ramp([1, 64, 16]) * 0.0);
    let storage = Device::reference().storage([256, 64, 16]).zeros::<f32>().unwrap();
    let slice = storage.slice(s![7..8, .., ..]).unwrap();
    let before = crate::allocator::allocated_bytes();
    slice.assign(&plane).unwrap();
    slice.assign_to(&mut found).unwrap();
    let later = slice.read_later::<f32, Ix3>().unwrap();
    assert!(crate::allocator::allocated_bytes() - before < 2 * size_of::<f32>() * plane.len());
    assert_eq!((&found, &later.wait().unwrap()), (&plane, &plane));
}
