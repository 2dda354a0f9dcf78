//! Calls: their arguments, and what is called.

use std::rc::Rc;

use ruff_python_ast::{self as ast, Expr};

use super::arguments::Arguments;
use super::equality::Key;
use super::eval::Context;
use super::failure::Cause;
use super::function::Binding;
use super::interpreter::Python;
use super::numeric;
use super::syntax::dotted_name;
use super::value::{Keywords, Kind, Object, Value};
use crate::ir::Span;

/// What a call calls, found before its arguments are evaluated.
enum Callee<'a> {
    Value(Value<'a>),
    /// A function, and the instance or class that it gets first.
    Bound(Value<'a>, Value<'a>),
    ContainerMethod(Object, &'a str),
    UnknownMethod(Value<'a>, &'a str),
}

impl<'a> Python<'a> {
    /// The result of `call`, and its keywords.
    pub(super) fn call(
        &mut self,
        cx: Context<'_, 'a>,
        call: &'a ast::ExprCall,
        decorates: bool,
    ) -> (Value<'a>, Keywords<'a>) {
        let (span, risks) = (cx.span(call), self.risks);
        let callee = self.callee(cx, &call.func);
        // Either the function is modelled, and so exists, or its call is a risk by itself.
        if matches!(callee, Callee::Value(Value::Library(_))) && dotted_name(&call.func).is_some() {
            self.risks = risks;
        }
        let mut arguments = Arguments { decorates, ..self.arguments(cx, &call.arguments) };
        let result = match callee {
            Callee::Value(callee) => self.apply(cx, &callee, &arguments, span),
            Callee::Bound(function, receiver) => {
                arguments.positional.insert(0, receiver);
                self.apply(cx, &function, &arguments, span)
            }
            Callee::ContainerMethod(object, name) => {
                self.call_method(object, name, &arguments, span)
            }
            Callee::UnknownMethod(owner, name) => {
                self.call_unknown_method(owner, name, &arguments, span)
            }
        };
        // Whatever a function from an unknown module does, it takes Python to do it.
        let blames_module =
            result.as_unknown().is_some_and(|it| it.failure.cause == Cause::NoModule);
        let is_to_blame = blames_module && call.func.is_attribute_expr();
        (
            if is_to_blame { self.unknown_reaching(span, &[], result.reach()) } else { result },
            arguments.keywords,
        )
    }

    fn callee(&mut self, cx: Context<'_, 'a>, function: &'a Expr) -> Callee<'a> {
        let Expr::Attribute(method) = function else {
            return Callee::Value(self.evaluate(cx, function));
        };
        if let Some(given) = self.dotted(cx, function) {
            return Callee::Value(given);
        }
        let (owner, name, span) =
            (self.evaluate(cx, &method.value), method.attr.as_str(), cx.span(function));
        let (object, class) = match &owner {
            Value::Object(object) if object.kind.is_container() => {
                return Callee::ContainerMethod(*object, name);
            }
            Value::Object(
                object @ Object { kind: Kind::Class(class) | Kind::Instance(Some(class)), .. },
            ) => (*object, *class),
            Value::Unknown(unknown) if unknown.origin.is_none() => {
                return Callee::UnknownMethod(owner, name);
            }
            Value::Str(_) | Value::Tuple(_) => return Callee::UnknownMethod(owner, name),
            _ => return Callee::Value(self.attribute(&owner, name, span)),
        };
        let is_instance = object.kind != Kind::Class(class);
        let is_hidden = is_instance && self.read(object, &Key::text(name)).is_some();
        let found = self.class_attribute(class, object.seen, name, span).filter(|_| !is_hidden);
        match found.and_then(|found| Some((self.binding(&found)?, found))) {
            Some((Binding::Instance, function)) if is_instance => Callee::Bound(function, owner),
            Some((Binding::Class, function)) => Callee::Bound(function, self.class_value(class)),
            _ => Callee::Value(self.attribute(&owner, name, span)),
        }
    }

    pub(super) fn arguments(
        &mut self,
        cx: Context<'_, 'a>,
        written: &'a ast::Arguments,
    ) -> Arguments<'a> {
        let mut arguments = match self.spread(cx, &written.args) {
            Ok(positional) => Arguments::of(positional),
            Err(unknown) => Arguments { more_positional: Some(unknown), ..Arguments::default() },
        };
        for keyword in &written.keywords {
            let value = self.evaluate(cx, &keyword.value);
            match &keyword.arg {
                Some(name) => arguments.keywords.entries.push((Rc::from(name.as_str()), value)),
                None => self.spread_keywords(&mut arguments.keywords, value, cx.span(keyword)),
            }
        }
        arguments
    }

    /// Adds the entries of `**source`.
    fn spread_keywords(&mut self, keywords: &mut Keywords<'a>, source: Value<'a>, span: Span) {
        let (mut entries, mut is_complete) = (Vec::new(), false);
        if let Some(dict) = source.as_object(Kind::Dict) {
            (entries, is_complete) = (self.entries(dict), !self.is_open(dict));
        }
        for (key, entry) in entries {
            match key {
                Key::Text(name) if entry.is_certain => keywords.entries.push((name, entry.value)),
                _ => is_complete = false,
            }
        }
        if !is_complete {
            keywords.more =
                Some(self.derived(
                    span,
                    &Vec::from_iter(keywords.more.take().into_iter().chain([source])),
                ));
        }
    }

    /// `callee(*arguments)`
    pub(super) fn apply(
        &mut self,
        cx: Context<'_, 'a>,
        callee: &Value<'a>,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        let modelled = match callee {
            _ if callee.stencil_options().is_some() => self.configure(callee, arguments),
            Value::Def(def) => Some(self.call_function(cx, def.node, arguments, span)),
            Value::Object(Object { kind: Kind::Lambda, node, .. }) => {
                Some(self.call_function(cx, *node, arguments, span))
            }
            Value::Object(Object { kind: Kind::Class(class), .. }) => {
                self.instantiate(cx, *class, arguments, span)
            }
            Value::Type(to) => match arguments.only_positional() {
                Some([value]) => {
                    numeric::convert(*to, &self.pinned(value.clone(), self.heap.clock.now()))
                }
                _ => None,
            },
            Value::Library(path) => self.call_library(cx, path, arguments, span),
            _ => None,
        };
        modelled.unwrap_or_else(|| self.call_unknown(cx, callee, arguments, span))
    }
}
