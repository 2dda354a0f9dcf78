//! The bounds of intervals and regions.

use super::*;

impl<'a> Lowering<'_, 'a> {
    pub(super) fn interval_bounds(&mut self, call: &'a ast::ExprCall) -> Result<(Bound, Bound)> {
        let (span, arguments) = (self.span(call), &call.arguments);
        let (start, end) =
            (arguments.find_argument_value("start", 0), arguments.find_argument_value("end", 1));
        let (start, end) = match (start, end, arguments.len()) {
            (Some(ast::Expr::EllipsisLiteral(_)), None, 1) => {
                return Ok((Bound::Constant(Position::START), Bound::Constant(Position::END)));
            }
            (Some(start), Some(end), 2) => (self.level_bound(start)?, self.level_bound(end)?),
            (Some(level), None, 1) => match self.level_bound(level)? {
                Some(Bound::Constant(at)) if !at.from_end => {
                    (Some(Bound::Constant(at)), Some(Bound::Constant(at.shifted(1))))
                }
                _ => {
                    let remedy = "give both ends; the top level is `interval(-1, None)`";
                    return refuse_with(
                        span,
                        "a single level must be a constant that counts from the bottom",
                        remedy,
                    );
                }
            },
            _ => {
                return refuse(
                    span,
                    "write `interval(...)`, `interval(start, end)` or `interval(level)`",
                );
            }
        };
        let Some(start) = start else {
            return refuse_with(span, "an interval cannot start at None", "the bottom level is 0");
        };
        let end = end.unwrap_or(Bound::Constant(Position::END));
        if matches!((&start, &end), (Bound::Constant(start), Bound::Constant(end)) if start >= end)
        {
            let remedy = "bounds go from bottom to top, also in BACKWARD; an interval that reaches the top ends with None";
            return refuse_with(span, "this interval is empty or reversed", remedy);
        }
        Ok((start, end))
    }

    fn level_bound(&mut self, expr: &'a ast::Expr) -> Result<Option<Bound>> {
        let span = self.span(expr);
        if !self.mentions_local(expr) {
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
            return refuse_with(
                span,
                "a bound of an interval cannot vary with K",
                "use a scalar or an IJ field",
            );
        }
        Ok(Some(Bound::RunTime(bound)))
    }

    /// A constant position along `axis`, or `None` for Python's `None`.
    fn position(&mut self, expr: &'a ast::Expr, axis: usize) -> Result<Option<Position>> {
        let (span, value, name) = (self.span(expr), self.constant(expr)?, AXIS_NAMES[axis]);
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
        let is_region = |item: &&ast::ExprSubscript| {
            crate::front::python::dotted_name(&item.value)
                .is_some_and(|name| name.rsplit('.').next() == Some("region"))
        };
        let indices =
            expr.as_subscript_expr().filter(is_region).map(|item| access::indices(&item.slice));
        let Some([i, j]) = indices else {
            let remedy = "for example `region[I[0], :]` is the west edge";
            return refuse_with(
                self.span(expr),
                "a region is `region[i, j]`, with a position or a range for each",
                remedy,
            );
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
