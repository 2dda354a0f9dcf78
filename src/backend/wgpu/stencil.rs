//! Compiles stencils.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use rustc_hash::FxBuildHasher;

use super::Gpu;
use super::pipeline::{Compiled, Module};
use crate::backend::{Activity, Label, Request, Schedule, fault, lock};
use crate::ir::Result;
use crate::plan::{Plan, Target};
use crate::schedule;
use crate::shader::{Shader, wgsl};

/// A stencil that is compiled for one shape of call.
pub(super) struct Stencil {
    pub gpu: Arc<Gpu>,
    pub shader: Shader,
    pub schedule: Schedule,
    pub pipelines: Arc<Compiled>,
    pub first_fault: u32,
    /// Of each dispatch, in a profile.
    pub names: Vec<String>,
}

/// How `request` would run on `target`.
pub(crate) fn preview(request: Request, target: Target) -> Result<Schedule> {
    lower(request, target).map(|(_, schedule)| schedule)
}

fn lower(request: Request, target: Target) -> Result<(Shader, Schedule)> {
    let Request { stencil: checked, options, strategy, body, shape, slabs } = request;
    let (stencil, sources) = (&checked.ir, &checked.sources);
    let too_large = |cause: &str| fault::too_large(&checked, &shape, cause);
    let request = schedule::Request { stencil, sources, shape: &shape, options, target, strategy };
    let plan = schedule::plan(body, &request).map_err(|cause| too_large(&cause.to_string()))?;
    let shader = Shader::new(plan, &slabs).map_err(|_| {
        too_large(&format!(
            "one J row of a field, with the rows that it reads, exceeds the largest binding of {} \
             bytes",
            target.binding_bytes
        ))
    })?;
    let (wgsl, stack_bytes) = (wgsl::write(&[&shader]), shader.stack.iter().sum());
    let outline = Schedule::new(&shader.plan, sources, shader.dispatches_per_call(), stack_bytes);
    let schedule = Schedule { fingerprint: FxBuildHasher.hash_one(&wgsl), wgsl, ..outline };
    Ok((shader, schedule))
}

/// As one module, so that the library in it is parsed once.
pub(super) fn compile(gpu: &Arc<Gpu>, requests: Vec<Request>) -> Result<Vec<Stencil>> {
    let mut lowered = Vec::new();
    for request in requests {
        let checked = request.stencil.clone();
        let label = Label::new(Activity::Compile, &checked.ir.name, 0);
        let (shader, schedule) = gpu.journal.time(label, || lower(request, gpu.target))?;
        let plan = &shader.plan;
        tell_of_emulation(gpu, plan);
        let explain = |&fault| fault::explain(fault, &checked, plan.options);
        let errors: Vec<_> = plan.faults.iter().map(explain).collect();
        let first_fault = lock(&gpu.faults).register(&errors);
        lowered.push((shader, schedule, first_fault));
    }
    let text = match &lowered[..] {
        [] => return Ok(Vec::new()),
        [(_, only, _)] => only.wgsl.clone(),
        all => wgsl::write(&Vec::from_iter(all.iter().map(|(shader, ..)| shader))),
    };

    let (module, mut stencils, mut first) = (Module::new(&text), Vec::new(), 0);
    for (shader, schedule, first_fault) in lowered {
        let (name, count) = (&shader.plan.name, shader.dispatches.len());
        let device = (&gpu.context, &gpu.journal);
        let pipelines =
            gpu.pipelines.of_stencil(device, (&shader, &schedule.wgsl), (&module, first))?;
        let names = (0..count).map(|index| Label::name_of_part(name, index, count)).collect();
        // Now, so that binding one of them does not outdate the bind groups of another.
        gpu.recorder()?.reserve_stack(&gpu.context, &shader.stack)?;
        stencils.push(Stencil {
            gpu: gpu.clone(),
            shader,
            schedule,
            pipelines,
            first_fault,
            names,
        });
        first += count;
    }
    Ok(stencils)
}

pub(super) fn tell_of_emulation(gpu: &Gpu, plan: &Plan) {
    let emulates = plan.kernels.iter().any(|kernel| plan.emulates_f64(kernel));
    if emulates && !gpu.has_emulated.swap(true, Ordering::Relaxed) {
        log::warn!(
            "{} has no native float64, so it is emulated: the accuracy is the same, \
             but stencils are slow to compile and to run; avoid it with float32 fields and \
             `--literal-precision 32`, or with `--precision single`",
            gpu.info.name
        );
    }
}
