//! Whole time steps, prepared once and replayed.

use std::fmt;

use super::args::Arguments;
use super::device::Device;
use super::stencil::Stencil;
use super::storage::Storage;
use crate::ir::Result;
use crate::runtime::{self, Halo, Step};

/// The calls, halo fills, copies and swaps of one time step, to be replayed any number of times.
///
/// Its stencils are compiled as one shader module, and all its bind groups are built in advance. A
/// step only writes scalars and records dispatches, which reach the device in one submission. It
/// keeps its storages alive.
///
/// ```
/// use gridwind::{Axis, Device, Halo, Program, Stencil, args, ndarray::{Array3, s}};
///
/// let advect = Stencil::from_source(
///     "
/// def advect(q: Field[np.float32], q_new: Field[np.float32], *, courant: np.float32):
///     with computation(PARALLEL), interval(...):
///         q_new = q - courant * (q - q[-1, 0, 0])
/// ",
///     None,
/// )?;
/// let start = Array3::from_shape_fn((10, 1, 1), |(i, _, _)| f32::from(i == 1));
/// let q = Device::new()?.storage([10, 1, 1]).origin([1, 0, 0]).from_array(&start)?;
/// let q_new = q.zeros_like()?;
///
/// let mut program = Program::builder()
///     .fill_halo(&q, &Halo::periodic([Axis::I]))
///     .call(&advect, args! { q, q_new }.domain([8, 1, 1]))
///     .swap(&q, &q_new)
///     .build()?;
/// program.run(11, args! { courant = 1.0 })?;
///
/// // Once round the ring of 8 points, and 3 further.
/// assert_eq!(q.slice(s![4, .., ..])?.statistics()?.sum, 1.0);
/// # Ok::<(), gridwind::Error>(())
/// ```
pub struct Program(runtime::Program);

impl Program {
    /// Starts a list of operations.
    pub fn builder() -> ProgramBuilder {
        ProgramBuilder::default()
    }

    /// Runs `steps` steps. On a GPU this returns once they are recorded.
    ///
    /// `scalars` is `()`, or values by name for the scalars that calls were not given when the
    /// program was built. A value goes to every call that lacks a scalar of its name.
    ///
    /// Afterwards each storage holds what it would if every swap had exchanged contents. That is
    /// free if `steps` is a multiple of the [period](Self::period), and otherwise takes one pass
    /// over the swapped storages.
    ///
    /// # Errors
    /// [`ErrorKind::Call`](crate::ErrorKind::Call) if a scalar is missing, unknown or of another
    /// type; and whatever the device reports.
    pub fn run(&mut self, steps: u64, scalars: impl Arguments) -> Result<()> {
        self.run_with(steps, |_| &scalars)
    }

    /// Like [`run`](Self::run), with scalars that change: `scalars` is asked before each step,
    /// with the number of that step in this run, from 0. It must not use the program's storages,
    /// whose contents may be in each other's places until the run ends.
    ///
    /// # Errors
    /// As [`run`](Self::run). A step whose scalars are refused does not start, and those before it
    /// stay done.
    pub fn run_with<A: Arguments>(
        &mut self,
        steps: u64,
        mut scalars: impl FnMut(u64) -> A,
    ) -> Result<()> {
        let mut done = 0;
        let outcome = (0..steps)
            .try_for_each(|step| self.0.step(step, scalars(step).parts()).map(|()| done += 1));
        outcome.and(self.0.settle(done))
    }

    /// The steps after which its swaps have brought all contents back to where they were: 1
    /// without swaps, 2 with one, and 3 if three time levels rotate.
    pub fn period(&self) -> u64 {
        self.0.turns.len() as u64
    }
}

/// The operations of a [`Program`], in the order in which a step runs them.
///
/// Adding one never fails. [`build`](Self::build) reports the first that is wrong.
#[derive(Clone, Default)]
#[must_use]
pub struct ProgramBuilder {
    steps: Vec<Result<Step>>,
}

impl ProgramBuilder {
    /// Calls a stencil, with arguments that are settled as by [`Stencil::freeze`]. The scalars
    /// that are left out here are given to [`Program::run`].
    pub fn call(self, stencil: &Stencil, arguments: impl Arguments) -> Self {
        self.with(stencil.check(&arguments).map(Step::Call))
    }

    /// Fills the halo of `storage`, as [`Storage::fill_halo`] does.
    pub fn fill_halo(self, storage: &Storage, halo: &Halo) -> Self {
        self.with(Step::fill_halo(&storage.held, halo))
    }

    /// Copies all of `from` to `to`, as [`Storage::copy_from`] does.
    pub fn copy(self, from: &Storage, to: &Storage) -> Self {
        self.with(Step::copy(&from.held, &to.held))
    }

    /// Lets two storages that are [alike](Storage::like) trade their contents, halos included.
    /// Nothing moves during a step: later operations are bound to the other storage instead.
    pub fn swap(self, a: &Storage, b: &Storage) -> Self {
        self.with(Step::swap(&a.held, &b.held))
    }

    fn with(mut self, step: Result<Step>) -> Self {
        self.steps.push(step);
        self
    }

    /// Compiles the stencils and builds the bind groups.
    ///
    /// # Errors
    /// What [`Stencil::freeze`], [`Storage::fill_halo`] or [`Storage::copy_from`] would report of
    /// an operation; [`ErrorKind::WrongDevice`](crate::ErrorKind::WrongDevice) if the storages are
    /// on several devices; and [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if the swaps
    /// take more than 60 steps to repeat.
    pub fn build(self) -> Result<Program> {
        let steps: Vec<_> = self.steps.into_iter().collect::<Result<_>>()?;
        runtime::Program::new(&steps, &Device::reference().0).map(Program)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({} operations on {})", self.0.turns[0].tasks.len(), self.0.device)
    }
}

impl fmt::Debug for ProgramBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ProgramBuilder({} operations)", self.steps.len())
    }
}
