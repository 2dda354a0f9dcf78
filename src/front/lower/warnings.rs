//! Likely mistakes that show in the text alone.

use std::collections::BTreeMap;
use std::rc::Rc;

use ruff_python_ast::visitor::Visitor;
use rustc_hash::{FxHashMap, FxHashSet};

use super::frame::{Binding, Frame};
use super::lowering::Lowering;
use super::names::Reads;
use crate::front::python::{Python, Value};
use crate::ir::{DType, Diagnostic, Expr, ExprKind, Field, Node, Op, Role, Span, did_you_mean};

/// The globals that one definition uses, each with its value and its first use.
type Globals<'a> = BTreeMap<String, (Value<'a>, Span)>;

fn globals_used<'a>(python: &mut Python<'a>, frame: &Frame<'a>) -> Globals<'a> {
    let mut reads = Reads::default();
    reads.visit_body(&frame.def.ast.body);
    let mut globals = Globals::new();
    for (name, expr) in reads.0 {
        if frame.is_global(name.split('.').next().unwrap_or_default())
            && let Ok(value) = python.eval(frame.globals, expr, &())
        {
            globals.insert(name, (value, frame.globals.span(expr)));
        }
    }
    globals
}

fn differ<'a>(a: &Value<'a>, b: &Value<'a>) -> bool {
    // Some values, NaN among them, are not even equal to themselves.
    a.equals(b) == Some(false) && (a.equals(a) == Some(true) || b.equals(b) == Some(true))
}

fn two_values(name: &str, (caller, at): (&str, Span), (callee, other): (&str, Span)) -> Diagnostic {
    let message = format!("`{name}` has one value in `{caller}` and another in `{callee}`");
    Diagnostic::warning(at, message)
        .label(other, "the other one")
        .note("each keeps its own, as in Python, but GT4Py may use the called function's in both")
        .note("rename one of them to get the same result everywhere")
}

fn hidden_by_level(span: Span) -> Diagnostic {
    Diagnostic::warning(span, "`K` is the vertical axis here, not the constant of that name")
        .note("GTScript's own names come before globals; rename the constant")
}

pub(super) fn vanishing_power(span: Span) -> Diagnostic {
    Diagnostic::warning(span, "an integer to a negative power is an integer, and usually 0")
        .note("make the base a float, as in `10.0 ** -2`")
}

pub(super) fn missing_return(span: Span) -> Diagnostic {
    Diagnostic::warning(span, "this function can end without a `return`")
        .note("its value is undefined there, except that `x = f(...)` leaves `x` as it is")
}

impl Lowering<'_, '_> {
    /// Remembers the operations that do not do what they would in Python or NumPy.
    pub(super) fn note_pitfalls(&mut self, op: Op, a: &Expr, b: &Expr, span: Span) {
        for (narrow, wide) in [(a, b), (b, a)] {
            if (narrow.dtype, wide.dtype) == (DType::F32, DType::F64) && wide.constant().is_some() {
                self.widening_literal.get_or_insert(wide.span);
            }
        }
        let on_integers = !a.dtype.max(b.dtype).is_float();
        if op == Op::Pow && on_integers && b.constant().is_some_and(|n| n.integer() < 0) {
            self.vanishing_power.get_or_insert(span);
        }
    }

    pub(super) fn unread_temporaries(&self) -> Vec<(String, Diagnostic)> {
        let fields = &self.stencil.fields;
        // Inlined copies of a temporary share its span, and one of them being read is enough.
        let mut settled = FxHashSet::default();
        self.stencil.walk(&mut |node| settled.extend(node.as_read().map(|x| fields[x.field].span)));
        for frame in &self.frames {
            for name in &frame.read_if_inlined {
                if let Some(Binding::Field(source)) = frame.names.get(name) {
                    settled.insert(fields[source.field].span);
                }
            }
        }
        let warning = |Field { name, span, .. }: &Field| {
            let arguments = self.stencil.arguments().iter().map(|field| field.name.as_str());
            let otherwise = "it is not an argument, so its value is lost; \
                             start its name with `_` if that is intended";
            Diagnostic::warning(*span, format!("the temporary `{name}` is never read"))
                .note(did_you_mean(name, arguments).unwrap_or_else(|| otherwise.to_owned()))
        };
        fields
            .iter()
            .filter(|field| field.role == Role::Temporary && !field.name.starts_with('_'))
            .filter(|field| settled.insert(field.span))
            .map(|field| (field.name.clone(), warning(field)))
            .collect()
    }

    /// Globals that GT4Py, or a reader, may take for something else. GT4Py also lets them, and a
    /// function's externals, hide the other names of its callers.
    pub(super) fn ambiguous_globals(&mut self) -> Vec<Diagnostic> {
        let key = |frame: &Frame| frame.def.place.span(frame.def.ast);
        let (mut warnings, mut used) = (Vec::new(), FxHashMap::default());
        let (mut compared, mut warned) = (FxHashSet::default(), FxHashSet::default());
        // A frame comes after those that call it.
        for callee in &self.frames {
            used.entry(key(callee)).or_insert_with(|| {
                let globals = globals_used(self.python, callee);
                let constant = globals.get("K").filter(|(value, _)| value.as_float().is_some());
                warnings.extend(constant.map(|&(_, span)| hidden_by_level(span)));
                globals
            });
            // GT4Py merges the globals of functions. A called stencil has settings of its own.
            let chain = std::iter::successors(Some(callee), |f| Some(&self.frames[f.caller?.0]));
            let callers = chain.skip(1).take_while(|f| Rc::ptr_eq(&f.settings, &callee.settings));
            for caller in callers.filter(|caller| compared.insert((key(caller), key(callee)))) {
                let (outer, inner) = (&used[&key(caller)], &used[&key(callee)]);
                let is_variable = |name: &str| caller.is_local(name);
                self.stencil.departs_from_gt4py |= inner
                    .keys()
                    .any(|name| is_variable(name) || caller.externals.contains(&**name))
                    || callee.externals.iter().any(|&it| is_variable(it) || outer.contains_key(it));
                for (name, (value, other)) in inner {
                    if let Some((own, at)) = outer.get(name)
                        && differ(own, value)
                        && warned.insert(*at)
                    {
                        let (caller, callee) = (&caller.def.ast.name, &callee.def.ast.name);
                        warnings.push(two_values(name, (caller, *at), (callee, *other)));
                    }
                }
            }
        }
        warnings
    }

    /// Whether a scalar is only in expressions that functions ignore. For GT4Py it is used.
    pub(super) fn drops_scalar(&self) -> bool {
        let mut passed = self.passed_scalars.clone();
        self.stencil.walk(&mut |node| {
            if let Node::Expr(Expr { kind: ExprKind::Scalar(id), .. }) = node {
                passed.remove(id);
            }
        });
        !passed.is_empty()
    }

    pub(super) fn widened_by_literal(&self) -> Option<Diagnostic> {
        let means_single = self.stencil.arguments().iter().all(|field| field.dtype != DType::F64);
        let by_default = self.frames[0].settings.floats.literal == DType::F64;
        let span = self.widening_literal.filter(|_| means_single && by_default)?;
        let message = "this literal is float64, so the float32 arithmetic around it is too";
        let remedy = "most GPUs are much slower in float64; \
                      set `literal_float_precision=32` or `--literal-precision 32`";
        Some(Diagnostic::warning(span, message).note(remedy))
    }
}
