//! Plain calls, which find what an earlier call worked out by a fingerprint of their arguments.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::super::args::{Arg, Given, Origin, Settings};
use super::super::storage::Spec;
use super::matching::Matching;
use super::resolve::resolve;
use super::*;
use crate::ir::Parameter;
use crate::{Device, Stencil};

pub(in crate::api) struct CachedCall {
    arguments: Vec<Key>,
    settings: Settings,
    matching: Matching,
    runner: Runner,
    state: Mutex<State>,
}

/// Kept between calls, so that they allocate nothing.
struct State {
    bindings: Cache<Bound>,
    scalars: Vec<Scalar>,
}

/// What of an argument decides how a call resolves.
struct Key {
    name: Box<str>,
    /// `None` for a scalar.
    field: Option<(Device, Arc<Spec>, Option<Origin>)>,
}

impl Key {
    fn new((name, Arg(given)): &(&str, Arg)) -> Self {
        let field = match *given {
            Given::Field(storage, origin) => {
                Some((storage.device().clone(), storage.spec().clone(), origin))
            }
            Given::Scalar(_) => None,
        };
        Self { name: Box::from(*name), field }
    }

    fn matches(&self, (name, Arg(given)): &(&str, Arg)) -> bool {
        let is_same_kind = match (given, &self.field) {
            (Given::Field(storage, origin), Some((device, spec, known_origin))) => {
                storage.device() == device && storage.spec() == spec && origin == known_origin
            }
            (Given::Scalar(_), None) => true,
            _ => false,
        };
        is_same_kind && **name == *self.name
    }
}

fn fingerprint(list: &[(&str, Arg)], settings: Settings) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    settings.hash(&mut hasher);
    for (name, Arg(given)) in list {
        hasher.write(name.as_bytes());
        if let Given::Field(storage, origin) = given {
            (storage.spec().hash, storage.device().id(), origin).hash(&mut hasher);
        }
    }
    hasher.finish()
}

impl CachedCall {
    pub fn run(
        stencil: &Stencil,
        calls: &Mutex<Cache<Arc<Self>>>,
        list: &[(&str, Arg)],
        settings: Settings,
    ) -> Result<()> {
        let hash = fingerprint(list, settings);
        let known = lock(calls).get(hash, |call| call.matches(list, settings)).cloned();
        let call = match known {
            Some(call) => call,
            None => {
                let call = Arc::new(Self::new(stencil, list, settings)?);
                lock(calls).insert(hash, call).clone()
            }
        };

        let State { bindings, scalars } = &mut *lock(&call.state);
        for (id, scalar) in scalars.iter_mut().enumerate() {
            if let Some(value) = call.matching.scalar(list, id) {
                *scalar = stencil.compiled.scalar(id, value)?;
            }
        }
        let storage = |id| call.matching.field(list, id).expect("a field that is used is given").0;
        call.runner.run_cached(bindings, storage, scalars)
    }

    fn new(stencil: &Stencil, list: &[(&str, Arg)], settings: Settings) -> Result<Self> {
        let compiled = &stencil.compiled;
        let matching = Matching::new(compiled, list)?;
        let resolved = resolve(stencil, &matching, list, settings)?;
        let (mut scalars, mut errors) = (Vec::new(), Vec::new());
        for (id, info) in stencil.scalars().iter().enumerate() {
            if matching.scalar(list, id).is_none() && !info.optional {
                errors.push(compiled.missing(Parameter::Scalar(id)));
            }
            scalars.push(info.default.unwrap_or(Scalar::zero(info.dtype)));
        }
        compiled.refuse_any(&errors)?;
        Ok(Self {
            arguments: list.iter().map(Key::new).collect(),
            settings,
            matching,
            runner: Runner::new(compiled.clone(), resolved),
            state: Mutex::new(State { bindings: Cache::new(CACHED_BINDINGS), scalars }),
        })
    }

    fn matches(&self, list: &[(&str, Arg)], settings: Settings) -> bool {
        self.settings == settings
            && self.arguments.len() == list.len()
            && self.arguments.iter().zip(list).all(|(key, argument)| key.matches(argument))
    }
}
