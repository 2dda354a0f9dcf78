//! What the backends that run on the host have in common: their memory, and all operations but
//! stencils. They do their work at once.

mod block;
mod loan;
mod routines;
mod words;

use std::sync::Arc;

use super::{Backend, Bound, Executable, Journal, Label, Operation, Request, Schedule, Slots};
use crate::ir::{Result, Scalar};
pub(crate) use block::{Block, Span};
pub(crate) use loan::Loan;
pub(super) use words::{Words, lock_all};

/// A stencil that is ready for one shape of call.
pub(super) trait Stencil: Send + Sync {
    fn schedule(&self) -> Option<&Schedule> {
        None
    }

    /// Notes its kernels in `journal`.
    fn run(&self, slots: Slots, scalars: &[Scalar], journal: &Journal) -> Result<()>;
}

struct Job {
    backend: Arc<dyn Backend>,
    action: Action,
}

enum Action {
    Stencil(Box<dyn Stencil>),
    /// With its name in a profile, and its traffic.
    Routine(Routine, String, u64),
}

type Routine = Box<dyn Fn(Slots) + Send + Sync>;

/// Readies `operation` for `backend`, which has its own way to `prepare` a stencil.
pub(super) fn compile(
    backend: Arc<dyn Backend>,
    operation: Operation,
    prepare: impl FnOnce(Request) -> Result<Box<dyn Stencil>>,
) -> Result<Arc<dyn Executable>> {
    let traffic = operation.traffic();
    let routine = |name: &str, routine: Routine| Action::Routine(routine, name.to_owned(), traffic);
    let action = match operation {
        Operation::Stencil(request) => Action::Stencil(prepare(*request)?),
        Operation::Moves(moves) => {
            routine(moves.name, Box::new(move |slots| routines::copy_boxes(&moves, slots)))
        }
        Operation::Transfer(transfer) => {
            routine(transfer.name(), Box::new(move |slots| routines::transfer(transfer, slots)))
        }
        Operation::Reduction(reduction) => {
            routine(&reduction.name(), Box::new(move |slots| routines::reduce(&reduction, slots)))
        }
    };
    Ok(Arc::new(Job { backend, action }))
}

impl Executable for Job {
    fn schedule(&self) -> Option<&Schedule> {
        match &self.action {
            Action::Stencil(stencil) => stencil.schedule(),
            Action::Routine(..) => None,
        }
    }

    fn bind(self: Arc<Self>, _: Slots) -> Result<Box<dyn Bound>> {
        Ok(Box::new(self))
    }
}

impl Bound for Arc<Job> {
    fn run(&mut self, slots: Slots, scalars: &[Scalar]) -> Result<()> {
        let journal = self.backend.journal();
        match &self.action {
            Action::Stencil(stencil) => stencil.run(slots, scalars, journal)?,
            Action::Routine(routine, name, traffic) => {
                journal.time(Label::kernel(name, *traffic), || routine(slots));
            }
        }
        Ok(())
    }
}
