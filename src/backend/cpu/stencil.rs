//! Compiles stencils, and runs them.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use cranelift_codegen::isa::OwnedTargetIsa;
use index_vec::IndexVec;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::kernel::{self, Entry};
use super::native::{Frame, Native};
use super::threads::Threads;
use super::tiles::Tiles;
use super::unit::Unit;
use crate::backend::host::{self, Block, Locked};
use crate::backend::shelf::Shelf;
use crate::backend::{Journal, Label, Request, Schedule, Slot, Slots, fault, lock};
use crate::ir::{BoxSet, Cuboid, Error, Result, Scalar};
use crate::plan::{Buffer, Buffers, FaultId, Home, Plan, Round, Target};
use crate::schedule;

/// What the stencils of a device share.
pub(super) struct Processor {
    pub isa: OwnedTargetIsa,
    pub shelf: Option<Shelf>,
    pub threads: Threads,
    /// The temporaries that outlive a kernel. It is locked after the fields.
    pub stack: Mutex<Block>,
}

impl Processor {
    pub fn compile(&self, unit: Unit, plan: &Plan) -> Result<Native> {
        Native::new(self.isa.clone(), self.shelf.as_ref(), unit.functions, plan)
    }
}

/// A stencil that is compiled for one shape of call.
pub(super) struct Stencil {
    processor: Arc<Processor>,
    native: Native,
    rounds: Vec<Round>,
    kernels: Vec<Kernel>,
    buffers: Buffers,
    /// The fields that have memory of their own, in rising order.
    given: Vec<Slot>,
    faults: IndexVec<FaultId, Error>,
    schedule: Schedule,
}

struct Kernel {
    /// Each with the points that it is for.
    entries: Vec<(Entry, BoxSet)>,
    tiles: Tiles,
    /// In a profile.
    name: String,
    /// Over all levels of its round.
    traffic: u64,
}

/// The plan of `request`, and what the user is told of it.
pub(super) fn plan(request: Request) -> Result<(Plan, Schedule)> {
    let Request { stencil: checked, options, strategy, body, shape, .. } = request;
    let (stencil, sources, target) = (&checked.ir, &checked.sources, Target::PROCESSOR);
    let request = schedule::Request { stencil, sources, shape: &shape, options, target, strategy };
    let plan = schedule::plan(body, &request)
        .map_err(|cause| fault::too_large(&checked, &shape, &cause.to_string()))?;
    let passes = |round: &Round| round.kernels.len() * round.levels.clone().count();
    let dispatches = plan.rounds.iter().map(passes).sum();
    let schedule = Schedule::new(&plan, sources, dispatches, plan.stack.iter().sum());
    Ok((plan, schedule))
}

/// Adds the functions of each kernel to `unit`.
pub(super) fn generate(unit: &mut Unit, plan: &Plan) -> Vec<Vec<(Entry, BoxSet)>> {
    let kernels =
        plan.rounds.iter().flat_map(|round| round.kernels.clone().map(move |at| (round, at)));
    kernels.map(|(round, at)| kernel::generate(unit, plan, round, &plan.kernels[at])).collect()
}

impl Stencil {
    pub fn new(processor: Arc<Processor>, request: Request) -> Result<Self> {
        let (checked, given) = (request.stencil.clone(), request.shape.given().collect());
        let (plan, mut schedule) = plan(request)?;
        let mut unit = Unit::new(&*processor.isa);
        let entries = generate(&mut unit, &plan);
        let native = processor.compile(unit, &plan)?;

        let kernel = |(index, (planned, entries))| Kernel {
            entries,
            tiles: Tiles::new(&plan, planned, processor.threads.count),
            name: Label::name_of_part(&plan.name, index, plan.kernels.len()),
            traffic: planned.traffic,
        };
        let kernels: Vec<_> = plan.kernels.iter().zip(entries).enumerate().map(kernel).collect();
        let boxes: Vec<_> = kernels.iter().map(|kernel| &kernel.tiles.boxes).collect();
        schedule.fingerprint = FxBuildHasher.hash_one((native.fingerprint, boxes));
        let faults =
            plan.faults.iter().map(|&it| fault::explain(it, &checked, plan.options)).collect();
        let Plan { rounds, mut buffers, kernels: planned, .. } = plan;
        // One that is dead has been given no place on the stack.
        let used: FxHashSet<_> =
            planned.iter().flat_map(|it| &it.uses).map(|it| it.buffer).collect();
        for id in buffers.indices().filter(|id| !used.contains(id)) {
            buffers[id].home = Home::Private;
        }
        Ok(Self { processor, native, rounds, kernels, buffers, given, faults, schedule })
    }

    fn run_tile(&self, kernel: &Kernel, frame: &Frame, tile: Cuboid, level: i64) -> Result<()> {
        for (entry, boxes) in &kernel.entries {
            let parts = boxes.iter().map(|points| points.intersection(tile));
            for part in parts.filter(|part| !part.is_empty()) {
                let outcome = self.native.run(entry, frame, (part, level))?;
                outcome.map_err(|fault| self.faults[fault].clone())?;
            }
        }
        Ok(())
    }
}

impl host::Stencil for Stencil {
    fn schedule(&self) -> Option<&Schedule> {
        Some(&self.schedule)
    }

    fn run(&self, slots: Slots, scalars: &[Scalar], journal: &Journal) -> Result<()> {
        let mut locked = Locked::new(slots, self.given.iter().copied());
        let span = locked.spans();
        let mut stack = (self.schedule.stack_bytes > 0).then(|| lock(&self.processor.stack));
        stack.iter_mut().try_for_each(|stack| stack.reserve(self.schedule.stack_bytes))?;
        let stack = stack.as_mut().map(|stack| stack.span()).unwrap_or_default();

        let place = |buffer: &Buffer| match buffer.home {
            Home::Argument(field) => Some((span(field), 0)),
            Home::Stack { offset, .. } => Some((stack.clone(), offset)),
            Home::Private | Home::Workgroup => None,
        };
        let frame = Frame::new(&self.buffers, place, scalars);
        for round in &self.rounds {
            for level in round.levels() {
                for kernel @ Kernel { tiles, name, traffic, .. } in
                    &self.kernels[round.kernels.clone()]
                {
                    let task = |at: usize| self.run_tile(kernel, &frame, tiles.boxes[at], level);
                    let run =
                        || self.processor.threads.run(tiles.boxes.len(), tiles.threads, &task);
                    journal.time(
                        Label::kernel(name, traffic / round.levels.clone().count() as u64),
                        run,
                    )?;
                }
            }
        }
        Ok(())
    }
}
