//! Loops, and the jumps in them.

use super::Generator;
use super::scope::{Kind, Reach, Scope, Variable, Writes};
use crate::fuzz::tree::{Access, Expr, MOST_COUNTED_PASSES, MOST_PASSES, Name, Shape, Statement};
use crate::fuzz::value::Binary;

impl Generator<'_> {
    /// That of the body of a loop with this `counter`.
    fn scope_of_loop(&mut self, outer: &Scope, counter: &Name) -> Scope {
        let (directly_in_region, may_jump) = (false, self.choices.chance(60));
        let mut inner =
            Scope { directly_in_region, may_jump, early_results: None, ..self.isolated(outer) };
        let variable = Variable::local(counter, Kind::Integer);
        inner.variables.push(Variable { reach: Reach::POINT, writes: Writes::Never, ..variable });
        inner
    }

    /// An integer from 0 to [`MOST_PASSES`].
    fn count(&mut self, scope: &Scope) -> Expr {
        self.expression(scope, Kind::Integer, 0).binary(Binary::Modulo, Expr::int(MOST_PASSES + 1))
    }

    /// It ends at every point, in the halo too, because its counter is a temporary.
    pub(super) fn while_loop(&mut self, scope: &Scope) -> Vec<Statement> {
        let (name, shape) = (self.fresh("count"), Shape::VOLUME);
        let (value, counter) = (self.count(scope), Access::bare(&name, shape));
        let mut inner = self.scope_of_loop(scope, &name);
        let mut condition = Expr::Read(counter.clone()).binary(Binary::Greater, Expr::int(0));
        let scope_of_test = inner.without_updates();
        if let Some(test) = self.optional(30, |g| g.expression(&scope_of_test, Kind::Bool, 1)) {
            condition = condition.binary(Binary::And, test);
        }
        let mut body = self.nested(&mut inner);
        let at = if self.choices.chance(50) && !inner.may_jump { body.len() } else { 0 };
        body.insert(at, Statement::Update(counter, Binary::Subtract, Expr::int(1)));
        let declaration = Statement::Declare { name, annotation: None, shape, value };
        vec![declaration, Statement::While(condition, body)]
    }

    pub(super) fn for_loop(&mut self, scope: &Scope) -> Statement {
        let (counter, step) = (self.fresh("n"), self.choices.pick(&[1, 1, 1, 2, -1, -3]));
        let start = self.choices.pick(&[0, 0, 1, -1]);
        let bounds =
            match self.choices.pick(&[None, None, Some(2), Some(3), Some(MOST_COUNTED_PASSES)]) {
                // The last pass is not always a whole step before the end.
                Some(passes) => {
                    [start, start + (passes - 1) * step + i64::signum(step)].map(Expr::int)
                }
                None if self.choices.chance(50) => [(); 2].map(|()| self.count(scope)),
                None if step > 0 => [Expr::int(start), self.count(scope)],
                None => [self.count(scope), Expr::int(start)],
            };
        let mut inner = self.scope_of_loop(scope, &counter);
        self.unread.insert(counter.clone());
        Statement::For { counter, bounds, step, body: self.nested(&mut inner) }
    }

    /// Mostly under an `if`, since the rest of the pass would be dead.
    pub(super) fn jump(&mut self, scope: &Scope) -> Statement {
        let jump = if self.choices.chance(50) { Statement::Continue } else { Statement::Break };
        match self.optional(85, |generator| generator.expression(scope, Kind::Bool, 1)) {
            Some(condition) => Statement::If(condition, vec![jump], Vec::new()),
            None => jump,
        }
    }
}
