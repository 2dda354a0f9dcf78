//! Lets a function read its own values at neighbours where the caller's mask is false.

use rustc_hash::FxHashSet;

use super::lowering::Lowering;
use super::tensor::Results;
use crate::ir::{Access, DType, Expr, Field, FieldId, Node, Provenance, Span, Stmt, StmtKind};

impl Lowering<'_, '_> {
    /// Frees from the caller's masks the statements of a call whose results it reads at other
    /// points. The fields from `first_local` on are the call's own.
    pub(super) fn unmask_neighbours(
        &mut self,
        statements: &mut Vec<Stmt>,
        results: &Results,
        first_local: FieldId,
        span: Span,
    ) {
        let is_local = |access: &&Access| access.field >= first_local;
        let mut wanted = FxHashSet::default();
        let mut note = |read: Option<&Access>| {
            let elsewhere = read.filter(is_local).filter(|read| !read.is_here());
            wanted.extend(elsewhere.map(|read| read.field));
        };
        for item in results.values.iter().flat_map(|result| &result.items) {
            item.walk(&mut |expr| note(expr.as_read()));
        }
        for stmt in statements.iter() {
            stmt.walk(&mut |node| note(node.as_read()));
        }

        let mut called = None;
        for stmt in statements.iter_mut().rev() {
            let (mut needed, mut updates_caller) = (false, false);
            stmt.walk(&mut |node| {
                if let Node::Write(target) = node {
                    needed |= wanted.contains(&target.field);
                    updates_caller |= target.field < first_local;
                }
            });
            if !needed {
                continue;
            }
            stmt.walk(&mut |node| wanted.extend(node.as_read().filter(is_local).map(|x| x.field)));
            stmt.walk(&mut |node| match node {
                Node::Write(target) if is_local(&target) => {
                    let provenance = &mut self.stencil.fields[target.field].provenance;
                    *provenance = Provenance::Speculation.max(*provenance);
                }
                _ => {}
            });
            if updates_caller {
                let add = || self.add_field(Field::internal("called", DType::Bool, span));
                mask_updates(stmt, *called.get_or_insert_with(add), first_local);
            }
            if !matches!(stmt.kind, StmtKind::Unmasked(_)) {
                stmt.kind = StmtKind::Unmasked(vec![stmt.clone()]);
            }
        }
        if let Some(called) = called {
            let set = |value: bool| Stmt {
                kind: StmtKind::Assign(Access::here(called, span), Expr::literal(value, span)),
                span,
            };
            let clear = Stmt { kind: StmtKind::Unmasked(vec![set(false)]), span };
            statements.splice(0..0, [clear, set(true)]);
        }
    }
}

/// Keeps the writes to the caller's fields to the points where the mask `called` is true.
fn mask_updates(stmt: &mut Stmt, called: FieldId, first_local: FieldId) {
    match &stmt.kind {
        StmtKind::Assign(target, _) if target.field < first_local => {
            let condition = Expr::read(Access::here(called, stmt.span), DType::Bool);
            let (then, otherwise) = (vec![stmt.clone()], Vec::new());
            stmt.kind = StmtKind::If { condition, then, otherwise };
        }
        _ => stmt.inner_mut().for_each(|inner| mask_updates(inner, called, first_local)),
    }
}
