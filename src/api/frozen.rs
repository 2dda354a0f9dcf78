//! Calls that are checked and compiled in advance.

use std::fmt;

use super::args::Arguments;
use crate::backend::Schedule;
use crate::ir::Result;
use crate::runtime::Frozen;

/// A stencil with its domain, origins and storages settled, and its pipelines and bind groups
/// built. A call only writes the scalars and records the dispatches. It keeps its storages alive.
///
/// ```
/// use gridwind::{Device, Stencil, args, ndarray::Array3};
///
/// let decay = Stencil::from_source(
///     "
/// def decay(q: Field[np.float32], q_new: Field[np.float32], *, rate: np.float32):
///     with computation(PARALLEL), interval(...):
///         q_new = rate * q
/// ",
///     None,
/// )?;
/// let grid = Device::new()?.storage([8, 8, 4]);
/// let (a, b) = (grid.ones::<f32>()?, grid.zeros::<f32>()?);
/// let step = decay.freeze(args! { q = a, q_new = b, rate = 0.5 })?;
/// step.call(())?;
/// step.call(args! { q = b, q_new = a, rate = 0.25 })?;
///
/// let result: Array3<f32> = a.to_array()?;
/// assert_eq!(result[[0, 0, 0]], 0.125);
/// # Ok::<(), gridwind::Error>(())
/// ```
pub struct FrozenStencil(pub(super) Frozen);

impl FrozenStencil {
    /// Runs the stencil. Pass `()` to run it as it was frozen, or arguments that replace some of
    /// its scalars and storages for this call.
    ///
    /// A replacement has the type, shape, dimensions and origin of the storage that it replaces.
    /// The bind groups of each set of storages are kept. Nothing is compiled again, unless the
    /// storages alias in a new way or, in a stencil with more fields than the adapter has bindings,
    /// lie in other slabs.
    ///
    /// # Errors
    /// [`ErrorKind::Call`](crate::ErrorKind::Call) or
    /// [`ErrorKind::WrongDevice`](crate::ErrorKind::WrongDevice) if a scalar is missing, a
    /// replacement does not suit, or a domain or origin is given; and whatever the device reports.
    pub fn call(&self, arguments: impl Arguments) -> Result<()> {
        self.0.run(arguments.parts())
    }

    /// The size of the domain along I, J and K, given or deduced.
    pub fn domain(&self) -> [usize; 3] {
        self.0.site.domain.map(|size| size as usize)
    }

    /// How it runs with the storages that it was frozen with; `None` on the reference device.
    pub fn schedule(&self) -> Option<&Schedule> {
        self.0.variant.executable.schedule()
    }

    /// The least traffic of a call in bytes: each input read once and each output written once.
    pub fn least_traffic(&self) -> u64 {
        self.0.variant.traffic
    }
}

impl fmt::Debug for FrozenStencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FrozenStencil({} on {:?})", self.0.site.stencil.checked.ir.name, self.domain())
    }
}
