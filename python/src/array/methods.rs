//! The methods of arrays. Those with an underscore serve `gridwind.array`.

use ndarray::IxDyn;
use numpy::{IntoPyArray, PyArrayDescr, PyReadonlyArrayDyn};
use pyo3::IntoPyObjectExt;
use pyo3::basic::CompareOp;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::handle::{ArrayBase, Held, Object, holds_floats, made, wrap};
use super::index::Basic;
use crate::python::device::Device;
use crate::python::error::refusal;
use crate::python::library;
use crate::python::value::{element_type, with_element};
use crate::{DeviceArray, Elementwise, Reduce};

// What is not common enough to be done here.
const INDEXING: &str = "gridwind.array._indexing";
const CONVERT: &str = "gridwind.array._convert";
static GATHER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
static SCATTER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
static ASSIGN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

fn reduction(name: &str) -> PyResult<Reduce> {
    Ok(match name {
        "sum" => Reduce::Sum,
        "prod" => Reduce::Product,
        "min" => Reduce::Min,
        "max" => Reduce::Max,
        "any" => Reduce::Any,
        "all" => Reduce::All,
        _ => return Err(refusal(format!("there is no reduction `{name}`"))),
    })
}

fn arrays<'a>(list: &'a [Bound<'_, ArrayBase>]) -> Vec<&'a DeviceArray> {
    list.iter().map(|array| &array.get().0).collect()
}

#[pymethods]
impl ArrayBase {
    fn __add__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Add, other, false)
    }

    fn __radd__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Add, other, true)
    }

    fn __iadd__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::Add, other)
    }

    fn __sub__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Subtract, other, false)
    }

    fn __rsub__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Subtract, other, true)
    }

    fn __isub__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::Subtract, other)
    }

    fn __mul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Multiply, other, false)
    }

    fn __rmul__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Multiply, other, true)
    }

    fn __imul__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::Multiply, other)
    }

    fn __truediv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Divide, other, false)
    }

    fn __rtruediv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Divide, other, true)
    }

    fn __itruediv__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::Divide, other)
    }

    fn __floordiv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::FloorDivide, other, false)
    }

    fn __rfloordiv__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::FloorDivide, other, true)
    }

    fn __ifloordiv__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::FloorDivide, other)
    }

    fn __mod__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Remainder, other, false)
    }

    fn __rmod__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Remainder, other, true)
    }

    fn __imod__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::Remainder, other)
    }

    fn __and__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseAnd, other, false)
    }

    fn __rand__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseAnd, other, true)
    }

    fn __iand__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::BitwiseAnd, other)
    }

    fn __or__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseOr, other, false)
    }

    fn __ror__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseOr, other, true)
    }

    fn __ior__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::BitwiseOr, other)
    }

    fn __xor__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseXor, other, false)
    }

    fn __rxor__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseXor, other, true)
    }

    fn __ixor__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::BitwiseXor, other)
    }

    fn __lshift__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseLeftShift, other, false)
    }

    fn __rlshift__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseLeftShift, other, true)
    }

    fn __ilshift__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::BitwiseLeftShift, other)
    }

    fn __rshift__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseRightShift, other, false)
    }

    fn __rrshift__<'py>(&self, other: &Object<'py>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::BitwiseRightShift, other, true)
    }

    fn __irshift__(&self, other: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::BitwiseRightShift, other)
    }

    fn __pow__<'py>(&self, other: &Object<'py>, modulus: &Object<'_>) -> PyResult<Object<'py>> {
        if !modulus.is_none() {
            return Err(refusal("`pow` of arrays takes no modulus".to_owned()));
        }
        self.binary(Elementwise::Pow, other, false)
    }

    fn __rpow__<'py>(&self, other: &Object<'py>, _modulus: &Object<'_>) -> PyResult<Object<'py>> {
        self.binary(Elementwise::Pow, other, true)
    }

    fn __ipow__(&self, other: &Object<'_>, _modulus: &Object<'_>) -> PyResult<()> {
        self.update(Elementwise::Pow, other)
    }

    fn __richcmp__<'py>(&self, other: &Object<'py>, op: CompareOp) -> PyResult<Object<'py>> {
        let function = match op {
            CompareOp::Lt => Elementwise::Less,
            CompareOp::Le => Elementwise::LessEqual,
            CompareOp::Eq => Elementwise::Equal,
            CompareOp::Ne => Elementwise::NotEqual,
            CompareOp::Gt => Elementwise::Greater,
            CompareOp::Ge => Elementwise::GreaterEqual,
        };
        self.binary(function, other, false)
    }

    fn __neg__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.unary(py, Elementwise::Negative)
    }

    fn __pos__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.unary(py, Elementwise::Positive)
    }

    fn __abs__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.unary(py, Elementwise::Abs)
    }

    fn __invert__<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        self.unary(py, Elementwise::BitwiseInvert)
    }

    /// One element is a copy, as NumPy's scalar is.
    fn __getitem__<'py>(this: &Bound<'py, Self>, index: &Object<'py>) -> PyResult<Object<'py>> {
        let (py, array) = (this.py(), &this.get().0);
        let Some(Basic { slice, is_element }) = Basic::new(index, array.shape())? else {
            return GATHER.import(py, INDEXING, "gather")?.call1((this, index));
        };
        let view = array.slice(slice)?;
        if is_element { made(py, || view.to_type(view.dtype())) } else { wrap(py, view) }
    }

    fn __setitem__(this: &Bound<'_, Self>, index: &Object<'_>, value: &Object<'_>) -> PyResult<()> {
        let (py, array) = (this.py(), &this.get().0);
        let Some(Basic { slice, .. }) = Basic::new(index, array.shape())? else {
            return SCATTER.import(py, INDEXING, "scatter")?.call1((this, index, value)).map(drop);
        };
        let view = array.slice(slice)?;
        let Some(held) = Held::new(value, holds_floats(array))? else {
            return ASSIGN.import(py, CONVERT, "assign")?.call1((wrap(py, view)?, value)).map(drop);
        };
        let operand = held.operand();
        library::run(py, || view.assign(operand))
    }

    #[new]
    fn new(source: &Self) -> Self {
        Self(source.0.clone())
    }

    #[staticmethod]
    fn _empty<'py>(
        device: &Device,
        shape: Vec<usize>,
        dtype: &Bound<'py, PyArrayDescr>,
    ) -> PyResult<Object<'py>> {
        let element = element_type(dtype)?;
        wrap(dtype.py(), library::run(dtype.py(), || device.0.array(shape, element))?)
    }

    /// Its size along each dimension.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    /// The number of its dimensions.
    #[getter]
    fn ndim(&self) -> usize {
        self.0.shape().len()
    }

    /// The number of its elements.
    #[getter]
    fn size(&self) -> usize {
        self.0.shape().iter().product()
    }

    /// The type of its elements.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        with_element!(self.0.dtype(), T => numpy::dtype::<T>(py))
    }

    /// The bytes from each element to the next, along each dimension. None takes fewer than 4.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let size = self.0.dtype().size().max(4) as isize;
        PyTuple::new(py, self.0.strides().iter().map(|stride| stride * size))
    }

    #[getter]
    fn _device(&self) -> Device {
        Device(self.0.device())
    }

    /// `None` unless it is in the host's memory.
    fn _address(&self, py: Python<'_>) -> PyResult<Option<u64>> {
        library::run(py, || Ok(self.0.expose()))
    }

    fn _overlaps(&self, other: &Self) -> bool {
        self.0.overlaps(&other.0)
    }

    fn _permuted<'py>(&self, py: Python<'py>, order: Vec<usize>) -> PyResult<Object<'py>> {
        wrap(py, self.0.permuted_axes(order)?)
    }

    fn _broadcast<'py>(&self, py: Python<'py>, shape: Vec<usize>) -> PyResult<Object<'py>> {
        wrap(py, self.0.broadcast(shape)?)
    }

    fn _reshaped<'py>(&self, py: Python<'py>, shape: Vec<usize>) -> PyResult<Option<Object<'py>>> {
        self.0.reshape(shape)?.map(|view| wrap(py, view)).transpose()
    }

    fn _restrided<'py>(
        &self,
        py: Python<'py>,
        first: u32,
        shape: Vec<usize>,
        strides: Vec<isize>,
    ) -> PyResult<Option<Object<'py>>> {
        self.0.restrided(first, &shape, &strides).map(|view| wrap(py, view)).transpose()
    }

    fn _converted<'py>(&self, dtype: &Bound<'py, PyArrayDescr>) -> PyResult<Object<'py>> {
        let element = element_type(dtype)?;
        wrap(dtype.py(), library::run(dtype.py(), || self.0.to_type(element))?)
    }

    fn _reduce<'py>(&self, py: Python<'py>, how: &str, axes: Vec<usize>) -> PyResult<Object<'py>> {
        let how = reduction(how)?;
        made(py, || self.0.reduce(how, axes))
    }

    fn _accumulate<'py>(&self, py: Python<'py>, how: &str, axis: usize) -> PyResult<Object<'py>> {
        let how = reduction(how)?;
        made(py, || self.0.accumulate(how, axis))
    }

    fn _take<'py>(&self, py: Python<'py>, indices: Vec<Bound<'_, Self>>) -> PyResult<Object<'py>> {
        let indices = arrays(&indices);
        made(py, || self.0.take(&indices))
    }

    fn _put(&self, indices: Vec<Bound<'_, Self>>, value: &Object<'_>) -> PyResult<()> {
        let held = self.held(value)?;
        let (indices, operand) = (arrays(&indices), held.operand());
        library::run(value.py(), || self.0.put(&indices, operand))
    }

    fn _read<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        with_element!(self.0.dtype(), T => {
            Ok(library::run(py, || self.0.to_array::<T, IxDyn>())?.into_pyarray(py).into_any())
        })
    }

    /// Its only element, as a Python number.
    fn _item<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        if self.size() != 1 {
            let shape = self.shape(py)?;
            return Err(refusal(format!("an array of the shape {shape} is not one number")));
        }
        with_element!(self.0.dtype(), T => {
            library::run(py, || self.0.to_array::<T, IxDyn>())?.first().copied().into_bound_py_any(py)
        })
    }

    /// `array` is aligned, and has the same type and shape.
    fn _write(&self, array: &Object<'_>) -> PyResult<()> {
        with_element!(self.0.dtype(), T => {
            let borrowed: PyReadonlyArrayDyn<T> = array.extract()?;
            let view = borrowed.as_array();
            library::run(array.py(), || self.0.upload(view))
        })
    }
}
