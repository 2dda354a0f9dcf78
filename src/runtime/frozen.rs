//! One task, whose scalars and storages can be replaced for a run.

use std::sync::{Arc, Mutex};

use super::bindings::Bindings;
use super::matching::Matching;
use super::site::Site;
use super::storage::Operand;
use super::task::{Binding, Task, in_slot};
use super::variant::Variant;
use super::work::Work;
use super::{Arg, Call, Given, Settings, Storage};
use crate::backend::lock;
use crate::ir::{Diagnostic, Error, ErrorKind, Field, FieldId, Result};

pub(crate) struct Frozen {
    pub site: Arc<Site>,
    pub variant: Variant,
    state: Mutex<State>,
}

/// Kept between runs, so that they allocate nothing.
struct State {
    task: Task,
    others: Bindings,
    matching: Matching,
}

fn settled() -> Error {
    Error::with_remedy(
        ErrorKind::Call,
        "the domain and origins of a frozen stencil cannot change",
        "freeze it again, or use a plain call",
    )
}

impl Frozen {
    pub fn new(call: Call) -> Result<Self> {
        let (site, task) = (call.site.clone(), Work::Call(call).prepare()?);
        let (variant, others) = (task.variant.clone(), Bindings::new(site.clone()));
        let matching = Matching::new(&site.stencil.checked, &[])?;
        Ok(Self { site, variant, state: Mutex::new(State { task, others, matching }) })
    }

    pub fn run(&self, (list, settings): (&[(&str, Arg)], Settings)) -> Result<()> {
        if settings.domain.or(settings.origin).is_some() {
            return Err(settled());
        }
        let State { task, others, matching } = &mut *lock(&self.state);
        matching.refill(&self.site.stencil.checked, list)?;
        let scalars = task.scalars.as_mut().expect("the task is a call");
        scalars.set(|id| matching.scalar(list, id))?;
        if list.iter().all(|(_, Arg(given))| given.scalar().is_some()) {
            return task.run();
        }
        for &id in &self.site.used {
            if let Some(given) = matching.field(list, id) {
                self.check_replacement(id, in_slot(&task.storages, id), given)?;
            }
        }
        let fields = &self.site.stencil.checked.ir.fields;
        let storage = |id: FieldId| {
            let replacement =
                matching.field(list, id).and_then(|it| it.storage(fields[id].axes).ok());
            replacement.unwrap_or_else(|| in_slot(&task.storages, id))
        };
        if self.site.used.iter().all(|&id| *storage(id).spec() == self.site.placed(id).spec) {
            return others.run(storage, &scalars.values.raw);
        }
        let mut site = Site::clone(&self.site);
        for &id in &self.site.used {
            site.fields[id].iter_mut().for_each(|placed| placed.spec = storage(id).spec().clone());
        }
        Binding::of_call(&site, storage)?.run(storage, &scalars.values.raw)
    }

    fn check_replacement(&self, id: FieldId, original: &Storage, given: Given) -> Result<()> {
        let stencil = &self.site.stencil.checked;
        let Field { name, span, axes, .. } = &stencil.ir.fields[id];
        let refuse = |what| stencil.refuse(Diagnostic::error(*span, format!("`{name}` is {what}")));
        let replacement = given.storage(*axes).map_err(refuse)?;
        let kind = if given.origin().is_some() {
            return Err(settled());
        } else if replacement.device() != original.device() {
            ErrorKind::WrongDevice
        } else if !replacement.spec().can_replace(original.spec()) {
            ErrorKind::Call
        } else {
            return Ok(());
        };
        let message = format!("`{name}` is not like the storage that the stencil was frozen with");
        let hint =
            "the aligned index must be the same too; `zeros_like` and its kin make such storages";
        let error = Diagnostic::error(*span, message)
            .note(format!("it was frozen with {original:?}"))
            .note(format!("it is now given {replacement:?}"))
            .note(hint);
        Err(stencil.error(kind, error))
    }
}
