//! The methods of lists, dicts and sets.

use super::arguments::Arguments;
use super::containers::{STEPS_PER_COPY, index_key, position};
use super::interpreter::Python;
use super::library::lists;
use super::value::{Kind, Object, Value};
use crate::ir::Span;

/// Methods that leave their container as it is.
const READERS: &str = "get keys values items copy count index union intersection difference
    symmetric_difference issubset issuperset isdisjoint";

pub(super) fn is_reader(method: &str) -> bool {
    lists(READERS, method)
}

impl<'a> Python<'a> {
    pub(super) fn call_method(
        &mut self,
        object: Object,
        name: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        if let Some(result) = self.exact_method(object, name, arguments, span) {
            return result;
        }
        let mut operands = arguments.values();
        if name == "sort" {
            self.call_key(arguments, &[Value::Object(object)], span);
        }
        if !is_reader(name) {
            self.blur(object, &operands, span);
        }
        operands.push(self.derived(span, &[Value::Object(object)]));
        self.unknown(span, &operands)
    }

    /// Changes nothing if it returns `None`.
    fn exact_method(
        &mut self,
        object: Object,
        name: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        if (object.kind, name) == (Kind::Dict, "update") {
            self.update_dict(object, arguments, span);
            return Some(Value::None);
        }
        let whole = Value::Object(object);
        match (object.kind, name, arguments.only_positional()?) {
            (kind, "copy", []) => {
                return Some(
                    self.container(kind, span, |python, new| python.extend(new, &whole, span)),
                );
            }
            (Kind::List, "append", [item]) | (Kind::Set, "add", [item]) => {
                self.add(object, item.clone(), span)
            }
            (Kind::List, "extend", [source]) | (Kind::Set, "update", [source]) => {
                self.extend(object, source, span)
            }
            (_, "clear", []) => {
                self.length(object)?;
                self.entries(object)
                    .into_iter()
                    .for_each(|(key, _)| drop(self.remove(object, key, span)));
            }
            (Kind::List, "pop", []) => return self.pop(object, &Value::Int(-1), span),
            (Kind::List, "pop", [index]) => return self.pop(object, index, span),
            (Kind::Set, "discard", [item]) => {
                let key = self.key(item)?;
                self.remove(object, key, span);
            }
            (Kind::Set, "remove", [item]) if self.contains(&whole, item)? => {
                let key = self.key(item)?;
                self.remove(object, key, span);
            }
            (Kind::Dict, "get" | "pop" | "setdefault", [key, default @ ..])
                if default.len() <= 1 =>
            {
                return self.access(object, name, key, default.first(), span);
            }
            (Kind::Dict, "popitem", []) => {
                self.length(object)?;
                let (key, entry) = self.entries(object).pop()?;
                self.remove(object, key, span);
                return Some(self.tuple(vec![entry.key, entry.value], span));
            }
            _ => return None,
        }
        Some(Value::None)
    }

    /// Adds to `dict` what the arguments of `update`, `dict` or `SimpleNamespace` give.
    pub(super) fn update_dict(&mut self, dict: Object, arguments: &Arguments<'a>, span: Span) {
        arguments.positional.iter().for_each(|source| self.extend(dict, source, span));
        for unknown in arguments.more_positional.iter().chain(&arguments.keywords.more) {
            self.blur(dict, std::slice::from_ref(unknown), span);
        }
        for (name, value) in &arguments.keywords.entries {
            self.put_named(dict, name, value.clone(), span);
        }
    }

    /// `get`, `pop` or `setdefault`.
    fn access(
        &mut self,
        dict: Object,
        method: &str,
        given: &Value<'a>,
        default: Option<&Value<'a>>,
        span: Span,
    ) -> Option<Value<'a>> {
        let (entry, key) = (self.find(dict, given)?, self.key(given)?);
        let otherwise = default.cloned().unwrap_or(Value::None);
        let is_certain = entry.as_ref().is_some_and(|entry| entry.is_certain);
        let result = match entry {
            Some(entry) if is_certain => entry.value,
            Some(entry) => self.unknown(span, &[entry.value, otherwise]),
            None if method == "pop" && default.is_none() => self.unknown(span, &[]),
            None => otherwise,
        };
        match method {
            "pop" => drop(self.remove(dict, key, span)),
            "setdefault" if !is_certain => self.store(dict, given.clone(), result.clone(), span),
            _ => {}
        }
        Some(result)
    }

    fn pop(&mut self, list: Object, index: &Value<'a>, span: Span) -> Option<Value<'a>> {
        let length = self.length(list)?;
        let at = position(index, length)?;
        let tail = (at..length).map(|index| Some(self.read(list, &index_key(index))?.value));
        let mut tail = tail.collect::<Option<Vec<_>>>()?.into_iter();
        let popped = tail.next()?;
        self.steps += STEPS_PER_COPY * tail.len();
        for (index, item) in (at..).zip(tail) {
            self.put(list, (index_key(index), Value::None), item, span);
        }
        self.remove(list, index_key(length - 1), span);
        Some(popped)
    }
}
