//! Statements and blocks.

use super::Generator;
use super::scope::{Kind, Reach, Scope, Variable, Writes};
use crate::fuzz::tree::Position::{First, Last};
use crate::fuzz::tree::Span::{self, At, Between};
use crate::fuzz::tree::{Access, Declaration, Expr, Shape, Statement};

const SPANS: [(usize, Span); 12] = [
    (9, Between(None, None)),
    (2, At(First(0))),
    (2, At(Last(0))),
    (1, At(First(-1))),
    (1, At(Last(1))),
    (1, At(First(1))),
    (1, Between(None, Some(First(2)))),
    (1, Between(Some(Last(-1)), None)),
    (1, Between(Some(First(1)), Some(Last(0)))),
    (1, Between(Some(First(0)), Some(Last(1)))),
    (1, Between(None, Some(Last(0)))),
    (1, Between(Some(First(-1)), Some(First(3)))),
];

#[derive(Clone, Copy)]
enum Form {
    Assign,
    Declare,
    Update,
    Tuple,
    Vector,
    AssignCall,
    If,
    While,
    For,
    Jump,
    Horizontal,
}

impl Generator<'_> {
    /// At least one statement, and more by each of these chances in percent.
    pub(super) fn block(&mut self, scope: &mut Scope, chances: &[usize]) -> Vec<Statement> {
        let mut block = self.statements(scope, chances);
        self.part(|generator| {
            let has_unread = scope.variables.iter().any(|x| generator.unread.contains(&x.name));
            if generator.choices.chance(70) || block.is_empty() || has_unread {
                // Nothing would read what the last statement declares.
                block.extend(generator.statement(scope, 0));
            }
        });
        block
    }

    pub(super) fn statements(&mut self, scope: &mut Scope, chances: &[usize]) -> Vec<Statement> {
        let statement = |&percent| self.optional(percent, |g| g.statement(scope, 12));
        chances.iter().filter_map(statement).flatten().collect()
    }

    /// Now and then a temporary is used beyond its block or interval, where it may be undefined.
    pub(super) fn let_escape(&mut self, inner: &Scope, outer: &mut Scope) {
        let escaping = inner.variables.get(outer.variables.len());
        if self.choices.chance(12) {
            outer.variables.extend(escaping.cloned());
        }
    }

    fn statement(&mut self, scope: &mut Scope, declare_weight: usize) -> Vec<Statement> {
        let nests = usize::from(scope.block_depth > 0);
        let writes_vector = |x: &Variable| !x.shape.data.is_empty() && x.writes >= Writes::OwnLevel;
        let updates = scope.variables.iter().any(|x| x.writes == Writes::Updates);
        let form = self.choices.weighted(&[
            (18, Form::Assign),
            (declare_weight, Form::Declare),
            (if updates { 30 } else { 5 }, Form::Update),
            (3, Form::Tuple),
            (8 * usize::from(scope.variables.iter().any(writes_vector)), Form::Vector),
            (self.call_weight_in(scope), Form::AssignCall),
            (6 * nests, Form::If),
            (2 * nests, Form::While),
            (3 * nests, Form::For),
            (10 * usize::from(scope.may_jump), Form::Jump),
            (4 * nests * usize::from(!scope.directly_in_region), Form::Horizontal),
        ]);
        let statement = match form {
            Form::Assign => self.assignment(scope, 1, 2),
            Form::Declare => None,
            Form::Update => self.update(scope),
            Form::Tuple => self.assignment(scope, 2, 1),
            Form::Vector => self.vector_statement(scope),
            Form::AssignCall => self.assigned_call(scope),
            Form::If => Some(self.branches(scope)),
            Form::While => return self.while_loop(scope),
            Form::For => Some(self.for_loop(scope)),
            Form::Jump => Some(self.jump(scope)),
            Form::Horizontal => Some(self.regions(scope)),
        };
        vec![statement.unwrap_or_else(|| self.declaration(scope))]
    }

    /// Mostly of the target's kind, since a conversion forgets much.
    fn value_for(&mut self, scope: &Scope, kind: Kind, depth: usize) -> Expr {
        let kind = if self.choices.chance(20) { self.any_kind() } else { kind };
        self.conclusion(scope, kind, depth)
    }

    fn assignment(&mut self, scope: &Scope, count: usize, depth: usize) -> Option<Statement> {
        let pair = |_| {
            let (target, kind) = self.target(scope, Writes::OwnLevel, |_| true)?;
            Some((target, self.value_for(scope, kind, depth)))
        };
        let (targets, values) = (0..count).map(pair).collect::<Option<_>>()?;
        Some(Statement::Assign(targets, values))
    }

    fn assigned_call(&mut self, scope: &Scope) -> Option<Statement> {
        let count = 1 + self.choices.below(2);
        let targets = (0..count).map(|_| self.target(scope, Writes::OwnLevel, |_| true));
        let (targets, kinds): (Vec<_>, Vec<_>) = targets.collect::<Option<_>>()?;
        let may_not_return = count == 1 && self.choices.chance(60);
        let call = self.part(|generator| generator.call(scope, &kinds, may_not_return));
        Some(Statement::Assign(targets, vec![call]))
    }

    fn update(&mut self, scope: &Scope) -> Option<Statement> {
        let (target, kind) = self.target(scope, Writes::Updates, |x| x.kind != Kind::Bool)?;
        Some(Statement::Update(target, self.arithmetic(kind), self.value_for(scope, kind, 1)))
    }

    fn declaration(&mut self, scope: &mut Scope) -> Statement {
        let (name, ty, shape) = (self.fresh("t"), self.any_type(), Shape::VOLUME);
        let annotation = self.choices.chance(40).then_some(ty);
        let value = match annotation {
            Some(_) => self.value_for(scope, Kind::of(ty), 2),
            None => self.expression(scope, Kind::of(ty), 2),
        };
        let mut variable = Variable::local(&name, Kind::of(ty));
        if self.choices.chance(10) && !scope.in_function && !scope.is_isolated {
            let declaration = Declaration { name: name.clone(), ty, shape };
            variable = Variable::temporary(&declaration, self.level_count);
        }
        // Outside a function, the neighbours that a mask has left out are undefined.
        let is_masked = scope.block_depth < Scope::BLOCK_DEPTH && !scope.in_function;
        variable.reach.sideways = !(scope.is_isolated || self.has_returned || is_masked);
        self.unread.insert(name.clone());
        scope.variables.push(Variable { ty: annotation, ..variable });
        Statement::Declare { name, annotation, shape, value }
    }

    fn vector_statement(&mut self, scope: &Scope) -> Option<Statement> {
        let scope = &scope.without_calls();
        let writable =
            |x: &Variable| !x.shape.data.is_empty() && scope.may_write(x, Writes::OwnLevel);
        let variable = self.choices.favour_last(&scope.variables, writable)?;
        let (target, data) = (Access::bare(&variable.name, variable.shape), variable.shape.data);
        let value = self.vector_value(scope, data);
        let operator = self.arithmetic(variable.kind);
        let value = match self.choices.below(4) {
            0 => value,
            1 => return Some(Statement::Update(target, operator, value)),
            2 => value.binary(operator, self.expression(scope, variable.kind, 0)),
            _ => value.binary(operator, self.vector_value(scope, data)),
        };
        Some(Statement::Assign(vec![target], vec![value]))
    }

    /// The scope has a field with these `data` dimensions.
    fn vector_value(&mut self, scope: &Scope, data: &[usize]) -> Expr {
        let mut whole = |data: &[usize]| {
            let variable = self.choices.favour_last(&scope.variables, |x| x.shape.data == data)?;
            let read = Expr::Read(self.whole_read(scope, variable));
            let turns = data.len() == 2 && self.choices.chance(50);
            Some(if turns { Expr::Transpose(Box::new(read)) } else { read })
        };
        let value = whole(data).unwrap();
        match whole(&[data[0]; 2]) {
            Some(matrix) if data.len() == 1 && self.choices.chance(40) => {
                Expr::Product(data[0], Box::new([matrix, value]))
            }
            _ => value,
        }
    }

    /// The body of an `if`, a loop or a region, which may end with a `return`.
    pub(super) fn nested(&mut self, scope: &mut Scope) -> Vec<Statement> {
        scope.block_depth -= 1;
        self.part(|generator| {
            if generator.choices.chance(50) && scope.early_results.is_some() {
                let mut body = generator.statements(scope, &[30]);
                body.push(generator.typed_return(scope));
                return body;
            }
            generator.block(scope, &[40])
        })
    }

    fn branches(&mut self, scope: &mut Scope) -> Statement {
        let inner = self.scope_of_block(scope);
        let (condition, [mut chosen, mut otherwise]) = self.condition(&inner);
        (chosen.directly_in_region, otherwise.directly_in_region) = (false, false);
        let chosen_body = self.nested(&mut chosen);
        let other_body = self.optional(40, |generator| generator.nested(&mut otherwise));
        self.let_escape(&chosen, scope);
        Statement::If(condition, chosen_body, other_body.unwrap_or_default())
    }

    pub(super) fn region(&mut self) -> [Span; 2] {
        [(); 2].map(|()| self.choices.weighted(&SPANS))
    }

    fn regions(&mut self, scope: &Scope) -> Statement {
        let mut regions = vec![self.region()];
        regions.extend(self.optional(35, Self::region));
        let mut inner = Scope { directly_in_region: true, ..self.scope_of_block(scope) };
        // A second run of the body could change the caller's field after the only `return`.
        if regions.len() > 1 && scope.may_not_return {
            inner.early_results = None;
        }
        Statement::Horizontal(regions, self.nested(&mut inner))
    }

    /// At a variable level, the rule for loops holds for an `if` and for a region too.
    pub(super) fn scope_of_block(&mut self, outer: &Scope) -> Scope {
        if outer.at_variable_level { self.isolated(outer) } else { outer.clone() }
    }

    /// A scope that may write a field or read it at other points, but not both.
    pub(super) fn isolated(&mut self, outer: &Scope) -> Scope {
        let mut scope = Scope { is_isolated: true, ..outer.clone() };
        let writable = outer.variables.iter().filter(|x| outer.may_write(x, Writes::Updates));
        let written: Vec<_> =
            writable.filter(|_| !self.choices.chance(40)).map(|x| &x.storage).collect();
        for variable in &mut scope.variables {
            if !written.contains(&&variable.storage) {
                variable.writes = Writes::Never;
            } else if outer.sequential {
                variable.reach.sideways = false;
            } else {
                variable.reach = Reach::POINT;
            }
        }
        scope
    }
}
