//! Memory on a device, which a storage and any number of arrays may share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::Device;
use super::strided::Strided;
use crate::backend::{Contents, Life, Memory, Tail};
use crate::ir::{DType, Result};

/// A [`Tail`] starts at a multiple of so many elements, which keeps vectors aligned.
pub(super) const GRAIN: usize = 4;

/// The least and the greatest of some integers, as they were at one version.
pub(super) struct Extremes {
    pub version: u64,
    pub place: Strided,
    pub values: [i64; 2],
}

pub(super) struct Allocation {
    pub device: Device,
    pub dtype: DType,
    /// Of the memory, at hand for every call.
    pub address: u64,
    pub memory: Box<dyn Memory>,
    /// The elements that are not padding.
    pub count: usize,
    /// Whether it is in several of a GPU's buffers.
    pub is_split: bool,
    version: AtomicU64,
    /// Whether something outside gridwind may write it.
    is_exposed: AtomicBool,
    /// Those of the index that was last checked in it.
    pub extremes: Mutex<Option<Box<Extremes>>>,
}

impl Allocation {
    /// With room for `len` elements, which are arbitrary.
    pub fn new(
        device: &Device,
        dtype: DType,
        [count, len]: [usize; 2],
        life: Life,
    ) -> Result<Arc<Self>> {
        let bytes = (len as u64).saturating_mul(dtype.widened().size() as u64);
        Ok(Self::of(device, dtype, count, device.backend().allocate(bytes, life)?))
    }

    pub fn of(device: &Device, dtype: DType, count: usize, memory: Box<dyn Memory>) -> Arc<Self> {
        let (device, address, (version, is_exposed, extremes)) =
            (device.clone(), memory.address(), Default::default());
        let is_split = memory.is_split();
        Arc::new(Self {
            device,
            dtype,
            address,
            memory,
            count,
            is_split,
            version,
            is_exposed,
            extremes,
        })
    }

    pub fn element_bytes(&self) -> usize {
        self.dtype.widened().size()
    }

    /// From the element `start` on.
    pub fn tail(&self, start: usize) -> Tail<'_> {
        let start = (start * self.element_bytes()) as u64;
        Tail { memory: &*self.memory, start, end: u64::MAX }
    }

    pub fn version(&self) -> u64 {
        if self.is_exposed.load(Ordering::Relaxed) {
            self.mark_written();
        }
        self.version.load(Ordering::Acquire)
    }

    /// Comes after the write, so that whoever sees the new version also reads the new elements.
    pub fn mark_written(&self) {
        self.version.fetch_add(1, Ordering::Release);
    }

    /// Where it is in the host's memory, if it is there.
    pub fn expose(&self) -> Option<u64> {
        let Contents::Here(mut block) = self.memory.contents() else { return None };
        self.is_exposed.store(true, Ordering::Relaxed);
        block.span().address(0, 0)
    }
}
