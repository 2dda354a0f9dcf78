//! Reduces on the device, and finishes on the host.

use super::storage::Operand;
use super::work::Work;
use super::{Blueprint, Download, Selection, Storage};
use crate::backend::{Operation, Partial, Reduction};
use crate::ir::{DType, Result};

/// The results of all stretches, on their way to the host.
pub(crate) struct PendingReduction(Download<f64>);

impl PendingReduction {
    pub fn new(storage: &Storage, selection: &Selection) -> Result<Self> {
        let reduction = Reduction { dtype: storage.spec().dtype, views: selection.views() };
        let numbers = reduction.stretches() * Partial::BYTES / size_of::<f64>();
        let results = Storage::brief(storage.device(), Blueprint::new(&[numbers]), DType::F64)?;
        Work::Routine(Operation::Reduction(reduction), [storage.clone(), results.clone()])
            .run_once()?;
        results.download(&Selection::whole(results.spec())).map(Self)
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
