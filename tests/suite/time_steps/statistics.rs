use gridwind::Axis::{Data, I, J, K};
use gridwind::ndarray::{ArrayD, SliceInfoElem, array, s};
use gridwind::{Element, Statistics};

use super::{devices, scrambled};

/// The statistics of a slice, which must have the same bits on every device.
fn everywhere<T: Element>(array: &ArrayD<T>, slice: &[SliceInfoElem]) -> Statistics {
    let results = devices().each_ref().map(|device| {
        let dims = [I, J, K, Data(0), Data(1)].into_iter().take(array.ndim());
        let grid = device.storage(array.shape()).dims(dims).origin(vec![1; array.ndim().min(3)]);
        grid.from_array(array).unwrap().slice(slice).unwrap().statistics().unwrap()
    });
    for result in &results {
        assert_eq!(format!("{result:?}"), format!("{:?}", results[0]));
    }
    results[0]
}

fn check<T: Element>(array: &ArrayD<T>, slice: &[SliceInfoElem], widen: fn(T) -> f64) {
    let (found, chosen) = (everywhere(array, slice), array.slice(slice).mapv(widen));
    assert_eq!(found.count, chosen.len() as u64);
    assert_eq!(found.min, chosen.fold(f64::INFINITY, |a, &b| a.min(b)));
    assert_eq!(found.max, chosen.fold(f64::NEG_INFINITY, |a, &b| a.max(b)));
    assert_eq!(found.max_abs(), chosen.fold(0.0, |a, b| b.abs().max(a)));
    assert!((found.sum - chosen.sum()).abs() <= 1e-14 * chosen.abs().sum(), "{found:?}");
    assert!(found.is_finite());
}

#[test]
fn every_type_is_reduced_above_the_binding_limit() {
    let (shape, inside) = ([37, 40, 6], s![1..36, 2..39, ..]);
    check(&scrambled(&shape, |n| n as f64 / 7.0), inside.as_ref(), |x| x);
    check(&scrambled(&shape, |n| n as f32 / 7.0), inside.as_ref(), f64::from);
    check(&scrambled(&shape, |n| n << 20), inside.as_ref(), |n| n as f64);
    check(&scrambled(&shape, |n| n as i32), inside.as_ref(), f64::from);
    check(&scrambled(&shape, |n| n as i8), inside.as_ref(), f64::from);
    check(&scrambled(&shape, |n| n % 3 == 0), inside.as_ref(), f64::from);
}

#[test]
fn any_slice_is_reduced() {
    let array = scrambled(&[7, 9, 5, 3, 4], |n| n as f32);
    check(&array, s![.., .., .., .., ..].as_ref(), f64::from);
    check(&array, s![1..;2, ..8;-3, 2, .., 1..3].as_ref(), f64::from);
    check(&array, s![3, 4, ..;-2, 1, ..;3].as_ref(), f64::from);
    check(&array, s![6, 8, 4, 2, 3].as_ref(), f64::from);
    check(&array, s![.., 2..2, .., .., ..].as_ref(), f64::from);
}

#[test]
fn long_rows_and_many_rows_take_several_workgroups() {
    for shape in [[130, 3, 70], [2, 2500, 1]] {
        let array = scrambled(&shape, |n| n as f64 / 3.0);
        let [host, gpu] = [0, 1].map(|device| {
            devices()[device].storage(shape).from_array(&array).unwrap().statistics().unwrap()
        });
        assert_eq!(gpu, host);
        assert!((gpu.sum - array.sum()).abs() <= 1e-14 * array.abs().sum());
    }
}

#[test]
fn single_precision_is_summed_in_double() {
    let array = array![1e8_f32, 1.0, -1e8, 1e-40, f32::MAX, f32::MAX].into_dyn();
    assert_eq!(everywhere(&array, s![..3].as_ref()).sum, 1.0);
    assert_eq!(everywhere(&array, s![3].as_ref()).max, f64::from(1e-40_f32));
    assert_eq!(everywhere(&array, s![4..].as_ref()).sum, 2.0 * f64::from(f32::MAX));
}

#[test]
fn one_value_that_is_not_finite_shows() {
    for special in [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let mut array = scrambled(&[70, 5, 3], |n| n as f32);
        array[[66, 3, 1]] = special;
        let all = everywhere(&array, s![.., .., ..].as_ref());
        assert!(!all.is_finite() && !all.sum.is_finite());
        assert_eq!([all.min, all.max, all.max_abs()].map(f64::is_nan), [special.is_nan(); 3]);
        assert!(everywhere(&array, s![..66, .., ..].as_ref()).is_finite());
    }
}

#[test]
fn a_pending_result_is_that_of_its_moment() {
    for device in devices() {
        let field = device.storage([12, 9, 2]).origin([2, 1, 0]).full(1.5_f32).unwrap();
        let (inside, all) = (field.interior().statistics_later(), field.statistics_later());
        field.fill(7.0).unwrap();
        device.synchronize().unwrap();
        assert!(inside.as_ref().unwrap().is_ready());
        assert_eq!(inside.unwrap().wait().unwrap().sum, 1.5 * 8.0 * 7.0 * 2.0);
        assert_eq!(all.unwrap().wait().unwrap().sum, 1.5 * 12.0 * 9.0 * 2.0);
    }
}
