//! What to tell the user when a stencil cannot run, or cannot finish a loop.

use crate::analysis::Checked;
use crate::ir::{Diagnostic, Error, ErrorKind, Span};
use crate::plan::{CallShape, Fault, Options};

pub(super) fn too_large(stencil: &Checked, shape: &CallShape, cause: &str) -> Error {
    let (name, domain) = (&stencil.ir.name, shape.domain);
    let message = format!("`{name}` cannot run on the domain {domain:?}: {cause}");
    stencil.error(ErrorKind::TooLarge, Diagnostic::unplaced(message))
}

pub(super) fn explain(fault: Fault, stencil: &Checked, options: Options) -> Error {
    let (kind, span, message, remedy) = match fault {
        Fault::Endless(span) => (
            ErrorKind::EndlessLoop,
            span,
            format!("this loop has not ended after {} passes at some point", options.loop_limit),
            "if it really needs more, raise the limit with `--loop-limit`",
        ),
        Fault::CutShort(span) => (
            ErrorKind::LoopCutShort,
            span,
            "the driver ended this loop early, or it never ends".to_owned(),
            "Mesa's software drivers before version 25 stop after 65,535 passes in all; \
             use a later one, or the reference backend",
        ),
    };
    let general = || Diagnostic::error(span, message).note(remedy);
    stencil.error(kind, stuck_loop(stencil, span).unwrap_or_else(general))
}

/// The likely cause, if the loop at `span` tests an argument and runs in the halo.
fn stuck_loop(stencil: &Checked, span: Span) -> Option<Diagnostic> {
    let stuck = stencil.summary.stuck_loops.iter().find(|stuck| stuck.span == span)?;
    let name = &stencil.ir.fields[stuck.argument].name;
    let message = format!(
        "this loop tests `{name}`, and cannot end in the halo, where an argument is never written"
    );
    let error = Diagnostic::error(span, message)
        .note("it runs there because a temporary that it writes is read at an offset")
        .note(format!("copy `{name}` to a temporary, loop on that, and store it afterwards"));
    Some(error)
}
