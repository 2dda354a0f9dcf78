//! The code for one shape of call on one device.

use std::hash::BuildHasher;
use std::sync::Arc;

use super::Device;
use crate::analysis::Alias;
use crate::backend::Executable;
use crate::ir::ByField;
use crate::plan::CallShape;

/// What tells apart the variants of a stencil with one set of options.
#[derive(PartialEq)]
pub(super) struct Key {
    pub device: Device,
    pub shape: CallShape,
    pub aliases: Vec<Alias>,
    /// As in a [`Request`](crate::backend::Request).
    pub slabs: ByField<Option<usize>>,
}

impl Key {
    pub fn hash(&self) -> u64 {
        let Self { device, shape, aliases, slabs } = self;
        rustc_hash::FxBuildHasher.hash_one((device.id(), shape, aliases, slabs))
    }
}

#[derive(Clone)]
pub(crate) struct Variant {
    pub executable: Arc<dyn Executable>,
    /// The least bytes that a run reads and writes.
    pub traffic: u64,
}
