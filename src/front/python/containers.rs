//! Tuples, lists, dicts and sets: building them, and their items.

use ruff_python_ast::{self as ast, Expr, Operator};

use super::arguments::Arguments;
use super::equality::Key;
use super::eval::Context;
use super::failure::Failure;
use super::heap::{Entry, Nature};
use super::interpreter::Python;
use super::library;
use super::value::{Kind, Object, Value};
use crate::front::limits;
use crate::ir::{Position, Span};

/// The items of a tuple at all depths. It bounds the depth of recursion over one, too.
const HEAVIEST_TUPLE: usize = 1 << 16;
/// A copied item takes much memory, so it counts as this many steps.
pub(super) const STEPS_PER_COPY: usize = 8;

/// `index` counted from the start, if it is in range.
pub(super) fn position(index: &Value, length: usize) -> Option<usize> {
    let index = index.as_integer()?;
    usize::try_from(if index < 0 { index + length as i128 } else { index })
        .ok()
        .filter(|&it| it < length)
}

pub(super) fn index_key(index: usize) -> Key {
    Key::Integer(index as i128)
}

impl<'a> Python<'a> {
    pub(super) fn tuple(&mut self, items: Vec<Value<'a>>, span: Span) -> Value<'a> {
        self.steps += items.len();
        let reach = self.heap.graph.union(items.iter().filter_map(Value::reach));
        let tuple = Value::tuple(items, reach);
        if tuple.weight() <= HEAVIEST_TUPLE { tuple } else { self.unknown(span, &[tuple]) }
    }

    /// A new container, which `fill` fills.
    pub(super) fn container(
        &mut self,
        kind: Kind,
        span: Span,
        fill: impl FnOnce(&mut Self, Object),
    ) -> Value<'a> {
        self.building(|python| {
            let object = python.allocate(kind, Nature::Data);
            python.set_length(object, Some(0), span);
            fill(python, object);
            Value::Object(object)
        })
    }

    pub(super) fn list(&mut self, items: Vec<Value<'a>>, span: Span) -> Value<'a> {
        self.container(Kind::List, span, |python, list| {
            items.into_iter().for_each(|it| python.add(list, it, span))
        })
    }

    /// The values of `items`, with `*` spread, or else an unknown value that holds them all.
    pub(super) fn spread(
        &mut self,
        cx: Context<'_, 'a>,
        items: &'a [Expr],
    ) -> Result<Vec<Value<'a>>, Value<'a>> {
        let (mut values, mut open) = (Vec::new(), None);
        for item in items {
            let Expr::Starred(starred) = item else {
                values.push(self.evaluate(cx, item));
                continue;
            };
            let source = self.evaluate(cx, &starred.value);
            match self.sequence(&source) {
                Some(items) => values.extend(items),
                None => {
                    values.push(self.derived(cx.span(item), &[source]));
                    open = Some(cx.span(item));
                }
            }
        }
        match open {
            Some(span) => Err(self.unknown(span, &values)),
            None => Ok(values),
        }
    }

    /// `[...]`, `{...}` or, without a kind, `(...)`.
    pub(super) fn display(
        &mut self,
        cx: Context<'_, 'a>,
        kind: Option<Kind>,
        items: &'a [Expr],
        span: Span,
    ) -> Value<'a> {
        match (self.spread(cx, items), kind) {
            (Err(unknown), _) => unknown,
            (Ok(items), None) => self.tuple(items, span),
            (Ok(items), Some(kind)) => self.container(kind, span, |python, new| {
                items.into_iter().for_each(|it| python.add(new, it, span))
            }),
        }
    }

    pub(super) fn dict_display(
        &mut self,
        cx: Context<'_, 'a>,
        display: &'a ast::ExprDict,
    ) -> Value<'a> {
        self.container(Kind::Dict, cx.span(display), |python, dict| {
            for item in &display.items {
                let key = item.key.as_ref().map(|key| python.evaluate(cx, key));
                let (value, span) = (python.evaluate(cx, &item.value), cx.span(&item.value));
                match key {
                    Some(key) => python.set_item(&Value::Object(dict), key, value, span),
                    None => python.extend(dict, &value, span),
                }
            }
        })
    }

    pub(super) fn key(&mut self, value: &Value<'a>) -> Option<Key> {
        self.steps += value.weight();
        Key::of(value)
    }

    /// The slots of a dict or set in the order in which they were added, as far as that is known.
    pub(super) fn entries(&mut self, object: Object) -> Vec<(Key, Entry<'a>)> {
        let keys: Vec<_> = self.heap.keys(object.node).cloned().collect();
        self.steps += keys.len();
        let mut entries: Vec<_> = keys
            .into_iter()
            .filter_map(|key| Some((key.clone(), self.read(object, &key)?)))
            .collect();
        entries.sort_by_key(|(_, entry)| entry.added);
        entries
    }

    /// What a loop over `value` would get, if that and its order are known.
    pub(super) fn sequence(&mut self, value: &Value<'a>) -> Option<Vec<Value<'a>>> {
        let items = self
            .members(value)
            .filter(|items| items.len() < 2 || value.as_object(Kind::Set).is_none())?;
        self.steps += STEPS_PER_COPY * items.len();
        (self.steps <= limits::EVALUATION_STEPS).then_some(items)
    }

    /// Like [`Self::sequence`], in any order.
    pub(super) fn members(&mut self, value: &Value<'a>) -> Option<Vec<Value<'a>>> {
        let items: Vec<_> = match value {
            Value::Tuple(tuple) => tuple.items.clone(),
            Value::Object(list) if list.kind == Kind::List => {
                let items = (0..self.length(*list)?)
                    .map(|index| Some(self.read(*list, &index_key(index))?.value));
                items.collect::<Option<_>>()?
            }
            Value::Object(object) if object.kind.is_container() => {
                self.length(*object)?;
                self.entries(*object).into_iter().map(|(_, entry)| entry.key).collect()
            }
            _ => return None,
        };
        self.steps += items.len();
        Some(items)
    }

    /// Appends to a list, or adds to a set.
    pub(super) fn add(&mut self, object: Object, item: Value<'a>, span: Span) {
        if object.kind == Kind::Set {
            return self.store(object, item, Value::None, span);
        }
        match self.length(object) {
            Some(length) => self.put(object, (index_key(length), Value::None), item, span),
            None => self.blur(object, &[item], span),
        }
    }

    /// Stores into a dict or a set.
    pub(super) fn store(&mut self, object: Object, given: Value<'a>, value: Value<'a>, span: Span) {
        match self.key(&given) {
            Some(key) => {
                // A member of an enum leads to its class.
                given
                    .reach()
                    .into_iter()
                    .for_each(|held| self.heap.link(object.node.contents(), held));
                self.put(object, (key, given), value, span);
            }
            None => self.blur(object, &[given, value], span),
        }
    }

    /// Adds the items of `source`, as `extend` and `update` do.
    pub(super) fn extend(&mut self, object: Object, source: &Value<'a>, span: Span) {
        let items = match (object.kind, source.as_object(Kind::Dict)) {
            (Kind::Dict, Some(source)) => return self.copy_entries(object, source, span),
            (Kind::Set, _) => {
                self.members(source).inspect(|items| self.steps += STEPS_PER_COPY * items.len())
            }
            _ => self.sequence(source),
        };
        let Some(items) = items else {
            let added = self.derived(span, std::slice::from_ref(source));
            return self.blur(object, &[added], span);
        };
        for item in items {
            if object.kind != Kind::Dict {
                self.add(object, item, span);
            } else if let Some([key, value]) =
                self.sequence(&item).and_then(|it| <[_; 2]>::try_from(it).ok())
            {
                self.store(object, key, value, span);
            } else {
                self.blur(object, &[item], span);
            }
        }
    }

    /// Whether `object` may have keys that nothing here has stored.
    pub(super) fn is_open(&mut self, object: Object) -> bool {
        self.read(object, &Key::Any).is_some() || self.heap.nature(object.node) == Nature::Scope
    }

    pub(super) fn copy_entries(&mut self, target: Object, source: Object, span: Span) {
        let (is_ordered, entries) = (self.length(source).is_some(), self.entries(source));
        self.steps += STEPS_PER_COPY * entries.len();
        if self.is_open(source) {
            let cause = self.read(source, &Key::Any).map(|entry| entry.value);
            let added = self.unknown_reaching(span, cause.as_slice(), Some(source.node.contents()));
            self.blur(target, &[added], span);
        }
        for (key, entry) in entries {
            let copy =
                |python: &mut Self| python.put(target, (key, entry.key), entry.value, entry.span);
            if entry.is_certain { copy(self) } else { self.perhaps(None, span, copy) }
        }
        self.heap.link(target.node.contents(), source.node.contents());
        if !is_ordered && target.kind.is_container() {
            self.set_length(target, None, span);
        }
    }

    /// `a + b` and `a | b` for containers.
    pub(super) fn combine(
        &mut self,
        op: Operator,
        a: &Value<'a>,
        b: &Value<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        let kind = match (op, a, b) {
            (Operator::Add, Value::Tuple(a), Value::Tuple(b)) => {
                return Some(self.tuple([&a.items[..], &b.items[..]].concat(), span));
            }
            (_, Value::Object(a), Value::Object(b)) if a.kind == b.kind => a.kind,
            _ => return None,
        };
        matches!(
            (op, kind),
            (Operator::Add, Kind::List) | (Operator::BitOr, Kind::Dict | Kind::Set)
        )
        .then(|| {
            self.container(kind, span, |python, new| {
                [a, b].into_iter().for_each(|it| python.extend(new, it, span))
            })
        })
    }

    /// The slot of `key` in a dict or set, if it is known which that is and whether it is empty.
    pub(super) fn find(&mut self, object: Object, key: &Value<'a>) -> Option<Option<Entry<'a>>> {
        let key = self.key(key)?;
        match self.read(object, &key) {
            // A module has more variables than it assigns.
            None if self.is_open(object) => None,
            entry => Some(entry),
        }
    }

    /// `item in container`
    pub(super) fn contains(&mut self, container: &Value<'a>, item: &Value<'a>) -> Option<bool> {
        match (container, item.plain()) {
            (Value::Str(text), Value::Str(part)) => Some(text.contains(&**part)),
            (Value::Object(object), _) if matches!(object.kind, Kind::Dict | Kind::Set) => self
                .find(*object, item)?
                .map_or(Some(false), |entry| entry.is_certain.then_some(true)),
            _ => self
                .members(container)?
                .iter()
                .try_fold(false, |found, it| Some(found || it.matches(item)?)),
        }
    }

    /// `owner[index]`
    pub(super) fn item(&mut self, owner: &Value<'a>, index: Value<'a>, span: Span) -> Value<'a> {
        let is_integer = index.as_integer().is_some();
        let found = match owner {
            Value::Library(path) => return self.library_item(path, index, span),
            Value::Tuple(tuple) if is_integer => {
                Some(position(&index, tuple.items.len()).map(|at| tuple.items[at].clone()))
            }
            Value::Axis(axis) if is_integer => {
                let at =
                    index.as_integer().filter(|at| at.unsigned_abs() <= limits::OFFSET as u128);
                Some(at.map(|at| Value::Position(*axis, Position::from_index(at as i32))))
            }
            Value::Object(object) => {
                let entry = match (object.kind, &index) {
                    (Kind::Dict, _) => self.find(*object, &index),
                    (Kind::List, _) if is_integer => self.length(*object).map(|length| {
                        position(&index, length).and_then(|at| self.read(*object, &index_key(at)))
                    }),
                    (Kind::Class(class), Value::Str(name))
                        if self.classes[class].members.is_some() =>
                    {
                        return self.attribute(owner, name, span);
                    }
                    _ => None,
                };
                entry.map(|entry| entry.map(|entry| self.present(entry, span)))
            }
            _ => None,
        };
        match found {
            Some(Some(item)) => item,
            Some(None) => self.fail(span, Failure::invalid(span, "there is no such item")),
            None => self.unknown_reaching(span, &[owner.clone(), index], owner.reach_of_items()),
        }
    }

    fn library_item(&mut self, path: &str, index: Value<'a>, span: Span) -> Value<'a> {
        const DEEPEST_SPECIFICATION: usize = 3;
        let depth = if path.starts_with("gtscript.") { DEEPEST_SPECIFICATION } else { 0 };
        let specification = self.lists_as_tuples(&index, depth);
        match library::subscript(path, &specification, span) {
            Some(Ok(value)) => value,
            Some(Err(failure)) => self.fail(span, failure),
            None if path == "sys.modules" => self.module_named(&index, span),
            None => self.unknown(span, &[index]),
        }
    }

    fn lists_as_tuples(&mut self, value: &Value<'a>, depth: usize) -> Value<'a> {
        const LONGEST: usize = 32;
        let items =
            (depth > 0).then(|| self.sequence(value)).flatten().filter(|it| it.len() <= LONGEST);
        let Some(items) = items else { return value.clone() };
        Value::tuple(
            items.iter().map(|it| self.lists_as_tuples(it, depth - 1)).collect(),
            value.reach(),
        )
    }

    /// `owner[index] = value`
    pub(super) fn set_item(
        &mut self,
        owner: &Value<'a>,
        index: Value<'a>,
        value: Value<'a>,
        span: Span,
    ) {
        if let Some(dict) = owner.as_object(Kind::Dict) {
            return self.store(dict, index, value, span);
        }
        let Some(list) = owner.as_object(Kind::List) else {
            return drop(self.surrender(span, &[owner.clone(), index, value]));
        };
        match self.length(list).and_then(|length| position(&index, length)) {
            Some(at) => self.put(list, (index_key(at), Value::None), value, span),
            None => self.blur(list, &[value], span),
        }
    }

    /// `del owner[index]`
    pub(super) fn delete_item(&mut self, owner: &Value<'a>, index: Value<'a>, span: Span) {
        match owner {
            Value::Object(object) if object.kind.is_container() => {
                drop(self.call_method(*object, "pop", &Arguments::of([index]), span));
            }
            _ => drop(self.surrender(span, &[owner.clone(), index])),
        }
    }
}
