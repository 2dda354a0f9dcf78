//! A field on a device.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Device;
use super::form::{Blueprint, Form, Spec};
use crate::backend::{Life, Loan, Memory};
use crate::ir::{DType, Error, ErrorKind, Result, Scalar};
use crate::plan::Layout;

/// What a [`Step`](super::Step) works on: a storage, or something that stands for several.
pub(crate) trait Operand: Clone + fmt::Debug {
    fn form(&self) -> &Form;

    fn device(&self) -> &Device;

    /// Equal for two that are alive on one device only if they are the same.
    fn address(&self) -> u64;

    /// Fails unless each can take the contents of the other. `action` is what the user asked for,
    /// as a verb.
    fn check_alike(&self, other: &Self, action: &str) -> Result<()>;
}

/// Clones are handles to the same elements.
#[derive(Clone)]
pub(crate) struct Storage(Arc<Inner>);

struct Inner {
    form: Form,
    device: Device,
    /// Of the memory, at hand for every call.
    address: u64,
    memory: Box<dyn Memory>,
    version: AtomicU64,
}

impl Storage {
    /// With arbitrary elements.
    pub fn new(device: &Device, blueprint: &Arc<Blueprint>, dtype: DType) -> Result<Self> {
        Self::allocate(device, blueprint, dtype, Life::Lasting)
    }

    /// The same, for the runtime's own use in one operation.
    pub(super) fn brief(device: &Device, blueprint: Blueprint, dtype: DType) -> Result<Self> {
        Self::allocate(device, &Arc::new(blueprint), dtype, Life::Brief)
    }

    fn allocate(
        device: &Device,
        blueprint: &Arc<Blueprint>,
        dtype: DType,
        life: Life,
    ) -> Result<Self> {
        let form = blueprint.form(dtype, device.info().pads_rows)?;
        let memory = device.0.clone().allocate(form.spec.layout.bytes(dtype), life)?;
        Ok(Self::of(device, form, memory))
    }

    /// On the memory of `loan`, for calls alone. `None` if the device cannot work there. The
    /// `strides` are in elements, along I, J, K and the data components.
    pub fn lent(
        device: &Device,
        blueprint: &Arc<Blueprint>,
        dtype: DType,
        (loan, [i, j, k, component_stride]): (Loan, [usize; 4]),
    ) -> Result<Option<Self>> {
        let (strides, len) = ([i, j, k], loan.addresses().len() / dtype.size());
        let form = blueprint.laid_out(dtype, |dense, _| Layout {
            strides,
            component_stride,
            len,
            ..dense
        })?;
        Ok(device.accept(loan).map(|memory| Self::of(device, form, memory)))
    }

    fn of(device: &Device, form: Form, memory: Box<dyn Memory>) -> Self {
        let (device, address, version) = (device.clone(), memory.address(), AtomicU64::new(0));
        Self(Arc::new(Inner { form, device, address, memory, version }))
    }

    pub fn spec(&self) -> &Arc<Spec> {
        &self.0.form.spec
    }

    pub fn memory(&self) -> &dyn Memory {
        &*self.0.memory
    }

    /// `value` has the type of the storage.
    pub fn fill(&self, value: Scalar) -> Result<()> {
        let bits = value.device_bits();
        let word = if value.dtype().widened().size() == 8 { bits } else { bits << 32 | bits };
        self.memory().fill(word)?;
        self.mark_written();
        Ok(())
    }

    pub fn version(&self) -> u64 {
        self.0.version.load(Ordering::Acquire)
    }

    /// Comes after the write, so that whoever sees the new version also reads the new elements.
    pub(super) fn mark_written(&self) {
        self.0.version.fetch_add(1, Ordering::Release);
    }
}

impl Operand for Storage {
    fn form(&self) -> &Form {
        &self.0.form
    }

    fn device(&self) -> &Device {
        &self.0.device
    }

    fn address(&self) -> u64 {
        self.0.address
    }

    fn check_alike(&self, other: &Self, action: &str) -> Result<()> {
        let (kind, cause) = if self.device() != other.device() {
            (ErrorKind::WrongDevice, "they are on different devices")
        } else if self.spec() != other.spec() {
            (ErrorKind::Storage, "they are not alike")
        } else {
            return Ok(());
        };
        Err(Error::with_remedy(
            kind,
            format!("cannot {action} {self:?} and {other:?}: {cause}"),
            "`zeros_like` and its kin make storages that are alike, aligned index included",
        ))
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Storage({:?}, on {})", self.form(), self.device())
    }
}
