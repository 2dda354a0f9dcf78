//! Machine code for the host's processor, and threads to run it.
//!
//! A [`stencil`] or a [`formula`] is scheduled as for a GPU. Each [`kernel`] becomes a function of
//! a [`unit`], written in [`lanes`] and with its maths from the [`library`]. Cranelift makes an
//! [`object`] of each, which becomes [`native`], and [`threads`] call it on [`tiles`] of points.

mod bandwidth;
mod formula;
mod kernel;
mod lanes;
mod library;
mod native;
mod object;
mod stencil;
mod threads;
mod tiles;
mod unit;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::host::{self, Block, Loan, Pool, Words};
use super::shelf::Shelf;
use super::{
    Activity, Backend, Executable, Info, Journal, Label, Life, Memory, MemoryUse, Operation,
    Request, lock,
};
use crate::ir::{Formula, Result};
use crate::plan::{Strategy, Target};
use stencil::{Processor, Stencil};
use threads::Threads;

/// Whether gridwind is built for a processor that it makes code for.
pub(crate) const IS_AVAILABLE: bool =
    cfg!(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_endian = "little"));

/// A dynamical core has a thousand functions.
const MOST_FILES: usize = 16384;

struct Cpu {
    info: Info,
    journal: Journal,
    pool: Arc<Pool>,
    processor: Arc<Processor>,
    copy_bandwidth: OnceLock<Option<f64>>,
}

/// For one of so many `ranks` that are known to share this host. `None` on a processor for which
/// there is no code.
pub(crate) fn open(ranks: usize, cache_dir: Option<&Path>) -> Result<Option<Arc<dyn Backend>>> {
    let Some(processor) = cranelift_native::builder().ok().filter(|_| IS_AVAILABLE) else {
        return Ok(None);
    };
    let (isa, threads) = (native::configure(processor), Threads::new(ranks)?);
    let features = isa.isa_flags().iter().map(ToString::to_string).collect::<Vec<_>>().join(" ");
    let info = Info {
        name: "cpu".to_owned(),
        adapter: None,
        threads: Some(threads.count),
        identity: format!("cpu {} {features} {}", isa.name(), threads.count),
        strategies: Strategy::candidates(&Target::PROCESSOR),
        pads_rows: true,
        separate_fields: usize::MAX,
        binds_apart: false,
        row_bytes: u64::MAX,
        has_timestamps: None,
    };
    let (journal, pool, stack, copy_bandwidth) = Default::default();
    let shelf = cache_dir.map(|folder| Shelf::new(folder.join("functions"), MOST_FILES));
    let processor = Arc::new(Processor { isa, shelf, threads, stack });
    Ok(Some(Arc::new(Cpu { info, journal, pool, processor, copy_bandwidth })))
}

/// The bytes of machine code that `request` has for another processor.
#[cfg(test)]
pub(crate) fn code_size_for(request: Request, triple: &str, preset: Option<&str>) -> Result<usize> {
    use cranelift_codegen::settings::Configurable;
    use cranelift_codegen::{Context, isa};

    let mut processor = isa::lookup_by_name(triple).unwrap();
    preset.into_iter().for_each(|preset| processor.enable(preset).unwrap());
    let isa = native::configure(processor);
    let mut unit = unit::Unit::new(&*isa);
    stencil::generate(&mut unit, &stencil::plan(request)?.0);
    let size = |function| {
        let mut context = Context::for_function(function);
        context.compile(&*isa, &mut <_>::default()).unwrap().code_buffer().len()
    };
    Ok(unit.functions.into_iter().map(size).sum())
}

impl host::Host for Cpu {
    fn stencil(&self, request: Request) -> Result<Box<dyn host::Stencil>> {
        let name = request.stencil.ir.name.clone();
        let label = Label::new(Activity::Compile, &name, 0);
        Ok(Box::new(self.journal.time(label, || Stencil::new(self.processor.clone(), request))?))
    }

    fn evaluator(&self, formula: Formula) -> Box<dyn host::Evaluator> {
        Box::new(formula::Variants::new(self.processor.clone(), formula))
    }
}

impl Backend for Cpu {
    fn info(&self) -> &Info {
        &self.info
    }

    fn journal(&self) -> &Journal {
        &self.journal
    }

    fn allocate(self: Arc<Self>, bytes: u64, life: Life) -> Result<Box<dyn Memory>> {
        Words::allocate(&self.pool, bytes, life)
    }

    fn accept(&self, loan: Loan) -> Option<Box<dyn Memory>> {
        Some(Words::lent(&self.pool, Block::Lent(loan)))
    }

    fn compile(self: Arc<Self>, operations: Vec<Operation>) -> Result<Vec<Arc<dyn Executable>>> {
        host::compile(&self, operations)
    }

    fn usage(&self) -> MemoryUse {
        let (used, stack) = (self.pool.used(), lock(&self.processor.stack).bytes());
        MemoryUse { used, reserved: used + self.pool.idle(), slabs: 0, stack }
    }

    fn trim(&self) -> Result<()> {
        *lock(&self.processor.stack) = Block::default();
        self.pool.trim();
        Ok(())
    }

    fn copy_bandwidth(&self) -> Option<f64> {
        *self.copy_bandwidth.get_or_init(|| bandwidth::measure(&self.processor.threads).ok())
    }
}
