//! A NetCDF file that is written: a copy of the input, or a new one.

use std::fs::File;

use gridwind::{Axis, DType};
use netcdf_reader::{NcAttrValue, NcAttribute, NcDimension, NcFormat, NcGroup, NcVariable};
use tempfile::NamedTempFile;

use super::axes::{Dims, Meaning};
use super::classic::ClassicDraft;
use super::elements::nc_type_of;
use super::hdf5_draft::Hdf5Draft;
use super::input::{NetCdf, Stored};
use super::layout::DATA_DIMENSION;
use super::packing::plain_attributes;
use super::store::{Draft, Outcome, guarded};
use crate::data::array::{Array, Kind, Number};
use crate::data::request::Request;
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::streams::tell;

pub struct Editor<'a> {
    output: &'a Output,
    draft: Box<dyn Draft>,
    format: NcFormat,
    dims: Dims,
    dimensions: Vec<NcDimension>,
    /// Those of the input.
    variables: Vec<NcVariable>,
    /// Those of variables, which a new dimension must not take.
    names: Vec<String>,
    /// The dimensions of the fields, in the order of the file, for new variables to follow.
    models: Vec<(Axis, NcDimension)>,
    /// Whether attributes would [lose text](NetCdf::lacks_text), and nobody has been told.
    lacks_text: bool,
}

impl<'a> Editor<'a> {
    /// A NetCDF-4 file for arrays with these `names`.
    pub fn empty(output: &'a Output, dims: &Dims, names: &[String]) -> Result<Self> {
        let draft = Hdf5Draft::create(output.temporary()?).map_err(|it| output.failure(it))?;
        Ok(Self {
            output,
            draft: Box::new(draft),
            format: NcFormat::Nc4,
            dims: dims.clone(),
            dimensions: Vec::new(),
            variables: Vec::new(),
            names: names.to_vec(),
            models: Vec::new(),
            lacks_text: false,
        })
    }

    /// `fields` are the indices of the variables that the stencil uses.
    pub fn copy<'f>(
        output: &'a Output,
        input: &NetCdf,
        fields: impl Iterator<Item = (usize, &'f Request)>,
    ) -> Result<Self> {
        let (mut file, NetCdf { format, root, .. }) = (output.temporary()?, input);
        let mut fields: Vec<_> = fields.collect();
        fields.sort_by_key(|(_, request)| std::cmp::Reverse(request.axes.len()));
        let mut models = Vec::new();
        let draft = guarded(|| -> Outcome<Box<dyn Draft>> {
            for (index, request) in fields {
                let variable = &root.variables[index];
                let order = input.layout(variable, Some(request))?.order;
                let mut own: Vec<_> = order.into_iter().zip(&request.axes).collect();
                own.sort_by_key(|(position, _)| *position);
                models
                    .extend(own.iter().map(|&(at, &axis)| (axis, variable.dimensions[at].clone())));
            }
            std::io::copy(&mut File::open(&input.path)?, file.as_file_mut())?;
            Ok(match format {
                NcFormat::Nc4 | NcFormat::Nc4Classic => Box::new(Hdf5Draft::open(file, root)?),
                _ => Box::new(ClassicDraft::new(file, *format, root)),
            })
        });
        let NcGroup { dimensions, variables, .. } = root.clone();
        let (draft, dims) = (draft.map_err(|cause| output.failure(cause))?, input.dims.clone());
        let (format, names, lacks_text) = (*format, input.names.clone(), input.lacks_text);
        Ok(Self { output, draft, format, dims, dimensions, variables, names, models, lacks_text })
    }

    /// Whether NetCDF has such a name and such a type.
    pub fn takes(name: &str, number: Number) -> bool {
        let starts_well = name.starts_with(|it: char| it.is_alphanumeric() || it == '_');
        let is_plain = !name.contains(|it: char| it == '/' || it.is_control());
        starts_well
            && is_plain
            && (number == Number::of(DType::Bool) || nc_type_of(number).is_some())
    }

    /// Gives a variable of the input the `new` values of its field.
    pub fn update(
        &mut self,
        input: &mut NetCdf,
        index: usize,
        request: &Request,
        new: Array,
    ) -> Result {
        let stored = input.stored(index, Some(request))?;
        let variable = &input.root.variables[index];
        self.change(&variable.name, |editor| {
            let Stored { raw: old, packing, layout } = stored.ok_or("the input has changed")?;
            let (new, name) = (layout.to_file(new), &variable.name);
            if new.shape != old.shape {
                return Err("the input has changed".into());
            }
            if let Some(value) = packing.newly_missing(&old, &new) {
                tell(format_args!(
                    "warning: a result in `{name}` is {value}, which marks a missing value"
                ));
            }
            if let Some(packed) = packing.pack(&old, &new) {
                return editor.draft.overwrite(variable, packed);
            }
            let plain = packing.plain(&old, &new);
            tell(format_args!(
                "note: `{name}` is saved as plain {}: its encoding would lose a result",
                plain.number
            ));
            editor.define(name, variable.dimensions.clone(), plain_attributes(variable), plain)
        })
    }

    /// Adds an array, or replaces the variable of this name. Its first axes are `axes`, if known.
    pub fn put(&mut self, name: &str, axes: Option<&[Axis]>, array: Array) -> Result {
        // Fewer could be any of them.
        let usual: &[_] = if array.shape.len() >= 3 { &[Axis::I, Axis::J, Axis::K] } else { &[] };
        let axes = axes.unwrap_or(usual);
        self.names.push(name.to_owned());
        self.change(name, |editor| {
            let mut order: Vec<_> = (0..array.shape.len()).collect();
            let model = |&n: &usize| editor.models.iter().position(|it| it.0 == axes[n]);
            order[..axes.len()].sort_by_key(model);
            let mut dimensions = Vec::new();
            for &n in &order {
                let (axis, size) = (axes.get(n).copied(), array.shape[n]);
                dimensions.push(editor.dimension(axis, size, &dimensions)?);
            }
            editor.define(name, dimensions, Vec::new(), array.transposed(&order))
        })
    }

    pub fn finish(self) -> Result<NamedTempFile> {
        let spare = self.output.temporary()?;
        guarded(|| self.draft.finish(spare)).map_err(|cause| self.output.failure(cause))
    }

    fn change(&mut self, name: &str, work: impl FnOnce(&mut Self) -> Outcome) -> Result {
        let path = self.output.name().display();
        guarded(|| work(self))
            .map_err(|cause| Failure::new(format!("cannot write `{name}` to {path}: {cause}")))
    }

    /// One of this `size` that is not `used` yet, by a name that is read as `axis` again.
    fn dimension(
        &mut self,
        axis: Option<Axis>,
        size: usize,
        used: &[NcDimension],
    ) -> Outcome<NcDimension> {
        let fits = |it: &NcDimension| {
            it.size == size as u64 && it.is_unlimited == (size == 0) && !used.contains(it)
        };
        if let Some((_, model)) = self.models.iter().find(|it| Some(it.0) == axis && fits(&it.1)) {
            return Ok(model.clone());
        }
        let given = self.dims.0.iter().find(|it| Some(it.0) == axis).map(|it| it.1.clone());
        let plain = given.or(axis.map(|axis| format!("{axis:?}").to_lowercase()));
        let sized =
            plain.as_ref().map_or(format!("{DATA_DIMENSION}{size}"), |it| format!("{it}_{size}"));
        let numbered = (2..).map(|count| format!("{sized}_{count}"));
        for name in plain.into_iter().chain([sized.clone()]).chain(numbered) {
            let means_it = self.dims.meaning(&name, &self.variables) == axis.map(Meaning::Along);
            match self.dimensions.iter().find(|it| it.name == name) {
                Some(known) if means_it && fits(known) => return Ok(known.clone()),
                None if !self.names.contains(&name) => {
                    // NetCDF has no fixed dimension of length 0.
                    let new = NcDimension { name, size: size as u64, is_unlimited: size == 0 };
                    self.draft.add_dimension(&new)?;
                    self.dimensions.push(new.clone());
                    return Ok(new);
                }
                _ => {}
            }
        }
        unreachable!("there is no end to the names")
    }

    /// Stores values as xarray does: floats with NaN as fill value, and bools as marked bytes.
    fn define(
        &mut self,
        name: &str,
        dimensions: Vec<NcDimension>,
        mut attributes: Vec<NcAttribute>,
        mut values: Array,
    ) -> Outcome {
        if std::mem::take(&mut self.lacks_text) {
            tell(format_args!(
                "warning: to make room for `{name}`, attributes that are not UTF-8 may be lost"
            ));
        }
        let mut mark =
            |name: &str, value| attributes.push(NcAttribute { name: name.into(), value });
        match values.number.dtype() {
            Some(DType::F32) => mark("_FillValue", NcAttrValue::Floats(vec![f32::NAN])),
            Some(DType::F64) => mark("_FillValue", NcAttrValue::Doubles(vec![f64::NAN])),
            Some(DType::Bool) => {
                mark("dtype", NcAttrValue::Chars("bool".into()));
                values.number.kind = Kind::Signed;
            }
            Some(DType::I64) if !matches!(self.format, NcFormat::Nc4 | NcFormat::Cdf5) => {
                values = as_int32(&values).unwrap_or(values);
            }
            _ => {}
        }
        let variable = NcVariable {
            name: name.to_owned(),
            is_record_var: dimensions.iter().any(|it| it.is_unlimited),
            dimensions,
            dtype: nc_type_of(values.number).ok_or("NetCDF has no such type")?,
            attributes,
            data_offset: 0,
            _data_size: 0,
            record_size: 0,
        };
        self.draft.define(variable, values)
    }
}

/// For the classic model, which has no wider integers. `None` if a value does not fit.
fn as_int32(wide: &Array) -> Option<Array> {
    let mut bytes = Vec::with_capacity(wide.bytes.len() / 2);
    for &element in wide.bytes.as_chunks().0 {
        bytes.extend(i32::try_from(i64::from_ne_bytes(element)).ok()?.to_ne_bytes());
    }
    Some(Array::new(Number::of(DType::I32), wide.shape.clone(), bytes))
}
