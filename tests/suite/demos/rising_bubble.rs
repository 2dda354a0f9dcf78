#[path = "../../../examples/rising_bubble/model.rs"]
mod model;

use gridwind::Device;
use gridwind::ndarray::{Array3, s};
use model::{GAMMA, GRAVITY, Model, Setup, THETA, at_rest};

use super::{assert_close, inside, largest};

fn setup(columns: usize, levels: usize) -> Setup {
    Setup { domain: [columns, 1, levels], refactor_always: false, unfused: false }
}

fn benchmark(device: &Device, setup: Setup, seconds: f64) -> Model {
    let mut model = Model::new(device, setup).unwrap();
    model.start_benchmark().unwrap();
    let density = model.mean_density().unwrap();
    model.run((seconds / model.dt).round() as u64).unwrap();
    assert!((model.mean_density().unwrap() / density - 1.0).abs() < 1e-8);
    model
}

/// Bryan and Fritsch (2002, Monthly Weather Review 130, figure 1) find vertical velocities from
/// -8.58 to 14.54 m/s and at most 2.07 K, with cells of 100 m. These are twice as large.
#[test]
fn the_warm_bubble_matches_the_published_benchmark() {
    let model = benchmark(&Device::cpu().unwrap(), setup(100, 50), 1000.0);
    let [theta, w] = model.diagnose().unwrap();
    let [warmth, rise] = [theta, w].map(|field| field.interior().statistics().unwrap());
    println!("{warmth:?} {rise:?}");
    for (found, published) in [(rise.min, -8.58), (rise.max, 14.54), (warmth.max, 2.07)] {
        assert!((found / published - 1.0).abs() < 0.1, "{found} instead of {published}");
    }
    let theta = inside(theta);
    assert!(largest(&(&theta - &theta.slice(s![..;-1, .., ..]))) < 0.01);
}

/// The atmosphere is stably stratified, unlike the one that the model subtracts, and sound
/// crosses 17 levels in a step.
#[test]
fn an_atmosphere_in_hydrostatic_balance_stays_at_rest() {
    let (columns, levels) = (8, 100);
    let mut model = Model::new(&Device::cpu().unwrap(), setup(columns, levels)).unwrap();
    let [_, dz] = model.setup.spacing();
    let (mut column, mut rho_below, mut p_below) = (Vec::new(), 0.0, 0.0);
    for level in 0..levels {
        let z = (level as f64 + 0.5) * dz;
        let ([rho_rest, p_rest], theta) = (at_rest(z), THETA + 1e-3 * z);
        let (mut rho, mut heat, mut p) = (0.0, 0.0, 0.0);
        for _ in 0..20 {
            p = p_below - GRAVITY * dz * (rho_below + rho) / 2.0;
            heat = THETA * rho_rest * ((1.0 + p / p_rest).powf(1.0 / GAMMA) - 1.0);
            rho = (THETA * rho_rest + heat) / theta - rho_rest;
        }
        column.push([rho as f32, heat as f32]);
        (rho_below, p_below) = (rho, p);
    }
    for (variable, field) in model.state[..2].iter().enumerate() {
        let values = Array3::from_shape_fn((columns, 1, levels), |(_, _, k)| column[k][variable]);
        field.interior().assign(&values).unwrap();
    }

    model.run(720).unwrap();
    let [theta, w] = model.diagnose().unwrap().each_ref().map(inside);
    println!("largest |w| {:.1e}", largest(&w));
    assert!(largest(&w) < 1e-4, "{} m/s", largest(&w));
    assert!((largest(&theta) - 9.95).abs() < 1e-3);
}

#[test]
fn every_way_to_run_it_agrees_with_the_reference() {
    let (device, usual) = (Device::gpu().unwrap(), setup(24, 30));
    let reference = benchmark(&Device::reference(), usual, 200.0);
    for (setup, tolerance) in [
        (usual, 1e-4),
        (Setup { unfused: true, ..usual }, 1e-4),
        (Setup { refactor_always: true, ..usual }, 1e-3),
    ] {
        let model = benchmark(&device, setup, 200.0);
        for (found, expected) in model.state.iter().zip(&reference.state) {
            assert_close(found, expected, tolerance);
        }
    }
}
