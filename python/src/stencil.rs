//! Compiling, and the signature of a stencil.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;

use super::call::Signature;
use crate::{Compiler, FieldInfo};

/// The name, type, axes, data shape and halo of a field, and whether it is read and written.
type FieldParts = (String, String, String, Vec<usize>, Vec<[i64; 2]>, bool, bool);

/// A compiled stencil.
#[pyclass(frozen, module = "gridwind._native")]
pub(super) struct Stencil(pub Arc<Signature>);

impl Stencil {
    fn compiled(
        py: Python<'_>,
        compile: impl FnOnce() -> crate::Result<crate::Stencil> + Send,
    ) -> PyResult<Self> {
        Ok(Self(Arc::new(Signature::new(py.detach(compile)?)?)))
    }
}

#[pymethods]
impl Stencil {
    /// The stencil `name` of the first of `modules`, each a name, a file name and a text.
    #[staticmethod]
    fn from_modules(
        py: Python<'_>,
        modules: Vec<(String, String, String)>,
        name: &str,
    ) -> PyResult<Self> {
        let first = modules.first().map_or("", |(module, ..)| module);
        let source = format!("from {first} import {name}");
        let mut compiler = Compiler::new();
        for (module, file, text) in modules {
            compiler = compiler.module(module, file, text);
        }
        Self::compiled(py, || compiler.compile_source(&source, name))
    }

    /// The options pair names with Python expressions.
    #[staticmethod]
    fn from_file(
        py: Python<'_>,
        path: PathBuf,
        name: Option<&str>,
        externals: Vec<(String, String)>,
        dtypes: Vec<(String, String)>,
        defines: Vec<(String, String)>,
        folders: Vec<PathBuf>,
    ) -> PyResult<Self> {
        let mut compiler = folders.into_iter().fold(Compiler::new(), Compiler::path);
        for (name, value) in externals {
            compiler = compiler.external(name, value);
        }
        for (name, value) in dtypes {
            compiler = compiler.dtype(name, value);
        }
        for (name, value) in defines {
            compiler = compiler.define(name, value);
        }
        Self::compiled(py, || compiler.compile_file(path, name))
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

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.stencil.warnings().to_vec()
    }

    fn __str__(&self) -> String {
        self.0.stencil.to_string()
    }
}
