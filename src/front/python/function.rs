//! What is known of one of the user's functions.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::escape::Node;
use super::place::ScopeId;
use super::syntax::Declarations;
use super::timeline::Time;
use super::value::{Configured, Keywords, Value};
use crate::ir::FileId;

#[derive(Clone)]
pub(super) struct Function<'a> {
    pub code: Code<'a>,
    pub scope: ScopeId,
    pub file: FileId,
    /// One for each parameter but `*` and `**`.
    pub defaults: Rc<[Option<Value<'a>>]>,
    pub declarations: Rc<Declarations<'a>>,
    pub binding: Binding,
    pub role: Role<'a>,
    /// What its decorators have made of it, unless that is the function itself.
    pub wrapper: Option<Value<'a>>,
    /// For a method that operators call, what leads to its instances and to its results.
    pub implicit: Option<(Node, Node)>,
    pub first_call: Option<Time>,
    /// Each time that another function has handed it to `gtscript.stencil`.
    pub compilations: Vec<Rc<Configured<'a>>>,
}

impl Function<'_> {
    /// Whether its body is GTScript, which Python does not run.
    pub fn is_gtscript(&self) -> bool {
        !matches!(self.role, Role::Plain(_)) || self.declarations.has_computation
    }
}

#[derive(Clone, Copy)]
pub(super) enum Code<'a> {
    Def(&'a ast::StmtFunctionDef),
    Lambda(&'a ast::ExprLambda),
}

/// What a function in a class gets as its first argument.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    Instance,
    Class,
    Static,
    Property,
}

/// What the decorators of a definition say.
#[derive(Clone)]
pub(crate) enum Role<'a> {
    Stencil(Rc<Configured<'a>>),
    Function,
    /// With the keywords of a project's own decorators, which usually hand them on to GT4Py.
    Plain(Keywords<'a>),
}

/// A call that is being followed.
pub(super) struct Call<'a> {
    pub function: Node,
    pub returned: Vec<Value<'a>>,
}
