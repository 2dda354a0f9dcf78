//! Time steps across ranks.

use std::fmt;

use rustc_hash::FxHashMap;

use super::call::{self, GlobalCall};
use super::halo::{self, HaloFill};
use super::{Decomposition, GlobalStorage};
use crate::runtime::{Bindings, OpenScalars, Operand, Step, Work};
use crate::{Arguments, Halo, Result, Stencil};

/// The operations of a [`GlobalProgram`], in the order in which a step runs them.
///
/// Adding one never fails. [`build`](Self::build) reports the first that is wrong.
#[must_use]
pub struct GlobalProgramBuilder {
    decomposition: Decomposition,
    steps: Vec<Result<Step<GlobalStorage>>>,
}

/// A step that is ready to run. What is stale is known only then, so there is no fixed list of
/// tasks.
enum Ready {
    Call(GlobalCall),
    FillHalo(HaloFill),
    Copy([GlobalStorage; 2], Bindings),
    Swap([GlobalStorage; 2]),
}

impl Decomposition {
    /// Starts a list of operations.
    pub fn program(&self) -> GlobalProgramBuilder {
        GlobalProgramBuilder { decomposition: self.clone(), steps: Vec::new() }
    }
}

/// All that ranks must agree on, but the stencils: each step, and which storages it has.
fn describe(steps: &[Step<GlobalStorage>]) -> Vec<String> {
    let mut numbers = FxHashMap::default();
    let mut storage = |storage: &GlobalStorage| {
        let next = numbers.len();
        (
            *numbers.entry(storage.address()).or_insert(next),
            storage.form().spec.hash,
            storage.overlap(),
        )
    };
    let step = |step: &Step<GlobalStorage>| {
        let storages: Vec<_> = step.operands().into_iter().map(&mut storage).collect();
        let boundaries =
            if let Step::FillHalo(_, geometry) = step { Some(geometry.boundaries) } else { None };
        format!("{:?}", (std::mem::discriminant(step), storages, boundaries))
    };
    steps.iter().map(step).collect()
}

impl GlobalProgramBuilder {
    /// Calls a stencil on [`GlobalStorage`]s, with the result that it has on one rank. The scalars
    /// that are left out here are given to [`GlobalProgram::run`].
    ///
    /// The domain is the decomposition's, unless the arguments have one that differs from it only
    /// along axes that are not periodic. The origins are those of the storages.
    pub fn call(self, stencil: &Stencil, arguments: impl Arguments) -> Self {
        let call = call::check(&self.decomposition, stencil, arguments);
        self.with([], || call.map(Step::Call))
    }

    /// Fills the outer halo of `storage`, as [`GlobalStorage::fill_halo`] does.
    pub fn fill_halo(self, storage: &GlobalStorage, halo: &Halo) -> Self {
        self.with([storage], || Step::fill_halo(storage, &halo::on_domain(storage, halo)?))
    }

    /// Copies all of `from` to `to`, which has the same type, shape, origin and overlap.
    pub fn copy(self, from: &GlobalStorage, to: &GlobalStorage) -> Self {
        self.with([from, to], || Step::copy(from, to))
    }

    /// Lets two storages of the same type, shape, origin and overlap trade their contents. Nothing
    /// moves.
    pub fn swap(self, a: &GlobalStorage, b: &GlobalStorage) -> Self {
        self.with([a, b], || Step::swap(a, b))
    }

    /// Adds a `step`, if `storages` belong to the decomposition.
    fn with<const N: usize>(
        mut self,
        storages: [&GlobalStorage; N],
        step: impl FnOnce() -> Result<Step<GlobalStorage>>,
    ) -> Self {
        let own =
            storages.iter().try_for_each(|storage| storage.check_belongs_to(&self.decomposition));
        self.steps.push(own.and_then(|()| step()));
        self
    }

    /// Works out the exchanges, and compiles this rank's kernels. Collective.
    ///
    /// # Errors
    /// As [`ProgramBuilder::build`](crate::ProgramBuilder::build);
    /// [`ErrorKind::Call`](crate::ErrorKind::Call) if an argument is no storage of this
    /// decomposition, or has too narrow an [overlap](super::GlobalStorageBuilder::overlap); and
    /// [`ErrorKind::Distributed`](crate::ErrorKind::Distributed) if another rank has failed, or has
    /// other stencils, options, storages or operations.
    pub fn build(self) -> Result<GlobalProgram> {
        let Self { decomposition, steps } = self;
        let steps: Vec<_> = steps.into_iter().collect::<Result<_>>()?;
        decomposition.agree("other operations or storages in its program", describe(&steps))?;
        let open = OpenScalars::of(steps.iter().filter_map(Step::scalars));
        let ready = |step| match step {
            Step::Call(call) => GlobalCall::new(&decomposition, call).map(Ready::Call),
            Step::FillHalo(storage, geometry) => {
                HaloFill::new(&storage, &geometry).map(Ready::FillHalo)
            }
            Step::Copy(both) => {
                let [from, to] = both.each_ref().map(|end| end.local().storage.held.clone());
                Ok(Ready::Copy(both, Bindings::of_routine(Work::copy([&from, &to]).prepare()?)))
            }
            Step::Swap(both) => Ok(Ready::Swap(both)),
        };
        let steps = steps.into_iter().map(ready).collect::<Result<_>>()?;
        Ok(GlobalProgram { decomposition, steps, open })
    }
}

/// The calls, halo fills, copies and swaps of one time step on the global domain: what
/// [`Program`](crate::Program) is on one rank. [`Decomposition::program`] starts one.
///
/// Before each kernel a rank fetches the cells of other ranks that the kernel reads, unless they
/// have not been written since it last did, in this program or any other. Each neighbour sends one
/// message, and the interior of the tile is computed while they travel.
pub struct GlobalProgram {
    decomposition: Decomposition,
    steps: Vec<Ready>,
    open: OpenScalars,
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
        let (list, settings) = scalars.parts();
        self.open.check(list, settings)?;
        for step in &mut self.steps {
            if let Ready::Call(call) = step {
                call.scalars.set_open(list)?;
            }
        }
        for _ in 0..steps {
            for step in &mut self.steps {
                step.run(&self.decomposition)?;
            }
            self.decomposition.network().check()?;
        }
        Ok(())
    }
}

impl Ready {
    fn run(&mut self, decomposition: &Decomposition) -> Result<()> {
        match self {
            Self::Call(call) => call.run(decomposition)?,
            Self::FillHalo(fill) => fill.run()?,
            Self::Copy([a, b], _) | Self::Swap([a, b]) if a.address() == b.address() => {}
            Self::Copy([from, to], copy) => {
                let (from, mut to) = (from.local(), to.local());
                copy.run(|slot| &[&from, &to][slot.index()].storage.held, &[])?;
                to.ledger.clone_from(&from.ledger);
            }
            Self::Swap([a, b]) => std::mem::swap(&mut *a.local(), &mut *b.local()),
        }
        Ok(())
    }
}

impl fmt::Debug for GlobalProgramBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GlobalProgramBuilder({} operations)", self.steps.len())
    }
}

impl fmt::Debug for GlobalProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GlobalProgram({} operations on {:?})", self.steps.len(), self.decomposition)
    }
}
