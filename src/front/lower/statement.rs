//! The statements inside an interval.

use ruff_python_ast as ast;

use super::computation::WithItems;
use super::context::Context;
use super::frame::Binding;
use super::halt::{Halt, Result, refuse, refuse_with};
use super::lowering::Lowering;
use super::names::assigned_in;
use crate::front::limits;
use crate::ir::{Diagnostic, Span, Stmt, StmtKind};

type Clause<'a> = (Option<&'a ast::Expr>, &'a [ast::Stmt]);

/// The test and body of the `if`, each `elif` and the `else`.
pub(super) fn clauses(branch: &ast::StmtIf) -> Vec<Clause<'_>> {
    let later = branch.elif_else_clauses.iter().map(|c| (c.test.as_ref(), c.body.as_slice()));
    [(Some(&*branch.test), branch.body.as_slice())].into_iter().chain(later).collect()
}

fn unsupported(stmt: &ast::Stmt, span: Span) -> Diagnostic {
    let (message, remedy) = match stmt {
        ast::Stmt::Assert(_) => {
            ("GTScript has no `assert`", "`compile_assert(...)` checks constants")
        }
        ast::Stmt::Expr(_) => (
            "the value of this expression is not used",
            "assign it to something; a stencil is called between computations, not inside one",
        ),
        _ => return Diagnostic::error(span, "GTScript has no such statement"),
    };
    Diagnostic::error(span, message).note(remedy)
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn statements(&mut self, body: &'a [ast::Stmt]) {
        let body = self.expand(body);
        self.sequence(&body, None);
    }

    pub(super) fn statement(&mut self, stmt: &'a ast::Stmt) {
        self.frame_mut().taken_early.clear();
        if self.attempt(|this| this.try_statement(stmt)).is_none() {
            self.give_up_names(stmt);
        }
    }

    /// Marks what a failed statement would have declared, so that its uses raise no more errors.
    pub(super) fn give_up_names(&mut self, stmt: &'a ast::Stmt) {
        for name in assigned_in(stmt) {
            self.frame_mut().names.entry(name).or_insert(Binding::Failed);
        }
    }

    fn try_statement(&mut self, stmt: &'a ast::Stmt) -> Result<()> {
        let span = self.span(stmt);
        match stmt {
            ast::Stmt::Assign(assign) => self.assignment(assign),
            ast::Stmt::AugAssign(update) => self.update(update),
            ast::Stmt::AnnAssign(declaration) => self.annotated(declaration),
            ast::Stmt::If(branch) => self.branch(&clauses(branch), span),
            ast::Stmt::While(repeat) => self.while_loop(repeat),
            ast::Stmt::For(each) => self.for_loop(each, stmt),
            ast::Stmt::Break(_) | ast::Stmt::Continue(_) => self.jump(stmt),
            ast::Stmt::Return(exit) => self.early_return(exit),
            ast::Stmt::With(with) => match self.with_items(with)? {
                WithItems { computation: None, interval: None, horizontal: Some(call) } => {
                    self.horizontal(call, with)
                }
                _ => {
                    let places = "inside an interval or a function";
                    refuse(span, format!("computations and intervals cannot stand {places}"))
                }
            },
            _ => Err(unsupported(stmt, span).into()),
        }
    }

    /// The statements that `work` emits inside one more branch, loop or region.
    pub(super) fn nested<T>(
        &mut self,
        loops: usize,
        span: Span,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<(Vec<Stmt>, T)> {
        let (nesting, loops) = (self.context.nesting + 1, self.context.loops + loops);
        if nesting > limits::NESTING {
            let message =
                format!("branches, loops and regions nest more than {} deep here", limits::NESTING);
            return refuse_with(span, message, "each `elif` counts as one level");
        }
        if loops > limits::LOOP_NESTING {
            let limit = limits::LOOP_NESTING;
            return refuse(span, format!("loops nest more than {limit} deep here"));
        }
        let context = Context { nesting, loops, site: self.new_site(), ..self.context.clone() };
        Ok(self.collect(|this| this.within(context, work)))
    }

    fn branch(&mut self, clauses: &[Clause<'a>], span: Span) -> Result<()> {
        let [(test, body), rest @ ..] = clauses else { return Ok(()) };
        let decided = test.map_or(Ok(Some(true)), |test| self.inlined(test))?;
        let (Some(test), None) = (test, decided) else {
            if decided == Some(false) {
                self.check_dropped(body);
                return self.branch(rest, span);
            }
            rest.iter().for_each(|(_, dropped)| self.check_dropped(dropped));
            self.statements(body);
            return Ok(());
        };
        let condition = self.attempt(|this| this.condition(test));
        let test = condition.as_ref();
        let (then, ()) =
            self.nested(0, span, |this| this.assuming(test, true, |this| this.statements(body)))?;
        let next = rest.first().and_then(|clause| clause.0).map_or(span, |test| self.span(test));
        let (otherwise, outcome) = self
            .nested(0, span, |this| this.assuming(test, false, |this| this.branch(rest, next)))?;
        let condition = condition.ok_or(Halt::Reported)?;
        self.emit(StmtKind::If { condition, then, otherwise }, span);
        outcome
    }

    /// `with horizontal(region[...], ...)`: the body once for each region.
    pub(super) fn horizontal(
        &mut self,
        call: &'a ast::ExprCall,
        with: &'a ast::StmtWith,
    ) -> Result<()> {
        let span = self.span(with);
        if call.arguments.args.is_empty() || !call.arguments.keywords.is_empty() {
            let message = "`horizontal` takes one or more regions, such as `region[I[0], :]`";
            return refuse(self.span(call), message);
        }
        if let Some(inner) = with.body.iter().find(|stmt| stmt.is_with_stmt()) {
            let remedy = "restrict both axes in one region, as in `region[I[0], J[0]]`";
            let message = "a `with` cannot stand directly inside a region";
            return refuse_with(self.span(inner), message, remedy);
        }
        let regions: Vec<_> =
            call.arguments.args.iter().map(|x| self.attempt(|this| this.region(x))).collect();
        let (before, exits) = (self.operations, self.exits());
        let (mut body, ()) = self.nested(0, span, |this| this.statements(&with.body))?;
        if self.exits() > exits && regions.len() > 1 {
            body = vec![Stmt { kind: self.unless_gone(body, span), span }];
        }
        self.count((self.operations - before).saturating_mul(regions.len() - 1), span)?;
        for region in regions.into_iter().flatten() {
            self.emit(StmtKind::Region(region, body.clone()), span);
        }
        Ok(())
    }
}
