//! Assignments to parts of a storage, which are copies of boxes on the device.

use gridwind::ndarray::{ArrayD, s};

use super::{devices, scrambled};

#[test]
fn part_of_a_field_that_exceeds_a_binding_is_assigned() {
    let shape = [18, 150, 3];
    for device in devices() {
        let mut expected = scrambled(&shape, |n| n);
        let storage = device.storage(shape).from_array(&expected).unwrap();
        for part in [s![3..17, 1..149, 1..], s![..;5, ..;7, ..], s![4..5, ..;-1, ..;2]] {
            let values = scrambled(expected.slice(part).shape(), |n| -n);
            storage.slice(part).unwrap().assign(&values).unwrap();
            expected.slice_mut(part).assign(&values);
        }
        let found: ArrayD<i64> = storage.to_array().unwrap();
        assert_eq!(found, expected, "on {device}");
    }
}
