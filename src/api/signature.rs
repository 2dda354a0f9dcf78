//! What a stencil takes.

use crate::analysis::Checked;
use crate::ir::{DType, FieldId, Parameter, Scalar, ScalarId};
use crate::runtime::Axis;

/// A field that a stencil takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FieldInfo {
    /// The name of the parameter.
    pub name: String,
    /// The type of its elements.
    pub dtype: DType,
    /// Those of I, J and K that it has.
    pub axes: Vec<Axis>,
    /// The sizes of its data dimensions.
    pub data_shape: Vec<usize>,
    /// For each of `axes`, the points that it needs before the domain and after it. A number is
    /// negative if that many points of the domain are never touched.
    pub halo: Vec<[i64; 2]>,
    /// Whether the stencil reads it.
    pub read: bool,
    /// Whether the stencil writes it.
    pub written: bool,
    /// Whether a call may leave it out.
    pub optional: bool,
}

/// A scalar that a stencil takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScalarInfo {
    /// The name of the parameter.
    pub name: String,
    /// Its type.
    pub dtype: DType,
    /// The value that it has if a call leaves it out.
    pub default: Option<Scalar>,
    /// Whether the stencil reads it.
    pub read: bool,
    /// Whether a call may leave it out.
    pub optional: bool,
}

impl FieldInfo {
    pub(super) fn new(stencil: &Checked, id: FieldId) -> Self {
        let (field, summary) = (&stencil.ir.fields[id], &stencil.summary);
        Self {
            name: field.name.clone(),
            dtype: field.dtype,
            axes: field.axes.iter().map(|axis| Axis::SPATIAL[axis]).collect(),
            data_shape: field.data_shape.clone(),
            halo: field.axes.iter().map(|axis| summary.halos[id][axis]).collect(),
            read: summary.read[id],
            written: summary.written[id],
            optional: stencil.is_optional(Parameter::Field(id)),
        }
    }
}

impl ScalarInfo {
    pub(super) fn new(stencil: &Checked, id: ScalarId) -> Self {
        let scalar = &stencil.ir.scalars[id];
        Self {
            name: scalar.name.clone(),
            dtype: scalar.dtype,
            default: scalar.default,
            read: stencil.summary.scalars_used[id],
            optional: stencil.is_optional(Parameter::Scalar(id)),
        }
    }
}
