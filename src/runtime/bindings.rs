//! Runs one kind of work on any storages that suit it.

use std::sync::Arc;

use super::Storage;
use super::binding::{ByAddress, Direct};
use super::finite::Inspector;
use super::site::Site;
use super::task::{Binding, Task};
use super::variant::Variant;
use crate::backend::{DESTINATION, SOURCE, Slot};
use crate::ir::{Result, Scalar};

/// It keeps no storage alive.
pub(crate) struct Bindings {
    kind: Kind,
    known: ByAddress<Binding>,
}

enum Kind {
    /// Its code depends on how the storages alias.
    Call(Inspector),
    /// With the slots that it writes.
    Routine(Variant, Arc<[Slot]>),
}

impl Kind {
    fn used(&self) -> &[Slot] {
        match self {
            Self::Call(inspector) => &inspector.site.used,
            Self::Routine(..) => &[SOURCE, DESTINATION],
        }
    }

    fn bind<'a>(&self, storage: impl Fn(Slot) -> &'a Storage) -> Result<Binding> {
        match self {
            Self::Call(inspector) => Binding::of_call(&inspector.site, storage),
            Self::Routine(variant, written) => {
                Direct::new(variant, written.clone(), storage).map(Binding::Direct)
            }
        }
    }
}

impl Bindings {
    pub fn new(site: Arc<Site>) -> Self {
        Self { kind: Kind::Call(Inspector::new(site)), known: ByAddress::default() }
    }

    /// For `task`, which is no call, on storages that are like its own and alias as those do.
    #[cfg_attr(not(feature = "mpi"), expect(dead_code))]
    pub fn of_routine(task: Task) -> Self {
        let Binding::Direct(direct) = task.binding else { unreachable!("only calls make detours") };
        Self { kind: Kind::Routine(task.variant, direct.written), known: ByAddress::default() }
    }

    fn with<'a>(
        &mut self,
        storage: &impl Fn(Slot) -> &'a Storage,
        then: impl FnOnce(&mut Binding) -> Result<()>,
    ) -> Result<()> {
        self.known.with((self.kind.used(), storage), || self.kind.bind(storage), then)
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
        if let Kind::Call(inspector) = &mut self.kind {
            inspector.check(&storage, scalars)?;
        }
        self.with(&storage, |binding| binding.run(&storage, scalars))
    }
}
