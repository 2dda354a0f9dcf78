//! Code that may run or not, once or often.
//!
//! It is carried out all the same, to see what it writes, and those slots become unknown. That
//! covers each way of leaving it early too, so `break`, `return` and `raise` need not jump.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::equality::Key;
use super::escape::Node;
use super::failure::{Cause, Failure};
use super::heap::{Change, Entry, Nature};
use super::interpreter::Python;
use super::timeline::Moment;
use super::value::{Unknown, Value};
use crate::ir::Span;

/// All that one slot may hold.
struct Outcomes<'a> {
    object: Node,
    key: Key,
    before: Option<Entry<'a>>,
    written: Vec<Option<Entry<'a>>>,
}

/// The writes of alternatives of which any or none may have run.
pub(super) struct Alternatives<'a> {
    /// Why it is not known which.
    cause: Rc<Failure>,
    /// Where in the journal they begin.
    start: usize,
    /// The first node that they create.
    first: Node,
    /// Whether a variable that is either unbound or has one value keeps that value, for code that
    /// would fail without it.
    pub presumes_bound: bool,
    /// Whether they may also run at any later time.
    pub may_run_later: bool,
    slots: Vec<Outcomes<'a>>,
    index: FxHashMap<(Node, Key), usize>,
    /// For each slot that has become unknown, what it may hold. The passes of a loop share it.
    reaches: FxHashMap<(Node, Key), Node>,
    branches: Vec<Moment>,
}

impl<'a> Alternatives<'a> {
    pub fn blame(&mut self, test: Option<&Value<'a>>) {
        if let Some(unknown) = test.and_then(Value::as_unknown) {
            self.cause = unknown.failure.clone();
        }
    }
}

impl<'a> Python<'a> {
    /// Begins alternatives between which `test`, at `span`, decides.
    pub(super) fn alternatives(&self, test: Option<&Value<'a>>, span: Span) -> Alternatives<'a> {
        let mut alternatives = Alternatives {
            cause: Failure::needs_python(span).into(),
            first: self.heap.graph.frontier(),
            start: self.heap.journal.len(),
            presumes_bound: false,
            may_run_later: false,
            slots: Vec::new(),
            index: FxHashMap::default(),
            reaches: FxHashMap::default(),
            branches: Vec::new(),
        };
        alternatives.blame(test);
        alternatives
    }

    /// Runs `code` such that the stencils which it defines see what it writes.
    pub(super) fn branch<T>(
        &mut self,
        among: &mut Alternatives<'a>,
        code: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.heap.clock.enter_branch();
        let result = code(self);
        among.branches.push(self.heap.clock.resume(outer));
        result
    }

    /// Runs `code` as one alternative, and undoes its writes for the next.
    pub(super) fn alternative<T>(
        &mut self,
        among: &mut Alternatives<'a>,
        code: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let start = self.heap.journal.len();
        let result = self.branch(among, code);
        let changes = self.heap.journal.split_off(start);
        for change in changes.iter().rev() {
            self.heap.overwrite(change.object, change.key.clone(), change.before.clone());
        }
        self.collect(among, changes);
        result
    }

    fn collect(&mut self, among: &mut Alternatives<'a>, changes: Vec<Change<'a>>) {
        self.steps += changes.len();
        for Change { object, key, before, after } in changes {
            match among.index.get(&(object, key.clone())) {
                Some(&index) => among.slots[index].written.extend([before, after]),
                None => {
                    among.index.insert((object, key.clone()), among.slots.len());
                    among.slots.push(Outcomes { object, key, before, written: vec![after] });
                }
            }
        }
    }

    /// Makes unknown what the alternatives disagree on, and returns the oldest object of which a
    /// slot is unknown for the first time.
    pub(super) fn merge(&mut self, among: &mut Alternatives<'a>) -> Option<Node> {
        // The tests between alternatives come first in time, so they know what was there before.
        let undone = std::mem::take(&mut among.slots);
        among.index.clear();
        let remaining = self.heap.journal.split_off(among.start);
        self.collect(among, remaining);
        for slot in undone {
            match among.index.get(&(slot.object, slot.key.clone())) {
                Some(&index) => among.slots[index].written.extend(slot.written),
                None => among.slots.push(slot),
            }
        }
        among.index.clear();
        let mut slots = std::mem::take(&mut among.slots);
        // A write to any slot would spoil the results for single ones if it came after them.
        slots.sort_by_key(|slot| slot.key != Key::Any);
        let blurred: FxHashSet<_> =
            slots.iter().take_while(|it| it.key == Key::Any).map(|it| it.object).collect();
        let mut oldest = None;
        for slot in slots {
            let spoiled = among.reaches.len();
            let after = self.join(among, &slot, blurred.contains(&slot.object));
            let Outcomes { object, key, before, .. } = slot;
            if among.reaches.len() > spoiled {
                oldest = oldest.into_iter().chain([object]).min();
            }
            self.heap.commit(Change { object, key: key.clone(), before, after });
            if among.may_run_later && self.predates(object, among.first) {
                self.heap.expose(object, &key);
            }
        }
        among.branches.drain(..).for_each(|last| self.heap.clock.hide_aftermath(last));
        among.start = self.heap.journal.len();
        oldest
    }

    fn join(
        &mut self,
        among: &mut Alternatives<'a>,
        slot: &Outcomes<'a>,
        is_blurred: bool,
    ) -> Option<Entry<'a>> {
        let all = || slot.written.iter().chain([&slot.before]);
        let last = slot.written.iter().flatten().next_back().or(slot.before.as_ref())?;
        let is_variable = self.heap.nature(slot.object) == Nature::Scope;
        let is_safe = !is_blurred
            && self.heap.unsafe_since(slot.object, &slot.key, self.heap.clock.now()).is_none();
        let is_certain =
            is_safe && all().all(|entry| entry.as_ref().is_some_and(|it| it.is_certain));
        let agree =
            is_safe && all().flatten().all(|entry| entry.value.is_interchangeable(&last.value));
        let kept =
            Entry { is_certain, span: last.span, ..slot.before.as_ref().unwrap_or(last).clone() };
        if agree && (is_certain || is_variable && (among.presumes_bound || last.value.is_code())) {
            return Some(kept);
        }

        let graph = &mut self.heap.graph;
        let reach = among.reaches.entry((slot.object, slot.key.clone()));
        let reach = *reach.or_insert_with(|| graph.add(Vec::new()));
        let held = all().flatten().filter_map(|entry| entry.value.reach());
        for node in held.chain(is_blurred.then(|| slot.object.contents())) {
            self.heap.link(reach, node);
        }
        let blames_another = is_variable && among.cause.cause != Cause::NeedsPython;
        let dependent = match &slot.key {
            Key::Text(name) if blames_another => Some(name.clone()),
            _ => None,
        };
        let value = Unknown { dependent, ..Unknown::new(among.cause.clone(), Some(reach)) }.into();
        Some(Entry { value, ..kept })
    }

    /// Runs `code`, which may not run at all or stop halfway.
    pub(super) fn perhaps<T>(
        &mut self,
        test: Option<&Value<'a>>,
        span: Span,
        code: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut alternatives = self.alternatives(test, span);
        let result = self.branch(&mut alternatives, code);
        self.merge(&mut alternatives);
        result
    }

    /// Whether code that began at the node `first` would find `node` if it ran again. What it has
    /// created it finds only in unknown values, unless that is part of a module.
    pub(super) fn predates(&self, node: Node, first: Node) -> bool {
        node < first.max(self.imported)
    }

    /// Runs `pass` until a further pass would know no less.
    pub(super) fn repeatedly(
        &mut self,
        mut passes: Alternatives<'a>,
        span: Span,
        mut pass: impl FnMut(&mut Self),
    ) {
        loop {
            let escaped = self.heap.graph.escaped.len();
            self.branch(&mut passes, |python| {
                python.doubt(span);
                pass(python);
            });
            let spoiled = self.merge(&mut passes);
            let mut changed = spoiled.iter().chain(&self.heap.graph.escaped[escaped..]);
            if !changed.any(|&node| self.predates(node, passes.first)) || self.exhausted.is_some() {
                return self.doubt(span);
            }
        }
    }
}
