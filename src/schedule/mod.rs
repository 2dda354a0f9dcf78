//! From analysed steps to a [`Plan`]. [`plan`] lists the passes in order.

mod bind;
mod components;
mod cost;
mod dispatch;
mod draft;
mod free_space;
mod graph;
mod group;
mod kernel;
mod levels;
mod planner;
mod rename;
mod separate;
mod snapshot;
mod stack;
mod strategy;
mod traffic;

use std::ops::Range;

use crate::analysis::Body;
use crate::ir::{self, Order, Sources};
use crate::plan::*;
pub(crate) use bind::SPARE_BINDINGS;
use draft::Levels;
use planner::{Boxes, Planner};
pub(crate) use strategy::Strategy;

/// An optimisation that can be switched off. The result is the same without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// A temporary that starts afresh becomes a new one.
    Rename,
    /// Several statements share a kernel.
    Fuse,
    /// Reads at an offset recompute what they need, instead of cutting the kernel.
    Recompute,
    /// Each interval of a sweep gets a loop of its own.
    Peel,
    /// Neighbouring levels ride in registers.
    Window,
    /// Column temporaries live in private arrays, instead of on the stack.
    PrivateColumns,
    /// An invocation takes several points.
    Tile,
    /// Neighbouring points of a tile are loaded and stored together.
    Vector,
    /// One test skips all the regions along edges.
    Interior,
    /// Work that is needed only under a condition goes into a branch.
    Branch,
    /// Small kernels share a workgroup, instead of a dispatch each.
    Join,
}

impl Pass {
    pub const ALL: [(&str, Self); 11] = [
        ("rename", Self::Rename),
        ("fuse", Self::Fuse),
        ("recompute", Self::Recompute),
        ("peel", Self::Peel),
        ("window", Self::Window),
        ("private-columns", Self::PrivateColumns),
        ("tile", Self::Tile),
        ("vector", Self::Vector),
        ("interior", Self::Interior),
        ("branch", Self::Branch),
        ("join", Self::Join),
    ];
}

pub(crate) struct Request<'a> {
    pub stencil: &'a ir::Stencil,
    pub sources: &'a Sources,
    pub shape: &'a CallShape,
    pub target: Target,
    pub strategy: Strategy,
    pub disabled: &'a [Pass],
    pub fast_math: bool,
    pub loop_limit: u32,
}

impl Request<'_> {
    fn enabled(&self, pass: Pass) -> bool {
        !self.disabled.contains(&pass)
    }
}

/// A size that no plan can serve.
#[derive(Debug)]
pub(crate) enum TooLarge {
    /// There are more points than 32-bit indices reach.
    Domain,
    /// One J row of a field, with its halo, exceeds a binding.
    Row,
}

pub(crate) fn plan(mut body: Body, request: &Request) -> Result<Plan, TooLarge> {
    if request.enabled(Pass::Rename) {
        rename::run(&mut body);
    }
    separate::run(&mut body);

    let mut planner = Planner::new(&body, request);
    let phases = group::run(&body, request, &mut planner.fields, &mut planner.boxes);

    planner.bound_additions(&phases);

    let (mut kernels, mut traffic) = (Vec::new(), Vec::new());
    let mut rounds: Vec<(Range<usize>, Option<Levels>)> = Vec::new();
    for phase in phases {
        let first = kernels.len();
        if phase.sweep.is_some() {
            // On all levels but the first, any kernel may read what any other has written.
            phase.drafts.iter().for_each(|draft| planner.expect(draft));
        }
        for draft in &phase.drafts {
            kernels.extend(kernel::build(draft, &mut planner)?);
            traffic.resize_with(kernels.len(), || traffic::of(draft, &planner));
            planner.expect(draft);
        }
        match rounds.last_mut() {
            Some((earlier, None)) if phase.sweep.is_none() => earlier.end = kernels.len(),
            _ => rounds.push((first..kernels.len(), phase.sweep)),
        }
    }

    let Planner { mut buffers, faults, comments, .. } = planner;
    if buffers.iter().any(|buffer| buffer.layout.len() > i32::MAX as usize) {
        return Err(TooLarge::Domain);
    }
    let repeated = rounds.iter().filter(|round| round.1.is_some()).map(|round| round.0.clone());
    let mut stack = stack::assign(&mut buffers, &kernels, repeated, request.target.binding_bytes);
    let bindings = bind::run(&mut buffers, &kernels, &stack, request.shape, &request.target);

    let mut dispatcher =
        dispatch::Dispatcher { request, buffers: &buffers, kernels: &kernels, staged_bytes: 0 };
    let mut dispatches = Vec::new();
    let round = |(kernels, sweep): (Range<usize>, Option<Levels>)| {
        let (first, (order, levels)) = (dispatches.len(), sweep.unwrap_or((Order::Parallel, 0..1)));
        dispatches.extend(dispatcher.dispatches(kernels)?);
        Ok(Round {
            dispatches: first..dispatches.len(),
            levels,
            descending: order == Order::Backward,
        })
    };
    let rounds = rounds.into_iter().map(round).collect::<Result<_, _>>()?;
    stack.extend(Some(dispatcher.staged_bytes).filter(|&bytes| bytes > 0));

    Ok(Plan {
        name: request.stencil.name.clone(),
        target: request.target,
        fast_math: request.fast_math,
        parameters: parameters(&buffers, &kernels, request.stencil),
        buffers,
        bindings,
        kernels,
        traffic,
        dispatches,
        rounds,
        stack,
        faults,
        comments,
        loop_limit: request.loop_limit,
    })
}

/// Lays out the uniform block as WGSL does: each member at the next multiple of its size.
fn parameters(buffers: &[Buffer], kernels: &[Kernel], stencil: &ir::Stencil) -> Parameters {
    use std::collections::BTreeSet;
    let mut size = 4 * Header::NAMES.len();
    let mut allot = |bytes: usize| {
        size = size.next_multiple_of(bytes) + bytes;
        size - bytes
    };
    let used: BTreeSet<_> =
        kernels.iter().flat_map(|kernel| &kernel.uses).map(|used| used.buffer).collect();
    let bases = used
        .into_iter()
        .filter(|&id| buffers[id].home != Home::Private)
        .map(|id| (id, allot(4)))
        .collect();
    let values = kernels.iter().flat_map(|kernel| &kernel.code.values);
    let scalars: BTreeSet<_> = values
        .filter_map(
            |value| if let Instruction::Scalar(id) = value.instruction { Some(id) } else { None },
        )
        .collect();
    let slot = |id: usize| {
        let (name, dtype) = (stencil.scalars[id].name.clone(), stencil.scalars[id].dtype.widened());
        ScalarSlot { id, name, dtype, offset: allot(dtype.size()) }
    };
    let scalars = scalars.into_iter().map(slot).collect();
    Parameters { bases, scalars, size: size.next_multiple_of(16) }
}
