//! Works out the constants, types and functions that a stencil names, lazily and without running
//! Python. Only the statements that a name depends on are ever looked at.

mod arithmetic;
mod classes;
mod eval;
mod imports;
mod library;
mod lookup;
mod overrides;
mod scope;
mod value;

use std::path::PathBuf;
use std::rc::Rc;

use ruff_python_ast::{self as ast, Stmt};
use ruff_text_size::{Ranged, TextRange};
use rustc_hash::{FxHashMap, FxHashSet};
use typed_arena::Arena;

use super::{Options, limits};
use crate::ir::{Diagnostic, FileId, Sources, Span};
pub(super) use eval::Locals;
pub(super) use library::numpy_type;
use overrides::Overrides;
use scope::Bindings;
pub(super) use scope::dotted_name;
use value::Object;
pub(super) use value::{Cause, Configured, Def, Dict, Eval, Failure, FieldType, Type, Value};

pub(super) type ScopeId = usize;

/// A point in the running of a module, from which names are looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub scope: ScopeId,
    /// The file of the expressions that are evaluated here.
    pub file: FileId,
    /// A byte offset into the scope's file.
    pub at: u32,
    /// Whether the rest of the scope has run too, as it has when a function is called.
    pub late: bool,
}

impl Place {
    pub fn span(self, node: impl Ranged) -> Span {
        Span { file: self.file, start: node.start().into(), end: node.end().into() }
    }
}

struct Scope<'a> {
    kind: ScopeKind<'a>,
    file: FileId,
    bindings: Bindings<'a>,
}

enum ScopeKind<'a> {
    Module(Module),
    /// With the place of its `class` statement.
    Class(&'a ast::StmtClassDef, Place),
    /// With the place of its `def`.
    Function(Place),
}

#[derive(Clone)]
struct Module {
    name: String,
    /// Where its relative imports start.
    folder: PathBuf,
    is_package: bool,
}

pub(super) struct Python<'a> {
    pub sources: Sources,
    pub options: &'a Options,
    trees: &'a Arena<ast::Mod>,
    /// The file being compiled is the first.
    scopes: Vec<Scope<'a>>,
    search_path: Vec<PathBuf>,
    modules: FxHashMap<PathBuf, Result<ScopeId, Failure>>,
    inner_scopes: FxHashMap<(ScopeId, TextRange), ScopeId>,
    /// The value of each binding so far; `None` while it is being worked out.
    values: FxHashMap<(ScopeId, TextRange, Rc<str>), Option<Eval<'a>>>,
    /// The names that are being looked for through `import *`, or that it is known not to give.
    not_starred: FxHashSet<(ScopeId, Rc<str>)>,
    overrides: Overrides<'a>,
    depth: usize,
    import_depth: usize,
    steps: usize,
}

impl<'a> Python<'a> {
    pub fn new(trees: &'a Arena<ast::Mod>, options: &'a Options) -> Self {
        Self {
            sources: Sources::default(),
            options,
            trees,
            scopes: Vec::new(),
            search_path: Vec::new(),
            modules: FxHashMap::default(),
            inner_scopes: FxHashMap::default(),
            values: FxHashMap::default(),
            not_starred: FxHashSet::default(),
            overrides: Overrides::default(),
            depth: 0,
            import_depth: 0,
            steps: 0,
        }
    }

    /// The place after the last statement of `scope`.
    pub fn end_of(&self, scope: ScopeId) -> Place {
        Place { scope, file: self.scopes[scope].file, at: u32::MAX, late: true }
    }

    pub fn before(&self, scope: ScopeId, node: impl Ranged) -> Place {
        Place { at: node.start().into(), late: false, ..self.end_of(scope) }
    }

    pub fn definitions(&self, scope: ScopeId) -> Vec<&'a Stmt> {
        self.scopes[scope].bindings.definitions.clone()
    }

    /// The names that `scope` assigns the result of a call to, in the order of the text.
    pub fn names_bound_to_calls(&self, scope: ScopeId) -> Vec<Rc<str>> {
        let named = self.scopes[scope].bindings.named.iter();
        let mut calls: Vec<_> = named
            .filter_map(|(name, bindings)| {
                let last = bindings.last()?;
                matches!(last.source, scope::Source::Value(ast::Expr::Call(_), _))
                    .then(|| (last.range.start(), name.clone()))
            })
            .collect();
        calls.sort();
        calls.into_iter().map(|(_, name)| name).collect()
    }

    pub fn class_scope(&mut self, outer: ScopeId, class: &'a ast::StmtClassDef) -> ScopeId {
        let kind = ScopeKind::Class(class, self.before(outer, class));
        self.inner_scope(outer, class.range, kind, &class.body, None)
    }

    pub fn function_scope(&mut self, outer: ScopeId, def: &'a ast::StmtFunctionDef) -> ScopeId {
        let kind = ScopeKind::Function(self.before(outer, def));
        self.inner_scope(outer, def.range, kind, &def.body, Some(&def.parameters))
    }

    fn inner_scope(
        &mut self,
        outer: ScopeId,
        range: TextRange,
        kind: ScopeKind<'a>,
        body: &'a [Stmt],
        parameters: Option<&'a ast::Parameters>,
    ) -> ScopeId {
        *self.inner_scopes.entry((outer, range)).or_insert_with(|| {
            let (file, bindings) = (self.scopes[outer].file, Bindings::of(body, parameters));
            self.scopes.push(Scope { kind, file, bindings });
            self.scopes.len() - 1
        })
    }

    /// Counts one more level of recursion, to be undone with [`Self::leave`].
    pub fn enter(&mut self, span: Span) -> Result<(), Diagnostic> {
        self.steps += 1;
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

    /// Gives the next stencil the whole budget of steps.
    pub fn restart_count(&mut self) {
        self.steps = 0;
    }
}
