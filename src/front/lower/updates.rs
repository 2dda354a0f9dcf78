//! `x += ...` on a parameter, which changes the field that the caller passed by name.

use std::ops::Range;
use std::rc::Rc;

use ruff_python_ast as ast;
use ruff_python_ast::visitor::Visitor;
use rustc_hash::FxHashSet;

use super::frame::{Frame, Source};
use super::halt::{Result, refuse_with};
use super::lowering::Lowering;
use super::names::{Changes, Names};
use super::signature;
use crate::front::python::Value;
use crate::ir::{Diagnostic, Span, Stmt};

impl<'a> Lowering<'_, 'a> {
    pub(super) fn changes_in(&mut self, frame: &Frame<'a>) -> Rc<Changes<'a>> {
        let key = (&raw const *frame.def.ast, Rc::as_ptr(&frame.settings));
        if let Some(known) = self.changes.get(&key) {
            return known.clone();
        }
        // Recursion is refused when it is inlined.
        self.changes.insert(key, Rc::default());
        let mut names = Names::default();
        names.visit_body(&frame.def.ast.body);
        let mut changes = Changes { updated: names.updated, through_calls: false };
        for call in names.calls {
            let Ok(Value::Def(def)) = self.python.eval(frame.globals, &call.func, frame) else {
                continue;
            };
            let callee = self.function_frame(def, frame.settings.clone(), None);
            let inner = self.changes_in(&callee);
            for (position, parameter) in signature::parameters(def).enumerate() {
                let name = parameter.name().as_str();
                if inner.updates(name)
                    && !callee.rebound.contains(name)
                    && let Some(ast::Expr::Name(passed)) =
                        call.arguments.find_argument_value(name, position)
                {
                    changes.updated.insert(&passed.id);
                    changes.through_calls = true;
                }
            }
        }
        let changes = Rc::new(changes);
        self.changes.insert(key, changes.clone());
        changes
    }

    /// Checks and records a write to `source`, if a function makes it to a field of its caller.
    pub(super) fn note_update(&mut self, name: &str, source: &Source, span: Span) -> Result<()> {
        let owner = self.owners.get(&source.field).map(|&(frame, _)| frame);
        if self.frame().call.is_none() || owner == Some(self.context.frame) {
            return Ok(());
        }
        let message = format!("this changes the field that the caller passes for `{name}`");
        if !source.shift.is_none() {
            let message = format!("{message}, but the call is evaluated for another point");
            let remedy = "assign the function's result to a temporary, and pass that";
            return refuse_with(span, message, remedy);
        }
        if self.context.after_only_return > owner {
            let remedy = "GT4Py would do so even where the function has returned; \
                          move it before the `return`, or into an `else`";
            return refuse_with(span, format!("{message}, after a `return`"), remedy);
        }
        let taken = (self.call_chain().skip(1))
            .find_map(|caller| caller.taken_early.iter().find(|taken| taken.0 == source.field));
        if let Some(&(_, read)) = taken {
            let message = format!("{message}, which gives a level earlier in the same statement");
            let error = Diagnostic::error(span, message).label(read, "read at that level");
            return Err(error.note("make the call in a statement of its own").into());
        }
        self.updates.push(source.field);
        Ok(())
    }

    /// Checks that `statements`, which evaluate an argument again, find the fields as
    /// they were before `updates`.
    pub(super) fn check_unchanged(
        &mut self,
        statements: &[Stmt],
        updates: Range<usize>,
        span: Span,
    ) -> Result<()> {
        if updates.is_empty() {
            return Ok(());
        }
        let mut read = Vec::new();
        for stmt in statements {
            stmt.walk(&mut |node| read.extend(node.as_read().map(|access| access.field)));
        }
        let updated: FxHashSet<_> = self.updates[updates].iter().copied().collect();
        let fields = &self.stencil.fields;
        if let Some(&field) = read.iter().find(|field| updated.contains(field)) {
            return Err(self.stencil.stale_argument(field, span).into());
        }
        // The host may yet pass one storage for two of them.
        for &changed in updated.iter().filter(|&&field| fields[field].is_argument()) {
            let arguments = read.iter().filter(|&&field| fields[field].is_argument());
            self.stencil.distinct.extend(arguments.map(|&field| ([changed, field], span)));
        }
        Ok(())
    }
}
