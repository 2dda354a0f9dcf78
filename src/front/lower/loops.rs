//! `while`, `break` and `continue`.
//!
//! A jump makes a flag false. What follows it in the pass runs where that flag is still true, as
//! after a [`return`](super::returns).

use ruff_python_ast as ast;

use super::frame::Jumps;
use super::halt::{Halt, Result, refuse, refuse_with};
use super::lowering::Lowering;
use crate::ir::{Access, DType, Expr, Field, FieldId, Op, Passes, Span, Stmt, StmtKind};

fn set(flag: FieldId, value: bool, span: Span) -> StmtKind {
    StmtKind::Assign(Access::here(flag, span), Expr::literal(value, span))
}

impl Jumps {
    fn has_not_broken(&self, span: Span) -> Option<Expr> {
        self.in_loop.map(|flag| Expr::read(Access::here(flag, span), DType::Bool))
    }

    /// `then`, for the points that have met no `break`.
    pub fn unless_broken(&self, then: Vec<Stmt>, span: Span) -> Vec<Stmt> {
        match self.has_not_broken(span).filter(|_| !then.is_empty()) {
            Some(condition) => {
                vec![Stmt { kind: StmtKind::If { condition, then, otherwise: Vec::new() }, span }]
            }
            None => then,
        }
    }

    /// Whether a point makes another pass, if the loop's own test is `condition`.
    pub fn goes_on(&self, condition: Expr) -> Expr {
        let span = condition.span;
        match self.has_not_broken(span) {
            Some(flag) => Expr::apply(Op::And, vec![flag, condition], DType::Bool, span),
            None => condition,
        }
    }
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn while_loop(&mut self, repeat: &'a ast::StmtWhile) -> Result<()> {
        let span = self.span(repeat);
        if let Some(stmt) = repeat.orelse.first() {
            return refuse(self.span(stmt), "a `while` loop cannot have an `else`");
        }
        let (head, condition) =
            self.nested(1, span, |this| this.attempt(|this| this.condition(&repeat.test)))?;
        let mut jumps = Jumps::default();
        let body = self.assuming(condition.as_ref(), true, |this| {
            this.loop_pass(&repeat.body, &mut jumps, span)
        })?;
        self.loops_lowered += 1;
        let condition = jumps.goes_on(condition.ok_or(Halt::Reported)?);
        let (head, passes) = (jumps.unless_broken(head, span), Passes::Unknown);
        self.emit_loop(StmtKind::While { head, condition, body, passes }, &jumps, span);
        Ok(())
    }

    /// The statements of one pass through `body`.
    pub(super) fn loop_pass(
        &mut self,
        body: &'a [ast::Stmt],
        jumps: &mut Jumps,
        span: Span,
    ) -> Result<Vec<Stmt>> {
        let (statements, ()) = self.nested(1, span, |this| {
            this.frame_mut().jumps.push(std::mem::take(jumps));
            this.statements(body);
            *jumps = this.frame_mut().jumps.pop().unwrap_or_default();
        })?;
        // `in_loop` is true already, but this way no pass needs it from the one before.
        let flags = [jumps.in_pass, jumps.in_loop].into_iter().flatten();
        Ok(flags.map(|flag| Stmt { kind: set(flag, true, span), span }).chain(statements).collect())
    }

    pub(super) fn emit_loop(&mut self, kind: StmtKind, jumps: &Jumps, span: Span) {
        jumps.in_loop.into_iter().for_each(|flag| self.emit(set(flag, true, span), span));
        self.emit(kind, span);
    }

    /// `break` or `continue`.
    pub(super) fn jump(&mut self, stmt: &'a ast::Stmt) -> Result<()> {
        let (span, breaks) = (self.span(stmt), stmt.is_break_stmt());
        let Some(mut jumps) = self.frame_mut().jumps.pop() else {
            let message = format!("this `{}` is in no loop", self.python.sources.excerpt(span));
            let rule = "it needs a `for` or a `while` in the same stencil or function; \
                the levels of a computation are not a loop";
            return refuse_with(span, message, rule);
        };
        let Jumps { count, in_pass, in_loop } = &mut jumps;
        *count += 1;
        let flags = [("in_pass", in_pass), ("in_loop", in_loop)];
        for (name, flag) in flags.into_iter().take(1 + usize::from(breaks)) {
            let add = || self.add_field(Field::internal(name, DType::Bool, span));
            let cleared = set(*flag.get_or_insert_with(add), false, span);
            self.emit(cleared, span);
        }
        self.frame_mut().jumps.push(jumps);
        Ok(())
    }
}
