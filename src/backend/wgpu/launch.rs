//! Binds a stencil to blocks of memory, and records calls of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Block;
use super::context::Context;
use super::fault::WORD_BYTES;
use super::fork::Unforked;
use super::pipeline::entry;
use super::recorder::Recorder;
use super::stack::Stack;
use super::stencil::Stencil;
use crate::backend::{Bound, Executable, Label, Schedule, Slots, Tail};
use crate::ir::{Result, Scalar};
use crate::plan::{ALIGNMENT, BufferId, Home};
use crate::shader::{
    Band, FAULT_BINDING, FIRST_FIELD_BINDING, Header, PARAMETERS_BINDING, Shader, Window,
};

/// The launches of each dispatch, for one set of arguments.
struct Launches {
    stencil: Arc<Stencil>,
    by_dispatch: Unforked<Vec<Vec<Launch>>>,
    stack_generation: u64,
}

/// Everything that one band of one dispatch needs, but the scalars.
struct Launch {
    bind_group: wgpu::BindGroup,
    block: Vec<u8>,
    workgroups: [u32; 2],
    /// Its share of the least traffic of the dispatch.
    traffic: u64,
    before: Vec<Transfer>,
    after: Vec<Transfer>,
}

/// A byte of a buffer.
type Address = (wgpu::Buffer, u64);

struct Transfer {
    from: Address,
    to: Address,
    bytes: u64,
}

/// Where the windows of one band are.
#[derive(Default)]
struct Placement {
    /// For each binding, the bytes that it must span.
    spans: BTreeMap<usize, (wgpu::Buffer, Range<u64>)>,
    /// For each buffer, the byte at which its element 0 is or would be.
    starts: BTreeMap<BufferId, i64>,
    before: Vec<Transfer>,
    after: Vec<Transfer>,
}

impl Placement {
    fn new(shader: &Shader, windows: &[Window], stack: &Stack, slots: Slots) -> Self {
        let mut placement = Self::default();
        for window in windows {
            let (memory, start) = match shader.plan.buffers[window.buffer].home {
                Home::Argument(field) => {
                    let Tail { memory, start } = slots(field);
                    let block = Block::of(memory);
                    (&block.buffer, block.offset() + start)
                }
                Home::Stack { segment, offset } => (stack.segment(segment), offset),
                Home::Private => continue,
            };
            let mut address = (memory.clone(), start + window.bytes.start);
            if let Some(staging) = &window.staging {
                let copy = (stack.segment(staging.segment).clone(), staging.offset);
                placement.stage(address, &copy, window, staging.written);
                address = copy;
            }
            placement.add(shader.bindings.seats[&window.buffer].binding, address, window);
        }
        placement
    }

    fn stage(&mut self, home: Address, copy: &Address, window: &Window, is_written: bool) {
        let bytes = window.bytes.end - window.bytes.start;
        if is_written {
            self.after.push(Transfer { from: copy.clone(), to: home.clone(), bytes });
        }
        self.before.push(Transfer { from: home, to: copy.clone(), bytes });
    }

    fn add(&mut self, binding: usize, (memory, first): Address, window: &Window) {
        let start = first / ALIGNMENT * ALIGNMENT;
        let end = first + (window.bytes.end - window.bytes.start);
        let (_, span) = self.spans.entry(binding).or_insert((memory, start..end));
        *span = span.start.min(start)..span.end.max(end);
        self.starts.insert(window.buffer, first as i64 - window.bytes.start as i64);
    }

    /// The element of its binding at which the buffer `id` has the domain's first point.
    fn base(&self, shader: &Shader, id: BufferId) -> Option<i64> {
        let (start, buffer) = (self.starts.get(&id)?, &shader.plan.buffers[id]);
        let (_, span) = &self.spans[&shader.bindings.seats[&id].binding];
        let elements = (start - span.start as i64) / buffer.dtype.size() as i64;
        Some(elements + buffer.layout.offset(buffer.origin))
    }

    fn entries<'a>(&'a self, shader: &'a Shader) -> impl Iterator<Item = wgpu::BindGroupEntry<'a>> {
        self.spans.iter().map(|(&binding, (buffer, span))| {
            // A window is empty if only a branch that no point takes reads it. A binding cannot be.
            let element = shader.bindings.list[binding].element_bytes() as u64;
            let start = span.start.min(buffer.size() - ALIGNMENT);
            let end = span.end.max(start + 1).next_multiple_of(element);
            entry(FIRST_FIELD_BINDING + binding as u32, buffer, start..end)
        })
    }
}

impl Executable for Stencil {
    fn schedule(&self) -> Option<&Schedule> {
        Some(&self.schedule)
    }

    fn bind(self: Arc<Self>, slots: Slots) -> Result<Box<dyn Bound>> {
        let (by_dispatch, stack_generation) = self.launches(&mut *self.gpu.recorder()?, slots)?;
        Ok(Box::new(Launches { stencil: self, by_dispatch, stack_generation }))
    }
}

impl Stencil {
    /// By dispatch, with the generation of the stack that they are bound to.
    fn launches(
        &self,
        recorder: &mut Recorder,
        slots: Slots,
    ) -> Result<(Unforked<Vec<Vec<Launch>>>, u64)> {
        let (context, dispatches) = (&self.gpu.context, &self.shader.dispatches);
        recorder.reserve_stack(context, &self.shader.stack)?;
        let launches = |index: usize| {
            let launch = |band| self.launch(recorder, index, band, slots);
            dispatches[index].bands.iter().map(launch).collect()
        };
        let all = context.guarded(0, || (0..dispatches.len()).map(launches).collect())?;
        Ok((Unforked::new(all), recorder.stack.generation))
    }

    fn launch(&self, recorder: &Recorder, index: usize, band: &Band, slots: Slots) -> Launch {
        let (context, shader) = (&self.gpu.context, &self.shader);
        let dispatch = &shader.dispatches[index];
        let placement =
            Placement::new(shader, &shader.windows(dispatch, band), &recorder.stack, slots);

        let mut block = vec![0; shader.parameters.size];
        let workgroups =
            dispatch.spread(band.invocations.clone(), context.most_groups(), &mut block);
        Header::Faults.put(&mut block, self.first_fault);
        // A base outside a narrow window may wrap. The index that is added wraps it back.
        shader
            .parameters
            .put_bases(&mut block, |id| placement.base(shader, id).unwrap_or(0) as i32);

        let parameters = entry(PARAMETERS_BINDING, &recorder.parameters, 0..block.len() as u64);
        let fault = entry(FAULT_BINDING, &recorder.faults.word, 0..WORD_BYTES);
        let mut entries = vec![parameters];
        entries.extend(dispatch.can_fault.then_some(fault));
        entries.extend(placement.entries(shader));
        let bind_group = context.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.pipelines[index].1,
            entries: &entries,
        });

        let traffic = shader.traffic(index, band);
        let Placement { before, after, .. } = placement;
        Launch { bind_group, block, workgroups, traffic, before, after }
    }
}

impl Bound for Launches {
    fn run(&mut self, slots: Slots, scalars: &[Scalar]) -> Result<()> {
        let Stencil { gpu, shader, pipelines, names, .. } = &*self.stencil;
        let (context, recorder) = (&gpu.context, &mut *gpu.record()?);
        if !shader.stack.is_empty() && self.stack_generation != recorder.stack.generation {
            (self.by_dispatch, self.stack_generation) = self.stencil.launches(recorder, slots)?;
        }
        if !shader.plan.faults.is_empty() {
            recorder.faults.expose();
        }
        for (round, dispatches) in shader.rounds() {
            for level in round.levels() {
                for index in dispatches.clone() {
                    for launch in &self.by_dispatch[index] {
                        stage(context, recorder, &launch.before)?;
                        let block = recorder.dispatch(
                            context,
                            Label::kernel(&names[index], launch.traffic),
                            (&pipelines[index].0, &launch.bind_group),
                            launch.workgroups,
                            &launch.block,
                        )?;
                        Header::Level.put(block, level as u32);
                        shader.parameters.put_scalars(block, scalars);
                        stage(context, recorder, &launch.after)?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn stage(context: &Context, recorder: &mut Recorder, transfers: &[Transfer]) -> Result<()> {
    if transfers.is_empty() {
        return Ok(());
    }
    let traffic = transfers.iter().map(|transfer| 2 * transfer.bytes).sum();
    recorder.encode(context, Label::kernel("(staging)", traffic), |encoder| {
        for Transfer { from, to, bytes } in transfers {
            encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *bytes);
        }
    })
}
