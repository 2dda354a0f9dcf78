//! Operations that are bound to storages, which they do not keep alive.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Storage;
use super::batch::Batch;
use super::cache::Cache;
use super::site::Site;
use super::storage::Operand;
use super::variant::Variant;
use crate::backend::{Bound, Slot};
use crate::ir::{Result, Scalar};

/// One that works on its storages where they are.
pub(super) struct Direct {
    bound: Box<dyn Bound>,
    pub written: Arc<[Slot]>,
}

impl Direct {
    pub fn new<'a>(
        variant: &Variant,
        written: Arc<[Slot]>,
        storage: impl Fn(Slot) -> &'a Storage,
    ) -> Result<Self> {
        let bound = variant.executable.clone().bind(&|slot| storage(slot).tail())?;
        Ok(Self { bound, written })
    }

    /// For a call at `site`, which is compiled unless its stencil has the code.
    pub fn of_call<'a>(site: &Site, storage: impl Fn(Slot) -> &'a Storage) -> Result<Self> {
        let mut batch = Batch::new(&site.device);
        let ticket = batch.add_call(site, &storage)?;
        Self::new(&batch.compile()?[ticket], site.written.clone(), storage)
    }

    /// Every step runs through here.
    pub fn run<'a>(
        &mut self,
        storage: impl Fn(Slot) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        let outcome = self.bound.run(&|slot| storage(slot).tail(), scalars);
        self.written.iter().for_each(|&slot| storage(slot).allocation().mark_written());
        outcome
    }
}

/// Bindings of one kind of work, by where their storages are.
pub(super) struct ByAddress<B>(Cache<(Vec<(u64, usize)>, B)>);

impl<B> Default for ByAddress<B> {
    fn default() -> Self {
        /// Enough for every tracer of a chemistry model, double-buffered.
        const CAPACITY: usize = 1024;
        Self(Cache::new(CAPACITY))
    }
}

impl<B> ByAddress<B> {
    /// Hands `then` the binding to the storages in the slots `used`. Only making it allocates.
    pub fn with<'a>(
        &mut self,
        (used, storage): (&[Slot], &impl Fn(Slot) -> &'a Storage),
        bind: impl FnOnce() -> Result<B>,
        then: impl FnOnce(&mut B) -> Result<()>,
    ) -> Result<()> {
        let addresses =
            || used.iter().map(|&slot| storage(slot)).map(|it| (it.address(), it.start()));
        let mut hasher = rustc_hash::FxHasher::default();
        addresses().for_each(|address| address.hash(&mut hasher));
        let hash = hasher.finish();
        match self.0.get(hash, |(known, _)| addresses().eq(known.iter().copied())) {
            Some((_, binding)) => then(binding),
            None => then(&mut self.0.insert(hash, (addresses().collect(), bind()?)).1),
        }
    }
}
