//! The bounds of intervals and regions.

use ruff_python_ast as ast;

use super::access;
use super::halt::{Result, refuse, refuse_with};
use super::lowering::Lowering;
use crate::front::limits;
use crate::front::python::{Value, dotted_name};
use crate::ir::{AXIS_NAMES, Bound, Expr, ExprKind, I, J, K, Position, Region, Span};

impl<'a> Lowering<'_, 'a> {
    pub(super) fn interval_bounds(&mut self, call: &'a ast::ExprCall) -> Result<(Bound, Bound)> {
        let (span, arguments) = (self.span(call), &call.arguments);
        let start = arguments.find_argument_value("start", 0);
        let end = arguments.find_argument_value("end", 1);
        let (start, end) = match (start, end, arguments.len()) {
            (Some(ast::Expr::EllipsisLiteral(_)), None, 1) => {
                return Ok((Bound::Constant(Position::START), Bound::Constant(Position::END)));
            }
            (Some(level), None, 1) => return self.single_level(level, span),
            (Some(start), Some(end), 2) => (self.level_bound(start)?, self.level_bound(end)?),
            _ => {
                let forms = "write `interval(...)`, `interval(start, end)` or `interval(level)`";
                return refuse(span, forms);
            }
        };
        let Some(start) = start else {
            return refuse_with(span, "an interval cannot start at None", "the bottom level is 0");
        };
        let end = end.unwrap_or(Bound::Constant(Position::END));
        if let (Bound::Constant(start), Bound::Constant(end)) = (&start, &end)
            && start >= end
        {
            let remedy = "bounds go from bottom to top, also in BACKWARD; \
                          an interval that reaches the top ends with None";
            return refuse_with(span, "this interval is empty or reversed", remedy);
        }
        Ok((start, end))
    }

    /// `interval(level)`. The level may be `K[-1]`, but not `-1`.
    fn single_level(&mut self, level: &'a ast::Expr, span: Span) -> Result<(Bound, Bound)> {
        if let Some(Bound::Constant(at)) = self.level_bound(level)?
            && at != Position::END
            && (!at.from_end || matches!(self.axis_constant(level)?, Value::Position(..)))
        {
            return Ok((Bound::Constant(at), Bound::Constant(at.shifted(1))));
        }
        let message = "a single level must be a constant that counts from the bottom";
        refuse_with(span, message, "give both ends; the top level is `interval(-1, None)`")
    }

    fn level_bound(&mut self, expr: &'a ast::Expr) -> Result<Option<Bound>> {
        let span = self.span(expr);
        if !self.mentions_local(expr) || matches!(self.axis_constant(expr), Ok(Value::Position(..)))
        {
            let at = self.position(expr, K)?;
            if at.is_some_and(|at| at.offset != 0 && at.from_end != (at.offset < 0)) {
                return refuse(span, "this bound lies outside the domain");
            }
            return Ok(at.map(Bound::Constant));
        }
        let bound = self.integer(expr, "a bound of an interval")?;
        let varies = |expr: &Expr| match &expr.kind {
            ExprKind::Read(access) => self.stencil.fields[access.field].axes.has(K),
            kind => matches!(kind, ExprKind::Level),
        };
        if bound.any(&varies) {
            let message = "a bound of an interval cannot vary with K";
            return refuse_with(span, message, "use a scalar or an IJ field");
        }
        Ok(Some(Bound::RunTime(bound)))
    }

    /// A constant position along `axis`, or `None` for Python's `None`.
    fn position(&mut self, expr: &'a ast::Expr, axis: usize) -> Result<Option<Position>> {
        let (span, value, name) = (self.span(expr), self.axis_constant(expr)?, AXIS_NAMES[axis]);
        match (&value, value.as_integer()) {
            (Value::None, _) => Ok(None),
            (Value::Position(along, at), _) if *along == axis => Ok(Some(*at)),
            (_, Some(index)) if index.unsigned_abs() <= limits::OFFSET as u128 => {
                Ok(Some(Position::from_index(index as i32)))
            }
            (_, Some(_)) => {
                refuse(span, format!("a position is at most {} from an edge", limits::OFFSET))
            }
            _ => refuse_with(
                span,
                format!("a position along {name} is needed here, not {}", value.describe()),
                format!("write an integer, `{name}[0] + n` or `{name}[-1] - n`"),
            ),
        }
    }

    /// `region[i, j]`
    pub(super) fn region(&mut self, expr: &'a ast::Expr) -> Result<Region> {
        let is_region = |name: String| name.rsplit('.').next() == Some("region");
        let item = expr.as_subscript_expr();
        let item = item.filter(|item| dotted_name(&item.value).is_some_and(is_region));
        let Some([i, j]) = item.map(|item| access::indices(&item.slice)) else {
            let message = "a region is `region[i, j]`, with a position or a range for each";
            let example = "for example `region[I[0], :]` is the west edge";
            return refuse_with(self.span(expr), message, example);
        };
        Ok(Region([self.range(i, I)?, self.range(j, J)?]))
    }

    fn range(
        &mut self,
        expr: &'a ast::Expr,
        axis: usize,
    ) -> Result<(Option<Position>, Option<Position>)> {
        let (start, end) = match expr {
            ast::Expr::Slice(ast::ExprSlice { step: Some(step), .. }) => {
                return refuse(self.span(&**step), "a region cannot have a step");
            }
            ast::Expr::Slice(ast::ExprSlice { lower, upper, .. }) => {
                let mut side = |side: Option<&'a ast::Expr>| {
                    side.map_or(Ok(None), |side| self.position(side, axis))
                };
                (side(lower.as_deref())?, side(upper.as_deref())?)
            }
            _ => match self.position(expr, axis)? {
                None => return refuse(self.span(expr), "None is no position; write `:` for all"),
                at => (at, at.map(|at| at.shifted(1))),
            },
        };
        if start.zip(end).is_some_and(|(start, end)| start > end) {
            return refuse(self.span(expr), "this range starts after its end");
        }
        // A function that is evaluated for another point sees the regions from there.
        let back =
            |side: Option<Position>| side.map(|at| at.shifted(-self.frame().shift.offset[axis]));
        Ok((back(start), back(end)))
    }
}
