//! Compiles stencils.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Gpu;
use super::pipeline::{Compiled, Module};
use crate::backend::{Activity, Label, Request, Schedule, fault, lock};
use crate::ir::{Diagnostic, ErrorKind, Result};
use crate::plan::Target;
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
    let too_large = |cause: &str| {
        let (name, domain) = (&stencil.name, shape.domain);
        let message = format!("`{name}` cannot run on the domain {domain:?}: {cause}");
        checked.error(ErrorKind::TooLarge, Diagnostic::unplaced(message))
    };
    let request = schedule::Request { stencil, sources, shape: &shape, options, target, strategy };
    let plan = schedule::plan(body, &request)
        .map_err(|_| too_large("a field or a kernel has more points than 32-bit indices reach"))?;
    let shader = Shader::new(plan, &slabs).map_err(|_| {
        too_large(&format!(
            "one J row of a field, with the rows that it reads, exceeds the largest binding of {} \
             bytes",
            target.binding_bytes
        ))
    })?;
    let cuts = shader.plan.kernels.iter().filter_map(|kernel| kernel.cut.as_ref());
    let schedule = Schedule {
        dispatches: shader.dispatches_per_call(),
        cuts: cuts.map(|(span, reason)| format!("{}: {reason}", sources.place(*span))).collect(),
        stack_bytes: shader.stack.iter().sum(),
        wgsl: wgsl::write(&[&shader]),
        floats: options.floats,
    };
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
        if plan.kernels.iter().any(|kernel| plan.emulates_f64(kernel)) {
            tell_of_emulation(gpu);
        }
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
        let names = match count {
            1 => vec![name.clone()],
            _ => (1..=count).map(|n| format!("{name} {n}/{count}")).collect(),
        };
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

fn tell_of_emulation(gpu: &Gpu) {
    if !gpu.has_emulated.swap(true, Ordering::Relaxed) {
        log::warn!(
            "{} has no native float64, so it is emulated: the accuracy is the same, \
             but stencils are slow to compile and to run; avoid it with float32 fields and \
             `--literal-precision 32`, or with `--precision single`",
            gpu.info.name
        );
    }
}
