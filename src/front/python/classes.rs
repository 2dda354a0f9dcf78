//! Attributes: of modules, classes, enums and the instances that need no Python to build.

use ruff_python_ast::Expr;

use super::value::{Member, define_hint};
use super::*;
use crate::ir::did_you_mean;

/// A class with one of these runs code of its own to make an instance or to read it.
const SPECIAL_METHODS: [&str; 4] = ["__new__", "__init__", "__post_init__", "__getattribute__"];

impl<'a> Python<'a> {
    fn bases(&mut self, class: ScopeId) -> Vec<Eval<'a>> {
        let ScopeKind::Class(ast, outer) = self.scopes[class].kind else { return Vec::new() };
        ast.bases().iter().map(|base| self.eval(outer, base, &())).collect()
    }

    /// If the class is an enum, whether its members also are their values.
    pub fn enum_kind(&mut self, class: ScopeId) -> Option<bool> {
        let bases: Vec<_> = self.bases(class).into_iter().flatten().collect();
        let is_enum =
            |base: &Value| matches!(base, Value::Library(path) if path.starts_with("enum."));
        let is_opaque = |base: &Value| base.is_library("enum.Enum") || base.is_library("enum.Flag");
        bases.iter().any(is_enum).then(|| !bases.iter().all(is_opaque))
    }

    pub(super) fn member(
        &mut self,
        place: Place,
        expr: &'a Expr,
        name: &str,
        transparent: bool,
    ) -> Eval<'a> {
        let span = place.span(expr);
        let counts = |base: &Eval| {
            base.as_ref().is_ok_and(|b| b.is_library("enum.Enum") || b.is_library("enum.IntEnum"))
        };
        let value = match expr {
            Expr::Call(call)
                if self.eval(place, &call.func, &())?.is_library("enum.auto")
                    && self.bases(place.scope).iter().any(counts) =>
            {
                let mut highest = 0;
                for earlier in self.members(place, span)? {
                    let value = earlier.value.as_integer();
                    highest = highest.max(value.ok_or_else(|| Failure::needs_python(span))?);
                }
                Value::Int(highest + 1)
            }
            _ => match self.eval(place, expr, &())? {
                alias @ Value::Member(_) => return Ok(alias),
                value => value,
            },
        };
        let member = Member { class: place.scope, name: name.into(), value, transparent };
        Ok(Value::Member(member.into()))
    }

    /// The members of the enum around `place` that are bound before it.
    pub(super) fn members(
        &mut self,
        place: Place,
        span: Span,
    ) -> Result<Vec<Rc<Member<'a>>>, Failure> {
        let mut names: Vec<_> = self.scopes[place.scope].bindings.named.keys().cloned().collect();
        names.sort();
        let mut members = Vec::new();
        for name in names.iter().filter(|name| !name.starts_with('_')) {
            if let Some(Value::Member(member)) = self.lookup_in(place, name, span).transpose()? {
                members.push(member);
            }
        }
        Ok(members)
    }

    /// Whether the class has the constructor of a dataclass or named tuple; `None` if it has any
    /// constructor other than that or the default one.
    fn stores_arguments(&mut self, class: ScopeId) -> Option<bool> {
        let ScopeKind::Class(ast, outer) = self.scopes[class].kind else { return None };
        let named = &self.scopes[class].bindings.named;
        if SPECIAL_METHODS.iter().any(|&method| named.contains_key(method)) {
            return None;
        }
        let mut makers = self.bases(class);
        for ast::Decorator { expression, .. } in &ast.decorator_list {
            let decorator = expression.as_call_expr().map_or(expression, |call| &call.func);
            makers.push(self.eval(outer, decorator, &()));
        }
        match makers.as_slice() {
            _ if !ast.keywords().is_empty() => None,
            [] => Some(false),
            [Ok(Value::Library(maker))] => {
                matches!(&**maker, "dataclasses.dataclass" | "typing.NamedTuple").then_some(true)
            }
            _ => None,
        }
    }

    /// `Class(*positional, **keywords)`, if that needs no Python.
    pub(super) fn instance(
        &mut self,
        class: ScopeId,
        positional: Vec<Eval<'a>>,
        keywords: Dict<'a>,
    ) -> Option<Value<'a>> {
        let ScopeKind::Class(ast, _) = self.scopes[class].kind else { return None };
        let has_arguments = !positional.is_empty() || !keywords.entries.is_empty();
        if !self.stores_arguments(class)? && has_arguments {
            return None;
        }
        let mut attributes = keywords;
        let mut fields = ast.body.iter().filter_map(Stmt::as_ann_assign_stmt);
        for value in positional {
            let field = fields.next()?;
            // Markers such as `ClassVar[float]` and `field(kw_only=True)` change the order.
            let has_options = field.value.as_deref().is_some_and(Expr::is_call_expr);
            if field.annotation.is_subscript_expr() || has_options {
                return None;
            }
            attributes.insert(Value::Str(field.target.as_name_expr()?.id.as_str().into()), value);
        }
        Some(Value::Object(Object::Instance { attributes, class: Some(class) }.into()))
    }

    fn object_attribute(&mut self, object: &Object<'a>, name: &str, span: Span) -> Eval<'a> {
        match object {
            Object::Amended { owner, name: variable, place } => {
                let assigned = self.lookup_in(*place, &format!("{variable}.{name}"), span);
                assigned.unwrap_or_else(|| self.attribute(owner, name, span))
            }
            Object::Instance { attributes, class } => match (attributes.named(name), class) {
                (Some(value), _) => value,
                (None, Some(class)) => match self.namespace_attribute(*class, name, span)? {
                    // A property or a bound method.
                    Value::Def(_) => Err(Failure::needs_python(span)),
                    value => Ok(value),
                },
                (None, None) => {
                    let failure = Failure::invalid(span, format!("this object has no `{name}`"));
                    Err(failure.notes(did_you_mean(name, attributes.names())))
                }
            },
        }
    }

    /// `owner.name`
    pub fn attribute(&mut self, owner: &Value<'a>, name: &str, span: Span) -> Eval<'a> {
        self.enter(span)?;
        let found = self.attribute_of_value(owner, name, span);
        self.leave();
        found
    }

    fn attribute_of_value(&mut self, owner: &Value<'a>, name: &str, span: Span) -> Eval<'a> {
        match (owner, name) {
            (Value::Namespace(scope), _) => self.namespace_attribute(*scope, name, span),
            (Value::Object(object), _) => self.object_attribute(object, name, span),
            (Value::Library(path), _) => Ok(library::attribute(path, name)),
            (Value::Member(member), "value") => Ok(member.value.clone()),
            (Value::Member(member), "name") => Ok(Value::Str(member.name.clone())),
            (Value::Type(_), "type") | (Value::Def(_), "__func__") => Ok(owner.clone()),
            (Value::Field(field), "dtype") => {
                field.element.clone().map(Value::Type).map_err(|_| Failure::needs_python(span))
            }
            _ => Err(Failure::needs_python(span)),
        }
    }

    fn namespace_attribute(&mut self, scope: ScopeId, name: &str, span: Span) -> Eval<'a> {
        let end = self.end_of(scope);
        let owner = match &self.scopes[scope].kind {
            ScopeKind::Module(module) => {
                let owner = format!("the module `{}`", module.name);
                match self.lookup_bound(end, name, span) {
                    // `from . import name` in a package asks the package for that very name.
                    found @ (None | Some(Err(Failure { cause: Cause::Cycle, .. }))) => {
                        if let Some(found) = self.submodule(scope, name).or(found) {
                            return found;
                        }
                    }
                    Some(found) => return found,
                }
                owner
            }
            ScopeKind::Class(class, _) => {
                let owner = format!("the class `{}`", class.name);
                match self.lookup_in(end, name, span) {
                    Some(Err(failure)) => return self.defined(0, name).unwrap_or(Err(failure)),
                    Some(found) => return found,
                    None => {}
                }
                for base in self.bases(scope) {
                    if let base @ Value::Namespace(_) = base? {
                        match self.attribute(&base, name, span) {
                            Err(Failure { cause: Cause::Unbound, .. }) => {}
                            found => return found,
                        }
                    }
                }
                owner
            }
            ScopeKind::Function(_) => return Err(Failure::needs_python(span)),
        };
        let known = self.scopes[scope].bindings.named.keys();
        let similar = did_you_mean(name, known.map(|name| &**name));
        let failure = Failure::new(Cause::Unbound, span, format!("{owner} has no `{name}`"));
        Err(failure.notes([similar.unwrap_or_else(|| define_hint(name))]))
    }
}
