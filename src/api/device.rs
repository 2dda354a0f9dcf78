//! Where storages live and stencils run.

use std::fmt;
use std::sync::Arc;

use crate::backend::wgpu::{Gpu, describe_all, filters};
use crate::backend::{Adapter, MemoryUse, reference};
use crate::ir::{Error, ErrorKind, Result};
use crate::runtime::{self, cache_dir};

/// A GPU, or the reference backend on the host. Clones are handles to the same device, and any
/// thread may use them.
///
/// Calls on a GPU return once they are recorded. They run in program order, and reading a storage
/// waits for them.
///
/// ```
/// let device = gridwind::Device::new()?;
/// let field = device.storage([64, 64, 10]).zeros::<f32>()?;
/// assert_eq!(field.device(), &device);
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Device(pub(crate) runtime::Device);

/// How much of an adapter to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// Its own limits, and 64-bit types where it has them.
    Native,
    /// Only what WebGPU promises of every adapter: no 64-bit types, and 8 storage buffers. This
    /// runs the portable path on any machine.
    Baseline,
}

impl Device {
    /// The best GPU or, if there is none, the reference backend, with a warning to the `log`.
    ///
    /// # Errors
    /// If an adapter is found but cannot be opened.
    pub fn new() -> Result<Self> {
        Self::nth_or_reference(0)
    }

    /// As [`Device::new`], for the process that is `turn`-th to take one of the best adapters.
    pub(crate) fn nth_or_reference(turn: usize) -> Result<Self> {
        Ok(Self::open(Self::profile_of_environment()?, turn)?.unwrap_or_else(|| {
            let filters = filters();
            log::warn!("found no GPU adapter{filters}, so the reference backend runs instead");
            Self::reference()
        }))
    }

    /// The best GPU. `WGPU_BACKEND` and `WGPU_ADAPTER_NAME` narrow the choice, and
    /// `GRIDWIND_PROFILE=baseline` selects [`Profile::Baseline`].
    ///
    /// # Errors
    /// [`ErrorKind::NoAdapter`] if there is none.
    pub fn gpu() -> Result<Self> {
        Self::nth_gpu(0)
    }

    pub(crate) fn nth_gpu(turn: usize) -> Result<Self> {
        Self::open(Self::profile_of_environment()?, turn)?.ok_or_else(no_adapter)
    }

    /// Like [`Device::gpu`], with a profile of the caller's choice.
    ///
    /// # Errors
    /// [`ErrorKind::NoAdapter`] if there is no adapter.
    ///
    /// ```
    /// use gridwind::{Device, Profile};
    /// let portable = Device::gpu_with(Profile::Baseline)?;
    /// assert!(!portable.adapter().unwrap().native_f64);
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn gpu_with(profile: Profile) -> Result<Self> {
        Self::open(profile, 0)?.ok_or_else(no_adapter)
    }

    /// `None` if there is no adapter.
    fn open(profile: Profile, turn: usize) -> Result<Option<Self>> {
        let gpu = Gpu::open(profile == Profile::Baseline, cache_dir().as_deref(), turn)?;
        Ok(gpu.map(Self::of_gpu))
    }

    pub(super) fn of_gpu(gpu: Gpu) -> Self {
        Self(runtime::Device(Arc::new(gpu)))
    }

    /// The host, which follows the execution model literally. All reference devices are one.
    pub fn reference() -> Self {
        Self(runtime::Device(reference::open()))
    }

    fn profile_of_environment() -> Result<Profile> {
        match std::env::var("GRIDWIND_PROFILE").unwrap_or_default().as_str() {
            "" | "native" => Ok(Profile::Native),
            "baseline" => Ok(Profile::Baseline),
            other => Err(Error::new(
                ErrorKind::Option,
                format!("GRIDWIND_PROFILE is `{other}`, not `native` or `baseline`"),
            )),
        }
    }

    /// The adapters that [`Device::gpu`] chooses from, best first.
    pub fn adapters() -> Vec<Adapter> {
        describe_all()
    }

    /// The adapter as it was opened, or `None` for the reference backend.
    pub fn adapter(&self) -> Option<Adapter> {
        self.0.info().adapter.clone()
    }

    /// Submits the calls that are recorded, without waiting for them.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn flush(&self) -> Result<()> {
        self.0.flush()
    }

    /// Waits until all calls so far have finished.
    ///
    /// # Errors
    /// If the device is lost, or a loop in one of the calls did not end. What the calls since the
    /// last wait wrote is then undefined. Such a fault is reported here or by the next read, once
    /// to each thread whose calls it may have spoiled.
    pub fn synchronize(&self) -> Result<()> {
        self.0.synchronize()
    }

    /// The memory that the device holds now.
    ///
    /// ```
    /// let device = gridwind::Device::gpu()?;
    /// drop(device.storage([100, 100, 10]).empty::<f64>()?);
    /// assert!(device.memory().reserved >= 800_000);
    /// device.trim()?;
    /// assert_eq!(device.memory().reserved, 0);
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn memory(&self) -> MemoryUse {
        self.0.usage()
    }

    /// Gives empty slabs and the stack back to the system. Nothing else ever does.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn trim(&self) -> Result<()> {
        self.0.trim()
    }
}

fn no_adapter() -> Error {
    Error::with_remedy(
        ErrorKind::NoAdapter,
        format!("found no GPU adapter{}", filters()),
        "install a Vulkan driver (Debian's mesa-vulkan-drivers has a software one), \
         or use the reference backend",
    )
}

/// The adapter's name, or `reference`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;

    use super::*;
    use crate::{Stencil, args};

    /// Hardware needs these corrections, and the software drivers would otherwise never run them.
    #[test]
    fn corrected_quotients_and_roots_have_the_hosts_bits() -> Result<()> {
        let mut gpu = Gpu::open(false, None, 0)?.ok_or_else(no_adapter)?;
        gpu.target.exact_division = false;
        let grid = Device::of_gpu(gpu).storage([1 << 12, 1 << 8, 1]);
        let source = "def both(x: Field[float], y: Field[float]):
            with computation(PARALLEL), interval(...):
                x, y = x / y, sqrt(y)";
        let mut state = 1_u64;
        let mut random = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            state >> 32
        };
        // Long runs of ones and zeros put results next to ties, and give zeros and infinities.
        let mut operand = || {
            let (bits, run) = (random() << 32 | random(), u64::MAX >> (random() % 64));
            f64::from_bits([bits, bits | run, bits & !run][random() as usize % 3])
        };
        let [a, b] =
            [(); 2].map(|()| Array3::from_shape_simple_fn([1 << 12, 1 << 8, 1], &mut operand));
        let (x, y) = (grid.from_array(&a)?, grid.from_array(&b)?);
        Stencil::from_source(source, None)?.call(args! { x, y })?;
        for (got, expected) in [(x, &a / &b), (y, b.sqrt())] {
            let got: Array3<f64> = got.to_array()?;
            let differs =
                |(a, b): &(&f64, &f64)| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
            assert_eq!(got.iter().zip(&expected).find(differs), None);
        }
        Ok(())
    }
}
