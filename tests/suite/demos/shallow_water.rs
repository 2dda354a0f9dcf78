#[path = "../../../examples/shallow_water/model.rs"]
mod model;

use std::f64::consts::TAU;

use gridwind::Device;
use model::{CORIOLIS, EXTENT, GRAVITY, Model, jets};

use super::{assert_close, inside, largest};

/// Oblique bands in geostrophic balance, carried round by an inertial oscillation. This solves the
/// full equations, and every term takes part.
fn drifting_bands(time: f64) -> impl Fn(f64, f64) -> [f64; 3] {
    let (height, drift, wavenumber) = (50.0, 15.0, EXTENT.map(|extent| TAU / extent));
    let (sin, cos) = (CORIOLIS * time).sin_cos();
    let shift = [sin, cos - 1.0].map(|turn| turn * drift / CORIOLIS);
    move |x, y| {
        let phase = wavenumber[0] * (x - shift[0]) + wavenumber[1] * (y - shift[1]);
        let wind = GRAVITY / CORIOLIS * height * phase.cos();
        [
            height * phase.sin(),
            drift * cos - wind * wavenumber[1],
            wind * wavenumber[0] - drift * sin,
        ]
    }
}

#[test]
fn the_scheme_converges_at_second_order() {
    let device = Device::cpu().unwrap();
    let errors = [32, 48, 72].map(|rows| {
        let (mut model, steps) = (Model::new(&device, rows).unwrap(), 2 * rows as u64);
        model.set(drifting_bands(0.0)).unwrap();
        model.run(steps).unwrap();
        let computed = model.state.each_ref().map(inside);
        model.set(drifting_bands(steps as f64 * model.dt)).unwrap();
        [0, 1, 2].map(|variable| largest(&(inside(&model.state[variable]) - &computed[variable])))
    });
    for pair in errors.windows(2) {
        let orders = [0, 1, 2].map(|variable| (pair[0][variable] / pair[1][variable]).log(1.5));
        println!("orders {orders:.2?}");
        assert!(orders.iter().all(|order| (1.8..2.2).contains(order)), "{orders:?} {errors:?}");
    }
}

#[test]
fn the_jets_roll_up_and_keep_their_mass() {
    let mut model = Model::new(&Device::cpu().unwrap(), 64).unwrap();
    model.set(jets).unwrap();
    let volume = model.volume().unwrap();
    assert!(largest(&inside(&model.state[2])) < 1.0);
    model.run(1001).unwrap();
    assert!(largest(&inside(&model.state[2])) > 10.0);
    assert!((1.0..3.0).contains(&largest(&inside(model.vorticity().unwrap()))));
    assert!((model.volume().unwrap() / volume - 1.0).abs() < 1e-8);

    model.drop_bump([2e6, 1.5e6]).unwrap();
    let heap = std::f64::consts::PI * 150.0 * 1e5 * 1e5;
    assert!(((model.volume().unwrap() - volume) / heap - 1.0).abs() < 1e-3);
}

#[test]
fn the_gpu_agrees_with_the_reference() {
    let [gpu, reference] = [Device::gpu().unwrap(), Device::reference()].map(|device| {
        let mut model = Model::new(&device, 32).unwrap();
        model.set(jets).unwrap();
        model.drop_bump([1e6, 1e6]).unwrap();
        model.run(51).unwrap();
        model.state
    });
    gpu.iter().zip(&reference).for_each(|(found, expected)| assert_close(found, expected, 1e-4));
}
