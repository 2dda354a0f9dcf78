//! The functions of Python and its libraries whose result or effect is modelled.

use ruff_python_ast::CmpOp;

use super::arguments::Arguments;
use super::eval::Context;
use super::heap::Nature;
use super::interpreter::Python;
use super::numeric;
use super::value::{Def, Kind, Object, Value};
use crate::ir::Span;

/// What `enum.auto()` gives until its class is built.
pub(super) const AUTO: &str = "enum.auto()";

impl<'a> Python<'a> {
    /// Changes nothing if it returns `None`.
    pub(super) fn call_library(
        &mut self,
        cx: Context<'_, 'a>,
        path: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        match path {
            "builtins.dict" => {
                return Some(self.container(Kind::Dict, span, |python, new| {
                    python.update_dict(new, arguments, span)
                }));
            }
            "types.SimpleNamespace" => return Some(self.namespace(arguments, span)),
            "functools.partial" => {
                let (callee, rest) = arguments.positional.split_first()?;
                return self.configure(
                    callee,
                    &Arguments { positional: rest.to_vec(), ..arguments.clone() },
                );
            }
            _ if path.starts_with("dataclasses.") => {
                return self.call_dataclasses(cx, path, arguments, span);
            }
            _ => {}
        }
        let Some(positional) = arguments.only_positional() else {
            return match arguments.keywords.entries.as_slice() {
                [(name, Value::Type(dtype))] if &**name == "dtype" && !arguments.is_open() => {
                    numeric::call_with_dtype(path, &arguments.positional, *dtype)
                }
                _ => None,
            };
        };
        match (path, positional) {
            ("gtscript.function" | "framework.function", [Value::Def(def)]) => {
                Some(Value::Def(Def { marked: true, globals_at: self.heap.clock.now(), ..*def }))
            }
            ("typing.cast", [_, value])
            | ("gtscript.enum" | "enum.unique" | "typing.final", [value]) => Some(value.clone()),
            ("enum.auto", []) => Some(Value::Library(AUTO.into())),
            _ => numeric::call(path, positional).or_else(|| {
                let name = path.strip_prefix("builtins.")?;
                self.on_containers(name, positional, span)
                    .or_else(|| self.reflect(cx, name, positional, span))
            }),
        }
    }

    pub(super) fn namespace(&mut self, arguments: &Arguments<'a>, span: Span) -> Value<'a> {
        self.building(|python| {
            let object = python.allocate(Kind::Instance(None), Nature::Data);
            python.update_dict(Object { kind: Kind::Dict, ..object }, arguments, span);
            Value::Object(object)
        })
    }

    fn on_containers(
        &mut self,
        name: &str,
        arguments: &[Value<'a>],
        span: Span,
    ) -> Option<Value<'a>> {
        Some(match (name, arguments) {
            ("list" | "set", [] | [_]) => {
                let kind = if name == "list" { Kind::List } else { Kind::Set };
                self.container(kind, span, |python, new| {
                    arguments.iter().for_each(|it| python.extend(new, it, span))
                })
            }
            ("tuple", [items]) => {
                let items = self.sequence(items)?;
                self.tuple(items, span)
            }
            ("len", [Value::Tuple(tuple)]) => Value::Int(tuple.items.len() as i128),
            ("len", [Value::Str(text)]) => Value::Int(text.chars().count() as i128),
            ("len", [Value::Object(object)]) => Value::Int(self.length(*object)? as i128),
            ("min" | "max", _) => {
                let items = if let [one] = arguments {
                    self.in_any_order(one)?
                } else {
                    arguments.to_vec()
                };
                numeric::extreme(if name == "min" { CmpOp::Lt } else { CmpOp::Gt }, &items)?
            }
            ("sum", [items]) => {
                let is_exact = |items: &Vec<_>| {
                    items.len() <= 2
                        || items.iter().all(|it| matches!(it, Value::Int(_) | Value::Bool(_)))
                };
                numeric::sum(
                    &self.sequence(items).or_else(|| self.members(items).filter(is_exact))?,
                )?
            }
            _ => return None,
        })
    }

    /// The items of `value`, where their order is known or they are Python's own distinct numbers.
    fn in_any_order(&mut self, value: &Value<'a>) -> Option<Vec<Value<'a>>> {
        let is_ordered = |items: &Vec<_>| {
            items.iter().all(|it| matches!(it, Value::Int(_) | Value::Bool(_) | Value::Float(_)))
        };
        self.sequence(value).or_else(|| self.members(value).filter(is_ordered))
    }

    /// The builtins that reach attributes and variables by their names.
    fn reflect(
        &mut self,
        cx: Context<'_, 'a>,
        name: &str,
        arguments: &[Value<'a>],
        span: Span,
    ) -> Option<Value<'a>> {
        let module = self.scopes[self.module_scope(cx.scope)].variables;
        let as_dict = |object| Some(Value::Object(Object { kind: Kind::Dict, ..object }));
        match (name, arguments) {
            ("globals", []) => return as_dict(module),
            ("locals" | "vars", []) if self.module(cx.scope).is_some() => return as_dict(module),
            ("vars", [owner]) => return Some(self.attribute(owner, "__dict__", span)),
            ("getattr", [owner, Value::Str(name)]) => {
                return Some(self.attribute(owner, name, span));
            }
            ("getattr", [owner @ Value::Object(_), Value::Str(name), default]) => {
                // It is not known to be there if reading it may raise.
                self.guards += 1;
                let (risks, found) = (self.risks, self.attribute(owner, name, span));
                self.guards -= 1;
                return Some(if risks == self.risks {
                    found
                } else {
                    self.unknown_reaching(
                        span,
                        &[],
                        [&found, default].into_iter().filter_map(Value::reach),
                    )
                });
            }
            ("setattr", [owner, Value::Str(name), value]) => {
                self.set_attribute(owner, name, Some(value.clone()), span)
            }
            ("delattr", [owner, Value::Str(name)]) => self.set_attribute(owner, name, None, span),
            ("setattr" | "delattr", [Value::Object(owner), rest @ ..])
                if matches!(owner.kind, Kind::Module(_) | Kind::Instance(None)) =>
            {
                self.blur(*owner, rest, span);
            }
            _ => return None,
        }
        Some(Value::None)
    }
}
