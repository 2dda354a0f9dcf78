//! Copies boxes of cells from one storage to another without leaving the device.

use std::ops::Range;

use super::network::Word;
use crate::api::storage::Memory;
use crate::gpu::{Block, Gpu, Job, lock};
use crate::plan::Routine;
use crate::wgsl::routines;
use crate::{Error, ErrorKind, Result, Storage};

/// As in `boxes.wgsl`.
const BOXES_PER_DISPATCH: usize = 16;
const WORD_BYTES: usize = size_of::<Word>();

/// The words of a run along I, then the levels, the components and the J rows.
pub(super) type Size = [usize; 4];

/// Where a box is in a storage, in words.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub first: usize,
    /// From one level, component and row to the next.
    pub strides: [usize; 3],
}

impl Place {
    /// Without gaps.
    pub fn packed(first: usize, [run, levels, components, _]: Size) -> Self {
        Self { first, strides: [run, run * levels, run * levels * components] }
    }

    fn offset(&self, index: [usize; 3]) -> usize {
        self.first + (0..3).map(|axis| index[axis] * self.strides[axis]).sum::<usize>()
    }

    fn reach(&self, [run, levels, components, rows]: Size) -> Range<usize> {
        self.first..self.offset([levels - 1, components - 1, rows - 1]) + run
    }

    fn runs(self, [run, levels, components, rows]: Size) -> impl Iterator<Item = Range<usize>> {
        (0..levels * components * rows).map(move |line| {
            let plane = line / levels;
            let start = self.offset([line % levels, plane % components, plane / components]);
            start..start + run
        })
    }
}

/// One box, which is not empty.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub size: Size,
    /// In the source and in the destination.
    pub places: [Place; 2],
}

impl Move {
    pub fn words(&self) -> usize {
        self.size.iter().product()
    }

    /// In bands of rows that reach over `most` words at most, unless one row exceeds that.
    fn bands(self, most: usize) -> impl Iterator<Item = Self> {
        let [run, levels, components, rows] = self.size;
        let row = self.places[0].strides[2].max(self.places[1].strides[2]);
        let most_rows = (most / row).max(1);
        (0..rows).step_by(most_rows).map(move |first| Self {
            size: [run, levels, components, most_rows.min(rows - first)],
            places: self.places.map(|place| Place { first: place.offset([0, 0, first]), ..place }),
        })
    }
}

/// The words of the source and of the destination that `moves` span.
fn reach(moves: &[Move]) -> [Range<usize>; 2] {
    [0, 1].map(|side| {
        let each = moves.iter().map(|part| part.places[side].reach(part.size));
        each.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    })
}

/// Copies that are ready to be replayed. The two storages may be one, if no boxes overlap.
pub(super) struct Copies {
    storages: [Storage; 2],
    moves: Vec<Move>,
    jobs: Vec<Job>,
}

impl Copies {
    pub fn new(storages: [Storage; 2], moves: Vec<Move>) -> Result<Self> {
        let jobs = match (&storages[0].device().0, storages.each_ref().map(Storage::memory)) {
            (Some(gpu), [Memory::Gpu(from), Memory::Gpu(to)]) => jobs(gpu, [from, to], &moves)?,
            _ => Vec::new(),
        };
        Ok(Self { storages, moves, jobs })
    }

    pub fn run(&self) -> Result<()> {
        let [source, destination] = &self.storages;
        if let Some(gpu) = &source.device().0 {
            gpu.record_jobs(&self.jobs)?;
        } else if let [Memory::Host(from), Memory::Host(to)] =
            [source.memory(), destination.memory()]
        {
            let runs = |side: usize| {
                self.moves.iter().flat_map(move |part| part.places[side].runs(part.size))
            };
            let (mut from, mut words) = (lock(from), Vec::new());
            runs(0).for_each(|run| words.extend_from_slice(&from.words()[run]));
            drop(from);
            let (mut to, mut rest) = (lock(to), words.as_slice());
            for run in runs(1) {
                let (next, later) = rest.split_at(run.len());
                to.words()[run].copy_from_slice(next);
                rest = later;
            }
        }
        destination.mark_written();
        Ok(())
    }
}

fn jobs(gpu: &Gpu, blocks: [&Block; 2], moves: &[Move]) -> Result<Vec<Job>> {
    let most = gpu.longest_span() as usize / WORD_BYTES;
    let fits = |moves: &[Move]| reach(moves).iter().all(|words| words.len() <= most);
    let bands: Vec<_> = moves.iter().flat_map(|part| part.bands(most)).collect();
    let (mut rest, mut jobs) = (bands.as_slice(), Vec::new());
    while !rest.is_empty() {
        let counts = 1..=rest.len().min(BOXES_PER_DISPATCH);
        let count = counts.take_while(|&count| fits(&rest[..count])).last().ok_or_else(|| {
            let limit = gpu.target.binding_bytes;
            let message =
                format!("one J row of a field exceeds the largest binding of {limit} bytes");
            Error::new(ErrorKind::TooLarge, message)
        })?;
        jobs.push(job(gpu, blocks, &rest[..count])?);
        rest = &rest[count..];
    }
    Ok(jobs)
}

fn job(gpu: &Gpu, blocks: [&Block; 2], moves: &[Move]) -> Result<Job> {
    let bytes = |words: usize| (words * WORD_BYTES) as u64;
    let reach = reach(moves);
    let spans =
        [0, 1].map(|side| blocks[side].span(bytes(reach[side].start)..bytes(reach[side].end)));
    let words = moves.iter().map(Move::words).sum();
    let mut vectors = vec![[words, 0, 0, 0]];
    for part in moves {
        vectors.push(part.size);
        for (Place { first, strides: [level, component, row] }, span) in
            part.places.iter().zip(&spans)
        {
            vectors.push([first - span.start() as usize / WORD_BYTES, *level, *component, *row]);
        }
    }
    vectors.resize(1 + 3 * BOXES_PER_DISPATCH, [0; 4]);
    let parameters = vectors.into_iter().flatten().map(|number| number as u32).collect();
    let workgroups = words.div_ceil(Routine::LANES);
    Ok(gpu.job(routines::COPY_BOXES, parameters, spans, workgroups, 2 * bytes(words))?)
}
