//! The operations other than stencils and formulas, on the kernels that are written by hand.
//!
//! Even a plain copy is a kernel, because wgpu copies nothing within one buffer, and storages share
//! slabs.

use std::ops::Range;
use std::sync::Arc;

use super::fork::Unforked;
use super::group::{Group, Window};
use super::pipeline::Pipeline;
use super::recorder::Work;
use super::{Block, Gpu};
use crate::backend::{
    Bound, DESTINATION, Executable, Label, Move, Moves, Partial, Reduction, SOURCE, Slots, Source,
    Transfer,
};
use crate::ir::{Error, ErrorKind, Result, Scalar};
use crate::plan::{ALIGNMENT, View};
use crate::shader::routine::{self, GROUPS_ALONG_X, LANES, MOVES_PER_DISPATCH, Routine};

/// The dispatches of one operation.
pub(super) struct Jobs {
    gpu: Arc<Gpu>,
    /// In a profile.
    name: String,
    list: Vec<(Job, Pipeline)>,
    writes_source: bool,
}

struct Job {
    /// The words of the uniform block.
    parameters: Vec<u32>,
    /// The bytes that are bound of the source and of the destination.
    spans: [Range<u64>; 2],
    workgroups: [u32; 2],
    /// The least bytes that it reads and writes.
    traffic: u64,
}

impl Jobs {
    fn new(
        gpu: &Arc<Gpu>,
        routine: Routine,
        name: impl Into<String>,
        list: Vec<Job>,
    ) -> Result<Self> {
        let (device, writes_source) = ((&gpu.context, &gpu.journal), routine.writes_source);
        let compile = |job: Job| {
            gpu.pipelines.of_routine(device, routine, job.block_bytes()).map(|found| (job, found))
        };
        let list = list.into_iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { gpu: gpu.clone(), name: name.into(), list, writes_source })
    }
}

impl Job {
    fn block_bytes(&self) -> u64 {
        size_of_val(self.parameters.as_slice()) as u64
    }
}

/// The bytes of `elements`, widened to what can be bound.
fn span(elements: Range<usize>, element_bytes: usize) -> Range<u64> {
    let [start, end] = [elements.start, elements.end].map(|at| (at * element_bytes) as u64);
    start / ALIGNMENT * ALIGNMENT..end.next_multiple_of(ALIGNMENT)
}

fn in_rows(workgroups: usize) -> [u32; 2] {
    [workgroups.min(GROUPS_ALONG_X) as u32, workgroups.div_ceil(GROUPS_ALONG_X) as u32]
}

pub(super) fn transfer(gpu: &Arc<Gpu>, transfer: Transfer) -> Result<Jobs> {
    const VECTOR_BYTES: u64 = 16;
    let most = gpu.target.window_bytes(transfer.bytes) - ALIGNMENT;
    let job = |start: u64| {
        let bytes = most.min(transfer.bytes - start);
        let vectors = bytes.div_ceil(VECTOR_BYTES) as u32;
        Job {
            parameters: vec![vectors, 0, 0, 0],
            spans: [(); 2].map(|()| start..(start + bytes).next_multiple_of(ALIGNMENT)),
            workgroups: in_rows((vectors as usize).div_ceil(LANES)),
            traffic: bytes * transfer.passes(),
        }
    };
    let list = (0..transfer.bytes).step_by(most as usize).map(job).collect();
    let routine = if transfer.exchanges { routine::EXCHANGE } else { routine::COPY };
    Jobs::new(gpu, routine, transfer.name(), list)
}

/// The elements of the source and of the destination that `moves` span.
fn reach(moves: &[Move]) -> [Range<usize>; 2] {
    let sources = moves.iter().filter_map(|part| match part.from {
        Source::View(view) => Some(view.reach()),
        Source::Constant(_) => None,
    });
    let hull = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
    [sources.reduce(hull), moves.iter().map(|part| part.to.reach()).reduce(hull)]
        .map(|elements| elements.unwrap_or(0..1))
}

pub(super) fn copy_boxes(gpu: &Arc<Gpu>, moves: &Moves) -> Result<Jobs> {
    let end = reach(&moves.list).map(|elements| elements.end).into_iter().max().unwrap_or(0);
    let most = gpu.target.window_bytes((end * moves.element_bytes) as u64) - ALIGNMENT;
    let most = most as usize / moves.element_bytes;
    let fits = |moves: &[Move]| reach(moves).iter().all(|elements| elements.len() <= most);
    // A box that no binding spans is halved along its slowest dimension until the parts fit.
    let (mut whole, mut parts) = (Vec::from_iter(moves.list.iter().rev().copied()), Vec::new());
    while let Some(part) = whole.pop() {
        match part.to.size.iter().rposition(|&size| size > 1).filter(|_| !fits(&[part])) {
            Some(dimension) => {
                let size = part.to.size[dimension];
                whole.extend(
                    [size / 2..size, 0..size / 2].map(|half| part.narrowed(dimension, half)),
                );
            }
            None => parts.push(part),
        }
    }
    let (mut rest, mut list) = (parts.as_slice(), Vec::new());
    while !rest.is_empty() {
        let counts = 2..=rest.len().min(MOVES_PER_DISPATCH);
        let count = counts.take_while(|&count| fits(&rest[..count])).last().unwrap_or(1);
        list.push(box_job(moves, &rest[..count]));
        rest = &rest[count..];
    }
    Jobs::new(gpu, routine::COPY_BOXES, moves.name, list)
}

/// One dispatch of `boxes.wgsl`, for `parts` of `moves`.
fn box_job(moves: &Moves, parts: &[Move]) -> Job {
    const ELEMENTS_PER_INVOCATION: usize = 8;
    /// What every adapter allows along one dimension.
    const MOST_GROUPS: usize = 65535;
    const WORDS_PER_MOVE: usize = 16;

    let words = moves.element_bytes / 4;
    let spans = reach(parts).map(|elements| span(elements, moves.element_bytes));
    let place = |view: View, span: &Range<u64>| {
        (view.strides.map(|stride| stride * words), view.first * words - span.start as usize / 4)
    };
    let mut parameters = Vec::new();
    for &Move { from, to } in parts {
        let (source_strides, source_first) = match from {
            Source::View(view) => place(view, &spans[0]),
            Source::Constant(bits) => ([bits as usize, (bits >> 32) as usize, 0, 0], 0),
        };
        let (strides, first) = place(to, &spans[1]);
        let rest = [source_first, first, words - 1, matches!(from, Source::Constant(_)).into()];
        let vectors = [to.size, source_strides, strides, rest];
        parameters.extend(vectors.as_flattened().iter().map(|&number| number as u32));
    }
    parameters.resize(MOVES_PER_DISPATCH * WORDS_PER_MOVE, 0);
    let largest = parts.iter().map(|part| part.to.len()).max().unwrap_or(0);
    let groups = largest.div_ceil(LANES * ELEMENTS_PER_INVOCATION).min(MOST_GROUPS);
    let workgroups = [groups as u32, parts.len() as u32];
    Job { parameters, spans, workgroups, traffic: moves.traffic(parts) }
}

pub(super) fn reduce(gpu: &Arc<Gpu>, reduction: &Reduction) -> Result<Jobs> {
    let (size, longest) = (reduction.dtype.widened().size(), gpu.info.row_bytes as usize);
    let (mut list, mut done) = (Vec::new(), 0);
    for view in &reduction.views {
        let (rows, row_stride) = (view.size[View::ROWS], view.strides[View::ROWS]);
        let per_row = view.stretches_per_row();
        let spare = (longest / size).checked_sub(view.narrowed(View::ROWS, 0..1).reach().len());
        let spare = spare.ok_or_else(|| {
            let limit = gpu.target.binding_bytes;
            let message =
                format!("one J row of a field exceeds the largest binding of {limit} bytes");
            Error::new(ErrorKind::TooLarge, message)
        })?;
        let spare =
            spare.min(gpu.target.window_bytes((view.reach().end * size) as u64) as usize / size);
        let most_rows = (1 + spare / row_stride.max(1)).min(longest / (per_row * Partial::BYTES));
        for first_row in (0..rows).step_by(most_rows) {
            let band = view.narrowed(View::ROWS, first_row..rows.min(first_row + most_rows));
            let groups = band.size[View::ROWS] * per_row;
            let spans = [span(band.reach(), size), span(done..done + groups, Partial::BYTES)];
            let first_element = band.first - spans[0].start as usize / size;
            let first_result = (done * Partial::BYTES - spans[1].start as usize) / size_of::<f64>();
            // The shader needs a zero in the place of the number of rows.
            let size_of_row = band.narrowed(View::ROWS, 0..0).size;
            let vectors =
                [size_of_row, band.strides, [first_element, first_result, per_row, groups]];
            let parameters = vectors.as_flattened().iter().map(|&number| number as u32).collect();
            let traffic = (band.len() * size) as u64;
            list.push(Job { parameters, spans, workgroups: in_rows(groups), traffic });
            done += groups;
        }
    }
    Jobs::new(gpu, routine::statistics(reduction.dtype), reduction.name(), list)
}

struct BoundJobs {
    jobs: Arc<Jobs>,
    groups: Unforked<Vec<Group>>,
}

impl Executable for Jobs {
    fn bind(self: Arc<Self>, slots: Slots) -> Result<Box<dyn Bound>> {
        let (context, recorder) = (&self.gpu.context, self.gpu.recorder()?);
        let blocks = [SOURCE, DESTINATION].map(|slot| Block::of(slots(slot).memory));
        let group = |(job, (_, layout)): &(Job, Pipeline)| {
            let window = |side: usize| {
                let (block, is_written) = (blocks[side], side == 1 || self.writes_source);
                let bytes = block.within_slab(job.spans[side].clone());
                let written = if is_written { bytes.clone() } else { 0..0 };
                Window { binding: 1 + side as u32, memory: block.memory.clone(), bytes, written }
            };
            let parameters = recorder.parameters(job.block_bytes() as usize);
            Group::new(
                (context, &self.gpu.target),
                layout,
                vec![parameters],
                [0, 1].map(window).into(),
            )
        };
        let groups = Unforked::new(context.guarded(0, || self.list.iter().map(group).collect())?);
        drop(recorder);
        Ok(Box::new(BoundJobs { jobs: self, groups }))
    }
}

impl Bound for BoundJobs {
    fn run(&mut self, _: Slots, _: &[Scalar]) -> Result<()> {
        let Jobs { gpu, name, .. } = &*self.jobs;
        let (context, mut recorder) = (&gpu.context, gpu.record()?);
        for ((job, (pipeline, _)), group) in self.jobs.list.iter().zip(self.groups.iter()) {
            let label = Label::kernel(name, job.traffic);
            let work = Work { label, workgroups: job.workgroups, time: 0 };
            group.around(context, &mut recorder, |recorder, bind_group| {
                let block = bytemuck::cast_slice(&job.parameters);
                recorder.dispatch(context, (pipeline, bind_group), work, block).map(drop)
            })?;
        }
        Ok(())
    }
}
