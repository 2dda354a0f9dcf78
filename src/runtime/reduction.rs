//! Reduces on the device, and finishes on the host.

use std::sync::Arc;

use super::storage::Operand;
use super::work::Work;
use super::{Blueprint, Download, Selection, Storage};
use crate::backend::{Life, Operation, Partial, Reduction};
use crate::ir::{DType, Result};

/// The results of all stretches, on their way to the host.
pub(crate) struct PendingReduction(Download<f64>);

impl PendingReduction {
    pub fn new(storage: &Storage, selection: &Selection) -> Result<Self> {
        let reduction = Reduction { dtype: storage.spec().dtype, views: selection.views(storage) };
        let numbers = reduction.stretches() * Partial::BYTES / size_of::<f64>();
        let form = Arc::new(Blueprint::new(&[numbers])).form(DType::F64, false)?;
        let results = Storage::allocate(storage.device(), form, Life::Brief)?;
        Work::Routine(Operation::Reduction(reduction), [storage.clone(), results.clone()])
            .run_once()?;
        results.array().download().map(Self)
    }

    pub fn is_ready(&self) -> bool {
        self.0.is_ready()
    }

    pub fn wait(self) -> Result<Partial> {
        let (numbers, _) = self.0.wait()?.into_raw_vec_and_offset();
        let partials = numbers.as_chunks().0.iter().copied().map(Partial);
        Ok(partials.fold(Partial::NOTHING, Partial::merge))
    }
}
