//! The fields that live in memory.

use index_vec::IndexVec;

use super::Layout;
use crate::ir::{DType, FieldId};

index_vec::define_index_type! {
    pub(crate) struct BufferId = u32;
    DISPLAY_FORMAT = "b{}";
}

pub(crate) type Buffers = IndexVec<BufferId, Buffer>;

/// A field that lives in memory.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub name: String,
    /// Already widened.
    pub dtype: DType,
    pub layout: Layout,
    /// The index of the domain's first point.
    pub origin: [i64; 3],
    pub home: Home,
    /// An argument has a buffer for each width at which kernels access it.
    pub width: Width,
}

impl Buffer {
    pub fn bytes(&self) -> u64 {
        self.layout.bytes(self.dtype)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Home {
    Argument(FieldId),
    Stack {
        segment: usize,
        offset: u64,
    },
    /// One column in an array of the invocation's own.
    Private,
    /// In memory that a workgroup shares: one column for each place along I.
    Workgroup,
}

impl Home {
    /// Whether it is an array of the kernel's own, which needs no binding.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Workgroup)
    }
}

/// What one access moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Width {
    One,
    Vector(usize),
    /// Two 32-bit elements as one 64-bit word.
    Pair,
}

impl Width {
    pub fn lanes(self) -> usize {
        match self {
            Self::One => 1,
            Self::Vector(lanes) => lanes,
            Self::Pair => 2,
        }
    }
}
