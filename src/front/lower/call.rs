//! Calls of builtins, and what calls of functions and stencils have in common.

use ruff_python_ast as ast;

use super::context::Context;
use super::frame::Frame;
use super::halt::{Result, counted, refuse, refuse_with};
use super::lowering::Lowering;
use super::shift::Shift;
use super::tensor::{Results, Tensor};
use super::{builtins, signature};
use crate::front::python::{Def, Value};
use crate::front::{discover, limits};
use crate::ir::{DType, Diagnostic, Expr, Span, did_you_mean};

/// Each parameter with its argument, unless it keeps its default.
pub(super) type Passed<'a> = Vec<(&'a ast::ParameterWithDefault, Option<&'a ast::Expr>)>;

impl<'a> Lowering<'_, 'a> {
    /// A call inside an expression.
    pub(super) fn call(&mut self, call: &'a ast::ExprCall) -> Result<Results> {
        let span = self.span(call);
        let name = call.func.as_name_expr().map_or("", |name| &name.id);
        if let Some((op, count)) = builtins::operation(name) {
            let operands = self.positional(call, count)?;
            return self.operate(op, operands, span).map(Results::from);
        }
        if let Some(dtype) = builtins::cast(name, &self.frame().settings) {
            return self.conversion(call, dtype).map(Results::from);
        }
        if name == "__INLINED" {
            return Ok(Tensor::from(Expr::literal(self.constant_truth(call)?, span)).into());
        }
        let callee = self.constant(&call.func)?;
        let spelled = self.python.sources.excerpt(self.span(&*call.func));
        match callee {
            Value::Type(to) => self.conversion(call, to.dtype()).map(Results::from),
            _ if discover::as_stencil(self.python, &callee).is_some() => {
                let message = format!("`{spelled}` is a stencil, so it has no value");
                refuse_with(span, message, "call it as a statement between computations")
            }
            Value::Def(def) if def.ast.decorator_list.is_empty() && !def.marked => {
                let message = format!("`{spelled}` is a plain Python function");
                let definition = def.place.span(&def.ast.name);
                let remedy = "decorate it with `@gtscript.function`";
                Err(Diagnostic::error(span, message).label(definition, remedy).into())
            }
            Value::Def(_) if self.open.is_empty() => {
                refuse(span, "a function can be called only inside an interval")
            }
            Value::Def(def) => self.inline_function(def, call),
            other => Err(not_callable(&other, &spelled, self.span(&*call.func)).into()),
        }
    }

    fn conversion(&mut self, call: &'a ast::ExprCall, dtype: DType) -> Result<Tensor> {
        let operand = &self.positional(call, 1)?[0];
        let Tensor { shape, items } = self.expression(operand)?;
        let items = items.into_iter().map(|item| self.bounded(item.cast(dtype)));
        Ok(Tensor { shape, items: items.collect::<Result<_>>()? })
    }

    fn positional(&self, call: &'a ast::ExprCall, count: usize) -> Result<&'a [ast::Expr]> {
        if call.arguments.args.len() == count && call.arguments.keywords.is_empty() {
            return Ok(&call.arguments.args);
        }
        let name = self.python.sources.excerpt(self.span(&*call.func));
        let arguments = counted(count, "positional argument");
        refuse(self.span(call), format!("`{name}` takes exactly {arguments}"))
    }

    /// Checks that `def` may be inlined here, and pairs its parameters with the arguments.
    pub(super) fn pass(&mut self, def: Def<'a>, call: &'a ast::ExprCall) -> Result<Passed<'a>> {
        let (span, name) = (self.span(call), &def.ast.name);
        if self.call_chain().any(|frame| frame.def.is(def)) {
            let remedy = "calls are inlined, so recursion is impossible; use `while`";
            return refuse_with(span, format!("`{name}` calls itself"), remedy);
        }
        if self.call_chain().count() > limits::CALL_DEPTH {
            return refuse(span, format!("calls nest more than {} deep here", limits::CALL_DEPTH));
        }
        self.count(1 + def.ast.parameters.len(), span)?;
        let passed = self.paired(def, call);
        Ok(passed.map_err(|error| error.label(def.place.span(name), "defined here"))?)
    }

    fn paired(
        &self,
        def: Def<'a>,
        call: &'a ast::ExprCall,
    ) -> std::result::Result<Passed<'a>, Diagnostic> {
        let (span, name) = (self.span(call), &def.ast.name);
        let mut passed: Passed = signature::parameters(def).map(|slot| (slot, None)).collect();
        let allowed = passed.len().saturating_sub(def.ast.parameters.kwonlyargs.len());
        let given = call.arguments.args.len();
        if given > allowed {
            let allowed = counted(allowed, "positional argument");
            return Err(Diagnostic::error(span, format!("`{name}` takes {allowed}, not {given}")));
        }
        for ((_, slot), value) in passed.iter_mut().zip(&call.arguments.args) {
            *slot = Some(value);
        }
        for keyword in &call.arguments.keywords {
            let (at, key) = (self.span(keyword), keyword.arg.as_deref().unwrap_or("**"));
            let Some((_, slot)) = passed.iter_mut().find(|slot| slot.0.name() == key) else {
                let error = Diagnostic::error(at, format!("`{name}` has no parameter `{key}`"));
                let names = passed.iter().map(|(parameter, _)| parameter.name().as_str());
                return Err(error.notes(did_you_mean(key, names)));
            };
            if slot.replace(&keyword.value).is_some() {
                return Err(Diagnostic::error(at, format!("`{name}` is given `{key}` twice")));
            }
        }
        for (parameter, value) in &passed {
            if value.or(parameter.default()).is_none() {
                let missing = parameter.name();
                let message = format!("this call of `{name}` lacks the argument `{missing}`");
                return Err(Diagnostic::error(span, message));
            }
        }
        Ok(passed)
    }

    /// The context of the body of a new frame.
    pub(super) fn enter(&mut self, mut frame: Frame<'a>) -> Context {
        frame.changes = self.changes_in(&frame);
        Context { frame: self.frames.push(frame), shift: Shift::NONE, ..self.context.clone() }
    }
}

fn not_callable(callee: &Value, spelled: &str, span: Span) -> Diagnostic {
    let bare = spelled.rsplit('.').next().unwrap_or_default().replace("arc", "a");
    let remedy = match callee {
        Value::Library(_) if builtins::is_builtin(&bare) => {
            Some(format!("call the builtin by its bare name, `{bare}(...)`"))
        }
        Value::Library(_) if bare.starts_with("pow") => Some("write `a ** b`".to_owned()),
        _ => did_you_mean(&bare, builtins::builtin_names()),
    };
    let message = format!("`{spelled}` is neither a GTScript builtin nor a GTScript function");
    Diagnostic::error(span, message).notes(remedy)
}
