//! A handle to a backend.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::backend::{Backend, Executable, Operation, lock};
use crate::ir::{DType, Formula, Result};

/// Equal to its clones.
#[derive(Clone)]
pub(crate) struct Device(Arc<Opened>);

struct Opened {
    backend: Arc<dyn Backend>,
    /// Not in the backend, which they keep alive.
    formulas: Mutex<FxHashMap<Recipe, Arc<dyn Executable>>>,
}

/// All that a formula depends on. There are so few that none is ever forgotten.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    pub name: &'static str,
    /// That in which it computes, and that of the target.
    pub dtypes: [DType; 2],
    /// The type and the kind of each input, in a byte.
    pub inputs: u64,
}

impl Device {
    pub fn new(backend: Arc<dyn Backend>) -> Self {
        Self(Arc::new(Opened { backend, formulas: Mutex::default() }))
    }

    pub(super) fn backend(&self) -> Arc<dyn Backend> {
        self.0.backend.clone()
    }

    /// Tells devices apart while they are alive.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0.backend).addr()
    }

    /// `write` is asked only for a recipe that is new.
    pub(super) fn formula(
        &self,
        recipe: Recipe,
        write: impl FnOnce() -> Formula,
    ) -> Result<Arc<dyn Executable>> {
        if let Some(known) = lock(&self.0.formulas).get(&recipe) {
            return Ok(known.clone());
        }
        let compiled = self.backend().compile(vec![Operation::Formula(write())])?.remove(0);
        Ok(lock(&self.0.formulas).entry(recipe).or_insert(compiled).clone())
    }
}

impl Deref for Device {
    type Target = dyn Backend;

    fn deref(&self) -> &dyn Backend {
        &*self.0.backend
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.info().name)
    }
}
