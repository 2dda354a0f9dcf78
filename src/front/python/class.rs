//! What is known of one of the user's classes.

use std::rc::Rc;

use ruff_python_ast as ast;
use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::equality::Key;
use super::escape::Node;
use super::place::ScopeId;
use super::value::{ClassId, Type, Value};

pub(super) struct Class<'a> {
    pub name: &'a str,
    pub ast: &'a ast::StmtClassDef,
    pub scope: ScopeId,
    /// It and its ancestors, in the order in which attributes are looked for.
    pub lineage: Rc<[ClassId]>,
    /// Leads to its instances and those of its subclasses.
    pub instances: Node,
    /// Whether it is not known what calling it does.
    pub is_opaque: bool,
    /// Those of a dataclass or a named tuple.
    pub fields: Option<Rc<Fields<'a>>>,
    /// Those of an enum.
    pub members: Option<Members<'a>>,
}

#[derive(Clone, Default)]
pub(super) struct Fields<'a> {
    /// In the order of the constructor's parameters, each with its default.
    pub named: Vec<(&'a str, Option<Value<'a>>)>,
    /// Whether some option may have changed that order.
    pub is_reordered: bool,
    pub is_frozen: bool,
}

impl<'a> Fields<'a> {
    /// The attributes of a new instance.
    pub fn bind(&self, arguments: &Arguments<'a>) -> Option<Vec<(&'a str, Value<'a>)>> {
        if arguments.is_open() || self.is_reordered && !arguments.positional.is_empty() {
            return None;
        }
        let (mut positional, mut keywords) =
            (arguments.positional.iter().cloned(), arguments.keywords.clone());
        let attributes = self.named.iter().map(|(name, default)| {
            Some((
                *name,
                positional.next().or_else(|| keywords.take(name)).or_else(|| default.clone())?,
            ))
        });
        let attributes = attributes.collect::<Option<_>>()?;
        (positional.len() == 0 && keywords.entries.is_empty()).then_some(attributes)
    }
}

pub(super) struct Members<'a> {
    pub mixture: Mixture,
    pub by_name: FxHashMap<Rc<str>, Value<'a>>,
    pub by_value: FxHashMap<Key, Value<'a>>,
}

/// What the bases of a class say about it as an enum.
#[derive(Clone, Copy, Default)]
pub(super) struct Mixture {
    pub is_enum: bool,
    pub is_flag: bool,
    /// The type that its members also are.
    pub base: Option<Base>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Number(Type),
    Text,
}

impl Mixture {
    /// Returns whether `base` is one that enums have.
    pub fn add(&mut self, base: &Value) -> bool {
        let path = match base {
            Value::Type(number @ (Type::Int | Type::Float)) => {
                return self.base.replace(Base::Number(*number)).is_none();
            }
            Value::Library(path) => &**path,
            _ => return false,
        };
        match path {
            "enum.IntEnum" | "enum.IntFlag" => self.base = Some(Base::Number(Type::Int)),
            "enum.StrEnum" | "builtins.str" => self.base = Some(Base::Text),
            "enum.Enum" | "enum.Flag" => {}
            _ => return false,
        }
        self.is_enum |= path.starts_with("enum.");
        self.is_flag |= path.ends_with("Flag");
        true
    }

    pub fn inherit(&mut self, members: Option<&Members>) {
        if let Some(members) = members {
            *self = Self { base: self.base.or(members.mixture.base), ..members.mixture };
        }
    }
}
