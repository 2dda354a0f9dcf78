//! The names of one inlined stencil or function.

use std::rc::Rc;

use ruff_python_ast as ast;
use ruff_python_ast::visitor::Visitor;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builtins;
use super::context::{Context, FrameId};
use super::instances::{ArgumentId, Lineage};
use super::names::{Changes, Names};
use super::shift::Shift;
use super::tensor::Tensor;
use crate::front::python::{Cause, Def, Eval, Failure, Locals, Place, Python, Type, Value};
use crate::front::settings::Settings;
use crate::ir::{AXIS_NAMES, Expr, FieldId, Span, did_you_mean};

#[derive(Clone)]
pub(super) enum Binding {
    Field(Source),
    /// A scalar, or an expression of scalars.
    Uniform(Expr),
    /// The counter of a `for` loop. It belongs to the point that loops, wherever that is reading.
    Counter(Expr),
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
    pub argument: Option<ArgumentId>,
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
    /// The fields and the `Lowering::updates` from these on are the call's own.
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

/// The `return` statements of one call that are lowered so far.
pub(super) struct Exits {
    pub taken: FieldId,
    pub values: Vec<Vec<Tensor>>,
    /// Whether the function has only one, so that GT4Py accepts it too.
    pub is_single: bool,
}

/// The `break` and `continue` statements of one loop that are lowered so far.
#[derive(Default)]
pub(super) struct Jumps {
    pub count: usize,
    /// A bool that either of them makes false.
    pub in_pass: Option<FieldId>,
    /// One that only `break` does.
    pub in_loop: Option<FieldId>,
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
    pub lineage: Lineage,
    pub exits: Option<Exits>,
    /// For each of its loops that is being lowered, outermost first.
    pub jumps: Vec<Jumps>,
    /// The place of each name that has been a counter.
    pub counters: FxHashMap<&'a str, Span>,
    /// Where the function is evaluated, relative to the current point.
    pub shift: Shift,
    pub externals: FxHashSet<&'a str>,
    pub globals: Place,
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
            lineage: Lineage::new(0),
            exits: None,
            jumps: Vec::new(),
            counters: FxHashMap::default(),
            shift: Shift::NONE,
            externals,
            globals,
        }
    }

    /// Whether `name` is looked up in the module or the closure.
    pub fn is_global(&self, name: &str) -> bool {
        !self.is_local(name) && !self.externals.contains(name) && !builtins::is_builtin(name)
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
                Some(Binding::Counter(expr)) => expr.constant(),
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
            .chain(builtins::builtin_names());
        // NumPy's `arctan` is GTScript's `atan`.
        let respelt = name.replace("arc", "a");
        if builtins::is_builtin(&respelt) {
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
