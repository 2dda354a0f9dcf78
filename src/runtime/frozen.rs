//! One task, whose scalars and storages can be replaced for a run.

use std::sync::{Arc, Mutex};

use super::bindings::Bindings;
use super::cache::Cache;
use super::matching::Matching;
use super::site::Site;
use super::storage::Operand;
use super::task::{Task, in_slot};
use super::variant::Variant;
use super::work::Work;
use super::{Arg, Call, Given, Settings, Storage};
use crate::backend::lock;
use crate::ir::{Diagnostic, Error, ErrorKind, Field, FieldId, Result};

const LAYOUTS: usize = 64;

pub(crate) struct Frozen {
    pub site: Arc<Site>,
    pub variant: Variant,
    state: Mutex<State>,
}

/// Kept between runs, so that they allocate nothing.
struct State {
    task: Task,
    /// For each set of layouts that replacements have had.
    others: Cache<(Arc<Site>, Bindings)>,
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
        let (variant, others) = (task.variant.clone(), Cache::new(LAYOUTS));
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
        let specs = || self.site.used.iter().map(|&id| (id, storage(id).spec()));
        let hash = specs().fold(0, |hash: u64, (_, spec)| hash.rotate_left(5) ^ spec.hash);
        let suits =
            |(site, _): &(Arc<Site>, _)| specs().all(|(id, it)| *it == site.placed(id).spec);
        if let Some((_, bindings)) = others.get(hash, suits) {
            return bindings.run(storage, &scalars.values.raw);
        }
        let mut site = Site::clone(&self.site);
        for (id, spec) in specs() {
            site.fields[id].iter_mut().for_each(|placed| placed.spec = spec.clone());
        }
        let site = Arc::new(site);
        others.insert(hash, (site.clone(), Bindings::new(site))).1.run(storage, &scalars.values.raw)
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
