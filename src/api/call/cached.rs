//! Plain calls, which find what an earlier call worked out by a fingerprint of their arguments.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::super::args::{Arg, Given, Origin, Settings};
use super::super::storage::Spec;
use super::resolve::{Matching, resolve};
use super::*;
use crate::ir::Parameter;
use crate::{Device, Stencil};

/// What of a field decides how a call resolves.
type FieldKey = (Device, Arc<Spec>, Option<Origin>);

pub(in crate::api) struct CachedCall {
    /// The name of each argument, and the key of each that is a field.
    arguments: Vec<(Box<str>, Option<FieldKey>)>,
    settings: Settings,
    matching: Matching,
    runner: Runner,
    state: Mutex<(Cache<Bound>, Vec<Scalar>)>,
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

        let (bindings, scalars) = &mut *lock(&call.state);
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
        let mut matching = Matching::new(compiled);
        matching.fill(compiled, list)?;
        let resolved = resolve(stencil, &matching, list, settings)?;
        let lacking = (0..stencil.scalars().len())
            .filter(|&id| matching.scalars[id].is_none() && !stencil.scalars()[id].optional);
        let errors: Vec<_> = lacking.map(|id| compiled.missing(Parameter::Scalar(id))).collect();
        if !errors.is_empty() {
            return Err(Error::rendered(ErrorKind::Call, &errors, &compiled.sources));
        }
        let key = |(name, Arg(given)): &(&str, Arg)| match given {
            Given::Field(storage, origin) => (
                Box::from(*name),
                Some((storage.device().clone(), storage.spec().clone(), *origin)),
            ),
            Given::Scalar(_) => (Box::from(*name), None),
        };
        let scalars = stencil
            .scalars()
            .iter()
            .map(|scalar| scalar.default.unwrap_or(Scalar::zero(scalar.dtype)))
            .collect();
        Ok(Self {
            arguments: list.iter().map(key).collect(),
            settings,
            matching,
            runner: Runner::new(compiled.clone(), resolved),
            state: Mutex::new((Cache::new(CACHED_BINDINGS), scalars)),
        })
    }

    fn matches(&self, list: &[(&str, Arg)], settings: Settings) -> bool {
        let same =
            |((name, Arg(given)), (known, key)): (&(&str, Arg), &(Box<str>, Option<FieldKey>))| {
                **name == **known
                    && match (given, key) {
                        (Given::Field(storage, origin), Some(key)) => {
                            (storage.device(), storage.spec(), origin) == (&key.0, &key.1, &key.2)
                        }
                        (given, key) => matches!((given, key), (Given::Scalar(_), None)),
                    }
            };
        self.settings == settings
            && self.arguments.len() == list.len()
            && list.iter().zip(&self.arguments).all(same)
    }
}
