//! Expressions.

use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, Number, Operator, UnaryOp};
use ruff_text_size::Ranged;

use super::arithmetic;
use super::failure::{Cause, Failure};
use super::interpreter::Python;
use super::place::{ScopeId, span_in};
use super::scope::ScopeKind;
use super::syntax::{dotted_name, operands};
use super::value::{Eval, Kind, Unknown, Value};
use crate::ir::{FileId, Span};

/// Names that hide the variables of the module: those of the stencil around an expression.
pub(crate) trait Locals<'a> {
    fn get(&self, python: &mut Python<'a>, name: &str, span: Span) -> Option<Eval<'a>>;
}

impl<'a> Locals<'a> for () {
    fn get(&self, _: &mut Python<'a>, _: &str, _: Span) -> Option<Eval<'a>> {
        None
    }
}

/// Where code stands.
#[derive(Clone, Copy)]
pub(super) struct Context<'l, 'a> {
    pub scope: ScopeId,
    pub file: FileId,
    pub locals: &'l dyn Locals<'a>,
}

impl Context<'_, '_> {
    pub fn span(self, node: impl Ranged) -> Span {
        span_in(self.file, node)
    }
}

fn number<'a>(literal: &Number) -> Option<Value<'a>> {
    match literal {
        Number::Float(value) => Some(Value::Float(*value)),
        Number::Int(value) => (value.as_u64().map(i128::from))
            .or_else(|| value.to_string().replace('_', "").parse().ok())
            .map(Value::Int),
        Number::Complex { .. } => None,
    }
}

impl<'a> Python<'a> {
    pub(super) fn context<'l>(&self, scope: ScopeId) -> Context<'l, 'a> {
        Context { scope, file: self.scopes[scope].file, locals: &() }
    }

    pub(super) fn evaluate(&mut self, cx: Context<'_, 'a>, expr: &'a Expr) -> Value<'a> {
        let value = self.nested(cx.span(expr), |python| python.evaluate_node(cx, expr));
        value.unwrap_or_else(|error| Failure::from(error).into())
    }

    fn evaluate_node(&mut self, cx: Context<'_, 'a>, expr: &'a Expr) -> Value<'a> {
        let span = cx.span(expr);
        match expr {
            Expr::NoneLiteral(_) => Value::None,
            Expr::EllipsisLiteral(_) => Value::Ellipsis,
            Expr::BooleanLiteral(literal) => Value::Bool(literal.value),
            Expr::StringLiteral(literal) => Value::Str(literal.value.to_str().into()),
            Expr::NumberLiteral(literal) => {
                number(&literal.value).unwrap_or_else(|| self.unknown(span, &[]))
            }
            Expr::Name(name) => match cx.locals.get(self, &name.id, span) {
                Some(local) => local.unwrap_or_else(Value::from),
                None => self.load(cx.scope, &name.id, span),
            },
            Expr::Named(named) => {
                let value = self.evaluate(cx, &named.value);
                let is_own =
                    |&scope: &ScopeId| !matches!(self.scopes[scope].kind, ScopeKind::Comprehension);
                let scope = self.enclosing(cx.scope).find(is_own).unwrap_or(cx.scope);
                self.assign(Context { scope, ..cx }, &named.target, value.clone());
                value
            }
            Expr::Attribute(attribute) => self.dotted(cx, expr).unwrap_or_else(|| {
                let owner = self.evaluate(cx, &attribute.value);
                let value = self.attribute(&owner, &attribute.attr, span);
                with_hint_for_attribute(value, &owner, expr, self.is_query)
            }),
            Expr::Tuple(tuple) => self.display(cx, None, &tuple.elts, span),
            Expr::List(list) => self.display(cx, Some(Kind::List), &list.elts, span),
            Expr::Set(set) => self.display(cx, Some(Kind::Set), &set.elts, span),
            Expr::Dict(dict) => self.dict_display(cx, dict),
            Expr::UnaryOp(unary) => {
                let operand = self.evaluate(cx, &unary.operand);
                let result = match unary.op {
                    UnaryOp::Not => self.truth_of(&operand).map(|truth| Value::Bool(!truth)),
                    op => arithmetic::unary(op, &operand),
                };
                result.unwrap_or_else(|| self.derived(span, &[operand]))
            }
            Expr::BinOp(binary) => {
                let left = self.evaluate(cx, &binary.left);
                let right = self.evaluate(cx, &binary.right);
                self.binary(binary.op, left, right, span)
            }
            Expr::BoolOp(chain) => self.short_circuit(cx, chain),
            Expr::Compare(chain) => self.comparisons(cx, chain),
            Expr::If(choice) => self.choice(cx, choice),
            Expr::Subscript(subscript) => {
                let owner = self.evaluate(cx, &subscript.value);
                let index = self.evaluate(cx, &subscript.slice);
                self.item(&owner, index, span)
            }
            Expr::Call(call) => self.call(cx, call, false).0,
            Expr::Lambda(lambda) => self.lambda(cx, lambda),
            Expr::ListComp(ast::ExprListComp { elt, generators, .. })
            | Expr::SetComp(ast::ExprSetComp { elt, generators, .. })
            | Expr::Generator(ast::ExprGenerator { elt, generators, .. }) => {
                self.comprehension(cx, expr, generators, &[elt])
            }
            Expr::DictComp(comprehension) => {
                let results: Vec<_> = comprehension
                    .key
                    .as_deref()
                    .into_iter()
                    .chain([&*comprehension.value])
                    .collect();
                self.comprehension(cx, expr, &comprehension.generators, &results)
            }
            _ => {
                let operands: Vec<_> =
                    operands(expr).into_iter().map(|it| self.evaluate(cx, it)).collect();
                match expr {
                    Expr::FString(_) | Expr::Slice(_) => {
                        self.unknown_reaching(span, &operands, None)
                    }
                    _ => self.surrender(span, &operands),
                }
            }
        }
    }

    /// `a.b.c`, if an option or a stand-in gives it a value as a whole.
    pub(super) fn dotted(&mut self, cx: Context<'_, 'a>, expr: &'a Expr) -> Option<Value<'a>> {
        let has_stand_ins =
            self.module(self.module_scope(cx.scope)).is_some_and(|it| it.has_stand_ins);
        if !self.is_query && !has_stand_ins && self.amendments.defines.is_empty() {
            return None;
        }
        let (name, span) = (dotted_name(expr)?, cx.span(expr));
        match cx.locals.get(self, &name, span) {
            Some(local) => Some(local.unwrap_or_else(Value::from)),
            None => self.load_bound(cx.scope, &name, span),
        }
    }

    pub(super) fn binary(
        &mut self,
        op: Operator,
        left: Value<'a>,
        right: Value<'a>,
        span: Span,
    ) -> Value<'a> {
        match self
            .combine(op, &left, &right, span)
            .map(Ok)
            .or_else(|| arithmetic::binary(op, &left, &right, span))
        {
            Some(Ok(result)) => result,
            Some(Err(failure)) => self.fail(span, failure),
            None => self.derived(span, &[left, right]),
        }
    }

    /// The value of `test`, as a bool if that is known.
    pub(super) fn test(&mut self, cx: Context<'_, 'a>, test: &'a Expr) -> Result<bool, Value<'a>> {
        let value = self.evaluate(cx, test);
        self.truth_of(&value).ok_or_else(|| self.unknown_reaching(cx.span(test), &[value], None))
    }

    /// The result of an expression that is `first`, or else one of `rest`, which may be evaluated.
    fn undecided(
        &mut self,
        cx: Context<'_, 'a>,
        first: Value<'a>,
        rest: &'a [Expr],
        span: Span,
    ) -> Value<'a> {
        let cause = self.unknown(span, &[first]);
        let mut results = self.perhaps(Some(&cause), span, |python| {
            Vec::from_iter(rest.iter().map(|operand| python.evaluate(cx, operand)))
        });
        results.insert(0, cause);
        self.unknown(span, &results)
    }

    fn short_circuit(&mut self, cx: Context<'_, 'a>, chain: &'a ast::ExprBoolOp) -> Value<'a> {
        let mut value = Value::None;
        for (index, operand) in chain.values.iter().enumerate() {
            value = self.evaluate(cx, operand);
            let rest = &chain.values[index + 1..];
            match self.truth_of(&value) {
                _ if rest.is_empty() => {}
                Some(truth) if truth == (chain.op == BoolOp::Or) => break,
                Some(_) => {}
                None => return self.undecided(cx, value, rest, cx.span(chain)),
            }
        }
        value
    }

    fn comparisons(&mut self, cx: Context<'_, 'a>, chain: &'a ast::ExprCompare) -> Value<'a> {
        let (mut left, mut result, span) =
            (self.evaluate(cx, &chain.left), Value::None, cx.span(chain));
        for (index, (op, right)) in chain.ops.iter().zip(&chain.comparators).enumerate() {
            let right = self.evaluate(cx, right);
            self.steps += left.weight().min(right.weight());
            let outcome = match op {
                CmpOp::In | CmpOp::NotIn => {
                    self.contains(&right, &left).map(|it| Value::Bool(it == (*op == CmpOp::In)))
                }
                _ => arithmetic::compare(*op, &left, &right),
            };
            let Some(outcome) = outcome else {
                let unknown = self.unknown_reaching(span, &[left, right], None);
                return self.undecided(cx, unknown, &chain.comparators[index + 1..], span);
            };
            (left, result) = (right, outcome);
            if result.truth() == Some(false) {
                break;
            }
        }
        result
    }

    fn choice(&mut self, cx: Context<'_, 'a>, choice: &'a ast::ExprIf) -> Value<'a> {
        let test = match self.test(cx, &choice.test) {
            Ok(holds) => {
                return self.evaluate(cx, if holds { &choice.body } else { &choice.orelse });
            }
            Err(test) => test,
        };
        let mut among = self.alternatives(Some(&test), cx.span(choice));
        let [a, b] = [&choice.body, &choice.orelse]
            .map(|it| self.alternative(&mut among, |python| python.evaluate(cx, it)));
        self.merge(&mut among);
        self.unknown(cx.span(choice), &[test, a, b])
    }

    fn comprehension(
        &mut self,
        cx: Context<'_, 'a>,
        whole: &'a Expr,
        clauses: &'a [ast::Comprehension],
        results: &[&'a Expr],
    ) -> Value<'a> {
        let span = cx.span(whole);
        let outermost = clauses.first().map(|clause| self.evaluate(cx, &clause.iter));
        let made = self.heap.graph.add(Vec::new());
        let mut passes = self.alternatives(None, span);
        passes.may_run_later = whole.is_generator_expr();
        self.repeatedly(passes, span, |python| {
            let inner = Context {
                scope: python.add_scope(ScopeKind::Comprehension, Some(cx.scope), cx.file),
                ..cx
            };
            let mut source = outermost.clone();
            for clause in clauses {
                let source = source.take().unwrap_or_else(|| python.evaluate(inner, &clause.iter));
                let item = python.derived(span, &[source]);
                python.building_scope(inner.scope, |python| {
                    python.assign(inner, &clause.target, item)
                });
                clause.ifs.iter().for_each(|test| drop(python.evaluate(inner, test)));
            }
            for result in results {
                if let Some(held) = python.evaluate(inner, result).reach() {
                    python.heap.link(made, held);
                }
            }
        });
        self.unknown_reaching(span, &[], Some(made))
    }

    /// Runs `bind`, which gives the new `scope` its first variables.
    pub(super) fn building_scope(&mut self, scope: ScopeId, bind: impl FnOnce(&mut Self)) {
        let length = self.heap.journal.len();
        bind(self);
        self.heap.settle(self.scopes[scope].variables.node, length);
    }
}

/// Tells that an option can give just the attribute, where its whole `owner` is missing.
fn with_hint_for_attribute<'a>(
    value: Value<'a>,
    owner: &Value<'a>,
    expr: &Expr,
    is_query: bool,
) -> Value<'a> {
    const MOST_PARTS: usize = 6;
    let option = match owner.as_unknown().map(|owner| owner.failure.cause) {
        Some(Cause::NoModule) => "--define",
        Some(Cause::NoExternal) => "--external",
        _ => return value,
    };
    // A chain of assignments would otherwise pile up a note for each.
    let is_near = |unknown: &&Unknown| match &unknown.origin {
        Some(origin) => origin.split('.').count() <= MOST_PARTS,
        None => is_query,
    };
    let Some((unknown, name)) = value.as_unknown().filter(is_near).zip(dotted_name(expr)) else {
        return value;
    };
    let note = format!("`{option} {name}=VALUE` gives just this attribute");
    Unknown { failure: (*unknown.failure).clone().notes([note]).into(), ..unknown.clone() }.into()
}
