//! The sums of a profile, and its table.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::backend::{Activity, Event, Transfers};

/// What a [`Profiler`](crate::Profiler) measured. It prints as a table.
#[derive(Clone)]
pub struct Timings {
    pub(super) device: String,
    /// By their start; of two that start together, the one that contains the other comes first.
    pub(super) events: Vec<Event>,
    kernels: Vec<KernelTime>,
    totals: FxHashMap<Activity, Duration>,
    transfers: Transfers,
    copy_bandwidth: Option<f64>,
    /// `None` on the reference device.
    has_timestamps: Option<bool>,
}

/// All dispatches of one kernel.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The stencil, followed by `2/3` for the second of its three kernels; or gridwind's own
    /// work, in parentheses, such as `(fill)`.
    pub name: String,
    /// How often it ran.
    pub dispatches: usize,
    /// The time of them all.
    pub time: Duration,
    /// The least traffic of them all: each input read once and each output written once.
    pub bytes: u64,
    /// The least traffic per second, of the median dispatch. A driver that compiles during the
    /// first dispatch does not spoil this.
    pub bandwidth: f64,
}

impl KernelTime {
    fn new(name: &str, events: &[&Event]) -> Self {
        let rate = |event: &&Event| event.bytes as f64 / event.duration.as_secs_f64().max(1e-9);
        let mut rates: Vec<_> = events.iter().map(rate).collect();
        rates.sort_by(f64::total_cmp);
        Self {
            name: name.to_owned(),
            dispatches: events.len(),
            time: events.iter().map(|event| event.duration).sum(),
            bytes: events.iter().map(|event| event.bytes).sum(),
            bandwidth: rates[rates.len() / 2],
        }
    }
}

fn kernels(events: &[Event]) -> Vec<KernelTime> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for event in events.iter().filter(|event| event.activity == Activity::Kernel) {
        by_name.entry(event.name.as_str()).or_default().push(event);
    }
    let mut kernels: Vec<_> =
        by_name.iter().map(|(name, events)| KernelTime::new(name, events)).collect();
    kernels.sort_by_key(|kernel| Reverse(kernel.time));
    kernels
}

/// Where one event of a thread lies within another, only the inner one has that time.
fn totals(events: &[Event]) -> FxHashMap<Activity, Duration> {
    let end = |event: &Event| event.start + event.duration;
    let mut totals = FxHashMap::<_, Duration>::default();
    let mut open_by_thread = FxHashMap::<_, Vec<&Event>>::default();
    for event in events {
        *totals.entry(event.activity).or_default() += event.duration;
        let Some(thread) = event.thread else { continue };
        let open = open_by_thread.entry(thread).or_default();
        open.retain(|outer| end(outer) >= end(event));
        if let Some(outer) = open.last() {
            let total = totals.entry(outer.activity).or_default();
            *total = total.saturating_sub(event.duration);
        }
        open.push(event);
    }
    totals
}

impl Timings {
    pub(super) fn new(
        device: String,
        mut events: Vec<Event>,
        transfers: Transfers,
        copy_bandwidth: Option<f64>,
        has_timestamps: Option<bool>,
    ) -> Self {
        events.sort_by_key(|event| (event.start, Reverse(event.duration)));
        let (kernels, totals) = (kernels(&events), totals(&events));
        Self { device, events, kernels, totals, transfers, copy_bandwidth, has_timestamps }
    }

    /// The kernels, the slowest first.
    pub fn kernels(&self) -> &[KernelTime] {
        &self.kernels
    }

    /// The time that the host and the device have spent on `activity`, added up.
    pub fn time(&self, activity: Activity) -> Duration {
        self.totals.get(&activity).copied().unwrap_or_default()
    }

    /// The bytes of field data that have crossed meanwhile.
    pub fn transfers(&self) -> Transfers {
        self.transfers
    }

    /// The bytes per second, read plus written, of a large copy on the device. `None` on the
    /// reference device, and if there was no memory for the copy.
    pub fn copy_bandwidth(&self) -> Option<f64> {
        self.copy_bandwidth
    }

    /// Whether the kernels were timed by timestamp queries. If not, the host's clock timed each
    /// one, which on a GPU adds the time of a submission and a wait.
    pub fn has_timestamps(&self) -> bool {
        self.has_timestamps == Some(true)
    }

    fn write_kernels(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.kernels.iter().map(|kernel| kernel.name.chars().count());
        let width = names.fold("kernel".len(), usize::max);
        let mut row = |name: &str, cells: [&str; 6]| {
            write!(f, "  {name:width$}")?;
            cells.iter().try_for_each(|cell| write!(f, " {cell:>10}"))?;
            writeln!(f)
        };
        row("kernel", ["dispatches", "ms", "of time", "least MB", "GB/s", "of copy"])?;
        let all_seconds = self.time(Activity::Kernel).as_secs_f64();
        let percent = |part: f64, whole: Option<f64>| match whole {
            Some(whole) if whole > 0.0 => format!("{:.1}%", 100.0 * part / whole),
            _ => "-".to_owned(),
        };
        for kernel in &self.kernels {
            let seconds = kernel.time.as_secs_f64();
            let cells = [
                kernel.dispatches.to_string(),
                format!("{:.3}", seconds * 1e3),
                percent(seconds, Some(all_seconds)),
                format!("{:.3}", kernel.bytes as f64 / 1e6),
                format!("{:.2}", kernel.bandwidth / 1e9),
                percent(kernel.bandwidth, self.copy_bandwidth),
            ];
            row(&kernel.name, cells.each_ref().map(String::as_str))?;
        }
        Ok(())
    }
}

pub(super) fn activity_name(activity: Activity) -> &'static str {
    match activity {
        Activity::Kernel => "kernels",
        Activity::Compile => "compile",
        Activity::Upload => "upload",
        Activity::Download => "download",
        Activity::File => "files",
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Activity::{Compile, Download, File, Kernel, Upload};
        write!(f, "profile of {}", self.device)?;
        if let Some(bandwidth) = self.copy_bandwidth {
            write!(f, ", which copies {:.2} GB/s", bandwidth / 1e9)?;
        }
        writeln!(f)?;
        self.write_kernels(f)?;
        for activity in [Kernel, Compile, Upload, Download, File] {
            let milliseconds = self.time(activity).as_secs_f64() * 1e3;
            write!(f, "\n  {:8} {milliseconds:12.3} ms", activity_name(activity))?;
            match activity {
                Upload => write!(f, " {:12.3} MB", self.transfers.uploaded as f64 / 1e6)?,
                Download => write!(f, " {:12.3} MB", self.transfers.downloaded as f64 / 1e6)?,
                _ => {}
            }
        }
        if self.has_timestamps == Some(false) {
            f.write_str(
                "\n\n  The device has no timestamp queries, so each dispatch ran alone and its \
                 time includes a wait.",
            )?;
        }
        Ok(())
    }
}

impl fmt::Debug for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Timings").field("kernels", &self.kernels).finish_non_exhaustive()
    }
}
