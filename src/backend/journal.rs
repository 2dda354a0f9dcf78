//! What a profile is made of, and the host's share of it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::lock;

/// What time is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Stencils, and whatever else changes storages without the host: fills and copies.
    Kernel,
    /// Turning source into pipelines.
    Compile,
    /// Moving arrays into storages.
    Upload,
    /// Moving storages into arrays.
    Download,
    /// Reading and writing files.
    File,
}

/// The bytes of field data that have crossed between the host's arrays and a device. Scalars and
/// NumPy arrays that `cpu` uses in place do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfers {
    /// To the device.
    pub uploaded: u64,
    /// From the device.
    pub downloaded: u64,
}

/// How a piece of work appears in a profile. It costs nothing to make.
#[derive(Clone, Copy)]
pub(crate) struct Label<'a> {
    pub activity: Activity,
    pub name: &'a str,
    /// The least that the work reads and writes, together.
    pub bytes: u64,
}

impl<'a> Label<'a> {
    pub fn new(activity: Activity, name: &'a str, bytes: u64) -> Self {
        Self { activity, name, bytes }
    }

    pub fn kernel(name: &'a str, bytes: u64) -> Self {
        Self::new(Activity::Kernel, name, bytes)
    }

    /// For the `index`-th of the `count` kernels of a stencil.
    pub fn name_of_part(stencil: &str, index: usize, count: usize) -> String {
        if count == 1 { stencil.to_owned() } else { format!("{stencil} {}/{count}", index + 1) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub activity: Activity,
    pub name: String,
    pub bytes: u64,
    pub start: Instant,
    pub duration: Duration,
    /// `None` for the device.
    pub thread: Option<ThreadId>,
}

impl Event {
    /// One on the device that starts now, and has taken no time so far.
    pub fn new(Label { activity, name, bytes }: Label) -> Self {
        let (start, duration) = (Instant::now(), Duration::ZERO);
        Self { activity, name: name.to_owned(), bytes, start, duration, thread: None }
    }
}

/// The work of the host for one device, while that is profiled, and its transfers at any time.
#[derive(Default)]
pub(crate) struct Journal {
    is_open: AtomicBool,
    events: Mutex<Vec<Event>>,
    uploaded: AtomicU64,
    downloaded: AtomicU64,
}

impl Journal {
    /// False if it is open already.
    pub fn open(&self) -> bool {
        !self.is_open.swap(true, Ordering::Relaxed)
    }

    pub fn close(&self) -> Vec<Event> {
        let mut events = lock(&self.events);
        self.is_open.store(false, Ordering::Relaxed);
        std::mem::take(&mut events)
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    pub fn count_upload(&self, bytes: usize) {
        self.uploaded.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    pub fn count_download(&self, bytes: usize) {
        self.downloaded.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    pub fn transfers(&self) -> Transfers {
        let [uploaded, downloaded] =
            [&self.uploaded, &self.downloaded].map(|bytes| bytes.load(Ordering::Relaxed));
        Transfers { uploaded, downloaded }
    }

    pub fn time<T>(&self, label: Label, work: impl FnOnce() -> T) -> T {
        if !self.is_open() {
            return work();
        }
        let start = Instant::now();
        let result = work();
        self.add(label, start, start.elapsed());
        result
    }

    pub fn add(&self, label: Label, start: Instant, duration: Duration) {
        let mut events = lock(&self.events);
        if self.is_open() {
            let thread = Some(thread::current().id());
            events.push(Event { start, duration, thread, ..Event::new(label) });
        }
    }
}
