//! The state of the interpreter, and the limits on its work.

use std::rc::Rc;

use index_vec::IndexVec;
use ruff_python_ast as ast;
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use super::class::Class;
use super::escape::Node;
use super::function::{Call, Function};
use super::heap::{Heap, Nature};
use super::module::Files;
use super::place::ScopeId;
use super::scope::Scope;
use super::timeline::Moment;
use super::value::{ClassId, Kind, Object, Value};
use crate::front::input::Amendments;
use crate::front::limits;
use crate::front::surroundings::Surroundings;
use crate::ir::{Diagnostic, FileId, Sources, Span};

pub(crate) struct Python<'a> {
    pub sources: Sources,
    pub surroundings: Surroundings,
    pub amendments: &'a Amendments,
    pub(super) trees: &'a Arena<ast::Mod>,
    pub(super) files: Files<'a>,
    pub(super) overrides: Overrides<'a>,

    pub(super) heap: Heap<'a>,
    pub(super) scopes: IndexVec<ScopeId, Scope<'a>>,
    /// The file being compiled.
    pub(super) root: ScopeId,
    pub(super) functions: FxHashMap<Node, Function<'a>>,
    pub(super) classes: IndexVec<ClassId, Class<'a>>,
    /// The names that may be methods in any of those classes.
    pub(super) method_names: FxHashSet<Rc<str>>,
    /// What the program has assigned to the attributes of libraries, by their full names.
    pub(super) patches: Object,
    /// Leads to every module, for code that finds one by its name.
    pub(super) all_modules: Node,
    /// Greater than all that modules have created while they were imported.
    pub(super) imported: Node,
    /// The first node that the current excursion has created.
    pub(super) first_of_excursion: Node,
    /// The annotations of parameters that Python keeps as text.
    pub(super) postponed: FxHashSet<(FileId, u32)>,
    /// For the end of a module, the moment after its imports for annotations.
    pub(super) type_checked: FxHashMap<(ScopeId, Moment), Moment>,

    /// The functions that are being followed, outermost first.
    pub(super) calls: Vec<Call<'a>>,
    /// The steps that have been spent in them.
    pub(super) followed_steps: usize,
    /// The escaped function that is being followed, and the first node that it created.
    pub(super) callback: Option<(Node, Node)>,
    /// Whether an expression is evaluated only for its value.
    pub(super) is_query: bool,
    /// How many statements around this one may catch an exception.
    pub(super) guards: usize,
    /// How many operations so far may have raised one.
    pub(super) risks: usize,
    /// How many of them are a `raise` or an import, and not caught.
    pub(super) likely_failures: usize,
    /// The last import that failed.
    pub(super) missing: Option<Value<'a>>,
    pub(super) depth: usize,
    pub(super) import_depth: usize,
    pub(super) steps: usize,
    /// The limit that stopped the interpretation. Nothing is known after that.
    pub(super) exhausted: Option<Diagnostic>,
}

/// The values of the options that the caller gives as Python text.
#[derive(Default)]
pub(super) struct Overrides<'a> {
    /// By option and name. One that is being worked out has none, so that in its own expression
    /// it does not apply: `--define N=N+1` reads the file's `N`.
    pub values: FxHashMap<(&'static str, &'a str), Option<Value<'a>>>,
    pub used: FxHashSet<(&'static str, &'a str)>,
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
            scopes: IndexVec::new(),
            root: ScopeId::new(0),
            functions: FxHashMap::default(),
            classes: IndexVec::new(),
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
    pub(super) fn nested<T>(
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
