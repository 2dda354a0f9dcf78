//! The history of each variable, attribute and item.
//!
//! All of them are slots of an object, and [`Heap::read`] is the only way to a slot's value. It
//! gives the value last written, unless something may have replaced that since.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::equality::Key;
use super::escape::{Graph, Node};
use super::failure::Failure;
use super::timeline::{Clock, Moment, Time};
use super::value::{Unknown, Value};
use crate::ir::Span;

/// Stands for the time of the write in an entry whose key is new.
pub(super) const WHEN_WRITTEN: Time = Time::MAX;

/// What a slot holds.
#[derive(Clone)]
pub(super) struct Entry<'a> {
    pub value: Value<'a>,
    /// If not, the slot may also be empty.
    pub is_certain: bool,
    /// The key as it was first given, which may be any of `1`, `1.0` and `True`.
    pub key: Value<'a>,
    /// When the key was added, or 0 if only unknown code can have added it. See [`WHEN_WRITTEN`].
    pub added: Time,
    /// The target that was assigned.
    pub span: Span,
}

#[derive(Default)]
struct Slot<'a> {
    versions: Vec<(Time, Option<Entry<'a>>)>,
    /// Since when a function that unknown code may call is known to write it.
    exposed: Vec<(Time, ())>,
    /// Whether a `def` or an `import` binds it.
    is_declared: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Nature {
    #[default]
    Data,
    /// The variables of a module, a class or a function.
    Scope,
    /// A named tuple or a frozen dataclass.
    Frozen,
}

#[derive(Default)]
struct Record<'a> {
    slots: FxHashMap<Key, Slot<'a>>,
    nature: Nature,
    /// For a scope, the name in each write so far.
    written_names: Vec<Rc<str>>,
    /// The escaped functions whose effects were worked out from each slot.
    watchers: FxHashMap<Key, Vec<Node>>,
}

/// A write, kept in case it turns out that the code may not have run.
pub(super) struct Change<'a> {
    pub object: Node,
    pub key: Key,
    pub before: Option<Entry<'a>>,
    pub after: Option<Entry<'a>>,
}

#[derive(Default)]
pub(super) struct Heap<'a> {
    pub clock: Clock,
    pub graph: Graph,
    pub journal: Vec<Change<'a>>,
    /// Escaped functions whose effects are to be worked out, or worked out again.
    pub woken: Vec<Node>,
    /// Whether the program has a way round `frozen=True`.
    pub thaws: bool,
    records: FxHashMap<Node, Record<'a>>,
    /// Each time that unknown code may have run.
    doubts: Vec<(Time, Span)>,
}

impl<'a> Heap<'a> {
    pub fn allocate(&mut self, nature: Nature) -> Node {
        let node = self.graph.add_object();
        self.records.insert(node, Record { nature, ..Record::default() });
        node
    }

    pub fn nature(&self, object: Node) -> Nature {
        self.records.get(&object).map_or(Nature::Data, |record| record.nature)
    }

    /// The keys that `object` has ever had, in no order.
    pub fn keys(&self, object: Node) -> impl Iterator<Item = &Key> {
        let keys = self.records.get(&object).into_iter().flat_map(|record| record.slots.keys());
        keys.filter(|key| !matches!(key, Key::Length | Key::Any))
    }

    pub fn names(&self, object: Node) -> impl Iterator<Item = &str> {
        self.keys(object)
            .filter_map(|key| if let Key::Text(name) = key { Some(&**name) } else { None })
    }

    pub fn written_names(&self, scope: Node) -> &[Rc<str>] {
        self.records.get(&scope).map_or(&[], |record| &record.written_names)
    }

    pub fn read(&self, object: Node, key: &Key, at: Moment) -> Option<Entry<'a>> {
        let record = self.records.get(&object)?;
        let version = |key| self.clock.latest(at, &record.slots.get(key)?.versions);
        let (written, entry) = version(key).map_or((0, None), |(time, it)| (*time, it.as_ref()));
        let is_scope = record.nature == Nature::Scope;
        if is_scope && entry.is_some_and(|entry| self.is_trusted(object, key, &entry.value, at)) {
            return entry.cloned();
        }
        let spoiled = |unknown: Unknown, cause: Span| {
            let (added, span) = entry.map_or((0, cause), |entry| (entry.added, entry.span));
            Some(Entry { value: unknown.into(), is_certain: false, key: Value::None, added, span })
        };
        if let Some((time, Some(blur))) = version(&Key::Any)
            && let Some(cause) = blur.value.as_unknown()
            && *time > written
        {
            return spoiled(
                Unknown::new(cause.failure.clone(), Some(object.contents())),
                blur.span,
            );
        }
        if let Some(since) = self.unsafe_since(object, key, at).map(|since| since.max(written))
            && self.clock.latest_lasting(at, &self.doubts).is_some_and(|doubt| doubt.0 > since)
        {
            // Whatever the slot holds has escaped too, so there is nothing to reach.
            let (_, cause) = self.doubts[self.doubts.partition_point(|doubt| doubt.0 <= since)];
            return spoiled(Unknown::new(Failure::needs_python(cause), None), cause);
        }
        if self.clock.is_unordered(at, written)
            && (!is_scope || entry.is_none_or(|it| it.added < written))
        {
            let cause = entry.map_or_else(Span::default, |entry| entry.span);
            return spoiled(
                Unknown::new(Failure::needs_python(cause), Some(object.contents())),
                cause,
            );
        }
        entry.cloned()
    }

    /// Unknown code is trusted not to replace a variable that holds code. One that is merely
    /// another name for a function or module of the user's may well be meant to change.
    fn is_trusted(&self, scope: Node, key: &Key, value: &Value<'a>, at: Moment) -> bool {
        let is_declared =
            || self.records[&scope].slots.get(key).is_some_and(|slot| slot.is_declared);
        value.is_code()
            && (value.reach().is_none() || is_declared())
            && !self.is_exposed(scope, key, at)
    }

    pub fn mark_declared(&mut self, scope: Node, key: Key) {
        self.records.entry(scope).or_default().slots.entry(key).or_default().is_declared = true;
    }

    fn is_exposed(&self, object: Node, key: &Key, at: Moment) -> bool {
        self.exposed_at(object, key, at).is_some()
    }

    fn exposed_at(&self, object: Node, key: &Key, at: Moment) -> Option<Time> {
        let slot = self.records.get(&object)?.slots.get(key)?;
        self.clock.latest_lasting(at, &slot.exposed).map(|exposure| exposure.0)
    }

    /// Since when unknown code can write the slot.
    pub fn unsafe_since(&self, object: Node, key: &Key, at: Moment) -> Option<Time> {
        let is_mutable = self.thaws || self.nature(object) != Nature::Frozen;
        let escaped = self.graph.escaped_at(object, at, &self.clock).filter(|_| is_mutable);
        escaped.into_iter().chain(self.exposed_at(object, key, at)).min()
    }

    /// Writes a slot, or empties it, and notes the change in the journal.
    pub fn write(&mut self, object: Node, key: Key, after: Option<Entry<'a>>) {
        let before = self.read(object, &key, self.clock.now());
        self.commit(Change { object, key, before, after });
    }

    pub fn commit(&mut self, change: Change<'a>) {
        self.overwrite(change.object, change.key.clone(), change.after.clone());
        self.journal.push(change);
    }

    /// Writes a slot without a note in the journal.
    pub fn overwrite(&mut self, object: Node, key: Key, mut entry: Option<Entry<'a>>) {
        let is_exposed = self.is_exposed(object, &key, self.clock.now());
        if let Some(held) = entry.as_ref().and_then(|entry| entry.value.reach()) {
            self.link(object.contents(), held);
            if is_exposed {
                self.escape(held);
            }
        }
        // A function that read the slot when unknown code could write it took it for anything.
        if self.unsafe_since(object, &key, self.clock.now()).is_none() {
            self.wake(object, &key);
        }
        let time = self.clock.tick();
        entry
            .iter_mut()
            .filter(|entry| entry.added == WHEN_WRITTEN)
            .for_each(|entry| entry.added = time);
        let record = self.records.entry(object).or_default();
        if let (Nature::Scope, Key::Text(name)) = (record.nature, &key) {
            record.written_names.push(name.clone());
        }
        let slot = record.slots.entry(key).or_default();
        // Most slots are written once.
        slot.versions.reserve_exact(usize::from(slot.versions.is_empty()));
        slot.versions.push((time, entry));
    }

    /// Forgets the changes to objects from `first` on since the journal had `length` entries:
    /// whoever finds such an object finds it built.
    pub fn settle(&mut self, first: Node, length: usize) {
        let recent = self.journal.split_off(length.min(self.journal.len()));
        self.journal.extend(recent.into_iter().filter(|change| change.object < first));
    }

    /// Lets unknown code write one slot from now on.
    pub fn expose(&mut self, object: Node, key: &Key) {
        if *key == Key::Any {
            return self.escape(object);
        }
        if self.is_exposed(object, key, self.clock.now()) {
            return;
        }
        if let Some(held) = self.read(object, key, self.clock.now()).and_then(|it| it.value.reach())
        {
            self.escape(held);
        }
        self.wake(object, key);
        let slot = self.records.entry(object).or_default().slots.entry(key.clone()).or_default();
        slot.exposed.push((self.clock.tick(), ()));
    }

    pub fn link(&mut self, from: Node, to: Node) {
        self.waking(|graph, clock| graph.link(from, to, clock));
    }

    /// Hands unknown code all that `node` leads to.
    pub fn escape(&mut self, node: Node) {
        self.waking(|graph, clock| graph.escape(node, clock));
    }

    fn waking(&mut self, change: impl FnOnce(&mut Graph, &mut Clock)) {
        let before = self.graph.escaped.len();
        change(&mut self.graph, &mut self.clock);
        for index in before..self.graph.escaped.len() {
            let node = self.graph.escaped[index];
            self.woken.push(node);
            self.wake(node, &Key::Any);
        }
    }

    /// Notes that unknown code runs now, because of what stands at `span`.
    pub fn doubt(&mut self, span: Span) {
        self.doubts.push((self.clock.tick(), span));
    }

    pub fn watch(&mut self, object: Node, key: &Key, function: Node) {
        let watchers = self.records.entry(object).or_default().watchers.entry(key.clone());
        let watchers = watchers.or_default();
        if watchers.last() != Some(&function) {
            watchers.push(function);
        }
    }

    fn wake(&mut self, object: Node, key: &Key) {
        let Some(Record { watchers, .. }) = self.records.get_mut(&object) else { return };
        match key {
            Key::Any => self.woken.extend(std::mem::take(watchers).into_values().flatten()),
            _ => self.woken.extend(watchers.remove(key).into_iter().flatten()),
        }
    }
}
