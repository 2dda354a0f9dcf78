//! Operations on values with data dimensions.

use super::halt::{Result, refuse};
use super::lowering::Lowering;
use super::tensor::Tensor;
use crate::ir::{Expr, Op, Span};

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
        self.count(value.items[0].size().saturating_mul(count), span)?;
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
        self.count(vector.items.iter().map(Expr::size).sum::<usize>().saturating_mul(rows), span)?;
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
