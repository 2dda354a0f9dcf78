//! Where storages live and stencils run.

use std::fmt;
use std::sync::Arc;

use super::cache_dir::cache_dir;
use super::error::{Error, ErrorKind, Result};
use super::storage::StorageBuilder;
use crate::gpu::{self, Gpu, Journal};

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
#[derive(Clone)]
pub struct Device(pub(crate) Option<Arc<Gpu>>);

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

/// An adapter and what it offers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Adapter {
    /// Its name, which `WGPU_ADAPTER_NAME` matches.
    pub name: String,
    /// `vulkan`, `metal`, `dx12` or `gl`, as `WGPU_BACKEND` spells them.
    pub backend: String,
    /// The driver and its version.
    pub driver: String,
    /// Whether the driver runs on the host's processor.
    pub software: bool,
    /// Whether `float64` is native. If not it is emulated, with the same results.
    pub native_f64: bool,
    /// Whether `int64` is native.
    pub native_i64: bool,
    /// The storage buffers that one dispatch can bind.
    pub storage_bindings: usize,
    /// The size of the largest binding. Larger fields run band by band.
    pub binding_bytes: u64,
}

impl From<gpu::Description> for Adapter {
    fn from(gpu::Description { name, backend, driver, target }: gpu::Description) -> Self {
        Self {
            name,
            backend: backend.to_owned(),
            driver,
            software: target.software,
            native_f64: target.native_f64,
            native_i64: target.native_i64,
            storage_bindings: target.storage_bindings,
            binding_bytes: target.binding_bytes,
        }
    }
}

/// The memory that a device holds, in bytes. The reference device has no pool, and reports zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// In storages, with their padding.
    pub used: u64,
    /// In the slabs of the pool, used or free.
    pub reserved: u64,
    /// The number of slabs.
    pub slabs: usize,
    /// In the stack of temporaries, which all stencils share.
    pub stack: u64,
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
        match Self::open(Self::profile_of_environment()?, turn) {
            Err(gpu::Error::NoAdapter(filters)) => {
                log::warn!("found no GPU adapter{filters}, so the reference backend runs instead");
                Ok(Self::reference())
            }
            opened => Ok(opened?),
        }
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
        Ok(Self::open(Self::profile_of_environment()?, turn)?)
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
        Ok(Self::open(profile, 0)?)
    }

    fn open(profile: Profile, turn: usize) -> gpu::Result<Self> {
        let gpu = gpu::open(profile == Profile::Baseline, cache_dir().as_deref(), turn)?;
        Ok(Self(Some(Arc::new(gpu))))
    }

    /// The host, which follows the execution model literally. All reference devices are one.
    pub fn reference() -> Self {
        Self(None)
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
        gpu::describe_all().into_iter().map(Adapter::from).collect()
    }

    /// The adapter as it was opened, or `None` for the reference backend.
    pub fn adapter(&self) -> Option<Adapter> {
        self.0.as_ref().map(|gpu| gpu.description.clone().into())
    }

    /// Starts to describe storages of this shape, halos included.
    pub fn storage(&self, shape: impl AsRef<[usize]>) -> StorageBuilder {
        StorageBuilder::new(self.clone(), shape.as_ref())
    }

    /// Submits the calls that are recorded, without waiting for them.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn flush(&self) -> Result<()> {
        Ok(self.0.as_ref().map_or(Ok(()), |gpu| gpu.flush())?)
    }

    /// Waits until all calls so far have finished.
    ///
    /// # Errors
    /// If the device is lost, or a loop in one of the calls did not end. What the calls since the
    /// last wait wrote is then undefined. Such a fault is reported here or by the next read, once
    /// to each thread whose calls it may have spoiled.
    pub fn synchronize(&self) -> Result<()> {
        Ok(self.0.as_ref().map_or(Ok(()), |gpu| gpu.synchronize())?)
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
        let Some(gpu) = &self.0 else { return MemoryUse::default() };
        let gpu::Usage { used, reserved, slabs, stack } = gpu.usage();
        MemoryUse { used, reserved, slabs, stack }
    }

    /// Gives empty slabs and the stack back to the system. Nothing else ever does.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn trim(&self) -> Result<()> {
        Ok(self.0.as_ref().map_or(Ok(()), |gpu| gpu.trim())?)
    }

    /// Where the host's work for this device is noted, while that is profiled.
    pub(super) fn journal(&self) -> &Journal {
        static REFERENCE: Journal = Journal::new();
        self.0.as_ref().map_or(&REFERENCE, |gpu| &gpu.journal)
    }

    /// Tells devices apart while they are alive.
    pub(super) fn id(&self) -> usize {
        self.0.as_ref().map_or(0, |gpu| Arc::as_ptr(gpu).addr())
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Device {}

/// The adapter's name, or `reference`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0.as_ref().map_or("reference", |gpu| &gpu.description.name))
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
        let mut gpu = gpu::open(false, None, 0)?;
        gpu.target.exact_division = false;
        let grid = Device(Some(Arc::new(gpu))).storage([1 << 12, 1 << 8, 1]);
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
