//! Expressions.

use ruff_python_ast::{self as ast, CmpOp, Operator};

use super::access::Indexed;
use super::context::Context;
use super::halt::{Result, refuse, refuse_with};
use super::lowering::Lowering;
use super::tensor::{Results, Tensor, transposed};
use super::types;
use crate::front::python::Value;
use crate::front::settings::Settings;
use crate::ir::{Expr, Level, Op, Provenance, Scalar, Span};

impl<'a> Lowering<'_, 'a> {
    /// The values of a tuple, of a function that returns one, or of any other expression.
    pub(super) fn values(&mut self, expr: &'a ast::Expr) -> Result<Results> {
        match expr {
            ast::Expr::Tuple(tuple) => {
                let values = tuple.elts.iter().map(|item| self.expression(item));
                values.collect::<Result<Vec<_>>>().map(Results::from)
            }
            ast::Expr::Call(call) if Indexed::parse(expr).is_none() => self.call(call),
            _ => self.expression(expr).map(Results::from),
        }
    }

    fn plain(&mut self, expr: &'a ast::Expr, what: &str) -> Result<Expr> {
        let mut value = self.expression(expr)?;
        if value.shape.is_empty() {
            return Ok(value.items.swap_remove(0));
        }
        let shape = value.shape;
        refuse(self.span(expr), format!("{what} must be one value, not {shape:?} of them"))
    }

    pub(super) fn integer(&mut self, expr: &'a ast::Expr, what: &str) -> Result<Expr> {
        let value = self.plain(expr, what)?;
        if value.dtype.is_integer() {
            return Ok(value);
        }
        let message = format!("{what} must be an integer, not {}", value.dtype);
        refuse_with(self.span(expr), message, "convert it with `int32(...)`")
    }

    pub(super) fn condition(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let value = self.plain(expr, "a condition")?;
        types::expect_bool(&value, self.span(expr)).map(|()| value)
    }

    pub(super) fn expression(&mut self, expr: &'a ast::Expr) -> Result<Tensor> {
        let span = self.span(expr);
        self.count(1, span)?;
        self.python.enter(span)?;
        let value = self.expression_node(expr, span);
        self.python.leave();
        value
    }

    /// A value for a place with a declared type. If it is a constant float, it keeps all its
    /// digits, whatever the precision of literals.
    pub(super) fn exact_expression(&mut self, expr: &'a ast::Expr) -> Result<Tensor> {
        if !self.mentions_local(expr)
            && let Ok(Value::Float(value)) = self.constant(expr)
        {
            return Ok(Expr::literal(value, self.span(expr)).into());
        }
        self.expression(expr)
    }

    fn expression_node(&mut self, expr: &'a ast::Expr, span: Span) -> Result<Tensor> {
        if let Some(indexed) = Indexed::parse(expr)
            && self.frame().is_local(indexed.name())
        {
            return self.read(&indexed, span);
        }
        match expr {
            ast::Expr::Name(name) if name.id == "K" => Ok(self.level(span).into()),
            ast::Expr::Attribute(attribute)
                if &attribute.attr == "T" && self.mentions_local(expr) =>
            {
                transposed(self.expression(&attribute.value)?, span)
            }
            ast::Expr::Attribute(attribute) if self.mentions_local(expr) => {
                let message = format!("GTScript has no attribute `{}`", attribute.attr);
                let known = "a field has `.at(K=level)`, `.A[index]` and, if it is a matrix, `.T`";
                refuse_with(span, message, known)
            }
            ast::Expr::Subscript(item) => self.refuse_subscript(item),
            ast::Expr::UnaryOp(unary) => match unary.op {
                // The most negative integer has no positive counterpart.
                ast::UnaryOp::USub if unary.operand.is_number_literal_expr() => self.literal(expr),
                ast::UnaryOp::Invert => refuse_with(span, "GTScript has no `~`", "write `not`"),
                ast::UnaryOp::UAdd => self.expression(&unary.operand),
                ast::UnaryOp::USub => self.operate(Op::Neg, [&*unary.operand], span),
                ast::UnaryOp::Not => self.operate(Op::Not, [&*unary.operand], span),
            },
            ast::Expr::BinOp(binary) => {
                let (left, right) =
                    (self.expression(&binary.left)?, self.expression(&binary.right)?);
                self.binary(binary.op, left, right, span)
            }
            ast::Expr::BoolOp(chain) => {
                let op = if chain.op == ast::BoolOp::And { Op::And } else { Op::Or };
                let mut value = self.expression(&chain.values[0])?;
                for operand in &chain.values[1..] {
                    let operand = self.guarded(&value, op == Op::And, operand)?;
                    value = self.componentwise(op, vec![value, operand], span)?;
                }
                Ok(value)
            }
            ast::Expr::Compare(chain) => self.comparison(chain, span),
            ast::Expr::If(choice) => {
                let test = self.expression(&choice.test)?;
                let then = self.guarded(&test, true, &choice.body)?;
                let otherwise = self.guarded(&test, false, &choice.orelse)?;
                self.componentwise(Op::Select, vec![test, then, otherwise], span)
            }
            ast::Expr::Call(call) => {
                let results = self.call(call)?;
                let values = self.everywhere(results);
                let (count, remedy) = (values.len(), "assign its results to names first");
                let message = || format!("an expression cannot use a function of {count} results");
                match <[Tensor; 1]>::try_from(values) {
                    Ok([value]) => Ok(value),
                    Err(_) => refuse_with(span, message(), remedy),
                }
            }
            ast::Expr::Name(_) | ast::Expr::Attribute(_) => self.literal(expr),
            _ if expr.is_literal_expr() => self.literal(expr),
            _ => refuse(span, "GTScript has no such expression"),
        }
    }

    /// `expr`, which matters only where `test` has this `outcome`.
    fn guarded(&mut self, test: &Tensor, outcome: bool, expr: &'a ast::Expr) -> Result<Tensor> {
        let test = test.items.first().filter(|_| test.shape.is_empty());
        let provenance = self.context.provenance.max(Provenance::Speculation);
        let context = Context { provenance, ..self.context.clone() };
        self.within(context, |this| this.assuming(test, outcome, |this| this.expression(expr)))
    }

    /// The error for an index on anything but the name of a field.
    fn refuse_subscript(&mut self, item: &'a ast::ExprSubscript) -> Result<Tensor> {
        let span = self.span(item);
        // The `v` of `v[0, 0, 0][1]` or `v.A[1]` may be a misspelt field.
        let mut owner = &*item.value;
        while let ast::Expr::Subscript(ast::ExprSubscript { value, .. }) = owner {
            owner = value;
        }
        if self.mentions_local(owner) {
            let remedy = "assign the expression to a temporary first";
            return refuse_with(span, "only the name of a field can be indexed", remedy);
        }
        let message = match self.constant(owner)? {
            Value::Axis(_) => {
                "a position such as `I[0]` can only bound a region or an interval".into()
            }
            other => format!("only a field can be indexed, and this is {}", other.describe()),
        };
        refuse(span, message)
    }

    /// `K`, as seen from the point that is being evaluated.
    fn level(&self, span: Span) -> Expr {
        let here = Level::Absolute(Expr::level(span).into());
        let shifted = here.then(&self.total_shift(span).level, span);
        shifted.amount(span).cast(self.frame().settings.integers.named)
    }

    fn literal(&mut self, expr: &'a ast::Expr) -> Result<Tensor> {
        let value = self.constant(expr)?;
        self.literal_of(&value, self.span(expr)).map(Tensor::from)
    }

    pub(super) fn literal_of(&self, value: &Value<'a>, span: Span) -> Result<Expr> {
        let Settings { floats, integers, .. } = *self.frame().settings;
        let scalar = match value.plain() {
            Value::Bool(value) => Scalar::from(*value),
            Value::Typed(value) => *value,
            Value::Float(value) => Scalar::from_float(*value, floats.literal),
            Value::Int(value) => {
                let (dtype, wide) = (integers.literal, i64::try_from(*value).ok());
                let Some(scalar) = wide.and_then(|x| Scalar::from(x).passed_as(dtype)) else {
                    let message =
                        format!("{value} does not fit {dtype}, the type of integer literals");
                    return refuse_with(span, message, "write it as a float");
                };
                scalar
            }
            Value::Axis(_) => {
                let remedy = "pass the index as a field, or use a region";
                return refuse_with(span, "`I` and `J` are not values", remedy);
            }
            other => {
                let (text, found) = (self.python.sources.excerpt(span), other.describe());
                let message = format!("`{text}` is {found}, which a stencil cannot compute with");
                let rule = "a constant in a stencil is a bool, an int, a float or a NumPy scalar";
                return refuse_with(span, message, rule);
            }
        };
        Ok(Expr::literal(scalar, span))
    }

    pub(super) fn operate(
        &mut self,
        op: Op,
        operands: impl IntoIterator<Item = &'a ast::Expr>,
        span: Span,
    ) -> Result<Tensor> {
        let operands =
            operands.into_iter().map(|operand| self.expression(operand)).collect::<Result<_>>()?;
        self.componentwise(op, operands, span)
    }

    pub(super) fn binary(
        &mut self,
        op: Operator,
        left: Tensor,
        right: Tensor,
        span: Span,
    ) -> Result<Tensor> {
        let op = match op {
            Operator::Add => Op::Add,
            Operator::Sub => Op::Sub,
            Operator::Mult => Op::Mul,
            Operator::Div => Op::Div,
            Operator::Mod => Op::Mod,
            Operator::Pow => Op::Pow,
            Operator::MatMult => return self.matrix_product(left, right, span),
            Operator::FloorDiv => {
                return refuse_with(span, "GTScript has no `//`", "write `floor(a / b)`");
            }
            _ => {
                let remedy = "combine conditions with `and`, `or` and `not`";
                return refuse_with(span, format!("GTScript has no `{}`", op.as_str()), remedy);
            }
        };
        self.componentwise(op, vec![left, right], span)
    }

    fn comparison(&mut self, chain: &'a ast::ExprCompare, span: Span) -> Result<Tensor> {
        let mut left = self.expression(&chain.left)?;
        let mut all: Option<Tensor> = None;
        for (op, right) in chain.ops.iter().zip(&chain.comparators) {
            let right = self.expression(right)?;
            let again =
                if chain.ops.len() > 1 { right.items.iter().map(Expr::size).sum() } else { 0 };
            self.count(again, span)?;
            let (a, b) = (std::mem::replace(&mut left, right.clone()), right);
            let (op, operands) = match op {
                CmpOp::Lt => (Op::Less, vec![a, b]),
                CmpOp::LtE => (Op::LessEqual, vec![a, b]),
                CmpOp::Gt => (Op::Less, vec![b, a]),
                CmpOp::GtE => (Op::LessEqual, vec![b, a]),
                CmpOp::Eq => (Op::Equal, vec![a, b]),
                CmpOp::NotEq => (Op::NotEqual, vec![a, b]),
                _ => {
                    let message = format!("GTScript has no `{}`", op.as_str());
                    return refuse_with(span, message, "compare with `==` or `!=`");
                }
            };
            let holds = self.componentwise(op, operands, span)?;
            all = Some(match all {
                Some(earlier) => self.componentwise(Op::And, vec![earlier, holds], span)?,
                None => holds,
            });
        }
        Ok(all.unwrap_or(left))
    }
}
