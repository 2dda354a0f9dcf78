//! One error for all the externals that have no value.
//!
//! Lowering cannot find them all: it leaves a statement at the first, skips what an `__INLINED`
//! of one decides, and stops after some errors. So they are looked for in the text.

use std::collections::BTreeSet;
use std::rc::Rc;

use ruff_python_ast as ast;
use ruff_python_ast::visitor::{self, Visitor};
use rustc_hash::FxHashSet;

use super::frame::Frame;
use super::lowering::Lowering;
use super::names::Reads;
use super::statement::clauses;
use crate::front::python::{Cause, Def, Failure, Python, Value, called_name};
use crate::ir::Diagnostic;

/// The functions that a definition calls, except in branches that are known to be dropped.
struct Callees<'c, 'a> {
    python: &'c mut Python<'a>,
    frame: &'c Frame<'a>,
    found: Vec<Def<'a>>,
}

impl<'a> Callees<'_, 'a> {
    fn value(&mut self, expr: &'a ast::Expr) -> Option<Value<'a>> {
        self.python.eval(self.frame.globals, expr, self.frame).ok()
    }

    fn decided(&mut self, test: &'a ast::Expr) -> Option<bool> {
        let call = test.as_call_expr().filter(|_| called_name(test) == Some("__INLINED"))?;
        self.value(call.arguments.args.first()?)?.truth()
    }
}

impl<'a> Visitor<'a> for Callees<'_, 'a> {
    fn visit_stmt(&mut self, stmt: &'a ast::Stmt) {
        let ast::Stmt::If(branch) = stmt else { return visitor::walk_stmt(self, stmt) };
        for (test, body) in clauses(branch) {
            match test.and_then(|test| self.decided(test)) {
                Some(false) => {}
                Some(true) => return self.visit_body(body),
                None => {
                    test.into_iter().for_each(|test| self.visit_expr(test));
                    self.visit_body(body);
                }
            }
        }
    }

    fn visit_expr(&mut self, expr: &'a ast::Expr) {
        if let Some(Value::Def(def)) = expr.as_call_expr().and_then(|call| self.value(&call.func)) {
            self.found.push(def);
        }
        visitor::walk_expr(self, expr);
    }
}

impl Lowering<'_, '_> {
    /// Replaces the errors about single externals, if several are missing.
    pub(super) fn list_missing_externals(&mut self) {
        self.python.restart_count();
        let (mut names, mut messages) = (BTreeSet::new(), FxHashSet::default());
        let (mut pending, mut seen) = (std::mem::take(&mut self.frames).raw, FxHashSet::default());
        while let Some(frame) = pending.pop() {
            if !seen.insert((&raw const *frame.def.ast, Rc::as_ptr(&frame.settings))) {
                continue;
            }
            let mut reads = Reads::default();
            reads.visit_body(&frame.def.ast.body);
            for (name, expr) in reads.0 {
                if let Err(Failure { cause: Cause::NoExternal, diagnostic }) =
                    self.python.eval(frame.globals, expr, &frame)
                {
                    names.insert(name);
                    messages.insert(diagnostic.message().to_owned());
                }
            }
            let mut callees = Callees { python: self.python, frame: &frame, found: Vec::new() };
            callees.visit_body(&frame.def.ast.body);
            let found = callees.found.into_iter();
            pending.extend(found.map(|def| self.function_frame(def, frame.settings.clone(), None)));
        }

        let is_about_one = |error: &Diagnostic| messages.contains(error.message());
        let Some(first) = self.errors.iter().position(is_about_one).filter(|_| names.len() > 1)
        else {
            return;
        };
        let (count, list) = (names.len(), Vec::from_iter(names).join("`, `"));
        let message = format!("{count} externals have no value: `{list}`");
        let span = self.errors[first].span().unwrap_or(self.stencil.span);
        let remedy =
            "give each a value with `--external NAME=VALUE`, or all with `--externals FILE`";
        self.errors.retain(|error| !is_about_one(error));
        self.errors.insert(first, Diagnostic::error(span, message).note(remedy));
    }
}
