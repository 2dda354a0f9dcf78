//! Turns a draft into the code of one invocation.
//!
//! Each field at each horizontal offset is one of the [`columns`], so a recomputed temporary is
//! just another variable, and what remains is a program along K. It is executed symbolically, by
//! layers that each use only those after it: [`walk`] goes through the levels, [`steps`] evaluates
//! statements, [`registers`] keeps the current level and its neighbours in values, and [`memory`]
//! loads and stores whatever those do not hold.
//!
//! Assumes that the invocations of the draft are independent, and that the planner knows which
//! buffers earlier kernels have filled. Guarantees that an invocation stores only to its own tile,
//! and only where the stencil writes. Loads have no such guard: those whose values go unused may
//! lie outside their buffers.

mod area;
mod builder;
mod columns;
mod edges;
mod grid;
mod memory;
mod registers;
mod scratch;
mod shape;
mod steps;
mod sweeps;
mod visits;
mod walk;

use super::draft::Draft;
use super::planner::Planner;
use super::request::TooLarge;
use super::traffic;
use crate::plan::{Home, Kernel, Pass, Patch, Use};
use builder::Builder;
use shape::Shape;

/// `None` if the kernel has no effect.
pub(super) fn build(draft: &Draft, planner: &mut Planner) -> Result<Option<Kernel>, TooLarge> {
    draft.outputs.iter().for_each(|&field| planner.reserve(field));
    let sweeps = sweeps::fuse(&draft.units, &planner.fields);
    let Some(shape) = Shape::choose(draft, &sweeps, planner) else { return Ok(None) };
    let patches = shape.grid.patches().ok_or(TooLarge)?;
    let generate = |planner: &mut Planner, private| {
        let mut builder = Builder::new(draft, &shape, &patches, private, planner);
        walk::run(&mut builder, draft, shape.walk, &sweeps);
        finish(builder, draft, &shape, patches.clone())
    };

    // Whether scratch columns fit private arrays is known only once the dead ones are gone.
    let shared_buffers = planner.buffers.len();
    let kernel = generate(planner, planner.request.options.enables(Pass::PrivateColumns));
    let used = kernel.uses.iter().map(|used| &planner.buffers[used.buffer]);
    let private = used.filter(|buffer| buffer.home == Home::Private);
    if private.map(|buffer| buffer.bytes()).sum::<u64>() <= planner.request.strategy.private_bytes {
        return Ok(Some(kernel));
    }
    planner.buffers.truncate(shared_buffers);
    Ok(Some(generate(planner, false)))
}

/// Drops what is dead, and puts the rest in order.
fn finish(builder: Builder, draft: &Draft, shape: &Shape, patches: Vec<Patch>) -> Kernel {
    let Builder { planner, mut graph, mut ledger, interior, can_fault, .. } = builder;
    let liveness = graph.liveness(|buffer| ledger.is_scratch(buffer));
    let mut used = liveness.loaded.union(&liveness.stored).copied().collect();
    graph.redirect(&ledger.share_scratch(&mut used, &planner.buffers));
    let describe = |buffer| Use {
        buffer,
        reach: ledger.reach(buffer),
        writes: ledger.is_scratch(buffer) || liveness.stored.contains(&buffer),
    };
    Kernel {
        title: shape.title(),
        cut: draft.cut.clone(),
        patches,
        interior,
        uses: used.into_iter().map(describe).collect(),
        code: graph.place(&liveness, planner.request.options.enables(Pass::Branch)),
        can_fault,
        traffic: traffic::of(draft, planner),
    }
}
