//! A warm bubble rises and rolls up: `cargo run --release --example rising_bubble`

mod model;
#[path = "../viewer/mod.rs"]
mod viewer;

use std::process::ExitCode;

use clap::{Parser, value_parser};
use gridwind::ndarray::Array3;
use gridwind::{Device, Result};
use model::{EXTENT, Model, Setup};
use viewer::{Demo, Scale, View};

/// The profiler remembers every dispatch, so it sees only this many steps.
const PROFILED_STEPS: u64 = 50;

/// A warm bubble in a compressible atmosphere, 20 km wide and 10 km high. A click adds another.
#[derive(Parser)]
struct Options {
    /// The cells across
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u16).range(8..))]
    columns: u16,
    /// The cells from the ground to the lid [default: half the columns]
    #[arg(long, value_parser = value_parser!(u16).range(4..))]
    levels: Option<u16>,
    /// Run this many equal slices side by side, to give a large GPU enough columns
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    slices: u16,
    /// Factorise the matrix in every Newton iteration; with --steps, compare that with once a step
    #[arg(long)]
    refactor_always: bool,
    /// Use plain calls of unfused stencils; with --steps, compare them with the fused program
    #[arg(long)]
    unfused: bool,
    #[command(flatten)]
    viewer: viewer::Options,
}

impl Demo for Model {
    const TITLE: &str = "Rising bubble";

    fn reset(&mut self) -> Result<()> {
        self.start_benchmark()
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.run(steps)
    }

    fn click(&mut self, [x, z]: [f64; 2]) -> Result<()> {
        self.add_bubble([x * EXTENT[0], z * EXTENT[1]], 1e3)
    }

    fn view(&self, second: bool, steps: u64) -> Result<View<'_>> {
        let [theta, w] = self.diagnose()?;
        let (field, name, low, high, colours) = match second {
            false => (theta, "excess potential temperature in K", 0.0, 2.0, colorous::INFERNO),
            true => (w, "vertical velocity in m/s", -15.0, 15.0, colorous::RED_BLUE),
        };
        let caption = format!("{name}, {:.0} s", steps as f64 * self.dt);
        Ok(View { field, upwards: 2, scale: Scale { low, high, colours }, caption })
    }
}

/// Runs the benchmark and prints its figures. Returns its seconds and its final temperatures.
fn measure(model: &mut Model, steps: u64) -> Result<(f64, Array3<f32>)> {
    let Setup { unfused, refactor_always, .. } = model.setup;
    let how = if unfused { "plain unfused calls" } else { "fused program" };
    let when = if refactor_always { "in every iteration" } else { "once a step" };
    println!("\n== {how}, factorising {when}");

    // The first step also has the driver compile, so it is neither profiled nor timed.
    model.reset()?;
    model.run(1)?;
    let profiler = model.state[0].device().profiler()?;
    model.run(steps.min(PROFILED_STEPS))?;
    println!("{} steps: {}\n", steps.min(PROFILED_STEPS), profiler.finish()?);

    model.reset()?;
    let density = model.mean_density()?;
    let seconds = viewer::timed(model, steps)?;
    let simulated = steps as f64 * model.dt;
    let [theta, w] = model.diagnose()?;
    let [warmth, rise] = [theta.interior().statistics()?, w.interior().statistics()?];
    println!("{steps} steps of {} s", model.dt);
    println!("simulated seconds per wall second  {:.1}", simulated / seconds);
    println!("excess potential temperature       {:.3} to {:.3} K", warmth.min, warmth.max);
    println!("vertical velocity                  {:.3} to {:.3} m/s", rise.min, rise.max);
    println!("relative change of mass            {:+.1e}", model.mean_density()? / density - 1.0);
    Ok((seconds, theta.interior().to_array()?))
}

/// Measures `model`, and then each of the `others` against it.
fn report(model: &mut Model, steps: u64, others: &[Setup]) -> Result<()> {
    let (seconds, theta) = measure(model, steps)?;
    for &setup in others {
        let mut other = Model::new(model.state[0].device(), setup)?;
        let (other_seconds, other_theta) = measure(&mut other, steps)?;
        let difference = (other_theta - &theta).fold(0.0, |most, x| x.abs().max(most));
        println!("time, relative to the first run    {:.2}", other_seconds / seconds);
        println!("largest difference from it         {difference:.1e} K");
    }
    Ok(())
}

fn main() -> ExitCode {
    let Options { columns, levels, slices, refactor_always, unfused, viewer } = Options::parse();
    let domain = [columns, slices, levels.unwrap_or(columns / 2)].map(usize::from);
    let usual = Setup { domain, refactor_always: false, unfused: false };
    let mut others = Vec::new();
    others.extend(refactor_always.then_some(Setup { refactor_always, ..usual }));
    others.extend(unfused.then_some(Setup { unfused, ..usual }));
    let first =
        if viewer.has_window() { Setup { domain, refactor_always, unfused } } else { usual };
    viewer.run(
        |device: &Device| Model::new(device, first),
        |model, steps| report(model, steps, &others),
    )
}
