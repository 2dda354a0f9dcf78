//! Values that the caller gives as Python text: externals, defines and dtypes.

use ruff_python_parser::Mode;

use super::*;

#[derive(Default)]
pub(super) struct Overrides<'a> {
    /// By option and name; `None` while one is being worked out.
    values: FxHashMap<(&'static str, &'a str), Option<Eval<'a>>>,
}

impl<'a> Python<'a> {
    /// Evaluates `text`, which is not part of any file, as if it stood at `place`.
    pub fn eval_text(&mut self, name: String, text: &str, place: Place) -> Eval<'a> {
        let (file, tree) = self.parse(name, text.trim(), Mode::Expression)?;
        let ast::Mod::Expression(expression) = tree else {
            unreachable!("parsed as an expression")
        };
        self.eval(Place { file, ..place }, &expression.body, &())
    }

    /// The last of `given` whose name passes `applies`. In its own expression it does not apply,
    /// so `--define N=N+1` reads the file's `N`.
    fn overridden(
        &mut self,
        option: &'static str,
        given: &'a [(String, String)],
        applies: impl Fn(&str) -> bool,
    ) -> Option<Eval<'a>> {
        let (name, text) = given.iter().rfind(|(name, _)| applies(name))?;
        if let Some(known) = self.overrides.values.get(&(option, name.as_str())) {
            return known.clone();
        }
        self.overrides.values.insert((option, name), None);
        let value = match numpy_type(text.trim()).filter(|_| option == "--dtype") {
            Some(named) => Ok(Value::Type(named)),
            None => self.eval_text(format!("<{option} {name}>"), text, self.end_of(0)),
        };
        let value = value.map_err(|failure| failure.diagnostic.into());
        self.overrides.values.insert((option, name), Some(value.clone()));
        Some(value)
    }

    pub fn given_external(&mut self, name: &str) -> Option<Eval<'a>> {
        self.overridden("--external", &self.options.externals, |given| given == name)
    }

    pub fn given_dtype(&mut self, name: &str) -> Option<Eval<'a>> {
        self.overridden("--dtype", &self.options.dtypes, |given| given == name)
    }

    /// What `--define` makes of `name` in the module `scope`. One that names the module wins.
    pub(super) fn defined(&mut self, scope: ScopeId, name: &str) -> Option<Eval<'a>> {
        let defines = &self.options.defines;
        let ScopeKind::Module(module) = &self.scopes[scope].kind else { return None };
        if defines.is_empty() {
            return None;
        }
        let qualified = format!(".{}.{name}", module.name);
        let names_module =
            |given: &str| given.len() > name.len() && qualified.ends_with(&format!(".{given}"));
        self.overridden("--define", defines, names_module)
            .or_else(|| self.overridden("--define", defines, |given| given == name))
    }

    /// Warnings for options that nothing asked for, which are likely misspelt.
    pub fn unused_overrides(&self) -> Vec<Diagnostic> {
        let Options { externals, defines, dtypes, .. } = self.options;
        [("--external", externals), ("--define", defines), ("--dtype", dtypes)]
            .into_iter()
            .flat_map(|(option, given)| given.iter().map(move |(name, _)| (option, name.as_str())))
            .filter(|key| !self.overrides.values.contains_key(key))
            .map(|(option, name)| {
                let message =
                    format!("`{option} {name}` has no effect: the stencil never uses `{name}`");
                Diagnostic::unplaced_warning(message)
            })
            .collect()
    }
}
