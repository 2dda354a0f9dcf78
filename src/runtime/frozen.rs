//! One task, whose scalars and storages can be replaced for a run.

use std::sync::{Arc, Mutex};

use super::bindings::Bindings;
use super::matching::Matching;
use super::site::Site;
use super::storage::Operand;
use super::task::{Task, in_slot};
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
        let storage = |id| match matching.field(list, id) {
            Some(Given::Field(replacement, _)) => replacement,
            _ => in_slot(&task.storages, id),
        };
        others.run(storage, &scalars.values.raw)
    }

    fn check_replacement(&self, id: FieldId, original: &Storage, given: Given) -> Result<()> {
        let stencil = &self.site.stencil.checked;
        let Field { name, span, .. } = &stencil.ir.fields[id];
        let refuse = |what| stencil.refuse(Diagnostic::error(*span, format!("`{name}` is {what}")));
        let replacement = given.storage().map_err(refuse)?;
        let kind = if given.origin().is_some() {
            return Err(settled());
        } else if replacement.device() != original.device() {
            ErrorKind::WrongDevice
        } else if replacement.spec() != original.spec() {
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
