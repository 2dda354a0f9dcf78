//! The user's functions. A call is followed for what it changes, and its result is unknown.

use std::rc::Rc;

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::arguments::Arguments;
use super::escape::Node;
use super::eval::Context;
use super::function::{Binding, Call, Code, Function, Role};
use super::heap::Nature;
use super::interpreter::Python;
use super::place::ScopeId;
use super::scope::{Definition, ScopeKind};
use super::syntax::Declarations;
use super::value::{Def, Keywords, Kind, Object, Value};
use crate::front::limits;
use crate::ir::Span;

/// After a module has spent so many steps in functions, calls are taken for unknown code. That is
/// linear, as each function is then followed once for all its calls.
const FOLLOWED_STEPS: usize = 20_000;

impl<'a> Python<'a> {
    fn add_function(
        &mut self,
        cx: Context<'_, 'a>,
        code: Code<'a>,
        parameters: Option<&'a ast::Parameters>,
    ) -> Object {
        let parameters = parameters.into_iter().flat_map(ast::Parameters::iter_non_variadic_params);
        let defaults = parameters.map(|it| it.default().map(|it| self.evaluate(cx, it))).collect();
        let declarations = Rc::new(match code {
            Code::Def(def) => Declarations::of(&def.body),
            Code::Lambda(_) => Declarations::default(),
        });
        let function = Function {
            declarations,
            code,
            scope: cx.scope,
            file: cx.file,
            defaults,
            binding: Binding::Instance,
            role: Role::Plain(Keywords::default()),
            wrapper: None,
            implicit: None,
            first_call: None,
            compilations: Vec::new(),
        };
        let object = self.allocate(Kind::Lambda, Nature::Data);
        self.functions.insert(object.node, function);
        object
    }

    pub(super) fn lambda(&mut self, cx: Context<'_, 'a>, lambda: &'a ast::ExprLambda) -> Value<'a> {
        Value::Object(self.add_function(cx, Code::Lambda(lambda), lambda.parameters.as_deref()))
    }

    /// How `value` binds as an attribute of a class, if it is a function.
    pub(super) fn binding(&self, value: &Value<'a>) -> Option<Binding> {
        let node = value.reach().filter(|_| matches!(value, Value::Def(_) | Value::Object(_)))?;
        Some(self.functions.get(&node)?.binding)
    }

    pub(super) fn is_gtscript(&self, def: Def<'a>) -> bool {
        self.functions[&def.node].is_gtscript()
    }

    pub(super) fn update_function(&mut self, node: Node, update: impl FnOnce(&mut Function<'a>)) {
        if let Some(function) = self.functions.get_mut(&node) {
            update(function);
        }
    }

    /// Each decorator, with its keywords if it is a call.
    pub(super) fn decorators(
        &mut self,
        cx: Context<'_, 'a>,
        written: &'a [ast::Decorator],
    ) -> Vec<(Value<'a>, Keywords<'a>, Span)> {
        let evaluate = |decorator: &'a ast::Decorator| {
            let (value, keywords) = match &decorator.expression {
                Expr::Call(call) => self.call(cx, call, true),
                other => (self.evaluate(cx, other), Keywords::default()),
            };
            (value, keywords, cx.span(decorator))
        };
        written.iter().map(evaluate).collect()
    }

    pub(super) fn define_function(&mut self, cx: Context<'_, 'a>, ast: &'a ast::StmtFunctionDef) {
        let decorators = self.decorators(cx, &ast.decorator_list);
        let place = self.here(cx.scope);
        let node = self.add_function(cx, Code::Def(ast), Some(&ast.parameters)).node;
        let postpones =
            self.module(self.module_scope(cx.scope)).is_some_and(|it| it.postpones_annotations);
        for annotation in ast.parameters.iter().filter_map(|it| it.annotation()) {
            if postpones {
                self.postponed.insert((cx.file, annotation.start().into()));
            } else if annotation.is_call_expr() || annotation.is_named_expr() {
                self.evaluate(cx, annotation);
            }
        }
        let def = Def { ast, place, marked: false, globals_at: place.at, node };
        let def = self.decorate(cx, def, decorators);
        self.scopes[cx.scope].definitions.insert(ast.start(), Definition::Function(def));
        let value = self.replacement(def).unwrap_or(Value::Def(def));
        self.declare_name(cx.scope, &ast.name, value, cx.span(&ast.name));
    }

    /// The result of the decorators of a GTScript function, if it may be another such function.
    fn replacement(&mut self, def: Def<'a>) -> Option<Value<'a>> {
        let function = &self.functions[&def.node];
        let result =
            function.wrapper.clone().filter(|_| matches!(function.role, Role::Function))?;
        let candidates = self.heap.graph.reachable(result.reach()?);
        self.steps += candidates.len();
        let is_another = |other: &Function| {
            other.is_gtscript() && !matches!(other.code, Code::Def(it) if std::ptr::eq(it, def.ast))
        };
        candidates
            .iter()
            .filter_map(|node| self.functions.get(node))
            .any(is_another)
            .then_some(result)
    }

    /// The name goes on standing for the definition, since that is what a stencil inlines. Only a
    /// call from Python goes through the result of the decorators.
    fn decorate(
        &mut self,
        cx: Context<'_, 'a>,
        mut def: Def<'a>,
        decorators: Vec<(Value<'a>, Keywords<'a>, Span)>,
    ) -> Def<'a> {
        let (mut decorated, mut binding) = (Value::Def(def), Binding::Instance);
        let mut role = Role::Plain(Keywords::default());
        for (decorator, keywords, span) in decorators.into_iter().rev() {
            let name = if let Value::Library(path) = &decorator { &**path } else { "" };
            match (name, self.configure(&decorator, &Arguments::of([Value::Def(def)])), &mut role) {
                (_, Some(Value::Stencil(stencil)), _) => role = Role::Stencil(stencil),
                ("gtscript.function", ..) => {
                    (role, def.globals_at) = (Role::Function, self.heap.clock.now())
                }
                ("builtins.staticmethod", ..) => binding = Binding::Static,
                ("builtins.classmethod", ..) => binding = Binding::Class,
                ("builtins.property" | "functools.cached_property", ..) => {
                    binding = Binding::Property
                }
                (_, _, role) => {
                    if let Role::Plain(all) = role {
                        all.extend(&self.pinned_keywords(keywords));
                    }
                    // Another library's `function` keeps what it is given, like any unknown code.
                    let arguments = Arguments::of([decorated]);
                    decorated = match name {
                        "framework.function" => self.call_unknown(cx, &decorator, &arguments, span),
                        _ => self.apply(cx, &decorator, &arguments, span),
                    };
                }
            }
            self.update_function(def.node, |function| function.role = role.clone());
        }
        self.update_function(def.node, |function| function.binding = binding);
        if !decorated.is_interchangeable(&Value::Def(def)) {
            let node = self.heap.allocate(Nature::Data);
            decorated.reach().into_iter().for_each(|held| self.heap.link(node, held));
            let function =
                Function { wrapper: Some(decorated), ..self.functions[&def.node].clone() };
            self.functions.insert(node, function);
            def.node = node;
        }
        def
    }

    pub(super) fn call_function(
        &mut self,
        cx: Context<'_, 'a>,
        node: Node,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        let function = self.functions[&node].clone();
        if self.is_query || function.is_gtscript() {
            return self.unknown(span, &[]);
        }
        if let Some(wrapper) = &function.wrapper {
            let result = self.nested(span, |python| python.apply(cx, wrapper, arguments, span));
            return self.unknown_reaching(span, &[], result.ok().and_then(|it| it.reach()));
        }
        let is_followed = self.followed_steps < FOLLOWED_STEPS
            && self.calls.len() < limits::CALL_DEPTH
            && self.calls.iter().all(|call| call.function != node)
            && !matches!(function.code, Code::Def(def) if def.is_async)
            && !function.declarations.yields;
        if !is_followed {
            self.heap.escape(node);
            self.surrender(span, &arguments.values());
            return self.unknown(span, &[]);
        }

        let (now, first) = (self.heap.clock.now().time, self.heap.graph.frontier());
        self.update_function(node, |function| {
            function.first_call = function.first_call.or(Some(now))
        });
        let (_, returned) = self.perhaps(None, span, |python| {
            python.run_function(node, ScopeKind::Call, arguments, span)
        });
        let result = self.unknown_reaching(span, &[], returned.iter().filter_map(Value::reach));
        // A function that hands back an object, as many decorators do, leaves no doubt which it is.
        match returned.first() {
            Some(object @ (Value::Object(_) | Value::Def(_)))
                if object.reach() < Some(first)
                    && returned.iter().all(|it| it.is_interchangeable(object)) =>
            {
                object.clone()
            }
            _ => result,
        }
    }

    /// Runs the body, and returns its scope and all that it may return.
    pub(super) fn run_function(
        &mut self,
        node: Node,
        kind: ScopeKind,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> (ScopeId, Vec<Value<'a>>) {
        let Function { code, scope: outer, file, defaults, declarations, .. } =
            self.functions[&node].clone();
        let scope = self.add_scope(kind, Some(outer), file);
        let cx = self.context(scope);
        let parameters = match code {
            Code::Def(def) => Some(&*def.parameters),
            Code::Lambda(lambda) => lambda.parameters.as_deref(),
        };
        if let Some(parameters) = parameters {
            self.building_scope(scope, |python| {
                python.bind_parameters(cx, parameters, &defaults, arguments, span)
            });
        }
        self.calls.push(Call { function: node, returned: Vec::new() });
        match code {
            Code::Def(def) => {
                self.declare(scope, &declarations);
                self.execute_all(cx, &def.body);
                if !def.body.last().is_some_and(ast::Stmt::is_return_stmt) {
                    self.return_value(cx, None);
                }
            }
            Code::Lambda(lambda) => self.return_value(cx, Some(&lambda.body)),
        }
        (scope, self.calls.pop().map_or_else(Vec::new, |call| call.returned))
    }

    pub(super) fn return_value(&mut self, cx: Context<'_, 'a>, value: Option<&'a Expr>) {
        let value = value.map_or(Value::None, |value| self.evaluate(cx, value));
        self.risks += 1;
        if let Some(call) = self.calls.last_mut() {
            call.returned.push(value);
        }
    }

    fn bind_parameters(
        &mut self,
        cx: Context<'_, 'a>,
        parameters: &'a ast::Parameters,
        defaults: &[Option<Value<'a>>],
        arguments: &Arguments<'a>,
        span: Span,
    ) {
        let more: Vec<_> =
            arguments.more_positional.iter().chain(&arguments.keywords.more).cloned().collect();
        let (mut positional, mut keywords) =
            (arguments.positional.iter().cloned(), arguments.keywords.clone());
        let (by_position, by_name) =
            (parameters.posonlyargs.len() + parameters.args.len(), parameters.posonlyargs.len());
        for (index, (parameter, default)) in
            parameters.iter_non_variadic_params().zip(defaults).enumerate()
        {
            let (name, at) = (parameter.name(), cx.span(parameter.name()));
            let given = (index < by_position).then(|| positional.next()).flatten();
            let given = given.or_else(|| (index >= by_name).then(|| keywords.take(name)).flatten());
            let value = given
                .or_else(|| default.clone().filter(|_| more.is_empty()))
                .unwrap_or_else(|| {
                    self.unknown_reaching(
                        at,
                        &[],
                        more.iter().chain(default).filter_map(Value::reach),
                    )
                });
            self.bind(cx.scope, name, value, at);
        }
        if let Some(rest) = &parameters.vararg {
            let mut value = self.tuple(positional.collect(), span);
            if let Some(more) = &arguments.more_positional {
                value = self.unknown(span, &[more.clone(), value]);
            }
            self.bind(cx.scope, &rest.name, value, cx.span(&rest.name));
        }
        if let Some(rest) = &parameters.kwarg {
            let rest_of_keywords = Arguments { keywords, ..Arguments::default() };
            let value = self.container(Kind::Dict, span, |python, new| {
                python.update_dict(new, &rest_of_keywords, span)
            });
            self.bind(cx.scope, &rest.name, value, cx.span(&rest.name));
        }
    }
}
