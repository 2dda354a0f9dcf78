//! Reads of a function's arguments and temporaries at other points.
//!
//! Such a value is held in a temporary, which the analysis extends sideways as far as it is read.
//! But a temporary ends with its interval, and is useless to a neighbour if it was computed for
//! this point's own variable level, pass of a loop or mask. Then the code that made the value is
//! lowered again, with all its reads moved to the other point.

use ruff_python_ast as ast;

use super::context::{Context, FrameId};
use super::frame::{Binding, Frame, Source};
use super::halt::{Halt, Result, refuse_with};
use super::instances::{Argument, ArgumentId, Instance, Lineage};
use super::lowering::Lowering;
use super::names::assigned_in;
use super::shift::{Shift, Site};
use super::tensor::{Results, Tensor};
use crate::ir::{Axes, Expr, ExprKind, FieldId, I, J, K, Level, Order, Provenance, Span};

impl<'a> Lowering<'_, 'a> {
    /// A site that shares nothing with earlier code.
    pub(super) fn new_site(&mut self) -> Site {
        self.elsewhere.stretches += 1;
        Site::start_of(self.elsewhere.stretches)
    }

    pub(super) fn lineage_of(&mut self, call: &'a ast::ExprCall) -> Lineage {
        let (key, next) =
            ((self.frame().lineage, &raw const *call), self.elsewhere.lineages.len() + 1);
        *self.elsewhere.lineages.entry(key).or_insert(Lineage::new(next))
    }

    /// Where the current expression is evaluated, relative to the stencil's point.
    pub(super) fn total_shift(&self, span: Span) -> Shift {
        self.frame().shift.then(&self.context.shift, span)
    }

    /// The field that has the value of `source` at `shift`, and the shift that remains.
    pub(super) fn source_at(
        &mut self,
        source: &Source,
        shift: Shift,
        span: Span,
    ) -> Result<(FieldId, Shift)> {
        let level = shift.level.index().cloned();
        let (field, remaining) = match (source.argument, self.owners.get(&source.field)) {
            _ if shift.is_none() => (source.field, shift),
            (Some(argument), _) => self.argument_at(argument, source.field, shift, span)?,
            (None, Some(&(frame, name))) => {
                self.local_at(frame, name, source.field, shift, span)?
            }
            (None, None) => (source.field, shift),
        };
        self.departs_if(field != source.field);
        if let Some(level) = level.filter(|_| field != source.field && self.context.shift.is_none())
        {
            let taken = &mut self.frame_mut().taken_early;
            level.walk(&mut |part| taken.extend(part.as_read().map(|read| (read.field, span))));
        }
        Ok((field, remaining))
    }

    fn instance(&self, expr: &'a ast::Expr) -> Instance {
        (self.frame().lineage, expr, self.context.site)
    }

    pub(super) fn known_argument(&self, expr: &'a ast::Expr) -> Option<(FieldId, Axes)> {
        self.elsewhere.instances.get(&self.instance(expr)).copied()
    }

    /// Returns the temporary, and the axes along which the value varies.
    pub(super) fn hold_argument(
        &mut self,
        name: &str,
        expr: &'a ast::Expr,
        value: Tensor,
    ) -> (FieldId, Axes) {
        let reads_along = |axis, expr: &Expr| match &expr.kind {
            ExprKind::Read(access) => self.stencil.fields[access.field].axes.has(axis),
            ExprKind::Level => axis == K,
            _ => false,
        };
        let varies = |axis| value.items.iter().any(|item| item.any(&|x| reads_along(axis, x)));
        let axes = Axes([I, J, K].map(varies));
        let held = (self.hold_all(name, value, self.span(expr)), axes);
        self.elsewhere.instances.insert(self.instance(expr), held);
        held
    }

    /// Whether what is lowered in `context` may hold a loop that only a mask keeps from running
    /// for ever.
    fn has_masked_loop(&self, context: &Context) -> bool {
        context.loops_before_call.is_some_and(|loops| self.loops_lowered > loops)
    }

    /// `shift`, with a variable level if a test of `K` may keep that inside the domain.
    fn shielded(&self, shift: Shift, span: Span) -> Shift {
        match shift.level.as_offset().filter(|&offset| self.context.levels.shields(offset)) {
            Some(_) => Shift { level: Level::Relative(shift.level.amount(span).into()), ..shift },
            None => shift,
        }
    }

    fn argument_at(
        &mut self,
        argument: ArgumentId,
        here: FieldId,
        shift: Shift,
        span: Span,
    ) -> Result<(FieldId, Shift)> {
        let Argument { name, expr, ref context, prelude, ref updates, .. } =
            self.elsewhere.arguments[argument];
        let (mut context, mut updates) = (context.clone(), updates.clone());
        let shifts = [&self.frames[context.frame].shift, &context.shift];
        let extends = context.loops == 0
            && context.site.moved(&shift).is_some()
            && !shifts.into_iter().any(Shift::varies_sideways)
            && !self.has_masked_loop(&context);
        let (again, remaining) = if extends { shift.split() } else { (shift, Shift::NONE) };
        if again.is_none() {
            return Ok((here, remaining));
        }

        let mut again = self.shielded(again, span);
        if again.varies_sideways()
            && let Level::Relative(level) | Level::Absolute(level) = &mut again.level
        {
            **level = self.hold("level", (**level).clone(), span);
        }
        context.shift = context.shift.then(&again, span);
        context.provenance = Provenance::Repetition;
        let list;
        (context.site, list) = match context.site.moved(&again) {
            Some(site) => (site, prelude),
            // A variable level can depend on the function's locals, so it is evaluated in place.
            None => {
                updates.end = self.updates.len();
                context.take_masks_of(&self.context);
                (self.new_site(), self.open.len() - 1)
            }
        };
        let evaluate = |this: &mut Self| match this.known_argument(expr) {
            Some(known) => Ok(known),
            None => this.expression(expr).map(|value| this.hold_argument(name, expr, value)),
        };
        let (statements, held) = self.collect(|this| this.within(context, evaluate));
        let (field, _) = held?;
        self.check_unchanged(&statements, updates, span)?;
        self.open[list].extend(statements);
        Ok((field, remaining))
    }

    /// `field` is the temporary `name` of the function that runs in `owner`.
    fn local_at(
        &mut self,
        owner: FrameId,
        name: &'a str,
        field: FieldId,
        mut shift: Shift,
        span: Span,
    ) -> Result<(FieldId, Shift)> {
        let frame = &self.frames[owner];
        let Some(call) = &frame.call else { return Ok((field, shift)) };
        if !self.stencil.fields[field].axes.has(K) {
            shift.level = Level::Offset(0);
        }
        let is_in_pass = call.context.loops > 0 && frame.shift.level.index().is_some();
        let is_own_level = frame.shift.varies_sideways() || is_in_pass;
        let other_level = shift.leaves_level();
        let (again, remaining) = if is_own_level || other_level && frame.shift.leaves_level() {
            (shift.clone(), Shift::NONE)
        } else if call.context.loops > 0 || self.has_masked_loop(&call.context) {
            let (vertical, horizontal) = shift.clone().split();
            (horizontal, vertical)
        } else {
            return Ok((field, shift));
        };
        // In a sweep, another level has the value from the end of the function, not from here.
        let in_sweep = again.leaves_level() && self.context.order != Order::Parallel;
        if again.is_none() || in_sweep || !self.can_repeat(owner, name, field) {
            if is_own_level && !shift.is_none() {
                let message = format!(
                    "`{name}` cannot be read at an offset here, \
                     because its function is evaluated for a variable level"
                );
                let remedy = "assign the function's result to a temporary, and pass that";
                return refuse_with(span, message, remedy);
            }
            return Ok((field, shift));
        }
        let twin = self.twin(owner, self.shielded(again, span), span)?;
        match self.frames[twin].names.get(name) {
            Some(Binding::Field(source)) => Ok((source.field, remaining)),
            _ => Err(Halt::Reported),
        }
    }

    /// Whether the statements that `owner` has finished give `name` its present value, and can
    /// run again.
    fn can_repeat(&self, owner: FrameId, name: &str, field: FieldId) -> bool {
        let Frame { call: Some(call), changes, .. } = &self.frames[owner] else { return false };
        let is_changing = |stmt: &&ast::Stmt| {
            let is_block = stmt.is_if_stmt()
                || stmt.is_while_stmt()
                || stmt.is_for_stmt()
                || stmt.is_with_stmt();
            is_block && assigned_in(stmt).contains(name) || changes.may_pass_on(name, stmt)
        };
        !call.progress.statement.as_ref().is_some_and(is_changing)
            && !self.updates[call.progress.first_update..].contains(&field)
            && self.updates[call.first_update..].iter().all(|&field| field >= call.first_local)
    }

    /// A frame in which the function of `owner` has come as far as there, at another point.
    fn twin(&mut self, owner: FrameId, shift: Shift, span: Span) -> Result<FrameId> {
        let call = self.frames[owner].call.as_ref().ok_or(Halt::Reported)?;
        let finished = call.progress.finished;
        // Twins have no twins of their own, which would multiply with every statement.
        let (original, shift) = match &call.twin_of {
            Some((original, own)) if Site::default().moved(own).is_some() => {
                (*original, own.then(&shift, span))
            }
            _ => (owner, shift),
        };
        let key = Site::default().moved(&shift).map(|site| (original, finished, site));
        if let Some(&twin) = key.and_then(|key| self.elsewhere.twins.get(&key)) {
            return Ok(twin);
        }
        let (def, site) = (self.frames[original].def, self.new_site());
        let call = self.frames[original].call.as_ref().ok_or(Halt::Reported)?;
        let (expr, list) = (call.expr, key.map_or(self.open.len() - 1, |_| call.progress.list));
        let mut context =
            Context { shift: call.context.shift.then(&shift, span), site, ..call.context.clone() };
        context.provenance = Provenance::Repetition;
        context.take_masks_of(if key.is_some() { &call.progress.context } else { &self.context });
        let mut twin = owner;
        let start = |this: &mut Self| {
            twin = this.context.frame;
            this.frame_mut().call.iter_mut().for_each(|call| {
                call.twin_of = Some((original, shift.clone()));
            });
            this.function_start(def, finished);
            Ok(Results::default())
        };
        let (statements, outcome) =
            self.collect(|this| this.within(context, |this| this.inline(def, expr, start)));
        outcome?;
        self.open[list].extend(statements);
        self.elsewhere.twins.extend(key.map(|key| (key, twin)));
        Ok(twin)
    }
}
