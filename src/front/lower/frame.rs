//! The names of one inlined stencil or function, and its compile-time constants.

use ruff_python_ast::visitor::{self, Visitor};
use rustc_hash::{FxHashMap, FxHashSet};

use super::*;
use crate::front::discover::called_name;
use crate::front::python::{Cause, Eval, Locals, Place};

pub(super) type FrameId = usize;

/// A displacement of the point at which something is read.
#[derive(Clone)]
pub(super) struct Shift {
    pub offset: [i32; 2],
    pub level: Level,
}

impl Shift {
    pub const NONE: Self = Self { offset: [0, 0], level: Level::Offset(0) };

    pub fn then(&self, next: &Self, span: Span) -> Self {
        let offset = [I, J].map(|axis| self.offset[axis] + next.offset[axis]);
        Self { offset, level: self.level.then(&next.level, span) }
    }

    pub fn as_constant(&self) -> Option<[i32; 3]> {
        Some([self.offset[I], self.offset[J], self.level.as_offset()?])
    }
}

#[derive(Clone)]
pub(super) enum Binding {
    Field(Source),
    /// A scalar, or an expression of scalars.
    Uniform(Expr),
    /// An optional parameter of a stencil that this call leaves out.
    Absent(Span),
    /// Its declaration had an error.
    Failed,
}

/// A name that can be indexed.
#[derive(Clone)]
pub(super) struct Source {
    pub field: FieldId,
    /// If the field holds an argument of a function, that argument.
    pub argument: Option<usize>,
    pub shift: Shift,
}

impl Binding {
    pub fn field(field: FieldId) -> Self {
        Self::Field(Source { field, argument: None, shift: Shift::NONE })
    }
}

pub(super) struct Frame<'a> {
    pub def: Def<'a>,
    /// The calling frame and the call.
    pub caller: Option<(FrameId, Span)>,
    pub settings: Rc<Settings<'a>>,
    pub names: FxHashMap<&'a str, Binding>,
    /// The names that the text assigns anywhere.
    pub assigned: FxHashSet<&'a str>,
    /// Where the function is evaluated, relative to the current point.
    pub shift: Shift,
    externals: FxHashSet<&'a str>,
    pub globals: Place,
}

/// The module of `from MODULE import`, without GT4Py's optional prefix.
fn imported_module(import: &ast::StmtImportFrom) -> &str {
    let module = import.module.as_deref().unwrap_or_default();
    module.trim_start_matches("gt4py.").trim_start_matches("cartesian.")
}

/// The names that a body assigns, imports as externals, and reads.
#[derive(Default)]
struct Names<'a> {
    assigned: FxHashSet<&'a str>,
    externals: FxHashSet<&'a str>,
    read: Vec<&'a ast::ExprName>,
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, stmt: &'a ast::Stmt) {
        match stmt {
            ast::Stmt::ImportFrom(import) if imported_module(import) == "__externals__" => {
                self.externals.extend(import.names.iter().map(|alias| alias.name.as_str()));
            }
            _ => visitor::walk_stmt(self, stmt),
        }
    }

    fn visit_annotation(&mut self, _: &'a ast::Expr) {}

    fn visit_expr(&mut self, expr: &'a ast::Expr) {
        match expr {
            ast::Expr::Name(name) if name.ctx.is_load() => self.read.push(name),
            ast::Expr::Name(name) => drop(self.assigned.insert(&name.id)),
            ast::Expr::Subscript(item) if item.ctx.is_store() => {
                self.assigned.extend(root_name(expr).map(|name| name.id.as_str()));
            }
            _ => {}
        }
        visitor::walk_expr(self, expr);
    }
}

/// The `a` of `a[0, 0, 0][1]` or `a.A[1]`.
pub(super) fn root_name(mut expr: &ast::Expr) -> Option<&ast::ExprName> {
    loop {
        match expr {
            ast::Expr::Subscript(item) => expr = &item.value,
            ast::Expr::Attribute(attribute) => expr = &attribute.value,
            other => return other.as_name_expr(),
        }
    }
}

impl<'a> Frame<'a> {
    /// A frame with no names yet. `compiled_at` is where GT4Py would read the globals, if known.
    pub fn new(
        python: &Python<'a>,
        def: Def<'a>,
        compiled_at: Option<Place>,
        settings: Rc<Settings<'a>>,
        caller: Option<(FrameId, Span)>,
    ) -> Self {
        let mut names = Names::default();
        names.visit_body(&def.ast.body);
        let own = python.globals_of(def);
        let globals =
            compiled_at.filter(|at| at.scope == own.scope).unwrap_or(Place { late: true, ..own });
        let Names { assigned, externals, .. } = names;
        Self {
            def,
            caller,
            settings,
            names: <_>::default(),
            assigned,
            shift: Shift::NONE,
            externals,
            globals,
        }
    }

    pub fn is_local(&self, name: &str) -> bool {
        self.names.contains_key(name) || self.assigned.contains(name)
    }
}

impl<'a> Locals<'a> for Frame<'a> {
    fn get(&self, python: &mut Python<'a>, name: &str, span: Span) -> Option<Eval<'a>> {
        if self.is_local(name) {
            let known = match self.names.get(name) {
                Some(Binding::Uniform(expr)) if !self.assigned.contains(name) => expr.constant(),
                _ => None,
            };
            let message = format!(
                "`{name}` is known only when the stencil runs, and a constant is needed here"
            );
            return Some(known.map(Value::Typed).ok_or_else(|| Failure::invalid(span, message)));
        }
        if let Some(axis) = AXIS_NAMES.iter().position(|&axis| axis == name) {
            return Some(Ok(Value::Axis(axis)));
        }
        if self.externals.contains(name) {
            return Some(self.settings.external(python, name, span));
        }
        // Be lenient with a name that is bound only after the decorator has run.
        let found = match python.lookup(self.globals, name, span) {
            Err(Failure { cause: Cause::Unbound, .. }) => {
                python.lookup(Place { late: true, ..self.globals }, name, span)
            }
            found => found,
        };
        Some(found.map_err(|failure| match failure.cause {
            Cause::Unbound => failure.notes(self.hint_for_unknown(python, name)),
            _ => failure,
        }))
    }
}

impl<'a> Frame<'a> {
    fn hint_for_unknown(&self, python: &Python<'a>, name: &str) -> Option<String> {
        if self.settings.has_external(python, name) {
            return Some(format!("it is an external, so add `from __externals__ import {name}`"));
        }
        let globals = python.visible_names(self.globals);
        let candidates = (self.names.keys().chain(&self.assigned).chain(&self.externals).copied())
            .chain(globals.iter().map(|name| &**name))
            .chain(types::builtin_names());
        let gtscript_name = Some(name.replace("arc", "a")).filter(|name| types::is_builtin(name));
        gtscript_name
            .map(|name| format!("did you mean `{name}`?"))
            .or_else(|| did_you_mean(name, candidates))
            .or_else(|| Some(format!("if it comes from a module that is not at hand, use `--path DIR` or `--define {name}=VALUE`")))
    }
}

impl<'a> Lowering<'_, 'a> {
    /// The value of `expr` as Python would work it out at compile time.
    pub(super) fn constant(&mut self, expr: &'a ast::Expr) -> Result<Value<'a>> {
        let frame = &self.frames[self.context.frame];
        let span = frame.globals.span(expr);
        Ok(self
            .python
            .eval(frame.globals, expr, frame)
            .map_err(|failure| needed_at(failure, span))?)
    }

    pub(super) fn mentions_local(&self, expr: &'a ast::Expr) -> bool {
        let mut names = Names::default();
        names.visit_expr(expr);
        names.read.iter().any(|name| self.frame().is_local(&name.id))
    }

    /// The truth of the one argument of `__INLINED` or `compile_assert`.
    pub(super) fn constant_truth(&mut self, call: &'a ast::ExprCall) -> Result<bool> {
        let ([test], []) = (&*call.arguments.args, &*call.arguments.keywords) else {
            return refuse(self.span(call), "this takes exactly one argument");
        };
        match self.constant(test)?.truth() {
            Some(truth) => Ok(truth),
            None => refuse(self.span(test), "only running Python tells whether this is true"),
        }
    }

    /// The outcome of a test, if it is `__INLINED(...)`.
    pub(super) fn inlined(&mut self, test: &'a ast::Expr) -> Result<Option<bool>> {
        match test.as_call_expr().filter(|_| called_name(test) == Some("__INLINED")) {
            Some(call) => self.constant_truth(call).map(Some),
            None => Ok(None),
        }
    }

    /// Checks the one thing that a branch dropped by `__INLINED` must have: names that exist.
    pub(super) fn check_dropped(&mut self, body: &'a [ast::Stmt]) {
        let mut names = Names::default();
        names.visit_body(body);
        for name in names.read {
            self.attempt(|this| {
                let (frame, span) = (&this.frames[this.context.frame], this.span(name));
                this.operations += 1;
                if frame.is_local(&name.id) || types::is_builtin(&name.id) {
                    return Ok(());
                }
                match frame.get(this.python, &name.id, span) {
                    Some(Err(failure)) if failure.cause == Cause::Unbound => {
                        Err(failure.diagnostic.into())
                    }
                    _ => Ok(()),
                }
            });
        }
    }

    /// The statements of `body` that remain once compile-time constructs are carried out.
    pub(super) fn expand(&mut self, body: &'a [ast::Stmt]) -> Vec<&'a ast::Stmt> {
        body.iter()
            .flat_map(|stmt| self.attempt(|this| this.expand_one(stmt)).unwrap_or_default())
            .collect()
    }

    fn expand_one(&mut self, stmt: &'a ast::Stmt) -> Result<Vec<&'a ast::Stmt>> {
        self.count(1, self.span(stmt))?;
        match stmt {
            ast::Stmt::Pass(_) => {}
            ast::Stmt::ImportFrom(import) => self.check_import(import)?,
            ast::Stmt::Expr(ast::StmtExpr { value, .. }) => match &**value {
                ast::Expr::StringLiteral(_) | ast::Expr::EllipsisLiteral(_) => {}
                ast::Expr::Call(call) if called_name(value) == Some("compile_assert") => {
                    if !self.constant_truth(call)? {
                        return refuse_with(
                            self.span(call),
                            "this `compile_assert` fails",
                            "the stencil rules out these externals or constants",
                        );
                    }
                }
                _ => return Ok(vec![stmt]),
            },
            ast::Stmt::If(branch) => {
                let clauses = statement::clauses(branch);
                let mut chosen = None;
                for (index, (test, _)) in clauses.iter().enumerate() {
                    match test.map_or(Ok(Some(true)), |test| self.inlined(test))? {
                        Some(false) => continue,
                        Some(true) => chosen = Some(index),
                        None => return Ok(vec![stmt]),
                    }
                    break;
                }
                for (_, (_, body)) in
                    clauses.iter().enumerate().filter(|(at, _)| Some(*at) != chosen)
                {
                    self.check_dropped(body);
                }
                return Ok(chosen.map_or(Vec::new(), |index| self.expand(clauses[index].1)));
            }
            _ => return Ok(vec![stmt]),
        }
        Ok(Vec::new())
    }

    fn check_import(&self, import: &'a ast::StmtImportFrom) -> Result<()> {
        if !matches!(imported_module(import), "__externals__" | "__gtscript__") {
            let message = "a definition can import only from `__externals__` and `__gtscript__`";
            return refuse_with(
                self.span(import),
                message,
                "move this import to the top of the file",
            );
        }
        match import.names.iter().find(|alias| alias.asname.is_some()) {
            Some(alias) => {
                refuse(self.span(alias), "`import ... as` is not allowed inside a definition")
            }
            None => Ok(()),
        }
    }
}

pub(super) fn assigned_in(stmt: &ast::Stmt) -> FxHashSet<&str> {
    let mut names = Names::default();
    names.visit_stmt(stmt);
    names.assigned
}
