//! From analysed steps to a [`Plan`]. [`plan`] lists the passes in order.

mod components;
mod cost;
mod draft;
mod formula;
mod free_space;
mod graph;
mod group;
mod kernel;
mod levels;
mod planner;
mod pressure;
mod rename;
mod request;
mod separate;
mod snapshot;
mod stack;
mod traffic;

use crate::analysis::Body;
use crate::ir::Order;
use crate::plan::{Kernel, Pass, Plan, Round};
pub(crate) use cost::Costs;
use draft::Phase;
pub(crate) use formula::{Pace, plan as plan_formula};
use planner::Planner;
pub(crate) use request::{Request, TooLarge};

pub(crate) fn plan(mut body: Body, request: &Request) -> Result<Plan, TooLarge> {
    if request.options.enables(Pass::Rename) {
        rename::run(&mut body);
        body.validate_after("renaming");
    }
    separate::run(&mut body);
    body.validate_after("separating");

    let mut planner = Planner::new(&body, request);
    let phases = group::run(&body, request, &mut planner.fields, &mut planner.boxes);
    planner.bound_additions(&phases);

    let (kernels, rounds) = build(phases, &mut planner)?;
    let Planner { mut buffers, faults, comments, .. } = planner;
    if buffers.iter().any(|buffer| buffer.layout.len > i32::MAX as usize) {
        return Err(TooLarge);
    }
    let stack = stack::assign(&mut buffers, &kernels, &rounds, request.target.binding_bytes);

    let &Request { stencil, options, target, strategy, .. } = request;
    let (name, scalars) = (stencil.name.clone(), stencil.scalars.clone());
    let plan = Plan {
        name,
        domain: Some(request.shape.domain),
        options,
        target,
        strategy,
        scalars,
        buffers,
        kernels,
        rounds,
        stack,
        faults,
        comments,
    };
    plan.validate_after("scheduling");
    Ok(plan)
}

/// Gives each draft its code. Phases that run once share a round.
fn build(phases: Vec<Phase>, planner: &mut Planner) -> Result<(Vec<Kernel>, Vec<Round>), TooLarge> {
    let (mut kernels, mut rounds) = (Vec::new(), Vec::<Round>::new());
    for Phase { drafts, sweep } in phases {
        let first = kernels.len();
        if sweep.is_some() {
            // On all levels but the first, any kernel may read what any other has written.
            drafts.iter().for_each(|draft| planner.expect(draft));
        }
        for draft in &drafts {
            kernels.extend(kernel::build(draft, planner)?);
            planner.expect(draft);
        }
        let (order, levels) = sweep.unwrap_or((Order::Parallel, 0..1));
        let round = Round { kernels: first..kernels.len(), order, levels };
        match rounds.last_mut() {
            Some(last) if !last.is_repeated() && !round.is_repeated() => {
                last.kernels.end = kernels.len();
            }
            _ => rounds.push(round),
        }
    }
    Ok((kernels, rounds))
}
