//! A field on a device.

use std::fmt;
use std::sync::Arc;

use super::Device;
use super::allocation::Allocation;
use super::form::{Blueprint, Form, Spec};
use crate::backend::{Life, Loan, Memory, Tail};
use crate::ir::{DType, Error, ErrorKind, Result, Scalar};
use crate::plan::Layout;

/// What a [`Step`](super::Step) works on: a storage, or something that stands for several.
pub(crate) trait Operand: Clone + fmt::Debug {
    fn form(&self) -> &Form;

    fn device(&self) -> &Device;

    /// Equal for two that are alive on one device only if they are in the same memory.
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
    allocation: Arc<Allocation>,
    /// The element of it from which the form counts; 0 unless that is a [view](Spec::view).
    start: usize,
}

impl Storage {
    /// With arbitrary elements.
    pub fn new(device: &Device, blueprint: &Arc<Blueprint>, dtype: DType) -> Result<Self> {
        Self::allocate(device, blueprint.form(dtype, device.info().pads_rows)?, Life::Lasting)
    }

    pub(super) fn allocate(device: &Device, form: Form, life: Life) -> Result<Self> {
        let Spec { dtype, layout, shape, .. } = &*form.spec;
        let allocation =
            Allocation::new(device, *dtype, [shape.iter().product(), layout.len], life)?;
        Ok(Self::of(form, allocation, 0))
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
        let lay_out = |dense, _| Layout { strides, component_stride, len, ..dense };
        let form = blueprint.laid_out(dtype, None, lay_out)?;
        let hold = |memory| Self::of(form, Allocation::of(device, dtype, len, memory), 0);
        Ok(device.accept(loan).map(hold))
    }

    pub(super) fn of(form: Form, allocation: Arc<Allocation>, start: usize) -> Self {
        Self(Arc::new(Inner { form, allocation, start }))
    }

    /// The same part of the memory of `other`, which is as large as its own.
    pub(super) fn within(&self, other: &Self) -> Self {
        Self::of(self.0.form.clone(), other.0.allocation.clone(), self.0.start)
    }

    pub fn spec(&self) -> &Arc<Spec> {
        &self.0.form.spec
    }

    pub(super) fn allocation(&self) -> &Arc<Allocation> {
        &self.0.allocation
    }

    pub fn memory(&self) -> &dyn Memory {
        &*self.0.allocation.memory
    }

    pub(super) fn start(&self) -> usize {
        self.0.start
    }

    pub(super) fn tail(&self) -> Tail<'_> {
        self.0.allocation.tail(self.0.start)
    }

    /// `value` has the type of the storage.
    pub fn fill(&self, value: Scalar) -> Result<()> {
        let bits = value.device_bits();
        let word = if value.dtype().widened().size() == 8 { bits } else { bits << 32 | bits };
        self.memory().fill(word)?;
        self.0.allocation.mark_written();
        Ok(())
    }

    pub fn version(&self) -> u64 {
        self.0.allocation.version()
    }
}

impl Operand for Storage {
    fn form(&self) -> &Form {
        &self.0.form
    }

    fn device(&self) -> &Device {
        &self.0.allocation.device
    }

    fn address(&self) -> u64 {
        self.0.allocation.address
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
