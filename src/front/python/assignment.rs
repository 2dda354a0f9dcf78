//! Assignment, in all its forms, and `del`.

use ruff_python_ast::{self as ast, Expr, Operator};

use super::equality::Key;
use super::eval::Context;
use super::failure::Cause;
use super::interpreter::Python;
use super::syntax::dotted_name;
use super::value::{Kind, Value};
use crate::ir::Span;

impl<'a> Python<'a> {
    pub(super) fn assignment(
        &mut self,
        cx: Context<'_, 'a>,
        targets: &'a [Expr],
        source: &'a Expr,
    ) {
        let value = self.evaluate(cx, source);
        for target in targets {
            if let (Expr::Name(name), Expr::Call(_), Value::Stencil(_)) = (target, source, &value) {
                self.scopes[cx.scope].results.push((&name.id, cx.span(name)));
            }
            self.assign(cx, target, value.clone());
        }
    }

    pub(super) fn assign(&mut self, cx: Context<'_, 'a>, target: &'a Expr, value: Value<'a>) {
        let span = cx.span(target);
        match target {
            Expr::Name(name) => self.bind(cx.scope, &name.id, value, span),
            Expr::Attribute(attribute) => match self.stand_in(cx, target) {
                Some(name) => {
                    self.update_module(cx.scope, |module| module.has_stand_ins = true);
                    self.bind(cx.scope, &name, value, span);
                }
                None => {
                    let owner = self.evaluate(cx, &attribute.value);
                    self.set_attribute(&owner, &attribute.attr, Some(value), span);
                }
            },
            Expr::Subscript(subscript) => {
                let owner = self.evaluate(cx, &subscript.value);
                let index = self.evaluate(cx, &subscript.slice);
                self.set_item(&owner, index, value, span);
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                self.unpack(cx, elts, value, span);
            }
            Expr::Starred(starred) => self.assign(cx, &starred.value, value),
            _ => drop(self.surrender(span, &[value])),
        }
    }

    /// The dotted name of `target`, if it starts with a variable that is unbound or takes no
    /// attributes, such as `object`. That is an error in Python, and is how the Python package
    /// passes the attributes of an object.
    fn stand_in(&mut self, cx: Context<'_, 'a>, target: &'a Expr) -> Option<String> {
        let name =
            dotted_name(target).filter(|_| self.module(cx.scope).is_some() && self.guards == 0)?;
        let root = self.load(cx.scope, name.split('.').next()?, cx.span(target));
        let takes_attributes = match root {
            Value::Unknown(unknown) => unknown.failure.cause != Cause::Unbound,
            Value::Library(path) => !path.starts_with("builtins."),
            other => other.reach().is_some() || matches!(other, Value::Stencil(_)),
        };
        (!takes_attributes).then_some(name)
    }

    fn unpack(&mut self, cx: Context<'_, 'a>, targets: &'a [Expr], value: Value<'a>, span: Span) {
        let star = targets.iter().position(Expr::is_starred_expr);
        let parts = self.sequence(&value).and_then(|mut items| {
            if let Some(star) = star {
                let count = (items.len() + 1).checked_sub(targets.len())?;
                let middle = items.drain(star..star + count).collect();
                items.insert(star, self.list(middle, span));
            }
            (items.len() == targets.len()).then_some(items)
        });
        let parts = parts.unwrap_or_else(|| vec![self.derived(span, &[value]); targets.len()]);
        targets.iter().zip(parts).for_each(|(target, part)| self.assign(cx, target, part));
    }

    /// `target += value` and the like.
    pub(super) fn update(&mut self, cx: Context<'_, 'a>, update: &'a ast::StmtAugAssign) {
        let span = cx.span(&*update.target);
        let updated = |python: &mut Self, old| {
            let operand = python.evaluate(cx, &update.value);
            python.in_place(update.op, old, operand, cx.span(update))
        };
        match &*update.target {
            Expr::Attribute(attribute) => {
                let owner = self.evaluate(cx, &attribute.value);
                let old = self.attribute(&owner, &attribute.attr, span);
                let new = updated(self, old);
                self.set_attribute(&owner, &attribute.attr, Some(new), span);
            }
            Expr::Subscript(subscript) => {
                let owner = self.evaluate(cx, &subscript.value);
                let index = self.evaluate(cx, &subscript.slice);
                let old = self.item(&owner, index.clone(), span);
                let new = updated(self, old);
                self.set_item(&owner, index, new, span);
            }
            name => {
                let old = self.evaluate(cx, name);
                let new = updated(self, old);
                self.assign(cx, name, new);
            }
        }
    }

    fn in_place(
        &mut self,
        op: Operator,
        old: Value<'a>,
        operand: Value<'a>,
        span: Span,
    ) -> Value<'a> {
        match (&old, op) {
            (Value::Object(object), _)
                if object.kind.is_container() && operand.as_float().is_none() =>
            {
                match (object.kind, op) {
                    (Kind::List, Operator::Add) | (Kind::Set | Kind::Dict, Operator::BitOr) => {
                        self.extend(*object, &operand, span);
                    }
                    _ => {
                        let added = self.derived(span, std::slice::from_ref(&operand));
                        self.blur(*object, &[added], span);
                    }
                }
                // An unknown operand may take over the operation, and give something else.
                if operand.as_unknown().is_some() && object.kind != Kind::Dict {
                    self.unknown(span, &[operand, old])
                } else {
                    old
                }
            }
            (Value::Object(object), _) if object.kind.is_container() => {
                self.blur(*object, &[], span);
                self.unknown(span, &[old])
            }
            (Value::Object(_) | Value::Unknown(_), _) => {
                let items = self.derived(span, &[operand]);
                self.surrender(span, &[old, items])
            }
            _ => self.binary(op, old, operand, span),
        }
    }

    pub(super) fn delete(&mut self, cx: Context<'_, 'a>, target: &'a Expr) {
        let span = cx.span(target);
        match target {
            Expr::Name(name) => {
                let removed =
                    self.remove(self.owner(cx.scope, &name.id), Key::text(&name.id), span);
                if !removed.is_some_and(|entry| entry.is_certain) {
                    self.doubt(span);
                }
            }
            Expr::Attribute(attribute) => {
                let owner = self.evaluate(cx, &attribute.value);
                self.set_attribute(&owner, &attribute.attr, None, span);
            }
            Expr::Subscript(subscript) => {
                let owner = self.evaluate(cx, &subscript.value);
                let index = self.evaluate(cx, &subscript.slice);
                self.delete_item(&owner, index, span);
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                elts.iter().for_each(|target| self.delete(cx, target));
            }
            _ => self.doubt(span),
        }
    }
}
