//! Machine code for the host's processor, and threads to run it.
//!
//! A [`stencil`] is scheduled as for a GPU. Each [`kernel`] becomes a function of a [`unit`],
//! written in [`lanes`] and with its maths from the [`library`]. Cranelift makes that [`native`],
//! and [`threads`] call it on [`tiles`] of points.

mod bandwidth;
mod kernel;
mod lanes;
mod library;
mod native;
mod stencil;
mod threads;
mod tiles;
mod unit;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::host::{self, Block, Loan, Words};
use super::{
    Activity, Backend, Executable, Info, Journal, Label, Life, Memory, MemoryUse, Operation,
    Request, lock,
};
use crate::ir::Result;
use crate::plan::{Strategy, Target};
use stencil::{Processor, Stencil};
use threads::Threads;

/// Whether gridwind is built for a processor that it makes code for.
pub(crate) const IS_AVAILABLE: bool =
    cfg!(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_endian = "little"));

struct Cpu {
    info: Info,
    journal: Journal,
    /// The bytes of all storages.
    in_use: Arc<AtomicU64>,
    processor: Arc<Processor>,
    copy_bandwidth: OnceLock<Option<f64>>,
}

/// For one of so many `ranks` that are known to share this host. `None` on a processor for which
/// there is no code.
pub(crate) fn open(ranks: usize) -> Result<Option<Arc<dyn Backend>>> {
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
        row_bytes: u64::MAX,
        has_timestamps: None,
    };
    let (journal, in_use, stack, copy_bandwidth) = Default::default();
    let processor = Arc::new(Processor { isa, threads, stack });
    Ok(Some(Arc::new(Cpu { info, journal, in_use, processor, copy_bandwidth })))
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

impl Backend for Cpu {
    fn info(&self) -> &Info {
        &self.info
    }

    fn journal(&self) -> &Journal {
        &self.journal
    }

    fn allocate(self: Arc<Self>, bytes: u64, _: Life) -> Result<Box<dyn Memory>> {
        Ok(Words::hold(Block::zeros(bytes)?, self.in_use.clone()))
    }

    fn accept(&self, loan: Loan) -> Option<Box<dyn Memory>> {
        Some(Words::hold(Block::Lent(loan), self.in_use.clone()))
    }

    fn compile(self: Arc<Self>, operations: Vec<Operation>) -> Result<Vec<Arc<dyn Executable>>> {
        let prepare =
            |request: Request| {
                let name = request.stencil.ir.name.clone();
                let label = Label::new(Activity::Compile, &name, 0);
                Ok(Box::new(
                    self.journal.time(label, || Stencil::new(self.processor.clone(), request))?,
                ) as _)
            };
        operations
            .into_iter()
            .map(|operation| host::compile(self.clone(), operation, prepare))
            .collect()
    }

    fn usage(&self) -> MemoryUse {
        let (used, stack) =
            (self.in_use.load(Ordering::Relaxed), lock(&self.processor.stack).bytes());
        MemoryUse { used, reserved: used, slabs: 0, stack }
    }

    fn trim(&self) -> Result<()> {
        *lock(&self.processor.stack) = Block::default();
        Ok(())
    }

    fn copy_bandwidth(&self) -> Option<f64> {
        *self.copy_bandwidth.get_or_init(|| bandwidth::measure(&self.processor.threads).ok())
    }
}
