//! Which binding of a name holds at a place, and its value.

use ruff_python_ast::Expr;

use super::scope::{Binding, Condition, Source, Test};
use super::value::{Member, define_hint};
use super::*;
use crate::ir::did_you_mean;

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

    /// The last binding of `name` in the scope of `place` itself that has run.
    fn lookup_in(&mut self, place: Place, name: &str, span: Span) -> Option<Eval<'a>> {
        let mut skipped = None;
        let mut before = if place.late { u32::MAX } else { place.at };
        while let Some(binding) = self.last_binding(place.scope, name, before) {
            before = u32::from(binding.statement.end()).checked_sub(1).unwrap_or(0);
            let is_star = matches!(binding.source, Source::From(_, "*"));
            let starred = is_star.then(|| self.starred(place.scope, &binding, name, span));
            if let Some(None) = starred {
                continue;
            }
            let bound_at = self.end_of(place.scope).span(binding.range);
            match self.holds(place, binding.condition.as_deref(), name) {
                Ok(true) => {}
                Ok(false) => {
                    skipped = skipped.or(Some(binding).filter(|_| !is_star));
                    continue;
                }
                // A method that may have been called changes only a container.
                Err(_) if matches!(binding.source, Source::Method(_)) => {
                    match self.lookup_in(self.before(place.scope, binding.statement), name, span) {
                        Some(Ok(Value::Dict(_) | Value::Tuple(_))) => {
                            return Some(Err(
                                Failure::needs_python(bound_at).of_variable(name, bound_at)
                            ));
                        }
                        earlier => return earlier,
                    }
                }
                Err(failure) => {
                    let own = (failure.cause != Cause::NeedsPython
                        && failure.cause != Cause::Cycle)
                        .then(|| {
                            format!(
                                "`{name}` depends on it, and `--define {name}=VALUE` would do too"
                            )
                        });
                    return Some(Err(failure.of_variable(name, bound_at).notes(own)));
                }
            }
            return starred.flatten().or_else(|| Some(self.value_of(place.scope, &binding, name)));
        }
        // Imports under `if TYPE_CHECKING:` serve annotations, though they never run.
        let import =
            skipped.filter(|b| matches!(b.source, Source::From(..) | Source::Module(_)))?;
        let test = import.condition.as_ref()?.test;
        matches!(test, Test::Truth(test) if dotted_name(test)?.ends_with("TYPE_CHECKING"))
            .then(|| self.value_of(place.scope, &import, name))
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
                    return Err(Failure::needs_python(
                        self.end_of(place.scope).span(condition.scope),
                    ));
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
                (Value::Dict(_) | Value::Tuple(_), _) => Err(opaque()),
                (unchanged, _) => Ok(unchanged),
            },
            Source::Opaque => Err(opaque()),
        }
    }

    fn bases(&mut self, class: ScopeId) -> Vec<Eval<'a>> {
        let ScopeKind::Class(ast, outer) = self.scopes[class].kind else { return Vec::new() };
        ast.bases().iter().map(|base| self.eval(outer, base, &())).collect()
    }

    /// If the class is an enum, whether its members also are their values.
    pub(super) fn enum_kind(&mut self, class: ScopeId) -> Option<bool> {
        let bases: Vec<_> = self.bases(class).into_iter().flatten().collect();
        let is_enum =
            |base: &Value| matches!(base, Value::Library(path) if path.starts_with("enum."));
        let is_opaque = |base: &Value| base.is_library("enum.Enum") || base.is_library("enum.Flag");
        bases.iter().any(is_enum).then(|| !bases.iter().all(is_opaque))
    }

    fn member(&mut self, place: Place, expr: &'a Expr, name: &str, transparent: bool) -> Eval<'a> {
        let span = place.span(expr);
        let counts = |base: &Eval| {
            base.as_ref().is_ok_and(|b| b.is_library("enum.Enum") || b.is_library("enum.IntEnum"))
        };
        let value = match expr {
            Expr::Call(call)
                if self.eval(place, &call.func, &())?.is_library("enum.auto")
                    && self.bases(place.scope).iter().any(counts) =>
            {
                let mut highest = 0;
                for earlier in self.members(place, span)? {
                    let value = earlier.value.as_integer();
                    highest = highest.max(value.ok_or_else(|| Failure::needs_python(span))?);
                }
                Value::Int(highest + 1)
            }
            _ => match self.eval(place, expr, &())? {
                alias @ Value::Member(_) => return Ok(alias),
                value => value,
            },
        };
        let member = Member { class: place.scope, name: name.into(), value, transparent };
        Ok(Value::Member(member.into()))
    }

    /// The members of the enum around `place` that are bound before it.
    pub(super) fn members(
        &mut self,
        place: Place,
        span: Span,
    ) -> Result<Vec<Rc<Member<'a>>>, Failure> {
        let mut names: Vec<_> = self.scopes[place.scope].bindings.named.keys().cloned().collect();
        names.sort();
        let mut members = Vec::new();
        for name in names.iter().filter(|name| !name.starts_with('_')) {
            if let Some(Value::Member(member)) = self.lookup_in(place, name, span).transpose()? {
                members.push(member);
            }
        }
        Ok(members)
    }

    /// `owner.name`
    pub fn attribute(&mut self, owner: &Value<'a>, name: &str, span: Span) -> Eval<'a> {
        match (owner, name) {
            (Value::Namespace(scope), _) => {
                self.enter(span)?;
                let found = self.namespace_attribute(*scope, name, span);
                self.leave();
                found
            }
            (Value::Library(path), _) => Ok(library::attribute(path, name)),
            (Value::Member(member), "value") => Ok(member.value.clone()),
            (Value::Member(member), "name") => Ok(Value::Str(member.name.clone())),
            (Value::Type(_), "type") | (Value::Def(_), "__func__") => Ok(owner.clone()),
            (Value::Field(field), "dtype") if field.element.is_ok() => {
                field.element.clone().map(Value::Type).map_err(|_| Failure::needs_python(span))
            }
            _ => Err(Failure::needs_python(span)),
        }
    }

    fn namespace_attribute(&mut self, scope: ScopeId, name: &str, span: Span) -> Eval<'a> {
        let end = self.end_of(scope);
        let owner = match &self.scopes[scope].kind {
            ScopeKind::Module(module) => {
                let owner = format!("the module `{}`", module.name);
                match self.lookup_bound(end, name, span) {
                    // `from . import name` in a package asks the package for that very name.
                    found @ (None | Some(Err(Failure { cause: Cause::Cycle, .. }))) => {
                        if let Some(found) = self.submodule(scope, name).or(found) {
                            return found;
                        }
                    }
                    Some(found) => return found,
                }
                owner
            }
            ScopeKind::Class(class, _) => {
                let owner = format!("the class `{}`", class.name);
                match self.lookup_in(end, name, span) {
                    Some(Err(failure)) => return self.defined(0, name).unwrap_or(Err(failure)),
                    Some(found) => return found,
                    None => {}
                }
                for base in self.bases(scope) {
                    if let base @ Value::Namespace(_) = base? {
                        match self.attribute(&base, name, span) {
                            Err(Failure { cause: Cause::Unbound, .. }) => {}
                            found => return found,
                        }
                    }
                }
                owner
            }
            ScopeKind::Function(_) => return Err(Failure::needs_python(span)),
        };
        let similar =
            did_you_mean(name, self.scopes[scope].bindings.named.keys().map(|name| &**name));
        let failure = Failure::new(Cause::Unbound, span, format!("{owner} has no `{name}`"));
        Err(failure.notes([similar.unwrap_or_else(|| define_hint(name))]))
    }
}
