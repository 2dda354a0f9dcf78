//! The execution model on the host.
//!
//! This is the oracle for the other backends, so it fuses, recomputes and reorders nothing.

mod grid;
mod machine;
mod row;

use std::sync::{Arc, LazyLock};

use super::host::{self, Block, Words, lock_all};
use super::{Backend, Executable, Info, Journal, Label, Life, Memory, Operation, Slots};
use crate::ir::{Result, Scalar};
use crate::plan::Strategy;
use machine::Interpreter;

struct Reference {
    info: Info,
    journal: Journal,
}

static REFERENCE: LazyLock<Arc<Reference>> = LazyLock::new(|| {
    let info = Info {
        name: "reference".to_owned(),
        adapter: None,
        threads: None,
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
        Ok(Words::hold(Block::zeros(bytes)?, Arc::default()))
    }

    fn compile(self: Arc<Self>, operations: Vec<Operation>) -> Result<Vec<Arc<dyn Executable>>> {
        let prepare = |request| Ok(Box::new(Interpreter::new(request)) as _);
        operations
            .into_iter()
            .map(|operation| host::compile(self.clone(), operation, prepare))
            .collect()
    }
}

impl host::Stencil for Interpreter {
    fn run(&self, slots: Slots, scalars: &[Scalar], journal: &Journal) -> Result<()> {
        let mut locked = lock_all(slots, self.request.shape.given());
        let arguments = locked.iter_mut().map(|(id, words)| (*id, &mut words[..]));
        let label = Label::kernel(&self.request.stencil.ir.name, self.traffic);
        journal.time(label, || self.interpret(arguments, scalars))
    }
}
