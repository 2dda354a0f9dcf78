//! The options of one stencil: the caller's, then the decorator's, then the environment's.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::python::{Cause, Dict, Eval, Failure, Locals, Place, Python, Type, Value, numpy_type};
use crate::ir::{Axes, DType, Diagnostic, Span, did_you_mean};

pub(super) struct Settings<'a> {
    externals: Rc<Dict<'a>>,
    dtypes: Rc<Dict<'a>>,
    pub floats: Numbers,
    pub integers: Numbers,
    /// Those of the stencil that calls this one, for whatever this one leaves open.
    caller: Option<Rc<Self>>,
}

/// What Python's floats, or its integers, become in the body of a stencil.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    /// The type that `float` or `int` names.
    pub named: DType,
    /// The type of literals, which differs only if `dtypes` has the key `float` or `int`.
    pub literal: DType,
}

/// What an annotation declares.
pub(super) enum Declared {
    Scalar(DType),
    Field { dtype: DType, axes: Axes, data_shape: Vec<usize> },
}

fn dict_option<'a>(options: &Dict<'a>, name: &str, span: Span) -> Rc<Dict<'a>> {
    let mut dict = Dict::default();
    match options.named(name) {
        None | Some(Ok(Value::None)) => {}
        Some(value) => dict.spread(value, span),
    }
    dict.into()
}

/// Whether the option asks for 32 bits, if it is set.
fn is_narrow(options: &Dict, option: &str, span: Span) -> Result<Option<bool>, Diagnostic> {
    let Some(value) = options.named(option) else { return Ok(None) };
    let hint = "`--literal-precision 32|64` overrides it";
    match value.map_err(|failure| failure.diagnostic.note(hint))?.as_integer() {
        Some(bits @ (32 | 64)) => Ok(Some(bits == 32)),
        _ => Err(Diagnostic::error(span, format!("`{option}` must be 32 or 64"))),
    }
}

fn is_narrow_by_default(option: &str) -> Result<bool, Diagnostic> {
    let variable = format!("GT4PY_{}", option.to_uppercase());
    match std::env::var(&variable).as_deref().map(str::trim) {
        Err(_) | Ok("64") => Ok(false),
        Ok("32") => Ok(true),
        Ok(other) => Err(Diagnostic::unplaced(format!("{variable} is `{other}`, not 32 or 64"))),
    }
}

impl Numbers {
    /// `of` is `Type::Float` or `Type::Int`.
    fn new<'a>(
        python: &mut Python<'a>,
        of: Type,
        options: &Dict<'a>,
        inherited: Option<Self>,
        span: Span,
    ) -> Result<Self, Diagnostic> {
        let (name, narrow, given) = match of {
            Type::Float => ("float", DType::F32, python.options.float_literals),
            _ => ("int", DType::I32, python.options.integer_literals),
        };
        let in_file = dict_option(options, "dtypes", span).get(&Value::Type(of));
        let retyped = python.given_dtype(name).or(in_file);
        let all = |dtype| Self { named: dtype, literal: dtype };
        if let Some(dtype) = given {
            return Ok(all(dtype));
        }
        let option = format!("literal_{name}_precision");
        let numbers = match (is_narrow(options, &option, span)?, inherited) {
            (None, Some(inherited)) => inherited,
            (Some(true), _) => all(narrow),
            (None, None) if is_narrow_by_default(&option)? => all(narrow),
            _ => all(of.dtype()),
        };
        Ok(match retyped {
            Some(Ok(Value::Type(retyped))) => Self { literal: retyped.dtype(), ..numbers },
            _ => numbers,
        })
    }
}

impl<'a> Settings<'a> {
    pub fn new(
        python: &mut Python<'a>,
        options: &Dict<'a>,
        caller: Option<Rc<Self>>,
        span: Span,
    ) -> Result<Self, Diagnostic> {
        let (floats, integers) = caller.as_ref().map(|c| (c.floats, c.integers)).unzip();
        Ok(Self {
            externals: dict_option(options, "externals", span),
            dtypes: dict_option(options, "dtypes", span),
            floats: Numbers::new(python, Type::Float, options, floats, span)?,
            integers: Numbers::new(python, Type::Int, options, integers, span)?,
            caller,
        })
    }

    /// The type that `float` or `int` names in the body of the stencil.
    pub fn python_type(&self, name: &str) -> Option<DType> {
        match name {
            "float" => Some(self.floats.named),
            "int" => Some(self.integers.named),
            _ => None,
        }
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |settings| settings.caller.as_deref())
    }

    pub fn has_external(&self, python: &Python<'a>, name: &str) -> bool {
        let given = python.options.externals.iter().map(|(name, _)| name.as_str());
        given.chain(self.externals.names()).any(|external| external == name)
    }

    pub fn external(&self, python: &mut Python<'a>, name: &str, span: Span) -> Eval<'a> {
        let supply = format!("give it a value with `--external {name}=VALUE`");
        if let Some(given) = python.given_external(name) {
            return given;
        }
        if let Some(value) = self.chain().find_map(|settings| settings.externals.named(name)) {
            return value.map_err(|failure| {
                failure.notes([format!("it is needed for the external `{name}`; {supply}")])
            });
        }
        let given = python.options.externals.iter().map(|(name, _)| name.as_str());
        let similar = did_you_mean(name, self.externals.names().chain(given));
        let message = format!("the external `{name}` has no value");
        let failure = Failure::new(Cause::NoExternal, span, message);
        Err(failure.notes(similar).notes([supply]))
    }

    fn named_type(&self, python: &mut Python<'a>, key: &str) -> Option<Eval<'a>> {
        python.given_dtype(key).or_else(|| self.chain().find_map(|s| s.dtypes.named(key)))
    }

    fn unknown_type(&self, key: &str, span: Span) -> Diagnostic {
        Diagnostic::error(span, format!("the type \"{key}\" is not in `dtypes`"))
            .notes(did_you_mean(key, self.dtypes.names()))
            .note(format!("name it with `--dtype {key}=float64` or another type"))
    }

    /// The value of an annotation, with any quotes taken off.
    fn annotation(
        &self,
        python: &mut Python<'a>,
        place: Place,
        annotation: &'a ast::Expr,
        locals: &dyn Locals<'a>,
    ) -> Eval<'a> {
        const MOST_QUOTINGS: usize = 4;
        // Postponed annotations may name what the module binds further down.
        let late = Place { late: true, ..place };
        let mut value = python.eval(place, annotation, locals).or_else(|failure| {
            let postponed = python.eval(late, annotation, locals).ok().map(Ok);
            let key = annotation.as_name_expr();
            postponed.or_else(|| self.named_type(python, &key?.id)).unwrap_or(Err(failure))
        })?;
        for _ in 0..MOST_QUOTINGS {
            let Value::Str(text) = &value else { break };
            value = match self.named_type(python, text) {
                Some(named) => named?,
                None => match python.eval_text("<annotation>".into(), text, late) {
                    Err(Failure { cause: Cause::Unbound, .. }) => {
                        return Err(self.unknown_type(text, place.span(annotation)).into());
                    }
                    value => value?,
                },
            };
        }
        Ok(value)
    }

    /// The element type of `Field["key"]`.
    fn element(&self, python: &mut Python<'a>, key: &str, span: Span) -> Result<Type, Failure> {
        let element = match self.named_type(python, key).transpose()? {
            Some(Value::Type(element)) => Some(element),
            Some(Value::Str(name)) => numpy_type(&name),
            Some(_) => None,
            None => Some(numpy_type(key).ok_or_else(|| self.unknown_type(key, span))?),
        };
        element.ok_or_else(|| Failure::invalid(span, "`dtypes` gives this field no element type"))
    }

    /// What `annotation`, which stands at `place`, declares.
    pub fn declared(
        &self,
        python: &mut Python<'a>,
        place: Place,
        annotation: &'a ast::Expr,
        locals: &dyn Locals<'a>,
    ) -> Result<Declared, Diagnostic> {
        let span = place.span(annotation);
        let explain = |failure: Failure| failure.needed_at(span);
        match self.annotation(python, place, annotation, locals).map_err(explain)? {
            Value::Type(scalar) => Ok(Declared::Scalar(scalar.dtype())),
            Value::Namespace(class) if python.enum_kind(class) == Some(true) => {
                Ok(Declared::Scalar(self.integers.named))
            }
            Value::Field(field) => {
                let element = field.element.clone().or_else(|key| self.element(python, &key, span));
                let dtype = element.map_err(explain)?.dtype();
                let (axes, data_shape) = (field.axes, field.data_shape.clone());
                Ok(Declared::Field { dtype, axes, data_shape })
            }
            other => {
                let message = format!("{} is not a type that a stencil can use", other.describe());
                let forms =
                    "write `Field[np.float64]` for a field and `float` or `np.int32` for a scalar";
                Err(Diagnostic::error(span, message).note(forms))
            }
        }
    }
}
