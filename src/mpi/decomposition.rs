//! A global domain, divided among the ranks.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::rc::{Rc, Weak};

use rustc_hash::FxBuildHasher;

use super::World;
use super::network::Network;
use super::tiling::{Position, Tiling, Wraps};
use crate::{Axis, Device, Error, ErrorKind, Result};

/// As for the domain of any call.
const LARGEST_SIZE: usize = 1 << 30;

/// A global domain, divided along I and J into one tile for each rank. Clones are handles to the
/// same one.
///
/// The tiles are as many and as square as the ranks allow, and their sizes along an axis differ by
/// one point at most. Ranks for which the domain has no column left are idle.
#[derive(Clone)]
pub struct Decomposition(Rc<Inner>);

struct Inner {
    network: Rc<Network>,
    device: Device,
    tiling: Tiling,
    periodic: Wraps,
    /// To find the storage that an argument stands in for.
    storages: RefCell<Vec<Weak<dyn Any>>>,
    sent: Cell<Traffic>,
}

/// What a rank has sent to others in exchanges and halo fills.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The number of messages.
    pub messages: u64,
    /// Their bytes in all. `bool`, `i8` and `i16` take four each, as on a device.
    pub bytes: u64,
}

impl Decomposition {
    /// Divides a domain of this size along I, J and K. This rank computes on `device`.
    ///
    /// Along each `periodic` axis, every call sees the halos of its arguments as if
    /// [`Halo::periodic`](crate::Halo::periodic) had filled them just before it.
    ///
    /// # Errors
    /// [`ErrorKind::Option`] if an axis other than I and J is periodic, and
    /// [`ErrorKind::TooLarge`] if a size exceeds 2<sup>30</sup>.
    pub fn new(
        world: &World,
        device: &Device,
        domain: [usize; 3],
        periodic: &[Axis],
    ) -> Result<Self> {
        if let Some(axis) = periodic.iter().find(|axis| !matches!(axis, Axis::I | Axis::J)) {
            return Err(Error::with_remedy(
                ErrorKind::Option,
                format!("a decomposition can be periodic along I and J, but not along {axis:?}"),
                "fill the halo along K with `fill_halo`",
            ));
        }
        if domain.iter().any(|&size| size > LARGEST_SIZE) {
            let message =
                format!("the domain {domain:?} is beyond the largest size, {LARGEST_SIZE}");
            return Err(Error::new(ErrorKind::TooLarge, message));
        }
        Ok(Self(Rc::new(Inner {
            network: world.network.clone(),
            device: device.clone(),
            tiling: Tiling::new(domain.map(|size| size as i64), world.size()),
            periodic: [Axis::I, Axis::J].map(|axis| periodic.contains(&axis)),
            storages: RefCell::default(),
            sent: Cell::default(),
        })))
    }

    /// The size of the global domain along I, J and K.
    pub fn domain(&self) -> [usize; 3] {
        self.0.tiling.domain.map(|size| size as usize)
    }

    /// The number of tiles along I and J. Ranks from their product on are idle.
    pub fn tiles(&self) -> [usize; 2] {
        self.0.tiling.counts
    }

    /// The device of this rank.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// What this rank has sent so far. Scatters, gathers and reductions do not count.
    pub fn sent(&self) -> Traffic {
        self.0.sent.get()
    }

    pub(super) fn count(&self, messages: usize, bytes: usize) {
        self.0.sent.update(|sent| Traffic {
            messages: sent.messages + messages as u64,
            bytes: sent.bytes + bytes as u64,
        });
    }

    pub(super) fn network(&self) -> &Network {
        &self.0.network
    }

    pub(super) fn rank(&self) -> usize {
        self.0.network.rank
    }

    pub(super) fn tiling(&self) -> &Tiling {
        &self.0.tiling
    }

    /// `None` if this rank is idle.
    pub(super) fn position(&self) -> Option<Position> {
        self.0.tiling.position(self.rank())
    }

    pub(super) fn periodic(&self) -> Wraps {
        self.0.periodic
    }

    pub(super) fn register(&self, storage: Weak<dyn Any>) {
        let mut storages = self.0.storages.borrow_mut();
        storages.retain(|known| known.strong_count() > 0);
        storages.push(storage);
    }

    /// The first that is registered, alive and `wanted`.
    pub(super) fn find<T: Any>(&self, wanted: impl Fn(&T) -> bool) -> Option<Rc<T>> {
        let storages = self.0.storages.borrow();
        let mut alive = storages.iter().filter_map(|known| known.upgrade()?.downcast().ok());
        alive.find(|storage| wanted(storage))
    }

    /// Fails on all ranks unless they have the same `value`, and this same decomposition. `what`
    /// completes "rank 1 has ... than rank 0". Collective.
    pub(super) fn agree(&self, what: &str, value: impl Hash) -> Result<()> {
        let grid = (self.0.tiling.domain, self.0.periodic);
        let own = [FxBuildHasher.hash_one(grid), FxBuildHasher.hash_one(value)];
        let (network, nobody) = (self.network(), u64::MAX);
        let roots = network.broadcast(own.to_vec())?;
        let dissent =
            |n: usize| if roots.get(n) == Some(&own[n]) { nobody } else { network.rank as u64 };
        let first = network.combine(vec![dissent(0), dissent(1)], u64::min)?;
        let subjects = ["another domain, or other periodic axes,", what];
        match first.into_iter().zip(subjects).find(|&(rank, _)| rank != nobody) {
            None => Ok(()),
            Some((rank, what)) => Err(Error::with_remedy(
                ErrorKind::Distributed,
                format!("rank {rank} has {what} than rank 0"),
                "all ranks need the same source, externals, options and operations",
            )),
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Decomposition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [i, j] = self.tiles();
        write!(f, "Decomposition({:?} in {i} by {j} tiles)", self.domain())
    }
}
