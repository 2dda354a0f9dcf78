//! What `mpi` needs of a call: its checks on the global domain, and code for parts of its steps.

use super::super::args::{Arg, Arguments, Given};
use super::super::program::check_scalars;
use super::resolve::Placed;
use super::variant::{Batch, Key, aliases};
use super::*;
use crate::Stencil;
use crate::analysis::{Alias, Body};
use crate::ir::Diagnostic;

impl Stencil {
    /// Its steps on `domain`, if all arguments are distinct.
    pub(crate) fn analyse(&self, domain: [i64; 3]) -> Result<Body> {
        self.compiled.analyse(domain, &[])
    }

    pub(crate) fn refuse(&self, diagnostic: Diagnostic) -> Error {
        self.compiled.refuse(diagnostic)
    }
}

/// A call that has been checked against stand-ins for its storages.
pub(crate) struct GlobalCall {
    pub stencil: Stencil,
    pub body: Body,
    /// By field: the stand-in and its origin; `None` if it is unused, or an alias of another.
    pub arguments: Vec<Option<(Storage, [i64; 3])>>,
    checked: CheckedCall,
}

impl GlobalCall {
    /// `domain` holds unless the arguments have one.
    pub fn new(stencil: &Stencil, arguments: impl Arguments, domain: [usize; 3]) -> Result<Self> {
        let mut settings = arguments.settings();
        settings.domain.get_or_insert(domain);
        // Exchanges rely on the bounds.
        (settings.unchecked, settings.global) = (false, true);
        let checked = CheckedCall::new(stencil, arguments.list(), settings)?;
        let Runner { compiled, resolved, .. } = &*checked.runner;
        let aliases = aliases(compiled, resolved, &|id| checked.storage(id))?;
        let argument = |(id, placed): (FieldId, &Option<Placed>)| {
            let is_alias = aliases.iter().any(|alias: &Alias| alias.field == id);
            let origin = placed.as_ref().filter(|_| !is_alias)?.origin;
            Some((checked.storage(id).clone(), origin))
        };
        Ok(Self {
            stencil: stencil.clone(),
            body: compiled.analyse(resolved.domain, &aliases)?,
            arguments: resolved.fields.iter().enumerate().map(argument).collect(),
            checked,
        })
    }

    /// The names of the scalars that it leaves to each run.
    pub fn open_scalars(&self) -> impl Iterator<Item = &str> {
        self.checked.open_scalars()
    }

    /// Gives `scalars` to `calls`, which have those of the names `open` open.
    pub fn set_scalars<'a>(
        mut calls: impl Iterator<Item = &'a mut Self>,
        open: &[String],
        scalars: impl Arguments,
    ) -> Result<()> {
        check_scalars(open, scalars.list(), scalars.settings())?;
        let given = |name: &str| match scalars.list().iter().find(|(given, _)| *given == name) {
            Some((_, Arg(Given::Scalar(value)))) => Some(*value),
            _ => None,
        };
        calls.try_for_each(|call| call.checked.set_scalars(given))
    }

    pub fn scalars(&self) -> &[Scalar] {
        &self.checked.scalars
    }

    /// Compiles `body`, which has some of this call's steps, for distinct storages like these.
    pub fn fragment<'a>(
        &self,
        body: Body,
        origin: impl Fn(FieldId) -> [i64; 3],
        storage: &dyn Fn(FieldId) -> &'a Storage,
    ) -> Result<Fragment> {
        let (mut fields, mut written) = (Vec::new(), Vec::new());
        fields.resize_with(body.fields.len(), || None);
        let mut device = crate::Device::reference();
        for touch in body.steps().flat_map(|step| &step.touches) {
            let id = touch.field;
            if body.fields[id].is_argument() {
                fields[id] = Some(Placed { spec: storage(id).spec().clone(), origin: origin(id) });
                written.extend((touch.writes && !written.contains(&id)).then_some(id));
                device = storage(id).device().clone();
            }
        }
        let resolved = Resolved { device, domain: body.domain, fields };
        let used = resolved.used().map(|(id, _)| id).collect();
        let runner = Runner { compiled: self.stencil.compiled.clone(), resolved, used, written };
        let mut fragment = Fragment { runner, body, bindings: Vec::new() };
        fragment.bind(storage)?;
        Ok(fragment)
    }
}

/// Some steps of a call, at some points.
pub(crate) struct Fragment {
    runner: Runner,
    body: Body,
    bindings: Vec<Bound>,
}

impl Fragment {
    /// The index of the binding to these storages.
    fn bind<'a>(&mut self, storage: &dyn Fn(FieldId) -> &'a Storage) -> Result<usize> {
        let Self { runner, body, bindings } = self;
        let addresses = || runner.used.iter().map(|&id| storage(id).address());
        let suits = |bound: &Bound| addresses().eq(bound.addresses.iter().copied());
        if let Some(known) = bindings.iter().position(suits) {
            return Ok(known);
        }
        let key = Key::with_aliases(&runner.resolved, storage, Vec::new());
        let variant = match bindings.iter().find(|bound| bound.variant.key == key) {
            Some(bound) => bound.variant.clone(),
            None => Batch::of_body(&runner.compiled, key, body.clone())?,
        };
        if bindings.len() == CACHED_BINDINGS {
            bindings.remove(0);
        }
        bindings.push(runner.bind_to(variant, storage)?);
        Ok(bindings.len() - 1)
    }

    pub fn run<'a>(
        &mut self,
        storage: &dyn Fn(FieldId) -> &'a Storage,
        scalars: &[Scalar],
    ) -> Result<()> {
        let index = self.bind(storage)?;
        self.runner.run(&mut self.bindings[index], storage, scalars)
    }
}
