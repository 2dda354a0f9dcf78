//! Reductions. One pass over memory gives them all, so there is no choice of operation.

use ndarray::SliceInfoElem;

use super::storage::{Storage, StorageSlice};
use crate::backend::Partial;
use crate::ir::Result;
use crate::runtime::{Axis, PendingReduction};

/// The sum and the extremes of some elements of any type, as `f64`; `true` counts as 1.
///
/// They are computed in `f64` in an order that depends only on which elements are chosen, so every
/// run and every device gives the same numbers. A NaN among the elements makes all of them NaN.
///
/// ```
/// use gridwind::{Device, ndarray::array};
///
/// let depth = Device::new()?.storage([5]).origin([1]).from_array(&array![9., 1., -4., 2., 9.])?;
/// let inside = depth.interior().statistics()?;
/// assert_eq!((inside.sum, inside.min, inside.max, inside.max_abs()), (-1.0, -4.0, 2.0, 4.0));
/// assert!(inside.is_finite());
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// The number of elements.
    pub count: u64,
    /// Their sum.
    pub sum: f64,
    /// The least of them; infinite if there are none.
    pub min: f64,
    /// The greatest of them; minus infinity if there are none.
    pub max: f64,
}

impl Statistics {
    /// The largest magnitude; 0 if there are no elements.
    pub fn max_abs(&self) -> f64 {
        if self.count == 0 { 0.0 } else { self.min.abs().max(self.max.abs()) }
    }

    /// Whether no element is infinite or NaN.
    pub fn is_finite(&self) -> bool {
        self.max_abs().is_finite()
    }

    pub(crate) fn new(count: u64, Partial([sum, min, max]): Partial) -> Self {
        Self { count, sum, min, max }
    }
}

impl StorageSlice<'_> {
    /// Reduces the elements on the device, after the calls so far, and waits for the result.
    ///
    /// # Errors
    /// As [`statistics_later`](Self::statistics_later) and [`PendingStatistics::wait`].
    pub fn statistics(&self) -> Result<Statistics> {
        self.statistics_later()?.wait()
    }

    /// Starts to reduce the elements as they are after the calls so far. Later calls neither wait
    /// for the result nor change it.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if one J row exceeds a binding, and if
    /// the device is lost or out of memory.
    pub fn statistics_later(&self) -> Result<PendingStatistics> {
        let pending = PendingReduction::new(&self.storage.held, &self.selection)?;
        Ok(PendingStatistics { count: self.shape().iter().product::<usize>() as u64, pending })
    }
}

impl Storage {
    /// The storage without its halo, which is taken to be as wide after the domain as the origin
    /// makes it before.
    pub fn interior(&self) -> StorageSlice<'_> {
        let spec = self.held.spec();
        let inside = |(axis, &size): (&Axis, &usize)| {
            let halo = axis.spatial().map_or(0, |axis| spec.origin[axis]);
            SliceInfoElem::from(halo..size - halo)
        };
        let slice: Vec<_> = spec.order.iter().zip(&spec.shape).map(inside).collect();
        self.slice(slice).expect("an origin lies within the shape")
    }

    /// Reduces all elements, halos included, as [`StorageSlice::statistics`] does.
    pub fn statistics(&self) -> Result<Statistics> {
        StorageSlice::whole(self).statistics()
    }

    /// Starts to reduce all elements, halos included, as [`StorageSlice::statistics_later`] does.
    pub fn statistics_later(&self) -> Result<PendingStatistics> {
        StorageSlice::whole(self).statistics_later()
    }
}

/// [`Statistics`] that are on their way from the device.
#[must_use]
pub struct PendingStatistics {
    count: u64,
    pending: PendingReduction,
}

impl PendingStatistics {
    /// Whether [`wait`](Self::wait) would return without waiting for the device.
    pub fn is_ready(&self) -> bool {
        self.pending.is_ready()
    }

    /// The result, once it has arrived.
    ///
    /// # Errors
    /// Whatever [`Device::synchronize`](crate::Device::synchronize) reports of the calls before it.
    pub fn wait(self) -> Result<Statistics> {
        Ok(Statistics::new(self.count, self.pending.wait()?))
    }
}

impl std::fmt::Debug for PendingStatistics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingStatistics").finish_non_exhaustive()
    }
}
