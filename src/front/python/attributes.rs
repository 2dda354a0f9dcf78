//! Reading and writing attributes.

use std::rc::Rc;

use super::classes::is_hook;
use super::equality::Key;
use super::failure::{Cause, Failure, define_hint};
use super::function::Binding;
use super::heap::Nature;
use super::interpreter::Python;
use super::library;
use super::place::ScopeId;
use super::syntax::is_special;
use super::timeline::Moment;
use super::value::{ClassId, Kind, Object, Type, Unknown, Value};
use crate::ir::{Span, did_you_mean};

/// Longer names of things in libraries are not kept.
const LONGEST_PATH: usize = 200;

impl<'a> Python<'a> {
    /// `owner.name`
    pub(super) fn attribute(&mut self, owner: &Value<'a>, name: &str, span: Span) -> Value<'a> {
        let found = match (owner, name) {
            (Value::Object(object), _) => self.object_attribute(*object, name, span),
            (Value::Library(path), _) if path.len() < LONGEST_PATH => {
                Some(self.library_attribute(path, name, span))
            }
            (Value::Member(member), "value") => Some(member.value.clone()),
            (Value::Member(member), "name") => member.name.clone().map(Value::Str),
            (Value::Type(Type::Descriptor(dtype)), "type") => {
                Some(Value::Type(Type::NumPy(*dtype)))
            }
            (Value::Def(_), "__func__") => Some(owner.clone()),
            (Value::Field(field), "dtype") => {
                field.element.as_ref().ok().map(|it| Value::Type(Type::Descriptor(it.dtype())))
            }
            (Value::Unknown(unknown), _) => {
                let origin = unknown.origin.as_ref().filter(|origin| origin.len() < LONGEST_PATH);
                origin.map(|origin| {
                    self.doubt(span);
                    Unknown {
                        origin: Some(format!("{origin}.{name}").into()),
                        ..(**unknown).clone()
                    }
                    .into()
                })
            }
            _ => None,
        };
        found.unwrap_or_else(|| {
            self.heap.thaws |= matches!(name, "__dict__" | "__setattr__");
            let mut reach = Vec::from_iter(owner.reach());
            // These lead from a function or a frame to variables.
            if matches!(name, "__globals__" | "__closure__" | "__defaults__" | "__kwdefaults__") {
                reach.extend(self.any_module());
            }
            self.unknown_reaching(span, std::slice::from_ref(owner), reach)
        })
    }

    /// What the program has assigned to `path.name`.
    pub(super) fn patched(&mut self, path: &str, name: &str, span: Span) -> Option<Value<'a>> {
        self.heap.keys(self.patches.node).next()?;
        let entry = self.read(self.patches, &Key::text(&format!("{path}.{name}")))?;
        Some(self.present(entry, span))
    }

    fn library_attribute(&mut self, path: &str, name: &str, span: Span) -> Value<'a> {
        self.risks += usize::from(library::is_dated(path, name));
        self.patched(path, name, span).or_else(|| library::constant(path, name)).unwrap_or_else(
            || {
                // The library may not have it.
                self.risks += 1;
                library::attribute(path, name)
            },
        )
    }

    fn object_attribute(&mut self, object: Object, name: &str, span: Span) -> Option<Value<'a>> {
        match object.kind {
            Kind::Module(_) | Kind::Instance(_) if name == "__dict__" => {
                self.heap.thaws |= self.heap.nature(object.node) == Nature::Frozen;
                Some(Value::Object(Object { kind: Kind::Dict, ..object }))
            }
            Kind::Module(scope) => self.module_attribute(scope, object.seen, name, span),
            Kind::Class(class) => match self.class_attribute(class, object.seen, name, span) {
                Some(found) if self.binding(&found) == Some(Binding::Class) => None,
                None if is_special(name) => None,
                found => Some(found.unwrap_or_else(|| {
                    let owner = format!("the class `{}`", self.classes[class].name);
                    self.no_attribute(&owner, object, name, span)
                })),
            },
            Kind::Instance(class) => self.instance_attribute(object, class, name, span),
            Kind::Dict | Kind::List | Kind::Set | Kind::Lambda => None,
        }
    }

    fn module_attribute(
        &mut self,
        scope: ScopeId,
        seen: Option<Moment>,
        name: &str,
        span: Span,
    ) -> Option<Value<'a>> {
        if let Some(found) = self.variable(scope, seen, name, span) {
            return Some(found);
        }
        if let Some(found) = self.submodule(scope, name, span) {
            return Some(found.unwrap_or_else(|failure| self.fail(span, failure)));
        }
        let module = self.module(scope).filter(|_| !is_special(name))?;
        let owner = match module.has_run {
            true => format!("the module `{}`", module.name),
            false => format!("in this cycle of imports, the module `{}` so far", module.name),
        };
        Some(self.no_attribute(&owner, self.scopes[scope].variables, name, span))
    }

    fn no_attribute(&mut self, owner: &str, object: Object, name: &str, span: Span) -> Value<'a> {
        // The search is slow, and most such failures are never shown.
        const MOST_CANDIDATES: usize = 500;
        let similar = did_you_mean(name, self.heap.names(object.node).take(MOST_CANDIDATES));
        let failure = Failure::new(Cause::Unbound, span, format!("{owner} has no `{name}`"));
        let failure = failure.notes(similar).notes([define_hint(name)]);
        self.fail(span, failure)
    }

    /// What the class or one of its bases binds `name` to.
    pub(super) fn class_attribute(
        &mut self,
        class: ClassId,
        seen: Option<Moment>,
        name: &str,
        span: Span,
    ) -> Option<Value<'a>> {
        if let Some(member) =
            self.classes[class].members.as_ref().and_then(|it| it.by_name.get(name))
        {
            return Some(member.clone());
        }
        let mut unknowns = Vec::new();
        for ancestor in Rc::clone(&self.classes[class].lineage).iter() {
            self.steps += 1;
            match self.variable(self.classes[*ancestor].scope, seen, name, span) {
                Some(found) if found.as_unknown().is_none() && unknowns.is_empty() => {
                    return Some(found);
                }
                found => unknowns.extend(found),
            }
        }
        (!unknowns.is_empty()).then(|| self.unknown(span, &unknowns))
    }

    fn instance_attribute(
        &mut self,
        object: Object,
        class: Option<ClassId>,
        name: &str,
        span: Span,
    ) -> Option<Value<'a>> {
        let own = self.read(object, &Key::text(name));
        if let Some(entry) = own.as_ref().filter(|entry| entry.is_certain) {
            return Some(entry.value.clone());
        }
        let inherited =
            class.and_then(|class| self.class_attribute(class, object.seen, name, span));
        match (own, inherited) {
            (Some(own), inherited) => {
                let bound =
                    inherited.as_ref().and_then(Value::reach).map(|_| Value::Object(object));
                Some(self.unknown(span, &Vec::from_iter([own.value].into_iter().chain(bound))))
            }
            (None, Some(found)) => match (self.binding(&found), found) {
                (Some(Binding::Static), found) => Some(found),
                // A decorator may have made a property of it.
                (Some(_), Value::Def(def)) if self.functions[&def.node].wrapper.is_some() => {
                    Some(self.surrender(span, &[Value::Object(object)]))
                }
                (Some(_), _) => None,
                (None, found @ Value::Unknown(_)) => {
                    Some(self.unknown(span, &[found, Value::Object(object)]))
                }
                (None, found) => Some(found),
            },
            (None, None) if is_special(name) || class.is_some() => None,
            (None, None) => Some(self.no_attribute("this object", object, name, span)),
        }
    }

    /// `owner.name = value`, or `del owner.name` without a value.
    pub(super) fn set_attribute(
        &mut self,
        owner: &Value<'a>,
        name: &str,
        value: Option<Value<'a>>,
        span: Span,
    ) {
        let object = match owner {
            Value::Library(path) => {
                let value = value.unwrap_or_else(|| self.unknown(span, &[]));
                value.reach().into_iter().for_each(|held| self.heap.escape(held));
                return self.put_named(self.patches, &format!("{path}.{name}"), value, span);
            }
            // This raises an error.
            Value::Object(object) if self.heap.nature(object.node) == Nature::Frozen => {
                return self.doubt(span);
            }
            Value::Object(object) if self.is_plain_attribute(*object, name, span) => *object,
            _ => {
                self.disturb(owner, name);
                return drop(
                    self.surrender(span, &Vec::from_iter([owner.clone()].into_iter().chain(value))),
                );
            }
        };
        match value {
            Some(value) => self.put_named(object, name, value, span),
            None if self.remove(object, Key::text(name), span).is_some_and(|it| it.is_certain) => {}
            None => self.doubt(span),
        }
    }

    /// Notes that a class has been given new ways to make or read its instances.
    fn disturb(&mut self, owner: &Value<'a>, name: &str) {
        if let (Value::Object(Object { kind: Kind::Class(class), .. }), true) =
            (owner, is_special(name))
        {
            self.classes[*class].is_opaque = true;
            self.heap.escape(self.classes[*class].instances);
        }
    }

    /// Whether assigning the attribute does nothing but store it.
    fn is_plain_attribute(&mut self, object: Object, name: &str, span: Span) -> bool {
        match object.kind {
            Kind::Module(_) => !is_hook(name),
            Kind::Class(class) => self.classes[class].members.is_none() && !is_special(name),
            Kind::Instance(class) if !is_special(name) => {
                let risks = self.risks;
                let inherited =
                    class.and_then(|class| self.class_attribute(class, None, name, span));
                self.risks = risks;
                // A function, or an unknown value that holds one, may be a property.
                inherited.is_none_or(|it| {
                    !matches!(it, Value::Def(_) | Value::Unknown(_)) || it.reach().is_none()
                })
            }
            _ => false,
        }
    }
}
