//! The names of one inlined stencil or function.

use ruff_python_ast::visitor::{self, Visitor};

use super::returns::Exits;
use super::*;
use crate::front::python::{Cause, Eval, Locals, Place, Type};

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

    pub fn is_none(&self) -> bool {
        self.offset == [0, 0] && !self.leaves_level()
    }

    pub fn leaves_level(&self) -> bool {
        self.level.as_offset() != Some(0)
    }

    /// Whether a neighbour may be taken to another level than this point.
    pub fn varies_sideways(&self) -> bool {
        self.level.index().is_some_and(|level| level.any(&|expr| expr.as_read().is_some()))
    }

    /// Its vertical and its horizontal part.
    pub fn split(self) -> (Self, Self) {
        (Self { level: self.level, ..Self::NONE }, Self { offset: self.offset, ..Self::NONE })
    }
}

#[derive(Clone)]
pub(super) enum Binding {
    Field(Source),
    /// A scalar, or an expression of scalars.
    Uniform(Expr),
    /// A parameter with the default `None` that the call leaves out.
    Absent(Span),
    /// A parameter for which the call passes a temporary that has no value yet.
    Unassigned(Span),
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

/// The call that a function's frame runs for.
pub(super) struct Call<'a> {
    pub expr: &'a ast::ExprCall,
    /// The caller's.
    pub context: Context,
    /// The fields and the [updates](Lowering::updates) from these on are the call's own.
    pub first_local: FieldId,
    pub first_update: usize,
    pub progress: Progress<'a>,
    /// The frame that this one repeats at another point, and how far away that is.
    pub twin_of: Option<(FrameId, Shift)>,
}

/// How far a function has come in its outermost statements.
pub(super) struct Progress<'a> {
    pub finished: usize,
    /// The one that is being lowered, with its open statement list and its context.
    pub statement: Option<&'a ast::Stmt>,
    pub list: usize,
    pub context: Context,
    pub first_update: usize,
}

impl<'a> Call<'a> {
    pub fn new(
        expr: &'a ast::ExprCall,
        context: Context,
        first_local: FieldId,
        first_update: usize,
    ) -> Self {
        let progress = Progress {
            finished: 0,
            statement: None,
            list: 0,
            context: context.clone(),
            first_update,
        };
        Self { expr, context, first_local, first_update, progress, twin_of: None }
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
    /// Those of them that it assigns with `=`.
    pub rebound: FxHashSet<&'a str>,
    /// The names that only a branch dropped by `__INLINED` may read.
    pub read_if_inlined: Vec<&'a str>,
    pub changes: Rc<Changes<'a>>,
    /// The fields that the current statement has read for a variable level, though its later calls
    /// should come first.
    pub taken_early: Vec<(FieldId, Span)>,
    /// `None` for a stencil.
    pub call: Option<Call<'a>>,
    /// The same for all frames that evaluate one call, each for another point.
    pub lineage: usize,
    pub exits: Option<Exits>,
    /// Where the function is evaluated, relative to the current point.
    pub shift: Shift,
    externals: FxHashSet<&'a str>,
    pub globals: Place,
}

/// The module of `from MODULE import`, without GT4Py's optional prefix.
pub(super) fn imported_module(import: &ast::StmtImportFrom) -> &str {
    let module = import.module.as_deref().unwrap_or_default();
    module.trim_start_matches("gt4py.").trim_start_matches("cartesian.")
}

/// The names that a body assigns, imports as externals, and reads; its calls and returns.
#[derive(Default)]
pub(super) struct Names<'a> {
    rebound: FxHashSet<&'a str>,
    /// By `+=` and the like.
    pub updated: FxHashSet<&'a str>,
    externals: FxHashSet<&'a str>,
    pub read: Vec<&'a ast::ExprName>,
    pub calls: Vec<&'a ast::ExprCall>,
    pub returns: usize,
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, stmt: &'a ast::Stmt) {
        match stmt {
            ast::Stmt::ImportFrom(import) if imported_module(import) == "__externals__" => {
                self.externals.extend(import.names.iter().map(|alias| alias.name.as_str()));
            }
            ast::Stmt::AugAssign(update) => {
                self.updated.extend(root_name(&update.target).map(|name| name.id.as_str()));
                visitor::walk_expr(self, &update.target);
                self.visit_expr(&update.value);
            }
            _ => {
                self.returns += usize::from(stmt.is_return_stmt());
                visitor::walk_stmt(self, stmt);
            }
        }
    }

    fn visit_annotation(&mut self, _: &'a ast::Expr) {}

    fn visit_expr(&mut self, expr: &'a ast::Expr) {
        match expr {
            ast::Expr::Name(name) if name.ctx.is_load() => self.read.push(name),
            ast::Expr::Name(name) => drop(self.rebound.insert(&name.id)),
            ast::Expr::Subscript(item) if item.ctx.is_store() => {
                self.rebound.extend(root_name(expr).map(|name| name.id.as_str()));
            }
            ast::Expr::Call(call) => self.calls.push(call),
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
        let Names { rebound, updated, externals, .. } = names;
        Self {
            def,
            caller,
            settings,
            names: FxHashMap::default(),
            assigned: &rebound | &updated,
            rebound,
            read_if_inlined: Vec::new(),
            changes: Rc::default(),
            taken_early: Vec::new(),
            call: None,
            lineage: 0,
            exits: None,
            shift: Shift::NONE,
            externals,
            globals,
        }
    }

    /// Whether `name` is looked up in the module or the closure.
    pub fn is_global(&self, name: &str) -> bool {
        !self.is_local(name) && !self.externals.contains(name) && !types::is_builtin(name)
    }

    pub fn is_local(&self, name: &str) -> bool {
        self.names.contains_key(name) || self.assigned.contains(name)
    }
}

impl<'a> Locals<'a> for Frame<'a> {
    fn get(&self, python: &mut Python<'a>, name: &str, span: Span) -> Option<Eval<'a>> {
        if let Some((owner, _)) = name.split_once('.') {
            return self.externals.contains(owner).then(|| python.given_external(name)).flatten();
        }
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
        if let Some(axis) = axis_named(name) {
            return Some(axis);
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
            Cause::Unbound => failure.notes([self.hint_for_unknown(python, name)]),
            _ => failure,
        }))
    }
}

impl<'a> Frame<'a> {
    fn hint_for_unknown(&self, python: &Python<'a>, name: &str) -> String {
        if self.settings.has_external(python, name) {
            return format!("it is an external, so add `from __externals__ import {name}`");
        }
        let globals = python.visible_names(self.globals);
        let candidates = (self.names.keys().chain(&self.assigned).chain(&self.externals).copied())
            .chain(globals.iter().map(|name| &**name))
            .chain(types::builtin_names());
        // NumPy's `arctan` is GTScript's `atan`.
        let respelt = name.replace("arc", "a");
        if types::is_builtin(&respelt) {
            return format!("did you mean `{respelt}`?");
        }
        did_you_mean(name, candidates).unwrap_or_else(|| {
            format!(
                "if it comes from a module that is not at hand, \
                 use `--path DIR` or `--define {name}=VALUE`"
            )
        })
    }
}

/// A frame in which `I`, `J` and `K` are the axes, even if it has temporaries of those names.
pub(super) struct AxesFirst<'f, 'a>(pub &'f Frame<'a>);

impl<'a> Locals<'a> for AxesFirst<'_, 'a> {
    fn get(&self, python: &mut Python<'a>, name: &str, span: Span) -> Option<Eval<'a>> {
        axis_named(name).or_else(|| self.0.get(python, name, span))
    }
}

fn axis_named<'a>(name: &str) -> Option<Eval<'a>> {
    AXIS_NAMES.iter().position(|&axis| axis == name).map(|axis| Ok(Value::Axis(axis)))
}

/// The names that the annotation of a temporary sees, besides the globals.
pub(super) struct InAnnotation<'f, 'a> {
    pub frame: &'f Frame<'a>,
    /// There, as in GT4Py, `int` and `float` follow the precision of literals.
    pub in_interval: bool,
}

impl<'a> Locals<'a> for InAnnotation<'_, 'a> {
    fn get(&self, python: &mut Python<'a>, name: &str, span: Span) -> Option<Eval<'a>> {
        let Frame { settings, externals, .. } = self.frame;
        match settings.python_type(name).filter(|_| self.in_interval) {
            Some(dtype) => Some(Ok(Value::Type(Type::NumPy(dtype)))),
            None => externals.contains(name).then(|| settings.external(python, name, span)),
        }
    }
}

pub(super) fn assigned_in(stmt: &ast::Stmt) -> FxHashSet<&str> {
    let mut names = Names::default();
    names.visit_stmt(stmt);
    &names.rebound | &names.updated
}
