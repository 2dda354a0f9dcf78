//! One stencil's syntax tree to typed statements, with every function and stencil it calls inlined.

mod access;
mod assign;
mod call;
mod compile_time;
mod computation;
mod expression;
mod frame;
mod function;
mod position;
mod signature;
mod statement;
mod stencil_call;
mod tensor;
mod types;
mod warnings;

use std::rc::Rc;

use ruff_python_ast as ast;
use ruff_text_size::Ranged;

use super::discover::Found;
use super::python::{Def, Failure, Python, Value};
use super::settings::{Declared, Settings};
use super::{Lowered, Outcome, limits};
use crate::ir::{self, *};
use frame::{Binding, Frame, FrameId, Shift};
use function::Argument;
use tensor::Tensor;

/// Why lowering a statement was given up.
enum Halt {
    Error(Diagnostic),
    /// It depends on something whose error is already reported.
    Reported,
}

impl From<Diagnostic> for Halt {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Error(diagnostic)
    }
}

type Result<T> = std::result::Result<T, Halt>;

fn refuse<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message).into())
}

fn refuse_with<T>(span: Span, message: impl Into<String>, remedy: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message).note(remedy).into())
}

/// `1 target`, `2 targets`
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Where in the stencil the code being lowered stands.
#[derive(Clone)]
struct Context {
    frame: FrameId,
    /// Moves every read, while an argument of a function is worked out for another point.
    shift: Shift,
    order: Order,
    /// Branches, loops and regions around it.
    nesting: usize,
    loops: usize,
}

struct Lowering<'p, 'a> {
    python: &'p mut Python<'a>,
    stencil: ir::Stencil,
    frames: Vec<Frame<'a>>,
    arguments: Vec<Argument<'a>>,
    context: Context,
    /// The statement lists under construction, innermost last; none outside an interval.
    open: Vec<Vec<Stmt>>,
    operations: usize,
    errors: Vec<Diagnostic>,
    /// The first place where a literal widens `float32` arithmetic.
    widening_literal: Option<Span>,
    /// The first place where an integer is raised to a negative constant.
    vanishing_power: Option<Span>,
}

pub(super) fn lower<'a>(python: &mut Python<'a>, found: &Found<'a>) -> Outcome {
    python.restart_count();
    let def = found.stencil.def;
    let span = def.place.span(&def.ast.name);
    let settings =
        Settings::new(python, &found.stencil.options, None, span).map_err(|e| vec![e])?;
    let frame = Frame::new(python, def, found.stencil.compiled_at, Rc::new(settings), None);
    let mut lowering = Lowering {
        python,
        stencil: ir::Stencil {
            name: found.name.clone(),
            span,
            parameters: Vec::new(),
            defaults_to_none: Vec::new(),
            fields: Vec::new(),
            scalars: Vec::new(),
            blocks: Vec::new(),
        },
        frames: vec![frame],
        arguments: Vec::new(),
        context: Context {
            frame: 0,
            shift: Shift::NONE,
            order: Order::Parallel,
            nesting: 0,
            loops: 0,
        },
        open: Vec::new(),
        operations: 0,
        errors: Vec::new(),
        widening_literal: None,
        vanishing_power: None,
    };
    lowering.signature(def);
    lowering.stencil_body(&def.ast.body);
    if !lowering.errors.is_empty() {
        return Err(lowering.errors);
    }
    let mut warnings = lowering.unread_temporaries();
    warnings.extend(lowering.ambiguous_globals());
    warnings.extend(lowering.vanishing_power.map(warnings::vanishing_power));
    Ok(Lowered { warnings, widening: lowering.widened_by_literal(), stencil: lowering.stencil })
}

impl<'a> Lowering<'_, 'a> {
    fn frame(&self) -> &Frame<'a> {
        &self.frames[self.context.frame]
    }

    fn frame_mut(&mut self) -> &mut Frame<'a> {
        &mut self.frames[self.context.frame]
    }

    fn span(&self, node: impl Ranged) -> Span {
        self.frame().def.place.span(node)
    }

    fn add_field(&mut self, field: Field) -> FieldId {
        self.stencil.fields.push(field);
        self.stencil.fields.len() - 1
    }

    fn emit(&mut self, kind: StmtKind, span: Span) {
        let innermost = self.open.last_mut().expect("statements are lowered inside an interval");
        innermost.push(Stmt { kind, span });
    }

    /// Runs `work` and returns the statements that it emitted, instead of emitting them.
    fn collect<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        self.open.push(Vec::new());
        let result = work(self);
        (self.open.pop().unwrap_or_default(), result)
    }

    fn within<T>(&mut self, context: Context, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = work(self);
        self.context = outer;
        result
    }

    /// Runs `work` and records its error, so that lowering can go on to find more.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        if self.errors.len() >= limits::ERRORS || self.operations > limits::OPERATIONS {
            return None;
        }
        match work(self) {
            Ok(result) => return Some(result),
            Err(Halt::Reported) => {}
            Err(Halt::Error(error)) => self.report(error),
        }
        None
    }

    fn report(&mut self, mut error: Diagnostic) {
        const MOST_CALLS_SHOWN: usize = 6;
        let same =
            |known: &Diagnostic| (known.span(), known.message()) == (error.span(), error.message());
        if self.errors.iter().any(same) {
            return;
        }
        for frame in self.call_chain().take(MOST_CALLS_SHOWN) {
            if let Some((_, call)) = frame.caller {
                error = error.label(call, format!("in this call of `{}`", frame.def.ast.name));
            }
        }
        self.errors.push(error);
    }

    /// The current frame, then its callers.
    fn call_chain(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::successors(Some(self.frame()), |frame| Some(&self.frames[frame.caller?.0]))
    }

    /// Counts operations towards the limit on the size of the inlined stencil.
    fn count(&mut self, operations: usize, span: Span) -> Result<()> {
        let limit = limits::OPERATIONS;
        if self.operations > limit {
            return Err(Halt::Reported);
        }
        self.operations = self.operations.saturating_add(operations);
        if self.operations <= limit {
            return Ok(());
        }
        let message = format!(
            "with its functions inlined, the stencil exceeds the limit of {limit} operations"
        );
        let remedy = "every call is a copy of the function; split the stencil or make fewer calls";
        refuse_with(span, message, remedy)
    }
}
