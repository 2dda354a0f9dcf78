//! Names for the dimensions of a storage.

use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::Arc;

/// The part that a dimension plays in a stencil.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Axis {
    /// The first horizontal axis.
    I,
    /// The second horizontal axis.
    J,
    /// The vertical axis.
    K,
    /// A data dimension, counted from 0.
    Data(usize),
}

impl Axis {
    pub(crate) const SPATIAL: [Self; 3] = [Self::I, Self::J, Self::K];

    /// The index of I, J or K.
    pub(crate) fn spatial(self) -> Option<usize> {
        Self::SPATIAL.iter().position(|&axis| axis == self)
    }
}

/// A value that names a dimension, and says which axis it plays.
///
/// ```
/// use gridwind::{Axis, Device, Dimension};
///
/// #[derive(Clone, Copy, Debug, PartialEq)]
/// enum Earth { Lon, Lat, Level }
///
/// impl Dimension for Earth {
///     fn axis(&self) -> Axis {
///         match self {
///             Earth::Lon => Axis::I,
///             Earth::Lat => Axis::J,
///             Earth::Level => Axis::K,
///         }
///     }
/// }
///
/// let grid = Device::new()?.storage([30, 90, 180]).dims([Earth::Level, Earth::Lat, Earth::Lon]);
/// let temperature = grid.full(288.0)?;
/// assert_eq!(temperature.dims()[0].get(), Some(&Earth::Level));
/// assert_eq!(temperature.dims()[0].axis(), Axis::K);
/// # Ok::<(), gridwind::Error>(())
/// ```
pub trait Dimension: Any + Debug + Send + Sync {
    /// The axis that this dimension plays.
    fn axis(&self) -> Axis;
}

impl Dimension for Axis {
    fn axis(&self) -> Axis {
        *self
    }
}

/// Any [`Dimension`]. Convert to this to mix several types in one list.
#[derive(Clone)]
pub struct Dim(Arc<dyn Dimension>);

impl Dim {
    /// The axis that this dimension plays.
    pub fn axis(&self) -> Axis {
        self.0.axis()
    }

    /// The value that it was made from, if that is a `D`.
    pub fn get<D: Dimension>(&self) -> Option<&D> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl<D: Dimension> From<D> for Dim {
    fn from(dimension: D) -> Self {
        Self(Arc::new(dimension))
    }
}

impl Debug for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
