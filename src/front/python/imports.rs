//! Running modules, and `import`.

use std::mem::take;

use ruff_python_ast as ast;

use super::equality::Key;
use super::escape::Node;
use super::eval::Context;
use super::failure::{Cause, Failure, define_hint};
use super::interpreter::Python;
use super::library::{self, lists};
use super::module::{Found, Parsed};
use super::place::ScopeId;
use super::scope::ScopeKind;
use super::value::{Kind, Object, Unknown, Value};
use crate::front::input::Input;
use crate::front::limits;
use crate::ir::Span;

/// Modules that are not modelled, but whose import is known to succeed.
const STANDARD: &str = "abc argparse collections configparser contextlib copy datetime decimal
    fractions importlib inspect io itertools json logging numbers operator pathlib pickle platform
    pprint random re shutil string subprocess tempfile textwrap time warnings";

pub(super) fn is_standard(path: &str) -> bool {
    path.split('.').next().is_some_and(|top| lists(STANDARD, top))
}

impl<'a> Python<'a> {
    /// Reads and interprets the file that holds the stencils.
    pub fn open(&mut self, input: Input) -> Result<ScopeId, Failure> {
        let root = self.read_root(input)?;
        self.root = self.add_module(&root);
        self.evaluate_defines();
        // A define is read at the end of the file, though it applies from the start. So the file
        // runs again while that gives news; each time one more define is final.
        for remaining in (0..=self.amendments.defines.len()).rev() {
            self.files.runs.clear();
            self.all_modules = self.heap.graph.add(Vec::new());
            self.restart_count();
            self.root = self.add_module(&root);
            self.run_module(self.root, &root);
            self.run_callbacks(Span::default());
            if remaining == 0 || !self.evaluate_defines() {
                break;
            }
        }
        self.heap.clock.stop();
        self.restart_count();
        self.exhausted.clone().map_or(Ok(self.root), |error| Err(error.into()))
    }

    fn add_module(&mut self, parsed: &Parsed<'a>) -> ScopeId {
        self.add_scope(ScopeKind::Module(parsed.module.clone()), None, parsed.file)
    }

    fn run_module(&mut self, scope: ScopeId, parsed: &Parsed<'a>) {
        self.files
            .runs
            .entry(parsed.key.clone())
            .or_default()
            .push((self.heap.clock.tick(), scope));
        self.heap.link(self.all_modules, self.scopes[scope].variables.node);
        let outer = (self.guards, self.is_query, self.risks, self.likely_failures);
        (self.guards, self.is_query) = (0, false);
        // Each module has the whole budget, however large the framework is.
        let spent = (take(&mut self.steps), take(&mut self.followed_steps));
        self.import_depth += 1;
        self.building_scope(scope, |python| python.execute_all(python.context(scope), parsed.body));
        self.import_depth -= 1;
        (self.steps, self.followed_steps) = spent;
        // A module that is at hand is taken to work, unless it says or shows that it may not.
        self.risks = outer.2 + usize::from(self.likely_failures != outer.3);
        (self.guards, self.is_query) = (outer.0, outer.1);
        self.imported = self.heap.graph.frontier();
        self.update_module(scope, |module| module.has_run = true);
    }

    /// Runs a module unless it has run. Returns it, and whether it is new.
    fn imported_module(
        &mut self,
        found: Found<'a>,
        span: Span,
    ) -> Option<Result<(Object, bool), Failure>> {
        Some(found?.and_then(|parsed| {
            let runs = self.files.runs.get(&parsed.key).map_or(&[][..], Vec::as_slice);
            if let Some(&(_, scope)) = self.heap.clock.latest_lasting(self.heap.clock.now(), runs) {
                return Ok((self.scopes[scope].variables, false));
            }
            if self.import_depth > limits::IMPORT_DEPTH {
                let limit = limits::IMPORT_DEPTH;
                return Err(Failure::invalid(
                    span,
                    format!("this is imported through more than {limit} modules"),
                ));
            }
            let scope = self.add_module(&parsed);
            self.run_module(scope, &parsed);
            Ok((self.scopes[scope].variables, true))
        }))
    }

    pub(super) fn submodule(
        &mut self,
        package: ScopeId,
        name: &str,
        span: Span,
    ) -> Option<Result<Value<'a>, Failure>> {
        let found = self.find_submodule(package, name);
        Some(self.imported_module(found, span)?.map(|(module, is_new)| {
            let package = self.scopes[package].variables;
            if is_new {
                self.heap.link(package.node.contents(), module.node);
                // Where the name is free, the module is found again whenever it is asked for.
                if self.read(package, &Key::text(name)).is_some() {
                    self.put_named(package, name, Value::Object(module), span);
                }
            }
            Value::Object(module)
        }))
    }

    /// The module `dotted`, after `level` leading dots. `wanted` is the name it is imported for.
    fn import(
        &mut self,
        scope: ScopeId,
        (level, dotted): (u32, &str),
        wanted: &str,
        span: Span,
    ) -> Value<'a> {
        let mut parts = dotted.split('.').filter(|part| !part.is_empty());
        let top = if level == 0 { parts.next().unwrap_or_default() } else { "" };
        let mut module = library::module(top).map(Ok).or_else(|| {
            let found = if level == 0 {
                self.find_top_module(top)
            } else {
                self.find_enclosing_package(scope, level)
            };
            Some(self.imported_module(found, span)?.map(|(module, _)| Value::Object(module)))
        });
        for part in parts {
            module = match module {
                Some(Ok(Value::Library(path))) => Some(Ok(library::attribute(&path, part))),
                Some(Ok(Value::Object(Object { kind: Kind::Module(package), .. }))) => {
                    self.submodule(package, part, span)
                }
                other => other.filter(Result::is_err),
            };
        }
        let written = format!("{}{dotted}", ".".repeat(level as usize));
        let failure = match module {
            Some(Ok(module)) => return module,
            Some(Err(failure)) => failure,
            None => no_module(&written, wanted, span),
        };
        let missing =
            Value::from(Unknown { origin: Some(written.into()), ..Unknown::new(failure, None) });
        if !is_standard(top) {
            self.import_fails(&missing, span);
        }
        missing
    }

    /// Leads to what reflection may find. Large frameworks are full of it, in functions that
    /// unknown code could call but has no reason to, so there it is taken to find nothing.
    pub(super) fn any_module(&self) -> Option<Node> {
        self.callback.is_none().then_some(self.all_modules)
    }

    /// `sys.modules[name]` or `importlib.import_module(name)`
    pub(super) fn module_named(&mut self, name: &Value<'a>, span: Span) -> Value<'a> {
        let Value::Str(name) = name else {
            return self.unknown_reaching(span, &[], self.any_module());
        };
        self.doubt(span);
        match self.module(self.root) {
            Some(root) if root.name == **name || &**name == "__main__" => {
                Value::Object(self.scopes[self.root].variables)
            }
            _ => self.import(self.root, (0, name), name, span),
        }
    }

    fn import_fails(&mut self, missing: &Value<'a>, span: Span) {
        self.doubt(span);
        self.likely_failures += 1;
        self.missing = Some(missing.clone());
    }

    pub(super) fn import_statement(&mut self, cx: Context<'_, 'a>, import: &'a ast::StmtImport) {
        for alias @ ast::Alias { name, asname, .. } in &import.names {
            let (top, span) = (name.split('.').next().unwrap_or_default(), cx.span(alias));
            let bound = asname.as_deref().unwrap_or(top);
            let mut module = self.import(cx.scope, (0, name), bound, span);
            // `import a.b` binds `a`, and `import a.b as c` binds `a.b`.
            if asname.is_none() && top != name.as_str() {
                module = self.import(cx.scope, (0, top), bound, span);
            }
            self.declare_name(cx.scope, bound, module, span);
        }
    }

    pub(super) fn import_from(&mut self, cx: Context<'_, 'a>, import: &'a ast::StmtImportFrom) {
        let source = (import.level, import.module.as_deref().unwrap_or_default());
        for alias @ ast::Alias { name, asname, .. } in &import.names {
            let span = cx.span(alias);
            if (source, name.as_str()) == ((0, "__future__"), "annotations") {
                self.update_module(cx.scope, |module| module.postpones_annotations = true);
            }
            let module = self.import(cx.scope, source, name, span);
            if name == "*" {
                self.import_all(cx.scope, &module, span);
                continue;
            }
            let risks = self.risks;
            let value = self.attribute(&module, name, span);
            if value.as_unknown().is_some_and(|it| it.failure.cause == Cause::Unbound) {
                self.import_fails(&value, span);
            } else if !matches!(&module, Value::Library(path) if library::may_lack(path, name))
                && !matches!(module, Value::Object(_))
            {
                self.risks = risks;
            }
            self.declare_name(cx.scope, asname.as_ref().unwrap_or(name), value, span);
        }
    }
}

fn no_module(module: &str, wanted: &str, span: Span) -> Failure {
    let message = format!("cannot find the module `{module}`, which gives `{wanted}`");
    let path = "if it is GTScript or constants, name the folder that holds it with `--path DIR`";
    let define = (wanted != "*").then(|| define_hint(wanted));
    Failure::new(Cause::NoModule, span, message).notes([path.to_owned()]).notes(define)
}
