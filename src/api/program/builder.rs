//! Checks the operations of a program, and prepares each for every turn of the swaps.

use super::super::call::CheckedCall;
use super::super::routines::TransferKind;
use super::turns::Places;
use super::*;
use crate::{Halo, Stencil, Storage};

/// Rotations of up to six storages each, in any mixture, repeat within this many steps.
const LONGEST_PERIOD: usize = 60;

/// The operations of a [`Program`], in the order in which a step runs them.
///
/// Adding one never fails. [`build`](Self::build) reports the first that is wrong.
#[derive(Clone, Default)]
#[must_use]
pub struct ProgramBuilder {
    requests: Vec<Result<Request>>,
}

/// An operation on storages by the names that the user knows them by.
#[derive(Clone)]
enum Request {
    Call(CheckedCall),
    FillHalo(Storage, Halo),
    Copy([Storage; 2]),
    Swap([Storage; 2]),
}

impl Request {
    /// Any storage that it uses. All of them are on one device.
    fn storage(&self) -> Option<&Storage> {
        match self {
            Self::Call(call) => call.storages().next(),
            Self::FillHalo(storage, _) | Self::Copy([storage, _]) | Self::Swap([storage, _]) => {
                Some(storage)
            }
        }
    }

    fn as_call(&self) -> Option<&CheckedCall> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The request on the storages that hold the contents by now. A swap only changes `places`.
    fn follow(&self, places: &mut Places) -> Option<Self> {
        let holder = |name: &Storage| places.holder(name);
        Some(match self {
            Self::Call(call) => Self::Call(call.on(holder)),
            Self::FillHalo(storage, halo) => Self::FillHalo(holder(storage), halo.clone()),
            Self::Copy(storages) => Self::Copy(storages.each_ref().map(holder)),
            Self::Swap([a, b]) => {
                places.swap(a, b);
                return None;
            }
        })
    }

    fn bind(self) -> Result<Operation> {
        match self {
            Self::Call(call) => call.bind().map(Operation::Call),
            Self::FillHalo(storage, halo) => {
                HaloFill::new(&storage, &halo).map(Operation::FillHalo)
            }
            Self::Copy(storages) => {
                Transfer::new(TransferKind::Copy, storages.each_ref()).map(Operation::Copy)
            }
            Self::Swap(_) => unreachable!("swaps are followed, not run"),
        }
    }
}

impl ProgramBuilder {
    /// Calls a stencil, with arguments that are settled as by [`Stencil::freeze`]. The scalars
    /// that are left out here are given to [`Program::run`].
    pub fn call(self, stencil: &Stencil, arguments: impl Arguments) -> Self {
        let call = CheckedCall::new(stencil, arguments.list(), arguments.settings());
        self.with(call.map(Request::Call))
    }

    /// Fills the halo of `storage`, as [`Storage::fill_halo`] does.
    pub fn fill_halo(self, storage: &Storage, halo: &Halo) -> Self {
        let request = Request::FillHalo(storage.clone(), halo.clone());
        self.with(HaloFill::check(storage, halo).map(|()| request))
    }

    /// Copies all of `from` to `to`, as [`Storage::copy_from`] does.
    pub fn copy(self, from: &Storage, to: &Storage) -> Self {
        let request = Request::Copy([from.clone(), to.clone()]);
        self.with(Transfer::check("copy between", [from, to]).map(|()| request))
    }

    /// Lets two storages that are [alike](Storage::like) trade their contents, halos included.
    /// Nothing moves during a step: later operations are bound to the other storage instead.
    pub fn swap(self, a: &Storage, b: &Storage) -> Self {
        let request = Request::Swap([a.clone(), b.clone()]);
        self.with(Transfer::check("swap", [a, b]).map(|()| request))
    }

    fn with(mut self, request: Result<Request>) -> Self {
        self.requests.push(request);
        self
    }

    /// Compiles the stencils and builds the bind groups.
    ///
    /// # Errors
    /// What [`Stencil::freeze`], [`Storage::fill_halo`] or [`Storage::copy_from`] would report of
    /// an operation; [`ErrorKind::WrongDevice`] if the storages are on several devices; and
    /// [`ErrorKind::TooLarge`] if the swaps take more than 60 steps to repeat.
    pub fn build(self) -> Result<Program> {
        let requests: Vec<_> = self.requests.into_iter().collect::<Result<_>>()?;
        let device = common_device(&requests)?;
        let unrolled = unroll(&requests)?;
        let followed = unrolled.iter().flat_map(|(_, requests)| requests);
        CheckedCall::compile_together(followed.filter_map(Request::as_call))?;

        let mut turns = Vec::new();
        for (places, requests) in unrolled {
            let exchange =
                |pair: &[Storage; 2]| Transfer::new(TransferKind::Exchange, pair.each_ref());
            turns.push(Turn {
                operations: requests.into_iter().map(Request::bind).collect::<Result<_>>()?,
                settlement: places.exchanges().iter().map(exchange).collect::<Result<_>>()?,
            });
        }
        let calls = requests.iter().filter_map(Request::as_call);
        let mut scalars: Vec<_> =
            calls.flat_map(CheckedCall::open_scalars).map(str::to_owned).collect();
        scalars.sort();
        scalars.dedup();
        Ok(Program { device, turns, scalars })
    }
}

fn common_device(requests: &[Request]) -> Result<Device> {
    let mut devices = requests.iter().filter_map(Request::storage).map(Storage::device);
    let Some(first) = devices.next() else { return Ok(Device::reference()) };
    match devices.find(|&device| device != first) {
        None => Ok(first.clone()),
        Some(other) => Err(Error::new(
            ErrorKind::WrongDevice,
            format!("the storages of a program are on two devices: {first} and {other}"),
        )),
    }
}

/// Each step until the swaps repeat: where the contents are at its start, and what it does.
fn unroll(requests: &[Request]) -> Result<Vec<(Places, Vec<Request>)>> {
    let (mut places, mut steps) = (Places::default(), Vec::new());
    while steps.len() < LONGEST_PERIOD {
        let start = places.clone();
        let followed = requests.iter().filter_map(|request| request.follow(&mut places));
        steps.push((start, followed.collect()));
        if places.are_home() {
            return Ok(steps);
        }
    }
    Err(Error::with_remedy(
        ErrorKind::TooLarge,
        format!("the swaps of a program take more than {LONGEST_PERIOD} steps to repeat"),
        "replace some of them with copies",
    ))
}

impl std::fmt::Debug for ProgramBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ProgramBuilder({} operations)", self.requests.len())
    }
}
