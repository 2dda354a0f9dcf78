//! Inlines GTScript functions.

use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::Source;
use super::*;

/// An expression of scalars up to this size is repeated at each use, and so stays a scalar.
const LARGEST_REPEATED: usize = 15;

/// An expression that was passed to a function, and that the function may read at offsets.
pub(super) struct Argument<'a> {
    name: &'a str,
    expr: &'a ast::Expr,
    /// The axes along which it varies.
    pub axes: Axes,
    /// The caller's.
    context: Context,
    /// The open statement list that runs before the body of the function.
    prelude: usize,
    /// The temporaries that hold its value, by the offset at which it was evaluated.
    values: FxHashMap<[i32; 3], FieldId>,
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn inline_function(
        &mut self,
        def: Def<'a>,
        call: &'a ast::ExprCall,
    ) -> Result<Vec<Tensor>> {
        let span = self.span(call);
        let passed = self.pass(def, call)?;
        let (settings, caller) = (self.frame().settings.clone(), Some((self.context.frame, span)));
        let globals = Some(self.python.globals_of(def));
        let mut frame = Frame::new(self.python, def, globals, settings, caller);
        frame.shift = self.frame().shift.then(&self.context.shift, span);

        let first_local = self.stencil.fields.len();
        let (mut statements, outcome) = self.collect(|this| {
            for (parameter, value) in passed {
                let name = parameter.name().as_str();
                let assigned = frame.assigned.contains(name);
                let binding = match value {
                    Some(value) => this.function_argument(name, value, assigned)?,
                    None => this.default_argument(def, parameter, assigned)?,
                };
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

    fn default_argument(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
        assigned: bool,
    ) -> Result<Binding> {
        let default = parameter.default().ok_or(Halt::Reported)?;
        let span = def.place.span(default);
        let value = match self.default_value(def, default)? {
            Value::None => return Ok(Binding::Absent(span)),
            value => self.literal_of(&value, span)?,
        };
        Ok(match assigned {
            true => Binding::field(self.hold_all(parameter.name(), value.into(), span)),
            false => Binding::Uniform(value),
        })
    }

    /// What the parameter `name` means in the body, which may have `assigned` it.
    fn function_argument(
        &mut self,
        name: &'a str,
        expr: &'a ast::Expr,
        assigned: bool,
    ) -> Result<Binding> {
        let span = self.span(expr);
        if let ast::Expr::Name(passed) = expr
            && !assigned
            && self.frame().is_local(&passed.id)
            && let Binding::Field(source) = self.binding(passed)?
        {
            let shift = source.shift.then(&self.context.shift, span);
            return Ok(Binding::Field(Source { shift, ..source }));
        }
        let value = self.expression(expr)?;
        if assigned {
            return Ok(Binding::field(self.hold_all(name, value, span)));
        }
        if let Some(uniform) = value.as_uniform()
            && expression::size(uniform) <= LARGEST_REPEATED
        {
            return Ok(Binding::Uniform(uniform.clone()));
        }
        let axes = self.axes_read_by(&value);
        let field = self.hold_all(name, value, span);
        let (context, prelude) = (self.context.clone(), self.open.len() - 1);
        let values = FxHashMap::from_iter([([0; 3], field)]);
        let argument = Some(self.arguments.len());
        self.arguments.push(Argument { name, expr, axes, context, prelude, values });
        Ok(Binding::Field(Source { field, argument, shift: Shift::NONE }))
    }

    fn axes_read_by(&self, value: &Tensor) -> Axes {
        let reads_along = |axis, expr: &Expr| match &expr.kind {
            ExprKind::Read(access) => self.stencil.fields[access.field].axes.has(axis),
            ExprKind::Level => axis == K,
            _ => false,
        };
        let varies = |axis| value.items.iter().any(|item| item.any(&|x| reads_along(axis, x)));
        Axes([I, J, K].map(varies))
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
        let Argument { name, expr, ref context, prelude, ref values, .. } =
            self.arguments[argument];
        let (again, remaining) = match context.loops {
            0 => (Shift { offset: [0, 0], ..shift }, Shift { offset: shift.offset, ..Shift::NONE }),
            _ => (shift, Shift::NONE),
        };
        let key = again.as_constant();
        if let Some(&field) = key.and_then(|key| values.get(&key)) {
            return Ok((field, remaining));
        }
        let context = Context { shift: context.shift.then(&again, span), ..context.clone() };
        let evaluate = |this: &mut Self| {
            let value = this.expression(expr)?;
            Ok::<_, Halt>(this.hold_all(name, value, this.span(expr)))
        };
        let (statements, field) = self.collect(|this| this.within(context, evaluate));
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
        let result = last.and_then(|stmt| stmt.as_return_stmt()?.value.as_deref());
        self.attempt(|this| match result {
            Some(value) => this.values(value),
            None if this.errors.len() > known_errors => Err(Halt::Reported),
            None => {
                let name = &def.ast.name;
                let message = format!("the function `{name}` must end by returning a value");
                refuse(this.span(name), message)
            }
        })
    }
}

/// Frees from the caller's masks the statements whose results the function reads at other points.
fn unmask_neighbours(statements: &mut [Stmt], results: &[Tensor], first_local: FieldId) {
    let is_local = |access: &&Access| access.field >= first_local;
    let mut wanted = FxHashSet::default();
    let mut note = |read: Option<&Access>| {
        let elsewhere = read.filter(is_local).filter(|read| !read.is_here());
        wanted.extend(elsewhere.map(|read| read.field));
    };
    for item in results.iter().flat_map(|result| &result.items) {
        item.walk(&mut |expr| note(expr.as_read()));
    }
    for stmt in statements.iter() {
        stmt.walk(&mut |node| note(node.as_read()));
    }

    for stmt in statements.iter_mut().rev() {
        let mut needed = false;
        stmt.walk(&mut |node| {
            needed |= matches!(node, Node::Write(target) if wanted.contains(&target.field));
        });
        if !needed {
            continue;
        }
        stmt.walk(&mut |node| wanted.extend(node.as_read().filter(is_local).map(|x| x.field)));
        if !matches!(stmt.kind, StmtKind::Unmasked(_)) {
            stmt.kind = StmtKind::Unmasked(vec![stmt.clone()]);
        }
    }
}
