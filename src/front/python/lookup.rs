//! Which binding of a name holds at a place, and its value.

use ruff_python_ast::Expr;

use super::scope::{Binding, Condition, Source, Test};
use super::*;

/// Whether calling one of its methods may change it.
fn is_mutable(value: &Value) -> bool {
    matches!(value, Value::Dict(_) | Value::Tuple(_) | Value::Object(_))
}

impl<'a> Python<'a> {
    /// The value of a variable, by Python's rules of scope.
    pub fn lookup(&mut self, place: Place, name: &str, span: Span) -> Eval<'a> {
        let found = self.lookup_bound(place, name, span);
        // GTScript's own words mean the same when they come from a framework that is not at hand.
        if let Some(Err(Failure { cause: Cause::NoModule, .. })) | None = found
            && let Some(known) = library::python_builtin(name).or(library::gtscript_word(name))
        {
            return Ok(known);
        }
        found.unwrap_or_else(|| match name {
            "__name__" => Ok(Value::Str("module".into())),
            "np" | "numpy" => Ok(Value::Library("numpy".into())),
            "math" | "gtscript" => Ok(Value::Library(name.into())),
            _ => Err(Failure::new(Cause::Unbound, span, format!("`{name}` is not defined"))),
        })
    }

    /// The value of a variable that the user's code binds, or that is defined by an option.
    pub(super) fn lookup_bound(
        &mut self,
        place: Place,
        name: &str,
        span: Span,
    ) -> Option<Eval<'a>> {
        let (mut from, mut innermost) = (place, true);
        loop {
            let (outer, visible) = match self.scopes[from.scope].kind {
                ScopeKind::Module(_) => {
                    let defined = self.defined(from.scope, name);
                    return defined.or_else(|| self.lookup_in(from, name, span));
                }
                // The names of a class are not visible in the functions and classes inside it.
                ScopeKind::Class(_, outer) => (Place { late: from.late, ..outer }, innermost),
                ScopeKind::Function(outer) => (Place { late: true, ..outer }, true),
            };
            match visible.then(|| self.lookup_in(from, name, span)).flatten() {
                Some(Err(failure)) => return self.defined(0, name).or(Some(Err(failure))),
                Some(found) => return Some(found),
                None => (from, innermost) = (outer, false),
            }
        }
    }

    /// Where the body of `def` looks up its globals and closure variables.
    pub fn globals_of(&self, def: Def<'a>) -> Place {
        let mut place = def.place;
        while let ScopeKind::Class(_, outer) = self.scopes[place.scope].kind {
            place = outer;
        }
        place
    }

    /// Every name that is bound in or around `place`, as candidates for a misspelt one.
    pub fn visible_names(&self, place: Place) -> Vec<Rc<str>> {
        let scope = &self.scopes[place.scope];
        let mut names: Vec<_> = scope.bindings.named.keys().cloned().collect();
        if let ScopeKind::Class(_, outer) | ScopeKind::Function(outer) = scope.kind {
            names.extend(self.visible_names(outer));
        }
        names
    }

    /// The value of `name` in the scope of `place` itself.
    pub(super) fn lookup_in(&mut self, place: Place, name: &str, span: Span) -> Option<Eval<'a>> {
        let found = self.latest_value(place, name, span)?;
        let is_amended = self.scopes[place.scope].bindings.amended.contains(name);
        Some(found.map(|owner| match owner {
            Value::Namespace(_) | Value::Object(_) if is_amended => {
                Value::Object(Object::Amended { owner, name: name.into(), place }.into())
            }
            other => other,
        }))
    }

    /// The value of the last binding of `name` that has run.
    fn latest_value(&mut self, place: Place, name: &str, span: Span) -> Option<Eval<'a>> {
        let mut skipped = None;
        let mut before = if place.late { u32::MAX } else { place.at };
        while let Some(binding) = self.last_binding(place.scope, name, before) {
            before = u32::from(binding.statement.end()).saturating_sub(1);
            let is_star = matches!(binding.source, Source::From(_, "*"));
            let starred = is_star.then(|| self.starred(place.scope, &binding, name, span));
            if let Some(None) = starred {
                continue;
            }
            match self.holds(place, binding.condition.as_deref(), name) {
                Ok(true) if is_star => return starred.flatten(),
                Ok(true) => return Some(self.value_of(place.scope, &binding, name)),
                Ok(false) => skipped = skipped.or(Some(binding).filter(|_| !is_star)),
                Err(failure) => return self.undecided(place.scope, &binding, name, failure),
            }
        }
        // Imports under `if TYPE_CHECKING:` serve annotations, though they never run.
        let import = skipped?;
        let is_import = matches!(import.source, Source::From(..) | Source::Module(_));
        let Test::Truth(test) = import.condition.as_ref()?.test else { return None };
        (is_import && dotted_name(test)?.ends_with("TYPE_CHECKING"))
            .then(|| self.value_of(place.scope, &import, name))
    }

    /// The value of `name` when `failure` hides whether `binding` has run.
    fn undecided(
        &mut self,
        scope: ScopeId,
        binding: &Binding<'a>,
        name: &str,
        failure: Failure,
    ) -> Option<Eval<'a>> {
        let span = self.end_of(scope).span(binding.range);
        if matches!(binding.source, Source::Method(_)) {
            let earlier = self.latest_value(self.before(scope, binding.statement), name, span)?;
            return Some(match earlier {
                Ok(value) if is_mutable(&value) => {
                    Err(Failure::needs_python(span).of_variable(name, span))
                }
                unchanged => unchanged,
            });
        }
        let blames_other = !matches!(failure.cause, Cause::NeedsPython | Cause::Cycle);
        let shortcut = blames_other
            .then(|| format!("`{name}` depends on it, and `--define {name}=VALUE` would do too"));
        Some(Err(failure.of_variable(name, span).notes(shortcut)))
    }

    fn last_binding(&self, scope: ScopeId, name: &str, before: u32) -> Option<Rc<Binding<'a>>> {
        let bindings = &self.scopes[scope].bindings;
        let last = |list: &[Rc<Binding<'a>>]| {
            let run = list.partition_point(|binding| u32::from(binding.statement.end()) <= before);
            list[..run].last().cloned()
        };
        let named = bindings.named.get(name).and_then(|list| last(list));
        let starred = last(&bindings.stars).filter(|_| !name.contains('.'));
        named.into_iter().chain(starred).max_by_key(|binding| binding.statement.end())
    }

    /// Whether the code under `condition` has run when `place` is reached.
    fn holds(
        &mut self,
        place: Place,
        condition: Option<&Condition<'a>>,
        name: &str,
    ) -> Result<bool, Failure> {
        let mut chain: Vec<_> = std::iter::successors(condition, |c| c.outer.as_deref()).collect();
        chain.retain(|condition| !condition.scope.contains(place.at.into()));
        for condition in chain.into_iter().rev() {
            let outcome = match condition.test {
                Test::Truth(test) => self.truth(self.before(place.scope, test), test, &())?,
                Test::Succeeds(attempt) => self.succeeds(place.scope, attempt, name)?,
                Test::Unknown => {
                    let span = self.end_of(place.scope).span(condition.scope);
                    return Err(Failure::needs_python(span));
                }
            };
            if outcome != condition.expected {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether a `try` block gets as far as binding `name`. A module that is not found may
    /// still be installed, so the answer is never that it does not.
    fn succeeds(
        &mut self,
        scope: ScopeId,
        attempt: &'a ast::StmtTry,
        name: &str,
    ) -> Result<bool, Failure> {
        // Where every handler raises again, only success lets the module go on.
        let raises = |ast::ExceptHandler::ExceptHandler(handler): &ast::ExceptHandler| {
            handler.body.last().is_some_and(Stmt::is_raise_stmt)
        };
        if attempt.handlers.iter().all(raises) {
            return Ok(true);
        }
        let binds = |alias: &ast::Alias| alias.asname.as_ref().unwrap_or(&alias.name) == name;
        let imports_name = |stmt: &&Stmt| match stmt {
            Stmt::Import(import) => import.names.iter().any(binds),
            Stmt::ImportFrom(import) => import.names.iter().any(binds),
            _ => false,
        };
        let deciding = attempt.body.iter().find(imports_name).map(std::slice::from_ref);
        for stmt in deciding.unwrap_or(&attempt.body) {
            let place = self.before(scope, stmt);
            match stmt {
                Stmt::Import(import) => {
                    for alias in &import.names {
                        self.import(scope, (0, &alias.name), name, place.span(alias))?;
                    }
                }
                Stmt::ImportFrom(import) => {
                    self.import(scope, Self::imported_module(import), name, place.span(stmt))?;
                }
                Stmt::Assign(assign) => drop(self.eval(place, &assign.value, &())?),
                Stmt::FunctionDef(_) | Stmt::Pass(_) => {}
                _ => return Err(Failure::needs_python(place.span(stmt))),
            }
        }
        Ok(true)
    }

    /// What `from module import *` binds `name` to.
    fn starred(
        &mut self,
        scope: ScopeId,
        star: &Binding<'a>,
        name: &str,
        span: Span,
    ) -> Option<Eval<'a>> {
        let Source::From(import, _) = star.source else { return None };
        let module = match self.import(scope, Self::imported_module(import), name, span) {
            Ok(Value::Namespace(module)) => module,
            Ok(Value::Library(path)) => return library::starred(&path, name).map(Ok),
            Err(failure) if failure.cause != Cause::NoModule => return Some(Err(failure)),
            _ => return None,
        };
        let key = (module, Rc::from(name));
        if !self.not_starred.insert(key.clone()) {
            return None;
        }
        if let Err(error) = self.enter(span) {
            return Some(Err(error.into()));
        }
        let end = self.end_of(module);
        let listed = self.scopes[module].bindings.named.contains_key("__all__");
        let exported = match listed.then(|| self.lookup_in(end, "__all__", span)).flatten() {
            Some(Ok(all)) => arithmetic::compare(ast::CmpOp::In, &Value::Str(name.into()), &all),
            _ => None,
        };
        let found = match exported {
            Some(true) => Some(self.attribute(&Value::Namespace(module), name, span)),
            None if !name.starts_with('_') => self.lookup_bound(end, name, span),
            _ => None,
        };
        self.leave();
        if found.is_some() {
            self.not_starred.remove(&key);
        }
        found
    }

    fn value_of(&mut self, scope: ScopeId, binding: &Binding<'a>, name: &str) -> Eval<'a> {
        let span = self.end_of(scope).span(binding.range);
        let key = (scope, binding.range, Rc::from(name));
        match self.values.get(&key) {
            Some(Some(known)) => return known.clone(),
            Some(None) => {
                let message = format!("`{name}` is defined through itself, in a cycle of imports");
                return Err(Failure::new(Cause::Cycle, span, message));
            }
            None => {}
        }
        self.enter(span)?;
        self.values.insert(key.clone(), None);
        let value = self.evaluate_binding(scope, binding, name, span);
        let value = value.map_err(|failure| failure.of_variable(name, span));
        match value {
            // Another route to this binding may not meet the cycle.
            Err(Failure { cause: Cause::Cycle, .. }) => self.values.remove(&key),
            _ => self.values.insert(key, Some(value.clone())),
        };
        self.leave();
        value
    }

    fn evaluate_binding(
        &mut self,
        scope: ScopeId,
        binding: &Binding<'a>,
        name: &str,
        span: Span,
    ) -> Eval<'a> {
        let place = self.before(scope, binding.statement);
        let opaque = || Failure::needs_python(span);
        match &binding.source {
            Source::Value(expr, path) => {
                if let (Some(transparent), []) = (self.enum_kind(scope), path.as_slice()) {
                    return self.member(place, expr, name, transparent);
                }
                path.iter().try_fold(self.eval(place, expr, &())?, |value, &index| match value {
                    Value::Tuple(items) => items.get(index).cloned().unwrap_or(Err(opaque())),
                    _ => Err(opaque()),
                })
            }
            Source::Update(op, expr) => {
                let old = self.lookup(place, name, span)?;
                arithmetic::binary(*op, &old, &self.eval(place, expr, &())?, span)
            }
            Source::Module(dotted) => self.import(scope, (0, dotted), name, span),
            Source::From(import, original) => self.import_from(scope, import, original, span),
            Source::Def(ast) => Ok(Value::Def(Def { ast, place, marked: false })),
            Source::Class(class) => Ok(Value::Namespace(self.class_scope(scope, class))),
            Source::Item(key, value) => {
                let Value::Dict(old) = self.lookup(place, name, span)? else {
                    return Err(opaque());
                };
                let mut dict = Dict::default();
                dict.spread(Ok(Value::Dict(old)), span);
                dict.insert(self.eval(place, key, &())?, self.eval(place, value, &()));
                Ok(Value::Dict(dict.into()))
            }
            Source::Method(call) => match (self.lookup(place, name, span)?, &*call.func) {
                (old @ Value::Dict(_), Expr::Attribute(method)) if &method.attr == "update" => {
                    Ok(self.updated_dict(place, Some(old), &call.arguments, &()))
                }
                (old, _) if is_mutable(&old) => Err(opaque()),
                (unchanged, _) => Ok(unchanged),
            },
            Source::Opaque => Err(opaque()),
        }
    }
}
