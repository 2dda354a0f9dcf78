//! Inlines calls of builtins, functions and stencils.

use rustc_hash::{FxHashMap, FxHashSet};

use super::expression::Tensor;
use super::frame::Source;
use super::*;
use crate::front::discover;

/// An expression that was passed to a function, and that the function may read at offsets.
pub(super) struct Argument<'a> {
    name: &'a str,
    expr: &'a ast::Expr,
    /// The caller's.
    context: Context,
    /// The open statement list that runs before the body of the function.
    prelude: usize,
    /// The temporaries that hold its value, by the offset at which it was evaluated.
    values: FxHashMap<[i32; 3], FieldId>,
}

type Passed<'a> = Vec<(&'a ast::ParameterWithDefault, Option<&'a ast::Expr>)>;

impl<'a> Lowering<'_, 'a> {
    /// A call inside an expression.
    pub(super) fn call(&mut self, call: &'a ast::ExprCall) -> Result<Vec<Tensor>> {
        let span = self.span(call);
        let name = call.func.as_name_expr().map_or("", |name| &name.id);
        if let Some((op, count)) = types::operation(name) {
            let operands = self.positional(call, count)?;
            return Ok(vec![self.operate(op, operands, span)?]);
        }
        if name == "__INLINED" {
            return Ok(vec![Expr::literal(self.constant_truth(call)?, span).into()]);
        }
        let callee = match types::cast(name, &self.frame().settings) {
            Some(dtype) => Value::Type(crate::front::python::Type::NumPy(dtype)),
            None => self.constant(&call.func)?,
        };
        let spelled = self.python.sources.excerpt(self.span(&*call.func));
        match callee {
            Value::Type(to) => {
                let operand = &self.positional(call, 1)?[0];
                let Tensor { shape, items } = self.expression(operand)?;
                let items = items.into_iter().map(|item| self.bounded(item.cast(to.dtype())));
                Ok(vec![Tensor { shape, items: items.collect::<Result<_>>()? }])
            }
            _ if discover::as_stencil(self.python, &callee).is_some() => refuse_with(
                span,
                format!("`{spelled}` is a stencil, so it has no value"),
                "call it as a statement between computations",
            ),
            Value::Def(def) if def.ast.decorator_list.is_empty() && !def.marked => {
                let error =
                    Diagnostic::error(span, format!("`{spelled}` is a plain Python function"));
                Err(error
                    .label(def.place.span(&def.ast.name), "decorate it with `@gtscript.function`")
                    .into())
            }
            Value::Def(_) if self.open.is_empty() => {
                refuse(span, "a function can be called only inside an interval")
            }
            Value::Def(def) => self.inline_function(def, call),
            other => {
                let bare = spelled.rsplit('.').next().unwrap_or_default().replace("arc", "a");
                let remedy = match other {
                    Value::Library(_) if types::is_builtin(&bare) => {
                        Some(format!("call the builtin by its bare name, `{bare}(...)`"))
                    }
                    Value::Library(_) if bare.starts_with("pow") => {
                        Some("write `a ** b`".to_owned())
                    }
                    _ => did_you_mean(&bare, types::builtin_names()),
                };
                let message =
                    format!("`{spelled}` is neither a GTScript builtin nor a GTScript function");
                Err(Diagnostic::error(self.span(&*call.func), message).notes(remedy).into())
            }
        }
    }

    fn positional(&self, call: &'a ast::ExprCall, count: usize) -> Result<&'a [ast::Expr]> {
        if call.arguments.args.len() == count && call.arguments.keywords.is_empty() {
            return Ok(&call.arguments.args);
        }
        let name = self.python.sources.excerpt(self.span(&*call.func));
        let arguments =
            if count == 1 { "one positional argument" } else { "two positional arguments" };
        refuse(self.span(call), format!("`{name}` takes exactly {arguments}"))
    }

    /// Checks that `def` may be inlined here, and pairs its parameters with the arguments.
    fn pass(&mut self, def: Def<'a>, call: &'a ast::ExprCall) -> Result<Passed<'a>> {
        let (span, name, parameters) = (self.span(call), &def.ast.name, &def.ast.parameters);
        if self.call_chain().any(|frame| frame.def.is(def)) {
            return refuse_with(
                span,
                format!("`{name}` calls itself"),
                "calls are inlined, so they cannot form a cycle; use `while`",
            );
        }
        if self.call_chain().count() > limits::CALL_DEPTH {
            return refuse(span, format!("calls nest more than {} deep here", limits::CALL_DEPTH));
        }
        self.count(1 + parameters.len(), span)?;
        let mismatch = |at: Span, message: String| {
            Diagnostic::error(at, message).label(def.place.span(name), "defined here")
        };
        let mut passed: Passed =
            stencil_parameters(def).map(|parameter| (parameter, None)).collect();
        let (allowed, given) =
            (passed.len() - parameters.kwonlyargs.len(), call.arguments.args.len());
        if given > allowed {
            return Err(mismatch(
                span,
                format!("`{name}` takes {allowed} positional arguments, not {given}"),
            )
            .into());
        }
        passed.iter_mut().zip(&call.arguments.args).for_each(|(slot, value)| slot.1 = Some(value));
        for keyword in &call.arguments.keywords {
            let (at, key) = (self.span(keyword), keyword.arg.as_deref().unwrap_or("**"));
            let Some(slot) = passed.iter_mut().find(|slot| slot.0.name() == key) else {
                let similar = did_you_mean(key, passed.iter().map(|slot| slot.0.name().as_str()));
                return Err(mismatch(at, format!("`{name}` has no parameter `{key}`"))
                    .notes(similar)
                    .into());
            };
            if slot.1.replace(&keyword.value).is_some() {
                return Err(mismatch(at, format!("`{name}` is given `{key}` twice")).into());
            }
        }
        match passed.iter().find(|(parameter, value)| value.or(parameter.default()).is_none()) {
            Some((missing, _)) => Err(mismatch(
                span,
                format!("this call of `{name}` lacks the argument `{}`", missing.name()),
            )
            .into()),
            None => Ok(passed),
        }
    }

    /// The context of the body of a new frame.
    fn enter(&mut self, frame: Frame<'a>) -> Context {
        self.frames.push(frame);
        Context { frame: self.frames.len() - 1, shift: Shift::NONE, ..self.context.clone() }
    }

    fn inline_function(&mut self, def: Def<'a>, call: &'a ast::ExprCall) -> Result<Vec<Tensor>> {
        let span = self.span(call);
        let passed = self.pass(def, call)?;
        let (settings, caller) = (self.frame().settings.clone(), Some((self.context.frame, span)));
        let mut frame =
            Frame::new(self.python, def, Some(self.python.globals_of(def)), settings, caller);
        frame.shift = self.frame().shift.then(&self.context.shift, span);

        let first_local = self.stencil.fields.len();
        let (mut statements, outcome) = self.collect(|this| {
            for (parameter, value) in passed {
                let name = parameter.name().as_str();
                let binding =
                    this.function_argument(def, parameter, value, frame.assigned.contains(name))?;
                frame.names.insert(name, binding);
            }
            let context = this.enter(frame);
            Ok::<_, Halt>(this.collect(|this| this.within(context, |this| this.function_body(def))))
        });
        let (body, results) = outcome?;
        let results = results.ok_or(Halt::Reported)?;
        statements.extend(body);
        if self.context.nesting > 0 {
            unmask_neighbours(&mut statements, &results, first_local);
        }
        statements.into_iter().for_each(|stmt| self.emit(stmt.kind, stmt.span));
        Ok(results)
    }

    fn function_argument(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
        expr: Option<&'a ast::Expr>,
        assigned: bool,
    ) -> Result<Binding> {
        let name = parameter.name().as_str();
        let Some(expr) = expr else {
            let default = parameter.default().ok_or(Halt::Reported)?;
            let span = def.place.span(default);
            let value = self
                .python
                .eval(def.place, default, &())
                .map_err(|failure| needed_at(failure, span))?;
            let value = self.literal_of(&value, span)?;
            return Ok(if assigned {
                Binding::field(self.hold_all(name, value.into(), span))
            } else {
                Binding::Uniform(value)
            });
        };
        let span = self.span(expr);
        if let Some(passed) =
            expr.as_name_expr().filter(|passed| !assigned && self.frame().is_local(&passed.id))
            && let Binding::Field(source) = self.binding(passed)?
        {
            return Ok(Binding::Field(Source {
                shift: source.shift.then(&self.context.shift, span),
                ..source
            }));
        }
        let mut value = self.expression(expr)?;
        if !assigned
            && value.shape.is_empty()
            && value.items[0].is_uniform()
            && expression::size(&value.items[0]) < 16
        {
            return Ok(Binding::Uniform(value.items.swap_remove(0)));
        }
        let field = self.hold_all(name, value, span);
        if assigned {
            return Ok(Binding::field(field));
        }
        let (context, prelude) = (self.context.clone(), self.open.len() - 1);
        self.arguments.push(Argument {
            name,
            expr,
            context,
            prelude,
            values: [([0; 3], field)].into_iter().collect(),
        });
        Ok(Binding::Field(Source {
            field,
            argument: Some(self.arguments.len() - 1),
            shift: Shift::NONE,
        }))
    }

    /// The temporary that holds an argument's value at `shift`, and the shift that remains.
    ///
    /// A temporary extends sideways, but not past its interval, and not in a loop, whose points
    /// each go their own way. There the argument is evaluated again, at the other point.
    pub(super) fn argument_at(
        &mut self,
        argument: usize,
        shift: Shift,
        span: Span,
    ) -> Result<(FieldId, Shift)> {
        let Argument { name, expr, ref context, prelude, ref values } = self.arguments[argument];
        let sideways = if context.loops == 0 { shift.offset } else { [0, 0] };
        let again =
            Shift { offset: [I, J].map(|axis| shift.offset[axis] - sideways[axis]), ..shift };
        let remaining = Shift { offset: sideways, ..Shift::NONE };
        let key = again.as_constant();
        if let Some(&field) = key.and_then(|key| values.get(&key)) {
            return Ok((field, remaining));
        }
        let context = Context { shift: context.shift.then(&again, span), ..context.clone() };
        let (statements, field) = self.collect(|this| {
            this.within(context, |this| {
                this.expression(expr).map(|value| this.hold_all(name, value, this.span(expr)))
            })
        });
        let field = field?;
        // A variable level can depend on the function's locals, so it is evaluated in place.
        let list = key.map_or(self.open.len() - 1, |_| prelude);
        self.open[list].extend(statements);
        self.arguments[argument].values.extend(key.map(|key| (key, field)));
        Ok((field, remaining))
    }

    fn function_body(&mut self, def: Def<'a>) -> Option<Vec<Tensor>> {
        let known_errors = self.errors.len();
        let mut body = self.expand(&def.ast.body);
        let last = body.pop_if(|stmt| stmt.is_return_stmt());
        body.into_iter().for_each(|stmt| self.statement(stmt));
        self.attempt(|this| match last.and_then(|stmt| stmt.as_return_stmt()?.value.as_deref()) {
            Some(value) => this.values(value),
            None if this.errors.len() > known_errors => Err(Halt::Reported),
            None => refuse(
                this.span(&def.ast.name),
                format!("the function `{}` must end by returning a value", def.ast.name),
            ),
        })
    }

    /// A call between computations.
    pub(super) fn call_stencil(&mut self, call: &'a ast::ExprCall) -> Result<()> {
        let span = self.span(call);
        let callee = self.constant(&call.func)?;
        let Some(callee) = discover::as_stencil(self.python, &callee) else {
            let remedy = "only stencils can be called here; call a function inside a computation and assign its result";
            return refuse_with(span, "this call stands outside any computation", remedy);
        };
        let def = callee.def;
        let passed = self.pass(def, call)?;
        let settings =
            Settings::new(self.python, &callee.options, Some(self.frame().settings.clone()), span)?;
        let caller = Some((self.context.frame, span));
        let context =
            self.enter(Frame::new(self.python, def, callee.compiled_at, settings.into(), caller));
        for (parameter, value) in passed {
            let declared = self.within(context.clone(), |this| this.declared(def, parameter))?;
            let binding = match (declared, value) {
                (Declared::Scalar(dtype), Some(value)) => {
                    self.scalar_argument(parameter, dtype, value)?
                }
                (Declared::Field { dtype, axes, data_shape }, Some(value)) => {
                    let wanted = Field {
                        axes,
                        data_shape,
                        ..Field::internal(parameter.name(), dtype, span)
                    };
                    let written =
                        self.frames[context.frame].assigned.contains(parameter.name().as_str());
                    self.field_argument(&wanted, written, value)?
                }
                (Declared::Scalar(dtype), None) => match self.default(def, parameter, dtype)? {
                    Some(value) => Binding::Uniform(Expr::literal(value, span)),
                    None => Binding::Absent(span),
                },
                (Declared::Field { .. }, None) => Binding::Absent(span),
            };
            self.frames[context.frame].names.insert(parameter.name(), binding);
        }
        self.within(context, |this| this.stencil_body(&def.ast.body));
        Ok(())
    }

    fn scalar_argument(
        &mut self,
        parameter: &ast::ParameterWithDefault,
        dtype: DType,
        expr: &'a ast::Expr,
    ) -> Result<Binding> {
        let (span, name) = (self.span(expr), parameter.name());
        // A constant keeps all its digits, whatever the precision of the caller's literals.
        let exact = (!self.mentions_local(expr)).then(|| self.constant(expr).ok()).flatten();
        let value = match exact {
            Some(Value::Float(value)) => Expr::literal(value, span),
            _ => match self.expression(expr)? {
                mut value if value.shape.is_empty() && value.items[0].is_uniform() => {
                    value.items.swap_remove(0)
                }
                _ => {
                    return refuse(
                        span,
                        format!("`{name}` is a scalar, but this varies from point to point"),
                    );
                }
            },
        };
        if value.dtype.is_float() && !dtype.is_float()
            || (value.dtype == DType::Bool) != (dtype == DType::Bool)
        {
            return refuse(span, format!("`{name}` is {dtype}, but this is {}", value.dtype));
        }
        Ok(Binding::Uniform(value.cast(dtype)))
    }

    fn field_argument(
        &mut self,
        wanted: &Field,
        written: bool,
        expr: &'a ast::Expr,
    ) -> Result<Binding> {
        let span = self.span(expr);
        let refusal = || {
            refuse(
                span,
                format!(
                    "`{}` is a field, so it takes the bare name of a field or a temporary",
                    wanted.name
                ),
            )
        };
        let Some(name) = expr.as_name_expr() else { return refusal() };
        if written {
            self.declare(expr, wanted.dtype, wanted.axes, &wanted.data_shape);
        }
        if !self.frame().is_local(&name.id) {
            self.constant(expr)?;
            return refusal();
        }
        let Binding::Field(source) = self.binding(name)? else { return refusal() };
        let (given, wanted_type) =
            (self.stencil.fields[source.field].annotation(), wanted.annotation());
        if given != wanted_type {
            return refuse(
                span,
                format!("`{}` is a `{wanted_type}`, but `{}` is a `{given}`", wanted.name, name.id),
            );
        }
        Ok(Binding::Field(source))
    }
}

/// Frees from the caller's masks the statements whose results the function reads at other points.
fn unmask_neighbours(statements: &mut [Stmt], results: &[Tensor], first_local: FieldId) {
    let mut wanted = FxHashSet::default();
    let is_local = |access: &&Access| access.field >= first_local;
    let mut note = |read: Option<&Access>| {
        wanted.extend(read.filter(is_local).filter(|x| !x.is_here()).map(|x| x.field))
    };
    results
        .iter()
        .flat_map(|result| &result.items)
        .for_each(|item| item.walk(&mut |expr| note(expr.as_read())));
    statements.iter().for_each(|stmt| stmt.walk(&mut |node| note(node.as_read())));

    for stmt in statements.iter_mut().rev() {
        let mut needed = false;
        stmt.walk(&mut |node| {
            needed |= matches!(node, Node::Write(target) if wanted.contains(&target.field))
        });
        if needed {
            stmt.walk(&mut |node| {
                wanted.extend(node.as_read().filter(is_local).map(|read| read.field))
            });
            if !matches!(stmt.kind, StmtKind::Unmasked(_)) {
                stmt.kind = StmtKind::Unmasked(vec![stmt.clone()]);
            }
        }
    }
}
