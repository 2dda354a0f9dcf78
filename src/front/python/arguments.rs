//! The arguments of a call.

use super::value::{Keywords, Value};

#[derive(Clone, Default)]
pub(super) struct Arguments<'a> {
    pub positional: Vec<Value<'a>>,
    /// An unknown value that stands for any number of further ones.
    pub more_positional: Option<Value<'a>>,
    pub keywords: Keywords<'a>,
    /// Whether the call is written as a decorator.
    pub decorates: bool,
}

impl<'a> Arguments<'a> {
    pub fn of(positional: impl IntoIterator<Item = Value<'a>>) -> Self {
        Self { positional: positional.into_iter().collect(), ..Self::default() }
    }

    pub fn is_open(&self) -> bool {
        self.more_positional.is_some() || self.keywords.more.is_some()
    }

    pub fn only_positional(&self) -> Option<&[Value<'a>]> {
        (!self.is_open() && self.keywords.entries.is_empty()).then_some(&self.positional)
    }

    pub fn values(&self) -> Vec<Value<'a>> {
        let keywords =
            self.keywords.entries.iter().map(|(_, value)| value).chain(&self.keywords.more);
        self.positional.iter().chain(&self.more_positional).chain(keywords).cloned().collect()
    }
}
