//! Assignments, which also declare temporaries.

use ruff_python_ast as ast;
use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{self, Components};
use super::frame::{Binding, InAnnotation};
use super::halt::{Result, counted, refuse, refuse_with};
use super::lowering::Lowering;
use super::names::root_name;
use super::tensor::{Results, Tensor};
use crate::front::settings::Declared;
use crate::ir::{Access, Axes, DType, Expr, ExprKind, Field, FieldId, I, J, Role, Span, StmtKind};

impl<'a> Lowering<'_, 'a> {
    pub(super) fn assignment(&mut self, assign: &'a ast::StmtAssign) -> Result<()> {
        let span = self.span(assign);
        let [target] = assign.targets.as_slice() else {
            let remedy = "write one statement for each target";
            return refuse_with(span, "GTScript has no chained assignment", remedy);
        };
        let targets = access::indices(target);
        let Results { values, only_where } = self.values(&assign.value)?;
        if targets.len() != values.len() {
            let (targets, values) =
                (counted(targets.len(), "target"), counted(values.len(), "value"));
            return refuse(span, format!("this assignment has {targets} but {values}"));
        }
        let mut stores = Vec::new();
        for (target, value) in targets.iter().zip(values) {
            self.declare(target, value.dtype(), Axes::IJK, &value.shape);
            let accesses = self.target(target)?;
            stores.extend(self.pair(accesses, value, span)?);
        }
        match only_where {
            None => self.store(stores, span),
            // As in GT4Py, a point that reaches no `return` assigns nothing.
            Some(condition) => {
                let (then, ()) = self.collect(|this| this.store(stores, span));
                self.emit(StmtKind::If { condition, then, otherwise: Vec::new() }, span);
            }
        }
        Ok(())
    }

    /// `target += value` and the like.
    pub(super) fn update(&mut self, update: &'a ast::StmtAugAssign) -> Result<()> {
        let span = self.span(update);
        let operand = self.expression(&update.value)?;
        let target = self.target(&update.target)?;
        let old = self.read_all(target.clone())?;
        let value = self.binary(update.op, old, operand, span)?;
        let stores = self.pair(target, value, span)?;
        self.store(stores, span);
        Ok(())
    }

    /// `target: annotation = value`. Only the first assignment's annotation counts.
    pub(super) fn annotated(&mut self, declaration: &'a ast::StmtAnnAssign) -> Result<()> {
        let value = declaration.value.as_deref().map(|value| self.expression(value)).transpose()?;
        let is_new = |name: &ast::ExprName| !self.frame().names.contains_key(name.id.as_str());
        if root_name(&declaration.target).is_some_and(is_new) {
            match self.annotation(&declaration.annotation)? {
                Declared::Scalar(dtype) => {
                    let shape = value.as_ref().map(|value| value.shape.as_slice());
                    self.declare(&declaration.target, dtype, Axes::IJK, shape.unwrap_or_default());
                }
                Declared::Field { dtype, axes, data_shape } => {
                    self.declare_field(declaration, dtype, axes, &data_shape)?;
                }
            }
        }
        match value {
            Some(value) => self.assign(&declaration.target, value, self.span(declaration)),
            None => Ok(()),
        }
    }

    pub(super) fn declare_field(
        &mut self,
        declaration: &'a ast::StmtAnnAssign,
        dtype: DType,
        axes: Axes,
        data_shape: &[usize],
    ) -> Result<()> {
        if !axes.has(I) || !axes.has(J) {
            let span = self.span(&*declaration.annotation);
            return refuse(span, "a temporary is an IJK or IJ field");
        }
        self.declare(&declaration.target, dtype, axes, data_shape);
        Ok(())
    }

    pub(super) fn assign(
        &mut self,
        target: &'a ast::Expr,
        value: Tensor,
        span: Span,
    ) -> Result<()> {
        let accesses = self.target(target)?;
        let stores = self.pair(accesses, value, span)?;
        self.store(stores, span);
        Ok(())
    }

    pub(super) fn annotation(&mut self, annotation: &'a ast::Expr) -> Result<Declared> {
        let frame = &self.frames[self.context.frame];
        let names = InAnnotation { frame, in_interval: !self.open.is_empty() };
        Ok(frame.settings.declared(self.python, frame.globals, annotation, &names)?)
    }

    /// Makes a temporary of the name in `target`, unless it has a meaning already.
    pub(super) fn declare(
        &mut self,
        target: &'a ast::Expr,
        dtype: DType,
        axes: Axes,
        data_shape: &[usize],
    ) {
        if let Some(name) = root_name(target)
            && !self.frame().names.contains_key(name.id.as_str())
        {
            let (data_shape, role) = (data_shape.to_vec(), Role::Temporary);
            let plain = Field::internal(&name.id, dtype, self.span(name));
            let id = self.add_field(Field { axes, data_shape, role, ..plain });
            self.frame_mut().names.insert(&name.id, Binding::field(id));
            if self.frame().call.is_some() {
                self.owners.insert(id, (self.context.frame, &name.id));
            }
        }
    }

    /// Matches the components of a target with those of its value; a plain value fills them all.
    fn pair(
        &mut self,
        (shape, targets): Components,
        value: Tensor,
        span: Span,
    ) -> Result<Vec<(Access, Expr)>> {
        if !value.shape.is_empty() && value.shape != shape {
            let found = &value.shape;
            let message = match shape.as_slice() {
                [] => format!("the target is one value, but this has data dimensions {found:?}"),
                _ => {
                    format!("the target has data dimensions {shape:?}, but the value has {found:?}")
                }
            };
            let remedy = "pick a component with a data index, as in `v[0, 0, 0][1]`";
            return refuse_with(span, message, remedy);
        }
        let values = self.broadcast(value, targets.len(), span)?;
        let convert = |(target, value): (Access, Expr)| {
            let dtype = self.stencil.fields[target.field].dtype;
            (target, value.cast(dtype))
        };
        Ok(targets.into_iter().zip(values).map(convert).collect())
    }

    /// Emits the stores of one statement, which reads everything before it stores anything.
    fn store(&mut self, mut stores: Vec<(Access, Expr)>, span: Span) {
        let interfere = self.interfere(&stores);
        self.departs_if(interfere);
        if interfere {
            for (target, value) in &mut stores {
                let name = self.stencil.fields[target.field].name.clone();
                *value = self.hold(&name, value.clone(), span);
                for index in target.indices_mut() {
                    *index = self.hold("index", index.clone(), span);
                }
            }
        }
        for (target, value) in stores {
            self.emit(StmtKind::Assign(target, value), span);
        }
    }

    /// Whether one of `stores` may read what an earlier one writes.
    fn interfere(&self, stores: &[(Access, Expr)]) -> bool {
        // The host may pass one storage for any two arguments of a type.
        let memory = |access: &Access| {
            let field = &self.stencil.fields[access.field];
            ((!field.is_argument()).then_some(access.field), field.storage_type())
        };
        let component = |access: &Access| -> Option<Vec<i64>> {
            access.data.iter().map(|index| Some(index.constant()?.integer())).collect()
        };
        let mut written = FxHashMap::<_, FxHashSet<_>>::default();
        stores.iter().any(|(target, value)| {
            let is_written = |read: &Access| {
                written.get(&memory(read)).is_some_and(|components| {
                    // The scheduler sees whole fields, so it would cut at each read of a neighbour.
                    let read = component(read).filter(|_| read.is_here());
                    read.is_none() || components.contains(&read) || components.contains(&None)
                })
            };
            let is_stale = |expr: &Expr| expr.as_read().is_some_and(is_written);
            let stale = target.indices().chain([value]).any(|expr| expr.any(&is_stale));
            written.entry(memory(target)).or_default().insert(component(target));
            stale
        })
    }

    /// `value` as it is now, whatever later statements change.
    pub(super) fn fixed(&mut self, name: &str, mut value: Tensor, span: Span) -> Tensor {
        for item in value.items.iter_mut().filter(|item| !item.is_uniform()) {
            *item = self.hold(name, item.clone(), span);
        }
        value
    }

    /// Evaluates `value` now, into a fresh temporary, and returns a read of that.
    pub(super) fn hold(&mut self, name: &str, value: Expr, span: Span) -> Expr {
        if matches!(value.kind, ExprKind::Literal(_)) {
            return value;
        }
        let dtype = value.dtype;
        let field = self.hold_all(name, Tensor::from(value), span);
        Expr::read(Access::here(field, span), dtype)
    }

    /// Evaluates every component of `value` now, into a fresh temporary.
    pub(super) fn hold_all(&mut self, name: &str, value: Tensor, span: Span) -> FieldId {
        let data_shape = value.shape.clone();
        let field =
            self.add_field(Field { data_shape, ..Field::internal(name, value.dtype(), span) });
        for (flat, item) in value.items.into_iter().enumerate() {
            let target = Access::here(field, span).component(&value.shape, flat);
            self.emit(StmtKind::Assign(target, item), span);
        }
        field
    }
}
