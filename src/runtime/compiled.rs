//! A stencil with its options, and the code that it has so far.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cache::Cache;
use super::variant::{Key, Variant};
use super::winners::Entry;
use crate::analysis::{Alias, Body, Checked};
use crate::backend::{Request, lock};
use crate::ir::{Result, Scalar};
use crate::plan::Options;

/// Shapes of call that one stencil keeps for calls to come.
const CACHED_VARIANTS: usize = 64;

pub(crate) struct Compiled {
    pub checked: Arc<Checked>,
    pub options: Options,
    /// The steps that calls run, if these are only some of the stencil's.
    excerpt: Option<Body>,
    text_hash: OnceLock<u64>,
    variants: Mutex<Cache<(Key, Variant)>>,
    /// By the heading of their entry, for a process that cannot save them.
    winners: Mutex<FxHashMap<String, usize>>,
}

impl Compiled {
    pub fn new(checked: Arc<Checked>, options: Options, excerpt: Option<Body>) -> Arc<Self> {
        let variants = Mutex::new(Cache::new(CACHED_VARIANTS));
        let (text_hash, winners) = Default::default();
        Arc::new(Self { checked, options, excerpt, text_hash, variants, winners })
    }

    /// Equal in any process for stencils that compute the same under the same `options`.
    pub fn fingerprint(&self, options: Options) -> u64 {
        let text = self.text_hash.get_or_init(|| {
            let ir = &self.checked.ir;
            let defaults = ir.scalars.iter().map(|scalar| scalar.default.map(Scalar::device_bits));
            FxBuildHasher.hash_one((ir.to_string(), Vec::from_iter(defaults)))
        });
        FxBuildHasher.hash_one((text, options))
    }

    pub(super) fn variant(&self, key: &Key) -> Option<Variant> {
        let mut variants = lock(&self.variants);
        variants.get(key.hash(), |(known, _)| known == key).map(|(_, variant)| variant.clone())
    }

    pub(super) fn remember(&self, key: Key, variant: Variant) {
        lock(&self.variants).insert(key.hash(), (key, variant));
    }

    /// The steps that a call runs.
    pub(super) fn body(&self, domain: [i64; 3], aliases: &[Alias]) -> Result<Body> {
        self.excerpt.clone().map_or_else(|| self.checked.analyse(domain, aliases), Ok)
    }

    /// What to ask of the backend for calls of this shape.
    pub(super) fn request(&self, key: &Key) -> Result<Request> {
        let Key { device, shape, aliases, slabs } = key;
        let strategies = &device.info().strategies;
        let tuned = || {
            let entry =
                (strategies.len() > 1 && self.excerpt.is_none()).then(|| self.entry(key))?;
            let known = lock(&self.winners).get(&entry.heading).copied();
            known.or_else(|| entry.read(strategies))
        };
        Ok(Request {
            stencil: self.checked.clone(),
            options: self.options,
            strategy: strategies[self.options.choose_strategy(strategies.len(), tuned)],
            body: self.body(shape.domain, aliases)?,
            shape: shape.clone(),
            slabs: slabs.clone(),
        })
    }

    pub(super) fn entry(&self, key: &Key) -> Entry {
        Entry::new(&self.checked.ir.name, self.fingerprint(self.options), key)
    }

    /// Makes later calls that have the entry of `key` take `strategy`.
    pub(super) fn adopt_winner(&self, key: &Key, strategy: usize) {
        let heading = self.entry(key).heading;
        lock(&self.variants).retain(|(known, _)| self.entry(known).heading != heading);
        lock(&self.winners).insert(heading, strategy);
    }
}
