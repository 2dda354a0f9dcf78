//! Writes the input again with its fields' new values, in its own format or in the other.

use gridwind::ndarray::Zip;
use gridwind::{Axis, DType};

use super::array::{Array, Number};
use super::file::{DataFile, Format};
use super::netcdf::axes::Dims;
use super::netcdf::editor::Editor;
use super::npz::NpzWriter;
use super::request::Request;
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::streams::tell;

/// Makes an array, when its turn comes to be written.
pub type Source = Box<dyn FnOnce() -> Result<Array> + Send>;

/// The results at one moment.
pub struct State {
    pub fields: Vec<Entry>,
    pub extras: Vec<Extra>,
}

/// A field that the stencil uses.
pub struct Entry {
    /// In the input.
    pub index: usize,
    pub request: Request,
    /// Whether the file has `float64` where the stencil has been narrowed to `float32`.
    pub narrowed: bool,
    /// `None` if the field is as it was loaded.
    pub source: Option<Source>,
}

/// An array that is no argument. It replaces whatever has its name in the input.
pub struct Extra {
    pub name: String,
    /// Those of I, J and K that it starts with. Data dimensions follow.
    pub axes: Vec<Axis>,
    pub source: Source,
}

enum Writer<'a> {
    Npz(Box<NpzWriter<'a>>),
    NetCdf(Editor<'a>),
}

impl Writer<'_> {
    fn put(&mut self, name: &str, axes: Option<&[Axis]>, array: Option<Array>) -> Result {
        match (self, array) {
            (Self::Npz(archive), Some(array)) => archive.put(name, &array),
            (Self::NetCdf(editor), Some(array)) if Editor::takes(name, array.number) => {
                editor.put(name, axes, array)
            }
            _ => {
                tell(format_args!(
                    "warning: `{name}` is left out: it does not fit the other format"
                ));
                Ok(())
            }
        }
    }
}

impl State {
    pub fn save(mut self, mut input: DataFile, dims: &Dims, output: &Output) -> Result {
        let format = input.format_of(output.name());
        let mut writer = match (format, &input) {
            (Format::Npz, _) => Writer::Npz(Box::new(NpzWriter::new(output)?)),
            (Format::NetCdf, DataFile::Npz(archive)) => {
                Writer::NetCdf(Editor::empty(output, dims, &archive.names)?)
            }
            (Format::NetCdf, DataFile::NetCdf(file)) => {
                let fields = self.fields.iter().map(|field| (field.index, &field.request));
                Writer::NetCdf(Editor::copy(output, file, fields)?)
            }
        };
        let mut names: Vec<_> = input.names().iter().cloned().enumerate().collect();
        names.retain(|(_, name)| self.extras.iter().all(|extra| extra.name != *name));
        if format == Format::NetCdf {
            // The dimensions that come first get the plain names.
            names.sort_by_key(|(index, _)| self.fields.iter().all(|field| field.index != *index));
        }
        for (index, name) in names {
            let mut field = self.fields.iter_mut().find(|field| field.index == index);
            let changed = field.as_mut().map(|field| field.take(&mut input)).transpose()?.flatten();
            let request = field.map(|field| &field.request);
            match (&mut writer, &mut input, request) {
                (Writer::NetCdf(editor), DataFile::NetCdf(file), _) => {
                    if let Some((request, array)) = request.zip(changed) {
                        editor.update(file, index, request, array)?;
                    }
                }
                (Writer::Npz(archive), DataFile::Npz(from), None) => archive.copy(from, index)?,
                (writer, input, _) => {
                    let array = match changed {
                        None => input.read(index, request)?,
                        changed => changed,
                    };
                    writer.put(&name, request.map(|request| &request.axes[..]), array)?;
                }
            }
        }
        for Extra { name, axes, source } in self.extras {
            writer.put(&name, Some(&axes), Some(source()?))?;
        }
        let file = match writer {
            Writer::Npz(archive) => archive.finish()?,
            Writer::NetCdf(editor) => editor.finish()?,
        };
        // The output may be this very file, and Windows replaces none that is open.
        drop(input);
        output.replace_by(file)
    }
}

impl Entry {
    /// Its values in the type that the input gave, unless they are unchanged.
    fn take(&mut self, input: &mut DataFile) -> Result<Option<Array>> {
        let Some(new) = self.source.take().map(|source| source()).transpose()? else {
            return Ok(None);
        };
        if !self.narrowed {
            return Ok(Some(new));
        }
        let old = input.read(self.index, Some(&self.request))?;
        let old = old.filter(|old| old.number == Number::of(DType::F64) && old.shape == new.shape);
        let old = old.ok_or_else(|| Failure::new("the input has changed"))?;
        Ok(Some(widened(old, &new)))
    }
}

/// What the stencil left alone, such as the halo, keeps all its digits.
fn widened(old: Array, new: &Array) -> Array {
    let mut old = old.to_ndarray::<f64>();
    Zip::from(&mut old).and(&new.to_ndarray::<f32>()).for_each(|old, &new| {
        if (*old as f32).to_bits() != new.to_bits() {
            *old = new.into();
        }
    });
    Array::from_ndarray(&old)
}
