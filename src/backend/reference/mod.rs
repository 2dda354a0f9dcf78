//! The execution model on the host.
//!
//! This is the oracle for the other backends, so it fuses, recomputes and reorders nothing.

mod grid;
mod machine;
mod routines;
mod row;
mod words;

use std::sync::{Arc, LazyLock, Mutex};

use super::{
    Backend, Bound, Executable, Info, Journal, Label, Life, Memory, Moves, Operation, Reduction,
    Slots, Transfer,
};
use crate::ir::{Result, Scalar};
use crate::plan::Strategy;
use machine::Interpreter;
use words::{Words, lock_all, zeros};

struct Reference {
    info: Info,
    journal: Journal,
}

static REFERENCE: LazyLock<Arc<Reference>> = LazyLock::new(|| {
    let info = Info {
        name: "reference".to_owned(),
        adapter: None,
        identity: "reference".to_owned(),
        strategies: vec![Strategy::PLAIN],
        pads_rows: false,
        separate_fields: usize::MAX,
        row_bytes: u64::MAX,
        has_timestamps: None,
    };
    Arc::new(Reference { info, journal: Journal::default() })
});

/// There is only one.
pub(crate) fn open() -> Arc<dyn Backend> {
    REFERENCE.clone()
}

impl Backend for Reference {
    fn info(&self) -> &Info {
        &self.info
    }

    fn journal(&self) -> &Journal {
        &self.journal
    }

    fn allocate(self: Arc<Self>, bytes: u64, _: Life) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Words(Mutex::new(zeros(bytes)?))))
    }

    fn compile(self: Arc<Self>, operations: Vec<Operation>) -> Result<Vec<Arc<dyn Executable>>> {
        Ok(operations.into_iter().map(|operation| Arc::new(Job::new(operation)) as _).collect())
    }
}

struct Job {
    /// In a profile.
    name: String,
    traffic: u64,
    action: Action,
}

enum Action {
    Stencil(Box<Interpreter>),
    Moves(Moves),
    Transfer(Transfer),
    Reduction(Reduction),
}

impl Job {
    fn new(operation: Operation) -> Self {
        let traffic = operation.traffic();
        let (name, action) = match operation {
            Operation::Stencil(request) => (
                request.stencil.ir.name.clone(),
                Action::Stencil(Box::new(Interpreter::new(*request))),
            ),
            Operation::Moves(moves) => (moves.name.to_owned(), Action::Moves(moves)),
            Operation::Transfer(transfer) => {
                (transfer.name().to_owned(), Action::Transfer(transfer))
            }
            Operation::Reduction(reduction) => (reduction.name(), Action::Reduction(reduction)),
        };
        Self { name, traffic, action }
    }
}

impl Action {
    fn run(&self, slots: Slots, scalars: &[Scalar]) -> Result<()> {
        match self {
            Self::Stencil(interpreter) => {
                let mut locked = lock_all(slots, interpreter.request.shape.given());
                let words = locked.iter_mut().map(|(id, words)| (*id, words.as_mut_slice()));
                interpreter.run(words, scalars)?;
            }
            Self::Moves(moves) => routines::copy_boxes(moves, slots),
            Self::Transfer(transfer) => routines::transfer(*transfer, slots),
            Self::Reduction(reduction) => routines::reduce(reduction, slots),
        }
        Ok(())
    }
}

impl Executable for Job {
    fn bind(self: Arc<Self>, _: Slots) -> Result<Box<dyn Bound>> {
        Ok(Box::new(self))
    }
}

impl Bound for Arc<Job> {
    fn run(&mut self, slots: Slots, scalars: &[Scalar]) -> Result<()> {
        let label = Label::kernel(&self.name, self.traffic);
        REFERENCE.journal.time(label, || self.action.run(slots, scalars))
    }
}
