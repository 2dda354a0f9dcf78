//! Measures where the time of a device goes.

mod timings;
mod trace;

use std::ops::Range;
use std::time::Instant;

use super::device::Device;
use crate::backend::{Activity, Event, Label, Transfers};
use crate::ir::{Error, ErrorKind, Result};
pub use timings::{KernelTime, Timings};

/// Times all that a device does for any thread, from [`Device::profiler`] until
/// [`finish`](Self::finish). A device that has no profiler pays nothing for this.
///
/// It keeps about 100 bytes for each dispatch, so profile some steps of a long run, not all.
///
/// ```
/// use gridwind::{Device, Stencil, args};
///
/// let double = Stencil::from_source(
///     "
/// def double(q: Field[np.float32]):
///     with computation(PARALLEL), interval(...):
///         q *= 2
/// ",
///     None,
/// )?;
/// let device = Device::new()?;
/// let q = device.storage([32, 32, 10]).ones::<f32>()?;
///
/// let profiler = device.profiler()?;
/// for _ in 0..3 {
///     double.call(args! { q })?;
/// }
/// let timings = profiler.finish()?;
/// println!("{timings}");
///
/// let kernel = timings.kernels().iter().find(|kernel| kernel.name == "double").unwrap();
/// assert_eq!(kernel.dispatches, 3);
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Profiler {
    device: Device,
    is_running: bool,
    before: Transfers,
}

impl Device {
    /// Starts to profile this device.
    ///
    /// # Errors
    /// [`ErrorKind::Option`] if it has a profiler already, and if the device is lost.
    pub fn profiler(&self) -> Result<Profiler> {
        if !self.0.journal().open() {
            let message = format!("the device ({self}) is being profiled already");
            return Err(Error::new(ErrorKind::Option, message));
        }
        let profiler =
            Profiler { device: self.clone(), is_running: true, before: self.transfers() };
        self.0.start_timer()?;
        Ok(profiler)
    }
}

impl Profiler {
    /// Adds work of the caller's own, such as reading a file or [compiling](crate::Compiler) a
    /// source, which this thread did `during` that time. That may be before the profiler started.
    /// What the profiler has seen of this thread meanwhile is not counted twice.
    pub fn record(&self, activity: Activity, name: &str, during: Range<Instant>) {
        let label = Label::new(activity, name, 0);
        self.device.0.journal().add(label, during.start, during.end - during.start);
    }

    /// Waits for the work so far, and returns its times. The first profile of a GPU also measures
    /// its [copy bandwidth](Timings::copy_bandwidth), for which it briefly takes 512 MiB.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn finish(mut self) -> Result<Timings> {
        let (events, copy_bandwidth) = self.stop(true)?;
        let has_timestamps = self.device.0.info().has_timestamps;
        let (before, now) = (self.before, self.device.transfers());
        let transfers = Transfers {
            uploaded: now.uploaded - before.uploaded,
            downloaded: now.downloaded - before.downloaded,
        };
        Ok(Timings::new(self.device.to_string(), events, transfers, copy_bandwidth, has_timestamps))
    }

    /// The journal closes last, so that no other profiler starts while the timer is in use.
    fn stop(&mut self, with_bandwidth: bool) -> Result<(Vec<Event>, Option<f64>)> {
        self.is_running = false;
        let device = &self.device.0;
        let on_device = device.stop_timer();
        let bandwidth = with_bandwidth.then(|| device.copy_bandwidth()).flatten();
        let on_host = device.journal().close();
        let mut events = on_device?;
        events.extend(on_host);
        Ok((events, bandwidth))
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        if self.is_running {
            // The next use of a lost device reports the loss.
            drop(self.stop(false));
        }
    }
}
