//! Inlines a stencil that another calls between its computations.

use ruff_python_ast as ast;

use super::frame::{Binding, Frame};
use super::halt::{Result, refuse, refuse_with};
use super::lowering::Lowering;
use crate::front::discover;
use crate::front::settings::{Declared, Settings};
use crate::ir::{DType, Diagnostic, Expr, Field, FieldId, Node, did_you_mean};

impl<'a> Lowering<'_, 'a> {
    pub(super) fn call_stencil(&mut self, call: &'a ast::ExprCall) -> Result<()> {
        let span = self.span(call);
        let callee = self.constant(&call.func)?;
        let Some(callee) = discover::as_stencil(self.python, &callee) else {
            let remedy = "only stencils can be called here; \
                          call a function inside a computation and assign its result";
            return refuse_with(span, "this call stands outside any computation", remedy);
        };
        let def = callee.def;
        let passed = self.pass(def, call)?;
        let inherited = Some(self.frame().settings.clone());
        let settings = Settings::new(self.python, &callee.options, inherited, span)?;
        let caller = Some((self.context.frame, span));
        let frame = Frame::new(self.python, def, callee.compiled_at, settings.into(), caller);
        let context = self.enter(frame);
        let (first_field, first_block) = (self.stencil.fields.len(), self.stencil.blocks.len());
        for (parameter, value) in passed {
            let name = parameter.name().as_str();
            let declared = self.within(context.clone(), |this| this.declared(def, parameter))?;
            let binding = match (declared, value) {
                (Declared::Scalar(dtype), Some(value)) => {
                    self.scalar_argument(name, dtype, value)?
                }
                (Declared::Scalar(dtype), None) => match self.default(def, parameter, dtype)? {
                    Some(value) => Binding::Uniform(Expr::literal(value, span)),
                    None => Binding::Absent(span),
                },
                (Declared::Field { dtype, axes, data_shape }, Some(value)) => {
                    let wanted = Field { axes, data_shape, ..Field::internal(name, dtype, span) };
                    self.field_argument(&wanted, value)?
                }
                (Declared::Field { .. }, None) => Binding::Absent(span),
            };
            self.frames[context.frame].names.insert(name, binding);
        }
        let new_names = self.stencil.fields.indices().skip(first_field).collect();
        self.within(context, |this| this.stencil_body(&def.ast.body));
        self.check_written(new_names, first_block)
    }

    /// A new name that is passed to a stencil declares a temporary, but only if it gets written.
    fn check_written(&self, mut fields: Vec<FieldId>, first_block: usize) -> Result<()> {
        if fields.is_empty() || !self.errors.is_empty() {
            return Ok(());
        }
        for block in &self.stencil.blocks[first_block..] {
            block.walk(&mut |node| {
                if let Node::Write(target) = node {
                    fields.retain(|&field| field != target.field);
                }
            });
        }
        let Some(&unwritten) = fields.first() else { return Ok(()) };
        let Field { name, span, .. } = &self.stencil.fields[unwritten];
        let message = format!("`{name}` is not a field so far, and this call does not write it");
        let similar = did_you_mean(name, self.frame().names.keys().copied());
        Err(Diagnostic::error(*span, message).notes(similar).into())
    }

    fn scalar_argument(
        &mut self,
        name: &str,
        dtype: DType,
        expr: &'a ast::Expr,
    ) -> Result<Binding> {
        let span = self.span(expr);
        let value = self.exact_expression(expr)?;
        let Some(value) = value.as_uniform() else {
            let message = format!("`{name}` is a scalar, but this varies from point to point");
            return refuse(span, message);
        };
        let truncates = value.dtype.is_float() && !dtype.is_float();
        if truncates || (value.dtype == DType::Bool) != (dtype == DType::Bool) {
            return refuse(span, format!("`{name}` is {dtype}, but this is {}", value.dtype));
        }
        Ok(Binding::Uniform(value.clone().cast(dtype)))
    }

    fn field_argument(&mut self, wanted: &Field, expr: &'a ast::Expr) -> Result<Binding> {
        let (span, parameter) = (self.span(expr), &wanted.name);
        let refusal = || {
            let rule = "it takes the bare name of a field or a temporary";
            refuse(span, format!("`{parameter}` is a field, so {rule}"))
        };
        let Some(name) = expr.as_name_expr() else { return refusal() };
        self.declare(expr, wanted.dtype, wanted.axes, &wanted.data_shape);
        let Binding::Field(source) = self.binding(name)? else { return refusal() };
        let (given, wanted) = (self.stencil.fields[source.field].annotation(), wanted.annotation());
        if given != wanted {
            let name = &name.id;
            return refuse(
                span,
                format!("`{parameter}` is a `{wanted}`, but `{name}` is a `{given}`"),
            );
        }
        Ok(Binding::Field(source))
    }
}
