//! What the text of a definition does with its names.

use std::collections::BTreeMap;

use ruff_python_ast as ast;
use ruff_python_ast::visitor::{self, Visitor};
use rustc_hash::FxHashSet;

use crate::front::python::dotted_name;

/// The names that a body assigns, imports as externals, and reads; its calls and returns.
#[derive(Default)]
pub(super) struct Names<'a> {
    pub rebound: FxHashSet<&'a str>,
    /// By `+=` and the like.
    pub updated: FxHashSet<&'a str>,
    pub externals: FxHashSet<&'a str>,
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

/// The first read of each name, plain or dotted.
#[derive(Default)]
pub(super) struct Reads<'a>(pub BTreeMap<String, &'a ast::Expr>);

impl<'a> Visitor<'a> for Reads<'a> {
    fn visit_annotation(&mut self, _: &'a ast::Expr) {}

    fn visit_expr(&mut self, expr: &'a ast::Expr) {
        match dotted_name(expr) {
            Some(name) => drop(self.0.entry(name).or_insert(expr)),
            None => visitor::walk_expr(self, expr),
        }
    }
}

/// The module of `from MODULE import`, without GT4Py's optional prefix.
pub(super) fn imported_module(import: &ast::StmtImportFrom) -> &str {
    let module = import.module.as_deref().unwrap_or_default();
    module.trim_start_matches("gt4py.").trim_start_matches("cartesian.")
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

pub(super) fn assigned_in(stmt: &ast::Stmt) -> FxHashSet<&str> {
    let mut names = Names::default();
    names.visit_stmt(stmt);
    &names.rebound | &names.updated
}

/// What a definition changes in place, whichever branches it takes.
#[derive(Default)]
pub(super) struct Changes<'a> {
    /// The names that it updates, itself or through a call.
    pub updated: FxHashSet<&'a str>,
    /// Whether one of its calls updates an argument.
    pub through_calls: bool,
}

impl Changes<'_> {
    pub fn updates(&self, name: &str) -> bool {
        self.updated.contains(name)
    }

    /// Whether a call in `stmt` may update `name`, which it does before the rest of `stmt` runs.
    pub fn may_pass_on(&self, name: &str, stmt: &ast::Stmt) -> bool {
        if !self.through_calls || !self.updates(name) {
            return false;
        }
        let mut names = Names::default();
        names.visit_stmt(stmt);
        let mut passed = names.calls.iter().flat_map(|call| {
            let keywords = call.arguments.keywords.iter().map(|keyword| &keyword.value);
            call.arguments.args.iter().chain(keywords)
        });
        passed.any(|value| value.as_name_expr().is_some_and(|passed| passed.id == name))
    }
}
