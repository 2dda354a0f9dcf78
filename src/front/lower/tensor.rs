//! Values with data dimensions, which become one expression for each component.

use super::halt::{Result, refuse};
use crate::ir::{DType, Expr, Span};

/// The components of a value in row-major order; a plain value has no shape and one component.
#[derive(Clone)]
pub(super) struct Tensor {
    pub shape: Vec<usize>,
    pub items: Vec<Expr>,
}

impl Tensor {
    pub fn dtype(&self) -> DType {
        self.items[0].dtype
    }

    /// The value, if it is a plain one that is the same at every point.
    pub fn as_uniform(&self) -> Option<&Expr> {
        self.items.first().filter(|item| self.shape.is_empty() && item.is_uniform())
    }
}

impl From<Expr> for Tensor {
    fn from(expr: Expr) -> Self {
        Self { shape: Vec::new(), items: vec![expr] }
    }
}

pub(super) fn transposed(matrix: Tensor, span: Span) -> Result<Tensor> {
    let &[rows, columns] = matrix.shape.as_slice() else {
        return refuse(span, "`.T` needs a field with two data dimensions");
    };
    let item = |flat: usize| matrix.items[flat % rows * columns + flat / rows].clone();
    Ok(Tensor { shape: vec![columns, rows], items: (0..rows * columns).map(item).collect() })
}

/// The values of a call or a tuple.
#[derive(Default)]
pub(super) struct Results {
    pub values: Vec<Tensor>,
    /// If a function can end without a `return`, the points where it has not.
    pub only_where: Option<Expr>,
}

impl From<Vec<Tensor>> for Results {
    fn from(values: Vec<Tensor>) -> Self {
        Self { values, only_where: None }
    }
}

impl From<Tensor> for Results {
    fn from(value: Tensor) -> Self {
        vec![value].into()
    }
}
