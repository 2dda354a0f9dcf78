//! Offsets, absolute levels and data indices, on either side of an assignment.

use ruff_python_ast as ast;

use super::frame::{Binding, Source};
use super::halt::{Halt, Result, counted, refuse, refuse_with};
use super::lowering::Lowering;
use super::shift::Shift;
use super::tensor::Tensor;
use crate::front::limits;
use crate::front::python::{Value, dotted_name};
use crate::ir::{
    AXIS_NAMES, Access, Axes, Diagnostic, Expr, Field, FieldId, I, J, K, Level, Op, Order, Scalar,
    Span,
};

/// The items of a tuple, or the expression alone.
pub(super) fn indices(expr: &ast::Expr) -> &[ast::Expr] {
    match expr {
        ast::Expr::Tuple(ast::ExprTuple { elts, .. })
        | ast::Expr::List(ast::ExprList { elts, .. }) => elts,
        _ => std::slice::from_ref(expr),
    }
}

/// The data shape of what is accessed, and the access to each of its components.
pub(super) type Components = (Vec<usize>, Vec<Access>);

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

    /// Whether it is written without offsets, or with zeros.
    fn is_here(&self) -> bool {
        let is_zero = |offset: &ast::Expr| {
            let number = offset.as_number_literal_expr();
            number.is_some_and(|number| number.value == ast::Number::Int(ast::Int::ZERO))
        };
        match self.point {
            Point::Here => true,
            Point::Offsets(offsets) => offsets.iter().all(is_zero),
            Point::Table | Point::At(_) => false,
        }
    }
}

/// The `a` of `a + b - c`.
fn leading_term(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::BinOp(sum) = expr
        && matches!(sum.op, ast::Operator::Add | ast::Operator::Sub)
    {
        expr = &sum.left;
    }
    expr
}

fn too_far<T>(span: Span) -> Result<T> {
    refuse(span, format!("an offset is at most {}", limits::OFFSET))
}

/// Why the field `name` cannot be written at `shift`, and the remedy.
fn unwritable(
    name: &str,
    axes: Axes,
    shift: &Shift,
    order: Order,
) -> Option<(String, &'static str)> {
    let parallel = order == Order::Parallel;
    let shared = "many points would write one element; only IJK and IJ fields can be written";
    Some(if axes == Axes::NONE {
        (format!("`{name}` is a table, which is read-only"), shared)
    } else if !axes.has(I) || !axes.has(J) {
        (format!("`{name}` is a field along {axes}, which is read-only"), shared)
    } else if parallel && !axes.has(K) {
        (
            format!("the IJ field `{name}` cannot be written in a PARALLEL computation"),
            "all levels would write one element at once; use FORWARD or BACKWARD",
        )
    } else if shift.offset != [0, 0] {
        (
            format!("`{name}` is written at a horizontal offset"),
            "a point writes only its own column; offset the reads the other way instead",
        )
    } else if parallel && shift.level.as_offset() != Some(0) {
        (
            format!("`{name}` is written at a K offset in a PARALLEL computation"),
            "use FORWARD or BACKWARD, or offset the reads the other way",
        )
    } else {
        return None;
    })
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn binding(&self, name: &'a ast::ExprName) -> Result<Binding> {
        let (span, name) = (self.span(name), name.id.as_str());
        match self.frame().names.get(name) {
            Some(Binding::Failed) => Err(Halt::Reported),
            Some(Binding::Absent(cause)) => {
                let error = Diagnostic::error(span, format!("`{name}` is used, but it is None"));
                Err(error.label(*cause, format!("the call leaves out `{name}`")).into())
            }
            Some(Binding::Unassigned(passed)) => {
                let temporary = self.python.sources.excerpt(*passed);
                let message =
                    format!("the temporary `{temporary}` is read before its first assignment");
                Err(Diagnostic::error(*passed, message).label(span, "read here").into())
            }
            Some(binding) => Ok(binding.clone()),
            None if let Some(&declared) = self.frame().counters.get(name) => {
                let error =
                    Diagnostic::error(span, format!("`{name}` has no value outside its loop"));
                let remedy = "assign it to a temporary inside the loop";
                Err(error.label(declared, "it counts this loop").note(remedy).into())
            }
            None => refuse_with(
                span,
                format!("the temporary `{name}` is read before its first assignment"),
                "assign it further up; the first assignment in the text declares a temporary",
            ),
        }
    }

    /// Reads a local name.
    pub(super) fn read(&mut self, indexed: &Indexed<'a>, span: Span) -> Result<Tensor> {
        // GT4Py reads the level instead.
        self.departs_if(indexed.name() == "K" && matches!(indexed.point, Point::Here));
        let source = match self.binding(indexed.name)? {
            Binding::Field(source) => source,
            // A function may offset whatever it is given.
            Binding::Uniform(value) | Binding::Counter(value)
                if indexed.data.is_none()
                    && (indexed.is_here() || self.frame().caller.is_some()) =>
            {
                self.count(value.size(), span)?;
                return Ok(Expr { span, ..value }.into());
            }
            _ => {
                let name = indexed.name();
                return refuse(span, format!("`{name}` is a scalar, so it cannot be indexed"));
            }
        };
        let own = self.point(indexed, &source, span)?;
        let shift = source.shift.then(&self.context.shift, span).then(&own, span);
        if shift.offset.iter().chain(&shift.level.as_offset()).any(|by| by.abs() > limits::OFFSET) {
            return too_far(span);
        }
        let (field, shift) = self.source_at(&source, shift, span)?;
        let components = self.components(indexed, field, shift, true, span)?;
        self.read_all(components)
    }

    pub(super) fn read_all(&mut self, (shape, accesses): Components) -> Result<Tensor> {
        let items = accesses.into_iter().map(|access| {
            let dtype = self.stencil.fields[access.field].dtype;
            self.bounded(Expr::read(access, dtype))
        });
        Ok(Tensor { shape, items: items.collect::<Result<_>>()? })
    }

    pub(super) fn target(&mut self, target: &'a ast::Expr) -> Result<Components> {
        let span = self.span(target);
        let Some(indexed) = Indexed::parse(target) else {
            return refuse(span, "only a field or a temporary can be assigned");
        };
        let name = indexed.name();
        let read_only = |what| {
            let remedy = "assign the new value to a temporary with another name";
            refuse_with(span, format!("`{name}` is {what}, which is read-only"), remedy)
        };
        let source = match self.binding(indexed.name)? {
            Binding::Field(source) => source,
            Binding::Counter(_) => return read_only("the counter of a loop"),
            _ => return read_only("a scalar parameter"),
        };
        let shift = self.point(&indexed, &source, span)?;
        let axes = self.stencil.fields[source.field].axes;
        if let Some((message, remedy)) = unwritable(name, axes, &shift, self.context.order) {
            return refuse_with(span, message, remedy);
        }
        if matches!(indexed.point, Point::Table | Point::At(_)) {
            let remedy = format!("write `{name}[0, 0, 0][n] = ...`");
            return refuse_with(span, "`.A` and `.at` are for reads only", remedy);
        }
        self.note_update(name, &source, span)?;
        self.components(&indexed, source.field, shift, false, span)
    }

    fn components(
        &mut self,
        indexed: &Indexed<'a>,
        field: FieldId,
        shift: Shift,
        is_read: bool,
        span: Span,
    ) -> Result<Components> {
        let Field { axes, data_shape, .. } = self.stencil.fields[field].clone();
        let offset = [I, J].map(|axis| if axes.has(axis) { shift.offset[axis] } else { 0 });
        let level = if axes.has(K) { shift.level } else { Level::Offset(0) };
        // GT4Py drops the offsets beside a variable level.
        self.departs_if(offset != [0, 0] && level.index().is_some());
        let matters_on = self.context.levels;
        let mut access = Access { offset, level, matters_on, ..Access::here(field, span) };
        let Some(data) = indexed.data else {
            let count: usize = data_shape.iter().product();
            let each: usize = access.indices().map(Expr::size).sum();
            self.count(count.saturating_mul(1 + each + data_shape.len()), span)?;
            let accesses = (0..count).map(|flat| access.component(&data_shape, flat)).collect();
            return Ok((data_shape, accesses));
        };
        let name = indexed.name();
        if data.len() != data_shape.len() {
            let (rank, given) = (counted(data_shape.len(), "data dimension"), data.len());
            return refuse(span, format!("`{name}` has {rank}, but this index has {given}"));
        }
        for (index, size) in data.iter().zip(data_shape) {
            access.data.push(self.data_index(name, index, size, is_read)?);
        }
        Ok((Vec::new(), vec![access]))
    }

    fn data_index(
        &mut self,
        name: &str,
        index: &'a ast::Expr,
        size: usize,
        is_read: bool,
    ) -> Result<Expr> {
        // At a fixed level `K` is a constant, and so is the counter of an unrolled loop. An index
        // that is made of them is still a variable one.
        let is_counted = self.context.copies.is_some() && self.mentions_local(index);
        let index = self.integer(index, "a data index")?;
        let span = index.span;
        let clamps =
            is_read && (is_counted || matches!(self.total_shift(span).level, Level::Absolute(_)));
        let clamped = |at: i64| if clamps { at.clamp(0, size as i64 - 1) } else { at };
        match index.constant().map(Scalar::integer).map(clamped) {
            None => Ok(index),
            Some(at) if (0..size as i64).contains(&at) => Ok(Expr::literal(at as i32, span)),
            Some(_) if is_counted => {
                let (dtype, held) = (index.dtype, self.hold_all("index", index.into(), span));
                Ok(Expr::read(Access::here(held, span), dtype))
            }
            Some(at) => refuse_with(
                span,
                format!("`{name}` has no component {at} along a data dimension of size {size}"),
                format!("the indices are 0 to {}", size - 1),
            ),
        }
    }

    /// Where the indices point, relative to the current point.
    fn point(&mut self, indexed: &Indexed<'a>, source: &Source, span: Span) -> Result<Shift> {
        let (name, axes) = (indexed.name(), self.stencil.fields[source.field].axes);
        let call = match indexed.point {
            Point::Here | Point::Table => return Ok(Shift::NONE),
            Point::Offsets(offsets) => return self.offsets(name, source, offsets, span),
            Point::At(call) => call,
        };
        let only_known = call.arguments.len() == 1 + usize::from(indexed.data.is_some());
        let Some(level) = call.arguments.find_keyword("K").filter(|_| only_known) else {
            return refuse(span, "write `.at(K=level)` or `.at(K=level, ddim=[index])`");
        };
        if !axes.has(K) {
            return refuse(span, format!("`{name}` has no K axis"));
        }
        let level = Level::Absolute(self.integer(&level.value, "a level")?.into());
        Ok(Shift { level, ..Shift::NONE })
    }

    fn offsets(
        &mut self,
        name: &str,
        source: &Source,
        offsets: &'a [ast::Expr],
        span: Span,
    ) -> Result<Shift> {
        let mut named: Vec<_> = offsets.iter().map(|offset| self.leading_axis(offset)).collect();
        // An integer that is named like an axis can itself be the K offset.
        if let ([before @ .., last], Some(level)) = (&mut *named, offsets.last())
            && offsets.len() == self.stencil.fields[source.field].axes.count()
            && before.iter().all(Option::is_none)
            && self.is_local_integer(leading_term(level))
        {
            *last = None;
        }
        let is_named = named.iter().any(|&axis| matches!(axis, Some(I | J)))
            || named.iter().all(Option::is_some) && !named.is_empty();
        let along = match is_named {
            true => named.into_iter().collect::<Option<Vec<_>>>(),
            false => Some(self.numbered_axes(name, source, offsets, span)?.iter().collect()),
        };
        let Some(along) = along else {
            let forms = format!("write `{name}[I + 1]` or `{name}[1, 0, 0]`");
            return refuse_with(span, "either every offset names its axis, or none does", forms);
        };
        if !along.is_sorted_by(|a, b| a < b) {
            return refuse(span, "named axes go in the order I, J, K, each at most once");
        }

        let mut shift = Shift::NONE;
        for (axis, offset) in along.into_iter().zip(offsets) {
            let span = self.span(offset);
            if !self.stencil.fields[source.field].axes.has(axis) {
                return refuse(span, format!("`{name}` has no {} axis", AXIS_NAMES[axis]));
            }
            let by = match is_named {
                true => self.named_offset(offset)?,
                false => self.integer(offset, "an offset")?,
            };
            // As in GT4Py, a K offset that a function is given counts as variable.
            let constant = by.constant().filter(|_| axis != K || !self.mentions_local(offset));
            // And there, so does one that has to be worked out.
            let unsigned = offset.as_unary_op_expr().map_or(offset, |signed| &signed.operand);
            let is_plain = unsigned.is_literal_expr() || dotted_name(unsigned).is_some();
            self.departs_if(axis == K && constant.is_some() && !is_named && !is_plain);
            match constant.map(Scalar::integer) {
                Some(by) if by.unsigned_abs() > limits::OFFSET as u64 => return too_far(span),
                Some(by) if axis == K => shift.level = Level::Offset(by as i32),
                Some(by) => shift.offset[axis] = by as i32,
                None if axis == K => shift.level = Level::Relative(by.into()),
                None => {
                    let message = "an offset along I or J must be a constant";
                    let rule = "only the K offset can vary; the counter of a loop is a constant \
                        if its bounds are";
                    return refuse_with(span, message, rule);
                }
            }
        }
        Ok(shift)
    }

    /// The axes that `offsets`, which do not name theirs, belong to.
    fn numbered_axes(
        &self,
        name: &str,
        source: &Source,
        offsets: &[ast::Expr],
        span: Span,
    ) -> Result<Axes> {
        if offsets.iter().any(|x| x.is_ellipsis_literal_expr() || x.is_slice_expr()) {
            let remedy =
                format!("a statement covers every point by itself, so write just `{name}`");
            return refuse_with(span, "a field cannot be sliced", remedy);
        }
        // In `f(surface[1, 0])`, the function may index its parameter like `surface` too.
        let Field { axes, data_shape, .. } = &self.stencil.fields[source.field];
        let of_argument = source.argument.map(|argument| self.elsewhere.arguments[argument].axes);
        let fits = |axes: &Axes| axes.count() == offsets.len() && *axes != Axes::NONE;
        if let Some(axes) = Some(*axes).filter(fits).or(of_argument.filter(fits)) {
            return Ok(axes);
        }
        let zeros = vec!["0"; axes.count()].join(", ");
        let remedy = match data_shape.len() {
            0 => format!("write one offset for each axis, as in `{name}[{zeros}]`"),
            _ if *axes == Axes::NONE => format!("index a table with `{name}.A[...]`"),
            _ => format!("data indices follow the offsets, as in `{name}[{zeros}][0]`"),
        };
        let (wanted, given) = (counted(axes.count(), "offset"), offsets.len());
        refuse_with(span, format!("`{name}` takes {wanted}, not {given}"), remedy)
    }

    /// The `I` of `I + 1 - N`, which may also be a constant or an external that holds an axis.
    fn leading_axis(&mut self, offset: &'a ast::Expr) -> Option<usize> {
        let term = leading_term(offset);
        match dotted_name(term).map(|_| self.axis_constant(term)) {
            Some(Ok(Value::Axis(axis))) => Some(axis),
            _ => None,
        }
    }

    fn is_local_integer(&self, expr: &ast::Expr) -> bool {
        match expr.as_name_expr().and_then(|name| self.frame().names.get(name.id.as_str())) {
            Some(Binding::Field(source)) => self.stencil.fields[source.field].dtype.is_integer(),
            Some(Binding::Uniform(value) | Binding::Counter(value)) => value.dtype.is_integer(),
            _ => false,
        }
    }

    /// The `1 - N` of `I + 1 - N`.
    fn named_offset(&mut self, offset: &'a ast::Expr) -> Result<Expr> {
        let span = self.span(offset);
        let ast::Expr::BinOp(sum) = offset else { return Ok(Expr::literal(0, span)) };
        let operands = vec![self.named_offset(&sum.left)?, self.integer(&sum.right, "an offset")?];
        let op = if sum.op == ast::Operator::Add { Op::Add } else { Op::Sub };
        self.apply(op, operands, span)
    }
}
