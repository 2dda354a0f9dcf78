//! `gtscript.stencil`, whose options may come in several instalments.

use std::rc::Rc;

use super::arguments::Arguments;
use super::function::Role;
use super::interpreter::Python;
use super::place::Place;
use super::syntax::has_computation;
use super::value::{Configured, Def, Keywords, Value};

impl<'a> Value<'a> {
    /// The options so far, if calling this value configures a stencil.
    pub(super) fn stencil_options(&self) -> Option<Keywords<'a>> {
        match self {
            Self::Decorator(options) => Some((**options).clone()),
            Self::Library(path) => match &**path {
                "gtscript.stencil" | "gtscript.lazy_stencil" => Some(Keywords::default()),
                "framework.stencil" => Some(Keywords { is_presumed: true, ..Keywords::default() }),
                _ => None,
            },
            _ => None,
        }
    }
}

impl<'a> Python<'a> {
    pub fn role(&self, def: Def<'a>) -> &Role<'a> {
        &self.functions[&def.node].role
    }

    /// What a factory or a project's own decorator makes of `def`, if it makes just one stencil.
    pub fn only_compilation(&self, def: Def<'a>) -> Option<Configured<'a>> {
        let [only] = self.functions[&def.node].compilations.as_slice() else { return None };
        // A factory that passes on any keywords may as well get none.
        let options = Rc::new(Keywords { more: None, ..(*only.options).clone() });
        Some(Configured { def, options, ..**only })
    }

    /// `keywords` as they are now, whatever happens to the dicts among them later.
    pub(super) fn pinned_keywords(&self, mut keywords: Keywords<'a>) -> Keywords<'a> {
        for (_, value) in &mut keywords.entries {
            *value = self.pinned(value.clone(), self.heap.clock.now());
        }
        keywords
    }

    /// `callee(*arguments)`, if that configures a stencil.
    pub(super) fn configure(
        &mut self,
        callee: &Value<'a>,
        arguments: &Arguments<'a>,
    ) -> Option<Value<'a>> {
        const MOST_OPTIONS: usize = 1 << 10;
        let mut options = callee.stencil_options().filter(|it| it.entries.len() <= MOST_OPTIONS)?;
        if arguments.more_positional.is_some() {
            return None;
        }
        options.extend(&arguments.keywords);
        // `stencil(backend, definition)`, or the decorator that it returns applied to a definition.
        let positional = &arguments.positional;
        let definition =
            positional.iter().find(|it| matches!(it, Value::Def(_))).or(positional.get(1));
        let def = match definition.cloned().or(options.take("definition")) {
            Some(Value::Def(def)) if options.is_presumed && !has_computation(&def.ast.body) => {
                return None;
            }
            Some(Value::Def(def)) => def,
            Some(unknown @ Value::Unknown(_)) => return Some(unknown),
            _ => return Some(Value::Decorator(options.into())),
        };
        let at = self.heap.clock.now();
        let options = Keywords { compiled_at: Some(at), ..self.pinned_keywords(options) }.into();
        let compiled_at = Some(Place { at, ..self.globals_of(def) });
        let stencil = Rc::new(Configured { def, options, compiled_at });
        if !self.calls.is_empty() && self.callback.is_none() && def.node >= self.first_of_excursion
        {
            self.update_function(def.node, |function| function.compilations.push(stencil.clone()));
        }
        Some(Value::Stencil(stencil))
    }
}
