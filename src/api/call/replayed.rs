//! The calls of a program, which are frozen together and bound once for each turn of its swaps.

use super::super::args::{Arg, Settings};
use super::matching::Matching;
use super::resolve::resolve;
use super::*;
use crate::Stencil;
use crate::ir::{Parameter, ScalarId};

/// A call that is checked, but neither compiled nor bound.
#[derive(Clone)]
pub(in crate::api) struct CheckedCall {
    pub(super) runner: Arc<Runner>,
    /// By field; `None` for those that the stencil does not use.
    storages: Vec<Option<Storage>>,
    /// By scalar: its value, or else its default, or else zero.
    pub(super) scalars: Vec<Scalar>,
    open: Vec<OpenScalar>,
}

/// A scalar that the call leaves to each step.
#[derive(Clone, Copy)]
struct OpenScalar {
    id: ScalarId,
    /// Its value in a step that gives it none, if it may be left out.
    otherwise: Option<Scalar>,
}

/// A call with the storages of one turn.
pub(in crate::api) struct BoundCall {
    call: CheckedCall,
    bound: Bound,
}

impl CheckedCall {
    pub fn new(stencil: &Stencil, list: &[(&str, Arg)], settings: Settings) -> Result<Self> {
        let compiled = &stencil.compiled;
        let matching = Matching::new(compiled, list)?;
        let runner = Runner::new(compiled.clone(), resolve(stencil, &matching, list, settings)?);
        let (mut scalars, mut open) = (Vec::new(), Vec::new());
        for (id, info) in stencil.scalars().iter().enumerate() {
            let given = matching.scalar(list, id).map(|value| compiled.scalar(id, value));
            let otherwise = info.default.unwrap_or(Scalar::zero(info.dtype));
            if given.is_none() {
                open.push(OpenScalar { id, otherwise: info.optional.then_some(otherwise) });
            }
            scalars.push(given.unwrap_or(Ok(otherwise))?);
        }
        let storage = |id| {
            let given = matching.field(list, id).filter(|_| compiled.summary.uses(id));
            given.map(|(storage, _)| storage.clone())
        };
        let storages = (0..stencil.fields().len()).map(storage).collect();
        Ok(Self { runner: Arc::new(runner), storages, scalars, open })
    }

    pub fn storages(&self) -> impl Iterator<Item = &Storage> {
        self.storages.iter().flatten()
    }

    /// The names of the scalars that it leaves to each step.
    pub fn open_scalars(&self) -> impl Iterator<Item = &str> {
        self.open.iter().map(|open| self.runner.compiled.ir.scalars[open.id].name.as_str())
    }

    /// The same call on other storages, which are like its own.
    pub fn on(&self, replacement: impl Fn(&Storage) -> Storage) -> Self {
        let storages = self.storages.iter().map(|own| own.as_ref().map(&replacement)).collect();
        Self { storages, ..self.clone() }
    }

    /// Fails if it leaves open a scalar that a call must give.
    pub(super) fn require_scalars(&self) -> Result<()> {
        let compiled = &self.runner.compiled;
        match self.open.iter().find(|open| open.otherwise.is_none()) {
            Some(open) => Err(compiled.refuse(compiled.missing(Parameter::Scalar(open.id)))),
            None => Ok(()),
        }
    }

    pub(super) fn storage(&self, id: FieldId) -> &Storage {
        self.storages[id].as_ref().expect("a field that is used is given")
    }

    /// Compiles what `calls` need as one shader module, and makes the stack large enough for all,
    /// so that binding one does not outdate the bind groups of another.
    pub fn compile_together<'a>(calls: impl Iterator<Item = &'a Self>) -> Result<()> {
        let mut batch = variant::Batch::default();
        for call in calls {
            batch.add(&call.runner.compiled, &call.runner.resolved, &|id| call.storage(id))?;
        }
        for variant in batch.compile()? {
            if let Code::Gpu(gpu, executable, _) = &variant.code {
                gpu.reserve_stack(executable)?;
            }
        }
        Ok(())
    }

    pub fn bind(self) -> Result<BoundCall> {
        Ok(BoundCall { bound: self.runner.bind(&|id| self.storage(id))?, call: self })
    }

    /// Sets the open scalars for the runs to come. Allocates only to report an error.
    pub fn set_scalars(&mut self, given: impl Fn(&str) -> Option<Scalar>) -> Result<()> {
        let Self { runner, scalars, open, .. } = self;
        let compiled = &runner.compiled;
        for &mut OpenScalar { id, otherwise } in open {
            let missing = || compiled.refuse(compiled.missing(Parameter::Scalar(id)));
            scalars[id] = match given(&compiled.ir.scalars[id].name) {
                Some(value) => compiled.scalar(id, value)?,
                None => otherwise.ok_or_else(missing)?,
            };
        }
        Ok(())
    }
}

impl BoundCall {
    pub fn set_scalars(&mut self, given: impl Fn(&str) -> Option<Scalar>) -> Result<()> {
        self.call.set_scalars(given)
    }

    pub fn run(&mut self) -> Result<()> {
        let Self { call, bound } = self;
        call.runner.run(bound, |id| call.storage(id), &call.scalars)
    }
}
