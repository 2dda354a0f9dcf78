//! The top level of a stencil: computations, intervals and declared temporaries.

use ruff_python_ast as ast;
use ruff_text_size::Ranged;

use super::context::Context;
use super::halt::{Halt, Result, refuse, refuse_with};
use super::lowering::Lowering;
use crate::front::python::{Value, called_name, dotted_name};
use crate::front::settings::Declared;
use crate::ir::{Block, Bound, Diagnostic, K, Order, Position, did_you_mean};

const ORDERS: [(&str, Order); 3] =
    [("PARALLEL", Order::Parallel), ("FORWARD", Order::Forward), ("BACKWARD", Order::Backward)];

/// The items of a `with` statement, which may come in any order.
#[derive(Default)]
pub(super) struct WithItems<'a> {
    pub computation: Option<&'a ast::ExprCall>,
    pub interval: Option<&'a ast::ExprCall>,
    pub horizontal: Option<&'a ast::ExprCall>,
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn stencil_body(&mut self, body: &'a [ast::Stmt]) {
        for stmt in self.expand(body) {
            if self.attempt(|this| this.top_level(stmt)).is_none() {
                self.give_up_names(stmt);
            }
        }
    }

    fn top_level(&mut self, stmt: &'a ast::Stmt) -> Result<()> {
        match stmt {
            ast::Stmt::With(with) => self.computation(with),
            ast::Stmt::AnnAssign(declaration) => self.declared_temporary(declaration),
            ast::Stmt::Expr(ast::StmtExpr { value, .. }) => match &**value {
                ast::Expr::Call(call) => self.call_stencil(call),
                _ => self.outside_computation(stmt),
            },
            ast::Stmt::If(_) => refuse_with(
                self.span(stmt),
                "an `if` outside a computation must be decided at compile time",
                "write `if __INLINED(...)`, or move it into an interval",
            ),
            _ => self.outside_computation(stmt),
        }
    }

    fn outside_computation(&self, node: impl Ranged) -> Result<()> {
        let remedy = "move it into `with computation(PARALLEL), interval(...):`";
        refuse_with(self.span(node), "this statement stands outside any computation", remedy)
    }

    /// `name: Field[...] = fill` above the computations.
    fn declared_temporary(&mut self, declaration: &'a ast::StmtAnnAssign) -> Result<()> {
        let declared = self.annotation(&declaration.annotation)?;
        let Declared::Field { dtype, axes, data_shape } = declared else {
            return self.outside_computation(declaration);
        };
        self.declare_field(declaration, dtype, axes, &data_shape)?;
        let Some(fill) = &declaration.value else { return Ok(()) };
        let (order, end) = match axes.has(K) {
            true => (Order::Parallel, Position::END),
            false => (Order::Forward, Position::START.shifted(1)),
        };
        let (span, context) = (self.span(declaration), Context { order, ..self.context.clone() });
        let (body, outcome) = self.collect(|this| {
            let value = this.exact_expression(fill)?;
            this.within(context, |this| this.assign(&declaration.target, value, span))
        });
        let (start, end) = (Bound::Constant(Position::START), Bound::Constant(end));
        self.stencil.blocks.push(Block { order, start, end, body, span });
        outcome
    }

    pub(super) fn with_items(&self, with: &'a ast::StmtWith) -> Result<WithItems<'a>> {
        let mut items = WithItems::default();
        for item in &with.items {
            let slot = match called_name(&item.context_expr) {
                Some("computation") => &mut items.computation,
                Some("interval") => &mut items.interval,
                Some("horizontal") => &mut items.horizontal,
                other => {
                    let message =
                        "`with` takes `computation(...)`, `interval(...)` and `horizontal(...)`";
                    let similar = other.and_then(|name| {
                        did_you_mean(name, ["computation", "interval", "horizontal"])
                    });
                    return Err(Diagnostic::error(self.span(item), message).notes(similar).into());
                }
            };
            if slot.is_some() || item.optional_vars.is_some() {
                let message = "each item of `with` comes at most once, and without `as`";
                return refuse(self.span(item), message);
            }
            *slot = item.context_expr.as_call_expr();
        }
        Ok(items)
    }

    fn computation(&mut self, with: &'a ast::StmtWith) -> Result<()> {
        let items = self.with_items(with)?;
        let Some(computation) = items.computation else { return self.outside_computation(with) };
        let order = self.order(computation)?;
        if items.interval.is_some() {
            return self.interval(order, with, &items);
        }
        let first = self.stencil.blocks.len();
        for stmt in self.expand(&with.body) {
            let lowered = self.attempt(|this| {
                this.inner_interval(order, stmt, items.horizontal)?;
                check_sequence(&this.stencil.blocks[first..])
            });
            if lowered.is_none() {
                self.give_up_names(stmt);
            }
        }
        Ok(())
    }

    /// A statement directly inside `with computation(...)`, which may have named regions too.
    fn inner_interval(
        &mut self,
        order: Order,
        stmt: &'a ast::Stmt,
        horizontal: Option<&'a ast::ExprCall>,
    ) -> Result<()> {
        let Some(with) = stmt.as_with_stmt() else { return self.without_interval(stmt) };
        let items = self.with_items(with)?;
        if items.computation.is_some() {
            return refuse(self.span(with), "a computation cannot stand inside another");
        }
        if items.horizontal.and(horizontal).is_some() {
            return refuse(self.span(with), "a region cannot stand directly inside another");
        }
        self.interval(
            order,
            with,
            &WithItems { horizontal: items.horizontal.or(horizontal), ..items },
        )
    }

    fn without_interval(&self, node: impl Ranged) -> Result<()> {
        let remedy = "for all levels, write `with computation(PARALLEL), interval(...):`";
        refuse_with(self.span(node), "this statement has a computation but no interval", remedy)
    }

    fn order(&mut self, call: &'a ast::ExprCall) -> Result<Order> {
        let arguments = &call.arguments;
        let argument = arguments.find_argument_value("order", 0).filter(|_| arguments.len() == 1);
        let spelled = argument.and_then(dotted_name).unwrap_or_default();
        let value = argument.and_then(|argument| self.constant(argument).ok());
        for (name, order) in ORDERS {
            let is_alias = |value: &Value| value.is_library(&format!("gtscript.{name}"));
            if spelled.rsplit('.').next() == Some(name) || value.as_ref().is_some_and(is_alias) {
                return Ok(order);
            }
        }
        let message = "a computation is PARALLEL, FORWARD or BACKWARD";
        let similar = did_you_mean(&spelled, ORDERS.map(|(name, _)| name));
        Err(Diagnostic::error(self.span(call), message).notes(similar).into())
    }

    fn interval(
        &mut self,
        order: Order,
        with: &'a ast::StmtWith,
        items: &WithItems<'a>,
    ) -> Result<()> {
        let Some(interval) = items.interval else { return self.without_interval(with) };
        // The body is checked even if the bounds are wrong.
        let bounds = self.attempt(|this| this.interval_bounds(interval));
        let is_run_time = |bound: &Bound| matches!(bound, Bound::RunTime(_));
        let has_run_time_bound =
            bounds.as_ref().is_some_and(|(a, b)| is_run_time(a) || is_run_time(b));
        let site = self.new_site();
        let context = Context { order, has_run_time_bound, site, ..self.context.clone() };
        let (body, outcome) = self.collect(|this| {
            this.within(context, |this| match items.horizontal {
                Some(horizontal) => this.horizontal(horizontal, with),
                None => {
                    this.statements(&with.body);
                    Ok(())
                }
            })
        });
        let (start, end) = bounds.ok_or(Halt::Reported)?;
        self.stencil.blocks.push(Block { order, start, end, body, span: self.span(interval) });
        outcome
    }
}

/// Checks that the last of a computation's intervals runs after the one before it.
fn check_sequence(blocks: &[Block]) -> Result<()> {
    let [.., earlier, later] = blocks else { return Ok(()) };
    let Some((a, b)) = earlier.constant_bounds().zip(later.constant_bounds()) else {
        return Ok(());
    };
    let backward = later.order == Order::Backward;
    let (lower, upper) = if backward { (b, a) } else { (a, b) };
    let error = if lower.1 <= upper.0 {
        return Ok(());
    } else if upper.1 <= lower.0 {
        let rule = if backward {
            "BACKWARD starts with the top interval"
        } else {
            "PARALLEL and FORWARD start with the bottom interval"
        };
        Diagnostic::error(later.span, "the intervals are not listed in the order in which they run")
            .note(rule)
    } else {
        Diagnostic::error(later.span, "this interval overlaps the one before it").note(
            "an interval leaves out its end; give overlapping levels a computation of their own",
        )
    };
    Err(error.label(earlier.span, "the interval before it").into())
}
