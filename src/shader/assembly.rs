//! A plan with all that a GPU needs besides its code.

use std::ops::Range;

use super::bind::{Bindings, bound};
use super::dispatch::{Band, Dispatch, Dispatcher, RowTooLarge, band_bytes, staging_room};
use super::parameters::Parameters;
use crate::ir::ByField;
use crate::plan::{BufferId, Plan, Round, Use};

#[derive(Debug)]
pub(crate) struct Shader {
    pub plan: Plan,
    pub bindings: Bindings,
    pub dispatches: Vec<Dispatch>,
    /// For each round of the plan, its dispatches.
    rounds: Vec<Range<usize>>,
    /// The bytes needed in each segment of the stack: the plan's, then one for staged buffers.
    pub stack: Vec<u64>,
    pub parameters: Parameters,
}

/// The part of a buffer that a band needs.
#[derive(Debug)]
pub(crate) struct Window {
    pub buffer: BufferId,
    pub bytes: Range<u64>,
    pub is_written: bool,
    pub staging: Option<Staging>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Staging {
    pub segment: usize,
    pub offset: u64,
}

impl Shader {
    /// Arguments with the same number in `slabs` may share a binding.
    pub fn new(plan: Plan, slabs: &ByField<Option<usize>>) -> Result<Self, RowTooLarge> {
        let bindings = Bindings::new(&plan, slabs);
        let mut dispatcher = Dispatcher { plan: &plan, bindings: &bindings, staged_bytes: 0 };
        let (mut dispatches, mut rounds) = (Vec::new(), Vec::new());
        for round in &plan.rounds {
            let first = dispatches.len();
            dispatches.extend(dispatcher.dispatches(round.kernels.clone())?);
            rounds.push(first..dispatches.len());
        }
        let mut stack = plan.stack.clone();
        stack.extend(Some(dispatcher.staged_bytes).filter(|&bytes| bytes > 0));
        let parameters = Parameters::new(&plan, bindings.seats.keys().copied());
        Ok(Self { plan, bindings, dispatches, rounds, stack, parameters })
    }

    /// Each round with the indices of its dispatches.
    pub fn rounds(&self) -> impl Iterator<Item = (&Round, Range<usize>)> {
        self.plan.rounds.iter().zip(self.rounds.iter().cloned())
    }

    pub fn dispatches_per_call(&self) -> usize {
        let count = |(round, dispatches): (&Round, Range<usize>)| {
            let bands = self.dispatches[dispatches].iter().map(|dispatch| dispatch.bands.len());
            bands.sum::<usize>() * round.levels().count()
        };
        self.rounds().map(count).sum()
    }

    /// What `band` of `dispatch` needs of each bound buffer. These are not kept, because the more
    /// buffers are staged, the more bands there are.
    pub fn windows(&self, dispatch: &Dispatch, band: &Band) -> Vec<Window> {
        let mut staged = 0;
        let window = |used: &Use| {
            let (buffer, seat) =
                (&self.plan.buffers[used.buffer], self.bindings.seats[&used.buffer]);
            let bytes = match seat.is_banded {
                true => band_bytes(buffer, used.rows(&band.rows)),
                false => 0..buffer.bytes(),
            };
            let staging = seat.is_staged.then(|| {
                let offset = staged;
                staged += staging_room(&bytes);
                Staging { segment: self.plan.stack.len(), offset }
            });
            Window { buffer: used.buffer, bytes, is_written: used.writes, staging }
        };
        bound(&self.plan, &self.plan.kernels[dispatch.kernels.clone()]).map(window).collect()
    }

    /// The share of one band, on one level if its round has several, in the traffic of a dispatch.
    pub fn traffic(&self, index: usize, band: &Band) -> u64 {
        let dispatch = &self.dispatches[index];
        let kernels = self.plan.kernels[dispatch.kernels.clone()].iter();
        let bytes: f64 = kernels.map(|kernel| kernel.traffic as f64).sum();
        let invocations = dispatch.bands.last().map_or(0, |last| last.invocations.end);
        let Range { start, end } =
            self.plan.rounds[self.rounds.partition_point(|round| round.end <= index)].levels;
        let share = bytes * band.invocations.len() as f64 / f64::from(invocations);
        (share / (end - start) as f64).round() as u64
    }
}
