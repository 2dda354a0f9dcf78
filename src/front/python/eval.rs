//! Constant expressions.

use ruff_python_ast::{BoolOp, Expr, Number};

use super::*;
use crate::ir::Position;

/// Names that hide the variables of the module: those of the stencil around an expression.
pub(crate) trait Locals<'a> {
    fn get(&self, python: &mut Python<'a>, name: &str, span: Span) -> Option<Eval<'a>>;
}

impl<'a> Locals<'a> for () {
    fn get(&self, _: &mut Python<'a>, _: &str, _: Span) -> Option<Eval<'a>> {
        None
    }
}

impl<'a> Python<'a> {
    pub fn eval(&mut self, place: Place, expr: &'a Expr, locals: &dyn Locals<'a>) -> Eval<'a> {
        self.enter(place.span(expr))?;
        let value = self.eval_node(place, expr, locals);
        self.leave();
        value
    }

    pub fn truth(
        &mut self,
        place: Place,
        expr: &'a Expr,
        locals: &dyn Locals<'a>,
    ) -> Result<bool, Failure> {
        let value = self.eval(place, expr, locals)?;
        value.truth().ok_or_else(|| Failure::needs_python(place.span(expr)))
    }

    fn eval_node(&mut self, place: Place, expr: &'a Expr, locals: &dyn Locals<'a>) -> Eval<'a> {
        let span = place.span(expr);
        let unknown = || Failure::needs_python(span);
        match expr {
            Expr::NoneLiteral(_) => Ok(Value::None),
            Expr::EllipsisLiteral(_) => Ok(Value::Ellipsis),
            Expr::BooleanLiteral(literal) => Ok(Value::Bool(literal.value)),
            Expr::StringLiteral(literal) => Ok(Value::Str(literal.value.to_str().into())),
            Expr::NumberLiteral(literal) => match &literal.value {
                Number::Float(value) => Ok(Value::Float(*value)),
                Number::Int(value) => (value.as_u64().map(i128::from))
                    .or_else(|| value.to_string().replace('_', "").parse().ok())
                    .map(Value::Int)
                    .ok_or_else(|| Failure::invalid(span, "this integer is too large")),
                Number::Complex { .. } => {
                    Err(Failure::invalid(span, "there are no complex numbers"))
                }
            },
            Expr::Name(name) => {
                let local = locals.get(self, &name.id, span);
                local.unwrap_or_else(|| self.lookup(place, &name.id, span))
            }
            Expr::Attribute(attribute) => {
                let owner = match dotted_name(expr) {
                    Some(name) => return self.dotted(place, attribute, &name, locals),
                    None => self.eval(place, &attribute.value, locals)?,
                };
                self.attribute(&owner, &attribute.attr, span)
            }
            Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::List(ast::ExprList { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                if elts.iter().any(Expr::is_starred_expr) {
                    return Err(unknown());
                }
                Ok(Value::Tuple(elts.iter().map(|item| self.eval(place, item, locals)).collect()))
            }
            Expr::Dict(literal) => {
                let mut dict = Dict::default();
                for item in &literal.items {
                    let value = self.eval(place, &item.value, locals);
                    match item.key.as_ref().map(|key| self.eval(place, key, locals)) {
                        Some(Ok(key)) => dict.insert(key, value),
                        Some(Err(failure)) => dict.spread(Err(failure), span),
                        None => dict.spread(value, place.span(&item.value)),
                    }
                }
                Ok(Value::Dict(dict.into()))
            }
            Expr::UnaryOp(unary) => {
                arithmetic::unary(unary.op, &self.eval(place, &unary.operand, locals)?, span)
            }
            Expr::BinOp(binary) => {
                let left = self.eval(place, &binary.left, locals)?;
                let right = self.eval(place, &binary.right, locals)?;
                arithmetic::binary(binary.op, &left, &right, span)
            }
            Expr::BoolOp(chain) => {
                let mut value = Value::None;
                for operand in &chain.values {
                    value = self.eval(place, operand, locals)?;
                    if value.truth().ok_or_else(unknown)? == (chain.op == BoolOp::Or) {
                        break;
                    }
                }
                Ok(value)
            }
            Expr::Compare(chain) => {
                let mut left = self.eval(place, &chain.left, locals)?;
                for (op, right) in chain.ops.iter().zip(&chain.comparators) {
                    let right = self.eval(place, right, locals)?;
                    if !arithmetic::compare(*op, &left, &right).ok_or_else(unknown)? {
                        return Ok(Value::Bool(false));
                    }
                    left = right;
                }
                Ok(Value::Bool(true))
            }
            Expr::If(choice) => {
                let holds = self.truth(place, &choice.test, locals)?;
                self.eval(place, if holds { &choice.body } else { &choice.orelse }, locals)
            }
            Expr::Subscript(subscript) => {
                let owner = self.eval(place, &subscript.value, locals)?;
                let index = self.eval(place, &subscript.slice, locals)?;
                self.subscript(&owner, index, span)
            }
            Expr::Call(call) => self.call(place, call, locals),
            _ => Err(unknown()),
        }
    }

    /// `a.b.c`, which an option or an assignment may give a value as a whole.
    fn dotted(
        &mut self,
        place: Place,
        attribute: &'a ast::ExprAttribute,
        name: &str,
        locals: &dyn Locals<'a>,
    ) -> Eval<'a> {
        let span = place.span(attribute);
        let local = locals.get(self, name, span);
        if let Some(value) = local.or_else(|| self.lookup_bound(place, name, span)) {
            return value;
        }
        let owner = self.eval(place, &attribute.value, locals).map_err(|failure| {
            let option = match failure.cause {
                Cause::NoModule => "--define",
                Cause::NoExternal => "--external",
                _ => return failure,
            };
            failure.notes([format!("`{option} {name}=VALUE` gives just this attribute")])
        })?;
        self.attribute(&owner, &attribute.attr, span)
    }

    fn subscript(&mut self, owner: &Value<'a>, index: Value<'a>, span: Span) -> Eval<'a> {
        let found = match (owner, &index) {
            (Value::Library(path), _) => return library::subscript(path, index, span),
            (Value::Namespace(_), Value::Str(name)) => return self.attribute(owner, name, span),
            (Value::Dict(dict), _) => dict.get(&index),
            (Value::Tuple(items), _) => index.as_integer().and_then(|at| {
                let at = if at < 0 { at + items.len() as i128 } else { at };
                items.get(usize::try_from(at).ok()?).cloned()
            }),
            (Value::Axis(axis), _) => index
                .as_integer()
                .filter(|at| at.unsigned_abs() <= limits::OFFSET as u128)
                .map(|at| Ok(Value::Position(*axis, Position::from_index(at as i32)))),
            _ => return Err(Failure::needs_python(span)),
        };
        found.unwrap_or_else(|| Err(Failure::invalid(span, "there is no such item")))
    }

    /// `dict(start, *arguments)`, as `dict` and `update` build it.
    pub(super) fn updated_dict(
        &mut self,
        place: Place,
        start: Option<Value<'a>>,
        arguments: &'a ast::Arguments,
        locals: &dyn Locals<'a>,
    ) -> Value<'a> {
        let (mut dict, span) = (Dict::default(), place.span(arguments));
        start.into_iter().for_each(|start| dict.spread(Ok(start), span));
        for argument in &arguments.args {
            dict.spread(self.eval(place, argument, locals), span);
        }
        self.add_keywords(&mut dict, place, arguments, locals);
        Value::Dict(dict.into())
    }

    pub fn add_keywords(
        &mut self,
        dict: &mut Dict<'a>,
        place: Place,
        arguments: &'a ast::Arguments,
        locals: &dyn Locals<'a>,
    ) {
        for keyword in &arguments.keywords {
            let value = self.eval(place, &keyword.value, locals);
            match &keyword.arg {
                Some(name) => dict.insert(Value::Str(name.as_str().into()), value),
                None => dict.spread(value, place.span(keyword)),
            }
        }
    }

    fn call(&mut self, place: Place, call: &'a ast::ExprCall, locals: &dyn Locals<'a>) -> Eval<'a> {
        let span = place.span(call);
        let unknown = || Failure::needs_python(span);
        if let Some(found) = self.dict_get(place, call, locals) {
            return found;
        }
        let mut callee = match self.eval(place, &call.func, locals) {
            // Whatever a function from an unknown module does, it takes Python to do it.
            Err(Failure { cause: Cause::NoModule, .. }) if !call.func.is_name_expr() => {
                return Err(unknown());
            }
            Ok(Value::Def(_)) => return Err(unknown()),
            callee => callee?,
        };
        if callee.is_library("builtins.dict") {
            return Ok(self.updated_dict(place, None, &call.arguments, locals));
        }
        if call.arguments.args.iter().any(Expr::is_starred_expr) {
            return Err(unknown());
        }
        let arguments = call.arguments.args.iter();
        let mut positional: Vec<_> = arguments.map(|x| self.eval(place, x, locals)).collect();
        if callee.is_library("functools.partial") && !positional.is_empty() {
            callee = positional.remove(0)?;
            callee.stencil_options().ok_or_else(unknown)?;
        }
        let stencil_options = callee.stencil_options();
        let mut keywords = stencil_options.clone().unwrap_or_default();
        self.add_keywords(&mut keywords, place, &call.arguments, locals);
        match stencil_options {
            Some(_) => library::stencil(keywords, &positional, place),
            None => self.apply(&callee, positional, keywords, span)?.ok_or_else(unknown),
        }
    }

    /// `table.get(key, default)`, if the call is that.
    fn dict_get(
        &mut self,
        place: Place,
        call: &'a ast::ExprCall,
        locals: &dyn Locals<'a>,
    ) -> Option<Eval<'a>> {
        let method = call.func.as_attribute_expr().filter(|method| &method.attr == "get")?;
        let (key, default) = call.arguments.args.split_first()?;
        // This is the only evaluation of the owner, or a chain of calls would double at each link.
        let table = match self.eval(place, &method.value, locals) {
            Ok(Value::Dict(table)) => table,
            _ => return Some(Err(Failure::needs_python(place.span(call)))),
        };
        Some(self.eval(place, key, locals).and_then(|key| match (table.get(&key), default) {
            (Some(found), _) => found,
            (None, [default, ..]) => self.eval(place, default, locals),
            (None, []) => Ok(Value::None),
        }))
    }

    /// The result of calling a type, a class or a library function, if it is known.
    fn apply(
        &mut self,
        callee: &Value<'a>,
        positional: Vec<Eval<'a>>,
        keywords: Dict<'a>,
        span: Span,
    ) -> Result<Option<Value<'a>>, Failure> {
        match callee {
            Value::Namespace(class) if self.enum_kind(*class).is_none() => {
                return Ok(self.instance(*class, positional, keywords));
            }
            _ if callee.is_library("types.SimpleNamespace") && positional.is_empty() => {
                let object = Object::Instance { attributes: keywords, class: None };
                return Ok(Some(Value::Object(object.into())));
            }
            _ if callee.is_library("dataclasses.field") => {
                return keywords.named("default").transpose();
            }
            _ => {}
        }
        let positional: Vec<_> = positional.into_iter().collect::<Result<_, _>>()?;
        if !keywords.entries.is_empty() || keywords.unknown.is_some() {
            let dtype = keywords.named("dtype").filter(|_| keywords.entries.len() == 1);
            return Ok(match (callee, dtype.transpose()?) {
                (Value::Library(path), Some(Value::Type(dtype))) => {
                    library::call_with_dtype(path, &positional, dtype, span)
                }
                _ => None,
            });
        }
        Ok(match (callee, positional.as_slice()) {
            (Value::Type(to), [value]) => library::convert(*to, value),
            (Value::Library(path), _) => library::call(path, &positional, span),
            (Value::Namespace(class), [value]) => {
                let mut members = self.members(self.end_of(*class), span)?.into_iter();
                members.find(|member| member.value.equals(value) == Some(true)).map(Value::Member)
            }
            _ => None,
        })
    }
}
