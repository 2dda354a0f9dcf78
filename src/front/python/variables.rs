//! Variables, by Python's rules of scope.

use std::collections::BTreeMap;
use std::iter::successors;

use rustc_hash::FxHashMap;

use super::equality::Key;
use super::failure::{Cause, Failure};
use super::heap::{Entry, Nature};
use super::interpreter::Python;
use super::library;
use super::module::Module;
use super::place::ScopeId;
use super::scope::{Scope, ScopeKind};
use super::syntax::{Declarations, is_special};
use super::timeline::Moment;
use super::value::{Kind, Object, Unknown, Value};
use crate::ir::{FileId, Span};

impl<'a> Python<'a> {
    pub(super) fn add_scope(
        &mut self,
        kind: ScopeKind,
        outer: Option<ScopeId>,
        file: FileId,
    ) -> ScopeId {
        let scope = self.scopes.next_idx();
        let variables = self.allocate(Kind::Module(scope), Nature::Scope);
        self.scopes.push(Scope {
            kind,
            outer,
            file,
            variables,
            owners: FxHashMap::default(),
            definitions: BTreeMap::new(),
            skipped: Vec::new(),
            results: Vec::new(),
            for_annotations: Vec::new(),
            star_marks: FxHashMap::default(),
        });
        scope
    }

    /// `scope` and those around it, out to its module.
    pub(super) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        successors(Some(scope), |&inner| self.scopes[inner].outer)
    }

    pub(super) fn module_scope(&self, scope: ScopeId) -> ScopeId {
        self.enclosing(scope).last().unwrap_or(scope)
    }

    pub(super) fn module(&self, scope: ScopeId) -> Option<&Module> {
        if let ScopeKind::Module(module) = &self.scopes[scope].kind { Some(module) } else { None }
    }

    pub(super) fn update_module(&mut self, scope: ScopeId, update: impl FnOnce(&mut Module)) {
        if let ScopeKind::Module(module) = &mut self.scopes[scope].kind {
            update(module);
        }
    }

    pub(super) fn is_class(&self, scope: ScopeId) -> bool {
        matches!(self.scopes[scope].kind, ScopeKind::Class)
    }

    pub(super) fn declare(&mut self, scope: ScopeId, declarations: &Declarations<'a>) {
        let (module, now) = (self.module_scope(scope), self.heap.clock.now());
        self.scopes[scope].owners.extend(declarations.globals.iter().map(|&name| (name, module)));
        for &name in &declarations.nonlocals {
            let functions =
                || self.enclosing(scope).skip(1).filter(|&it| it != module && !self.is_class(it));
            let has_name = |it: &ScopeId| {
                self.heap.read(self.scopes[*it].variables.node, &Key::text(name), now).is_some()
            };
            let owner = functions().find(has_name).or(functions().next());
            self.scopes[scope].owners.extend(owner.map(|owner| (name, owner)));
        }
    }

    /// The object that holds `name` when `scope` assigns it.
    pub(super) fn owner(&self, scope: ScopeId, name: &str) -> Object {
        self.scopes[self.scopes[scope].owners.get(name).copied().unwrap_or(scope)].variables
    }

    pub(super) fn bind(&mut self, scope: ScopeId, name: &str, value: Value<'a>, span: Span) {
        self.put_named(self.owner(scope, name), name, value, span);
    }

    /// Binds a name by `def` or `import`.
    pub(super) fn declare_name(
        &mut self,
        scope: ScopeId,
        name: &str,
        value: Value<'a>,
        span: Span,
    ) {
        self.bind(scope, name, value, span);
        self.heap.mark_declared(self.owner(scope, name).node, Key::text(name));
    }

    /// The value of a name that is read in `scope`.
    pub(super) fn load(&mut self, scope: ScopeId, name: &str, span: Span) -> Value<'a> {
        let found = self.load_bound(scope, name, span);
        // GTScript's own words mean the same when they come from a framework that is not at hand.
        if let Some(Value::Unknown(unknown)) = &found
            && unknown.failure.cause == Cause::NoModule
            && (unknown.origin.is_some() || unknown.dependent.as_deref() == Some(name))
            && let Some(word) = library::framework_word(name)
        {
            return word;
        }
        let builtin = |python: &mut Self| {
            python.patched("builtins", name, span).or_else(|| library::predefined(name))
        };
        found.or_else(|| builtin(self)).unwrap_or_else(|| {
            match self.module(self.module_scope(scope)) {
                Some(module) if name == "__name__" => {
                    Value::Str(module.name.replace("__main__", "main").into())
                }
                _ if is_special(name) => self.unknown_reaching(span, &[], None),
                _ => self.fail(
                    span,
                    Failure::new(Cause::Unbound, span, format!("`{name}` is not defined")),
                ),
            }
        })
    }

    /// The value of a variable that the user's code binds, or that is defined by an option.
    pub(super) fn load_bound(
        &mut self,
        innermost: ScopeId,
        name: &str,
        span: Span,
    ) -> Option<Value<'a>> {
        let mut next = Some(innermost);
        while let Some(mut scope) = next {
            // The names of a class are not visible in the functions and classes inside it.
            if scope == innermost || !self.is_class(scope) {
                scope = self.scopes[scope].owners.get(name).copied().unwrap_or(scope);
                match self.variable(scope, None, name, span) {
                    // If the class has not bound it, the name means what it does outside.
                    Some(unknown @ Value::Unknown(_)) if self.is_class(scope) => {
                        let outside =
                            self.scopes[scope].outer.and_then(|it| self.load_bound(it, name, span));
                        return Some(
                            self.unknown(
                                span,
                                &Vec::from_iter([unknown].into_iter().chain(outside)),
                            ),
                        );
                    }
                    Some(value) => return Some(value),
                    None => {}
                }
            }
            next = self.scopes[scope].outer;
        }
        None
    }

    /// The value of `name` in `scope` itself, at the moment `seen` or now.
    pub(super) fn variable(
        &mut self,
        scope: ScopeId,
        seen: Option<Moment>,
        name: &str,
        span: Span,
    ) -> Option<Value<'a>> {
        if let Some(defined) = self.defined(scope, name) {
            return Some(defined);
        }
        let entry = self.read(Object { seen, ..self.scopes[scope].variables }, &Key::text(name));
        if entry.as_ref().is_none_or(|entry| entry.added == 0) {
            let mut libraries =
                self.module(scope).into_iter().flat_map(|it| it.starred.iter().rev());
            let starred = libraries.find_map(|path| library::starred(path, name));
            // Unknown code is trusted not to hide the builtins either.
            if starred.is_some()
                || name.contains('.')
                || entry.is_some() && library::predefined(name).is_some()
            {
                return starred;
            }
        }
        let value = self.blamed(scope, entry?, name, span);
        let is_definable = matches!(self.scopes[scope].kind, ScopeKind::Class | ScopeKind::Factory);
        match value {
            Value::Unknown(_) if is_definable => self.defined(self.root, name).or(Some(value)),
            _ => Some(value),
        }
    }

    /// The value of a variable, or a failure that names it.
    fn blamed(&mut self, scope: ScopeId, entry: Entry<'a>, name: &str, span: Span) -> Value<'a> {
        let bound_at = entry.span;
        // Where nothing catches a `NameError` and no builtin steps in, the variable must be bound.
        let is_bound = || {
            self.guards == 0
                && !self.is_class(scope)
                && (entry.value.is_code() || library::python_builtin(name).is_none())
        };
        let value =
            if entry.is_certain || is_bound() { entry.value } else { self.present(entry, span) };
        if self.is_query && matches!(&value, Value::Library(path) if library::is_unknown_data(path))
        {
            return Failure::needs_python(bound_at).of_variable(name, bound_at).into();
        }
        match value.as_unknown() {
            Some(unknown)
                if matches!(unknown.failure.cause, Cause::NeedsPython | Cause::Unbound) =>
            {
                let failure = (*unknown.failure).clone().of_variable(name, bound_at).into();
                Unknown { failure, ..unknown.clone() }.into()
            }
            _ => value,
        }
    }
}
