//! Enums.

use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::builtins::AUTO;
use super::class::{Base, Members, Mixture};
use super::equality::Key;
use super::failure::Failure;
use super::interpreter::Python;
use super::library::lists;
use super::numeric;
use super::value::{ClassId, Kind, Member, Object, Type, Unknown, Value};
use crate::ir::Span;

/// The names with a leading underscore that do not change what members are or how they compare.
const HARMLESS: &str = "__str__ __repr__ __format__ __doc__";

impl<'a> Python<'a> {
    /// Whether `value` is an enum whose members also are integers.
    pub fn is_integer_enum(&self, value: &Value<'a>) -> bool {
        let Value::Object(Object { kind: Kind::Class(class), .. }) = value else { return false };
        self.classes[*class]
            .members
            .as_ref()
            .is_some_and(|it| it.mixture.base == Some(Base::Number(Type::Int)))
    }

    pub(super) fn build_enum(&mut self, class: ClassId, mixture: Mixture, span: Span) {
        let scope = self.classes[class].scope;
        let (variables, lineage) =
            (self.scopes[scope].variables, self.classes[class].lineage.clone());
        let names = || {
            lineage
                .iter()
                .flat_map(|&it| self.heap.names(self.scopes[self.classes[it].scope].variables.node))
        };
        let is_hook =
            |name: &str| name.starts_with('_') && name.ends_with('_') && !lists(HARMLESS, name);
        if names().any(|name| is_hook(name) || name == "value" || name == "name") {
            self.classes[class].is_opaque = true;
            return drop(self.surrender(span, &[self.class_value(class)]));
        }

        let mut members =
            Members { mixture, by_name: FxHashMap::default(), by_value: FxHashMap::default() };
        // Versions of Python count on from the last value or from the highest.
        let (mut counted, mut follows_unknown) = (Some(0).filter(|_| !mixture.is_flag), false);
        for (key, entry) in self.entries(variables) {
            let Key::Text(name) = key else { continue };
            if name.starts_with("__") || self.binding(&entry.value).is_some() {
                continue;
            }
            let given = self.variable(scope, None, &name, span).unwrap_or(entry.value);
            let value = match (&given, mixture.base) {
                (_, None | Some(Base::Number(_))) if given.is_library(AUTO) => {
                    counted.and_then(|it: i128| it.checked_add(1)).map(Value::Int)
                }
                _ => Some(given.clone()),
            };
            counted = counted
                .zip(value.as_ref().and_then(Value::as_integer))
                .and_then(|(last, new)| (new >= last).then_some(new));
            let value = value.and_then(|value| match mixture.base {
                Some(Base::Number(to)) => numeric::convert(to, &value),
                Some(Base::Text) => matches!(value, Value::Str(_)).then_some(value),
                // It may be another name for the unknown one, whose value is only equal.
                None => Some(value).filter(|_| !follows_unknown),
            });
            let member = match value.and_then(|value| Some((self.key(&value)?, value))) {
                Some((key, value)) => {
                    let (name, transparent) =
                        (Some(name.clone()).filter(|_| !follows_unknown), mixture.base.is_some());
                    let member = Member {
                        class: variables.node,
                        name,
                        value,
                        transparent,
                        is_flag: mixture.is_flag,
                    };
                    members.by_value.entry(key).or_insert(Value::Member(member.into())).clone()
                }
                None => {
                    follows_unknown = true;
                    let own =
                        || Failure::needs_python(entry.span).of_variable(&name, entry.span).into();
                    Unknown::new(
                        given.as_unknown().map_or_else(own, |it| it.failure.clone()),
                        Some(variables.node),
                    )
                    .into()
                }
            };
            members.by_name.insert(name, member);
        }
        self.classes[class].members = Some(members);
    }

    /// `Enum(value)`
    pub(super) fn member_by_value(
        &mut self,
        class: ClassId,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Value<'a> {
        let key =
            arguments.only_positional().filter(|it| it.len() == 1).and_then(|it| self.key(&it[0]));
        let member =
            key.and_then(|key| self.classes[class].members.as_ref()?.by_value.get(&key).cloned());
        member.unwrap_or_else(|| {
            self.unknown(span, &[arguments.values(), vec![self.class_value(class)]].concat())
        })
    }
}
