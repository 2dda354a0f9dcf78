//! Where a stencil comes from, as the plain data that pickles hold too.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

use crate::front::Record;
use crate::{Compiler, Precision, Stencil};

/// Names with Python expressions.
type Expressions = Vec<(String, String)>;

/// `gridwind._source.Source`, which explains the fields.
#[derive(FromPyObject)]
pub(super) struct Source {
    name: Option<String>,
    path: Option<PathBuf>,
    modules: Vec<(String, String, String)>,
    externals: Expressions,
    dtypes: Expressions,
    defines: Expressions,
    folders: Vec<PathBuf>,
    kept: Vec<String>,
    float_bits: Option<u8>,
    int_bits: Option<u8>,
    record: Option<PlainRecord>,
}

impl Source {
    pub fn compile(self, mut compiler: Compiler) -> crate::Result<Stencil> {
        let name = self.name.as_deref();
        let root = self.modules.first().map_or("", |(module, ..)| module);
        let import = format!("from {root} import {}", name.unwrap_or_default());
        for (module, file, text) in self.modules {
            compiler = compiler.module(module, file, text);
        }
        for (name, value) in self.externals {
            compiler = compiler.external(name, value);
        }
        for (name, value) in self.dtypes {
            compiler = compiler.dtype(name, value);
        }
        for (name, value) in self.defines {
            compiler = compiler.define(name, value);
        }
        let precision = |bits| if bits == 32 { Precision::Single } else { Precision::Double };
        let (floats, integers) = (self.float_bits.map(precision), self.int_bits.map(precision));
        compiler = floats.into_iter().fold(compiler, Compiler::literal_float_precision);
        compiler = integers.into_iter().fold(compiler, Compiler::literal_int_precision);
        compiler = self.folders.into_iter().fold(compiler, Compiler::path);
        compiler = self.kept.into_iter().fold(compiler, Compiler::keep);
        compiler = self.record.map(Into::into).into_iter().fold(compiler, Compiler::replaying);
        match self.path {
            Some(path) => compiler.compile_file(path, name),
            None => compiler.compile_source(&import, name),
        }
    }
}

/// A [`Record`] as a dict. Its paths are strings, because `pathlib` would respell them.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub(super) struct PlainRecord {
    real_paths: BTreeMap<OsString, OsString>,
    folders: Vec<OsString>,
    texts: BTreeMap<OsString, String>,
    variables: BTreeMap<String, String>,
}

impl From<&Record> for PlainRecord {
    fn from(record: &Record) -> Self {
        let Record { real_paths, folders, texts, variables } = record.clone();
        Self {
            real_paths: real_paths.into_iter().map(|(a, b)| (a.into(), b.into())).collect(),
            folders: folders.into_iter().map(Into::into).collect(),
            texts: texts.into_iter().map(|(path, text)| (path.into(), text)).collect(),
            variables,
        }
    }
}

impl From<PlainRecord> for Record {
    fn from(PlainRecord { real_paths, folders, texts, variables }: PlainRecord) -> Self {
        Self {
            real_paths: real_paths.into_iter().map(|(a, b)| (a.into(), b.into())).collect(),
            folders: folders.into_iter().map(Into::into).collect(),
            texts: texts.into_iter().map(|(path, text)| (path.into(), text)).collect(),
            variables,
        }
    }
}
