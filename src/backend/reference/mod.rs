//! The execution model on the host.
//!
//! This is the oracle for the other backends, so it fuses, recomputes and reorders nothing.

mod formula;
mod grid;
mod machine;
mod row;

use std::sync::{Arc, LazyLock};

use super::host::{self, Locked, Pool, Words};
use super::{Backend, Executable, Info, Journal, Label, Life, Memory, Operation, Request, Slots};
use crate::ir::{Formula, Result, Scalar};
use crate::plan::Strategy;
use machine::Interpreter;

struct Reference {
    info: Info,
    journal: Journal,
    pool: Arc<Pool>,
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
        binds_apart: false,
        row_bytes: u64::MAX,
        has_timestamps: None,
    };
    Arc::new(Reference { info, journal: Journal::default(), pool: Arc::default() })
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
        Words::allocate(&self.pool, bytes, Life::Lasting)
    }

    fn compile(self: Arc<Self>, operations: Vec<Operation>) -> Result<Vec<Arc<dyn Executable>>> {
        host::compile(&self, operations)
    }
}

impl host::Host for Reference {
    fn stencil(&self, request: Request) -> Result<Box<dyn host::Stencil>> {
        Ok(Box::new(Interpreter::new(request)))
    }

    fn evaluator(&self, formula: Formula) -> Box<dyn host::Evaluator> {
        Box::new(formula)
    }
}

impl host::Stencil for Interpreter {
    fn run(&self, slots: Slots, scalars: &[Scalar], journal: &Journal) -> Result<()> {
        let arguments = Locked::new(slots, self.request.shape.given());
        let label = Label::kernel(&self.request.stencil.ir.name, self.traffic);
        journal.time(label, || self.interpret(&arguments, scalars))
    }
}
