//! `--profile` and `--trace`

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use gridwind::{Activity, Device, Profiler, Stencil};

use crate::failure::Result;
use crate::output::Output;
use crate::streams::tell;

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
pub struct Profiling {
    /// Show the time of each kernel, and of compiling, transfers and files
    #[arg(long, conflicts_with = "tune")]
    profile: bool,
    /// Write a Chrome trace of every dispatch and transfer
    #[arg(long, value_name = "FILE.json", conflicts_with = "tune")]
    pub trace: Option<PathBuf>,
}

/// A profiler, if one was asked for. Clones are for other threads.
#[derive(Clone)]
pub struct Stopwatch(Option<Arc<Profiler>>);

/// The result of `work`, and when it ran.
pub fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Range<Instant>, T)> {
    let start = Instant::now();
    let result = work()?;
    Ok((start..Instant::now(), result))
}

impl Profiling {
    pub fn is_wanted(&self) -> bool {
        self.profile || self.trace.is_some()
    }

    /// `stencil` was `compiled` before the device was opened.
    pub fn start(
        &self,
        device: &Device,
        stencil: &Stencil,
        compiled: Range<Instant>,
    ) -> Result<Stopwatch> {
        if !self.is_wanted() {
            return Ok(Stopwatch(None));
        }
        let profiler = device.profiler()?;
        profiler.record(Activity::Compile, stencil.name(), compiled);
        Ok(Stopwatch(Some(Arc::new(profiler))))
    }

    /// Reports. The clones of `stopwatch` must be gone.
    pub fn finish(&self, stopwatch: Stopwatch) -> Result {
        let Some(profiler) = stopwatch.0 else { return Ok(()) };
        let timings = Arc::into_inner(profiler).expect("no other thread is left").finish()?;
        if self.profile {
            tell(&timings);
        }
        let Some(path) = &self.trace else { return Ok(()) };
        let (output, mut text) = (Output::new(path)?, Vec::new());
        timings.write_chrome_trace(&mut text).map_err(|cause| output.failure(cause))?;
        output.write(&text)
    }
}

impl Stopwatch {
    /// Runs `work`, which reads or writes the file at `path`.
    pub fn file<T>(&self, path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (during, result) = timed(work)?;
        if let Some(profiler) = &self.0 {
            profiler.record(Activity::File, &path.to_string_lossy(), during);
        }
        Ok(result)
    }
}
