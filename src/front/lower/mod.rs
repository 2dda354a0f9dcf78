//! One stencil's syntax tree to typed statements, with every function and stencil it calls inlined.
//!
//! [`lowering`] holds the state. It is made of the data in [`frame`], [`context`] and
//! [`instances`], none of which knows it. The files that extend [`Lowering`] each lower one part
//! of the language.

mod access;
mod assign;
mod builtins;
mod call;
mod compile_time;
mod componentwise;
mod computation;
mod context;
mod counted;
mod elsewhere;
mod expression;
mod externals;
mod frame;
mod function;
mod halt;
mod instances;
mod loops;
mod lowering;
mod names;
mod position;
mod returns;
mod shift;
mod signature;
mod statement;
mod stencil_call;
mod tensor;
mod types;
mod unmask;
mod updates;
mod warnings;

use std::rc::Rc;

use crate::front::discover::Found;
use crate::front::python::Python;
use crate::front::settings::Settings;
use crate::ir::{Diagnostic, Stencil};
use frame::Frame;
use lowering::Lowering;

pub(crate) struct Lowered {
    pub stencil: Stencil,
    /// The warning for each temporary that is never read, with its name.
    pub unread: Vec<(String, Diagnostic)>,
    pub warnings: Vec<Diagnostic>,
    /// The warning that literals widen `float32` arithmetic, which single precision makes moot.
    pub widening: Option<Diagnostic>,
}

pub(crate) type Outcome<T = Lowered> = Result<T, Vec<Diagnostic>>;

pub(super) fn lower<'a>(python: &mut Python<'a>, found: &Found<'a>) -> Outcome {
    python.restart_count();
    let def = found.stencil.def;
    let span = def.place.span(&def.ast.name);
    let settings =
        Settings::new(python, &found.stencil.options, None, span).map_err(|e| vec![e])?;
    let frame = Frame::new(python, def, found.stencil.compiled_at, Rc::new(settings), None);
    let mut lowering = Lowering::new(python, found.name.clone(), span);
    lowering.enter(frame);
    lowering.signature(def);
    lowering.stencil_body(&def.ast.body);
    if !lowering.errors.is_empty() {
        lowering.list_missing_externals();
        return Err(lowering.errors);
    }
    lowering.stencil.validate_after("lowering");
    let (unread, mut warnings) = (lowering.unread_temporaries(), lowering.ambiguous_globals());
    lowering.departs_if(!warnings.is_empty() || lowering.drops_scalar());
    warnings.extend(lowering.vanishing_power.map(warnings::vanishing_power));
    warnings.extend(lowering.missing_return.map(warnings::missing_return));
    Ok(Lowered {
        unread,
        warnings,
        widening: lowering.widened_by_literal(),
        stencil: lowering.stencil,
    })
}
