//! Brings the faults of kernels to everyone whose results they spoil.
//!
//! A kernel that cannot finish a loop leaves a code in the fault word, and later kernels with
//! loops give up at once. Each read takes the word off the device and clears it, as a [`Check`].
//! The checks belong to the device, so neither a read that is abandoned nor one on another thread
//! can swallow a fault.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use rustc_hash::FxHashSet;

use super::context::Mapping;
use super::{Context, Error, Gpu, Recorder, Result, STORAGE, lock};

pub(super) const WORD_BYTES: u64 = 4;

/// What to tell the user when a kernel reports a fault.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FaultReport {
    pub endless: bool,
    pub message: String,
}

/// What each code but 0 means.
#[derive(Default)]
pub(super) struct Codes(Vec<FaultReport>);

impl Codes {
    /// Gives `reports` consecutive codes, and returns the first.
    pub fn register(&mut self, reports: &[FaultReport]) -> u32 {
        let known = (0..self.0.len()).find(|&first| self.0[first..].starts_with(reports));
        let first = known.unwrap_or(self.0.len());
        if known.is_none() {
            self.0.extend_from_slice(reports);
        }
        first as u32 + 1
    }

    fn error(&self, code: u32) -> Error {
        match self.0.get(code as usize - 1) {
            Some(report) => Error::Fault(report.clone()),
            None => Error::Driver(format!("a kernel reported the unknown fault {code}")),
        }
    }
}

pub(super) struct Faults {
    pub word: wgpu::Buffer,
    /// The threads that have recorded a kernel that can fault since the last check.
    exposed: FxHashSet<ThreadId>,
    /// Those that are on their way, or have news for someone.
    checks: Vec<Arc<Check>>,
}

/// The fault word, as it was at one point of the program.
pub(super) struct Check {
    word: Mapping,
    audience: Mutex<Audience>,
}

struct Audience {
    /// The threads whose calls the check covers, and that have not heard of its fault.
    callers: FxHashSet<ThreadId>,
    /// Until someone has heard of the fault, it concerns every thread.
    is_reported: bool,
}

impl Faults {
    pub fn new(context: &Context) -> Result<Self> {
        let word = context.buffer("fault", WORD_BYTES, STORAGE)?;
        Ok(Self { word, exposed: FxHashSet::default(), checks: Vec::new() })
    }

    /// Notes that this thread records a kernel that can fault.
    pub fn expose(&mut self) {
        self.exposed.insert(thread::current().id());
    }
}

impl Check {
    pub fn is_ready(&self) -> bool {
        self.word.is_ready()
    }

    fn code(&self) -> Result<u32> {
        Ok(bytemuck::pod_read_unaligned(&self.word.view()?))
    }

    fn concerns(&self, thread: ThreadId) -> bool {
        let audience = lock(&self.audience);
        !audience.is_reported || audience.callers.contains(&thread)
    }

    fn is_settled(&self) -> bool {
        let audience = lock(&self.audience);
        let is_clean = self.is_ready() && matches!(self.code(), Ok(0));
        is_clean || audience.is_reported && audience.callers.is_empty()
    }
}

impl Recorder {
    /// The checks on which this thread's view of the work so far depends.
    pub fn check_faults(&mut self, context: &Context) -> Result<Vec<Arc<Check>>> {
        self.faults.checks.retain(|check| !check.is_settled());
        if !self.faults.exposed.is_empty() {
            let (word, copy) = (self.faults.word.clone(), context.download_buffer(WORD_BYTES)?);
            let encoder = self.encoder(context);
            encoder.copy_buffer_to_buffer(&word, 0, &copy, 0, WORD_BYTES);
            encoder.clear_buffer(&word, 0, None);
            let word = Mapping::after(encoder, copy);
            let callers = std::mem::take(&mut self.faults.exposed);
            let audience = Mutex::new(Audience { callers, is_reported: false });
            self.faults.checks.push(Arc::new(Check { word, audience }));
        }
        let thread = thread::current().id();
        Ok(self.faults.checks.iter().filter(|check| check.concerns(thread)).cloned().collect())
    }
}

impl Gpu {
    /// Fails with the first fault in `checks`, whose batches have been awaited.
    pub(super) fn report_faults(&self, checks: &[Arc<Check>]) -> Result<()> {
        let mut first = None;
        for check in checks {
            let code = check.code()?;
            if code != 0 {
                let mut audience = lock(&check.audience);
                audience.is_reported = true;
                audience.callers.remove(&thread::current().id());
                first.get_or_insert(code);
            }
        }
        first.map_or(Ok(()), |code| Err(lock(&self.faults).error(code)))
    }
}
