//! Offsets, absolute levels and data indices, on either side of an assignment.

use super::expression::Tensor;
use super::frame::Source;
use super::*;

/// The items of a tuple, or the expression alone.
pub(super) fn indices(expr: &ast::Expr) -> &[ast::Expr] {
    match expr {
        ast::Expr::Tuple(ast::ExprTuple { elts, .. })
        | ast::Expr::List(ast::ExprList { elts, .. }) => elts,
        _ => std::slice::from_ref(expr),
    }
}

/// A name with its indices, before they are checked against the field.
pub(super) struct Indexed<'a> {
    name: &'a ast::ExprName,
    point: Point<'a>,
    data: Option<&'a [ast::Expr]>,
}

enum Point<'a> {
    Here,
    Offsets(&'a [ast::Expr]),
    /// `.A`
    Table,
    /// `.at(K=...)`
    At(&'a ast::ExprCall),
}

impl<'a> Indexed<'a> {
    pub fn parse(expr: &'a ast::Expr) -> Option<Self> {
        use ast::Expr::{Attribute, Call, Name, Subscript};
        let (name, point, data) = match expr {
            Name(_) => (expr, Point::Here, None),
            Subscript(outer) => match (&*outer.value, indices(&outer.slice)) {
                (Subscript(inner), data) => {
                    (&*inner.value, Point::Offsets(indices(&inner.slice)), Some(data))
                }
                (Attribute(table), data) if &table.attr == "A" => {
                    (&*table.value, Point::Table, Some(data))
                }
                (name, offsets) => (name, Point::Offsets(offsets), None),
            },
            Call(call) => {
                let method = call.func.as_attribute_expr().filter(|method| &method.attr == "at")?;
                let data = call.arguments.find_keyword("ddim").map(|ddim| indices(&ddim.value));
                (&*method.value, Point::At(call), data)
            }
            _ => return None,
        };
        Some(Self { name: name.as_name_expr()?, point, data })
    }

    pub fn name(&self) -> &'a str {
        &self.name.id
    }
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn binding(&self, name: &'a ast::ExprName) -> Result<Binding> {
        match self.frame().names.get(name.id.as_str()) {
            Some(Binding::Failed) => Err(Halt::Reported),
            Some(Binding::Absent(call)) => {
                refuse(*call, format!("this call leaves out `{}`, which the stencil uses", name.id))
            }
            Some(binding) => Ok(binding.clone()),
            None => refuse_with(
                self.span(name),
                format!("the temporary `{}` is read before its first assignment", name.id),
                "assign it further up; the first assignment in the text declares a temporary",
            ),
        }
    }

    /// Reads a local name.
    pub(super) fn read(&mut self, indexed: &Indexed<'a>, span: Span) -> Result<Tensor> {
        let source = match self.binding(indexed.name)? {
            Binding::Field(source) => source,
            // A function may offset whatever it is given.
            Binding::Uniform(value)
                if indexed.data.is_none()
                    && (matches!(indexed.point, Point::Here) || self.frame().caller.is_some()) =>
            {
                self.count(expression::size(&value), span)?;
                return Ok(Expr { span, ..value }.into());
            }
            _ => {
                return refuse(
                    span,
                    format!("`{}` is a scalar, so it cannot be indexed", indexed.name()),
                );
            }
        };
        let own = self.point(indexed, source.field, span)?;
        let shift = source.shift.then(&self.context.shift, span).then(&own, span);
        if shift.offset.iter().chain(&shift.level.as_offset()).any(|by| by.abs() > limits::OFFSET) {
            return refuse(span, format!("an offset is at most {}", limits::OFFSET));
        }
        let (field, shift) = match source {
            Source { argument: Some(argument), .. } => self.argument_at(argument, shift, span)?,
            Source { field, .. } => (field, shift),
        };
        let (shape, accesses) = self.components(indexed, field, shift, span)?;
        let dtype = self.stencil.fields[field].dtype;
        let items = accesses.into_iter().map(|access| self.bounded(Expr::read(access, dtype)));
        Ok(Tensor { shape, items: items.collect::<Result<_>>()? })
    }

    /// The data shape of what `target` names, and its components.
    pub(super) fn target(&mut self, target: &'a ast::Expr) -> Result<(Vec<usize>, Vec<Access>)> {
        let span = self.span(target);
        let Some(indexed) = Indexed::parse(target) else {
            return refuse(span, "only a field or a temporary can be assigned");
        };
        let name = indexed.name();
        let Binding::Field(Source { field, .. }) = self.binding(indexed.name)? else {
            let message = format!("`{name}` is a scalar parameter, which is read-only");
            return refuse_with(
                span,
                message,
                "assign the new value to a temporary with another name",
            );
        };
        let (axes, parallel) =
            (self.stencil.fields[field].axes, self.context.order == Order::Parallel);
        if !axes.has(I) || !axes.has(J) {
            let kind =
                if axes == Axes::NONE { "table".to_owned() } else { format!("field along {axes}") };
            let message = format!("`{name}` is a {kind}, which is read-only");
            return refuse_with(
                span,
                message,
                "many points would write one element; only IJK and IJ fields can be written",
            );
        }
        if !axes.has(K) && parallel {
            let message =
                format!("the IJ field `{name}` cannot be written in a PARALLEL computation");
            return refuse_with(
                span,
                message,
                "all levels would write one element at once; use FORWARD or BACKWARD",
            );
        }
        if matches!(indexed.point, Point::Table | Point::At(_)) {
            return refuse_with(
                span,
                "`.A` and `.at` are for reads only",
                format!("write `{name}[0, 0, 0][n] = ...`"),
            );
        }
        let shift = self.point(&indexed, field, span)?;
        if shift.offset != [0, 0] {
            let message = format!("`{name}` is written at a horizontal offset");
            return refuse_with(
                span,
                message,
                "a point writes only its own column; offset the reads the other way instead",
            );
        }
        if parallel && shift.level.as_offset() != Some(0) {
            let message = format!("`{name}` is written at a K offset in a PARALLEL computation");
            return refuse_with(
                span,
                message,
                "use FORWARD or BACKWARD, or offset the reads the other way",
            );
        }
        self.components(&indexed, field, shift, span)
    }

    fn components(
        &mut self,
        indexed: &Indexed<'a>,
        field: FieldId,
        shift: Shift,
        span: Span,
    ) -> Result<(Vec<usize>, Vec<Access>)> {
        let Field { axes, data_shape, .. } = self.stencil.fields[field].clone();
        let offset = [I, J].map(|axis| if axes.has(axis) { shift.offset[axis] } else { 0 });
        let level = if axes.has(K) { shift.level } else { Level::Offset(0) };
        let mut access = Access { field, offset, level, data: Vec::new(), span };
        let Some(data) = indexed.data else {
            let count: usize = data_shape.iter().product();
            let each: usize = access.indices().map(expression::size).sum();
            self.count(count.saturating_mul(1 + each), span)?;
            let accesses = (0..count).map(|flat| access.component(&data_shape, flat)).collect();
            return Ok((data_shape, accesses));
        };
        let name = indexed.name();
        if data.len() != data_shape.len() {
            return refuse(
                span,
                format!(
                    "`{name}` has {} data dimensions, but {} data indices",
                    data_shape.len(),
                    data.len()
                ),
            );
        }
        for (index, size) in data.iter().zip(data_shape) {
            let lowered = self.integer(index, "a data index")?;
            match lowered.constant() {
                Some(at) if !(0..size as i64).contains(&at.integer()) => {
                    let message = format!(
                        "`{name}` has no component {at} along a data dimension of size {size}"
                    );
                    return refuse_with(
                        lowered.span,
                        message,
                        format!("the indices are 0 to {}", size - 1),
                    );
                }
                Some(at) => access.data.push(Expr::literal(at.integer() as i32, lowered.span)),
                None => access.data.push(lowered),
            }
        }
        Ok((Vec::new(), vec![access]))
    }

    /// Where the indices point, relative to the current point.
    fn point(&mut self, indexed: &Indexed<'a>, field: FieldId, span: Span) -> Result<Shift> {
        let (name, axes) = (indexed.name(), self.stencil.fields[field].axes);
        let offsets = match indexed.point {
            Point::Here | Point::Table => return Ok(Shift::NONE),
            Point::Offsets(offsets) => offsets,
            Point::At(call) => {
                let expected = 1 + usize::from(indexed.data.is_some());
                let Some(level) =
                    call.arguments.find_keyword("K").filter(|_| call.arguments.len() == expected)
                else {
                    return refuse(span, "write `.at(K=level)` or `.at(K=level, ddim=[index])`");
                };
                if !axes.has(K) {
                    return refuse(span, format!("`{name}` has no K axis"));
                }
                let level = Level::Absolute(self.integer(&level.value, "a level")?.into());
                return Ok(Shift { level, ..Shift::NONE });
            }
        };

        let named: Option<Vec<_>> =
            offsets.iter().map(|offset| self.leading_axis(offset)).collect();
        let along = named.clone().unwrap_or_else(|| axes.iter().collect());
        if along.len() != offsets.len() || axes == Axes::NONE {
            let zeros = vec!["0"; axes.count()].join(", ");
            let remedy = match self.stencil.fields[field].data_shape.len() {
                0 => format!("write one offset for each axis, as in `{name}[{zeros}]`"),
                _ if axes == Axes::NONE => format!("index a table with `{name}.A[...]`"),
                _ => format!("data indices follow the offsets, as in `{name}[{zeros}][0]`"),
            };
            let message = format!("`{name}` takes {} offsets, not {}", axes.count(), offsets.len());
            return refuse_with(span, message, remedy);
        }
        if !along.is_sorted_by(|a, b| a < b) {
            return refuse(span, "named axes go in the order I, J, K, each at most once");
        }

        let mut shift = Shift::NONE;
        for (axis, offset) in along.into_iter().zip(offsets) {
            let span = self.span(offset);
            if !axes.has(axis) {
                return refuse(span, format!("`{name}` has no {} axis", AXIS_NAMES[axis]));
            }
            let by = if named.is_some() {
                self.named_offset(offset)?
            } else {
                self.integer(offset, "an offset")?
            };
            // As in GT4Py, a K offset that a function is given counts as variable.
            match by
                .constant()
                .filter(|_| axis != K || !self.mentions_local(offset))
                .map(Scalar::integer)
            {
                Some(by) if by.unsigned_abs() > limits::OFFSET as u64 => {
                    return refuse(span, format!("an offset is at most {}", limits::OFFSET));
                }
                Some(by) if axis == K => shift.level = Level::Offset(by as i32),
                Some(by) => shift.offset[axis] = by as i32,
                None if axis == K => shift.level = Level::Relative(by.into()),
                None => {
                    return refuse_with(
                        span,
                        "an offset along I or J must be a constant",
                        "only the K offset can vary",
                    );
                }
            }
        }
        Ok(shift)
    }

    /// The `I` of `I + 1 - N`.
    fn leading_axis(&self, mut offset: &'a ast::Expr) -> Option<usize> {
        while let ast::Expr::BinOp(sum) = offset {
            offset = Some(&*sum.left)
                .filter(|_| matches!(sum.op, ast::Operator::Add | ast::Operator::Sub))?;
        }
        let name = offset.as_name_expr().filter(|name| !self.frame().is_local(&name.id))?;
        AXIS_NAMES.iter().position(|axis| name.id == *axis)
    }

    /// The `1 - N` of `I + 1 - N`.
    fn named_offset(&mut self, offset: &'a ast::Expr) -> Result<Expr> {
        let span = self.span(offset);
        let ast::Expr::BinOp(sum) = offset else { return Ok(Expr::literal(0, span)) };
        let (left, right) = (self.named_offset(&sum.left)?, self.integer(&sum.right, "an offset")?);
        self.apply(
            if sum.op == ast::Operator::Add { Op::Add } else { Op::Sub },
            vec![left, right],
            span,
        )
    }
}
