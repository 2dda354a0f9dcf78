//! From arguments to recorded work.
//!
//! Three things are remembered, each for longer than the one before: the bind groups of a set of
//! storages ([`Bound`]), the domain and origins of a kind of call ([`Resolved`]), and the code for
//! a shape of call ([`Variant`]).

mod cached;
mod frozen;
#[cfg(feature = "mpi")]
mod global;
mod matching;
mod replayed;
mod resolve;
mod tuner;
mod variant;
mod winners;

use std::hash::Hasher;
use std::sync::Arc;

use super::cache::Cache;
use super::stencil::Compiled;
use super::storage::Memory;
use crate::gpu::{Block, Label, Launches, lock};
use crate::ir::{FieldId, Scalar};
use crate::{Error, ErrorKind, Result, Storage, reference};
pub(super) use cached::CachedCall;
pub use frozen::FrozenStencil;
#[cfg(feature = "mpi")]
pub(crate) use global::{Fragment, GlobalCall};
pub(super) use replayed::{BoundCall, CheckedCall};
use resolve::Resolved;
pub(super) use resolve::checked_domain;
pub use tuner::Tuning;
pub(super) use tuner::tune;
use variant::Code;
pub(super) use variant::Variant;

/// Sets of storages whose bind groups one kind of call keeps: enough for every tracer of a
/// chemistry model, double-buffered.
const CACHED_BINDINGS: usize = 1024;

/// A variant, bound to storages that it does not keep alive.
struct Bound {
    /// Of the fields that are used.
    addresses: Vec<u64>,
    variant: Arc<Variant>,
    /// `None` on the reference device.
    launches: Option<Launches>,
}

/// Runs one kind of call on any storages that suit it.
struct Runner {
    compiled: Arc<Compiled>,
    resolved: Resolved,
    used: Vec<FieldId>,
    written: Vec<FieldId>,
}

fn block(storage: &Storage) -> &Block {
    match storage.memory() {
        Memory::Gpu(block) => block,
        Memory::Host(_) => unreachable!("all arguments are on the device of the call"),
    }
}

impl Runner {
    fn new(compiled: Arc<Compiled>, resolved: Resolved) -> Self {
        let used: Vec<_> = resolved.used().map(|(id, _)| id).collect();
        let written = used.iter().copied().filter(|&id| compiled.summary.written[id]).collect();
        Self { compiled, resolved, used, written }
    }

    fn bind<'a>(&self, storage: &dyn Fn(FieldId) -> &'a Storage) -> Result<Bound> {
        self.bind_to(Variant::get(&self.compiled, &self.resolved, storage)?, storage)
    }

    fn bind_to<'a>(
        &self,
        variant: Arc<Variant>,
        storage: &dyn Fn(FieldId) -> &'a Storage,
    ) -> Result<Bound> {
        let launches = match &variant.code {
            Code::Gpu(gpu, executable, _) => Some(gpu.bind(executable, &|id| block(storage(id)))?),
            Code::Reference(_) => None,
        };
        let addresses = self.used.iter().map(|&id| storage(id).address()).collect();
        Ok(Bound { addresses, variant, launches })
    }

    /// Runs on storages that `bindings` may have seen before.
    fn run_cached<'a>(
        &self,
        bindings: &mut Cache<Bound>,
        storage: impl Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        let addresses = || self.used.iter().map(|&id| storage(id).address());
        let mut hasher = rustc_hash::FxHasher::default();
        addresses().for_each(|address| hasher.write_u64(address));
        let hash = hasher.finish();
        match bindings.get(hash, |bound| addresses().eq(bound.addresses.iter().copied())) {
            Some(bound) => self.run(bound, &storage, scalars),
            None => self.run(bindings.insert(hash, self.bind(&storage)?), &storage, scalars),
        }
    }

    fn run<'a>(
        &self,
        bound: &mut Bound,
        storage: impl Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        let outcome = match (&bound.variant.code, &mut bound.launches) {
            (Code::Gpu(gpu, executable, _), Some(launches)) => {
                let argument = |id| block(storage(id));
                gpu.record(executable, launches, scalars, &argument).map_err(Error::from)
            }
            (Code::Reference(executable), _) => {
                let label = Label::kernel(&self.compiled.ir.name, bound.variant.traffic);
                let run = || self.run_on_host(executable, &bound.variant, &storage, scalars);
                self.resolved.device.journal().time(label, run)
            }
            (Code::Gpu(..), None) => unreachable!("binding on a GPU makes launches"),
        };
        for &id in &self.written {
            storage(id).mark_written();
        }
        outcome
    }

    fn run_on_host<'a>(
        &self,
        executable: &reference::Executable,
        variant: &Variant,
        storage: &dyn Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        // Threads that lock in one order cannot deadlock.
        let mut distinct: Vec<_> =
            self.used.iter().filter_map(|&id| Some((id, variant.origin(id)?))).collect();
        distinct.sort_by_key(|&(id, _)| storage(id).address());
        let cells = |(id, origin)| match storage(id).memory() {
            Memory::Host(cells) => (id, lock(cells), origin),
            Memory::Gpu(_) => unreachable!("all arguments are on the device of the call"),
        };
        let mut locked: Vec<_> = distinct.into_iter().map(cells).collect();
        let mut arguments: Vec<_> = self.resolved.fields.iter().map(|_| None).collect();
        for (id, cells, origin) in &mut locked {
            arguments[*id] = Some((&mut **cells, *origin));
        }
        executable.run(arguments, scalars).map_err(|fault| match fault {
            reference::Fault::EndlessLoop(span) => {
                self.compiled.error(ErrorKind::EndlessLoop, self.compiled.endless_loop(span))
            }
            reference::Fault::OutOfMemory(bytes) => Error::out_of_memory(bytes),
        })
    }
}
