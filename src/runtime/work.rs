//! One operation of a backend, with its storages.

use super::halo::Geometry;
use super::storage::Operand;
use super::{Call, Device, Storage};
use crate::backend::{Move, Moves, Operation, Transfer};
use crate::ir::{Error, ErrorKind, Result};

pub(crate) enum Work {
    Call(Call),
    /// With its source and its destination.
    Routine(Operation, [Storage; 2]),
}

impl Work {
    /// `name` is for profiles.
    pub fn moves(
        name: &'static str,
        element_bytes: usize,
        list: Vec<Move>,
        storages: [&Storage; 2],
    ) -> Self {
        Self::Routine(
            Operation::Moves(Moves { name, element_bytes, list }),
            storages.map(Storage::clone),
        )
    }

    pub fn fill_halo(storage: &Storage, geometry: &Geometry) -> Result<Self> {
        let (spec, limit) = (storage.spec(), storage.device().info().row_bytes);
        let (size, moves) = (spec.dtype.widened().size(), geometry.moves());
        // No stencil could read that halo.
        if !moves.is_empty() && (spec.layout.band(0..1).len() * size) as u64 > limit {
            let message =
                format!("one J row of {storage:?} exceeds the {limit} bytes that can be bound");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok(Self::moves("(fill_halo)", size, moves, [storage; 2]))
    }

    /// From the first to the second, which are alike.
    pub fn copy(storages: [&Storage; 2]) -> Self {
        Self::transfer(storages, false)
    }

    pub fn exchange(storages: [&Storage; 2]) -> Self {
        Self::transfer(storages, true)
    }

    fn transfer(storages @ [first, second]: [&Storage; 2], exchanges: bool) -> Self {
        if first.address() == second.address() {
            return Self::moves("(copy)", 4, Vec::new(), storages);
        }
        let bytes = first.spec().layout.bytes(first.spec().dtype);
        Self::Routine(
            Operation::Transfer(Transfer { bytes, exchanges }),
            storages.map(Storage::clone),
        )
    }

    pub fn device(&self) -> &Device {
        match self {
            Self::Call(call) => &call.site.device,
            Self::Routine(_, [source, _]) => source.device(),
        }
    }
}
