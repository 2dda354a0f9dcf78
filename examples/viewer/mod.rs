//! What the demos share: their options, their window, and their run without one.

#[path = "../../src/bin/gridwind/picture.rs"]
mod picture;
mod renderer;
mod window;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Args, value_parser};
use gridwind::ndarray::{Array3, Axis};
use gridwind::{Device, Result, Storage};
use picture::Canvas;
pub use picture::Scale;

/// Why a demo cannot go on.
type Failure = Box<dyn std::error::Error>;

/// A model that people can watch.
pub trait Demo {
    const TITLE: &str;

    fn reset(&mut self) -> Result<()>;

    fn advance(&mut self, steps: u64) -> Result<()>;

    /// `place` runs from 0 to 1, rightwards and upwards.
    fn click(&mut self, place: [f64; 2]) -> Result<()>;

    /// The first or the `second` of its two views, `steps` steps after a reset.
    fn view(&self, second: bool, steps: u64) -> Result<View<'_>>;
}

/// A plane to draw: the first one of the interior of an `f32` field along I, J and K.
pub struct View<'a> {
    pub field: &'a Storage,
    /// The dimension that points up. I points right.
    pub upwards: usize,
    pub scale: Scale,
    pub caption: String,
}

#[derive(Args)]
#[group(id = "viewer")]
#[command(after_help = format!("In the window: {}.", window::KEYS))]
pub struct Options {
    /// Run this many steps without a window, and print diagnostics
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    steps: Option<u64>,
    /// Where to write a picture of the last step
    #[arg(long, value_name = "FILE", requires = "steps")]
    png: Option<PathBuf>,
    /// Where to run without a window [default: a hardware GPU, or else cpu]
    #[arg(long, requires = "steps", value_parser = ["gpu", "cpu", "reference"])]
    backend: Option<String>,
}

impl Options {
    #[allow(dead_code, reason = "not every demo asks")]
    pub fn has_window(&self) -> bool {
        self.steps.is_none()
    }

    /// Shows the demo that `make` gives. Without a window, `report` runs its steps instead.
    pub fn run<D: Demo>(
        &self,
        make: impl Fn(&Device) -> Result<D>,
        report: impl FnOnce(&mut D, u64) -> Result<()>,
    ) -> ExitCode {
        let outcome = match self.steps {
            None => window::show(make),
            Some(steps) => self.run_without_window(make, report, steps),
        };
        let Err(failure) = outcome else { return ExitCode::SUCCESS };
        let prefix = if failure.is::<gridwind::Error>() { "" } else { "error: " };
        eprintln!("{prefix}{failure}");
        ExitCode::FAILURE
    }

    fn run_without_window<D: Demo>(
        &self,
        make: impl Fn(&Device) -> Result<D>,
        report: impl FnOnce(&mut D, u64) -> Result<()>,
        steps: u64,
    ) -> Result<(), Failure> {
        let device = Device::named(self.backend.as_deref().unwrap_or("default"))?;
        println!("{} on {device}", D::TITLE);
        let mut demo = make(&device)?;
        demo.reset()?;
        report(&mut demo, steps)?;

        let Some(path) = &self.png else { return Ok(()) };
        let View { field, upwards, scale, caption } = demo.view(false, steps)?;
        let values: Array3<f32> = field.interior().to_array()?;
        let plane = values.index_axis(Axis(3 - upwards), 0).mapv(f64::from);
        let png = Canvas::picture(plane.view(), &scale, &caption).to_png()?;
        let failure = |cause| format!("cannot write {}: {cause}", path.display()).into();
        std::fs::write(path, png).map_err(failure)
    }
}

/// The wall-clock seconds that `steps` steps take.
pub fn timed(demo: &mut impl Demo, steps: u64) -> Result<f64> {
    let device = demo.view(false, 0)?.field.device().clone();
    device.synchronize()?;
    let start = Instant::now();
    demo.advance(steps)?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64())
}
