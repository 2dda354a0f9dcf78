//! Brings the faults of kernels to everyone whose results they spoil.
//!
//! A kernel that cannot finish a loop leaves a code in the fault word, and later kernels with
//! loops give up at once. Each read takes the word off the device and clears it, as a [`Check`].
//! The checks belong to the device, so neither a read that is abandoned nor one on another thread
//! can swallow a fault.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

use rustc_hash::FxHashSet;

use super::context::{Context, Mapping, STORAGE};
use super::error;
use super::receipts::Receipts;
use crate::backend::lock;
use crate::ir::{Error, Result};

pub(super) const WORD_BYTES: u64 = 4;

/// What each code but 0 means.
#[derive(Default)]
pub(super) struct Codes(Vec<Error>);

impl Codes {
    /// Gives `errors` consecutive codes, and returns the first.
    pub fn register(&mut self, errors: &[Error]) -> u32 {
        let known = (0..self.0.len()).find(|&first| {
            let known = self.0[first..].iter().take(errors.len());
            known.map(Error::message).eq(errors.iter().map(Error::message))
        });
        let first = known.unwrap_or(self.0.len());
        if known.is_none() {
            self.0.extend_from_slice(errors);
        }
        first as u32 + 1
    }

    fn error(&self, code: u32) -> Error {
        match self.0.get(code as usize - 1) {
            Some(error) => error.clone(),
            None => error::driver(format!("a kernel reported the unknown fault {code}")),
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
    /// That word, and then the last pass that is signed for.
    words: Mapping,
    /// What that should be, on a device that gives receipts.
    passes: Option<u32>,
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

    pub fn is_exposed(&self) -> bool {
        !self.exposed.is_empty()
    }

    /// Takes the word off the device, and clears it.
    pub fn take(
        &mut self,
        context: &Context,
        encoder: &mut wgpu::CommandEncoder,
        receipts: Option<&Receipts>,
    ) -> Result<()> {
        let copy = context.download_buffer(2 * WORD_BYTES)?;
        if let Some(Receipts { signed, .. }) = receipts {
            encoder.copy_buffer_to_buffer(signed, 0, &copy, WORD_BYTES, WORD_BYTES);
        }
        encoder.copy_buffer_to_buffer(&self.word, 0, &copy, 0, WORD_BYTES);
        encoder.clear_buffer(&self.word, 0, None);
        let callers = std::mem::take(&mut self.exposed);
        let audience = Mutex::new(Audience { callers, is_reported: false });
        self.checks.push(Arc::new(Check {
            words: Mapping::after(context, encoder, copy, 2 * WORD_BYTES),
            passes: receipts.map(|receipts| receipts.passes),
            audience,
        }));
        Ok(())
    }

    /// The checks on which this thread's view of the work so far depends.
    pub fn checks(&mut self) -> Vec<Arc<Check>> {
        self.checks.retain(|check| !check.is_settled());
        let thread = thread::current().id();
        self.checks.iter().filter(|check| check.concerns(thread)).cloned().collect()
    }
}

impl Check {
    pub fn is_ready(&self) -> bool {
        self.words.is_ready()
    }

    fn code(&self) -> Result<u32> {
        let [code, signed]: [u32; 2] = bytemuck::pod_read_unaligned(&self.words.view()?);
        if self.passes.is_some_and(|passes| passes != signed) {
            return Err(error::dropped_work());
        }
        Ok(code)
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

/// Fails with the first fault in `checks`, whose batches have been awaited.
pub(super) fn report(checks: &[Arc<Check>], context: &Context, codes: &Mutex<Codes>) -> Result<()> {
    let mut first = None;
    for check in checks {
        let code = check.code().map_err(|cause| context.fail(cause))?;
        if code != 0 {
            let mut audience = lock(&check.audience);
            audience.is_reported = true;
            audience.callers.remove(&thread::current().id());
            first.get_or_insert(code);
        }
    }
    first.map_or(Ok(()), |code| Err(lock(codes).error(code)))
}
