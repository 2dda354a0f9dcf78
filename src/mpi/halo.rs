//! Boundary conditions on the outer halo of a global storage.

use index_vec::index_vec;

use super::GlobalStorage;
use super::exchange::{Exchange, Need, Storages, given};
use super::tiling::Position;
use crate::ir::{AXIS_NAMES, BoxSet, Cuboid, FieldId, I, J, K};
use crate::runtime::{Bindings, Geometry, Work};
use crate::{Axis, Boundary, Error, ErrorKind, Halo, Result};

/// The one storage of a fill's exchanges.
const FILLED: FieldId = FieldId::from_raw_unchecked(0);

/// A fill along one axis.
enum Pass {
    /// From the other side of the domain, wherever that is.
    Wrap(Exchange),
    /// From this rank's own elements.
    Local(Bindings),
}

pub(super) struct HaloFill {
    storages: Storages,
    passes: Vec<Pass>,
}

/// Fetches the outer halo along `axis` for the ranks that own it.
fn wrap(storage: &GlobalStorage, position: Position, axis: usize) -> Exchange {
    let (tiling, extent) = (storage.decomposition().tiling(), storage.extent());
    let wraps = [I, J].map(|each| each == axis);
    let width = (-extent.start[axis]).max(extent.end[axis] - tiling.domain[axis]);
    let mut exchange = Exchange::default();
    for reader in tiling.around(position, wraps.map(|wraps| if wraps { width } else { 0 }), wraps) {
        let mut cells = BoxSet::from(storage.within(tiling.territory(reader)));
        cells.remove(Cuboid::ALL.with(axis, 0..tiling.domain[axis]));
        exchange.add(&Need { reader, field: FILLED, cells: &cells, wraps }, storage, |_| true);
    }
    exchange
}

/// The fill of the local storage, if that has any of the outer halo. It spoils the overlap.
fn local(
    storage: &GlobalStorage,
    position: Position,
    axis: usize,
    boundary: Boundary,
) -> Option<Halo> {
    let tiling = storage.decomposition().tiling();
    let tile = tiling.tile(position).with(K, 0..tiling.domain[K]);
    let owned = storage.within(tiling.territory(position));
    let has_halo = owned.range(axis) != tile.range(axis) && !owned.is_empty();
    let origin = storage.local_index(tile.start).map(|index| index.max(0) as usize);
    let halo = Halo::new().along(Axis::SPATIAL[axis], boundary);
    has_halo.then(|| halo.origin(origin).domain([I, J, K].map(|axis| tile.len(axis) as usize)))
}

/// `halo` on the decomposition's domain, which it must not contradict.
pub(super) fn on_domain(storage: &GlobalStorage, halo: &Halo) -> Result<Halo> {
    let domain = storage.decomposition().domain();
    let (mut own, given) =
        (halo.clone().domain(domain), halo.clone().domain(halo.domain.unwrap_or(domain)));
    own.origin = None;
    if Geometry::new(storage, &given)?.domain != Geometry::new(storage, &own)?.domain {
        let message = "a halo fill across ranks cannot have an origin or a domain of its own";
        return Err(Error::new(ErrorKind::Storage, message));
    }
    Ok(own)
}

impl HaloFill {
    pub fn new(storage: &GlobalStorage, geometry: &Geometry) -> Result<Self> {
        let decomposition = storage.decomposition();
        let mut passes = Vec::new();
        for (axis, boundary) in geometry.boundaries.into_iter().enumerate() {
            let Some(boundary) = boundary else { continue };
            if axis != K && decomposition.periodic()[axis] && boundary != Boundary::Periodic {
                let message = format!(
                    "cannot fill the halo of {storage:?}: the decomposition is periodic along {}",
                    AXIS_NAMES[axis]
                );
                return Err(Error::new(ErrorKind::Storage, message));
            }
            let Some(position) = decomposition.position() else { continue };
            if boundary == Boundary::Periodic && axis != K {
                passes.push(Pass::Wrap(wrap(storage, position, axis)));
            } else if let Some(halo) = local(storage, position, axis, boundary) {
                let held = &storage.local().storage.held;
                let task = Work::fill_halo(held, &Geometry::new(held, &halo)?)?.prepare()?;
                passes.push(Pass::Local(Bindings::of_routine(task)));
            }
        }
        Ok(Self { storages: index_vec![Some(storage.clone())], passes })
    }

    pub fn run(&mut self) -> Result<()> {
        let storage = given(&self.storages, FILLED);
        let forget = || storage.local().ledger.forget(Cuboid::ALL);
        for pass in &mut self.passes {
            forget();
            match pass {
                Pass::Wrap(exchange) => {
                    exchange.run(storage.decomposition(), &self.storages, || Ok(()))?;
                }
                Pass::Local(fill) => {
                    let held = &storage.local().storage.held;
                    fill.run(|_| held, &[])?;
                }
            }
        }
        forget();
        Ok(())
    }
}

impl GlobalStorage {
    /// Fills the outer halo round the decomposition's domain, as
    /// [`Storage::fill_halo`](crate::Storage::fill_halo) does on one rank. Collective.
    ///
    /// Calls need no fill along the periodic axes of the decomposition. They fetch just the part of
    /// that halo which they read, so fill it before a gather that is to have all of it.
    ///
    /// # Errors
    /// As on one rank; [`ErrorKind::Storage`] if `halo` has another origin or domain, or another
    /// boundary along a periodic axis; and [`ErrorKind::Distributed`] if another rank has failed.
    pub fn fill_halo(&self, halo: &Halo) -> Result<()> {
        HaloFill::new(self, &Geometry::new(self, &on_domain(self, halo)?)?)?.run()
    }
}
