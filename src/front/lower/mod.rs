//! One stencil's syntax tree to typed statements, with every function and stencil it calls inlined.

mod access;
mod assign;
mod call;
mod compile_time;
mod computation;
mod elsewhere;
mod expression;
mod frame;
mod function;
mod position;
mod returns;
mod signature;
mod statement;
mod stencil_call;
mod tensor;
mod types;
mod unmask;
mod updates;
mod warnings;

use std::rc::Rc;

use ruff_python_ast as ast;
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};

use super::discover::Found;
use super::python::{Def, Failure, Python, Value};
use super::settings::{Declared, Settings};
use super::{Lowered, Outcome, limits};
use crate::ir::{self, *};
use elsewhere::{Elsewhere, Site};
use frame::{Binding, Frame, FrameId, Shift};
use tensor::Tensor;
use updates::Changes;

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
    site: Site,
    order: Order,
    has_run_time_bound: bool,
    /// Branches, loops and regions around it.
    nesting: usize,
    loops: usize,
    /// Where the tests of `K` around it pass.
    levels: Levels,
    /// [`Lowering::loops_lowered`] at the start of the outermost call that stands under a mask.
    loops_before_call: Option<usize>,
    /// The innermost function whose only `return` it follows.
    after_only_return: Option<FrameId>,
}

impl Context {
    /// Whether some points of the interval may leave it out.
    fn is_masked(&self) -> bool {
        self.nesting > 0 || self.has_run_time_bound
    }

    /// For code that is written here, but will stand at `place`.
    fn take_masks_of(&mut self, place: &Self) {
        (self.nesting, self.loops) = (place.nesting, place.loops);
    }
}

struct Lowering<'p, 'a> {
    python: &'p mut Python<'a>,
    stencil: ir::Stencil,
    frames: Vec<Frame<'a>>,
    context: Context,
    /// The statement lists under construction, innermost last; none outside an interval.
    open: Vec<Vec<Stmt>>,
    operations: usize,
    loops_lowered: usize,
    /// The frame and the name of each temporary of a function.
    owners: FxHashMap<FieldId, (FrameId, &'a str)>,
    /// The integer and bool temporaries that are derived from `K`.
    level_counters: FxHashSet<FieldId>,
    /// The fields that functions have changed for their callers, in order.
    updates: Vec<FieldId>,
    changes: FxHashMap<(*const ast::StmtFunctionDef, *const Settings<'a>), Rc<Changes<'a>>>,
    elsewhere: Elsewhere<'a>,
    errors: Vec<Diagnostic>,
    /// The first place where a literal widens `float32` arithmetic.
    widening_literal: Option<Span>,
    /// The first place where an integer is raised to a negative constant.
    vanishing_power: Option<Span>,
    /// The first function whose value is used although it can end without one.
    missing_return: Option<Span>,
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
            distinct: Vec::new(),
        },
        frames: Vec::new(),
        context: Context {
            frame: 0,
            shift: Shift::NONE,
            site: Site::default(),
            order: Order::Parallel,
            has_run_time_bound: false,
            nesting: 0,
            loops: 0,
            levels: Levels::ALL,
            loops_before_call: None,
            after_only_return: None,
        },
        open: Vec::new(),
        operations: 0,
        loops_lowered: 0,
        owners: FxHashMap::default(),
        level_counters: FxHashSet::default(),
        updates: Vec::new(),
        changes: FxHashMap::default(),
        elsewhere: Elsewhere::default(),
        errors: Vec::new(),
        widening_literal: None,
        vanishing_power: None,
        missing_return: None,
    };
    lowering.enter(frame);
    lowering.signature(def);
    lowering.stencil_body(&def.ast.body);
    if !lowering.errors.is_empty() {
        return Err(lowering.errors);
    }
    let mut warnings = lowering.unread_temporaries();
    warnings.extend(lowering.ambiguous_globals());
    warnings.extend(lowering.vanishing_power.map(warnings::vanishing_power));
    warnings.extend(lowering.missing_return.map(warnings::missing_return));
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
        if let StmtKind::Assign(target, value) = &kind
            && !value.dtype.is_float()
            && (value.follows_level(&|field| self.level_counters.contains(&field))
                || value.constant().is_some() && self.context.levels != Levels::ALL)
        {
            self.level_counters.insert(target.field);
        }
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

    /// Runs `work` for the levels on which `test` can have this `outcome`.
    fn assuming<T>(
        &mut self,
        test: Option<&Expr>,
        outcome: bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let counts_levels = |field| self.level_counters.contains(&field);
        let passing =
            test.map_or(Levels::ALL, |test| Levels::passing(test, outcome, &counts_levels));
        let levels = self.context.levels.intersection(passing);
        let outer = std::mem::replace(&mut self.context.levels, levels);
        let result = work(self);
        self.context.levels = outer;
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
