//! The options of one stencil: the caller's, then the decorator's, then the environment's.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::python::{Dict, Eval, Failure, Place, Python, Type, Value, numpy_type};
use crate::ir::{Axes, DType, Diagnostic, Span, did_you_mean};

pub(super) struct Settings<'a> {
    externals: Rc<Dict<'a>>,
    dtypes: Rc<Dict<'a>>,
    pub float_literals: DType,
    pub integer_literals: DType,
    /// Those of the stencil that calls this one, for whatever this one leaves open.
    caller: Option<Rc<Self>>,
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

impl<'a> Settings<'a> {
    pub fn new(
        python: &mut Python<'a>,
        options: &Dict<'a>,
        caller: Option<Rc<Self>>,
        span: Span,
    ) -> Result<Self, Diagnostic> {
        let dtypes = dict_option(options, "dtypes", span);
        let given = python.options;
        let mut literals = |given: Option<DType>, key: Type, option: &str, inherited, narrow| {
            let name = if key == Type::Float { "float" } else { "int" };
            let retyped = python.given_dtype(name).or(dtypes.get(&Value::Type(key)));
            if let Some(dtype) = given {
                return Ok(dtype);
            }
            if let Some(Ok(Value::Type(retyped))) = retyped {
                return Ok(retyped.dtype());
            }
            Ok::<_, Diagnostic>(match (is_narrow(options, option, span)?, inherited) {
                (None, Some(inherited)) => inherited,
                (Some(true), _) => narrow,
                (None, None) if is_narrow_by_default(option)? => narrow,
                _ => key.dtype(),
            })
        };
        let (floats, integers) =
            caller.as_ref().map(|c| (c.float_literals, c.integer_literals)).unzip();
        let float_literals = literals(
            given.float_literals,
            Type::Float,
            "literal_float_precision",
            floats,
            DType::F32,
        )?;
        let integer_literals = literals(
            given.integer_literals,
            Type::Int,
            "literal_int_precision",
            integers,
            DType::I32,
        )?;
        let externals = dict_option(options, "externals", span);
        Ok(Self { externals, dtypes, float_literals, integer_literals, caller })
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
        let failure = Failure::invalid(span, format!("the external `{name}` has no value"));
        Err(failure.notes(similar).notes([supply]))
    }

    fn named_type(&self, python: &mut Python<'a>, key: &str) -> Option<Eval<'a>> {
        python.given_dtype(key).or_else(|| self.chain().find_map(|s| s.dtypes.named(key)))
    }

    /// What `annotation`, which stands at `place`, declares.
    pub fn declared(
        &self,
        python: &mut Python<'a>,
        place: Place,
        annotation: &'a ast::Expr,
    ) -> Result<Declared, Diagnostic> {
        const MOST_QUOTINGS: usize = 4;
        let span = place.span(annotation);
        let unknown_key = |key: &str| {
            Diagnostic::error(span, format!("the type \"{key}\" is not in `dtypes`"))
                .notes(did_you_mean(key, self.dtypes.names()))
                .note(format!("name it with `--dtype {key}=float64` or another type"))
        };
        let explain = |failure: Failure| super::lower::needed_at(failure, span);
        // Postponed annotations may name what the module binds further down.
        let late = Place { late: true, ..place };
        let mut value = (python.eval(place, annotation, &()))
            .or_else(|failure| python.eval(late, annotation, &()).map_err(|_| failure))
            .or_else(|failure| {
                annotation
                    .as_name_expr()
                    .and_then(|key| self.named_type(python, &key.id))
                    .unwrap_or(Err(failure))
            })
            .map_err(explain)?;
        for _ in 0..MOST_QUOTINGS {
            let Value::Str(text) = &value else { break };
            value = match self.named_type(python, text) {
                Some(named) => named.map_err(explain)?,
                None => python.eval_text("<annotation>".into(), text, late).map_err(|failure| {
                    if failure.cause == super::python::Cause::Unbound {
                        unknown_key(text)
                    } else {
                        explain(failure)
                    }
                })?,
            };
        }
        let field = match value {
            Value::Type(scalar) => return Ok(Declared::Scalar(scalar.dtype())),
            Value::Field(field) => field,
            other => {
                let message = format!("{} is not a type that a stencil can use", other.describe());
                let forms =
                    "write `Field[np.float64]` for a field and `float` or `np.int32` for a scalar";
                return Err(Diagnostic::error(span, message).note(forms));
            }
        };
        let element = match &field.element {
            Ok(element) => Some(*element),
            Err(key) => match self.named_type(python, key).transpose().map_err(explain)? {
                Some(Value::Type(element)) => Some(element),
                Some(Value::Str(name)) => numpy_type(&name),
                Some(_) => None,
                None => Some(numpy_type(key).ok_or_else(|| unknown_key(key))?),
            },
        };
        let element = element.ok_or_else(|| {
            Diagnostic::error(span, "`dtypes` gives no element type for this field")
        })?;
        Ok(Declared::Field {
            dtype: element.dtype(),
            axes: field.axes,
            data_shape: field.data_shape.clone(),
        })
    }
}
