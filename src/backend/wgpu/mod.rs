//! Any GPU, through wgpu, of which this is the only user.
//!
//! All work goes through one [`Recorder`](recorder::Recorder), in program order. That order is also
//! what makes it safe to reuse memory: whatever uses a freed range next is queued behind its
//! earlier users.

mod adapter;
mod block;
mod context;
mod error;
mod expanse;
mod fault;
mod fork;
mod formula;
mod gpu;
mod group;
mod launch;
mod passthrough;
mod pipeline;
mod pipeline_cache;
mod pool;
mod probe;
mod receipts;
mod recorder;
mod routine;
mod stack;
mod staging;
mod stencil;
mod timer;

use std::sync::Arc;

use super::{Backend, Event, Executable, Info, Journal, Life, Memory, MemoryUse, Operation, lock};
use crate::ir::Result;
pub(crate) use adapter::{Choice, describe_all, filters};
pub(crate) use block::Block;
pub(crate) use error::driver as driver_error;
pub(crate) use gpu::Gpu;
pub(crate) use stencil::preview;

fn erased(executable: impl Executable + 'static) -> Arc<dyn Executable> {
    Arc::new(executable)
}

impl Backend for Gpu {
    fn info(&self) -> &Info {
        &self.info
    }

    fn journal(&self) -> &Journal {
        &self.journal
    }

    fn allocate(self: Arc<Self>, bytes: u64, life: Life) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Block::new(self, bytes, life)?))
    }

    fn compile(self: Arc<Self>, operations: Vec<Operation>) -> Result<Vec<Arc<dyn Executable>>> {
        self.context.check()?;
        let (mut requests, mut routines) = (Vec::new(), Vec::new());
        for operation in operations {
            routines.push(match operation {
                Operation::Stencil(request) => {
                    requests.push(*request);
                    None
                }
                Operation::Formula(formula) => Some(erased(formula::Kernel::new(&self, &formula)?)),
                Operation::Moves(moves) => Some(erased(routine::copy_boxes(&self, &moves)?)),
                Operation::Transfer(transfer) => Some(erased(routine::transfer(&self, transfer)?)),
                Operation::Reduction(reduction) => {
                    Some(erased(routine::reduce(&self, &reduction)?))
                }
            });
        }
        let mut stencils = stencil::compile(&self, requests)?.into_iter().map(erased);
        Ok(routines.into_iter().filter_map(|routine| routine.or_else(|| stencils.next())).collect())
    }

    fn batch(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _hold = self.hold()?;
        work()
    }

    fn flush(&self) -> Result<()> {
        self.recorder()?.flush(&self.context)
    }

    fn synchronize(&self) -> Result<()> {
        let (submission, checks) = self.recorder()?.submit_checked(&self.context)?;
        self.context.wait(submission)?;
        fault::report(&checks, &self.context, &self.faults)
    }

    fn usage(&self) -> MemoryUse {
        // A thread that is not in this process may hold the lock.
        if self.pool.is_inherited() {
            return MemoryUse::default();
        }
        let stack = self.recorder().map_or(0, |recorder| recorder.stack.bytes());
        let pool = lock(&self.pool);
        MemoryUse { used: pool.used(), reserved: pool.reserved(), slabs: pool.slabs(), stack }
    }

    fn trim(&self) -> Result<()> {
        let mut recorder = self.recorder()?;
        // Work that is submitted keeps a destroyed buffer's memory; work that is not would fail.
        let submission = recorder.submit(&self.context)?;
        recorder.stack.release();
        // Cached bind groups still refer to these, but their addresses never come up again.
        for slab in lock(&self.pool).trim() {
            slab.destroy();
        }
        self.context.wait(submission)?;
        recorder.uploads = <_>::default();
        lock(&self.context.downloads).clear();
        Ok(())
    }

    fn start_timer(&self) -> Result<()> {
        self.recorder()?.start_timer(&self.context)
    }

    fn stop_timer(&self) -> Result<Vec<Event>> {
        self.recorder()?.stop_timer(&self.context)
    }

    fn copy_bandwidth(&self) -> Option<f64> {
        // A device that has no room for the measurement still has a profile.
        self.measure_copy().ok().filter(|bandwidth| bandwidth.is_finite())
    }
}
