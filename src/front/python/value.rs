//! The Python values that can be known without running Python, and the one that cannot.

use std::rc::Rc;

use ruff_python_ast as ast;

use super::escape::Node;
use super::failure::Failure;
use super::place::{Place, ScopeId};
use super::timeline::Moment;
use crate::ir::{AXIS_NAMES, Axes, DType, Position, Scalar};

pub(crate) type Eval<'a> = Result<Value<'a>, Failure>;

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
    Tuple(Rc<Tuple<'a>>),
    Type(Type),
    Field(Rc<FieldType>),
    Axis(usize),
    /// `I[0] + 1`
    Position(usize, Position),
    /// Something from a library that is known by its full name, such as `math.sqrt`.
    Library(Rc<str>),
    Member(Rc<Member<'a>>),
    Object(Object),
    Def(Def<'a>),
    /// `gtscript.stencil(...)` before it has a definition.
    Decorator(Rc<Keywords<'a>>),
    Stencil(Rc<Configured<'a>>),
    /// Never the `Ok` of an [`Eval`], where it is the `Err`.
    Unknown(Rc<Unknown>),
}

index_vec::define_index_type! {
    /// One run of a `class` statement.
    pub(crate) struct ClassId = u32;
}

/// A reference to something on the heap, which other references may change.
#[derive(Clone, Copy)]
pub(crate) struct Object {
    pub node: Node,
    pub kind: Kind,
    /// For a value that was handed to a stencil, the moment whose state it keeps.
    pub seen: Option<Moment>,
    /// Its truth value at that moment.
    pub truth: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Dict,
    List,
    Set,
    Module(ScopeId),
    Class(ClassId),
    /// Without a class, a `SimpleNamespace`.
    Instance(Option<ClassId>),
    Lambda,
}

impl Kind {
    pub fn is_container(self) -> bool {
        matches!(self, Self::Dict | Self::List | Self::Set)
    }
}

#[derive(Clone)]
pub(crate) struct Unknown {
    pub failure: Rc<Failure>,
    /// Leads to each object that the value may be or hold, besides those that have escaped.
    pub reach: Option<Node>,
    /// Its full name, if it comes straight from a module that is not at hand.
    pub origin: Option<Rc<str>>,
    /// A variable that is unknown because the failure hides which code has run.
    pub dependent: Option<Rc<str>>,
}

impl Unknown {
    pub fn new(failure: impl Into<Rc<Failure>>, reach: Option<Node>) -> Self {
        Self { failure: failure.into(), reach, origin: None, dependent: None }
    }
}

impl From<Unknown> for Value<'_> {
    fn from(unknown: Unknown) -> Self {
        Self::Unknown(unknown.into())
    }
}

impl From<Failure> for Value<'_> {
    fn from(failure: Failure) -> Self {
        Unknown::new(failure, None).into()
    }
}

pub(crate) struct Tuple<'a> {
    /// One that is unknown does not spoil the others.
    pub items: Vec<Value<'a>>,
    pub reach: Option<Node>,
    /// The number of items at all depths.
    pub weight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Int,
    Float,
    Bool,
    NumPy(DType),
    /// `np.dtype(...)`, which is equal to each way of naming its type.
    Descriptor(DType),
}

impl Type {
    pub fn dtype(self) -> DType {
        match self {
            Self::Int => DType::I64,
            Self::Float => DType::F64,
            Self::Bool => DType::Bool,
            Self::NumPy(dtype) | Self::Descriptor(dtype) => dtype,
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
#[derive(Clone)]
pub(crate) struct Member<'a> {
    pub class: Node,
    /// `None` for a combination of flags.
    pub name: Option<Rc<str>>,
    pub value: Value<'a>,
    /// Whether it also is its value, as in an `IntEnum`.
    pub transparent: bool,
    pub is_flag: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Def<'a> {
    pub ast: &'a ast::StmtFunctionDef,
    /// Where the `def` stands.
    pub place: Place,
    /// Whether it went through a call of `gtscript.function`, instead of a decorator.
    pub marked: bool,
    /// When `gtscript.function` would read its globals.
    pub(super) globals_at: Moment,
    pub(super) node: Node,
}

impl Def<'_> {
    pub fn is(self, other: Self) -> bool {
        std::ptr::eq(self.ast, other.ast)
    }
}

/// The keyword arguments of a call.
#[derive(Clone, Default)]
pub(crate) struct Keywords<'a> {
    pub(super) entries: Vec<(Rc<str>, Value<'a>)>,
    /// An unknown value that stands for any number of further ones.
    pub(super) more: Option<Value<'a>>,
    /// Whether they go to a `stencil` that may be another library's.
    pub(super) is_presumed: bool,
    /// When GT4Py would compile the stencil that has them as its options.
    pub compiled_at: Option<Moment>,
}

impl<'a> Keywords<'a> {
    pub(super) fn get(&self, name: &str) -> Option<&Value<'a>> {
        let entry = self.entries.iter().rfind(|entry| &*entry.0 == name);
        entry.map(|entry| &entry.1).or(self.more.as_ref())
    }

    pub fn named(&self, name: &str) -> Option<Eval<'a>> {
        self.get(name).cloned().map(Value::known)
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Value<'a>> {
        let index = self.entries.iter().rposition(|entry| &*entry.0 == name)?;
        Some(self.entries.remove(index).1)
    }

    /// Adds a later instalment, which replaces what it repeats.
    pub(super) fn extend(&mut self, later: &Self) {
        if later.more.is_some() {
            self.entries.clear();
            self.more.clone_from(&later.more);
        }
        self.entries.extend(later.entries.iter().cloned());
    }
}

/// A definition with the keyword arguments of `gtscript.stencil`.
#[derive(Clone)]
pub(crate) struct Configured<'a> {
    pub def: Def<'a>,
    pub options: Rc<Keywords<'a>>,
    /// Where GT4Py would compile it, and so read its globals.
    pub compiled_at: Option<Place>,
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

    /// Its full name, if it comes straight from a library or a module that is not at hand.
    pub(super) fn library_path(&self) -> Option<&str> {
        match self {
            Self::Library(path) => Some(path),
            other => other.as_unknown()?.origin.as_deref(),
        }
    }

    pub(super) fn as_unknown(&self) -> Option<&Unknown> {
        if let Self::Unknown(unknown) = self { Some(unknown) } else { None }
    }

    pub(super) fn as_object(&self, kind: Kind) -> Option<Object> {
        if let Self::Object(object) = self {
            Some(*object).filter(|x| x.kind == kind)
        } else {
            None
        }
    }

    pub(super) fn known(self) -> Eval<'a> {
        let Self::Unknown(unknown) = self else { return Ok(self) };
        let shortcut =
            |name| format!("`{name}` depends on it, and `--define {name}=VALUE` would do too");
        Err((*unknown.failure).clone().notes(unknown.dependent.as_ref().map(shortcut)))
    }

    /// A tuple of items that `reach` leads to.
    pub(super) fn tuple(items: Vec<Self>, reach: Option<Node>) -> Self {
        let weight = items.iter().map(Self::weight).fold(1, usize::saturating_add);
        Self::Tuple(Rc::new(Tuple { items, reach, weight }))
    }

    /// The steps that it takes to hash or compare it.
    pub(super) fn weight(&self) -> usize {
        match self {
            Self::Tuple(tuple) => tuple.weight,
            Self::Member(member) => member.value.weight(),
            Self::Str(text) => 1 + text.len() / 256,
            _ => 1,
        }
    }

    /// Leads to each object that code could change if it had this value.
    pub(super) fn reach(&self) -> Option<Node> {
        match self {
            Self::Object(object) => Some(object.node),
            Self::Def(def) => Some(def.node),
            Self::Member(member) => Some(member.class),
            Self::Tuple(tuple) => tuple.reach,
            Self::Unknown(unknown) => unknown.reach,
            _ => None,
        }
    }

    /// Like [`Self::reach`], for code that has only its items.
    pub(super) fn reach_of_items(&self) -> Option<Node> {
        match self {
            Self::Object(object) if object.kind.is_container() => Some(object.node.contents()),
            _ => self.reach(),
        }
    }

    /// Whether it is a module or a function rather than data, and so nothing that `--define`
    /// could supply.
    pub(super) fn is_code(&self) -> bool {
        match self {
            Self::Library(_) | Self::Def(_) | Self::Decorator(_) | Self::Stencil(_) => true,
            Self::Axis(_) => true,
            Self::Object(object) => matches!(object.kind, Kind::Module(_)),
            Self::Unknown(unknown) => unknown.origin.is_some(),
            _ => false,
        }
    }

    /// Python's truth value, where it is known.
    pub fn truth(&self) -> Option<bool> {
        match self.plain() {
            Self::None => Some(false),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::Typed(_) => {
                self.as_float().map(|number| number != 0.0)
            }
            Self::Str(text) => Some(!text.is_empty()),
            Self::Tuple(tuple) => Some(!tuple.items.is_empty()),
            Self::Member(member) if member.is_flag => member.value.truth(),
            Self::Object(object) => object.truth,
            Self::Type(Type::Descriptor(_)) | Self::Library(_) | Self::Unknown(_) => None,
            Self::Ellipsis | Self::Type(_) | Self::Field(_) | Self::Member(_) => Some(true),
            Self::Axis(_) | Self::Position(..) => Some(true),
            Self::Def(_) | Self::Decorator(_) | Self::Stencil(_) => Some(true),
        }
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
            Self::Type(_) | Self::Field(_) => "a type".into(),
            Self::Axis(axis) => format!("the axis {}", AXIS_NAMES[*axis]),
            Self::Position(axis, _) => format!("a position along {}", AXIS_NAMES[*axis]),
            Self::Library(path) => format!("`{path}`"),
            Self::Member(_) => "a member of an enum".into(),
            Self::Object(object) => match object.kind {
                Kind::Dict => "a dict".into(),
                Kind::List => "a tuple or list".into(),
                Kind::Set => "a set".into(),
                Kind::Module(_) | Kind::Class(_) => "a module or class".into(),
                Kind::Instance(_) | Kind::Lambda => "an object".into(),
            },
            Self::Unknown(_) => "an unknown value".into(),
            Self::Def(_) => "a function".into(),
            Self::Decorator(_) => "a decorator".into(),
            Self::Stencil(_) => "a stencil".into(),
        }
    }
}
