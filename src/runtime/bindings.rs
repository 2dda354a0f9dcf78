//! Runs one kind of work on any storages that suit it.

use std::hash::Hasher;
use std::sync::Arc;

use super::Storage;
use super::cache::Cache;
use super::site::Site;
use super::storage::Operand;
use super::task::{Binding, Task};
use super::variant::Variant;
use crate::backend::{DESTINATION, SOURCE, Slot};
use crate::ir::{Result, Scalar};

/// Enough for every tracer of a chemistry model, double-buffered.
const CACHED_BINDINGS: usize = 1024;

/// It keeps no storage alive.
pub(crate) struct Bindings {
    kind: Kind,
    /// With the addresses of the slots that are used.
    known: Cache<(Vec<u64>, Binding)>,
}

enum Kind {
    /// Its code depends on how the storages alias.
    Call(Arc<Site>),
    /// With the slots that it writes.
    Routine(Variant, Arc<[Slot]>),
}

impl Kind {
    fn used(&self) -> &[Slot] {
        match self {
            Self::Call(site) => &site.used,
            Self::Routine(..) => &[SOURCE, DESTINATION],
        }
    }

    fn bind<'a>(&self, storage: impl Fn(Slot) -> &'a Storage) -> Result<Binding> {
        match self {
            Self::Call(site) => Binding::of_call(site, storage),
            Self::Routine(variant, written) => Binding::new(variant, written.clone(), storage),
        }
    }
}

impl Bindings {
    pub fn new(site: Arc<Site>) -> Self {
        Self { kind: Kind::Call(site), known: Cache::new(CACHED_BINDINGS) }
    }

    /// For `task`, which is no call, on storages that are like its own and alias as those do.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    pub fn of_routine(task: Task) -> Self {
        let kind = Kind::Routine(task.variant, task.binding.written);
        Self { kind, known: Cache::new(CACHED_BINDINGS) }
    }

    /// Hands `then` the binding to these storages. Only making it allocates.
    fn with<'a>(
        &mut self,
        storage: &impl Fn(Slot) -> &'a Storage,
        then: impl FnOnce(&mut Binding) -> Result<()>,
    ) -> Result<()> {
        let addresses = || self.kind.used().iter().map(|&id| storage(id).address());
        let mut hasher = rustc_hash::FxHasher::default();
        addresses().for_each(|address| hasher.write_u64(address));
        let hash = hasher.finish();
        match self.known.get(hash, |(known, _)| addresses().eq(known.iter().copied())) {
            Some((_, binding)) => then(binding),
            None => {
                let entry = (addresses().collect(), self.kind.bind(storage)?);
                then(&mut self.known.insert(hash, entry).1)
            }
        }
    }

    /// Compiles and binds now, so that the first run need not.
    pub fn prepare<'a>(&mut self, storage: impl Fn(Slot) -> &'a Storage) -> Result<()> {
        self.with(&storage, |_| Ok(()))
    }

    pub fn run<'a>(
        &mut self,
        storage: impl Fn(Slot) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        self.with(&storage, |binding| binding.run(&storage, scalars))
    }
}
