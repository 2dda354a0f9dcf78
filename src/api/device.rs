//! Where storages live and stencils run.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::backend::wgpu::{Choice, Gpu, describe_all, filters};
use crate::backend::{Adapter, Backend, MemoryUse, Transfers, cpu, reference};
use crate::ir::{Error, ErrorKind, Result};
use crate::runtime::{self, cache_dir};

/// A GPU, the host's processor, or the reference backend. Clones are handles to the same device,
/// and any thread may use them.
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

/// Which of the processes that share a host this is, and how many they are.
#[derive(Clone, Copy)]
pub(crate) struct Seat {
    pub rank: usize,
    pub ranks: usize,
}

impl Seat {
    /// As far as the launcher tells: Open MPI, MPICH and Intel MPI, MVAPICH, Cray or Slurm. The
    /// processor's threads find the number of ranks themselves.
    fn of_process() -> Self {
        const LOCAL_RANK: [&str; 5] = [
            "OMPI_COMM_WORLD_LOCAL_RANK",
            "MPI_LOCALRANKID",
            "MV2_COMM_WORLD_LOCAL_RANK",
            "PMI_LOCAL_RANK",
            "SLURM_LOCALID",
        ];
        let rank = LOCAL_RANK.into_iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        Self { rank: rank.unwrap_or(0), ranks: 1 }
    }

    /// The adapter that `GRIDWIND_DEVICE` names, or else its turn at the best ones.
    fn adapter(self) -> Choice {
        let named = std::env::var("GRIDWIND_DEVICE").ok().and_then(|name| index_in(&name));
        named.map_or(Choice::Any { turn: self.rank }, Choice::Index)
    }
}

/// The `N` of `gpu:N`.
fn index_in(name: &str) -> Option<usize> {
    name.strip_prefix("gpu:")?.parse().ok()
}

impl Device {
    /// The device that `GRIDWIND_DEVICE` names, or else a hardware GPU, or else [`Device::cpu`].
    ///
    /// A software adapter comes before `cpu` only if the program asks for an adapter: through the
    /// variables that [`Device::gpu`] reads, or by enabling the feature `wgpu-31`.
    ///
    /// # Errors
    /// If the device cannot be opened, or a variable means nothing.
    pub fn new() -> Result<Self> {
        Self::default_for(Seat::of_process(), cfg!(feature = "wgpu-31"))
    }

    /// The device `"gpu"`, `"cpu"` or `"reference"`. For `"default"` it is that of [`Device::new`]
    /// in a build without the feature `wgpu-31`. `"gpu:0"`, `"gpu:1"` and so on are those of
    /// [`Device::adapters`].
    ///
    /// # Errors
    /// [`ErrorKind::Option`] for any other name, and those of opening the device.
    ///
    /// ```
    /// assert_eq!(gridwind::Device::named("cpu")?.to_string(), "cpu");
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn named(name: &str) -> Result<Self> {
        Self::named_for(Seat::of_process(), name)
    }

    pub(crate) fn named_for(seat: Seat, name: &str) -> Result<Self> {
        match name {
            "default" => Self::default_for(seat, false),
            _ => {
                Self::of_kind(seat, name).unwrap_or_else(|| Err(unknown("the device's name", name)))
            }
        }
    }

    fn of_kind(seat: Seat, name: &str) -> Option<Result<Self>> {
        let gpu = |choice| Self::insist_on(Self::profile_of_environment()?, choice, seat);
        Some(match name {
            "gpu" => gpu(seat.adapter()),
            "cpu" => cpu::open(seat.ranks, cache_dir().as_deref()).and_then(|cpu| {
                let message = "gridwind makes machine code only for x86-64 and AArch64";
                cpu.map(Self::of_backend).ok_or_else(|| Error::new(ErrorKind::NoAdapter, message))
            }),
            "reference" => Ok(Self::reference()),
            _ => gpu(Choice::Index(index_in(name)?)),
        })
    }

    pub(crate) fn default_for(seat: Seat, wants_adapter: bool) -> Result<Self> {
        if let Some(name) = std::env::var("GRIDWIND_DEVICE").ok().filter(|name| !name.is_empty()) {
            return Self::of_kind(seat, &name)
                .unwrap_or_else(|| Err(unknown("GRIDWIND_DEVICE", &name)));
        }
        let (profile, filters) = (Self::profile_of_environment()?, filters());
        let is_asked = wants_adapter || profile == Profile::Baseline || !filters.is_empty();
        let (takes_any, turn) = (is_asked || !cpu::IS_AVAILABLE, seat.rank);
        let choice = if takes_any { Choice::Any { turn } } else { Choice::Hardware { turn } };
        if let Some(gpu) = Self::open(profile, choice, seat)? {
            return Ok(gpu);
        }
        let device = cpu::open(seat.ranks, cache_dir().as_deref())?
            .map_or_else(Self::reference, Self::of_backend);
        if takes_any {
            log::warn!("found no GPU adapter{filters}, so the {device} backend runs instead");
        }
        Ok(device)
    }

    /// The best GPU. `WGPU_BACKEND` and `WGPU_ADAPTER_NAME` narrow the choice, and
    /// `GRIDWIND_DEVICE=gpu:N` makes it. Processes that an MPI launcher has started on one host take
    /// the best in turn. `GRIDWIND_PROFILE=baseline` selects [`Profile::Baseline`].
    ///
    /// # Errors
    /// [`ErrorKind::NoAdapter`] if there is none.
    pub fn gpu() -> Result<Self> {
        Self::named("gpu")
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
        let seat = Seat::of_process();
        Self::insist_on(profile, seat.adapter(), seat)
    }

    fn insist_on(profile: Profile, choice: Choice, seat: Seat) -> Result<Self> {
        Self::open(profile, choice, seat)?.ok_or_else(|| no_adapter(choice))
    }

    /// `None` if there is no adapter.
    fn open(profile: Profile, choice: Choice, seat: Seat) -> Result<Option<Self>> {
        static HAS_TOLD: AtomicBool = AtomicBool::new(false);
        let gpu = Gpu::open(profile == Profile::Baseline, cache_dir().as_deref(), choice)?;
        let device = gpu.map(Self::of_gpu);
        let adapter = device.as_ref().and_then(Self::adapter);
        if let Some(notice) = adapter.and_then(|adapter| drawback(&adapter, profile))
            && seat.rank == 0
            && !HAS_TOLD.swap(true, Ordering::Relaxed)
        {
            log::warn!("{notice}");
        }
        Ok(device)
    }

    pub(super) fn of_gpu(gpu: Gpu) -> Self {
        Self::of_backend(Arc::new(gpu))
    }

    fn of_backend(backend: Arc<dyn Backend>) -> Self {
        Self(runtime::Device::new(backend))
    }

    /// The host's processor, for which stencils become machine code. A call returns when it is
    /// done.
    ///
    /// It has as many threads as `GRIDWIND_THREADS` says, or else `OMP_NUM_THREADS`. Without those
    /// it takes the cores that the process may use, divided by the MPI ranks on this host.
    ///
    /// # Errors
    /// [`ErrorKind::Option`] if `GRIDWIND_THREADS` is no number of threads, and
    /// [`ErrorKind::NoAdapter`] on a processor other than x86-64 and AArch64.
    ///
    /// ```
    /// let device = gridwind::Device::cpu()?;
    /// assert!(device.adapter().is_none() && device.threads() >= Some(1));
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn cpu() -> Result<Self> {
        Self::named("cpu")
    }

    /// The host, which follows the execution model literally. All reference devices are one.
    pub fn reference() -> Self {
        Self::of_backend(reference::open())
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

    /// The adapter as it was opened, or `None` for a device on the host.
    pub fn adapter(&self) -> Option<Adapter> {
        self.0.info().adapter.clone()
    }

    /// The most threads that a call on [`Device::cpu`] uses, or `None` for any other device.
    pub fn threads(&self) -> Option<usize> {
        self.0.info().threads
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

    /// The bytes of field data that have gone to and from this device so far.
    ///
    /// ```
    /// let device = gridwind::Device::cpu()?;
    /// let field = device.storage([100]).from_array(&[0.5_f32; 100])?;
    /// field.view().update(gridwind::Elementwise::Add, 1.0)?;
    /// assert_eq!((device.transfers().uploaded, device.transfers().downloaded), (400, 0));
    /// # Ok::<(), gridwind::Error>(())
    /// ```
    pub fn transfers(&self) -> Transfers {
        self.0.journal().transfers()
    }

    /// Gives the memory that it holds in reserve back to the system. Nothing else ever does.
    ///
    /// # Errors
    /// If the device is lost.
    pub fn trim(&self) -> Result<()> {
        self.0.trim()
    }
}

/// Why `adapter` is slower than its user may think.
fn drawback(adapter: &Adapter, profile: Profile) -> Option<String> {
    let Adapter { name, backend, software, native_i64, .. } = adapter;
    if *software {
        return Some(format!("{name} is a software driver, not a GPU; the cpu backend is faster"));
    }
    (backend == "dx12" && !native_i64 && profile == Profile::Native).then(|| {
        format!("{name} has no int64, as under the old compiler FXC; put dxcompiler.dll beside the program")
    })
}

fn unknown(what: &str, name: &str) -> Error {
    Error::new(
        ErrorKind::Option,
        format!("{what} is `{name}`, not `gpu`, `gpu:N`, `cpu` or `reference`"),
    )
}

fn no_adapter(choice: Choice) -> Error {
    if let Choice::Index(index) = choice {
        let listed = describe_all().into_iter().enumerate();
        let listed = listed.map(|(n, it)| format!("gpu:{n} ({}, {})", it.name, it.backend));
        if let Some(all) = listed.reduce(|all, next| format!("{all}, {next}")) {
            let message = format!("there is no adapter gpu:{index}{}", filters());
            return Error::with_remedy(ErrorKind::NoAdapter, message, format!("take one of {all}"));
        }
    }
    Error::with_remedy(
        ErrorKind::NoAdapter,
        format!("found no GPU adapter{}", filters()),
        "install a Vulkan driver (Debian's mesa-vulkan-drivers has a software one), \
         or use the cpu backend",
    )
}

/// The adapter's name, `cpu` or `reference`.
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
mod tests;
