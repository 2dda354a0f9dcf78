//! The body of a function, and the `return` statements in it.
//!
//! A `return` that is not simply the last statement holds its values, and puts its number into
//! the temporary [`Exits::taken`]. What follows it runs where that is still 0.

use ruff_python_ast as ast;
use ruff_python_ast::visitor::Visitor;

use super::frame::{Exits, Frame, Progress};
use super::halt::{Halt, Result, counted, refuse, refuse_with};
use super::lowering::Lowering;
use super::names::Names;
use super::tensor::{Results, Tensor};
use crate::front::python::Def;
use crate::ir::{Access, DType, Expr, FieldId, Op, Scalar, Span, Stmt, StmtKind};

impl<'a> Lowering<'_, 'a> {
    pub(super) fn function_body(&mut self, def: Def<'a>) -> Result<Results> {
        let known_errors = self.errors.len();
        let mut body = self.expand(&def.ast.body);
        let returns_early = self.prepare_exits(&body);
        let last = body.pop_if(|last| last.is_return_stmt() && !returns_early);
        self.sequence(&body, Some(0));
        self.note_progress(body.len(), last);
        let exits = self.frame_mut().exits.take().filter(|exits| !exits.values.is_empty());
        let results = self.attempt(|this| match (last, exits) {
            (Some(ast::Stmt::Return(last)), _) => this.returned(last).map(Results::from),
            _ if this.errors.len() > known_errors => Err(Halt::Reported),
            (_, Some(exits)) => this.join(exits, this.span(&def.ast.name)),
            (_, None) => {
                let name = &def.ast.name;
                let message = format!("the function `{name}` must end by returning a value");
                refuse(this.span(name), message)
            }
        });
        results.ok_or(Halt::Reported)
    }

    /// Only the first `count` statements of a function.
    pub(super) fn function_start(&mut self, def: Def<'a>, count: usize) {
        let body = self.expand(&def.ast.body);
        self.prepare_exits(&body);
        self.sequence(&body[..count.min(body.len())], Some(0));
    }

    /// Returns whether `body` has a `return` that is not its last statement.
    fn prepare_exits(&mut self, body: &[&'a ast::Stmt]) -> bool {
        let mut names = Names::default();
        body.iter().for_each(|stmt| names.visit_stmt(stmt));
        if names.returns == usize::from(body.last().is_some_and(|last| last.is_return_stmt())) {
            return false;
        }
        let span = self.span(&self.frame().def.ast.name);
        let taken = self.hold_all("exit", Expr::literal(0, span).into(), span);
        let is_single = names.returns == 1;
        self.frame_mut().exits = Some(Exits { taken, values: Vec::new(), is_single });
        true
    }

    /// Lowers statements in turn. If they are a function's own, `finished` came before them.
    pub(super) fn sequence(&mut self, body: &[&'a ast::Stmt], finished: Option<usize>) {
        for (index, &stmt) in body.iter().enumerate() {
            if let Some(finished) = finished {
                self.note_progress(finished + index, Some(stmt));
            }
            let exits = self.exits();
            self.statement(stmt);
            if let (true, Some(next)) = (self.exits() > exits, body.get(index + 1)) {
                let (span, finished) = (self.span(*next), finished.map(|n| n + index + 1));
                let rest = |this: &mut Self| {
                    let Frame { exits, jumps, .. } = this.frame();
                    if jumps.is_empty() && exits.as_ref().is_some_and(|exits| exits.is_single) {
                        this.context.after_only_return = Some(this.context.frame);
                    }
                    let runs_on = this.runs_on(span);
                    this.assuming(Some(&runs_on), true, |this| {
                        this.sequence(&body[index + 1..], finished);
                    });
                };
                if let Some((rest, ())) = self.attempt(|this| this.nested(0, span, rest)) {
                    let guarded = self.unless_gone(rest, span);
                    self.emit(guarded, span);
                }
                return;
            }
        }
    }

    fn note_progress(&mut self, finished: usize, statement: Option<&'a ast::Stmt>) {
        let (list, first_update) = (self.open.len() - 1, self.updates.len());
        let context = self.context.clone();
        if let Some(call) = &mut self.frame_mut().call {
            call.progress = Progress { finished, statement, list, context, first_update };
        }
    }

    /// How many statements are lowered that leave the current pass, or outside loops the function.
    pub(super) fn exits(&self) -> usize {
        let Frame { exits, jumps, .. } = self.frame();
        let returns = || exits.as_ref().map_or(0, |exits| exits.values.len());
        jumps.last().map_or_else(returns, |jumps| jumps.count)
    }

    /// Whether a point has met none of them.
    fn runs_on(&self, span: Span) -> Expr {
        let Frame { exits, jumps, .. } = self.frame();
        match (jumps.last().and_then(|jumps| jumps.in_pass), exits) {
            (Some(in_pass), _) => Expr::read(Access::here(in_pass, span), DType::Bool),
            (None, Some(exits)) => has_taken(Op::Equal, exits.taken, 0, span),
            (None, None) => Expr::literal(true, span),
        }
    }

    pub(super) fn unless_gone(&self, then: Vec<Stmt>, span: Span) -> StmtKind {
        StmtKind::If { condition: self.runs_on(span), then, otherwise: Vec::new() }
    }

    fn returned(&mut self, exit: &'a ast::StmtReturn) -> Result<Vec<Tensor>> {
        match &exit.value {
            Some(value) => self.values(value).map(|results| self.everywhere(results)),
            None => refuse(self.span(exit), "this `return` lacks a value"),
        }
    }

    pub(super) fn early_return(&mut self, exit: &'a ast::StmtReturn) -> Result<()> {
        let span = self.span(exit);
        let (Some(call), Some(exits)) = (&self.frame().call, &self.frame().exits) else {
            return refuse_with(
                span,
                "a stencil cannot `return`",
                "it writes its results to fields",
            );
        };
        if self.context.loops > call.context.loops {
            let remedy = "leave the loop with `break`, and return after it";
            return refuse_with(span, "`return` cannot stand inside a loop", remedy);
        }
        let (taken, number) = (exits.taken, exits.values.len() + 1);
        let expected = exits.values.first().map(Vec::len);
        let values = self.returned(exit)?;
        if let Some(expected) = expected.filter(|&expected| expected != values.len()) {
            let found = counted(values.len(), "value");
            return refuse(
                span,
                format!("this `return` has {found}, but the first has {expected}"),
            );
        }
        let values = values.into_iter().map(|value| self.fixed("result", value, span)).collect();
        let number = Expr::literal(number as i32, span);
        self.emit(StmtKind::Assign(Access::here(taken, span), number), span);
        if let Some(exits) = &mut self.frame_mut().exits {
            exits.values.push(values);
        }
        Ok(())
    }

    /// The values of whichever `return` a point has taken, in a type that holds them all.
    fn join(&mut self, Exits { taken, mut values, .. }: Exits, span: Span) -> Result<Results> {
        let mut joined = values.pop().unwrap_or_default();
        for (index, earlier) in values.into_iter().enumerate().rev() {
            let chosen = Tensor::from(has_taken(Op::Equal, taken, index as i32 + 1, span));
            let select = |(a, b)| self.componentwise(Op::Select, vec![chosen.clone(), a, b], span);
            joined = earlier.into_iter().zip(joined).map(select).collect::<Result<_>>()?;
        }
        let always = self.open.last().is_some_and(|body| always_returns(body, taken));
        let only_where = (!always).then(|| has_taken(Op::NotEqual, taken, 0, span));
        Ok(Results { values: joined, only_where })
    }

    /// The values of a call, for a use that needs them at every point.
    pub(super) fn everywhere(&mut self, results: Results) -> Vec<Tensor> {
        if let Some(returned) = results.only_where {
            self.missing_return.get_or_insert(returned.span);
        }
        results.values
    }
}

fn has_taken(comparison: Op, taken: FieldId, number: i32, span: Span) -> Expr {
    let taken = Expr::read(Access::here(taken, span), DType::I32);
    Expr::apply(comparison, vec![taken, Expr::literal(number, span)], DType::Bool, span)
}

fn always_returns(body: &[Stmt], taken: FieldId) -> bool {
    let is_taken = |expr: &Expr| expr.as_read().is_some_and(|read| read.field == taken);
    body.iter().any(|stmt| match &stmt.kind {
        StmtKind::Assign(target, number) => {
            target.field == taken && number.constant().is_some_and(Scalar::is_true)
        }
        StmtKind::If { condition, then, otherwise } => match condition.constant() {
            Some(truth) => always_returns(if truth.is_true() { then } else { otherwise }, taken),
            // The other points have returned already.
            None if condition.any(&is_taken) => always_returns(then, taken),
            None => always_returns(then, taken) && always_returns(otherwise, taken),
        },
        _ => false,
    })
}
