//! The state of the lowering of one stencil.

use std::rc::Rc;

use index_vec::IndexVec;
use ruff_python_ast as ast;
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{Context, FrameId};
use super::frame::Frame;
use super::halt::{Halt, Result, refuse_with};
use super::instances::Elsewhere;
use super::names::Changes;
use super::shift::{Shift, Site};
use crate::front::limits;
use crate::front::python::Python;
use crate::front::settings::Settings;
use crate::ir::{
    Diagnostic, Expr, Field, FieldId, Levels, Order, Provenance, ScalarId, Span, Stencil, Stmt,
    StmtKind,
};

pub(super) struct Lowering<'p, 'a> {
    pub python: &'p mut Python<'a>,
    pub stencil: Stencil,
    pub frames: IndexVec<FrameId, Frame<'a>>,
    pub context: Context,
    /// The statement lists under construction, innermost last; none outside an interval.
    pub open: Vec<Vec<Stmt>>,
    pub operations: usize,
    /// Those that may never end.
    pub loops_lowered: usize,
    /// The frame and the name of each temporary of a function.
    pub owners: FxHashMap<FieldId, (FrameId, &'a str)>,
    /// The integer and bool temporaries that are derived from `K`.
    pub level_counters: FxHashSet<FieldId>,
    /// The fields that functions have changed for their callers, in order.
    pub updates: Vec<FieldId>,
    pub changes: FxHashMap<(*const ast::StmtFunctionDef, *const Settings<'a>), Rc<Changes<'a>>>,
    pub elsewhere: Elsewhere<'a>,
    /// Those in expressions that are passed to functions.
    pub passed_scalars: FxHashSet<ScalarId>,
    pub errors: Vec<Diagnostic>,
    /// The first place where a literal widens `float32` arithmetic.
    pub widening_literal: Option<Span>,
    /// The first place where an integer is raised to a negative constant.
    pub vanishing_power: Option<Span>,
    /// The first function whose value is used although it can end without one.
    pub missing_return: Option<Span>,
}

impl<'p, 'a> Lowering<'p, 'a> {
    /// Starts an empty stencil, with no frame yet.
    pub fn new(python: &'p mut Python<'a>, name: String, span: Span) -> Self {
        Self {
            python,
            stencil: Stencil {
                name,
                span,
                parameters: Vec::new(),
                defaults_to_none: Vec::new(),
                fields: Default::default(),
                scalars: Default::default(),
                blocks: Vec::new(),
                distinct: Vec::new(),
                departs_from_gt4py: false,
            },
            frames: IndexVec::new(),
            context: Context {
                frame: FrameId::new(0),
                shift: Shift::NONE,
                site: Site::default(),
                order: Order::Parallel,
                has_run_time_bound: false,
                nesting: 0,
                loops: 0,
                copies: None,
                provenance: Provenance::Stencil,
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
            passed_scalars: FxHashSet::default(),
            errors: Vec::new(),
            widening_literal: None,
            vanishing_power: None,
            missing_return: None,
        }
    }

    pub fn frame(&self) -> &Frame<'a> {
        &self.frames[self.context.frame]
    }

    pub fn frame_mut(&mut self) -> &mut Frame<'a> {
        &mut self.frames[self.context.frame]
    }

    pub fn span(&self, node: impl Ranged) -> Span {
        self.frame().def.place.span(node)
    }

    /// Says whether GT4Py may give the code at hand another meaning or other halos.
    pub fn departs_if(&mut self, condition: bool) {
        self.stencil.departs_from_gt4py |= condition;
    }

    pub fn add_field(&mut self, field: Field) -> FieldId {
        self.stencil.fields.push(Field { provenance: self.context.provenance, ..field })
    }

    pub fn emit(&mut self, kind: StmtKind, span: Span) {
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
    pub fn collect<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (Vec<Stmt>, T) {
        self.open.push(Vec::new());
        let result = work(self);
        (self.open.pop().unwrap_or_default(), result)
    }

    pub fn within<T>(&mut self, context: Context, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = work(self);
        self.context = outer;
        result
    }

    /// Runs `work` for the levels on which `test` can have this `outcome`.
    pub fn assuming<T>(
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
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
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

    pub fn report(&mut self, mut error: Diagnostic) {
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
    pub fn call_chain(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::successors(Some(self.frame()), |frame| Some(&self.frames[frame.caller?.0]))
    }

    /// Counts operations towards the limit on the size of the inlined stencil.
    pub fn count(&mut self, operations: usize, span: Span) -> Result<()> {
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
        let remedy = "every call is a copy of the function, and every pass of an unrolled loop one of \
            its body; split the stencil or make fewer";
        refuse_with(span, message, remedy)
    }
}
