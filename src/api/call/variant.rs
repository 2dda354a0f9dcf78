//! The code for one shape of call on one device.

use std::hash::BuildHasher;
use std::sync::Arc;

use super::super::stencil::Compiled;
use super::super::storage::Memory;
use super::resolve::{Placed, Resolved};
use super::winners::Entry;
use crate::analysis::{Alias, Body};
use crate::gpu::{self, Activity, FaultReport, Gpu, Label, lock};
use crate::ir::{Diagnostic, FieldId, I, J, K, Span};
use crate::plan::{ArgumentShape, CallShape, Fault, Plan};
use crate::schedule::{SPARE_BINDINGS, Strategy};
use crate::{Device, Result, Schedule, Storage, reference, wgsl};

/// What tells the variants of a stencil apart.
#[derive(PartialEq)]
pub(super) struct Key {
    device: Device,
    pub shape: CallShape,
    pub aliases: Vec<Alias>,
}

pub(in crate::api) struct Variant {
    pub(super) key: Key,
    pub(super) code: Code,
    pub(super) traffic: u64,
}

pub(super) enum Code {
    Gpu(Arc<Gpu>, Box<gpu::Executable>, Schedule),
    Reference(reference::Executable),
}

/// Parameters that are given one storage become one field: the one that is written, if any is.
pub(super) fn aliases<'a>(
    compiled: &Compiled,
    resolved: &Resolved,
    storage: &dyn Fn(FieldId) -> &'a Storage,
) -> Result<Vec<Alias>> {
    let written = &compiled.summary.written;
    let mut used: Vec<_> = resolved.used().map(|(id, placed)| (id, placed.origin)).collect();
    used.sort_by_key(|&(id, _)| (storage(id).address(), !written[id]));
    let mut aliases = Vec::new();
    for group in used.chunk_by(|a, b| storage(a.0).address() == storage(b.0).address()) {
        let (same_as, base) = group[0];
        for &(field, origin) in &group[1..] {
            if written[field] && origin != base {
                let [first, second] = [same_as, field].map(|id| &compiled.ir.fields[id]);
                let message = format!(
                    "`{}` and `{}` are the same storage and are both written, \
                     but their origins differ",
                    first.name, second.name
                );
                let error = Diagnostic::error(second.span, message);
                return Err(compiled.refuse(error.note("a point can write only its own column")));
            }
            let shift = [I, J, K].map(|axis| (origin[axis] - base[axis]) as i32);
            aliases.push(Alias { field, same_as, shift });
        }
    }
    aliases.sort_by_key(|alias| alias.field);
    Ok(aliases)
}

impl Compiled {
    pub(super) fn endless_loop(&self, span: Span) -> Diagnostic {
        if let Some(stuck) = self.stuck_loop(span) {
            return stuck;
        }
        let passes = self.loop_limit;
        let message = format!("this loop has not ended after {passes} passes at some point");
        Diagnostic::error(span, message)
            .note("if it really needs more, raise the limit with `--loop-limit`")
    }

    /// The likely cause, if the loop at `span` tests an argument and runs in the halo.
    fn stuck_loop(&self, span: Span) -> Option<Diagnostic> {
        let stuck = self.summary.stuck_loops.iter().find(|stuck| stuck.span == span)?;
        let name = &self.ir.fields[stuck.argument].name;
        let message = format!(
            "this loop tests `{name}`, and cannot end in the halo, where an argument is never written"
        );
        let error = Diagnostic::error(span, message)
            .note("it runs there because a temporary that it writes is read at an offset")
            .note(format!("copy `{name}` to a temporary, loop on that, and store it afterwards"));
        Some(error)
    }

    fn fault_report(&self, fault: Fault) -> FaultReport {
        let diagnostic = match fault {
            Fault::Endless(span) => self.endless_loop(span),
            Fault::CutShort(span) if let Some(stuck) = self.stuck_loop(span) => stuck,
            Fault::CutShort(span) => {
                Diagnostic::error(span, "the driver ended this loop early, or it never ends").note(
                    "Mesa's software drivers before version 25 stop after 65,535 passes in all; \
                     use a later one, or the reference backend",
                )
            }
        };
        FaultReport {
            endless: matches!(fault, Fault::Endless(_)),
            message: diagnostic.render(&self.sources),
        }
    }
}

impl Key {
    pub fn new<'a>(
        compiled: &Compiled,
        resolved: &Resolved,
        storage: &dyn Fn(FieldId) -> &'a Storage,
    ) -> Result<Self> {
        Ok(Self::with_aliases(resolved, storage, aliases(compiled, resolved, storage)?))
    }

    pub fn with_aliases<'a>(
        resolved: &Resolved,
        storage: &dyn Fn(FieldId) -> &'a Storage,
        aliases: Vec<Alias>,
    ) -> Self {
        let device = &resolved.device;
        // The slab of a storage matters only if bindings are short. Only then is it in the key.
        let wanted = resolved.used().count() - aliases.len() + SPARE_BINDINGS;
        let short = device.0.as_ref().is_some_and(|gpu| wanted > gpu.target.storage_bindings);
        let mut slabs = rustc_hash::FxHashMap::default();
        let argument = |(id, placed): (FieldId, &Option<Placed>)| {
            let placed =
                placed.as_ref().filter(|_| aliases.iter().all(|alias| alias.field != id))?;
            let slab = match storage(id).memory() {
                Memory::Gpu(block) if short => block.shareable_slab(),
                _ => None,
            };
            let next = slabs.len();
            Some(ArgumentShape {
                layout: placed.spec.layout,
                origin: placed.origin,
                slab: slab.map(|slab| *slabs.entry(slab).or_insert(next)),
            })
        };
        let shape = CallShape {
            domain: resolved.domain,
            arguments: resolved.fields.iter().enumerate().map(argument).collect(),
        };
        Self { device: device.clone(), shape, aliases }
    }

    fn hash(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one((self.device.id(), &self.shape, &self.aliases))
    }
}

impl Variant {
    /// The variant for these storages, compiled unless the stencil still has it.
    pub(super) fn get<'a>(
        compiled: &Compiled,
        resolved: &Resolved,
        storage: &dyn Fn(FieldId) -> &'a Storage,
    ) -> Result<Arc<Self>> {
        let mut batch = Batch::default();
        batch.add(compiled, resolved, storage)?;
        Ok(batch.compile()?.remove(0))
    }

    /// Makes this the variant that later calls of its shape take.
    pub(super) fn remember(self: Arc<Self>, compiled: &Compiled) -> Arc<Self> {
        lock(&compiled.variants).insert(self.key.hash(), self).clone()
    }

    pub(super) fn wgsl(&self) -> Option<&str> {
        match &self.code {
            Code::Gpu(_, _, schedule) => Some(&schedule.wgsl),
            Code::Reference(_) => None,
        }
    }

    /// The origin of `field`, unless it is unused or an alias.
    pub(super) fn origin(&self, field: FieldId) -> Option<[i64; 3]> {
        self.key.shape.arguments[field].map(|argument| argument.origin)
    }
}

/// Variants for one device. Those that are new are compiled as one shader module.
#[derive(Default)]
pub(super) struct Batch<'s> {
    ready: Vec<Arc<Variant>>,
    planned: Vec<Planned<'s>>,
    /// For the reference device, which needs no compiling.
    unplanned: Vec<(&'s Compiled, Variant)>,
}

struct Planned<'s> {
    compiled: &'s Compiled,
    key: Key,
    gpu: Arc<Gpu>,
    plan: Plan,
    schedule: Schedule,
    traffic: u64,
}

impl<'s> Batch<'s> {
    pub fn add<'a>(
        &mut self,
        compiled: &'s Compiled,
        resolved: &Resolved,
        storage: &dyn Fn(FieldId) -> &'a Storage,
    ) -> Result<()> {
        let key = Key::new(compiled, resolved, storage)?;
        if let Some(known) = lock(&compiled.variants).get(key.hash(), |known| known.key == key) {
            self.ready.push(known.clone());
            return Ok(());
        }
        let is_same = |other: &Planned| std::ptr::eq(other.compiled, compiled) && other.key == key;
        if self.planned.iter().any(is_same) {
            return Ok(());
        }
        let label = Label::new(Activity::Compile, &compiled.ir.name, 0);
        resolved.device.journal().time(label, || self.plan(compiled, key, None))
    }

    /// One variant with a given strategy, which its stencil does not remember.
    pub fn only(compiled: &'s Compiled, key: Key, strategy: Strategy) -> Result<Arc<Variant>> {
        let mut batch = Self::default();
        batch.plan(compiled, key, Some(strategy))?;
        Ok(batch.compile_with(|variant, _| variant)?.remove(0))
    }

    /// One variant for some steps of a stencil, which does not remember it.
    #[cfg(feature = "mpi")]
    pub fn of_body(compiled: &'s Compiled, key: Key, body: Body) -> Result<Arc<Variant>> {
        let strategy = key.device.0.as_ref().map(|gpu| {
            let candidates = Strategy::candidates(&gpu.target);
            candidates[compiled.strategy.unwrap_or(0) % candidates.len()]
        });
        let mut batch = Self::default();
        batch.plan_body(compiled, key, body, strategy)?;
        Ok(batch.compile_with(|variant, _| variant)?.remove(0))
    }

    fn plan(&mut self, compiled: &'s Compiled, key: Key, strategy: Option<Strategy>) -> Result<()> {
        let body = compiled.analyse(key.shape.domain, &key.aliases)?;
        self.plan_body(compiled, key, body, strategy)
    }

    fn plan_body(
        &mut self,
        compiled: &'s Compiled,
        key: Key,
        body: Body,
        strategy: Option<Strategy>,
    ) -> Result<()> {
        let Key { device, shape, .. } = &key;
        let traffic = body.least_traffic();
        let Some(gpu) = device.0.clone() else {
            let code = Code::Reference(reference::Executable::new(body, compiled.loop_limit));
            self.unplanned.push((compiled, Variant { key, code, traffic }));
            return Ok(());
        };
        let strategy = strategy.unwrap_or_else(|| {
            let candidates = Strategy::candidates(&gpu.target);
            let tuned = || Entry::new(compiled, &key, &gpu).read(&candidates);
            candidates[compiled.strategy.or_else(tuned).unwrap_or(0) % candidates.len()]
        });
        let (plan, schedule) = compiled.plan(body, shape, gpu.target, strategy)?;
        if plan.emulates_f64() && gpu.is_first_emulation() {
            log::warn!(
                "{device} has no native float64, so it is emulated: the accuracy is the same, \
                 but stencils compile slowly and take about 4 to 15 times as long, as measured \
                 on a software driver; avoid it with float32 fields and \
                 `--literal-precision 32`, or with `--precision single`"
            );
        }
        self.planned.push(Planned { compiled, key, gpu, plan, schedule, traffic });
        Ok(())
    }

    /// All the variants, in no particular order. Their stencils remember them.
    pub fn compile(self) -> Result<Vec<Arc<Variant>>> {
        self.compile_with(Variant::remember)
    }

    fn compile_with(
        self,
        finish: impl Fn(Arc<Variant>, &Compiled) -> Arc<Variant>,
    ) -> Result<Vec<Arc<Variant>>> {
        let Self { mut ready, planned, unplanned } = self;
        for (compiled, variant) in unplanned {
            ready.push(finish(Arc::new(variant), compiled));
        }
        let text = match &planned[..] {
            [] => return Ok(ready),
            [only] => only.schedule.wgsl.clone(),
            all => wgsl::write_together(&Vec::from_iter(all.iter().map(|each| &each.plan))),
        };
        let (module, mut next_dispatch) = (gpu::Module::new(&text), 0);
        for Planned { compiled, key, gpu, plan, schedule, traffic } in planned {
            let first_dispatch = next_dispatch;
            next_dispatch += plan.dispatches.len();
            let entry_point = |dispatch| wgsl::entry_point(first_dispatch + dispatch);
            let faults = plan.faults.iter().map(|&fault| compiled.fault_report(fault)).collect();
            let executable = gpu.compile(plan, &schedule.wgsl, &module, entry_point, faults)?;
            let code = Code::Gpu(gpu, Box::new(executable), schedule);
            ready.push(finish(Arc::new(Variant { key, code, traffic }), compiled));
        }
        Ok(ready)
    }
}
