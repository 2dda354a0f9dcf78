//! Functions. Each is written for its call, so its body knows what the arguments allow.

use std::mem;
use std::rc::Rc;

use super::Generator;
use super::access::by_value;
use super::scope::{Kind, Reach, Scope, Variable, Writes};
use crate::fuzz::tree::{Access, Call, Expr, Function, Shape, Statement};
use crate::fuzz::value::{Binary, Type, Unary};

/// More would make shaders that take long to compile.
const MOST_FUNCTIONS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Formula,
    Shared,
    Updated,
    CopyOfName,
    CopyOfValue,
}

struct Parameter {
    role: Role,
    variable: Variable,
    source: Source,
}

enum Source {
    Name(Access),
    /// Any expression in this scope.
    Value(Scope),
}

impl Generator<'_> {
    pub(super) fn call_weight_in(&self, scope: &Scope) -> usize {
        if scope.call_depth > 0 && self.functions < MOST_FUNCTIONS { self.call_weight } else { 0 }
    }

    /// Sometimes two calls of one function.
    pub(super) fn call_in_expression(&mut self, scope: &Scope, kind: Kind) -> Expr {
        let parameters = self.parameters(scope);
        let function = self.function(scope, &parameters, &[kind], false);
        let call = |arguments| Expr::Call(Call { function: function.clone(), arguments });
        let first = call(self.arguments(&parameters));
        let Some(mut arguments) = self.optional(20, |g| g.arguments(&parameters)) else {
            return first;
        };
        match &parameters[..] {
            // The inner call is evaluated wherever the outer one reads it, which has no halo in K.
            [Parameter { role: Role::Formula, variable, .. }]
                if variable.kind == kind && !variable.reach.other_levels =>
            {
                arguments[0] = first;
                call(arguments)
            }
            _ if kind == Kind::Bool => first.binary(Binary::NotEqual, call(arguments)),
            _ => first.binary(Binary::Subtract, call(arguments)),
        }
    }

    pub(super) fn call(&mut self, scope: &Scope, results: &[Kind], may_not_return: bool) -> Expr {
        let parameters = self.parameters(scope);
        let function = self.function(scope, &parameters, results, may_not_return);
        Expr::Call(Call { function, arguments: self.arguments(&parameters) })
    }

    fn arguments(&mut self, parameters: &[Parameter]) -> Vec<Expr> {
        let argument = |parameter: &Parameter| match &parameter.source {
            Source::Name(access) => Expr::Read(access.clone()),
            Source::Value(scope) => by_value(self.expression(scope, parameter.variable.kind, 1)),
        };
        parameters.iter().map(argument).collect()
    }

    fn parameters(&mut self, caller: &Scope) -> Vec<Parameter> {
        self.functions += 1;
        let mut parameters = vec![self.part(|generator| generator.parameter(caller, true))];
        for percent in [55, 20] {
            parameters.extend(self.optional(percent, |g| g.parameter(caller, false)));
        }
        // The field that changes may be one that an expression reads.
        if parameters.iter().any(|parameter| parameter.role == Role::Updated) {
            let formulas = parameters.iter_mut().filter(|x| x.variable.is_formula);
            formulas.for_each(|formula| formula.variable.reach.variable_levels = false);
        }
        parameters
    }

    fn parameter(&mut self, caller: &Scope, is_first: bool) -> Parameter {
        let may_update = caller.calls_may_update;
        let role = self.choices.weighted(&[
            (8, Role::Formula),
            (5, Role::Shared),
            (5 * usize::from(may_update), Role::Updated),
            (2, Role::CopyOfName),
            (2, Role::CopyOfValue),
        ]);
        let may_write = self.may_write(caller, Writes::Updates);
        let suits = |x: &Variable| match role {
            Role::Formula | Role::CopyOfValue => false,
            Role::Shared => x.shape != Shape::SCALAR,
            Role::CopyOfName => x.shape.data.is_empty(),
            Role::Updated => {
                x.shape.data.is_empty()
                    && x.kind != Kind::Bool
                    && may_write(x)
                    && !self.level_sources.contains(&x.storage)
            }
        };
        let eligible = |x: &Variable| suits(x) && caller.has_own_level(x);
        let Some(field) = self.choices.favour_last(&caller.variables, eligible) else {
            return self.value_parameter(caller, role == Role::CopyOfValue, is_first);
        };
        self.unread.remove(&field.name);
        let name = self.fresh("x");
        let variable = match role {
            Role::CopyOfName => {
                let reach =
                    Reach { sideways: field.reach.sideways && !caller.is_isolated, ..Reach::POINT };
                Variable { reach, is_formula: true, ..Variable::local(&name, field.kind) }
            }
            Role::Updated => Variable { name, writes: Writes::Updates, ..field.clone() },
            _ => Variable { name, writes: Writes::Never, ..field.clone() },
        };
        Parameter { role, variable, source: Source::Name(Access::bare(&field.name, field.shape)) }
    }

    fn value_parameter(&mut self, caller: &Scope, is_copy: bool, is_first: bool) -> Parameter {
        let other_levels = self.choices.chance(45) && !is_copy;
        let reach = Reach {
            sideways: self.choices.chance(75) && !(is_copy && caller.is_isolated),
            other_levels,
            variable_levels: self.choices.chance(60) && other_levels,
        };
        let offsets = self.choices.pick(&[0..=0, -1..=0, 0..=1, -1..=1]);
        let levels = caller.levels.shifted(&if other_levels { offsets } else { 0..=0 });

        let mut scope = Scope { levels: levels.clone(), ..caller.clone() };
        scope.variables.retain(|variable| variable.reach.includes(reach));
        scope.call_depth -= 1;
        scope.at_variable_level |= reach.variable_levels;
        // Whether an argument sees the effects of a later one is open, so only the first has any.
        scope.calls_may_update &= is_first && Reach::POINT.includes(reach);

        let local = Variable::local(&self.fresh("x"), self.any_kind());
        let (role, writes) = if is_copy {
            (Role::CopyOfValue, Writes::OwnLevel)
        } else {
            (Role::Formula, Writes::Never)
        };
        let variable = Variable { levels, reach, writes, is_formula: true, ..local };
        Parameter { role, variable, source: Source::Value(scope) }
    }

    fn function(
        &mut self,
        caller: &Scope,
        parameters: &[Parameter],
        results: &[Kind],
        may_not_return: bool,
    ) -> Rc<Function> {
        let returns_early = self.choices.chance(18) || may_not_return;
        let types: Vec<_> = results.iter().map(|&kind| self.castable(kind)).collect();
        let mut scope = Scope {
            variables: parameters.iter().map(|parameter| parameter.variable.clone()).collect(),
            in_function: true,
            directly_in_region: false,
            may_jump: false,
            block_depth: 1 + usize::from(self.choices.chance(20)),
            call_depth: caller.call_depth - 1,
            // At a variable level, what a call has changed cannot be read at an offset.
            calls_may_update: !caller.at_variable_level,
            early_results: returns_early.then_some(types),
            may_not_return,
            ..caller.clone()
        };
        self.unread.extend(scope.variables.iter().map(|parameter| parameter.name.clone()));
        let caller_has_returned = mem::replace(&mut self.has_returned, false);
        let mut body = self.part(|generator| generator.statements(&mut scope, &[55, 25]));
        for Parameter { role, variable, .. } in parameters {
            self.part(|generator| body.extend(generator.fulfil(&scope, *role, variable)));
        }
        if returns_early {
            body.push(self.part(|generator| generator.conditional_return(&scope)));
            body.extend(self.part(|generator| generator.statements(&mut scope, &[30])));
        }
        if !may_not_return {
            body.push(self.part(|generator| generator.last_return(&scope, results)));
        }
        self.has_returned = caller_has_returned;
        let parameters = parameters.iter().map(|x| x.variable.name.clone()).collect();
        Rc::new(Function { name: self.fresh("f"), parameters, body })
    }

    /// The statement that gives a parameter its role, if it needs one.
    fn fulfil(&mut self, scope: &Scope, role: Role, variable: &Variable) -> Option<Statement> {
        let (target, kind) = (Access::bare(&variable.name, variable.shape), variable.kind);
        let may_update = self.may_write(scope, Writes::Updates)(variable);
        match role {
            Role::CopyOfName => {
                Some(Statement::Assign(vec![target], vec![self.conclusion(scope, kind, 1)]))
            }
            Role::Updated if may_update && self.choices.chance(60) => {
                let value = self.expression(scope, kind, 0);
                Some(Statement::Update(target, self.arithmetic(kind), value))
            }
            _ => None,
        }
    }

    fn conditional_return(&mut self, scope: &Scope) -> Statement {
        let scope = &self.scope_of_block(scope);
        if self.choices.chance(25) {
            return Statement::Horizontal(vec![self.region()], vec![self.typed_return(scope)]);
        }
        let (condition, [chosen, _]) = self.condition(scope);
        Statement::If(condition, vec![self.typed_return(&chosen)], Vec::new())
    }

    fn last_return(&mut self, scope: &Scope, results: &[Kind]) -> Statement {
        if scope.early_results.is_none() {
            let result = |&kind| self.conclusion(scope, kind, 1);
            return Statement::Return(results.iter().map(result).collect());
        }
        if !self.choices.chance(20) {
            return self.typed_return(scope);
        }
        let scope = self.scope_of_block(scope);
        let (condition, branches) = self.condition(&scope);
        let [chosen, otherwise] = branches.map(|branch| vec![self.typed_return(&branch)]);
        Statement::If(condition, chosen, otherwise)
    }

    /// All of a function's returns have the same types, since none is said to decide them.
    pub(super) fn typed_return(&mut self, scope: &Scope) -> Statement {
        let result = |&ty: &Type| match self.conclusion(scope, Kind::of(ty), 1) {
            value if ty == Type::Bool => value,
            value => value.unary(Unary::Cast(ty)),
        };
        let results = scope.early_results.iter().flatten().map(result).collect();
        self.has_returned = true;
        Statement::Return(results)
    }
}
