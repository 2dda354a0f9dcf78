//! The types of operations.

use super::halt::{Result, refuse, refuse_with};
use super::lowering::Lowering;
use crate::front::limits;
use crate::ir::{DType, Expr, Math, Op, Span};

pub(super) fn expect_bool(value: &Expr, span: Span) -> Result<()> {
    if value.dtype == DType::Bool {
        return Ok(());
    }
    let message = format!("a condition must be a bool, not {}", value.dtype);
    refuse_with(span, message, "compare it, as in `x != 0`")
}

fn height(expr: &Expr) -> usize {
    1 + expr.children().map(height).max().unwrap_or(0)
}

impl Lowering<'_, '_> {
    /// `op` on operands of any types, converted as GTScript converts them.
    pub(super) fn apply(&mut self, op: Op, mut operands: Vec<Expr>, span: Span) -> Result<Expr> {
        self.count(1, span)?;
        let conditions = match op {
            Op::Not | Op::And | Op::Or => operands.len(),
            Op::Select => 1,
            _ => 0,
        };
        operands[..conditions].iter().try_for_each(|operand| expect_bool(operand, operand.span))?;
        let numbers = &operands[conditions..];
        let highest = numbers.iter().map(|operand| operand.dtype).max().unwrap_or(DType::Bool);
        if let [a, b] = numbers {
            self.note_pitfalls(op, a, b, span);
        }

        // GT4Py takes the result for an integer.
        self.departs_if(matches!(op, Op::Div | Op::Math(_)) && !highest.is_float());

        let (common, result) = match op {
            Op::Not | Op::And | Op::Or | Op::Select => (highest, highest),
            Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual => {
                (highest.max(DType::I8), DType::Bool)
            }
            Op::IsNan | Op::IsInf | Op::IsFinite => (highest.max(DType::F32), DType::Bool),
            Op::Min if highest == DType::Bool => return self.apply(Op::And, operands, span),
            Op::Max if highest == DType::Bool => return self.apply(Op::Or, operands, span),
            Op::Abs if highest == DType::Bool => return Ok(operands.swap_remove(0)),
            _ if highest == DType::Bool && !matches!(op, Op::Math(_)) => {
                let message = "arithmetic needs a number, and here are only bools";
                let remedy = "use `and`, `or` and `not`, or convert with `int32(...)`";
                return refuse_with(span, message, remedy);
            }
            Op::Math(Math::Floor | Math::Ceil | Math::Trunc) if !highest.is_float() => {
                return Ok(operands.swap_remove(0));
            }
            Op::Div | Op::Math(_) => (highest.max(DType::F32), highest.max(DType::F32)),
            _ => (highest, highest),
        };
        let converted = operands.into_iter().enumerate().map(|(index, operand)| match index {
            _ if index < conditions => operand,
            1 if op == Op::Pow && common.is_float() && !operand.dtype.is_float() => {
                let dtype = operand.dtype.widened();
                operand.cast(dtype)
            }
            _ => operand.cast(common),
        });
        self.bounded(Expr::apply(op, converted.collect(), result, span))
    }

    /// `expr`, moved into a temporary if it has grown too deep.
    pub(super) fn bounded(&mut self, expr: Expr) -> Result<Expr> {
        let span = expr.span;
        if height(&expr) <= limits::EXPRESSION_HEIGHT {
            Ok(expr)
        } else if let Some(value) = expr.constant() {
            Ok(Expr::literal(value, span))
        } else if self.open.is_empty() {
            let limit = limits::EXPRESSION_HEIGHT;
            refuse(
                span,
                format!("outside an interval, an expression is at most {limit} operations deep"),
            )
        } else {
            Ok(self.hold("partial", expr, span))
        }
    }
}
