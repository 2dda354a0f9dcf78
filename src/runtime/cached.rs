//! Plain calls, which find what an earlier call worked out by a fingerprint of their arguments.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use super::bindings::Bindings;
use super::cache::Cache;
use super::form::Spec;
use super::matching::Matching;
use super::scalars::Scalars;
use super::storage::Operand;
use super::{Arg, Call, Device, Given, Origin, Settings};
use crate::backend::lock;
use crate::ir::{Axes, ByField, Result};

/// Different domains, origins and kinds of storage that one stencil remembers.
const CACHED_CALLS: usize = 64;

/// The recent calls of one stencil.
pub(crate) struct Calls(Mutex<Cache<Arc<CachedCall>>>);

struct CachedCall {
    arguments: Vec<Key>,
    settings: Settings,
    matching: Matching,
    axes: ByField<Axes>,
    /// Kept between calls, so that they allocate nothing.
    state: Mutex<(Bindings, Scalars)>,
}

/// What of an argument decides how a call resolves.
struct Key {
    name: Box<str>,
    kind: Kind,
}

enum Kind {
    Field(Device, Arc<Spec>, Option<Origin>),
    StandIn,
    Scalar,
}

impl Key {
    fn new((name, Arg(given)): &(&str, Arg)) -> Self {
        let kind = match (given, given.storage(Axes::IJK)) {
            (_, Ok(storage)) => {
                Kind::Field(storage.device().clone(), storage.spec().clone(), given.origin())
            }
            (Given::Scalar(_), _) => Kind::Scalar,
            _ => Kind::StandIn,
        };
        Self { name: Box::from(*name), kind }
    }

    fn matches(&self, (name, Arg(given)): &(&str, Arg)) -> bool {
        let is_same_kind = match (given, &self.kind) {
            (_, Kind::Field(device, spec, origin)) => {
                given.storage(Axes::IJK).is_ok_and(|storage| {
                    storage.device() == device
                        && storage.spec() == spec
                        && given.origin() == *origin
                })
            }
            (Given::StandIn(_), Kind::StandIn) | (Given::Scalar(_), Kind::Scalar) => true,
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
        if let Ok(storage) = given.storage(Axes::IJK) {
            (storage.spec().hash, storage.device().id(), given.origin()).hash(&mut hasher);
        }
    }
    hasher.finish()
}

impl Default for Calls {
    fn default() -> Self {
        Self(Mutex::new(Cache::new(CACHED_CALLS)))
    }
}

impl Calls {
    /// `check` is asked unless a call like this one is known.
    pub fn run(
        &self,
        (list, settings): (&[(&str, Arg)], Settings),
        check: impl FnOnce() -> Result<Call>,
    ) -> Result<()> {
        let hash = fingerprint(list, settings);
        let known = lock(&self.0).get(hash, |call| call.matches(list, settings)).cloned();
        let call = match known {
            Some(call) => call,
            None => {
                let call = Arc::new(CachedCall::new(check()?, list, settings)?);
                lock(&self.0).insert(hash, call).clone()
            }
        };
        let (bindings, scalars) = &mut *lock(&call.state);
        scalars.set(|id| call.matching.scalar(list, id))?;
        let storage = |id| {
            let given = call.matching.field(list, id).and_then(|it| it.storage(call.axes[id]).ok());
            given.expect("a field that is used is given")
        };
        bindings.run(storage, &scalars.values.raw)
    }

    pub fn forget(&self) {
        lock(&self.0).retain(|_| false);
    }
}

impl CachedCall {
    fn new(
        Call { site, scalars, .. }: Call,
        list: &[(&str, Arg)],
        settings: Settings,
    ) -> Result<Self> {
        scalars.require_all()?;
        Ok(Self {
            arguments: list.iter().map(Key::new).collect(),
            settings,
            matching: Matching::new(&site.stencil.checked, list)?,
            axes: site.stencil.checked.ir.arguments().iter().map(|field| field.axes).collect(),
            state: Mutex::new((Bindings::new(site), scalars)),
        })
    }

    fn matches(&self, list: &[(&str, Arg)], settings: Settings) -> bool {
        self.settings == settings
            && self.arguments.len() == list.len()
            && self.arguments.iter().zip(list).all(|(key, argument)| key.matches(argument))
    }
}
