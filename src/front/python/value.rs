//! The Python values that can be known without running Python.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::{Place, ScopeId};
use crate::ir::{AXIS_NAMES, Axes, DType, Diagnostic, Position, Scalar, Span};

#[derive(Clone)]
pub(crate) enum Value<'a> {
    None,
    Ellipsis,
    Bool(bool),
    Int(i128),
    Float(f64),
    /// A NumPy scalar, which keeps its type in a stencil.
    Typed(Scalar),
    Str(Rc<str>),
    /// A tuple, list or set. One item that needs Python does not spoil the others.
    Tuple(Rc<[Eval<'a>]>),
    Dict(Rc<Dict<'a>>),
    Type(Type),
    Field(Rc<FieldType>),
    Axis(usize),
    /// `I[0] + 1`
    Position(usize, Position),
    /// A module of the user's, or a class.
    Namespace(ScopeId),
    /// Something from a library that is known by its full name, such as `math.sqrt`.
    Library(Rc<str>),
    Member(Rc<Member<'a>>),
    Object(Rc<Object<'a>>),
    Def(Def<'a>),
    /// `gtscript.stencil(...)` before it has a definition.
    Decorator(Rc<Dict<'a>>),
    Stencil(Rc<Configured<'a>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Type {
    Int,
    Float,
    Bool,
    NumPy(DType),
}

impl Type {
    pub fn dtype(self) -> DType {
        match self {
            Self::Int => DType::I64,
            Self::Float => DType::F64,
            Self::Bool => DType::Bool,
            Self::NumPy(dtype) => dtype,
        }
    }
}

pub(crate) struct FieldType {
    pub axes: Axes,
    /// A type, or a key of the `dtypes` option.
    pub element: Result<Type, Rc<str>>,
    pub data_shape: Vec<usize>,
}

/// A member of an enum.
pub(crate) struct Member<'a> {
    pub class: ScopeId,
    pub name: Rc<str>,
    pub value: Value<'a>,
    /// Whether it also is its value, as in an `IntEnum`.
    pub transparent: bool,
}

/// Something that is only good for its attributes.
pub(crate) enum Object<'a> {
    /// A `SimpleNamespace`, or an instance of a class that does nothing but store its arguments.
    Instance { attributes: Dict<'a>, class: Option<ScopeId> },
    /// The variable `name` as seen from `place`, in a scope that has `name.attribute = value`.
    Amended { owner: Value<'a>, name: Rc<str>, place: Place },
}

#[derive(Clone, Copy)]
pub(crate) struct Def<'a> {
    pub ast: &'a ast::StmtFunctionDef,
    /// Where the `def` stands.
    pub place: Place,
    /// Whether it went through a call of `gtscript.function`, instead of a decorator.
    pub marked: bool,
}

impl Def<'_> {
    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.ast, other.ast)
    }
}

/// A definition with the keyword arguments of `gtscript.stencil`.
#[derive(Clone)]
pub(crate) struct Configured<'a> {
    pub def: Def<'a>,
    pub options: Rc<Dict<'a>>,
    /// Where GT4Py would compile it, and so read its globals.
    pub compiled_at: Option<Place>,
}

#[derive(Clone, Default)]
pub(crate) struct Dict<'a> {
    pub entries: Vec<(Value<'a>, Eval<'a>)>,
    /// Why there may be more keys.
    pub unknown: Option<Failure>,
}

impl<'a> Dict<'a> {
    pub fn insert(&mut self, key: Value<'a>, value: Eval<'a>) {
        self.entries.push((key, value));
    }

    /// Adds the entries of `**other`.
    pub fn spread(&mut self, other: Eval<'a>, span: Span) {
        const MOST_ENTRIES: usize = 1 << 14;
        match other {
            Ok(Value::Dict(other)) if self.entries.len() + other.entries.len() <= MOST_ENTRIES => {
                if let Some(failure) = &other.unknown {
                    self.spread(Err(failure.clone()), span);
                }
                self.entries.extend(other.entries.iter().cloned());
            }
            Ok(_) => self.spread(Err(Failure::needs_python(span)), span),
            // It may replace any earlier entry.
            Err(failure) => *self = Self { entries: Vec::new(), unknown: Some(failure) },
        }
    }

    pub fn get(&self, key: &Value<'a>) -> Option<Eval<'a>> {
        let entry = self.entries.iter().rfind(|entry| entry.0.equals(key) == Some(true));
        entry.map(|entry| entry.1.clone()).or_else(|| self.unknown.clone().map(Err))
    }

    pub fn named(&self, name: &str) -> Option<Eval<'a>> {
        self.get(&Value::Str(name.into()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter_map(|(key, _)| match key {
            Value::Str(name) => Some(&**name),
            _ => None,
        })
    }
}

impl<'a> Value<'a> {
    /// The value itself, or what a member of an `IntEnum` stands for.
    pub fn plain(&self) -> &Self {
        match self {
            Self::Member(member) if member.transparent => &member.value,
            _ => self,
        }
    }

    pub fn as_integer(&self) -> Option<i128> {
        match self.plain() {
            Self::Bool(value) => Some((*value).into()),
            Self::Int(value) => Some(*value),
            Self::Typed(value) if !value.dtype().is_float() => Some(value.integer().into()),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self.plain() {
            Self::Float(value) => Some(*value),
            Self::Typed(value) => Some(value.float()),
            other => other.as_integer().map(|value| value as f64),
        }
    }

    pub fn is_library(&self, name: &str) -> bool {
        matches!(self, Self::Library(path) if **path == *name)
    }

    /// The options so far, if calling this value configures a stencil.
    pub fn stencil_options(&self) -> Option<Dict<'a>> {
        match self {
            Self::Decorator(options) => Some((**options).clone()),
            _ => (self.is_library("gtscript.stencil") || self.is_library("gtscript.lazy_stencil"))
                .then(Dict::default),
        }
    }

    /// Python's truth value, where it is known.
    pub fn truth(&self) -> Option<bool> {
        match self.plain() {
            Self::None => Some(false),
            Self::Str(text) => Some(!text.is_empty()),
            Self::Tuple(items) => Some(!items.is_empty()),
            Self::Dict(dict) => dict.unknown.is_none().then_some(!dict.entries.is_empty()),
            Self::Library(_) | Self::Object(_) => None,
            other => Some(other.as_float().is_none_or(|value| value != 0.0)),
        }
    }

    /// Python's `==`, where it is known.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        let is_compound = |value: &Self| matches!(value, Self::Tuple(_) | Self::Dict(_));
        Some(match (self.plain(), other.plain()) {
            (Self::None, Self::None) => true,
            (Self::None, _) | (_, Self::None) => false,
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Type(a), Self::Type(b)) => a == b,
            (Self::Axis(a), Self::Axis(b)) => a == b,
            (Self::Position(a, p), Self::Position(b, q)) => (a, p) == (b, q),
            (Self::Def(a), Self::Def(b)) => a.is(*b),
            (Self::Member(a), Self::Member(b)) => {
                a.class == b.class && (a.name == b.name || a.value.equals(&b.value)?)
            }
            (Self::Library(_) | Self::Object(_), _) => return None,
            (_, Self::Library(_) | Self::Object(_)) => return None,
            (a, b) if is_compound(a) && is_compound(b) => return None,
            (a, b) => super::arithmetic::order(a, b).flatten().is_some_and(|order| order.is_eq()),
        })
    }

    /// A noun phrase for messages.
    pub fn describe(&self) -> String {
        match self {
            Self::None => "None".into(),
            Self::Ellipsis => "`...`".into(),
            Self::Bool(_) => "a bool".into(),
            Self::Int(_) => "an integer".into(),
            Self::Float(_) => "a float".into(),
            Self::Typed(value) => format!("a NumPy {}", value.dtype()),
            Self::Str(_) => "a string".into(),
            Self::Tuple(_) => "a tuple or list".into(),
            Self::Dict(_) => "a dict".into(),
            Self::Type(_) | Self::Field(_) => "a type".into(),
            Self::Axis(axis) => format!("the axis {}", AXIS_NAMES[*axis]),
            Self::Position(axis, _) => format!("a position along {}", AXIS_NAMES[*axis]),
            Self::Namespace(_) => "a module or class".into(),
            Self::Library(path) => format!("`{path}`"),
            Self::Member(_) => "a member of an enum".into(),
            Self::Object(_) => "an object".into(),
            Self::Def(_) => "a function".into(),
            Self::Decorator(_) => "a decorator".into(),
            Self::Stencil(_) => "a stencil".into(),
        }
    }
}

pub(crate) type Eval<'a> = Result<Value<'a>, Failure>;

/// Why a value is not known. It becomes an error only if a stencil needs the value.
#[derive(Clone)]
pub(crate) struct Failure {
    pub cause: Cause,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// The name that was asked for is bound nowhere.
    Unbound,
    /// An expression needs Python, and no name has been blamed yet.
    NeedsPython,
    /// A module is not on the search path.
    NoModule,
    /// Neither the file nor the caller gives an external.
    NoExternal,
    /// The name is defined through itself.
    Cycle,
    Other,
}

impl Failure {
    pub fn new(cause: Cause, span: Span, message: impl Into<String>) -> Self {
        Self { cause, diagnostic: Diagnostic::error(span, message) }
    }

    pub fn invalid(span: Span, message: impl Into<String>) -> Self {
        Self::new(Cause::Other, span, message)
    }

    pub fn needs_python(span: Span) -> Self {
        Self::new(Cause::NeedsPython, span, "only running Python gives this value")
    }

    pub fn notes(self, notes: impl IntoIterator<Item = String>) -> Self {
        Self { diagnostic: self.diagnostic.notes(notes), ..self }
    }

    /// The failure as an error of the stencil that needs the value at `span`.
    pub fn needed_at(self, span: Span) -> Diagnostic {
        let is_inside = self.diagnostic.span().is_some_and(|at| span.contains(at));
        let error = match is_inside {
            true => self.diagnostic,
            false => self.diagnostic.label(span, "needed here"),
        };
        match self.cause {
            Cause::NeedsPython => error.note("give it a name, which `--define` can then supply"),
            _ => error,
        }
    }

    /// The failure as that of the variable `name`, which is bound at `span`.
    pub fn of_variable(self, name: &str, span: Span) -> Self {
        let diagnostic = match self.cause {
            Cause::NeedsPython => {
                let message = format!("the value of `{name}` is known only by running Python");
                let error = Diagnostic::error(span, message).note(define_hint(name));
                match self.diagnostic.span() {
                    Some(cause) if cause != span => error.label(cause, "because of this"),
                    _ => error,
                }
            }
            Cause::Unbound => self.diagnostic,
            Cause::NoModule | Cause::NoExternal | Cause::Cycle | Cause::Other => return self,
        };
        Self { cause: Cause::Other, diagnostic }
    }
}

pub(super) fn define_hint(name: &str) -> String {
    format!(
        "gridwind reads Python without running it; supply the value with `--define {name}=VALUE`"
    )
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { cause: Cause::Other, diagnostic }
    }
}
