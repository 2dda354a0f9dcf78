//! Finds the stencils of a file. Most are bare functions, so it is their bodies that tell.

use std::rc::Rc;

use ruff_python_ast::Expr;
use rustc_hash::FxHashSet;

use super::limits;
use super::python::{
    Cause, Configured, Def, Definition, Place, Python, Role, ScopeId, Value, has_computation,
};
use crate::ir::{Diagnostic, Span, did_you_mean};

pub(super) struct Found<'a> {
    pub name: String,
    pub stencil: Configured<'a>,
}

/// Whether `def` takes fields and does nothing but call stencils.
fn only_calls_stencils<'a>(python: &mut Python<'a>, def: Def<'a>, depth: usize) -> bool {
    let parameters = &def.ast.parameters;
    if depth == 0 || parameters.is_empty() || parameters.iter().any(|p| p.annotation().is_none()) {
        return false;
    }
    let place = Place { late: true, ..python.globals_of(def) };
    let mut calls = Vec::new();
    for stmt in &def.ast.body {
        match stmt.as_expr_stmt().map(|stmt| &*stmt.value) {
            Some(Expr::Call(call)) => calls.push(call),
            Some(Expr::StringLiteral(_)) => {}
            _ if stmt.is_import_from_stmt() => {}
            _ => return false,
        }
    }
    // Host code passes the origin and the domain, or arrays that are not annotated as fields.
    let takes_field = parameters
        .iter()
        .filter_map(|p| p.annotation())
        .any(|annotation| matches!(python.eval(def.place, annotation, &()), Ok(Value::Field(_))));
    let Some(call) = calls.first().filter(|_| takes_field) else { return false };
    if ["origin", "domain"].iter().any(|name| call.arguments.find_keyword(name).is_some()) {
        return false;
    }
    let callee = python.eval(place, &call.func, &());
    callee.is_ok_and(|callee| as_stencil_within(python, &callee, depth - 1).is_some())
}

/// `value` with its options, if it is a stencil.
pub(super) fn as_stencil<'a>(python: &mut Python<'a>, value: &Value<'a>) -> Option<Configured<'a>> {
    as_stencil_within(python, value, limits::CALL_DEPTH)
}

fn as_stencil_within<'a>(
    python: &mut Python<'a>,
    value: &Value<'a>,
    depth: usize,
) -> Option<Configured<'a>> {
    let def = match value {
        Value::Stencil(stencil) => return Some((**stencil).clone()),
        Value::Def(def) => *def,
        _ => return None,
    };
    match python.role(def).clone() {
        Role::Stencil(stencil) => Some(Configured { def, ..(*stencil).clone() }),
        Role::Plain(options)
            if has_computation(&def.ast.body) || only_calls_stencils(python, def, depth) =>
        {
            let bare = || Configured { def, options: Rc::new(options), compiled_at: None };
            Some(python.only_compilation(def).unwrap_or_else(bare))
        }
        _ => None,
    }
}

fn collect<'a>(python: &mut Python<'a>, scope: ScopeId, prefix: &str, found: &mut Vec<Found<'a>>) {
    for definition in python.definitions(scope) {
        let (name, inner) = match definition {
            Definition::Class(name, inner) => (name, Some(inner)),
            Definition::Function(def) => {
                if let Some(stencil) = as_stencil(python, &Value::Def(def)) {
                    found.push(Found { name: format!("{prefix}{}", def.ast.name), stencil });
                    continue;
                }
                (def.ast.name.as_str(), python.factory_scope(def))
            }
        };
        if let Some(inner) = inner {
            collect(python, inner, &format!("{prefix}{name}."), found);
        }
    }
}

/// Every stencil that the file defines or configures. A bare definition that the file hands to
/// `gtscript.stencil` is listed under the name of the result.
pub(super) fn all<'a>(python: &mut Python<'a>, root: ScopeId) -> Vec<Found<'a>> {
    let mut found = Vec::new();
    collect(python, root, "", &mut found);
    let mut handed_over = FxHashSet::default();
    for name in python.names_bound_to_calls(root) {
        let value = python.lookup(python.end_of(root), name, Span::default());
        let Ok(Value::Stencil(stencil)) = value else { continue };
        handed_over.insert(std::ptr::from_ref(stencil.def.ast));
        found.push(Found { name: name.to_owned(), stencil: (*stencil).clone() });
    }
    found.retain(|Found { stencil, .. }| {
        stencil.compiled_at.is_some() || !handed_over.contains(&std::ptr::from_ref(stencil.def.ast))
    });
    found
}

pub(super) fn select<'a>(
    python: &mut Python<'a>,
    root: ScopeId,
    name: Option<&str>,
) -> Result<Found<'a>, Diagnostic> {
    let mut found = all(python, root);
    let file = python.sources.name(python.end_of(root).file).to_owned();
    let names: Vec<_> = found.iter().map(|found| found.name.clone()).collect();
    let listing = match names.as_slice() {
        [] => "a stencil is a function with a `with computation(...)` block".to_owned(),
        _ => format!("it has {}", names.join(", ")),
    };
    let Some(name) = name else {
        return match (found.pop(), found.len()) {
            (Some(only), 0) => Ok(only),
            (None, _) => Err(Diagnostic::unplaced(format!("{file} has no stencil")).note(listing)),
            _ => {
                let error = Diagnostic::unplaced(format!("{file} has several stencils"));
                Err(error.note(listing).note("choose one with `--stencil NAME`"))
            }
        };
    };

    // The variable of that name decides between definitions in the branches of an `if`.
    let variable = python.lookup(python.end_of(root), name, Span::default());
    if let Some(stencil) = variable.as_ref().ok().and_then(|value| as_stencil(python, value)) {
        found.retain(|found| found.stencil.def.is(stencil.def));
        let stencil = match (&found[..], stencil.compiled_at) {
            ([configured], None) => configured.stencil.clone(),
            _ => stencil,
        };
        return Ok(Found { name: name.to_owned(), stencil });
    }
    let exact = names.iter().any(|found| found == name);
    found.retain(|found| found.name == name || !exact && found.name.ends_with(&format!(".{name}")));
    match (found.pop(), found.len(), variable) {
        (Some(only), 0, _) => Ok(only),
        (Some(_), _, Err(failure)) if exact && !name.contains('.') => Err(failure.diagnostic),
        (Some(_), ..) => {
            Err(Diagnostic::unplaced(format!("{file} has several stencils `{name}`")).note(listing))
        }
        (None, _, Ok(Value::Def(def))) => {
            let message = format!("`{name}` is not a stencil: it has no computation");
            Err(Diagnostic::error(def.place.span(&def.ast.name), message).note(listing))
        }
        (None, _, Err(failure)) if failure.cause != Cause::Unbound => {
            Err(failure.diagnostic.note(listing))
        }
        (None, ..) => Err(Diagnostic::unplaced(format!("{file} has no stencil `{name}`"))
            .notes(did_you_mean(name, names.iter().map(String::as_str)))
            .note(listing)),
    }
}
