//! Works out the constants, types and functions that a stencil names, without running Python.
//!
//! The modules are interpreted from top to bottom, over values that are either exact or
//! [`Value::Unknown`]. Three rules make each exact value the one that Python would have:
//!
//! 1. An operation that is not modelled gives an unknown value, which remembers the objects that
//!    it may be or hold ([`slots`]).
//! 2. Code that may run or not, as in a loop or a called function, is interpreted for its writes,
//!    which become unknown ([`uncertainty`]).
//! 3. An object escapes when it is given to unknown code or written through an unknown value
//!    ([`escape`]). From then on, each operation that is not modelled makes it unknown ([`heap`]).
//!
//! The heap keeps its history ([`timeline`]), from which [`queries`] answers for any [`Place`].

mod arithmetic;
mod assignment;
mod attributes;
mod builtins;
mod callbacks;
mod calls;
mod classes;
mod containers;
mod control;
mod dataclasses;
mod enums;
mod equality;
mod escape;
mod eval;
mod failure;
mod files;
mod foreign;
mod functions;
mod heap;
mod imports;
mod library;
mod methods;
mod numeric;
mod overrides;
mod queries;
mod scope;
mod slots;
mod stars;
mod stencils;
mod syntax;
mod timeline;
mod uncertainty;
mod value;

use std::rc::Rc;

use ruff_python_ast as ast;
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use super::surroundings::Surroundings;
use super::{Amendments, limits};
use crate::ir::{Diagnostic, FileId, Sources, Span};
use classes::Class;
use escape::Node;
pub(super) use eval::Locals;
pub(super) use failure::{Cause, Failure};
use files::Files;
use functions::{Call, Function};
use heap::{Heap, Nature};
pub(super) use library::numpy_type;
use overrides::Overrides;
pub(super) use scope::Definition;
use scope::Scope;
pub(super) use stencils::{Configured, Keywords, Role};
pub(super) use syntax::{called_name, dotted_name, has_computation};
pub(super) use timeline::Moment;
pub(super) use value::{Def, Eval, FieldType, Type, Value};
use value::{Kind, Object};

/// One run of a module, of the body of a class, or of a function.
pub(super) type ScopeId = usize;

/// A point in the running of a module, from which names are looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub scope: ScopeId,
    /// The file of the expressions that are evaluated here.
    pub file: FileId,
    pub at: Moment,
    /// Whether the rest of the module has run too, as it has when a function is called.
    pub late: bool,
}

impl Place {
    pub fn span(self, node: impl Ranged) -> Span {
        span_in(self.file, node)
    }
}

fn span_in(file: FileId, node: impl Ranged) -> Span {
    Span { file, start: node.start().into(), end: node.end().into() }
}

pub(super) struct Python<'a> {
    pub sources: Sources,
    pub surroundings: Surroundings,
    pub amendments: &'a Amendments,
    trees: &'a Arena<ast::Mod>,
    files: Files<'a>,
    overrides: Overrides<'a>,

    heap: Heap<'a>,
    scopes: Vec<Scope<'a>>,
    /// The file being compiled.
    root: ScopeId,
    functions: FxHashMap<Node, Function<'a>>,
    classes: Vec<Class<'a>>,
    /// The names that may be methods in any of those classes.
    method_names: FxHashSet<Rc<str>>,
    /// What the program has assigned to the attributes of libraries, by their full names.
    patches: Object,
    /// Leads to every module, for code that finds one by its name.
    all_modules: Node,
    /// Greater than all that modules have created while they were imported.
    imported: Node,
    /// The first node that the current excursion has created.
    first_of_excursion: Node,
    /// The annotations of parameters that Python keeps as text.
    postponed: FxHashSet<(FileId, u32)>,
    /// For the end of a module, the moment after its imports for annotations.
    type_checked: FxHashMap<(ScopeId, Moment), Moment>,

    /// The functions that are being followed, outermost first.
    calls: Vec<Call<'a>>,
    /// The steps that have been spent in them.
    followed_steps: usize,
    /// The escaped function that is being followed, and the first node that it created.
    callback: Option<(Node, Node)>,
    /// Whether an expression is evaluated only for its value.
    is_query: bool,
    /// How many statements around this one may catch an exception.
    guards: usize,
    /// How many operations so far may have raised one.
    risks: usize,
    /// How many of them are a `raise` or an import, and not caught.
    likely_failures: usize,
    /// The last import that failed.
    missing: Option<Value<'a>>,
    depth: usize,
    import_depth: usize,
    steps: usize,
    /// The limit that stopped the interpretation. Nothing is known after that.
    exhausted: Option<Diagnostic>,
}

impl<'a> Python<'a> {
    pub fn new(trees: &'a Arena<ast::Mod>, amendments: &'a Amendments) -> Self {
        let mut heap = Heap::default();
        let patches = heap.allocate(Nature::Data);
        let all_modules = heap.graph.add(Vec::new());
        Self {
            sources: Sources::default(),
            surroundings: Surroundings::new(amendments.replay.clone()),
            amendments,
            trees,
            files: Files::default(),
            overrides: Overrides::default(),
            heap,
            scopes: Vec::new(),
            root: 0,
            functions: FxHashMap::default(),
            classes: Vec::new(),
            method_names: FxHashSet::default(),
            patches: Object { node: patches, kind: Kind::Instance(None), seen: None, truth: None },
            all_modules,
            imported: all_modules,
            first_of_excursion: all_modules,
            postponed: FxHashSet::default(),
            type_checked: FxHashMap::default(),
            calls: Vec::new(),
            followed_steps: 0,
            callback: None,
            is_query: false,
            guards: 0,
            risks: 0,
            likely_failures: 0,
            missing: None,
            depth: 0,
            import_depth: 0,
            steps: 0,
            exhausted: None,
        }
    }

    /// Counts one more level of recursion, to be undone with [`Self::leave`].
    pub fn enter(&mut self, span: Span) -> Result<(), Diagnostic> {
        self.steps += 1;
        if let Some(error) = &self.exhausted {
            return Err(error.clone());
        }
        if self.depth >= limits::EVALUATION_DEPTH {
            let limit = limits::EVALUATION_DEPTH;
            let message = format!("names and expressions nest more than {limit} deep here");
            return Err(Diagnostic::error(span, message));
        }
        if self.steps > limits::EVALUATION_STEPS {
            let limit = limits::EVALUATION_STEPS;
            let message = format!("working out the stencil takes more than {limit} steps");
            return Err(Diagnostic::error(span, message));
        }
        self.depth += 1;
        Ok(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Runs `work` one level deeper. Code that a limit cuts short may have changed anything.
    fn nested<T>(
        &mut self,
        span: Span,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Diagnostic> {
        if let Err(error) = self.enter(span) {
            if !self.is_query {
                self.exhausted = Some(error.clone());
            }
            return Err(error);
        }
        self.followed_steps += usize::from(!self.calls.is_empty());
        let result = work(self);
        self.leave();
        Ok(result)
    }

    /// Gives the next stencil the whole budget of steps.
    pub fn restart_count(&mut self) {
        self.steps = 0;
    }
}
