//! Whole time steps, prepared once and replayed.

mod builder;
mod turns;

use super::args::{Arg, Arguments, Given, Settings};
use super::call::BoundCall;
use super::routines::{HaloFill, Transfer};
use crate::ir::{Diagnostic, Sources, did_you_mean};
use crate::{Device, Error, ErrorKind, Result};
pub use builder::ProgramBuilder;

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
pub struct Program {
    device: Device,
    /// Swaps move no data, but change the storages that later operations work on. These are the
    /// steps until that repeats.
    turns: Vec<Turn>,
    /// The scalars that its calls leave open.
    scalars: Vec<String>,
}

struct Turn {
    operations: Vec<Operation>,
    /// What brings all contents to their own storages, if a run ends before this turn.
    settlement: Vec<Transfer>,
}

/// One thing that a step does, bound to the storages that it then works on.
enum Operation {
    Call(BoundCall),
    FillHalo(HaloFill),
    Copy(Transfer),
}

impl Operation {
    fn run(&mut self) -> Result<()> {
        match self {
            Self::Call(call) => call.run(),
            Self::FillHalo(fill) => fill.run(),
            Self::Copy(copy) => copy.run(),
        }
    }
}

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
    /// [`ErrorKind::Call`] if a scalar is missing, unknown or of another type; and whatever the
    /// device reports.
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
        let mut turn = 0;
        let outcome = (0..steps).try_for_each(|step| {
            let given = scalars(step);
            self.step(turn, given.list(), given.settings())?;
            turn = (turn + 1) % self.turns.len();
            Ok(())
        });
        let settled = self.turns[turn].settlement.iter().try_for_each(Transfer::run);
        outcome.and(settled)
    }

    /// The steps after which its swaps have brought all contents back to where they were: 1
    /// without swaps, 2 with one, and 3 if three time levels rotate.
    pub fn period(&self) -> u64 {
        self.turns.len() as u64
    }

    fn step(&mut self, turn: usize, list: &[(&str, Arg)], settings: Settings) -> Result<()> {
        check_scalars(&self.scalars, list, settings)?;
        let given = |name: &str| match list.iter().find(|(given, _)| *given == name) {
            Some((_, Arg(Given::Scalar(value)))) => Some(*value),
            _ => None,
        };
        let operations = &mut self.turns[turn].operations;
        for operation in operations.iter_mut() {
            if let Operation::Call(call) = operation {
                call.set_scalars(given)?;
            }
        }
        let _batch = self.device.0.as_deref().map(|gpu| gpu.hold_batch()).transpose()?;
        operations.iter_mut().try_for_each(Operation::run)
    }
}

/// Whether `list` suits a run of a program that has the scalars `open` open.
pub(super) fn check_scalars(
    open: &[String],
    list: &[(&str, Arg)],
    settings: Settings,
) -> Result<()> {
    let refuse = |error| Err(Error::rendered(ErrorKind::Call, &[error], &Sources::default()));
    let is_field = |(_, Arg(given)): &(&str, Arg)| matches!(given, Given::Field(..));
    if settings.domain.or(settings.origin).is_some() || list.iter().any(is_field) {
        return refuse(
            Diagnostic::unplaced("the fields, domains and origins of a program cannot change")
                .note("a run takes only scalars"),
        );
    }
    for (index, (name, _)) in list.iter().enumerate() {
        if list[..index].iter().any(|(earlier, _)| earlier == name) {
            return refuse(Diagnostic::unplaced(format!("`{name}` is given twice")));
        }
        if !open.iter().any(|open| open == name) {
            return refuse(
                Diagnostic::unplaced(format!("no call of the program lacks a scalar `{name}`"))
                    .note("a scalar that a call was given when the program was built is fixed")
                    .notes(did_you_mean(name, open.iter().map(String::as_str))),
            );
        }
    }
    Ok(())
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Program({} operations on {})", self.turns[0].operations.len(), self.device)
    }
}
