//! The ranks of a run.

use std::fmt;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::rc::Rc;

use super::network::{Network, Verdict};
use crate::{Device, Element, Result};

/// Runs `body` on this rank, and returns once it has ended on all. Call it from `main`.
///
/// If `body` returns an error or panics on any rank, what the other ranks are waiting for fails
/// with [`ErrorKind::Distributed`](crate::ErrorKind::Distributed). Rank 0 then prints the error of
/// the lowest rank that had one of its own to standard error, and all ranks get a failing status.
/// So return every error: a rank that carries on after one may be out of step with the others.
///
/// It starts and ends MPI, which a process can do once, unless the application has started it.
pub fn run<E: fmt::Display>(body: impl FnOnce(&World) -> Result<(), E>) -> ExitCode {
    let tell = |message: fmt::Arguments| drop(writeln!(std::io::stderr(), "{message}"));
    let network = match Network::connect() {
        Ok(network) => Rc::new(network),
        Err(error) => {
            tell(format_args!("{error}"));
            return ExitCode::FAILURE;
        }
    };
    let world = World { network: network.clone() };
    let failure = match catch_unwind(AssertUnwindSafe(|| body(&world))) {
        Ok(outcome) => outcome.err().map(|error| error.to_string()),
        Err(_) => Some("error: the program has panicked".to_owned()),
    };
    let verdict = network.conclude(failure);
    // Before MPI ends, because a launcher kills the other ranks as soon as one has failed.
    match &verdict {
        Verdict::Failure(Some((0, message))) => tell(format_args!("{message}")),
        Verdict::Failure(Some((rank, message))) => {
            tell(format_args!("{message}\n = on rank {rank} of {}", network.size));
        }
        Verdict::Failure(None) | Verdict::Success => {}
    }
    network.disconnect();
    if matches!(verdict, Verdict::Success) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// All ranks that were launched together. [`run`] provides it.
pub struct World {
    pub(super) network: Rc<Network>,
}

impl World {
    /// The number of this rank, from 0.
    pub fn rank(&self) -> usize {
        self.network.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.network.size
    }

    /// Like [`Device::new`], but the ranks on one host take its best adapters in turn: those with
    /// the backend and the kind of the very best. On `cpu` they divide its cores. It fails as that
    /// does.
    pub fn device(&self) -> Result<Device> {
        Device::default_for(self.network.seat, cfg!(feature = "wgpu-31"))
    }

    /// Like [`World::device`], but it fails as [`Device::gpu`] does if there is no adapter.
    pub fn gpu(&self) -> Result<Device> {
        self.named("gpu")
    }

    /// Like [`Device::named`], but the ranks on one host share it as for [`World::device`].
    pub fn named(&self, name: &str) -> Result<Device> {
        Device::named_for(self.network.seat, name)
    }

    /// Waits until all ranks have come here. Collective.
    ///
    /// # Errors
    /// [`ErrorKind::Distributed`](crate::ErrorKind::Distributed) if another rank has failed.
    pub fn barrier(&self) -> Result<()> {
        self.network.combine(Vec::<i32>::new(), |own, _| own).map(drop)
    }

    /// The `values` of rank 0, on every rank. Those of the others are ignored. Collective.
    ///
    /// # Errors
    /// [`ErrorKind::Distributed`](crate::ErrorKind::Distributed) if another rank has failed.
    pub fn broadcast<T: Element>(&self, values: &[T]) -> Result<Vec<T>> {
        let wide = self.network.broadcast(values.iter().map(|value| value.widen()).collect())?;
        Ok(wide.into_iter().map(T::narrow).collect())
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "World(rank {} of {})", self.rank(), self.size())
    }
}
