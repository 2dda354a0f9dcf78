//! Dataclasses and named tuples, whose constructors only store their arguments.

use std::rc::Rc;

use ruff_python_ast::{Expr, Stmt};

use super::arguments::Arguments;
use super::class::Fields;
use super::eval::Context;
use super::function::Binding;
use super::interpreter::Python;
use super::library::lists;
use super::syntax::dotted_name;
use super::value::{ClassId, Kind, Object, Value};
use crate::ir::Span;

const DATACLASS: &str = "dataclasses.dataclass";
/// What `dataclass(frozen=True)` returns.
const FROZEN_DATACLASS: &str = "dataclasses.dataclass(frozen=True)";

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
