//! Time steps across ranks.

use std::fmt;

use super::call::Call;
use super::halo::HaloFill;
use super::{Decomposition, GlobalStorage};
use crate::api::call::GlobalCall;
use crate::{Arguments, Halo, Result, Stencil};

/// The operations of a [`GlobalProgram`], in the order in which a step runs them.
///
/// Adding one never fails. [`build`](Self::build) reports the first that is wrong.
#[must_use]
pub struct GlobalProgramBuilder {
    decomposition: Decomposition,
    requests: Vec<Result<Request>>,
}

enum Request {
    Call(Box<GlobalCall>, Vec<Option<GlobalStorage>>),
    Ready(Operation),
}

enum Operation {
    Call(Box<Call>),
    FillHalo(HaloFill),
    Copy([GlobalStorage; 2]),
    Swap([GlobalStorage; 2]),
}

impl GlobalProgramBuilder {
    pub(super) fn new(decomposition: Decomposition) -> Self {
        Self { decomposition, requests: Vec::new() }
    }

    /// Calls a stencil on [`GlobalStorage`]s, with the result that it has on one rank. The scalars
    /// that are left out here are given to [`GlobalProgram::run`].
    ///
    /// The domain is the decomposition's, unless the arguments have one that differs from it only
    /// along axes that are not periodic. The origins are those of the storages.
    pub fn call(mut self, stencil: &Stencil, arguments: impl Arguments) -> Self {
        let call = GlobalCall::new(stencil, arguments, self.decomposition.domain());
        self.requests.push(call.and_then(|call| {
            let storages = Call::arguments(&self.decomposition, &call)?;
            Ok(Request::Call(Box::new(call), storages))
        }));
        self
    }

    /// Fills the outer halo of `storage`, as [`GlobalStorage::fill_halo`] does.
    pub fn fill_halo(self, storage: &GlobalStorage, halo: &Halo) -> Self {
        let checked = storage.check_belongs_to(&self.decomposition);
        self.with(checked.and_then(|()| HaloFill::new(storage, halo)).map(Operation::FillHalo))
    }

    /// Copies all of `from` to `to`, which has the same type, shape, origin and overlap.
    pub fn copy(self, from: &GlobalStorage, to: &GlobalStorage) -> Self {
        let pair = self.pair("copy between", [from, to]);
        self.with(pair.map(Operation::Copy))
    }

    /// Lets two storages of the same type, shape, origin and overlap trade their contents. Nothing
    /// moves.
    pub fn swap(self, a: &GlobalStorage, b: &GlobalStorage) -> Self {
        let pair = self.pair("swap", [a, b]);
        self.with(pair.map(Operation::Swap))
    }

    fn pair(&self, action: &str, pair: [&GlobalStorage; 2]) -> Result<[GlobalStorage; 2]> {
        pair.iter().try_for_each(|storage| storage.check_belongs_to(&self.decomposition))?;
        pair[0].check_alike(pair[1], action)?;
        Ok(pair.map(GlobalStorage::clone))
    }

    fn with(mut self, operation: Result<Operation>) -> Self {
        self.requests.push(operation.map(Request::Ready));
        self
    }

    /// Works out the exchanges, and compiles this rank's kernels. Collective.
    ///
    /// # Errors
    /// As [`ProgramBuilder::build`](crate::ProgramBuilder::build);
    /// [`ErrorKind::Call`](crate::ErrorKind::Call) if an argument is no storage of this
    /// decomposition, or has too narrow an [overlap](super::GlobalStorageBuilder::overlap); and
    /// [`ErrorKind::Distributed`](crate::ErrorKind::Distributed) if another rank has failed.
    pub fn build(self) -> Result<GlobalProgram> {
        let Self { decomposition, requests } = self;
        let requests: Vec<_> = requests.into_iter().collect::<Result<_>>()?;
        let (mut operations, mut scalars) = (Vec::new(), Vec::new());
        for request in requests {
            operations.push(match request {
                Request::Call(call, arguments) => {
                    scalars.extend(call.open_scalars().map(str::to_owned));
                    Operation::Call(Box::new(Call::new(&decomposition, *call, &arguments)?))
                }
                Request::Ready(operation) => operation,
            });
        }
        Ok(GlobalProgram { decomposition, operations, scalars })
    }
}

/// The calls, halo fills, copies and swaps of one time step on the global domain: what
/// [`Program`](crate::Program) is on one rank. [`Decomposition::program`] starts one.
///
/// Before each kernel a rank fetches the cells of other ranks that the kernel reads, unless they
/// have not been written since it last did, in this program or any other. Each neighbour sends one
/// message, and a GPU computes the interior of the tile while they travel.
pub struct GlobalProgram {
    decomposition: Decomposition,
    operations: Vec<Operation>,
    /// The scalars that its calls leave open.
    scalars: Vec<String>,
}

impl GlobalProgram {
    /// Runs `steps` steps. Collective. `scalars` is `()`, or values by name for the scalars that
    /// calls were not given when the program was built. A run costs no more than its steps, so
    /// scalars that change can be given one step at a time.
    ///
    /// # Errors
    /// As [`Program::run`](crate::Program::run), and
    /// [`ErrorKind::Distributed`](crate::ErrorKind::Distributed) if another rank has failed.
    pub fn run(&mut self, steps: u64, scalars: impl Arguments) -> Result<()> {
        let calls = self.operations.iter_mut().filter_map(|operation| match operation {
            Operation::Call(call) => Some(&mut call.checked),
            _ => None,
        });
        GlobalCall::set_scalars(calls, &self.scalars, scalars)?;
        for _ in 0..steps {
            for operation in &mut self.operations {
                operation.run(&self.decomposition)?;
            }
            self.decomposition.network().check()?;
        }
        Ok(())
    }
}

impl Operation {
    fn run(&mut self, decomposition: &Decomposition) -> Result<()> {
        match self {
            Self::Call(call) => call.run(decomposition)?,
            Self::FillHalo(fill) => fill.run()?,
            Self::Copy([a, b]) | Self::Swap([a, b]) if a.is(b) => {}
            Self::Copy([from, to]) => {
                let (from, mut to) = (from.local(), to.local());
                to.storage.copy_from(&from.storage)?;
                to.ledger.clone_from(&from.ledger);
            }
            Self::Swap([a, b]) => std::mem::swap(&mut *a.local(), &mut *b.local()),
        }
        Ok(())
    }
}

impl fmt::Debug for GlobalProgramBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GlobalProgramBuilder({} operations)", self.requests.len())
    }
}

impl fmt::Debug for GlobalProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GlobalProgram({} operations on {:?})", self.operations.len(), self.decomposition)
    }
}
