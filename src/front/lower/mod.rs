//! One stencil's syntax tree to typed statements, with every function and stencil it calls inlined.

mod access;
mod assign;
mod call;
mod computation;
mod expression;
mod frame;
mod position;
mod statement;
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
use call::Argument;
use frame::{Binding, Frame, FrameId, Shift};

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

/// The failure of a constant as an error of the stencil that needs it at `span`.
pub(super) fn needed_at(failure: Failure, span: Span) -> Diagnostic {
    let inside = |at: Span| at.file == span.file && span.start <= at.start && at.end <= span.end;
    match failure.diagnostic.span() {
        Some(at) if inside(at) => failure.diagnostic,
        _ => failure.diagnostic.label(span, "needed here"),
    }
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
    };
    lowering.signature(def);
    lowering.stencil_body(&def.ast.body);
    if !lowering.errors.is_empty() {
        return Err(lowering.errors);
    }
    Ok(Lowered {
        warnings: lowering.unread_temporaries(),
        widening: lowering.widened_by_literal(),
        stencil: lowering.stencil,
    })
}

/// The parameters of a stencil, without the `self` of a method.
fn stencil_parameters(def: Def<'_>) -> impl Iterator<Item = &ast::ParameterWithDefault> {
    let is_receiver =
        |p: &&ast::ParameterWithDefault| p.name() == "self" && p.annotation().is_none();
    def.ast.parameters.iter_non_variadic_params().skip_while(is_receiver)
}

impl<'a> Lowering<'_, 'a> {
    fn signature(&mut self, def: Def<'a>) {
        let ast::Parameters { vararg, kwarg, .. } = &*def.ast.parameters;
        for variadic in vararg.iter().chain(kwarg) {
            self.attempt(|this| {
                refuse::<()>(this.span(&**variadic), "a stencil cannot take `*` or `**` parameters")
            });
        }
        for parameter in stencil_parameters(def) {
            let binding = self.attempt(|this| this.parameter(def, parameter));
            self.frame_mut().names.insert(parameter.name(), binding.unwrap_or(Binding::Failed));
        }
    }

    fn declared(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
    ) -> Result<Declared> {
        let Some(annotation) = parameter.annotation() else {
            let name = parameter.name();
            let remedy = format!(
                "write `{name}: Field[np.float64]` for a field or `{name}: float` for a scalar"
            );
            return refuse_with(
                def.place.span(name),
                format!("the argument `{name}` has no type"),
                remedy,
            );
        };
        let settings = self.frame().settings.clone();
        Ok(settings.declared(self.python, def.place, annotation)?)
    }

    /// The default of a scalar parameter of a stencil.
    fn default(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
        dtype: DType,
    ) -> Result<Option<Scalar>> {
        let Some(default) = parameter.default() else { return Ok(None) };
        let span = def.place.span(default);
        let value = self.python.eval(def.place, default, &()).map_err(|f| needed_at(f, span))?;
        let scalar = match value.plain() {
            Value::None => return Ok(None),
            Value::Bool(value) => Some(Scalar::from(*value)),
            Value::Int(value) => i64::try_from(*value).ok().map(Scalar::from),
            Value::Float(value) => Some(Scalar::from(*value)),
            Value::Typed(value) => Some(*value),
            _ => None,
        };
        match scalar.and_then(|scalar| scalar.passed_as(dtype)) {
            Some(scalar) => Ok(Some(scalar)),
            None => refuse(
                span,
                format!(
                    "the default of `{}` is {}, which does not fit {dtype}",
                    parameter.name(),
                    value.describe()
                ),
            ),
        }
    }

    fn parameter(
        &mut self,
        def: Def<'a>,
        parameter: &'a ast::ParameterWithDefault,
    ) -> Result<Binding> {
        let (name, span) = (parameter.name().to_string(), self.span(parameter.name()));
        if self.frame().names.contains_key(name.as_str()) {
            return refuse(span, format!("there are two arguments `{name}`"));
        }
        let binding = match self.declared(def, parameter)? {
            Declared::Field { dtype, axes, data_shape } => {
                let id = self.add_field(Field {
                    name,
                    dtype,
                    axes,
                    data_shape,
                    role: Role::Argument,
                    span,
                });
                self.stencil.parameters.push(Parameter::Field(id));
                Binding::field(id)
            }
            Declared::Scalar(dtype) => {
                let (id, default) =
                    (self.stencil.scalars.len(), self.default(def, parameter, dtype)?);
                self.stencil.scalars.push(ScalarParameter { name, dtype, default, span });
                self.stencil.parameters.push(Parameter::Scalar(id));
                Binding::Uniform(Expr { kind: ExprKind::Scalar(id), dtype, span })
            }
        };
        if parameter.default().is_some_and(|default| {
            matches!(self.python.eval(def.place, default, &()), Ok(Value::None))
        }) {
            self.stencil.defaults_to_none.extend(self.stencil.parameters.last());
        }
        Ok(binding)
    }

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
        self.open
            .last_mut()
            .expect("statements are lowered inside an interval")
            .push(Stmt { kind, span });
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
        let reported = self.operations > limits::OPERATIONS;
        self.operations = self.operations.saturating_add(operations);
        match self.operations > limits::OPERATIONS {
            false => Ok(()),
            true if reported => Err(Halt::Reported),
            true => {
                let message = format!(
                    "with its functions inlined, the stencil exceeds the limit of {} operations",
                    limits::OPERATIONS
                );
                refuse_with(
                    span,
                    message,
                    "every call is a copy of the function; split the stencil or make fewer calls",
                )
            }
        }
    }
}
