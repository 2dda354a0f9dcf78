//! What a model does to its fields between stencils: halo fills, copies and reductions.

mod halo;
mod statistics;
mod transfer;

use std::sync::Arc;

use super::storage::Memory;
use crate::gpu::{Block, Gpu};
use crate::{Error, ErrorKind, Storage};
pub(super) use halo::HaloFill;
pub use halo::{Boundary, Halo};
pub use statistics::{PendingStatistics, Statistics};
pub(super) use transfer::{Transfer, TransferKind};

/// The GPU and the block of a storage, unless it is on the reference device.
fn on_gpu(storage: &Storage) -> Option<(&Arc<Gpu>, &Block)> {
    match storage.memory() {
        Memory::Gpu(block) => Some((storage.device().0.as_ref()?, block)),
        Memory::Host(_) => None,
    }
}

fn row_too_large(storage: &Storage, gpu: &Gpu) -> Error {
    let limit = gpu.target.binding_bytes;
    let message = format!("one J row of {storage:?} exceeds the largest binding of {limit} bytes");
    Error::new(ErrorKind::TooLarge, message)
}
