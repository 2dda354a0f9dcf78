//! What is carried out while compiling: constants, `__INLINED`, `compile_assert` and imports.

use ruff_python_ast as ast;
use ruff_python_ast::visitor::Visitor;

use super::frame::AxesFirst;
use super::halt::{Result, refuse, refuse_with};
use super::lowering::Lowering;
use super::names::{Names, imported_module};
use super::{builtins, statement};
use crate::front::python::{Cause, Failure, Locals, Value, called_name};

impl<'a> Lowering<'_, 'a> {
    /// The value of `expr` as Python would work it out at compile time.
    pub(super) fn constant(&mut self, expr: &'a ast::Expr) -> Result<Value<'a>> {
        let frame = &self.frames[self.context.frame];
        let value = self.python.eval(frame.globals, expr, frame);
        Ok(value.map_err(|failure| failure.needed_at(frame.globals.span(expr)))?)
    }

    /// The same where an axis or a position may stand, which no temporary hides.
    pub(super) fn axis_constant(&mut self, expr: &'a ast::Expr) -> Result<Value<'a>> {
        self.constant(expr).or_else(|error| {
            let frame = &self.frames[self.context.frame];
            self.python.eval(frame.globals, expr, &AxesFirst(frame)).map_err(|_| error)
        })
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
                let span = this.span(name);
                this.count(1, span)?;
                let frame = &mut this.frames[this.context.frame];
                if frame.is_local(&name.id) || builtins::is_builtin(&name.id) {
                    frame.read_if_inlined.push(&name.id);
                    return Ok(());
                }
                match frame.get(this.python, &name.id, span) {
                    Some(Err(Failure {
                        cause: Cause::Unbound | Cause::NoExternal,
                        diagnostic,
                    })) => Err(diagnostic.into()),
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
                        let cause = "the stencil rules out these externals or constants";
                        return refuse_with(self.span(call), "this `compile_assert` fails", cause);
                    }
                }
                _ => return Ok(vec![stmt]),
            },
            ast::Stmt::If(branch) => {
                return Ok(self.inlined_branch(branch)?.unwrap_or_else(|| vec![stmt]));
            }
            _ => return Ok(vec![stmt]),
        }
        Ok(Vec::new())
    }

    /// What remains of an `if`, unless a test that matters is left to run time.
    fn inlined_branch(&mut self, branch: &'a ast::StmtIf) -> Result<Option<Vec<&'a ast::Stmt>>> {
        let mut clauses = statement::clauses(branch);
        let mut chosen: &[ast::Stmt] = &[];
        for index in 0..clauses.len() {
            match clauses[index].0.map_or(Ok(Some(true)), |test| self.inlined(test))? {
                Some(false) => {}
                Some(true) => {
                    chosen = clauses.remove(index).1;
                    break;
                }
                None => return Ok(None),
            }
        }
        clauses.iter().for_each(|(_, dropped)| self.check_dropped(dropped));
        Ok(Some(self.expand(chosen)))
    }

    fn check_import(&self, import: &'a ast::StmtImportFrom) -> Result<()> {
        if !matches!(imported_module(import), "__externals__" | "__gtscript__") {
            let message = "a definition can import only from `__externals__` and `__gtscript__`";
            let remedy = "move this import to the top of the file";
            return refuse_with(self.span(import), message, remedy);
        }
        match import.names.iter().find(|alias| alias.asname.is_some()) {
            Some(alias) => {
                refuse(self.span(alias), "`import ... as` is not allowed inside a definition")
            }
            None => Ok(()),
        }
    }
}
