//! A compiled stencil, and what it says of itself.

use std::sync::Arc;

use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::device::Device;
use super::loan::Lendable;
use super::signature::Signature;
use super::source::{PlainRecord, Source};
use super::storage::Buffer;
use super::{library, options};
use crate::FieldInfo;

/// The name, type, axes, data shape and halo of a field, and whether it is read and written.
type FieldParts = (String, String, String, Vec<usize>, Vec<[i64; 2]>, bool, bool);

/// Whether a field is read before any write, whether it is written, and its halo.
type AccessParts = (bool, bool, [[i64; 2]; 3]);

/// A compiled stencil.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Stencil(pub Arc<Signature>);

#[pymethods]
impl Stencil {
    /// `array` as a storage for the field `name`, if `device` can use it where it is.
    fn lend(
        &self,
        name: &str,
        array: &Bound<'_, PyUntypedArray>,
        device: &Device,
    ) -> PyResult<Option<Buffer>> {
        let field = self.0.stencil.fields().iter().find(|field| field.name == name);
        let Some(array) = field.and_then(|field| Lendable::new(array, field)) else {
            return Ok(None);
        };
        Ok(array.lend(&device.0)?.map(Buffer))
    }

    #[new]
    fn new(source: Source, options: &Bound<'_, PyDict>) -> PyResult<Self> {
        let compiler = options::compiler(options)?;
        let signature = library::run(options.py(), || Signature::new(source.compile(compiler)?))?;
        Ok(Self(Arc::new(signature)))
    }

    /// What its compilation has read of files and of the environment.
    #[getter]
    fn record(&self) -> PlainRecord {
        self.0.stencil.record().into()
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.stencil.name()
    }

    #[getter]
    fn parameters(&self) -> Vec<&str> {
        self.0.stencil.parameters().collect()
    }

    #[getter]
    fn fields(&self) -> Vec<FieldParts> {
        let parts = |field: &FieldInfo| {
            let FieldInfo { name, dtype, axes, data_shape, halo, read, written, .. } =
                field.clone();
            let axes = axes.iter().map(|axis| format!("{axis:?}")).collect();
            (name, dtype.to_string(), axes, data_shape, halo, read, written)
        };
        self.0.stencil.fields().iter().map(parts).collect()
    }

    #[getter]
    fn scalars(&self) -> Vec<(&str, String)> {
        let scalars = self.0.stencil.scalars().iter();
        scalars.map(|scalar| (scalar.name.as_str(), scalar.dtype.to_string())).collect()
    }

    /// What GT4Py would say of its fields, its scalars and its least levels; and whether it is sure to
    /// make the same of its source.
    #[getter]
    fn gt4py_interface(&self) -> ((Vec<AccessParts>, Vec<bool>, i64), bool) {
        let it = self.0.stencil.gt4py_interface();
        ((it.fields, it.scalars_used, it.least_levels), it.is_faithful)
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.stencil.warnings().to_vec()
    }

    fn __str__(&self) -> String {
        self.0.stencil.to_string()
    }
}
