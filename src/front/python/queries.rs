//! What the rest of the front end asks, once the modules have been interpreted.
//!
//! Each question is an excursion to the moment that it is about, so it changes no other's answer.

use std::rc::Rc;

use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;

use super::equality::Key;
use super::eval::{Context, Locals};
use super::failure::{Cause, Failure};
use super::interpreter::Python;
use super::library;
use super::place::{Place, ScopeId};
use super::scope::Definition;
use super::syntax::has_definition;
use super::timeline::{Moment, Time};
use super::value::{Def, Eval, Kind, Object, Value};
use crate::ir::Span;

impl<'a> Python<'a> {
    pub(super) fn here(&self, scope: ScopeId) -> Place {
        Place { scope, file: self.scopes[scope].file, at: self.heap.clock.now(), late: false }
    }

    /// The place after the last statement of the module `scope`.
    pub fn end_of(&self, scope: ScopeId) -> Place {
        Place { at: Moment::START, late: true, ..self.here(scope) }
    }

    fn moment(&self, place: Place) -> Moment {
        if place.late { self.heap.clock.end_after(place.at) } else { place.at }
    }

    pub(super) fn excursion<T>(
        &mut self,
        base: Moment,
        earliest: Option<Time>,
        code: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.heap.clock.enter_excursion(base, earliest);
        let (woken, journal) = (std::mem::take(&mut self.heap.woken), self.heap.journal.len());
        let first = std::mem::replace(&mut self.first_of_excursion, self.heap.graph.frontier());
        let result = code(self);
        self.first_of_excursion = first;
        self.heap.journal.truncate(journal);
        self.heap.woken = woken;
        self.heap.clock.resume(outer);
        result
    }

    fn query(
        &mut self,
        place: Place,
        span: Span,
        question: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Eval<'a> {
        if let Some(error) = &self.exhausted {
            return Err(error.clone().into());
        }
        let was_query = std::mem::replace(&mut self.is_query, true);
        let answer = self.excursion(self.moment(place), None, |python| {
            let value = question(python);
            python.pinned(value, python.heap.clock.now())
        });
        self.is_query = was_query;
        match answer {
            Value::Library(path) if library::is_unknown_data(&path) => {
                Err(Failure::needs_python(span))
            }
            answer => answer.known(),
        }
    }

    pub fn eval(&mut self, place: Place, expr: &'a Expr, locals: &dyn Locals<'a>) -> Eval<'a> {
        let context = Context { scope: place.scope, file: place.file, locals };
        self.query(place, place.span(expr), |python| python.evaluate(context, expr))
    }

    /// The value of a variable, by Python's rules of scope.
    pub fn lookup(&mut self, place: Place, name: &str, span: Span) -> Eval<'a> {
        let found = self.query(place, span, |python| python.load(place.scope, name, span));
        let end = self.end_of(self.module_scope(place.scope));
        // Code that does not run sees nothing of what follows it.
        let sees_end = self.moment(place).time == self.moment(end).time;
        match found {
            Err(failure) if failure.cause == Cause::Unbound && place.late && !sees_end => {
                self.lookup(end, name, span)
            }
            found => found,
        }
    }

    /// Like [`Self::eval`] at the end of the module, had it run its imports for annotations.
    pub fn eval_for_annotation(
        &mut self,
        place: Place,
        expr: &'a Expr,
        locals: &dyn Locals<'a>,
    ) -> Eval<'a> {
        let module = self.module_scope(place.scope);
        let end = self.heap.clock.end_after(place.at);
        let at = self.type_checked.get(&(module, end)).copied().unwrap_or_else(|| {
            let imports = self.scopes[module].for_annotations.clone();
            self.excursion(end, None, |python| {
                imports.into_iter().for_each(|it| python.execute(python.context(module), it));
                python.heap.clock.now()
            })
        });
        self.type_checked.insert((module, end), at);
        self.eval(Place { at, late: false, ..place }, expr, locals)
    }

    /// Whether Python keeps the annotation of a parameter as text, for GT4Py to evaluate.
    pub fn is_postponed(&self, place: Place, annotation: &Expr) -> bool {
        self.postponed.contains(&(place.file, annotation.start().into()))
    }

    /// The same moment as `place`, among the globals of its module.
    pub fn among_globals(&self, place: Place) -> Place {
        Place { scope: self.module_scope(place.scope), ..place }
    }

    /// Where the body of `def` looks up its globals and closure variables.
    pub fn globals_of(&self, def: Def<'a>) -> Place {
        let scope = self.enclosing(def.place.scope).find(|&scope| !self.is_class(scope));
        Place { scope: scope.unwrap_or(def.place.scope), at: def.globals_at, ..def.place }
    }

    /// Every name that is bound in or around `place`, as candidates for a misspelt one.
    pub fn visible_names(&self, place: Place) -> Vec<Rc<str>> {
        let scopes = self.enclosing(place.scope).map(|scope| self.scopes[scope].variables.node);
        scopes.flat_map(|variables| self.heap.names(variables)).map(Rc::from).collect()
    }

    /// The value of `key` in a dict that a stencil was given, unless it has none.
    pub fn entry_of(&self, dict: &Value<'a>, key: &Value<'a>, span: Span) -> Option<Eval<'a>> {
        let Some(Object { node, seen: Some(at), .. }) = dict.as_object(Kind::Dict) else {
            return Some(Err(Failure::needs_python(span)));
        };
        let entry = self.heap.read(node, &Key::of(key)?, at)?;
        Some(self.pinned(entry.value, at).known())
    }

    /// The strings among the keys of such a dict.
    pub fn names_in(&self, dict: &Value<'a>) -> Vec<&str> {
        let names = dict.as_object(Kind::Dict).into_iter().flat_map(move |dict| {
            let is_held = move |name: &&str| {
                dict.seen
                    .is_some_and(|at| self.heap.read(dict.node, &Key::text(name), at).is_some())
            };
            self.heap.names(dict.node).filter(is_held)
        });
        names.collect()
    }

    /// Every `def` and `class` of `scope` in the order of the text, in code that runs or not.
    pub fn definitions(&mut self, scope: ScopeId) -> Vec<Definition<'a>> {
        while let Some((block, moment)) = self.scopes[scope].skipped.pop() {
            let range =
                block.first().zip(block.last()).map(|(first, last)| first.start()..last.end());
            let has_run =
                range.is_none_or(|it| self.scopes[scope].definitions.range(it).next().is_some());
            if !has_run && has_definition(block) {
                self.excursion(moment, None, |python| {
                    python.execute_all(python.context(scope), block)
                });
            }
        }
        self.scopes[scope].definitions.values().copied().collect()
    }

    /// The variables of `def` for any arguments, if it has functions of its own.
    pub fn factory_scope(&mut self, def: Def<'a>) -> Option<ScopeId> {
        let body: &[Stmt] = &def.ast.body;
        let first_call = self.functions.get(&def.node).filter(|_| has_definition(body))?.first_call;
        (self.steps, self.followed_steps) = (0, 0);
        let end = self.heap.clock.end_after(def.place.at);
        Some(self.excursion(end, first_call, |python| python.run_as_factory(def)))
    }

    /// The variables of the module `scope` that hold the result of a call, in the order of the
    /// text.
    pub fn names_bound_to_calls(&self, scope: ScopeId) -> Vec<&'a str> {
        let (variables, end) = (self.scopes[scope].variables.node, self.moment(self.end_of(scope)));
        let mut results = self.scopes[scope].results.clone();
        results.retain(|(name, span)| {
            self.heap.read(variables, &Key::text(name), end).is_some_and(|it| it.span == *span)
        });
        results.sort_by_key(|(_, span)| span.start);
        results.dedup();
        results.into_iter().map(|(name, _)| name).collect()
    }
}
