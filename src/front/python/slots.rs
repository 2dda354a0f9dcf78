//! Reading and writing objects at the present moment, and making unknown values.

use std::rc::Rc;

use super::equality::Key;
use super::escape::Node;
use super::failure::Failure;
use super::heap::{Entry, Nature, WHEN_WRITTEN};
use super::interpreter::Python;
use super::timeline::Moment;
use super::value::{Kind, Object, Unknown, Value};
use crate::ir::Span;

impl<'a> Python<'a> {
    pub(super) fn allocate(&mut self, kind: Kind, nature: Nature) -> Object {
        Object { node: self.heap.allocate(nature), kind, seen: None, truth: None }
    }

    /// Runs `build`, whose new objects nothing can see half-built.
    pub(super) fn building<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (first, length) = (self.heap.graph.frontier(), self.heap.journal.len());
        let built = build(self);
        self.heap.settle(first, length);
        built
    }

    pub(super) fn read(&mut self, object: Object, key: &Key) -> Option<Entry<'a>> {
        if let Some((function, _)) =
            self.callback.filter(|(_, first)| self.predates(object.node, *first))
        {
            self.heap.watch(object.node, key, function);
        }
        let mut entry =
            self.heap.read(object.node, key, object.seen.unwrap_or(self.heap.clock.now()))?;
        if let Some(moment) = object.seen {
            entry.value = self.pinned(entry.value, moment);
        }
        Some(entry)
    }

    /// The value of `entry`, for code that fails if the slot is empty.
    pub(super) fn present(&mut self, entry: Entry<'a>, span: Span) -> Value<'a> {
        if entry.is_certain { entry.value } else { self.unknown(span, &[entry.value]) }
    }

    /// `value` as it is at `moment`, whatever happens to it later.
    pub(super) fn pinned(&self, value: Value<'a>, moment: Moment) -> Value<'a> {
        match value {
            Value::Object(object) if object.seen.is_none() => {
                let truth = match object.kind {
                    Kind::Module(_) | Kind::Class(_) | Kind::Lambda => Some(true),
                    Kind::Instance(_) => None,
                    Kind::Dict | Kind::List | Kind::Set => self
                        .heap
                        .read(object.node, &Key::Length, moment)
                        .and_then(|it| it.value.truth()),
                };
                Value::Object(Object { seen: Some(moment), truth, ..object })
            }
            Value::Tuple(tuple) if tuple.reach.is_some() => {
                let items = tuple.items.iter().map(|item| self.pinned(item.clone(), moment));
                Value::tuple(items.collect(), tuple.reach)
            }
            other => other,
        }
    }

    pub(super) fn truth_of(&mut self, value: &Value<'a>) -> Option<bool> {
        match value {
            Value::Object(object) if object.kind.is_container() => Some(self.length(*object)? > 0),
            Value::Object(_) => self.pinned(value.clone(), self.heap.clock.now()).truth(),
            _ => value.truth(),
        }
    }

    /// The number of items. Where it is known, so are the keys and their order.
    pub(super) fn length(&mut self, object: Object) -> Option<usize> {
        self.read(object, &Key::Length)?.value.as_integer()?.try_into().ok()
    }

    pub(super) fn set_length(&mut self, object: Object, length: Option<usize>, span: Span) {
        let value =
            length.map_or_else(|| Failure::needs_python(span).into(), |n| Value::Int(n as i128));
        let entry = Entry { value, is_certain: true, key: Value::None, added: WHEN_WRITTEN, span };
        self.heap.write(object.node, Key::Length, Some(entry));
    }

    /// Counts the change of a slot from `before` to holding something or not.
    fn recount(&mut self, object: Object, before: Option<&Entry<'a>>, is_held: bool, span: Span) {
        let is_certain = before.is_none_or(|entry| entry.is_certain);
        let is_same = is_certain && before.is_some() == is_held;
        if object.kind.is_container()
            && !is_same
            && let Some(length) = self.length(object)
        {
            let length = if is_held { Some(length + 1) } else { length.checked_sub(1) };
            self.set_length(object, length.filter(|_| is_certain), span);
        }
    }

    /// Stores `value` under `key`, which was given as `given`.
    pub(super) fn put(
        &mut self,
        object: Object,
        (key, given): (Key, Value<'a>),
        value: Value<'a>,
        span: Span,
    ) {
        let before = self.heap.read(object.node, &key, self.heap.clock.now());
        self.recount(object, before.as_ref(), true, span);
        let (given, added) = match before {
            Some(Entry { is_certain: true, key, added, .. }) => (key, added),
            // Which of two equal numbers is the key depends on whether there was one.
            Some(entry) if !matches!(given, Value::Str(_)) => {
                (Failure::needs_python(entry.span).into(), WHEN_WRITTEN)
            }
            _ => (given, WHEN_WRITTEN),
        };
        self.heap.write(
            object.node,
            key,
            Some(Entry { value, is_certain: true, key: given, added, span }),
        );
    }

    pub(super) fn put_named(&mut self, object: Object, name: &str, value: Value<'a>, span: Span) {
        let name: Rc<str> = name.into();
        self.put(object, (Key::Text(name.clone()), Value::Str(name)), value, span);
    }

    /// Empties a slot, and returns what it held.
    pub(super) fn remove(&mut self, object: Object, key: Key, span: Span) -> Option<Entry<'a>> {
        let before = self.read(object, &key)?;
        self.recount(object, Some(&before), false, span);
        self.heap.write(object.node, key, None);
        Some(before)
    }

    /// Makes every slot of `object` unknown. Any of them may now hold what `added` leads to.
    pub(super) fn blur(&mut self, object: Object, added: &[Value<'a>], span: Span) {
        let value = self.unknown(span, added);
        let entry = Entry { value, is_certain: false, key: Value::None, added: 0, span };
        self.heap.write(object.node, Key::Any, Some(entry));
    }

    /// Notes something that is not modelled: it may raise, and it may run unknown code.
    pub(super) fn doubt(&mut self, span: Span) {
        self.risks += 1;
        self.heap.doubt(span);
        self.run_callbacks(span);
    }

    /// The result of an operation that is not modelled, which may be or hold any of `operands`.
    pub(super) fn unknown(&mut self, span: Span, operands: &[Value<'a>]) -> Value<'a> {
        self.unknown_reaching(span, operands, operands.iter().filter_map(Value::reach))
    }

    /// Like [`Self::unknown`], for a result that can hold only the items of containers.
    pub(super) fn derived(&mut self, span: Span, operands: &[Value<'a>]) -> Value<'a> {
        self.unknown_reaching(span, operands, operands.iter().filter_map(Value::reach_of_items))
    }

    /// An unknown value, for which the first unknown of `causes` is blamed, or else `span`.
    pub(super) fn unknown_reaching(
        &mut self,
        span: Span,
        causes: &[Value<'a>],
        reach: impl IntoIterator<Item = Node>,
    ) -> Value<'a> {
        self.doubt(span);
        let reach = self.heap.graph.union(reach);
        match causes.iter().find_map(Value::as_unknown) {
            Some(cause) => Unknown { reach, origin: None, ..cause.clone() }.into(),
            None => Unknown::new(Failure::needs_python(span), reach).into(),
        }
    }

    /// The result of unknown code that is given `operands`, and may keep them.
    pub(super) fn surrender(&mut self, span: Span, operands: &[Value<'a>]) -> Value<'a> {
        operands.iter().filter_map(Value::reach).for_each(|node| self.heap.escape(node));
        self.unknown_reaching(span, operands, None)
    }

    /// The result of an operation that fails in Python too.
    pub(super) fn fail(&mut self, span: Span, failure: Failure) -> Value<'a> {
        self.doubt(span);
        failure.into()
    }
}
