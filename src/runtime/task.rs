//! Compiles and binds work, so that running it again costs only its scalars.

use std::sync::Arc;

use index_vec::IndexVec;

use super::batch::Batch;
use super::binding::Direct;
use super::detour::Detour;
use super::finite::Inspector;
use super::scalars::Scalars;
use super::site::Site;
use super::variant::Variant;
use super::work::Work;
use super::{Device, Storage};
use crate::backend::{DESTINATION, Operation, SOURCE, Slot};
use crate::ir::{Result, Scalar};

/// Work that is bound to storages, which it does not keep alive.
pub(super) enum Binding {
    Direct(Direct),
    Detour(Detour),
}

impl Binding {
    /// For a call at `site`, which is compiled unless its stencil has the code.
    pub fn of_call<'a>(site: &Site, storage: impl Fn(Slot) -> &'a Storage) -> Result<Self> {
        match Detour::plan(site, &|slot| storage(slot))? {
            Some(detour) => detour.compile(&storage).map(|_| Self::Detour(detour)),
            None => Direct::of_call(site, storage).map(Self::Direct),
        }
    }

    pub fn run<'a>(
        &mut self,
        storage: impl Fn(Slot) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        match self {
            Self::Direct(direct) => direct.run(storage, scalars),
            Self::Detour(detour) => detour.run(&storage, scalars),
        }
    }
}

/// Work that is ready to be replayed. It keeps its storages alive.
pub(crate) struct Task {
    pub variant: Variant,
    pub(super) binding: Binding,
    pub storages: IndexVec<Slot, Option<Storage>>,
    /// `None` unless it is a call.
    pub scalars: Option<Scalars>,
    /// Likewise, and `None` for a call whose results nobody sees.
    pub(super) inspector: Option<Inspector>,
}

pub(super) fn in_slot(storages: &IndexVec<Slot, Option<Storage>>, slot: Slot) -> &Storage {
    storages[slot].as_ref().expect("a slot that is used has a storage")
}

impl Task {
    pub fn run(&mut self) -> Result<()> {
        let scalars = self.scalars.as_ref().map_or(&[][..], |scalars| &scalars.values.raw);
        let storage = |slot| in_slot(&self.storages, slot);
        if let Some(inspector) = &mut self.inspector {
            inspector.check(storage, scalars)?;
        }
        self.binding.run(storage, scalars)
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

/// Work whose code is on order.
enum Order {
    /// With its ticket, and the slots that it writes.
    Direct(usize, Arc<[Slot]>),
    Detour(Detour),
}

/// A task for each item of `list`, whose storages are all on `device`.
pub(crate) fn prepare(device: &Device, list: Vec<Work>) -> Result<Vec<Task>> {
    let (mut batch, mut waiting) = (Batch::new(device), Vec::new());
    for work in list {
        waiting.push(match work {
            Work::Call(call) => {
                let (site, storage) = (&call.site, |id| call.field(id));
                let order = match Detour::plan(site, &storage)? {
                    Some(detour) => Order::Detour(detour),
                    None => Order::Direct(batch.add_call(site, storage)?, site.written.clone()),
                };
                (order, call.fields, Some((call.scalars, Inspector::new(call.site))))
            }
            Work::Routine(operation, storages) => {
                let written: &[Slot] = match &operation {
                    Operation::Transfer(transfer) if transfer.exchanges => &[SOURCE, DESTINATION],
                    _ => &[DESTINATION],
                };
                let order = Order::Direct(batch.add(operation, None), written.into());
                (order, storages.into_iter().map(Some).collect(), None)
            }
        });
    }
    let variants = batch.compile()?;
    let task = |(order, storages, call): (_, _, Option<_>)| {
        let (scalars, inspector) = call.unzip();
        let storage = |slot| in_slot(&storages, slot);
        let (variant, binding) = match order {
            Order::Direct(ticket, written) => {
                let direct = Direct::new(&variants[ticket], written, storage)?;
                (variants[ticket].clone(), Binding::Direct(direct))
            }
            Order::Detour(detour) => (detour.compile(&storage)?, Binding::Detour(detour)),
        };
        Ok(Task { variant, binding, storages, scalars, inspector })
    };
    waiting.into_iter().map(task).collect()
}
