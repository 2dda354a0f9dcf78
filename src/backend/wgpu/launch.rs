//! Binds a stencil to blocks of memory, and records calls of it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Block;
use super::context::Context;
use super::expanse::Expanse;
use super::fault::WORD_BYTES;
use super::fork::Unforked;
use super::group::{self, Group};
use super::recorder::{Recorder, Work};
use super::stack::Stack;
use super::stencil::Stencil;
use crate::backend::{Bound, Executable, Label, Schedule, Slots, Tail};
use crate::ir::{Result, Scalar};
use crate::plan::{ALIGNMENT, BufferId, Home};
use crate::shader::{Band, FAULT_BINDING, FIRST_FIELD_BINDING, Header, Shader, Staging, Window};

/// The launches of each dispatch, for one set of arguments.
struct Launches {
    stencil: Arc<Stencil>,
    by_dispatch: Unforked<Vec<Vec<Launch>>>,
    stack_generation: u64,
}

/// Everything that one band of one dispatch needs, but the scalars.
struct Launch {
    group: Group,
    block: Vec<u8>,
    workgroups: [u32; 2],
    /// Its share of the least traffic of the dispatch.
    traffic: u64,
    time: u64,
    before: Vec<Transfer>,
    after: Vec<Transfer>,
}

/// A copy between some bytes of a field and a place on the stack.
#[derive(Clone)]
struct Transfer {
    home: Expanse,
    bytes: Range<u64>,
    copy: (wgpu::Buffer, u64),
}

/// Where the windows of one band are.
#[derive(Default)]
struct Placement {
    /// For each binding, the bytes that it must span.
    spans: BTreeMap<usize, group::Window>,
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
                    let Tail { memory, start, .. } = slots(field);
                    let block = Block::of(memory);
                    (&block.memory, block.offset() + start)
                }
                Home::Stack { segment, offset } => (stack.segment(segment), offset),
                Home::Private | Home::Workgroup => unreachable!("a local array has no window"),
            };
            let bytes = start + window.bytes.start..start + window.bytes.end;
            let mut address = (memory, bytes.start);
            if let Some(Staging { segment, offset }) = window.staging {
                address = (stack.segment(segment), offset);
                let buffer = address.0.only_buffer().expect("one binding spans what is staged");
                let copy = Transfer { home: memory.clone(), bytes, copy: (buffer.clone(), offset) };
                placement.after.extend(window.is_written.then(|| copy.clone()));
                placement.before.push(copy);
            }
            placement.add(shader.bindings.seats[&window.buffer].binding, address, window);
        }
        placement
    }

    fn add(&mut self, binding: usize, (memory, first): (&Expanse, u64), window: &Window) {
        let end = first + (window.bytes.end - window.bytes.start);
        let hull = |a: &Range<u64>, b: Range<u64>| a.start.min(b.start)..a.end.max(b.end);
        let bytes = first / ALIGNMENT * ALIGNMENT..end;
        let span = self.spans.entry(binding).or_insert_with(|| group::Window {
            binding: FIRST_FIELD_BINDING + binding as u32,
            memory: memory.clone(),
            bytes: bytes.clone(),
            written: 0..0,
        });
        span.bytes = hull(&span.bytes, bytes);
        if window.is_written {
            let is_first = span.written.is_empty();
            span.written = if is_first { first..end } else { hull(&span.written, first..end) };
        }
        self.starts.insert(window.buffer, first as i64 - window.bytes.start as i64);
    }

    /// The element of its binding at which the buffer `id` has the domain's first point.
    fn base(&self, shader: &Shader, id: BufferId) -> Option<i64> {
        let (start, buffer) = (self.starts.get(&id)?, &shader.plan.buffers[id]);
        let span = &self.spans[&shader.bindings.seats[&id].binding].bytes;
        let elements = (start - span.start as i64) / buffer.dtype.size() as i64;
        Some(elements + buffer.layout.offset(buffer.origin))
    }
}

/// A window is empty if only a branch that no point takes reads it. A binding cannot be.
fn bindable(mut window: group::Window, element_bytes: usize) -> group::Window {
    let start = window.bytes.start.min(window.memory.size() - ALIGNMENT);
    window.bytes = start..window.bytes.end.max(start + 1).next_multiple_of(element_bytes as u64);
    window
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

        let mut entries = vec![recorder.parameters(block.len())];
        let fault = (FAULT_BINDING, recorder.faults.word.clone(), 0..WORD_BYTES);
        entries.extend(dispatch.can_fault.then_some(fault));
        let Placement { spans, before, after, .. } = placement;
        let window =
            |(id, span): (usize, _)| bindable(span, shader.bindings.list[id].element_bytes());
        let (device, layout) = ((context, &self.gpu.target), &self.pipelines[index].1);
        let group = Group::new(device, layout, entries, spans.into_iter().map(window).collect());

        let traffic = shader.traffic(index, band);
        let time = dispatch.time.saturating_mul(band.invocations.len() as u64);
        Launch { group, block, workgroups, traffic, time, before, after }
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
                        let Launch { group, block, workgroups, time, .. } = launch;
                        let label = Label::kernel(&names[index], launch.traffic);
                        let work = Work { label, workgroups: *workgroups, time: *time };
                        stage(context, recorder, &launch.before, Expanse::copy_out)?;
                        group.around(context, recorder, |recorder, bind_group| {
                            let kernel = (&pipelines[index].0, bind_group);
                            let block = recorder.dispatch(context, kernel, work, block)?;
                            Header::Level.put(block, level as u32);
                            shader.parameters.put_scalars(block, scalars);
                            Ok(())
                        })?;
                        stage(context, recorder, &launch.after, Expanse::copy_in)?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn stage(
    context: &Context,
    recorder: &mut Recorder,
    transfers: &[Transfer],
    copy: fn(&Expanse, &mut wgpu::CommandEncoder, Range<u64>, (&wgpu::Buffer, u64)),
) -> Result<()> {
    if transfers.is_empty() {
        return Ok(());
    }
    let traffic =
        transfers.iter().map(|Transfer { bytes, .. }| 2 * (bytes.end - bytes.start)).sum();
    recorder.encode(context, Label::kernel("(staging)", traffic), |encoder| {
        for Transfer { home, bytes, copy: (buffer, at) } in transfers {
            copy(home, encoder, bytes.clone(), (buffer, *at));
        }
    })
}
