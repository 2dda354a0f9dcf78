//! A list of steps, prepared once and replayed.

use super::scalars::OpenScalars;
use super::storage::Operand;
use super::task::{Task, prepare};
use super::turns::Places;
use super::work::Work;
use super::{Arg, Device, Settings, Step};
use crate::ir::{Error, ErrorKind, Result};

/// Rotations of up to six storages each, in any mixture, repeat within this many steps.
const LONGEST_PERIOD: usize = 60;

pub(crate) struct Program {
    pub device: Device,
    /// Swaps move no data, but change the storages that later steps work on. These are the passes
    /// through the list until that repeats.
    pub turns: Vec<Turn>,
    open: OpenScalars,
}

pub(crate) struct Turn {
    pub tasks: Vec<Task>,
    /// What brings all contents to their own storages, if a run ends before this turn.
    settlement: Vec<Task>,
}

impl Step {
    /// The work on the storages that hold the contents by now. A swap only changes `places`.
    fn lower(&self, places: &mut Places) -> Result<Option<Work>> {
        let holder = |name: &_| places.holder(name);
        Ok(Some(match self {
            Self::Call(call) => Work::Call(call.on(holder)),
            Self::FillHalo(storage, geometry) => Work::fill_halo(&holder(storage), geometry)?,
            Self::Copy([from, to]) => Work::copy([&holder(from), &holder(to)]),
            Self::Swap([a, b]) => {
                places.swap(a, b);
                return Ok(None);
            }
        }))
    }

    /// By itself, and so no swap.
    pub fn run_once(&self) -> Result<()> {
        self.lower(&mut Places::default())?.map_or(Ok(()), Work::run_once)
    }
}

impl Program {
    /// A program without storages runs on `otherwise`.
    pub fn new(steps: &[Step], otherwise: &Device) -> Result<Self> {
        let mut devices = steps.iter().flat_map(Step::operands).map(Operand::device);
        let device = devices.next().unwrap_or(otherwise).clone();
        if let Some(other) = devices.find(|&other| *other != device) {
            let message =
                format!("the storages of a program are on two devices: {device} and {other}");
            return Err(Error::new(ErrorKind::WrongDevice, message));
        }
        let open = OpenScalars::of(steps.iter().filter_map(Step::scalars));

        let (mut places, mut list, mut lengths) = (Places::default(), Vec::new(), Vec::new());
        while lengths.is_empty() || !places.are_home() {
            if lengths.len() == LONGEST_PERIOD {
                return Err(Error::with_remedy(
                    ErrorKind::TooLarge,
                    format!(
                        "the swaps of a program take more than {LONGEST_PERIOD} steps to repeat"
                    ),
                    "replace some of them with copies",
                ));
            }
            let (start, exchanges) = (list.len(), places.clone().exchanges());
            list.extend(exchanges.iter().map(|pair| Work::exchange(pair.each_ref())));
            for step in steps {
                list.extend(step.lower(&mut places)?);
            }
            lengths.push([exchanges.len(), list.len() - start - exchanges.len()]);
        }
        let mut tasks = prepare(&device, list)?.into_iter();
        let turn = |lengths: [usize; 2]| {
            let [settlement, tasks] = lengths.map(|length| tasks.by_ref().take(length).collect());
            Turn { tasks, settlement }
        };
        Ok(Self { device, turns: lengths.into_iter().map(turn).collect(), open })
    }

    /// One pass through the list, the `number`-th of a run.
    pub fn step(
        &mut self,
        number: u64,
        (list, settings): (&[(&str, Arg)], Settings),
    ) -> Result<()> {
        self.open.check(list, settings)?;
        let turn = self.turn(number);
        let tasks = &mut self.turns[turn].tasks;
        for scalars in tasks.iter_mut().filter_map(|task| task.scalars.as_mut()) {
            scalars.set_open(list)?;
        }
        self.device.batch(&mut || tasks.iter_mut().try_for_each(Task::run))
    }

    /// Ends a run of `count` passes.
    pub fn settle(&mut self, count: u64) -> Result<()> {
        let turn = self.turn(count);
        self.turns[turn].settlement.iter_mut().try_for_each(Task::run)
    }

    fn turn(&self, number: u64) -> usize {
        (number % self.turns.len() as u64) as usize
    }
}
