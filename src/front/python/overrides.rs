//! Values that the caller gives as Python text: externals, defines and dtypes.

use ruff_python_ast::{self as ast, Expr};
use ruff_python_parser::Mode;
use rustc_hash::FxHashSet;

use super::eval::Context;
use super::failure::Failure;
use super::interpreter::Python;
use super::library::numpy_type;
use super::place::{Place, ScopeId};
use super::value::{Eval, Value};
use crate::front::input::Amendments;
use crate::ir::{Diagnostic, FileId};

const DEFINE: &str = "--define";

/// The failure of an option's expression is not that of the variable which it replaces.
fn of_option<'a>(value: Eval<'a>) -> Value<'a> {
    value.unwrap_or_else(|failure| Failure::from(failure.diagnostic).into())
}

impl<'a> Python<'a> {
    /// Parses `text`, which is not part of any file.
    pub fn parse_expression(
        &mut self,
        name: String,
        text: &str,
    ) -> Result<(FileId, &'a Expr), Failure> {
        let (file, tree) = self.parse(name, text.trim(), Mode::Expression)?;
        let ast::Mod::Expression(expression) = tree else {
            unreachable!("parsed as an expression")
        };
        Ok((file, &expression.body))
    }

    fn given(
        &mut self,
        option: &'static str,
        given: &'a [(String, String)],
        name: &str,
    ) -> Option<Eval<'a>> {
        let (name, text) = given.iter().rfind(|(given, _)| given == name)?;
        let key = (option, name.as_str());
        self.overrides.used.insert(key);
        if let Some(known) = self.overrides.values.get(&key) {
            return known.clone().map(Value::known);
        }
        self.overrides.values.insert(key, None);
        let value = of_option(match numpy_type(text.trim()).filter(|_| option == "--dtype") {
            Some(named) => Ok(Value::Type(named)),
            None => self.parse_expression(format!("<{option} {name}>"), text).and_then(
                |(file, expr)| self.eval(Place { file, ..self.end_of(self.root) }, expr, &()),
            ),
        });
        self.overrides.values.insert(key, Some(value.clone()));
        Some(value.known())
    }

    pub fn given_external(&mut self, name: &str) -> Option<Eval<'a>> {
        self.given("--external", &self.amendments.externals, name)
    }

    pub fn given_dtype(&mut self, name: &str) -> Option<Eval<'a>> {
        self.given("--dtype", &self.amendments.dtypes, name)
    }

    /// Evaluates each `--define` in the file as it stands, and returns whether any is new.
    pub(super) fn evaluate_defines(&mut self) -> bool {
        let (mut is_new, mut seen) = (false, FxHashSet::default());
        for (name, text) in
            self.amendments.defines.iter().rev().filter(|(name, _)| seen.insert(name))
        {
            let old = self.overrides.values.remove(&(DEFINE, name.as_str())).flatten();
            let new = self.parse_expression(format!("<{DEFINE} {name}>"), text).and_then(
                |(file, expr)| {
                    self.evaluate(Context { file, ..self.context(self.root) }, expr).known()
                },
            );
            is_new |= match (old.map(Value::known), &new) {
                (Some(Ok(old)), Ok(new)) => !old.is_interchangeable(new),
                (Some(Err(old)), Err(new)) => old.diagnostic.message() != new.diagnostic.message(),
                _ => true,
            };
            self.overrides.values.insert((DEFINE, name), Some(of_option(new)));
        }
        is_new
    }

    /// What `--define` makes of `name` in the module `scope`. One that names the module wins.
    pub(super) fn defined(&mut self, scope: ScopeId, name: &str) -> Option<Value<'a>> {
        let module = &self.module(scope)?.name;
        let names_module = |given: &&str| {
            let prefix = given.strip_suffix(name).and_then(|prefix| prefix.strip_suffix('.'));
            let rest = prefix.and_then(|prefix| module.strip_suffix(prefix));
            rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let mut given = self.amendments.defines.iter().rev().map(|(given, _)| given.as_str());
        let key =
            (DEFINE, given.clone().find(names_module).or_else(|| given.find(|it| *it == name))?);
        let value = self.overrides.values.get(&key)?.clone();
        self.overrides.used.insert(key);
        value
    }

    /// Warnings for options that nothing asked for, which are likely misspelt.
    pub fn unused_overrides(&self) -> Vec<Diagnostic> {
        let Amendments { externals, defines, dtypes, .. } = self.amendments;
        [("--external", externals), (DEFINE, defines), ("--dtype", dtypes)]
            .into_iter()
            .flat_map(|(option, given)| given.iter().map(move |(name, _)| (option, name.as_str())))
            .filter(|key| !self.overrides.used.contains(key))
            .map(|(option, name)| {
                let message =
                    format!("`{option} {name}` has no effect: the stencil never uses `{name}`");
                Diagnostic::unplaced_warning(message)
            })
            .collect()
    }
}
