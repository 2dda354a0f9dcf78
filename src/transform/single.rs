//! Single precision on request.

use crate::ir::{Block, Bound, DType, Expr, ExprKind, Stencil, Stmt, StmtKind};

fn narrow(dtype: &mut DType) -> bool {
    let wide = *dtype == DType::F64;
    if wide {
        *dtype = DType::F32;
    }
    wide
}

/// Turns every `f64` into `f32`, and returns whether there was one.
pub(crate) fn to_single_precision(stencil: &mut Stencil) -> bool {
    let mut changed = false;
    stencil.fields.iter_mut().for_each(|field| changed |= narrow(&mut field.dtype));
    for scalar in &mut stencil.scalars {
        changed |= narrow(&mut scalar.dtype);
        scalar.default = scalar.default.map(|default| default.cast(scalar.dtype));
    }
    for Block { start, end, body, .. } in &mut stencil.blocks {
        for bound in [start, end] {
            if let Bound::RunTime(bound) = bound {
                expression(bound, &mut changed);
            }
        }
        statements(body, &mut changed);
    }
    changed
}

fn statements(body: &mut [Stmt], changed: &mut bool) {
    for stmt in body {
        match &mut stmt.kind {
            StmtKind::Assign(target, value) => {
                target.indices_mut().chain([value]).for_each(|expr| expression(expr, changed))
            }
            StmtKind::If { condition, then: first, otherwise: second }
            | StmtKind::While { condition, head: first, body: second, .. } => {
                expression(condition, changed);
                statements(first, changed);
                statements(second, changed);
            }
            StmtKind::Region(_, body) | StmtKind::Unmasked(body) | StmtKind::Unrolled(body) => {
                statements(body, changed)
            }
        }
    }
}

fn expression(expr: &mut Expr, changed: &mut bool) {
    *changed |= narrow(&mut expr.dtype);
    match &mut expr.kind {
        ExprKind::Literal(value) => *value = value.cast(expr.dtype),
        ExprKind::Read(access) => access.indices_mut().for_each(|index| expression(index, changed)),
        ExprKind::Apply(_, operands) => {
            operands.iter_mut().for_each(|operand| expression(operand, changed))
        }
        ExprKind::Scalar(_) | ExprKind::Level => {}
    }
}
