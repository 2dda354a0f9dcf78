//! What one run of a module, a class or a function has bound and defined.

use std::collections::BTreeMap;
use std::rc::Rc;

use ruff_python_ast::Stmt;
use ruff_text_size::TextSize;
use rustc_hash::FxHashMap;

use super::module::Module;
use super::place::ScopeId;
use super::timeline::Moment;
use super::value::{Def, Object};
use crate::ir::{FileId, Span};

pub(super) struct Scope<'a> {
    pub kind: ScopeKind,
    pub outer: Option<ScopeId>,
    pub file: FileId,
    pub variables: Object,
    /// The scope of each name that is declared `global` or `nonlocal`.
    pub owners: FxHashMap<&'a str, ScopeId>,
    /// Every `def` and `class`, even those that are replaced later, by their place in the text.
    pub definitions: BTreeMap<TextSize, Definition<'a>>,
    /// The blocks that did not run, each with the moment at which it would have.
    pub skipped: Vec<(&'a [Stmt], Moment)>,
    /// The variables that were assigned the result of a call, with the place of that.
    pub results: Vec<(&'a str, Span)>,
    /// The imports under `if TYPE_CHECKING:`, which serve annotations though they never run.
    pub for_annotations: Vec<&'a Stmt>,
    /// How many writes there had been at the last `import *` from each library, or from unknown
    /// code.
    pub star_marks: FxHashMap<Option<Rc<str>>, usize>,
}

pub(super) enum ScopeKind {
    Module(Module),
    Class,
    /// A function as it is called.
    Call,
    /// A function for any arguments, to find the stencils in it.
    Factory,
    Comprehension,
}

#[derive(Clone, Copy)]
pub(crate) enum Definition<'a> {
    Function(Def<'a>),
    Class(&'a str, ScopeId),
}
