//! `from module import *`

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::containers::STEPS_PER_COPY;
use super::equality::Key;
use super::failure::Failure;
use super::interpreter::Python;
use super::library;
use super::place::ScopeId;
use super::value::{Kind, Object, Unknown, Value};
use crate::ir::Span;

impl<'a> Python<'a> {
    pub(super) fn import_all(&mut self, scope: ScopeId, module: &Value<'a>, span: Span) {
        let source = match module {
            Value::Library(path) => return self.import_library(scope, path, span),
            Value::Object(Object { kind: Kind::Module(source), .. }) => *source,
            _ => return self.import_anything(scope, module, span),
        };
        let variables = self.scopes[source].variables;
        let all = self.variable(source, None, "__all__", span);
        if let Some(names) = all.as_ref().and_then(|all| self.strings(all)) {
            for name in names {
                let value = self.attribute(module, &name, span);
                self.declare_name(scope, &name, value, span);
            }
            return;
        }

        if self.read(variables, &Key::Any).is_some() {
            let unknown = self.unknown(span, std::slice::from_ref(module));
            self.import_anything(scope, &unknown, span);
        }
        for path in self.module(source).map(|it| it.starred.clone()).unwrap_or_default() {
            self.import_library(scope, &path, span);
        }
        for (key, entry) in self.entries(variables) {
            let Key::Text(name) = key else { continue };
            if all.is_none() && name.starts_with('_') {
                continue;
            }
            let Some(value) = self.variable(source, None, &name, span) else { continue };
            let mut among = self.alternatives(None, span);
            self.steps += STEPS_PER_COPY;
            self.declare_name(scope, &name, value, span);
            if all.is_some() || !entry.is_certain {
                among.presumes_bound = true;
                self.merge(&mut among);
            }
        }
    }

    fn strings(&mut self, list: &Value<'a>) -> Option<Vec<Rc<str>>> {
        let as_string = |item| if let Value::Str(text) = item { Some(text) } else { None };
        self.sequence(list)?.into_iter().map(as_string).collect()
    }

    /// A module whose names are unknown may replace any data.
    fn import_anything(&mut self, scope: ScopeId, unknown: &Value<'a>, span: Span) {
        self.replace_variables(scope, None, span, |_, old| {
            (!old.is_code()).then(|| unknown.clone())
        });
    }

    /// Names that the module does not bind are looked for in the library when they are read.
    fn import_library(&mut self, scope: ScopeId, path: &Rc<str>, span: Span) {
        let unknown = Value::from(Failure::needs_python(span));
        self.replace_variables(scope, Some(path.clone()), span, |name, old| {
            let may_replace = !old.is_code() && library::may_export(path, name);
            library::starred(path, name).or_else(|| may_replace.then(|| unknown.clone()))
        });
        self.update_module(scope, |module| {
            module.starred.retain(|other| other != path);
            module.starred.push(path.clone());
        });
    }

    /// Gives each variable the value that `replacement` has for it, if any. It need only look at
    /// those that have been written since the last import from the same `library`.
    fn replace_variables(
        &mut self,
        scope: ScopeId,
        library: Option<Rc<str>>,
        span: Span,
        replacement: impl Fn(&str, &Value<'a>) -> Option<Value<'a>>,
    ) {
        let variables = self.scopes[scope].variables;
        let start = self.scopes[scope].star_marks.get(&library).copied().unwrap_or(0);
        let mut seen = FxHashSet::default();
        let written = self.heap.written_names(variables.node)[start..].to_vec();
        for name in written {
            let is_due = !name.starts_with('_') && seen.insert(name.clone());
            let Some(old) =
                is_due.then(|| self.read(variables, &Key::Text(name.clone()))).flatten()
            else {
                continue;
            };
            let Some(mut new) = replacement(&name, &old.value) else { continue };
            if let Some(unknown) = new.as_unknown() {
                let reach =
                    self.heap.graph.union(unknown.reach.into_iter().chain(old.value.reach()));
                let (failure, dependent) = (unknown.failure.clone(), Some(name.clone()));
                new = Unknown { dependent, ..Unknown::new(failure, reach) }.into();
            }
            self.steps += STEPS_PER_COPY;
            self.put_named(variables, &name, new, span);
        }
        let end = self.heap.written_names(variables.node).len();
        self.scopes[scope].star_marks.insert(library, end);
    }
}
