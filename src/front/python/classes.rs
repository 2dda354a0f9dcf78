//! The user's classes, and their instances.

use ruff_python_ast as ast;
use ruff_text_size::Ranged;
use rustc_hash::FxHashSet;

use super::arguments::Arguments;
use super::class::{Class, Mixture};
use super::equality::Key;
use super::eval::Context;
use super::function::Binding;
use super::heap::Nature;
use super::interpreter::Python;
use super::library::lists;
use super::place::ScopeId;
use super::scope::{Definition, ScopeKind};
use super::syntax::{Declarations, is_special};
use super::value::{ClassId, Kind, Object, Value};
use crate::ir::Span;

/// Python's ways to change how an instance is made, or what its attributes are.
const HOOKS: &str = "__new__ __del__ __getattribute__ __setattr__ __delattr__ __slots__ __class__
    __dict__ __get__ __set__ __delete__ __set_name__ __init_subclass__";

/// Bases that leave attributes alone.
const INERT_BASES: &str = "builtins.object builtins.Exception abc.ABC typing.Generic
    typing.Protocol typing.NamedTuple unittest.TestCase";

pub(super) fn is_hook(name: &str) -> bool {
    is_special(name) && lists(HOOKS, name)
}

impl<'a> Python<'a> {
    pub(super) fn class_value(&self, class: ClassId) -> Value<'a> {
        Value::Object(Object {
            kind: Kind::Class(class),
            ..self.scopes[self.classes[class].scope].variables
        })
    }

    pub(super) fn define_class(&mut self, cx: Context<'_, 'a>, ast: &'a ast::StmtClassDef) {
        let decorators = self.decorators(cx, &ast.decorator_list);
        let header =
            ast.arguments.as_ref().map_or_else(Arguments::default, |it| self.arguments(cx, it));
        let (scope, span) =
            (self.add_scope(ScopeKind::Class, Some(cx.scope), cx.file), cx.span(&ast.name));
        self.declare(scope, &Declarations::of(&ast.body));
        self.building_scope(scope, |python| python.execute_all(Context { scope, ..cx }, &ast.body));
        self.scopes[cx.scope].definitions.insert(ast.start(), Definition::Class(&ast.name, scope));

        let class = self.build_class(ast, scope, &header, span);
        let mut value = self.class_value(class);
        for (decorator, _, span) in decorators.into_iter().rev() {
            let decorated = self.apply(cx, &decorator, &Arguments::of([value.clone()]), span);
            // Nothing can replace the members of an enum, so its decorators only register it.
            if self.classes[class].members.is_none() {
                value = decorated;
            }
        }
        self.bind(cx.scope, &ast.name, value, span);
    }

    fn build_class(
        &mut self,
        ast: &'a ast::StmtClassDef,
        scope: ScopeId,
        header: &Arguments<'a>,
        span: Span,
    ) -> ClassId {
        let (class, variables) = (self.classes.next_idx(), self.scopes[scope].variables);
        let (mut lineage, mut mixture) = (vec![class], Mixture::default());
        let mut is_understood = header.only_positional().is_some();
        let mut has_other_bases = false;
        for base in &header.positional {
            base.reach().into_iter().for_each(|base| self.heap.link(variables.node, base));
            if let Value::Object(Object { kind: Kind::Class(base), .. }) = base {
                lineage.extend(self.classes[*base].lineage.iter());
                mixture.inherit(self.classes[*base].members.as_ref());
            } else if !base.library_path().is_some_and(|path| lists(INERT_BASES, path)) {
                is_understood &= mixture.add(base);
                has_other_bases = true;
            }
        }
        self.steps += lineage.len();
        // Where two bases share an ancestor, the order is another.
        let mut seen = FxHashSet::default();
        is_understood &= lineage.iter().all(|&ancestor| seen.insert(ancestor));
        lineage.retain(|ancestor| seen.remove(ancestor));
        is_understood &= mixture.is_enum || !has_other_bases;
        is_understood &= lineage[1..].iter().all(|&base| !self.classes[base].is_opaque);

        let is_opaque = !is_understood || self.heap.names(variables.node).any(is_hook);
        let (instances, lineage) = (self.heap.graph.add(Vec::new()), lineage.into());
        self.classes.push(Class {
            name: &ast.name,
            ast,
            scope,
            lineage,
            instances,
            is_opaque,
            fields: None,
            members: None,
        });
        self.register_methods(class);
        if is_understood && mixture.is_enum {
            self.build_enum(class, mixture, span);
        } else if !is_understood {
            self.surrender(span, &[header.values(), vec![self.class_value(class)]].concat());
        } else if header.positional.iter().any(|base| base.is_library("typing.NamedTuple")) {
            self.collect_fields(class, true, span);
        }
        class
    }

    /// Operators, `print` and the like call some methods unseen, so those escape at once.
    fn register_methods(&mut self, class: ClassId) {
        let Class { scope, instances, .. } = self.classes[class];
        let variables = self.scopes[scope].variables;
        for (key, entry) in self.entries(variables) {
            let (Key::Text(name), Some(node)) = (key, entry.value.reach()) else { continue };
            let is_implicit = self.binding(&entry.value) == Some(Binding::Property)
                || &*name == "write"
                || is_special(&name) && !lists("__init__ __post_init__ __call__", &name);
            if is_implicit && self.binding(&entry.value).is_some() {
                self.update_function(node, |it| {
                    it.implicit = Some((instances, variables.node.contents()))
                });
                self.heap.escape(node);
                self.heap.woken.push(node);
            }
            self.method_names.insert(name);
        }
    }

    /// What the user's code has bound `name` to in the class itself.
    pub(super) fn own_method(&mut self, class: ClassId, name: &str) -> Option<Value<'a>> {
        let entry = self.read(self.scopes[self.classes[class].scope].variables, &Key::text(name));
        entry.filter(|entry| entry.added > 0).map(|entry| entry.value)
    }

    /// `Class(*arguments)`, unless that is unknown code.
    pub(super) fn instantiate(
        &mut self,
        cx: Context<'_, 'a>,
        class: ClassId,
        arguments: &Arguments<'a>,
        span: Span,
    ) -> Option<Value<'a>> {
        if self.classes[class].members.is_some() {
            return Some(self.member_by_value(class, arguments, span));
        }
        let lineage = self.classes[class].lineage.clone();
        self.steps += lineage.len();
        if lineage.iter().any(|&ancestor| self.classes[ancestor].is_opaque) {
            return None;
        }
        let (mut initialiser, mut fields) = (None, None);
        for &ancestor in lineage.iter() {
            initialiser = self.own_method(ancestor, "__init__").map(|it| (it, arguments.clone()));
            fields = self.classes[ancestor].fields.clone().filter(|_| initialiser.is_none());
            if initialiser.is_some() || fields.is_some() {
                break;
            }
        }
        let attributes = match &fields {
            Some(fields) => fields.bind(arguments)?,
            None if initialiser.is_some() || arguments.values().is_empty() => Vec::new(),
            None => return None,
        };
        if fields.is_some() {
            let finisher = lineage.iter().find_map(|&it| self.own_method(it, "__post_init__"));
            initialiser = finisher.map(|it| (it, Arguments::default()));
        }

        let is_frozen = self.classes[class].fields.as_ref().is_some_and(|it| it.is_frozen);
        if !is_frozen && fields.is_some_and(|it| it.is_frozen) {
            return None;
        }
        let instance = self.allocate(
            Kind::Instance(Some(class)),
            if is_frozen { Nature::Frozen } else { Nature::Data },
        );
        self.heap.link(instance.node, self.scopes[self.classes[class].scope].variables.node);
        lineage.iter().for_each(|&it| self.heap.link(self.classes[it].instances, instance.node));
        let length = self.heap.journal.len();
        attributes
            .into_iter()
            .for_each(|(name, value)| self.put_named(instance, name, value, span));
        self.heap.settle(instance.node, length);
        if let Some((function, mut arguments)) = initialiser {
            // It would not be followed, and so leave the instance as it is.
            if self.is_query {
                return None;
            }
            arguments.positional.insert(0, Value::Object(instance));
            self.apply(cx, &function, &arguments, span);
        }
        Some(Value::Object(instance))
    }
}
