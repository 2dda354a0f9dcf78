//! Calls of code that is not at hand.
//!
//! Such code may keep and change all that it is given, unless it is listed here as one that only
//! reads. It is trusted to find nothing else, except by the means of reflection listed here.

use super::arguments::Arguments;
use super::eval::Context;
use super::heap::Nature;
use super::imports::is_standard;
use super::interpreter::Python;
use super::library::lists;
use super::methods::is_reader;
use super::value::{Kind, Object, Value};
use crate::ir::Span;

/// What a function does with its arguments.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// It reads them, and its result holds nothing of them.
    Describes,
    /// It reads them, and its result may hold their items.
    Iterates,
    /// It reads them, and its result may hold them.
    Wraps,
    /// It copies them at all depths, so its result shares only their classes and functions.
    Copies,
    /// Its result may be any module, or lead to one.
    FindsModules,
    /// Its result may hold the caller's variables.
    FindsVariables,
    /// It runs text among the caller's variables.
    Executes,
    Anything,
}

const DESCRIBING: &str = "abs all any ascii bin callable chr complex dir divmod format hasattr hash
    hex id input isinstance issubclass len oct open ord pow print range repr round str";
const ITERATING: &str = "enumerate filter frozenset map reversed sorted tuple zip";
/// With a second argument, these may return it.
const CHOOSING: &str = "iter max min next sum";

const INSPECTING: &str = "currentframe stack getmodule getouterframes getclosurevars";

/// The methods of loggers, files, strings and argument parsers.
const REPORTING: &str = "debug info warning warn error critical exception log write format
    format_map join add_argument";
const OF_STRINGS: &str = "endswith lower replace split startswith strip upper";

/// GT4Py only reads these, and so do the frameworks that hand them on to it.
const STENCIL_OPTIONS: &str = "externals dtypes";

fn effect(path: &str, arguments: usize) -> Effect {
    let (module, name) = path.split_once('.').unwrap_or((path, ""));
    match (module, name) {
        ("builtins", "exec" | "eval") => Effect::Executes,
        ("builtins", "locals" | "vars" | "super") => Effect::FindsVariables,
        ("inspect", _) if lists(INSPECTING, name) => Effect::FindsModules,
        ("builtins", "__import__") | ("importlib", "import_module") | ("__main__", _) => {
            Effect::FindsModules
        }
        ("sys", _) if name == "_getframe" || name.starts_with("modules.") => Effect::FindsModules,
        ("builtins", _) if lists(DESCRIBING, name) => Effect::Describes,
        ("builtins", _) if lists(ITERATING, name) || lists(CHOOSING, name) && arguments == 1 => {
            Effect::Iterates
        }
        ("builtins", "getattr" | "type" | "slice" | "Exception" | "SystemExit") => Effect::Wraps,
        ("builtins", _) if lists(CHOOSING, name) || name.ends_with("Error") => Effect::Wraps,
        ("math" | "pprint" | "textwrap" | "time" | "warnings" | "gtscript", _) => Effect::Describes,
        ("json" | "yaml" | "pickle" | "toml", "dump" | "dumps" | "safe_dump") => Effect::Describes,
        ("sys", "stdout.write" | "stderr.write" | "exit") => Effect::Describes,
        ("logging" | "loguru", _) if lists(REPORTING, name.trim_start_matches("logger.")) => {
            Effect::Describes
        }
        ("copy", "deepcopy") | ("dataclasses", "asdict" | "astuple") => Effect::Copies,
        ("copy", "copy") | ("collections", "OrderedDict") => Effect::Iterates,
        ("itertools" | "statistics" | "matplotlib" | "pandas" | "xarray", _) => Effect::Iterates,
        ("gt4py" | "gridwind", _) if name.starts_with("storage.") => Effect::Iterates,
        // `np.random.shuffle` changes a list, and so is left out.
        ("numpy", _) if !name.contains('.') => Effect::Iterates,
        ("os" | "typing", _) | ("functools", "partial") | ("types", "MappingProxyType") => {
            Effect::Wraps
        }
        ("dataclasses", "field" | "fields") => Effect::Wraps,
        _ => Effect::Anything,
    }
}

/// The result of a decorator that only labels what it decorates, or of a call that makes one.
fn labelled<'a>(path: &str, arguments: &Arguments<'a>) -> Option<Value<'a>> {
    const LABEL: &str = "functools.wraps()";
    let labels =
        [LABEL, "functools.total_ordering"].contains(&path) || path.starts_with("pytest.mark.");
    match arguments.only_positional() {
        Some([decorated]) if labels && (path == LABEL || !arguments.decorates) => {
            Some(decorated.clone())
        }
        _ => (labels || path == "functools.wraps").then(|| Value::Library(LABEL.into())),
    }
}

impl<'a> Python<'a> {
    pub(super) fn call_unknown(
        &mut self,
        cx: Context<'_, 'a>,
        callee: &Value<'a>,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        let (path, values) = (callee.library_path(), arguments.values());
        if let Some(result) = path.and_then(|path| labelled(path, arguments)) {
            return result;
        }
        if let (Some("importlib.import_module"), [name]) = (path, values.as_slice()) {
            return self.module_named(name, span);
        }
        let is_function = |value: &Value| {
            matches!(value, Value::Def(_) | Value::Object(Object { kind: Kind::Lambda, .. }))
        };
        let effect = match (path, callee) {
            (Some(path), _) => match effect(path, values.len()) {
                // It may hand the other arguments to the function.
                Effect::Iterates
                    if !path.starts_with("builtins.") && values.iter().any(is_function) =>
                {
                    Effect::Anything
                }
                effect => effect,
            },
            (_, Value::Type(_) | Value::Stencil(_)) => Effect::Describes,
            _ => Effect::Anything,
        };
        self.heap.thaws |= path == Some("builtins.object.__setattr__");
        let called = match path {
            Some("builtins.map" | "builtins.filter") => self.call_mapped(&values, span),
            _ if matches!(effect, Effect::Iterates | Effect::Wraps) => {
                self.call_key(arguments, &values, span)
            }
            _ => None,
        };
        let mut reach = Vec::from_iter(called.and_then(|result| result.reach()));
        match effect {
            Effect::Describes => {}
            Effect::Iterates => reach.extend(values.iter().filter_map(Value::reach_of_items)),
            Effect::Wraps => reach.extend(values.iter().filter_map(Value::reach)),
            Effect::Copies => {
                let held = values
                    .iter()
                    .filter_map(Value::reach)
                    .flat_map(|it| self.heap.graph.reachable(it));
                let held: Vec<_> = held.collect();
                self.steps += held.len();
                let is_code = |node: &_| {
                    self.functions.contains_key(node) || self.heap.nature(*node) == Nature::Scope
                };
                reach.extend(held.into_iter().filter(is_code));
            }
            Effect::FindsVariables => reach.push(self.scopes[cx.scope].variables.node),
            Effect::FindsModules => {
                reach.extend(values.iter().filter_map(Value::reach).chain(self.any_module()));
                reach.push(self.scopes[cx.scope].variables.node);
            }
            Effect::Executes | Effect::Anything => self.give_away(callee, arguments),
        }
        if effect == Effect::Executes && arguments.positional.len() < 2 {
            self.execute_unknown_text(cx, span);
        }
        // Even a reader may call a function.
        for function in values.iter().filter(|it| is_function(it)) {
            function.reach().into_iter().for_each(|node| self.heap.escape(node));
        }
        self.unknown_reaching(span, &[std::slice::from_ref(callee), &values].concat(), reach)
    }

    fn give_away(&mut self, callee: &Value<'a>, arguments: &Arguments<'a>) {
        let is_definition = |it: &Value| matches!(it, Value::Def(def) if self.is_gtscript(*def));
        let origin = callee.as_unknown().and_then(|it| it.origin.as_deref());
        let mut given = arguments.clone();
        if arguments.decorates
            || arguments.values().iter().any(is_definition)
            || origin.is_some_and(|origin| !is_standard(origin))
        {
            given.keywords.entries.retain(|(name, _)| !lists(STENCIL_OPTIONS, name));
        }
        given
            .values()
            .iter()
            .chain([callee])
            .filter_map(Value::reach)
            .for_each(|node| self.heap.escape(node));
    }

    fn execute_unknown_text(&mut self, cx: Context<'_, 'a>, span: Span) {
        for scope in Vec::from_iter(self.enclosing(cx.scope)) {
            let variables = self.scopes[scope].variables;
            for (_, entry) in self.entries(variables) {
                entry.value.reach().into_iter().for_each(|node| self.heap.escape(node));
            }
            self.blur(variables, &[], span);
        }
    }

    /// `owner.name(*arguments)` for an owner whose methods are not modelled.
    pub(super) fn call_unknown_method(
        &mut self,
        owner: Value<'a>,
        name: &str,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        // The owner may be an instance of any class of the user's.
        let is_familiar = !self.method_names.contains(name) || owner.as_unknown().is_none();
        let operands = [vec![owner.clone()], arguments.values()].concat();
        if is_familiar && (lists(REPORTING, name) || lists(OF_STRINGS, name)) {
            return self.unknown_reaching(span, &operands, owner.reach());
        }
        if is_familiar && is_reader(name) {
            return self.unknown(span, &operands);
        }
        self.heap.thaws |= name == "__setattr__";
        self.give_away(&owner, arguments);
        self.unknown_reaching(span, &operands, None)
    }

    /// Follows the `key=` of a function that sorts or chooses among `sources`.
    pub(super) fn call_key(
        &mut self,
        arguments: &Arguments<'a>,
        sources: &[Value<'a>],
        span: Span,
    ) -> Option<Value<'a>> {
        let key = arguments.keywords.get("key")?.clone();
        let sources = [&[key], sources].concat();
        self.call_mapped(&sources, span)
    }

    /// Follows the calls of the first of `values` with items of the others, now or later.
    fn call_mapped(&mut self, values: &[Value<'a>], span: Span) -> Option<Value<'a>> {
        let (function, sources) =
            values.split_first().filter(|(function, _)| function.reach().is_some())?;
        let items = Arguments {
            more_positional: Some(self.derived(span, sources)),
            ..Arguments::default()
        };
        let (mut passes, mut results) = (self.alternatives(None, span), Vec::new());
        passes.may_run_later = true;
        self.repeatedly(passes, span, |python| {
            results.push(python.apply(python.context(python.root), function, &items, span))
        });
        Some(self.unknown(span, &results))
    }
}
