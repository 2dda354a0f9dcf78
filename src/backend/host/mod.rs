//! What the backends that run on the host have in common: their memory, and all operations but
//! stencils. They do their work at once.

mod block;
mod loan;
mod routines;
mod words;

use std::sync::Arc;

use super::{
    Backend, Bound, Executable, Label, Moves, Operation, Reduction, Request, Schedule, Slots,
    Transfer,
};
use crate::ir::{Result, Scalar};
pub(crate) use block::{Block, Span};
pub(crate) use loan::Loan;
pub(super) use words::{Words, lock_all};

/// A stencil that is ready for one shape of call.
pub(super) trait Stencil: Send + Sync {
    fn schedule(&self) -> Option<&Schedule> {
        None
    }

    fn run(&self, slots: Slots, scalars: &[Scalar]) -> Result<()>;
}

struct Job {
    backend: Arc<dyn Backend>,
    /// In a profile.
    name: String,
    traffic: u64,
    action: Action,
}

enum Action {
    Stencil(Box<dyn Stencil>),
    Moves(Moves),
    Transfer(Transfer),
    Reduction(Reduction),
}

/// Readies `operation` for `backend`, which has its own way to `prepare` a stencil.
pub(super) fn compile(
    backend: Arc<dyn Backend>,
    operation: Operation,
    prepare: impl FnOnce(Request) -> Result<Box<dyn Stencil>>,
) -> Result<Arc<dyn Executable>> {
    let traffic = operation.traffic();
    let (name, action) = match operation {
        Operation::Stencil(request) => {
            (request.stencil.ir.name.clone(), Action::Stencil(prepare(*request)?))
        }
        Operation::Moves(moves) => (moves.name.to_owned(), Action::Moves(moves)),
        Operation::Transfer(transfer) => (transfer.name().to_owned(), Action::Transfer(transfer)),
        Operation::Reduction(reduction) => (reduction.name(), Action::Reduction(reduction)),
    };
    Ok(Arc::new(Job { backend, name, traffic, action }))
}

impl Action {
    fn run(&self, slots: Slots, scalars: &[Scalar]) -> Result<()> {
        match self {
            Self::Stencil(stencil) => stencil.run(slots, scalars)?,
            Self::Moves(moves) => routines::copy_boxes(moves, slots),
            Self::Transfer(transfer) => routines::transfer(*transfer, slots),
            Self::Reduction(reduction) => routines::reduce(reduction, slots),
        }
        Ok(())
    }
}

impl Executable for Job {
    fn schedule(&self) -> Option<&Schedule> {
        match &self.action {
            Action::Stencil(stencil) => stencil.schedule(),
            _ => None,
        }
    }

    fn bind(self: Arc<Self>, _: Slots) -> Result<Box<dyn Bound>> {
        Ok(Box::new(self))
    }
}

impl Bound for Arc<Job> {
    fn run(&mut self, slots: Slots, scalars: &[Scalar]) -> Result<()> {
        let label = Label::kernel(&self.name, self.traffic);
        self.backend.journal().time(label, || self.action.run(slots, scalars))
    }
}
