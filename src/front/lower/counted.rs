//! `for n in range(...)`.
//!
//! It becomes a `while` that numbers its passes from 0 in an `int32`, and `n` an expression of that
//! number. So no count overflows or needs 64 bits, whatever the bounds are. With constant bounds it
//! is unrolled instead if it is short, or if its body makes sense only for a constant `n`.

use ruff_python_ast as ast;

use super::context::Context;
use super::frame::{Binding, Jumps};
use super::halt::{Halt, Result, refuse, refuse_with};
use super::lowering::Lowering;
use super::names::assigned_in;
use crate::front::limits;
use crate::front::python::Value;
use crate::ir::{
    Access, DType, Expr, Field, Op, Passes, Role, Scalar, Span, Stmt, StmtKind, Whole,
};

/// A short loop has at most so many passes, so many together with the unrolled loops around it, and
/// so many operations in all of them.
const SHORT_PASSES: usize = 8;
const SHORT_COPIES: usize = 16;
const SHORT_OPERATIONS: usize = 2_000;

struct Counted<'a> {
    name: &'a str,
    /// Both are `int64`.
    start: Expr,
    stop: Expr,
    step: i64,
    body: &'a [ast::Stmt],
    span: Span,
}

/// On two integers of one type.
fn binary(op: Op, a: Expr, b: Expr) -> Expr {
    let dtype = if matches!(op, Op::Less | Op::LessEqual) { DType::Bool } else { a.dtype };
    let span = a.span;
    Expr::apply(op, vec![a, b], dtype, span)
}

impl Counted<'_> {
    fn constant_passes(&self) -> Option<u128> {
        let [start, stop] = [&self.start, &self.stop].map(|bound| bound.constant());
        let distance = i128::from(stop?.integer()) - i128::from(start?.integer());
        let ahead = (distance * i128::from(self.step.signum())).max(0);
        Some(ahead.unsigned_abs().div_ceil(self.step.unsigned_abs().into()))
    }

    /// The number of the last pass; -1 if there is none. Too many make the loop endless.
    fn last_pass(&self) -> Expr {
        let (literal, span) = (|n: i64| Expr::literal(n, self.span), self.span);
        let select =
            |operands: [Expr; 3]| Expr::apply(Op::Select, operands.into(), DType::I64, span);
        let (low, high) =
            if self.step > 0 { (&self.start, &self.stop) } else { (&self.stop, &self.start) };
        let mut last = binary(Op::Sub, binary(Op::Sub, high.clone(), low.clone()), literal(1));
        let has_wrapped = binary(Op::Less, last.clone(), literal(0));
        if self.step.unsigned_abs() > 1 {
            last = binary(Op::Whole(Whole::Quotient), last, literal(self.step.saturating_abs()));
        }
        let endless = literal(i32::MAX.into());
        let last = select([has_wrapped, endless.clone(), binary(Op::Min, last, endless)]);
        select([binary(Op::Less, low.clone(), high.clone()), last, literal(-1)]).cast(DType::I32)
    }

    /// The counter in the pass with this `number`.
    fn counter(&self, number: Expr, dtype: DType) -> Expr {
        let mut value = number.cast(dtype);
        if self.step != 1 {
            value = binary(Op::Mul, value, Expr::literal(self.step, self.span).cast(dtype));
        }
        if self.start.constant().is_none_or(Scalar::is_true) {
            value = binary(Op::Add, self.start.clone().cast(dtype), value);
        }
        value.constant().map_or(value, |known| Expr::literal(known, self.span))
    }
}

impl<'a> Lowering<'_, 'a> {
    /// `each` is all of `stmt`.
    pub(super) fn for_loop(&mut self, each: &'a ast::StmtFor, stmt: &'a ast::Stmt) -> Result<()> {
        let counted = self.counted(each)?;
        let (name, place) = (counted.name, self.span(&*each.target));
        let hidden = self.frame_mut().names.remove(name);
        let outcome = self.passes(counted, stmt);
        let frame = self.frame_mut();
        frame.counters.insert(name, place);
        frame.names.remove(name);
        frame.names.extend(hidden.map(|binding| (name, binding)));
        outcome
    }

    fn counted(&mut self, each: &'a ast::StmtFor) -> Result<Counted<'a>> {
        let span = self.span(each);
        if let Some(stmt) = each.orelse.first() {
            return refuse(self.span(stmt), "a `for` loop cannot have an `else`");
        }
        let is_range = |call: &&ast::ExprCall| {
            call.func.as_name_expr().is_some_and(|name| name.id == "range")
                && (1..=3).contains(&call.arguments.args.len())
                && call.arguments.keywords.is_empty()
        };
        let range = each.iter.as_call_expr().filter(is_range).filter(|_| !each.is_async);
        let Some(arguments) = range.map(|call| &*call.arguments.args) else {
            let forms = "write `range(stop)`, `range(start, stop)` or `range(start, stop, step)`";
            return refuse_with(self.span(&*each.iter), "a `for` loop runs through a range", forms);
        };
        let Some(name) = each.target.as_name_expr().map(|name| name.id.as_str()) else {
            return refuse(self.span(&*each.target), "the counter of a loop is one name");
        };
        // In Python the counter would overwrite it.
        let is_taken = |binding: &Binding| !matches!(binding, Binding::Failed);
        if name != "_" && self.frame().names.get(name).is_some_and(is_taken) {
            let message = format!("`{name}` has a meaning already, so it cannot count this loop");
            return refuse_with(self.span(&*each.target), message, "choose another name");
        }

        let values = arguments.iter().map(|argument| self.range_argument(argument));
        let mut values = values.collect::<Result<Vec<_>>>()?;
        let step = match values.get(2).map(|step| (step.constant().map(Scalar::integer), step.span))
        {
            None => 1,
            Some((None, span)) => return refuse(span, "the step of a range must be a constant"),
            Some((Some(0), span)) => return refuse(span, "the step of a range cannot be 0"),
            Some((Some(step), _)) => step,
        };
        values.truncate(2);
        let stop = values.pop().ok_or(Halt::Reported)?;
        let start = values.pop().unwrap_or(Expr::literal(0_i64, span));
        Ok(Counted { name, start, stop, step, body: &each.body, span })
    }

    /// A constant may be anything that Python can work out, such as `N // 2`.
    fn range_argument(&mut self, argument: &'a ast::Expr) -> Result<Expr> {
        let constant = match self.constant(argument) {
            Ok(Value::Int(value)) => i64::try_from(value).ok(),
            Ok(Value::Typed(value)) if value.dtype().is_integer() => Some(value.integer()),
            _ => None,
        };
        match constant {
            Some(value) => Ok(Expr::literal(value, self.span(argument))),
            None => Ok(self.integer(argument, "an argument of `range`")?.cast(DType::I64)),
        }
    }

    fn passes(&mut self, mut counted: Counted<'a>, stmt: &'a ast::Stmt) -> Result<()> {
        let Some(passes) = counted.constant_passes() else {
            let (start, stop, span) = (counted.start, counted.stop, counted.span);
            [counted.start, counted.stop] = [("start", start), ("stop", stop)]
                .map(|(name, bound)| self.fixed(name, bound.into(), span).items.remove(0));
            self.loops_lowered += 1;
            return self.roll(&counted, None);
        };
        let Ok(passes) = i32::try_from(passes) else {
            let message = format!("this loop has {passes} passes, and the limit is {}", i32::MAX);
            return refuse(counted.span, message);
        };
        if passes == 0 {
            self.check_dropped(counted.body);
            return Ok(());
        }
        let copies = self.context.copies.unwrap_or(1).saturating_mul(passes as usize);
        let is_short = passes as usize <= SHORT_PASSES && copies <= SHORT_COPIES;
        let unroll = |this: &mut Self, budget| {
            let context = Context { copies: Some(copies), ..this.context.clone() };
            this.within(context, |this| this.unroll(&counted, passes, budget))
        };
        let budget = if passes == 1 { usize::MAX } else { SHORT_OPERATIONS / passes as usize };
        let errors = self.errors.len();
        // What is wrong with a constant counter is wrong with any, so those errors stay.
        let unrolls = |this: &mut Self| {
            this.attempt(|this| unroll(this, budget)).is_some() || this.errors.len() > errors
        };
        let rolls = |this: &mut Self| {
            let outcome = this.attempt(|this| this.roll(&counted, Some(passes)));
            outcome.is_some() && this.errors.len() == errors
        };
        if is_short && self.tentatively(stmt, unrolls) || self.tentatively(stmt, rolls) {
            return Ok(());
        }
        unroll(self, usize::MAX)
    }

    /// Returns whether `work`, which lowers `stmt`, settles it. If not, nothing remains of that which
    /// has an effect.
    fn tentatively(&mut self, stmt: &'a ast::Stmt, work: impl FnOnce(&mut Self) -> bool) -> bool {
        let (errors, updates) = (self.errors.len(), self.updates.len());
        let (first_field, mut declared) = (self.stencil.fields.len(), assigned_in(stmt));
        declared.retain(|name| !self.frame().names.contains_key(name));
        // Past that limit nothing is attempted any more, so its error has to stay.
        if work(self) || self.operations > limits::OPERATIONS {
            return true;
        }
        self.errors.truncate(errors);
        self.updates.truncate(updates);
        declared.into_iter().for_each(|name| drop(self.frame_mut().names.remove(name)));
        let abandoned = &mut self.stencil.fields.raw[first_field..];
        abandoned.iter_mut().for_each(|field| field.role = Role::Internal);
        false
    }

    /// The statements of the pass with this `number`. It fails if any has an error.
    fn numbered_pass(
        &mut self,
        counted: &Counted<'a>,
        number: Expr,
        jumps: &mut Jumps,
    ) -> Result<Vec<Stmt>> {
        let counter = counted.counter(number, self.frame().settings.integers.literal);
        self.frame_mut().names.insert(counted.name, Binding::Counter(counter));
        self.count(1, counted.span)?;
        let errors = self.errors.len();
        let statements = self.loop_pass(counted.body, jumps, counted.span)?;
        if self.errors.len() > errors { Err(Halt::Reported) } else { Ok(statements) }
    }

    /// It gives up, without an error, if the first pass has more operations than the `budget`.
    fn unroll(&mut self, counted: &Counted<'a>, passes: i32, budget: usize) -> Result<()> {
        let (span, before) = (counted.span, self.operations);
        let (mut all, mut jumps) = (Vec::new(), Jumps::default());
        for number in 0..passes {
            let earlier = Jumps { in_loop: jumps.in_loop, ..Jumps::default() };
            let pass = self.numbered_pass(counted, Expr::literal(number, span), &mut jumps)?;
            if number == 0 && self.operations - before > budget {
                return Err(Halt::Reported);
            }
            all.extend(earlier.unless_broken(pass, span));
        }
        self.emit_loop(StmtKind::Unrolled(all), &jumps, span);
        Ok(())
    }

    fn roll(&mut self, counted: &Counted<'a>, count: Option<i32>) -> Result<()> {
        let (span, mut jumps) = (counted.span, Jumps::default());
        let name = format!("{}_pass", counted.name);
        let target = Access::here(self.add_field(Field::internal(&name, DType::I32, span)), span);
        let number = Expr::read(target.clone(), DType::I32);
        let mut body = self.numbered_pass(counted, number.clone(), &mut jumps)?;
        let next = binary(Op::Add, number.clone(), Expr::literal(1, span));
        body.push(Stmt { kind: StmtKind::Assign(target.clone(), next), span });

        self.emit(StmtKind::Assign(target, Expr::literal(0, span)), span);
        let (last, passes) = match (count, jumps.in_loop) {
            (None, _) => (self.hold("last_pass", counted.last_pass(), span), Passes::Unknown),
            (Some(count), Some(_)) => (Expr::literal(count - 1, span), Passes::AtMost(count)),
            (Some(count), None) => (Expr::literal(count - 1, span), Passes::Exactly(count)),
        };
        let condition = jumps.goes_on(binary(Op::LessEqual, number, last));
        self.emit_loop(StmtKind::While { head: Vec::new(), condition, body, passes }, &jumps, span);
        Ok(())
    }
}
