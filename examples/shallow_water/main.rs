//! Two unstable jets roll up into vortices: `cargo run --release --example shallow_water`

mod model;
#[path = "../viewer/mod.rs"]
mod viewer;

use std::process::ExitCode;

use clap::Parser;
use gridwind::{Device, Result};
use model::{EXTENT, Model};
use viewer::{Demo, Scale, View};

/// Two unstable jets in rotating shallow water. A click drops a bump.
#[derive(Parser)]
struct Options {
    /// The cells from south to north; there are twice as many from west to east
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u16).range(4..))]
    rows: u16,
    #[command(flatten)]
    viewer: viewer::Options,
}

impl Demo for Model {
    const TITLE: &str = "Shallow water";

    fn reset(&mut self) -> Result<()> {
        self.set(model::jets)
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.run(steps)
    }

    fn click(&mut self, [x, y]: [f64; 2]) -> Result<()> {
        self.drop_bump([x * EXTENT[0], y * EXTENT[1]])
    }

    fn view(&self, second: bool, steps: u64) -> Result<View<'_>> {
        let (field, name, limit, colours) = match second {
            false => (self.vorticity()?, "vorticity / f", 2.0, colorous::RED_BLUE),
            true => (&self.state[0], "surface height in m", 80.0, colorous::VIRIDIS),
        };
        let caption = format!("{name}, day {:.1}", steps as f64 * self.dt / 86400.0);
        Ok(View { field, upwards: 1, scale: Scale { low: -limit, high: limit, colours }, caption })
    }
}

fn report(model: &mut Model, steps: u64) -> Result<()> {
    // The first steps also have the driver compile.
    model.run(2)?;
    model.reset()?;
    let volume = model.volume()?;
    let seconds = viewer::timed(model, steps)?;
    let [_, u, v] = &model.state;
    println!("{steps} steps of {:.1} s, {:.1} steps per second", model.dt, steps as f64 / seconds);
    println!("relative change of mass  {:+.1e}", model.volume()? / volume - 1.0);
    println!("largest |u|              {:.2} m/s", u.interior().statistics()?.max_abs());
    println!("largest |v|              {:.2} m/s", v.interior().statistics()?.max_abs());
    println!(
        "largest |vorticity / f|  {:.2}",
        model.vorticity()?.interior().statistics()?.max_abs()
    );
    Ok(())
}

fn main() -> ExitCode {
    let Options { rows, viewer } = Options::parse();
    viewer.run(|device: &Device| Model::new(device, rows.into()), report)
}
