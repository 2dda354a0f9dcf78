//! Runs one kind of call on any storages that suit it.

use std::hash::Hasher;
use std::sync::Arc;

use super::Storage;
use super::cache::Cache;
use super::site::Site;
use super::storage::Operand;
use super::task::Binding;
use crate::ir::{FieldId, Result, Scalar};

/// Enough for every tracer of a chemistry model, double-buffered.
const CACHED_BINDINGS: usize = 1024;

/// It keeps no storage alive.
pub(crate) struct Bindings {
    site: Arc<Site>,
    /// With the addresses of the fields that are used.
    known: Cache<(Vec<u64>, Binding)>,
}

impl Bindings {
    pub fn new(site: Arc<Site>) -> Self {
        Self { site, known: Cache::new(CACHED_BINDINGS) }
    }

    /// Hands `then` the binding to these storages. Only making it allocates.
    fn with<'a>(
        &mut self,
        storage: &impl Fn(FieldId) -> &'a Storage,
        then: impl FnOnce(&mut Binding) -> Result<()>,
    ) -> Result<()> {
        let addresses = || self.site.used.iter().map(|&id| storage(id).address());
        let mut hasher = rustc_hash::FxHasher::default();
        addresses().for_each(|address| hasher.write_u64(address));
        let hash = hasher.finish();
        match self.known.get(hash, |(known, _)| addresses().eq(known.iter().copied())) {
            Some((_, binding)) => then(binding),
            None => {
                let entry = (addresses().collect(), Binding::of_call(&self.site, storage)?);
                then(&mut self.known.insert(hash, entry).1)
            }
        }
    }

    /// Compiles and binds now, so that the first run need not.
    pub fn prepare<'a>(&mut self, storage: impl Fn(FieldId) -> &'a Storage) -> Result<()> {
        self.with(&storage, |_| Ok(()))
    }

    pub fn run<'a>(
        &mut self,
        storage: impl Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        self.with(&storage, |binding| binding.run(&storage, scalars))
    }
}
