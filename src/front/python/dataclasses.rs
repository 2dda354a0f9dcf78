//! Dataclasses and named tuples, whose constructors only store their arguments.

use std::rc::Rc;

use ruff_python_ast::{Expr, Stmt};

use super::calls::Arguments;
use super::classes::ClassId;
use super::eval::Context;
use super::functions::Binding;
use super::library::lists;
use super::value::{Kind, Object};
use super::{Python, Value, dotted_name};
use crate::ir::Span;

const DATACLASS: &str = "dataclasses.dataclass";
/// What `dataclass(frozen=True)` returns.
const FROZEN_DATACLASS: &str = "dataclasses.dataclass(frozen=True)";

#[derive(Clone, Default)]
pub(super) struct Fields<'a> {
    /// In the order of the constructor's parameters, each with its default.
    named: Vec<(&'a str, Option<Value<'a>>)>,
    /// Whether some option may have changed that order.
    is_reordered: bool,
    pub is_frozen: bool,
}

impl<'a> Fields<'a> {
    /// The attributes of a new instance.
    pub fn bind(&self, arguments: &Arguments<'a>) -> Option<Vec<(&'a str, Value<'a>)>> {
        if arguments.is_open() || self.is_reordered && !arguments.positional.is_empty() {
            return None;
        }
        let (mut positional, mut keywords) =
            (arguments.positional.iter().cloned(), arguments.keywords.clone());
        let attributes = self.named.iter().map(|(name, default)| {
            Some((
                *name,
                positional.next().or_else(|| keywords.take(name)).or_else(|| default.clone())?,
            ))
        });
        let attributes = attributes.collect::<Option<_>>()?;
        (positional.len() == 0 && keywords.entries.is_empty()).then_some(attributes)
    }
}

impl<'a> Python<'a> {
    pub(super) fn call_dataclasses(
        &mut self,
        cx: Context<'_, 'a>,
        path: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        let keywords = &arguments.keywords;
        let has_only =
            |names| !arguments.is_open() && keywords.entries.iter().all(|it| lists(names, &it.0));
        if path == "dataclasses.field" {
            let is_plain =
                self.is_class(cx.scope) && has_only("default repr compare hash metadata kw_only");
            return keywords.get("default").filter(|_| is_plain).cloned();
        }
        if ![DATACLASS, FROZEN_DATACLASS].contains(&path)
            || !has_only("frozen eq order repr unsafe_hash kw_only slots")
        {
            return None;
        }
        let is_frozen =
            keywords.get("frozen").map_or(Some(path == FROZEN_DATACLASS), Value::truth)?;
        match arguments.positional.as_slice() {
            [] => Some(Value::Library(if is_frozen { FROZEN_DATACLASS } else { DATACLASS }.into())),
            [value @ Value::Object(Object { kind: Kind::Class(class), .. })] => {
                self.collect_fields(*class, is_frozen, span);
                Some(value.clone())
            }
            _ => None,
        }
    }

    pub(super) fn collect_fields(&mut self, class: ClassId, is_frozen: bool, span: Span) {
        let lineage = self.classes[class].lineage.clone();
        let mut inherited =
            lineage[1..].iter().filter_map(|&base| self.classes[base].fields.as_deref());
        let mut fields = Fields { is_frozen, ..inherited.next().cloned().unwrap_or_default() };
        let mut is_opaque = self.classes[class].ast.bases().len() > 1 && inherited.next().is_some();
        let inherited = fields.named.len();
        for stmt in &self.classes[class].ast.body {
            let field = match stmt {
                Stmt::AnnAssign(field) => field,
                Stmt::Assign(_)
                | Stmt::Expr(_)
                | Stmt::Pass(_)
                | Stmt::FunctionDef(_)
                | Stmt::ClassDef(_) => continue,
                _ => return self.classes[class].is_opaque = true,
            };
            let Expr::Name(name) = &*field.target else { continue };
            let marker = dotted_name(
                field.annotation.as_subscript_expr().map_or(&field.annotation, |it| &it.value),
            );
            match marker.as_deref().and_then(|marker| marker.rsplit('.').next()) {
                Some("ClassVar") => continue,
                Some("InitVar" | "KW_ONLY") => is_opaque = true,
                _ => {}
            }
            fields.is_reordered |= field.annotation.is_string_literal_expr()
                || field
                    .value
                    .as_deref()
                    .and_then(Expr::as_call_expr)
                    .is_some_and(|it| !it.arguments.keywords.is_empty());
            let default = self.class_attribute(class, None, &name.id, span);
            is_opaque |=
                default.as_ref().is_some_and(|it| self.binding(it) == Some(Binding::Property));
            self.steps += inherited;
            match fields.named[..inherited].iter_mut().find(|it| it.0 == name.id.as_str()) {
                Some(repeated) => repeated.1 = default,
                None => fields.named.push((&name.id, default)),
            }
        }
        self.classes[class].is_opaque |= is_opaque;
        self.classes[class].fields = Some(Rc::new(fields));
    }
}
