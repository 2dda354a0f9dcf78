//! The options of one stencil: the caller's, then the decorator's, then the environment's.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::python::{
    Cause, Eval, Failure, Keywords, Locals, Moment, Place, Python, Type, Value, numpy_type,
};
use crate::ir::{Axes, DType, Diagnostic, Span, did_you_mean};

pub(super) struct Settings<'a> {
    externals: DictOption<'a>,
    dtypes: DictOption<'a>,
    /// When GT4Py would compile the stencil, if the file tells.
    compiled_at: Option<Moment>,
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

/// An option that is a dict, if it is given.
struct DictOption<'a> {
    dict: Option<Eval<'a>>,
    span: Span,
}

impl<'a> DictOption<'a> {
    fn new(options: &Keywords<'a>, name: &str, span: Span) -> Self {
        Self { dict: options.named(name).filter(|dict| !matches!(dict, Ok(Value::None))), span }
    }

    fn get(&self, python: &Python<'a>, key: &Value<'a>) -> Option<Eval<'a>> {
        match self.dict.as_ref()? {
            Ok(dict) => python.entry_of(dict, key, self.span),
            Err(failure) => Some(Err(failure.clone())),
        }
    }

    fn named(&self, python: &Python<'a>, name: &str) -> Option<Eval<'a>> {
        self.get(python, &Value::Str(name.into()))
    }

    fn names<'p>(&self, python: &'p Python<'a>) -> Vec<&'p str> {
        self.dict.iter().flatten().flat_map(|dict| python.names_in(dict)).collect()
    }
}

fn or_if_unbound<'a>(found: Eval<'a>, otherwise: impl FnOnce() -> Eval<'a>) -> Eval<'a> {
    match found {
        Err(Failure { cause: Cause::Unbound, .. }) => otherwise(),
        found => found,
    }
}

/// Whether the option asks for 32 bits, if it is set.
fn is_narrow(options: &Keywords, option: &str, span: Span) -> Result<Option<bool>, Diagnostic> {
    let Some(value) = options.named(option) else { return Ok(None) };
    let hint = "`--literal-precision 32|64` overrides it";
    match value.map_err(|failure| failure.diagnostic.note(hint))?.as_integer() {
        Some(bits @ (32 | 64)) => Ok(Some(bits == 32)),
        _ => Err(Diagnostic::error(span, format!("`{option}` must be 32 or 64"))),
    }
}

fn is_narrow_by_default(python: &mut Python, option: &str) -> Result<bool, Diagnostic> {
    let variable = format!("GT4PY_{}", option.to_uppercase());
    match python.surroundings.variable(&variable).map(str::trim) {
        None | Some("64") => Ok(false),
        Some("32") => Ok(true),
        Some(other) => Err(Diagnostic::unplaced(format!("{variable} is `{other}`, not 32 or 64"))),
    }
}

impl Numbers {
    /// `of` is `Type::Float` or `Type::Int`.
    fn new<'a>(
        python: &mut Python<'a>,
        of: Type,
        options: &Keywords<'a>,
        inherited: Option<Self>,
        span: Span,
    ) -> Result<Self, Diagnostic> {
        let (name, narrow, given) = match of {
            Type::Float => ("float", DType::F32, python.amendments.float_literals),
            _ => ("int", DType::I32, python.amendments.integer_literals),
        };
        let in_file = DictOption::new(options, "dtypes", span).get(python, &Value::Type(of));
        let retyped = python.given_dtype(name).or(in_file);
        let all = |dtype| Self { named: dtype, literal: dtype };
        if let Some(dtype) = given {
            return Ok(all(dtype));
        }
        let option = format!("literal_{name}_precision");
        let numbers = match (is_narrow(options, &option, span)?, inherited) {
            (None, Some(inherited)) => inherited,
            (Some(true), _) => all(narrow),
            (None, None) if is_narrow_by_default(python, &option)? => all(narrow),
            _ => all(of.dtype()),
        };
        Ok(match retyped {
            Some(Ok(Value::Type(retyped))) => Self { literal: retyped.dtype(), ..numbers },
            // Whoever names a type on the command line speaks for all of `dtypes`.
            Some(Err(failure)) if python.amendments.dtypes.is_empty() => {
                let hint =
                    format!("`dtypes` may retype literals; `--dtype {name}=TYPE` overrides it");
                return Err(failure.needed_at(span).note(hint));
            }
            _ => numbers,
        })
    }
}

impl<'a> Settings<'a> {
    pub fn new(
        python: &mut Python<'a>,
        options: &Keywords<'a>,
        caller: Option<Rc<Self>>,
        span: Span,
    ) -> Result<Self, Diagnostic> {
        let (floats, integers) = caller.as_ref().map(|c| (c.floats, c.integers)).unzip();
        Ok(Self {
            externals: DictOption::new(options, "externals", span),
            dtypes: DictOption::new(options, "dtypes", span),
            compiled_at: options.compiled_at,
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
        let given = python.amendments.externals.iter().map(|(name, _)| name.as_str());
        given.chain(self.externals.names(python)).any(|external| external == name)
    }

    pub fn external(&self, python: &mut Python<'a>, name: &str, span: Span) -> Eval<'a> {
        let supply = format!("give it a value with `--external {name}=VALUE`");
        if let Some(given) = python.given_external(name) {
            return given;
        }
        if let Some(value) =
            self.chain().find_map(|settings| settings.externals.named(python, name))
        {
            return value.map_err(|failure| {
                failure.notes([format!("it is needed for the external `{name}`; {supply}")])
            });
        }
        let given = python.amendments.externals.iter().map(|(name, _)| name.as_str());
        let similar = did_you_mean(name, self.externals.names(python).into_iter().chain(given));
        let message = format!("the external `{name}` has no value");
        let failure = Failure::new(Cause::NoExternal, span, message);
        Err(failure.notes(similar).notes([supply]))
    }

    fn named_type(&self, python: &mut Python<'a>, key: &str) -> Option<Eval<'a>> {
        let given = python.given_dtype(&format!("\"{key}\"")).or_else(|| python.given_dtype(key));
        given.or_else(|| self.chain().find_map(|s| s.dtypes.named(python, key)))
    }

    fn unknown_type(&self, python: &Python<'a>, key: &str, span: Span) -> Diagnostic {
        Diagnostic::error(span, format!("the type \"{key}\" is not in `dtypes`"))
            .notes(did_you_mean(key, self.dtypes.names(python)))
            .note(format!("name it with `--dtype {key}=float64` or another type"))
    }

    /// Evaluates an annotation that GT4Py gets as text: among the globals, when it compiles.
    fn postponed(
        &self,
        python: &mut Python<'a>,
        place: Place,
        annotation: &'a ast::Expr,
    ) -> Eval<'a> {
        let (at, late) = (self.compiled_at.unwrap_or(place.at), self.compiled_at.is_none());
        let found = python.eval(python.among_globals(Place { at, late, ..place }), annotation, &());
        or_if_unbound(found, || python.eval(place, annotation, &()))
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
        let found = match python.is_postponed(place, annotation) {
            true => self.postponed(python, place, annotation),
            false => python.eval(place, annotation, locals),
        };
        // Beyond GT4Py, it may name what is bound further down, or only for type checkers.
        let found = or_if_unbound(found, || python.eval_for_annotation(place, annotation, locals));
        let mut value = found.or_else(|failure| {
            let key = annotation.as_name_expr();
            key.and_then(|key| self.named_type(python, &key.id)).unwrap_or(Err(failure))
        })?;
        for _ in 0..MOST_QUOTINGS {
            let Value::Str(text) = &value else { break };
            if let Some(named) = self.named_type(python, text) {
                value = named?;
                continue;
            }
            let (file, quoted) = python.parse_expression("<annotation>".into(), text)?;
            let inside = Place { file, ..place };
            let found = self.postponed(python, inside, quoted);
            value = match or_if_unbound(found, || python.eval_for_annotation(inside, quoted, &())) {
                Err(Failure { cause: Cause::Unbound, .. }) => {
                    return Err(self.unknown_type(python, text, place.span(annotation)).into());
                }
                value => value?,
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
            None => Some(numpy_type(key).ok_or_else(|| self.unknown_type(python, key, span))?),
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
            class if python.is_integer_enum(&class) => Ok(Declared::Scalar(self.integers.named)),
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
