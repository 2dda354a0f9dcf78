//! Python's `==`, `is` and hashing, where they are known.

use std::mem::discriminant;
use std::rc::Rc;

use super::arithmetic::order;
use super::escape::Node;
use super::library::numpy_type;
use super::value::{Kind, Type, Value};
use crate::ir::DType;

/// Names a slot of an object. Values that a dict takes for the same have the same key.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// Also the name of a variable or an attribute.
    Text(Rc<str>),
    /// Any whole number, and the index of a list.
    Integer(i128),
    Fraction(u64),
    None,
    Tuple(Rc<[Self]>),
    Type(Type),
    Axis(usize),
    Member(Node, Rc<Self>),
    /// The number of items in a container.
    Length,
    /// Stands for all the slots at once, in a write whose key is unknown.
    Any,
}

impl Key {
    pub fn text(name: &str) -> Self {
        Self::Text(name.into())
    }

    pub fn of(value: &Value) -> Option<Self> {
        Some(match value.plain() {
            Value::None => Self::None,
            Value::Str(text) => Self::Text(text.clone()),
            Value::Tuple(tuple) => {
                Self::Tuple(tuple.items.iter().map(Self::of).collect::<Option<_>>()?)
            }
            Value::Type(Type::Descriptor(_)) => return None,
            Value::Type(named) => Self::Type(*named),
            Value::Axis(axis) => Self::Axis(*axis),
            Value::Member(member) => Self::Member(member.class, Self::of(&member.value)?.into()),
            number => match (number.as_integer(), number.as_float()?) {
                (Some(whole), _) => Self::Integer(whole),
                // A NaN is found by its identity.
                (None, real) if real.is_nan() => return None,
                (None, real) if real.fract() == 0.0 && real.abs() < i128::MAX as f64 => {
                    Self::Integer(real as i128)
                }
                (None, real) => Self::Fraction(real.to_bits()),
            },
        })
    }
}

impl Value<'_> {
    /// Python's `==`.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        let (a, b) = (self.plain(), other.plain());
        if let Some(order) = order(a, b) {
            return Some(order.is_some_and(|order| order.is_eq()));
        }
        match (a, b) {
            (Self::Type(Type::Descriptor(dtype)), other)
            | (other, Self::Type(Type::Descriptor(dtype))) => match other {
                Self::Type(other) => Some(*dtype == other.dtype()),
                Self::Str(name) => Some(*dtype == numpy_type(name)?.dtype()),
                _ => None,
            },
            (Self::Tuple(a), Self::Tuple(b)) if a.items.len() == b.items.len() => {
                let mut pairs = a.items.iter().zip(&b.items);
                pairs.try_fold(true, |all, (a, b)| Some(all && a.matches(b)?))
            }
            (Self::Tuple(_), Self::Tuple(_)) => Some(false),
            (Self::Position(a, p), Self::Position(b, q)) => Some((a, p) == (b, q)),
            (Self::Def(a), Self::Def(b)) => Some(a.is(*b)),
            // NumPy compares item by item.
            (Self::Typed(_), Self::Tuple(_) | Self::Object(_))
            | (Self::Tuple(_) | Self::Object(_), Self::Typed(_)) => None,
            (Self::Object(_), Self::Object(_)) => None,
            // Its class may define `==`.
            (Self::Object(object), _) | (_, Self::Object(object))
                if matches!(object.kind, Kind::Instance(Some(_))) =>
            {
                None
            }
            (Self::Str(a), Self::Str(b)) => Some(a == b),
            _ => a.is(b),
        }
    }

    /// How containers compare their items: `is`, or else `==`.
    pub(super) fn matches(&self, other: &Self) -> Option<bool> {
        let is_nan = |value: &Self| value.as_float().is_some_and(f64::is_nan);
        self.equals(other).filter(|_| !is_nan(self) || !is_nan(other))
    }

    /// Python's `is`. Whether equal numbers, strings and tuples are one object is up to CPython.
    pub(super) fn is(&self, other: &Self) -> Option<bool> {
        let is_module = |path: &str| !path.contains('.');
        match (self, other) {
            (Self::Unknown(_), _) | (_, Self::Unknown(_)) => None,
            (Self::Library(a), Self::Library(b)) => (a == b && is_module(a)).then_some(true),
            (Self::Library(path), _) | (_, Self::Library(path)) => is_module(path).then_some(false),
            _ if discriminant(self) != discriminant(other) => Some(false),
            (Self::None | Self::Ellipsis, _) => Some(true),
            (Self::Bool(a), Self::Bool(b)) => Some(a == b),
            (Self::Int(a), Self::Int(b)) if (-5..=256).contains(a) => Some(a == b),
            (Self::Typed(a), Self::Typed(b)) if a.dtype() == DType::Bool => Some(a == b),
            (Self::Type(Type::Descriptor(_)), Self::Type(Type::Descriptor(_))) => None,
            (Self::Type(a), Self::Type(b)) => Some(a == b),
            (Self::Axis(a), Self::Axis(b)) => Some(a == b),
            (Self::Member(a), Self::Member(b)) => {
                Some(a.class == b.class && a.value.equals(&b.value)?)
            }
            (Self::Object(a), Self::Object(b)) => Some((a.node, a.kind) == (b.node, b.kind)),
            (Self::Def(a), Self::Def(b)) => Some(a.node == b.node),
            (Self::Int(_) | Self::Float(_) | Self::Typed(_) | Self::Str(_) | Self::Tuple(_), _) => {
                self.matches(other).filter(|&equal| !equal)
            }
            _ => None,
        }
    }

    /// Whether nothing that is modelled tells the two apart.
    pub(super) fn is_interchangeable(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Typed(a), Self::Typed(b)) => a == b,
            (Self::Str(a), Self::Str(b)) | (Self::Library(a), Self::Library(b)) => a == b,
            (Self::Tuple(a), Self::Tuple(b)) => {
                let mut pairs = a.items.iter().zip(&b.items);
                Rc::ptr_eq(a, b)
                    || a.items.len() == b.items.len() && pairs.all(|(a, b)| a.is_interchangeable(b))
            }
            (Self::Field(a), Self::Field(b)) => Rc::ptr_eq(a, b),
            (Self::Stencil(a), Self::Stencil(b)) => Rc::ptr_eq(a, b),
            (Self::Unknown(a), Self::Unknown(b)) => Rc::ptr_eq(a, b),
            _ => self.is(other) == Some(true),
        }
    }
}
