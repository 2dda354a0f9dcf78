//! Compiles and binds work, so that running it again costs only its scalars.

use std::sync::Arc;

use index_vec::IndexVec;

use super::batch::Batch;
use super::scalars::Scalars;
use super::site::Site;
use super::variant::Variant;
use super::work::Work;
use super::{Device, Storage};
use crate::backend::{Bound, DESTINATION, Operation, SOURCE, Slot};
use crate::ir::{Result, Scalar};

/// An operation that is bound to storages, which it does not keep alive.
pub(super) struct Binding {
    bound: Box<dyn Bound>,
    pub written: Arc<[Slot]>,
}

impl Binding {
    pub fn new<'a>(
        variant: &Variant,
        written: Arc<[Slot]>,
        storage: impl Fn(Slot) -> &'a Storage,
    ) -> Result<Self> {
        let bound = variant.executable.clone().bind(&|slot| storage(slot).memory())?;
        Ok(Self { bound, written })
    }

    /// For a call at `site`, which is compiled unless its stencil has the code.
    pub fn of_call<'a>(site: &Site, storage: impl Fn(Slot) -> &'a Storage) -> Result<Self> {
        let mut batch = Batch::new(&site.device);
        let ticket = batch.add_call(site, &storage)?;
        Self::new(&batch.compile()?[ticket], site.written.clone(), storage)
    }

    /// Everything runs through here.
    pub fn run<'a>(
        &mut self,
        storage: impl Fn(Slot) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        let outcome = self.bound.run(&|slot| storage(slot).memory(), scalars);
        self.written.iter().for_each(|&slot| storage(slot).mark_written());
        outcome
    }
}

/// Work that is ready to be replayed. It keeps its storages alive.
pub(crate) struct Task {
    pub variant: Variant,
    pub(super) binding: Binding,
    pub storages: IndexVec<Slot, Option<Storage>>,
    /// `None` unless it is a call.
    pub scalars: Option<Scalars>,
}

pub(super) fn in_slot(storages: &IndexVec<Slot, Option<Storage>>, slot: Slot) -> &Storage {
    storages[slot].as_ref().expect("a slot that is used has a storage")
}

impl Task {
    pub fn run(&mut self) -> Result<()> {
        let scalars = self.scalars.as_ref().map_or(&[][..], |scalars| &scalars.values.raw);
        self.binding.run(|slot| in_slot(&self.storages, slot), scalars)
    }
}

impl Work {
    pub fn prepare(self) -> Result<Task> {
        Ok(prepare(&self.device().clone(), vec![self])?.remove(0))
    }

    pub fn run_once(self) -> Result<()> {
        self.prepare()?.run()
    }
}

/// A task for each item of `list`, whose storages are all on `device`.
pub(crate) fn prepare(device: &Device, list: Vec<Work>) -> Result<Vec<Task>> {
    let (mut batch, mut waiting) = (Batch::new(device), Vec::new());
    for work in list {
        waiting.push(match work {
            Work::Call(call) => {
                let ticket = batch.add_call(&call.site, |id| call.field(id))?;
                (ticket, call.site.written.clone(), call.fields, Some(call.scalars))
            }
            Work::Routine(operation, storages) => {
                let written: &[Slot] = match &operation {
                    Operation::Transfer(transfer) if transfer.exchanges => &[SOURCE, DESTINATION],
                    _ => &[DESTINATION],
                };
                (
                    batch.add(operation, None),
                    written.into(),
                    storages.into_iter().map(Some).collect(),
                    None,
                )
            }
        });
    }
    let variants = batch.compile()?;
    let task = |(ticket, written, storages, scalars): (usize, _, _, _)| {
        let variant: Variant = variants[ticket].clone();
        let binding = Binding::new(&variant, written, |slot| in_slot(&storages, slot))?;
        Ok(Task { variant, binding, storages, scalars })
    };
    waiting.into_iter().map(task).collect()
}
