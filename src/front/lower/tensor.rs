//! Values with data dimensions, which become one expression for each component.

use super::expression::size;
use super::*;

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

impl Lowering<'_, '_> {
    /// The components of `value`, repeated if it is plain.
    pub(super) fn broadcast(
        &mut self,
        value: Tensor,
        count: usize,
        span: Span,
    ) -> Result<Vec<Expr>> {
        if value.items.len() == count {
            return Ok(value.items);
        }
        self.count(size(&value.items[0]).saturating_mul(count), span)?;
        Ok(vec![value.items[0].clone(); count])
    }

    pub(super) fn componentwise(
        &mut self,
        op: Op,
        operands: Vec<Tensor>,
        span: Span,
    ) -> Result<Tensor> {
        let mut shapes =
            operands.iter().map(|operand| &operand.shape).filter(|shape| !shape.is_empty());
        let shape = shapes.next().cloned().unwrap_or_default();
        if let Some(other) = shapes.find(|&other| *other != shape) {
            let message = format!("the data dimensions {shape:?} and {other:?} do not match");
            return refuse(span, message);
        }
        let count = shape.iter().product();
        let mut columns = Vec::new();
        for operand in operands {
            columns.push(self.broadcast(operand, count, span)?.into_iter());
        }
        let mut items = Vec::new();
        for _ in 0..count {
            let operands = columns.iter_mut().filter_map(Iterator::next).collect();
            items.push(self.apply(op, operands, span)?);
        }
        Ok(Tensor { shape, items })
    }

    pub(super) fn matrix_product(
        &mut self,
        matrix: Tensor,
        vector: Tensor,
        span: Span,
    ) -> Result<Tensor> {
        let (rows, columns) = match (matrix.shape.as_slice(), vector.shape.as_slice()) {
            (&[rows, columns], &[length]) if length == columns => (rows, columns),
            (left, right) => {
                let rule = "`@` multiplies a matrix with a vector of its width";
                return refuse(span, format!("{rule}, not {left:?} with {right:?}"));
            }
        };
        self.count(vector.items.iter().map(size).sum::<usize>().saturating_mul(rows), span)?;
        let mut items = Vec::new();
        for row in matrix.items.chunks(columns) {
            let mut sum = None;
            for (entry, component) in row.iter().zip(&vector.items) {
                let product = self.apply(Op::Mul, vec![entry.clone(), component.clone()], span)?;
                sum = Some(match sum {
                    Some(sum) => self.apply(Op::Add, vec![sum, product], span)?,
                    None => product,
                });
            }
            items.extend(sum);
        }
        Ok(Tensor { shape: vec![rows], items })
    }
}

pub(super) fn transposed(matrix: Tensor, span: Span) -> Result<Tensor> {
    let &[rows, columns] = matrix.shape.as_slice() else {
        return refuse(span, "`.T` needs a field with two data dimensions");
    };
    let item = |flat: usize| matrix.items[flat % rows * columns + flat / rows].clone();
    Ok(Tensor { shape: vec![columns, rows], items: (0..rows * columns).map(item).collect() })
}
