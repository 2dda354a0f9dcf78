//! The uniform block, which holds all that differs between two dispatches of one entry point.

use std::collections::BTreeSet;

use crate::ir::{DType, Scalar, ScalarId};
use crate::plan::{BufferId, Instruction, Plan};

/// Offsets are in bytes.
#[derive(Debug)]
pub(crate) struct Parameters {
    /// For each buffer that is bound, the element of its binding at the domain's first point.
    pub bases: Vec<(BufferId, usize)>,
    pub scalars: Vec<ScalarSlot>,
    pub size: usize,
}

#[derive(Debug)]
pub(crate) struct ScalarSlot {
    pub id: ScalarId,
    pub name: String,
    pub dtype: DType,
    pub offset: usize,
}

/// The 32-bit words that start every uniform block. A zero that the driver cannot foresee follows
/// them: Mesa 22's lavapipe sometimes compiles the first word of a block into the shader.
#[derive(Clone, Copy)]
pub(crate) enum Header {
    /// The first invocation of the band, and one past its last.
    First,
    End,
    /// The invocations along x, when they need more than one dimension.
    Width,
    Level,
    /// The code of the plan's first fault; the others follow it.
    Faults,
}

impl Header {
    pub const NAMES: [&str; 6] = ["first", "end", "width", "level", "faults", "zero"];

    pub fn put(self, block: &mut [u8], word: u32) {
        put(block, 4 * self as usize, word.to_le_bytes());
    }
}

fn put<const N: usize>(block: &mut [u8], offset: usize, bytes: [u8; N]) {
    block[offset..offset + N].copy_from_slice(&bytes);
}

impl Parameters {
    /// Lays the block out as WGSL does: each member at the next multiple of its size.
    pub fn new(plan: &Plan, bound: impl Iterator<Item = BufferId>) -> Self {
        let mut size = 4 * Header::NAMES.len();
        let mut allot = |bytes: usize| {
            size = size.next_multiple_of(bytes) + bytes;
            size - bytes
        };
        let bases = bound.map(|id| (id, allot(4))).collect();
        let values = plan.kernels.iter().flat_map(|kernel| &kernel.code.values);
        let read = values.filter_map(|value| match value.instruction {
            Instruction::Scalar(id) => Some(id),
            _ => None,
        });
        let slot = |id: ScalarId| {
            let (name, dtype) = (plan.scalars[id].name.clone(), plan.scalars[id].dtype.widened());
            ScalarSlot { id, name, dtype, offset: allot(dtype.size()) }
        };
        let scalars = BTreeSet::from_iter(read).into_iter().map(slot).collect();
        Self { bases, scalars, size: size.next_multiple_of(16) }
    }

    pub fn put_bases(&self, block: &mut [u8], base: impl Fn(BufferId) -> i32) {
        self.bases.iter().for_each(|&(id, offset)| put(block, offset, base(id).to_le_bytes()));
    }

    pub fn put_scalars(&self, block: &mut [u8], scalars: &[Scalar]) {
        for slot in &self.scalars {
            let bits = scalars[slot.id.index()].device_bits();
            match slot.dtype.size() {
                8 => put(block, slot.offset, bits.to_le_bytes()),
                _ => put(block, slot.offset, (bits as u32).to_le_bytes()),
            }
        }
    }
}
