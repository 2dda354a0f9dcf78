//! What the backends that run on the host have in common: their memory, and all operations but
//! stencils and formulas. They do their work at once.

mod block;
mod loan;
mod pool;
mod routines;
mod words;

use std::sync::Arc;

use super::{
    Backend, Bound, Executable, Journal, Label, Operation, Request, Schedule, Slot, Slots,
};
use crate::ir::{DType, Formula, Result, Scalar};
pub(crate) use block::{Block, Span};
pub(crate) use loan::Loan;
pub(super) use pool::Pool;
pub(super) use words::{Locked, Shared, Words};

/// A stencil that is ready for one shape of call.
pub(super) trait Stencil: Send + Sync {
    fn schedule(&self) -> Option<&Schedule> {
        None
    }

    /// Notes its kernels in `journal`.
    fn run(&self, slots: Slots, scalars: &[Scalar], journal: &Journal) -> Result<()>;
}

/// A formula that is ready for any geometry.
pub(super) trait Evaluator: Send + Sync {
    fn run(&self, memory: &mut Locked, scalars: &[Scalar], journal: &Journal) -> Result<()>;
}

/// How a backend readies what it does not share.
pub(super) trait Host: Backend + Sized {
    fn stencil(&self, request: Request) -> Result<Box<dyn Stencil>>;

    fn evaluator(&self, formula: Formula) -> Box<dyn Evaluator>;
}

struct Job {
    backend: Arc<dyn Backend>,
    action: Action,
}

enum Action {
    Stencil(Box<dyn Stencil>),
    /// With its name in a profile, and its arrays.
    Formula(Box<dyn Evaluator>, String, Vec<(Slot, DType)>),
    /// With its name in a profile, and its traffic.
    Routine(Routine, String, u64),
}

type Routine = Box<dyn Fn(Slots) + Send + Sync>;

pub(super) fn compile(
    backend: &Arc<impl Host>,
    operations: Vec<Operation>,
) -> Result<Vec<Arc<dyn Executable>>> {
    operations.into_iter().map(|operation| ready(backend.clone(), operation)).collect()
}

fn ready(backend: Arc<impl Host>, operation: Operation) -> Result<Arc<dyn Executable>> {
    let traffic = operation.traffic();
    let routine = |name: &str, routine: Routine| Action::Routine(routine, name.to_owned(), traffic);
    let action = match operation {
        Operation::Stencil(request) => Action::Stencil(backend.stencil(*request)?),
        Operation::Formula(formula) => {
            let (name, arrays) = (format!("({})", formula.name), formula.arrays().collect());
            Action::Formula(backend.evaluator(formula), name, arrays)
        }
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
            Action::Formula(..) | Action::Routine(..) => None,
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
            Action::Formula(evaluator, name, arrays) => {
                let traffic = || Formula::traffic(arrays.iter().copied(), scalars);
                let label = Label::kernel(name, if journal.is_open() { traffic() } else { 0 });
                let memory = &mut Locked::new(slots, arrays.iter().map(|&(slot, _)| slot));
                journal.time(label, || evaluator.run(memory, scalars, journal))?;
            }
            Action::Routine(routine, name, traffic) => {
                journal.time(Label::kernel(name, *traffic), || routine(slots));
            }
        }
        Ok(())
    }
}
