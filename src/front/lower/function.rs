//! Inlines GTScript functions.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::call::Passed;
use super::context::FrameId;
use super::frame::{Binding, Call, Frame, Source};
use super::halt::{Halt, Result};
use super::instances::Argument;
use super::lowering::Lowering;
use super::shift::Shift;
use super::tensor::{Results, Tensor};
use crate::front::python::{Def, Value};
use crate::front::settings::Settings;
use crate::ir::{Axes, ExprKind, FieldId, Provenance, Span};

/// An expression of scalars up to this size is repeated at each use, and so stays a scalar.
const LARGEST_REPEATED: usize = 15;

/// An argument whose calls have run, but whose value is not yet taken.
enum Given {
    Bound(Binding),
    Value(Tensor),
    /// Another evaluation of the same call has left its value in this temporary.
    Known(FieldId, Axes),
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn inline_function(
        &mut self,
        def: Def<'a>,
        call: &'a ast::ExprCall,
    ) -> Result<Results> {
        let mut results = self.inline(def, call, |this| this.function_body(def))?;
        // A later call in the same statement may change what the values read.
        if self.frame().changes.through_calls {
            let span = self.span(call);
            let values = std::mem::take(&mut results.values).into_iter();
            results.values = values.map(|value| self.fixed(&def.ast.name, value, span)).collect();
        }
        Ok(results)
    }

    pub(super) fn function_frame(
        &self,
        def: Def<'a>,
        settings: Rc<Settings<'a>>,
        caller: Option<(FrameId, Span)>,
    ) -> Frame<'a> {
        Frame::new(self.python, def, Some(self.python.globals_of(def)), settings, caller)
    }

    /// Binds the parameters of `def` in a new frame, and there runs `body`.
    pub(super) fn inline(
        &mut self,
        def: Def<'a>,
        call: &'a ast::ExprCall,
        body: impl FnOnce(&mut Self) -> Result<Results>,
    ) -> Result<Results> {
        let span = self.span(call);
        let passed = self.pass(def, call)?;
        let settings = self.frame().settings.clone();
        let mut frame = self.function_frame(def, settings, Some((self.context.frame, span)));
        frame.shift = self.total_shift(span);
        frame.lineage = self.lineage_of(call);

        let mut caller = self.context.clone();
        if caller.is_masked() {
            caller.loops_before_call.get_or_insert(self.loops_lowered);
        }
        let (first_local, first_update) = (self.stencil.fields.next_idx(), self.updates.len());
        frame.call = Some(Call::new(call, caller.clone(), first_local, first_update));
        let (mut statements, outcome) = self.collect(|this| {
            this.within(caller, |this| {
                let before = this.frame().taken_early.len();
                this.bind_parameters(&mut frame, passed)?;
                this.frame_mut().taken_early.truncate(before);
                let mut context = this.enter(frame);
                context.provenance = context.provenance.max(Provenance::Function);
                Ok::<_, Halt>(this.collect(|this| this.within(context, body)))
            })
        });
        let (body, results) = outcome?;
        let results = results?;
        statements.extend(body);
        if self.context.is_masked() {
            self.unmask_neighbours(&mut statements, &results, first_local, span);
        }
        let innermost = self.open.len() - 1;
        self.open[innermost].extend(statements);
        Ok(results)
    }

    /// As in GT4Py, the calls in all the arguments run before the value of any is taken.
    fn bind_parameters(&mut self, frame: &mut Frame<'a>, passed: Passed<'a>) -> Result<()> {
        let (def, changes) = (frame.def, self.changes_in(frame));
        let mut all = Vec::new();
        for (parameter, expr) in passed {
            let name = parameter.name().as_str();
            let (rebound, updated) = (frame.rebound.contains(name), changes.updates(name));
            let before = (self.updates.len(), self.frames.len());
            let given = match expr {
                Some(expr) => self.given(expr, rebound, updated)?,
                None => self.default_argument(def, parameter)?,
            };
            // Only the calls in it have read anything so far.
            let first_read = (self.frames.len() > before.1).then_some(before.0);
            all.push((parameter, expr, given, first_read, rebound, rebound || updated));
        }
        for (parameter, expr, given, first_read, rebound, changed) in all {
            let first_update = first_read.unwrap_or(self.updates.len());
            let name = parameter.name().as_str();
            let span = expr.map_or(def.place.span(parameter), |expr| self.span(expr));
            let binding = match (given, expr) {
                // The function's first assignment declares it.
                (Given::Bound(_), _) if rebound => continue,
                (Given::Bound(binding), _) => binding,
                (Given::Value(value), _) if changed => {
                    let copy = self.hold_all(name, value, span);
                    // No other frame is made before this one is entered.
                    self.owners.insert(copy, (self.frames.next_idx(), name));
                    Binding::field(copy)
                }
                (Given::Value(value), _) if is_repeated(&value) => {
                    value.items[0].walk(&mut |part| match part.kind {
                        ExprKind::Scalar(id) if !expr.is_some_and(ast::Expr::is_name_expr) => {
                            self.passed_scalars.insert(id);
                        }
                        _ => {}
                    });
                    Binding::Uniform(value.items[0].clone())
                }
                (Given::Value(value), Some(expr)) => {
                    let (field, axes) = self.hold_argument(name, expr, value);
                    self.bind_expression(name, expr, field, axes, first_update)
                }
                (Given::Known(field, axes), Some(expr)) => {
                    self.bind_expression(name, expr, field, axes, first_update)
                }
                (_, None) => unreachable!("a default is a literal"),
            };
            frame.names.insert(name, binding);
        }
        Ok(())
    }

    fn bind_expression(
        &mut self,
        name: &'a str,
        expr: &'a ast::Expr,
        field: FieldId,
        axes: Axes,
        first_update: usize,
    ) -> Binding {
        let (context, prelude) = (self.context.clone(), self.open.len() - 1);
        let updates = first_update..self.updates.len();
        let argument = Argument { name, expr, axes, context, prelude, updates };
        let argument = Some(self.elsewhere.arguments.push(argument));
        Binding::Field(Source { field, argument, shift: Shift::NONE })
    }

    fn default_argument(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
    ) -> Result<Given> {
        let default = parameter.default().ok_or(Halt::Reported)?;
        let span = def.place.span(default);
        Ok(match self.default_value(def, default)? {
            Value::None => Given::Bound(Binding::Absent(span)),
            value => Given::Value(self.literal_of(&value, span)?.into()),
        })
    }

    /// What is passed to a parameter that the function may have `rebound` with `=`, or `updated`.
    fn given(&mut self, expr: &'a ast::Expr, rebound: bool, updated: bool) -> Result<Given> {
        let span = self.span(expr);
        if let ast::Expr::Name(passed) = expr
            && self.frame().is_local(&passed.id)
        {
            // Passing a name is not reading it, so one without a value is not yet an error.
            match self.frame().names.get(passed.id.as_str()) {
                None => return Ok(Given::Bound(Binding::Unassigned(span))),
                Some(unusable @ (Binding::Absent(_) | Binding::Unassigned(_))) => {
                    return Ok(Given::Bound(unusable.clone()));
                }
                Some(Binding::Field(source)) if !rebound => {
                    let shift = source.shift.then(&self.context.shift, span);
                    return Ok(Given::Bound(Binding::Field(Source { shift, ..*source })));
                }
                Some(_) => {}
            }
        }
        if expr.is_none_literal_expr() {
            return Ok(Given::Bound(Binding::Absent(span)));
        }
        match self.known_argument(expr).filter(|_| !rebound && !updated) {
            Some((field, axes)) => Ok(Given::Known(field, axes)),
            None => self.expression(expr).map(Given::Value),
        }
    }
}

fn is_repeated(value: &Tensor) -> bool {
    value.as_uniform().is_some_and(|uniform| uniform.size() <= LARGEST_REPEATED)
}
