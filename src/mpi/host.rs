//! Moves the elements of a global storage to and from the hosts, and reduces them.

use std::ops::Range;

use ndarray::{Array, ArrayD, ArrayViewD, AsArray, Dimension, Slice, SliceInfoElem};

use super::GlobalStorage;
use super::network::{ROOT, out_of_step};
use crate::api::storage::check_array;
use crate::backend::Partial;
use crate::ir::{Cuboid, I, J};
use crate::runtime::{Operand, new_array};
use crate::{Axis, Element, Error, ErrorKind, Result, Statistics};

fn refuse<T>(message: String) -> Result<T> {
    Err(Error::new(ErrorKind::Storage, message))
}

fn widened<T: Element>(array: ArrayViewD<T>) -> Vec<T::Wide> {
    array.iter().map(|element| element.widen()).collect()
}

impl GlobalStorage {
    /// `None` if `rank` is idle.
    fn owned_by(&self, rank: usize) -> Option<Cuboid> {
        let tiling = self.decomposition().tiling();
        Some(self.within(tiling.territory(tiling.position(rank)?)))
    }

    /// The same, but also `None` if an earlier rank has the same elements.
    fn contributed_by(&self, rank: usize) -> Option<Cuboid> {
        let position = self.decomposition().tiling().position(rank)?;
        let repeats = |axis: usize| !self.axes().has(axis) && position[axis] > 0;
        self.owned_by(rank).filter(|cells| !repeats(I) && !repeats(J) && !cells.is_empty())
    }

    /// The indices of `cells` along each dimension, in an array that has the cells `all`.
    fn indices(&self, cells: Option<Cuboid>, all: Cuboid) -> Vec<Range<usize>> {
        let range = |(axis, &size): (&Axis, &usize)| match (axis.spatial(), cells) {
            (None, _) => 0..size,
            (Some(axis), Some(cells)) if cells.len(axis) > 0 => {
                let index = |at: i64| (at - all.start[axis]) as usize;
                index(cells.start[axis])..index(cells.end[axis])
            }
            (Some(_), _) => 0..0,
        };
        self.form().spec.order.iter().zip(self.shape()).map(range).collect()
    }

    fn local_slice(&self, cells: Option<Cuboid>) -> Vec<SliceInfoElem> {
        self.indices(cells, self.local_cells()).into_iter().map(SliceInfoElem::from).collect()
    }

    fn own_slice(&self) -> Vec<SliceInfoElem> {
        self.local_slice(self.owned_by(self.decomposition().rank()))
    }

    fn part_of(&self, rank: usize) -> Vec<Range<usize>> {
        self.indices(self.owned_by(rank), self.extent())
    }

    /// The indices of the elements that this rank owns, along each dimension of the global shape.
    pub fn part(&self) -> Vec<Range<usize>> {
        self.part_of(self.decomposition().rank())
    }

    /// Copies this rank's [part](Self::part) to the host. It fails as
    /// [`Storage::to_array`](crate::Storage::to_array) does.
    pub fn part_to_array<T: Element, D: Dimension>(&self) -> Result<Array<T, D>> {
        self.local().storage.slice(self.own_slice())?.to_array()
    }

    /// Replaces this rank's [part](Self::part), so that no rank has to hold the whole field.
    /// Collective. It fails as [`Storage::assign`](crate::Storage::assign) does.
    pub fn assign_part<'a, T: Element, D: Dimension>(
        &self,
        array: impl AsArray<'a, T, D>,
    ) -> Result<()> {
        let mut local = self.local();
        local.ledger.forget(Cuboid::ALL);
        local.storage.slice(self.own_slice())?.assign(array)
    }

    /// The part of `owner`, from a message of `sender`.
    fn receive_part<T: Element>(&self, sender: usize, owner: usize) -> Result<ArrayD<T>> {
        let shape: Vec<_> = self.part_of(owner).iter().map(Range::len).collect();
        let elements = self.decomposition().network().receive(sender)?;
        let elements = elements.into_iter().map(T::narrow).collect();
        ArrayD::from_shape_vec(shape, elements).map_err(|_| out_of_step(sender))
    }

    /// Replaces all elements with those of the `array` of rank 0. The other ranks pass `None`.
    /// Collective.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if rank 0 has no array, or one of another type or shape;
    /// [`ErrorKind::Distributed`] if another rank has failed; and whatever the device reports.
    pub fn scatter<T: Element, D: Dimension>(
        &self,
        array: Option<ndarray::ArrayView<'_, T, D>>,
    ) -> Result<()> {
        check_array::<T>(self.dtype(), self.shape(), None)?;
        let network = self.decomposition().network();
        if network.rank != ROOT {
            return self.assign_part(&self.receive_part::<T>(ROOT, network.rank)?);
        }
        let Some(array) = array.map(|array| array.into_dyn()) else {
            return refuse("rank 0 has no array to scatter".to_owned());
        };
        if array.shape() != self.shape() {
            let (own, other) = (self.shape(), array.shape());
            return refuse(format!("the shape is {own:?}, but the array's is {other:?}"));
        }
        let part = |rank| {
            let ranges = self.part_of(rank);
            array.slice_each_axis(|each| Slice::from(ranges[each.axis.index()].clone()))
        };
        (1..network.size).try_for_each(|rank| network.send(rank, &widened(part(rank))))?;
        self.assign_part(part(ROOT))
    }

    /// All elements on rank 0, and `None` on the others. Collective.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if `T` or `D` does not match, [`ErrorKind::Distributed`] if another
    /// rank has failed, and whatever the device reports.
    pub fn gather<T: Element, D: Dimension>(&self) -> Result<Option<Array<T, D>>> {
        check_array::<T>(self.dtype(), self.shape(), D::NDIM)?;
        let network = self.decomposition().network();
        let own: ArrayD<T> = self.part_to_array()?;
        if network.rank != ROOT {
            if self.contributed_by(network.rank).is_some() {
                network.send(ROOT, &widened(own.view()))?;
            }
            return Ok(None);
        }
        let mut all = new_array(self.shape())?;
        let mut place = |rank, part: &ArrayD<T>| {
            let ranges = self.part_of(rank);
            all.slice_each_axis_mut(|each| Slice::from(ranges[each.axis.index()].clone()))
                .assign(part);
        };
        place(ROOT, &own);
        for rank in (1..network.size).filter(|&rank| self.contributed_by(rank).is_some()) {
            place(rank, &self.receive_part(rank, rank)?);
        }
        Ok(Some(all.into_dimensionality().expect("the rank has been checked")))
    }

    /// Reduces the elements in the global domain, and gives all ranks the same result. Collective.
    ///
    /// The sum is rounded in an order that depends on the tiles, and on nothing else.
    ///
    /// # Errors
    /// [`ErrorKind::Distributed`] if another rank has failed, and as
    /// [`Storage::statistics`](crate::Storage::statistics).
    pub fn statistics(&self) -> Result<Statistics> {
        let decomposition = self.decomposition();
        let inside = self.within(Cuboid::of_size(decomposition.tiling().domain));
        let mut own = Partial::NOTHING.0;
        if let Some(cells) = self.contributed_by(decomposition.rank()) {
            let slice = self.local_slice(Some(cells.intersection(inside)));
            let Statistics { sum, min, max, .. } =
                self.local().storage.slice(slice)?.statistics()?;
            own = [sum, min, max];
        }
        let merge = |a, b| Partial(a).merge(Partial(b)).0;
        let total = Partial(decomposition.network().combine(vec![own], merge)?[0]);
        let components = self.form().spec.layout.components as u64;
        Ok(Statistics::new(inside.volume() as u64 * components, total))
    }
}
