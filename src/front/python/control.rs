//! Statements, and which of them run.

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::eval::Context;
use super::interpreter::Python;
use super::syntax::{called_name, captures, dotted_name, has_jump};
use super::uncertainty::Alternatives;

/// Context managers that let every exception through.
const TRANSPARENT: [&str; 4] = ["open", "errstate", "catch_warnings", "printoptions"];

impl<'a> Python<'a> {
    pub(super) fn execute_all(&mut self, cx: Context<'_, 'a>, block: &'a [Stmt]) {
        block.iter().for_each(|stmt| self.execute(cx, stmt));
    }

    pub(super) fn execute(&mut self, cx: Context<'_, 'a>, stmt: &'a Stmt) {
        // The failure is kept in `exhausted`.
        let _ = self.nested(cx.span(stmt), |python| python.execute_node(cx, stmt));
    }

    fn execute_node(&mut self, cx: Context<'_, 'a>, stmt: &'a Stmt) {
        let span = cx.span(stmt);
        match stmt {
            Stmt::Expr(expr) => drop(self.evaluate(cx, &expr.value)),
            Stmt::Assign(assign) => self.assignment(cx, &assign.targets, &assign.value),
            Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. })
            | Stmt::TypeAlias(ast::StmtTypeAlias { name: target, value, .. }) => {
                self.assignment(cx, std::slice::from_ref(target), value);
            }
            Stmt::AugAssign(update) => self.update(cx, update),
            Stmt::Delete(delete) => delete.targets.iter().for_each(|it| self.delete(cx, it)),
            Stmt::Import(import) => self.import_statement(cx, import),
            Stmt::ImportFrom(import) => self.import_from(cx, import),
            Stmt::FunctionDef(def) => self.define_function(cx, def),
            Stmt::ClassDef(class) => self.define_class(cx, class),
            Stmt::If(branch) => self.conditional(cx, branch),
            Stmt::For(each) => self.for_loop(cx, each),
            Stmt::While(repeat) => self.while_loop(cx, repeat),
            Stmt::Try(attempt) => self.attempt(cx, attempt),
            Stmt::With(with) => self.with(cx, with),
            Stmt::Match(choice) => self.match_cases(cx, choice),
            Stmt::Return(exit) => self.return_value(cx, exit.value.as_deref()),
            Stmt::Assert(assertion) => {
                if !matches!(self.test(cx, &assertion.test), Ok(true)) {
                    self.perhaps(None, span, |python| python.raise(cx, [&assertion.msg], stmt));
                }
            }
            Stmt::Raise(raise) => {
                self.likely_failures += 1;
                self.raise(cx, [&raise.exc, &raise.cause], stmt);
            }
            Stmt::AnnAssign(_) | Stmt::Global(_) | Stmt::Nonlocal(_) => {}
            Stmt::Break(_) | Stmt::Continue(_) => self.risks += 1,
            Stmt::Pass(_) | Stmt::IpyEscapeCommand(_) => {}
        }
    }

    fn raise<const N: usize>(
        &mut self,
        cx: Context<'_, 'a>,
        parts: [&'a Option<Box<Expr>>; N],
        stmt: &Stmt,
    ) {
        let parts: Vec<_> = parts.into_iter().flatten().map(|it| self.evaluate(cx, it)).collect();
        // Only a handler can get at what the exception holds.
        self.surrender(cx.span(stmt), if self.guards > 0 { &parts } else { &[] });
    }

    /// Notes a block that does not run, since the stencils in it are still to be found.
    fn skip(&mut self, cx: Context<'_, 'a>, block: &'a [Stmt]) {
        self.scopes[cx.scope].skipped.push((block, self.heap.clock.now()));
    }

    fn conditional(&mut self, cx: Context<'_, 'a>, branch: &'a ast::StmtIf) {
        if dotted_name(&branch.test).is_some_and(|name| name.ends_with("TYPE_CHECKING")) {
            let imports =
                branch.body.iter().filter(|it| it.is_import_stmt() || it.is_import_from_stmt());
            self.scopes[cx.scope].for_annotations.extend(imports);
        }
        let later = branch.elif_else_clauses.iter().map(|it| (it.test.as_ref(), &it.body));
        let (mut undecided, mut is_over) = (None, false);
        for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(later) {
            let outcome =
                if is_over { Ok(false) } else { test.map_or(Ok(true), |it| self.test(cx, it)) };
            if let Err(test) = &outcome {
                undecided.get_or_insert_with(|| self.alternatives(Some(test), cx.span(branch)));
            }
            is_over |= matches!(outcome, Ok(true));
            match (outcome, &mut undecided) {
                (Ok(false), _) => self.skip(cx, body),
                (_, Some(among)) => self.alternative(among, |python| python.execute_all(cx, body)),
                (_, None) => self.execute_all(cx, body),
            }
        }
        if let Some(mut among) = undecided {
            self.merge(&mut among);
        }
    }

    fn for_loop(&mut self, cx: Context<'_, 'a>, each: &'a ast::StmtFor) {
        let (source, span) = (self.evaluate(cx, &each.iter), cx.span(each));
        self.repeatedly(self.alternatives(None, span), span, |python| {
            let item = python.unknown_reaching(span, &[], source.reach_of_items());
            python.assign(cx, &each.target, item);
            python.execute_all(cx, &each.body);
        });
        self.perhaps(None, span, |python| python.execute_all(cx, &each.orelse));
    }

    fn while_loop(&mut self, cx: Context<'_, 'a>, repeat: &'a ast::StmtWhile) {
        let span = cx.span(repeat);
        self.repeatedly(self.alternatives(None, span), span, |python| {
            python.evaluate(cx, &repeat.test);
            python.execute_all(cx, &repeat.body);
        });
        self.perhaps(None, span, |python| python.execute_all(cx, &repeat.orelse));
    }

    fn match_cases(&mut self, cx: Context<'_, 'a>, choice: &'a ast::StmtMatch) {
        let (subject, span) = (self.evaluate(cx, &choice.subject), cx.span(choice));
        let part = self.unknown(span, &[subject]);
        let mut among = self.alternatives(Some(&part), span);
        for case in &choice.cases {
            // A case that fails may still have bound its names.
            self.perhaps(Some(&part), span, |python| {
                for name in captures(&case.pattern) {
                    python.bind(cx.scope, name, part.clone(), cx.span(name));
                }
                case.guard.iter().for_each(|guard| drop(python.evaluate(cx, guard)));
            });
            self.alternative(&mut among, |python| python.execute_all(cx, &case.body));
        }
        self.merge(&mut among);
    }

    /// Runs a `block` whose exceptions are caught, and then `on_success`. Returns whether it can
    /// raise none; otherwise what it writes from the first statement that can is unknown.
    fn guarded(&mut self, cx: Context<'_, 'a>, block: &'a [Stmt], on_success: &'a [Stmt]) -> bool {
        let (risks, likely_failures) = (self.risks, self.likely_failures);
        let mut rest = block.iter();
        self.guards += 1;
        self.missing = None;
        let doubtful = rest.by_ref().find_map(|stmt| {
            let mut among = self.alternatives(None, cx.span(stmt));
            self.branch(&mut among, |python| python.execute(cx, stmt));
            (self.risks != risks).then_some(among)
        });
        let Some(mut among) = doubtful else {
            self.guards -= 1;
            self.execute_all(cx, on_success);
            return true;
        };
        let missing = self.missing.clone();
        among.blame(missing.as_ref());
        self.branch(&mut among, |python| {
            python.execute_all(cx, rest.as_slice());
            (python.guards, python.likely_failures) = (python.guards - 1, likely_failures);
            python.execute_all(cx, on_success);
        });
        self.merge_presuming(among);
        self.missing = missing;
        false
    }

    fn merge_presuming(&mut self, mut among: Alternatives<'a>) {
        among.presumes_bound = true;
        self.merge(&mut among);
    }

    fn attempt(&mut self, cx: Context<'_, 'a>, attempt: &'a ast::StmtTry) {
        let handlers = || attempt.handlers.iter().map(|ast::ExceptHandler::ExceptHandler(it)| it);
        // Where every handler raises again, only success lets the module go on.
        let must_succeed = self.guards == 0
            && (attempt.finalbody.is_empty()
                || !has_jump(&attempt.body) && !has_jump(&attempt.orelse))
            && handlers().all(|it| it.body.last().is_some_and(Stmt::is_raise_stmt));
        if must_succeed {
            self.execute_all(cx, &attempt.body);
            self.execute_all(cx, &attempt.orelse);
        }
        if must_succeed || self.guarded(cx, &attempt.body, &attempt.orelse) {
            handlers().for_each(|handler| self.skip(cx, &handler.body));
        } else {
            let mut among = self.alternatives(self.missing.as_ref(), cx.span(attempt));
            for handler in handlers() {
                // Several handlers of an `except*` may run.
                let run = |python: &mut Self| python.handle(cx, handler);
                if attempt.is_star {
                    self.perhaps(None, cx.span(handler), run)
                } else {
                    self.alternative(&mut among, run)
                }
            }
            self.merge_presuming(among);
        }
        self.execute_all(cx, &attempt.finalbody);
    }

    fn handle(&mut self, cx: Context<'_, 'a>, handler: &'a ast::ExceptHandlerExceptHandler) {
        handler.type_.iter().for_each(|caught| drop(self.evaluate(cx, caught)));
        if let Some(name) = &handler.name {
            let exception = self.unknown(cx.span(name), &[]);
            self.bind(cx.scope, name, exception, cx.span(name));
        }
        self.execute_all(cx, &handler.body);
    }

    fn with(&mut self, cx: Context<'_, 'a>, with: &'a ast::StmtWith) {
        let mut may_catch = false;
        for item in &with.items {
            let manager = self.evaluate(cx, &item.context_expr);
            let entered = self.surrender(cx.span(item), &[manager]);
            if let Some(target) = &item.optional_vars {
                self.assign(cx, target, entered);
            }
            may_catch |=
                called_name(&item.context_expr).is_none_or(|it| !TRANSPARENT.contains(&it));
        }
        if may_catch {
            self.guarded(cx, &with.body, &[]);
        } else {
            self.execute_all(cx, &with.body);
        }
        self.doubt(cx.span(with));
    }
}
