//! The one table of the options that say how a stencil is compiled.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt};

use super::error::refusal;
use crate::{Compiler, Precision};

struct Setting {
    name: &'static str,
    takes: &'static str,
    /// `None` if the value is not what it takes.
    apply: fn(Compiler, &Bound<'_, PyAny>) -> Option<Compiler>,
}

const SETTINGS: [Setting; 5] = [
    Setting {
        name: "fast_math",
        takes: "True or False",
        apply: |compiler, value| Some(compiler.fast_math(value.extract().ok()?)),
    },
    Setting {
        name: "loop_limit",
        takes: "an integer from 0 to 4294967295",
        apply: |compiler, value| Some(compiler.loop_limit(count(value)?)),
    },
    Setting {
        name: "strategy",
        takes: "an integer from 0 to 4294967295",
        apply: |compiler, value| Some(compiler.strategy(count(value)? as usize)),
    },
    Setting {
        name: "precision",
        takes: "'single' or 'double'",
        apply: |compiler, value| match value.extract::<&str>().ok()? {
            "single" => Some(compiler.precision(Precision::Single)),
            "double" => Some(compiler.precision(Precision::Double)),
            _ => None,
        },
    },
    Setting {
        name: "disable_passes",
        takes: "a list of the names of passes",
        apply: |compiler, value| {
            let names: Vec<String> = value.extract().ok()?;
            Some(names.into_iter().fold(compiler, Compiler::disable_pass))
        },
    },
];

/// Neither a bool, nor whatever else can stand for an index.
fn count(value: &Bound<'_, PyAny>) -> Option<u32> {
    value.cast_exact::<PyInt>().ok()?.extract().ok()
}

pub(super) fn compiler(options: &Bound<'_, PyDict>) -> PyResult<Compiler> {
    options.iter().try_fold(Compiler::new(), |compiler, (name, value)| {
        let name: &str = name.extract()?;
        let Some(setting) = SETTINGS.iter().find(|setting| setting.name == name) else {
            let known = option_names().join(", ");
            return Err(refusal(format!(
                "there is no option `{name}`; the compiler's are {known}"
            )));
        };
        (setting.apply)(compiler, &value)
            .ok_or_else(|| refusal(format!("`{name}` must be {}, not {value:?}", setting.takes)))
    })
}

#[pyfunction]
pub(super) fn option_names() -> Vec<&'static str> {
    SETTINGS.iter().map(|setting| setting.name).collect()
}

#[pyfunction]
pub(super) fn check_options(options: &Bound<'_, PyDict>) -> PyResult<()> {
    compiler(options).map(drop)
}
