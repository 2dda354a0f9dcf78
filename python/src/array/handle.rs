//! The base class of `gridwind.array.Array`, and the operands of its operations.

use numpy::PyArrayDescr;
use pyo3::exceptions::PyOverflowError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyFloat, PyInt, PyTuple, PyType};
use smallvec::SmallVec;

use crate::python::device::Device;
use crate::python::error::refusal;
use crate::python::library;
use crate::python::value::{self, with_element};
use crate::{DType, DeviceArray, Elementwise, Operand, Scalar};

/// All that a loop does with arrays runs no Python.
#[pyclass(frozen, subclass, module = "gridwind._native")]
pub(in crate::python) struct ArrayBase(pub DeviceArray);

pub(in crate::python) type Object<'py> = Bound<'py, PyAny>;

/// As a `gridwind.array.Array`.
pub(in crate::python) fn wrap(py: Python<'_>, array: DeviceArray) -> PyResult<Object<'_>> {
    static ARRAY: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    ARRAY.import(py, "gridwind.array._array", "Array")?.call1((ArrayBase(array),))
}

/// The result of an operation. Without dimensions it stands for NumPy's scalar.
pub(super) fn made<'py>(
    py: Python<'py>,
    make: impl FnOnce() -> crate::Result<DeviceArray> + Send,
) -> PyResult<Object<'py>> {
    static SCALAR: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    match library::run(py, make)? {
        array if !array.shape().is_empty() => wrap(py, array),
        scalar => SCALAR.import(py, "gridwind.array._array", "Scalar")?.call1((ArrayBase(scalar),)),
    }
}

pub(super) fn holds_floats(array: &DeviceArray) -> bool {
    matches!(array.dtype(), DType::F32 | DType::F64)
}

pub(super) enum Held<'py> {
    Array(Bound<'py, ArrayBase>),
    Typed(Scalar),
    Number(Scalar),
}

impl<'py> Held<'py> {
    /// `None` unless `value` is an array on a device, or a number of one of our types. An integer
    /// beyond 64 bits is allowed only `as_float`.
    pub fn new(value: &Object<'py>, as_float: bool) -> PyResult<Option<Self>> {
        static NUMBER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        static BOOL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = value.py();
        if let Ok(array) = value.cast::<ArrayBase>() {
            return Ok(Some(Self::Array(array.clone())));
        } else if value.is_exact_instance_of::<PyFloat>() || value.is_instance_of::<PyBool>() {
            return Ok(Some(Self::Number(value::scalar("an operand", value)?)));
        } else if value.is_instance_of::<PyInt>() {
            let number = value::scalar("an operand", value)?;
            if number.dtype() == DType::F64 && !as_float {
                return Err(PyOverflowError::new_err(format!("{value} does not fit int64")));
            }
            return Ok(Some(Self::Number(number)));
        } else if !value.is_instance(NUMBER.import(py, "numpy", "number")?)?
            && !value.is_instance(BOOL.import(py, "numpy", "bool_")?)?
        {
            return Ok(None);
        }
        let dtype = value.getattr(intern!(py, "dtype"))?;
        let Ok(dtype) = value::element_type(dtype.cast::<PyArrayDescr>()?) else { return Ok(None) };
        Ok(Some(Self::Typed(with_element!(dtype, T => value.extract::<T>()?.into()))))
    }

    /// What is on the host goes to the device of `model`. `None` for what is no array at all.
    pub fn beside(model: &DeviceArray, value: &Object<'py>) -> PyResult<Option<Self>> {
        static OPERAND: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let is_float = holds_floats(model);
        if let Some(held) = Self::new(value, is_float)? {
            return Ok(Some(held));
        }
        let convert = OPERAND.import(value.py(), "gridwind.array._convert", "as_operand")?;
        Self::new(&convert.call1((value, Device(model.device())))?, is_float)
    }

    pub fn operand(&self) -> Operand<'_> {
        match *self {
            Self::Array(ref array) => (&array.get().0).into(),
            Self::Typed(scalar) => scalar.into(),
            Self::Number(number) => {
                with_element!(number.dtype(), T => number.get::<T>().unwrap_or_default().into())
            }
        }
    }
}

impl ArrayBase {
    pub(super) fn unary<'py>(
        &self,
        py: Python<'py>,
        function: Elementwise,
    ) -> PyResult<Object<'py>> {
        made(py, || DeviceArray::compute(function, &[(&self.0).into()]))
    }

    pub(super) fn binary<'py>(
        &self,
        function: Elementwise,
        other: &Object<'py>,
        is_reflected: bool,
    ) -> PyResult<Object<'py>> {
        let py = other.py();
        let Some(other) = Held::beside(&self.0, other)? else {
            return Ok(py.NotImplemented().into_bound(py));
        };
        let mut operands = [(&self.0).into(), other.operand()];
        operands.rotate_left(is_reflected.into());
        made(py, || DeviceArray::compute(function, &operands))
    }

    pub(super) fn held<'py>(&self, value: &Object<'py>) -> PyResult<Held<'py>> {
        let refuse =
            || refusal(format!("an array takes arrays and numbers, not {}", value.get_type()));
        match Held::beside(&self.0, value)? {
            None if value.hasattr("dims")? => self.held(&value.getattr("data")?),
            held => held.ok_or_else(refuse),
        }
    }

    pub(super) fn update(&self, function: Elementwise, other: &Object<'_>) -> PyResult<()> {
        let held = self.held(other)?;
        let operand = held.operand();
        library::run(other.py(), || self.0.update(function, operand))
    }
}

/// One of the library's functions of elements.
#[pyclass(frozen, module = "gridwind._native")]
pub(in crate::python) struct Function(Elementwise);

#[pymethods]
impl Function {
    #[new]
    fn new(name: &str) -> PyResult<Self> {
        let found = Elementwise::ALL.iter().find(|function| function.name() == name);
        found
            .map(|&function| Self(function))
            .ok_or_else(|| refusal(format!("there is no `{name}`")))
    }

    /// `model` is an array on the device where it runs. The result goes to `out` if that is given.
    fn apply<'py>(
        &self,
        model: &ArrayBase,
        operands: &Bound<'py, PyTuple>,
        out: Option<Bound<'py, ArrayBase>>,
    ) -> PyResult<Object<'py>> {
        let hold = |value: Object<'py>| {
            Held::beside(&model.0, &value)?.ok_or_else(|| {
                let (name, kind) = (self.0.name(), value.get_type());
                refusal(format!("`{name}` takes arrays and numbers, not {kind}"))
            })
        };
        let (py, held) =
            (operands.py(), operands.iter().map(hold).collect::<PyResult<SmallVec<[_; 3]>>>()?);
        let operands: SmallVec<[_; 3]> = held.iter().map(Held::operand).collect();
        let Some(out) = out else { return made(py, || DeviceArray::compute(self.0, &operands)) };
        let target = &out.get().0;
        library::run(py, || target.assign_with(self.0, &operands))?;
        Ok(out.into_any())
    }
}
