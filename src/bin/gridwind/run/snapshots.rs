//! The files of `--every`, which another thread writes while the steps go on.

use std::thread::JoinHandle;

use super::plane::{Picture, Plane};
use crate::data::file::DataFile;
use crate::data::saving::State;
use crate::failure::Result;
use crate::inputs::Inputs;
use crate::options::Run;
use crate::output::Output;
use crate::profile::Stopwatch;
use crate::readback::Later;

pub struct Snapshots<'a> {
    options: &'a Run,
    inputs: &'a Inputs<'a>,
    planes: &'a [Plane],
    stopwatch: &'a Stopwatch,
    /// At most one snapshot is being written, so a slow disk holds up the steps instead of
    /// filling the memory.
    writer: Option<JoinHandle<Result>>,
}

/// The fields and pictures after a step, on their way from the device.
pub struct Snapshot {
    step: u64,
    state: Later<State>,
    pictures: Vec<Later<Picture>>,
}

impl<'a> Snapshots<'a> {
    pub fn new(
        options: &'a Run,
        inputs: &'a Inputs,
        planes: &'a [Plane],
        stopwatch: &'a Stopwatch,
    ) -> Self {
        Self { options, inputs, planes, stopwatch, writer: None }
    }

    /// Starts the copies, without waiting for the device.
    pub fn take(&self, step: u64) -> Result<Snapshot> {
        let pictures = self.planes.iter().map(|plane| plane.read_later(step));
        Ok(Snapshot {
            step,
            state: self.inputs.read_later()?,
            pictures: pictures.collect::<Result<_>>()?,
        })
    }

    /// Waits for the copies, and starts to write them.
    pub fn write(&mut self, Snapshot { step, state, pictures }: Snapshot) -> Result {
        let (stepping, state) = (&self.options.stepping, state()?);
        let pictures: Vec<_> = pictures.into_iter().map(|later| later()).collect::<Result<_>>()?;
        let paths: Vec<_> =
            self.planes.iter().map(|plane| stepping.numbered(&plane.path, step)).collect();
        let (input, output) =
            (self.options.call.input.clone(), stepping.numbered(&self.options.output, step));
        self.finish()?;
        let (stopwatch, dims) = (self.stopwatch.clone(), self.options.call.dims());
        self.writer = Some(std::thread::spawn(move || {
            let save = || state.save(DataFile::open(&input, &dims)?, &dims, &Output::new(&output)?);
            stopwatch.file(&output, save)?;
            let mut pictures = pictures.iter().zip(paths);
            pictures.try_for_each(|(picture, path)| stopwatch.file(&path, || picture.save(&path)))
        }));
        Ok(())
    }

    /// Waits until all is written.
    pub fn finish(&mut self) -> Result {
        let Some(writer) = self.writer.take() else { return Ok(()) };
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// A run that fails still completes the snapshot that it is writing.
impl Drop for Snapshots<'_> {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
