//! The physics of the demos' models.

mod rising_bubble;
mod shallow_water;

use gridwind::Storage;
use gridwind::ndarray::Array3;

fn inside(field: &Storage) -> Array3<f64> {
    field.interior().to_array::<f32, _>().unwrap().mapv(f64::from)
}

fn largest(values: &Array3<f64>) -> f64 {
    assert!(values.iter().all(|value| value.is_finite()));
    values.fold(0.0, |most, value| value.abs().max(most))
}

/// Asserts that two fields differ by at most `tolerance` of their largest magnitude.
fn assert_close(found: &Storage, expected: &Storage, tolerance: f64) {
    let (difference, size) =
        (largest(&(inside(found) - inside(expected))), largest(&inside(expected)));
    assert!(size > 0.0 && difference <= tolerance * size, "off by {difference} of {size}");
}
