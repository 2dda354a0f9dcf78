//! Binds an executable to blocks of memory, and records calls of it.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::Range;

use super::fault::WORD_BYTES;
use super::stack::Stack;
use super::{Block, Executable, Gpu, Label, Recorder, Result, lock};
use crate::ir::{FieldId, Scalar};
use crate::plan::*;

/// The launches of each dispatch, for one set of arguments.
pub(crate) struct Launches {
    by_dispatch: Vec<Vec<Launch>>,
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
    fn new<'a>(
        plan: &Plan,
        windows: &[Window],
        stack: &Stack,
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Self {
        let mut placement = Self::default();
        for window in windows {
            let buffer = &plan.buffers[window.buffer];
            let (memory, start) = match buffer.home {
                Home::Argument(field) => (&argument(field).buffer, argument(field).offset()),
                Home::Stack { segment, offset } => (stack.segment(segment), offset),
                Home::Private => continue,
            };
            let mut address = (memory.clone(), start + window.bytes.start);
            if let Some(staging) = &window.staging {
                let copy = (stack.segment(staging.segment).clone(), staging.offset);
                placement.stage(address, &copy, window, staging.written);
                address = copy;
            }
            placement.add(buffer.binding, address, window);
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
    fn base(&self, plan: &Plan, id: BufferId) -> Option<i64> {
        let (start, buffer) = (self.starts.get(&id)?, &plan.buffers[id]);
        let (_, span) = &self.spans[&buffer.binding];
        let elements = (start - span.start as i64) / buffer.dtype.size() as i64;
        Some(elements + buffer.layout.offset(buffer.origin))
    }

    fn entries<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = wgpu::BindGroupEntry<'a>> {
        self.spans.iter().map(|(&binding, (buffer, span))| {
            // A window is empty if only a branch that no point takes reads it. A binding cannot be.
            let element = plan.bindings[binding].element_bytes() as u64;
            let start = span.start.min(buffer.size() - ALIGNMENT);
            let end = span.end.max(start + 1).next_multiple_of(element);
            entry(FIRST_FIELD_BINDING + binding as u32, buffer, start..end)
        })
    }
}

pub(super) fn entry(
    binding: u32,
    buffer: &wgpu::Buffer,
    bytes: Range<u64>,
) -> wgpu::BindGroupEntry<'_> {
    let (offset, size) = (bytes.start, NonZeroU64::new(bytes.end - bytes.start));
    let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size });
    wgpu::BindGroupEntry { binding, resource }
}

/// The share of one band, on one level if its round has several, in the traffic of a dispatch.
fn traffic(plan: &Plan, index: usize, band: &Band) -> u64 {
    let dispatch = &plan.dispatches[index];
    let bytes: f64 = plan.traffic[dispatch.kernels.clone()].iter().map(|&bytes| bytes as f64).sum();
    let invocations = dispatch.bands.last().map_or(0, |last| last.invocations.end);
    let round = plan.rounds.iter().find(|round| round.dispatches.contains(&index));
    let levels = round.map_or(1, |round| round.levels.end - round.levels.start);
    (bytes * band.invocations.len() as f64 / f64::from(invocations) / levels as f64).round() as u64
}

fn put<const N: usize>(block: &mut [u8], offset: usize, bytes: [u8; N]) {
    block[offset..offset + N].copy_from_slice(&bytes);
}

impl Gpu {
    pub fn bind<'a>(
        &self,
        executable: &Executable,
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Result<Launches> {
        self.bind_with(&mut lock(&self.recorder), executable, argument)
    }

    fn bind_with<'a>(
        &self,
        recorder: &mut Recorder,
        executable: &Executable,
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Result<Launches> {
        let plan = &executable.plan;
        recorder.reserve_stack(&self.context, &plan.stack)?;
        let launches = |index: usize| {
            let launch = |band| self.launch(recorder, executable, index, band, argument);
            plan.dispatches[index].bands.iter().map(launch).collect()
        };
        let by_dispatch =
            self.context.guarded(0, || (0..plan.dispatches.len()).map(launches).collect())?;
        Ok(Launches { by_dispatch, stack_generation: recorder.stack.generation })
    }

    fn launch<'a>(
        &self,
        recorder: &Recorder,
        executable: &Executable,
        index: usize,
        band: &Band,
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Launch {
        let (plan, dispatch) = (&executable.plan, &executable.plan.dispatches[index]);
        let placement =
            Placement::new(plan, &plan.windows(dispatch, band), &recorder.stack, argument);

        let groups = (band.invocations.len() as u32).div_ceil(dispatch.workgroup_size);
        let rows = groups.div_ceil(self.context.limits.max_compute_workgroups_per_dimension);
        let workgroups = [groups.div_ceil(rows), rows];

        let mut block = vec![0; plan.parameters.size];
        for (header, word) in [
            (Header::First, band.invocations.start),
            (Header::End, band.invocations.end),
            (Header::Width, workgroups[0] * dispatch.workgroup_size),
            (Header::Faults, executable.first_fault),
        ] {
            put(&mut block, header.offset(), word.to_le_bytes());
        }
        for &(id, offset) in &plan.parameters.bases {
            // A base outside a narrow window may wrap. The index that is added wraps it back.
            let base = placement.base(plan, id).unwrap_or(0) as i32;
            put(&mut block, offset, base.to_le_bytes());
        }

        let parameters = entry(PARAMETERS_BINDING, &recorder.parameters, 0..block.len() as u64);
        let fault = entry(FAULT_BINDING, &recorder.faults.word, 0..WORD_BYTES);
        let mut entries = vec![parameters];
        entries.extend(dispatch.can_fault.then_some(fault));
        entries.extend(placement.entries(plan));
        let bind_group = self.context.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &executable.pipelines[index].1,
            entries: &entries,
        });

        let traffic = traffic(plan, index, band);
        let Placement { before, after, .. } = placement;
        Launch { bind_group, block, workgroups, traffic, before, after }
    }

    /// Records one call. `argument` is asked only if the stack has moved since `launches` were
    /// made.
    pub fn record<'a>(
        &self,
        executable: &Executable,
        launches: &mut Launches,
        scalars: &[Scalar],
        argument: &dyn Fn(FieldId) -> &'a Block,
    ) -> Result<()> {
        self.context.check()?;
        let (plan, recorder) = (&executable.plan, &mut *lock(&self.recorder));
        if !plan.stack.is_empty() && launches.stack_generation != recorder.stack.generation {
            *launches = self.bind_with(recorder, executable, argument)?;
        }
        if !plan.faults.is_empty() {
            recorder.faults.expose();
        }
        for round in &plan.rounds {
            for level in round.levels() {
                for index in round.dispatches.clone() {
                    for launch in &launches.by_dispatch[index] {
                        self.transfer(recorder, &launch.before)?;
                        let block = recorder.dispatch(
                            &self.context,
                            Label::kernel(&executable.names[index], launch.traffic),
                            (&executable.pipelines[index].0, &launch.bind_group),
                            launch.workgroups,
                            &launch.block,
                        )?;
                        complete(block, &plan.parameters, level as i32, scalars);
                        self.transfer(recorder, &launch.after)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn transfer(&self, recorder: &mut Recorder, transfers: &[Transfer]) -> Result<()> {
        if transfers.is_empty() {
            return Ok(());
        }
        let traffic = transfers.iter().map(|transfer| 2 * transfer.bytes).sum();
        recorder.encode(&self.context, Label::kernel("(staging)", traffic), |encoder| {
            for Transfer { from, to, bytes } in transfers {
                encoder.copy_buffer_to_buffer(&from.0, from.1, &to.0, to.1, *bytes);
            }
        })
    }
}

/// Writes what differs from one use of a launch to the next.
fn complete(block: &mut [u8], parameters: &Parameters, level: i32, scalars: &[Scalar]) {
    put(block, Header::Level.offset(), level.to_le_bytes());
    for slot in &parameters.scalars {
        let bits = scalars[slot.id].device_bits();
        match slot.dtype.size() {
            8 => put(block, slot.offset, bits.to_le_bytes()),
            _ => put(block, slot.offset, (bits as u32).to_le_bytes()),
        }
    }
}
