//! Checks the invariants that a [`Body`] and its steps state, in linear time.

use super::body::Body;
use super::step::{Action, Guard, Stage, Step};
use crate::ir::{Checker, Cuboid, DType, Field, K, Order, Role, Validity, ensure};

impl Body {
    /// With debug assertions, panics if `pass` has left the body invalid.
    pub fn validate_after(&self, pass: &str) {
        if cfg!(debug_assertions)
            && let Err(violation) = self.validate()
        {
            panic!("the steps are invalid after {pass}: {violation}");
        }
    }

    fn validate(&self) -> Validity {
        let (checker, height) = (Checker::new(&self.fields, None)?, self.domain[K]);
        for (number, Stage { order, levels, steps }) in self.stages.iter().enumerate() {
            ensure!(
                0 <= levels.start && levels.start < levels.end && levels.end <= height,
                "stage {number} has the levels {levels:?} of {height}"
            );
            for (index, step) in steps.iter().enumerate() {
                let room = step.bounds.with(K, levels.clone());
                self.validate_step(&checker, step, *order, room).map_err(|violation| {
                    format!("{violation}, in step {index} of stage {number}")
                })?;
            }
        }
        Ok(())
    }

    /// `room` is the bounds of the stage or the loop around `step`.
    fn validate_step(
        &self,
        checker: &Checker,
        step: &Step,
        order: Order,
        room: Cuboid,
    ) -> Validity {
        let is_within = |room: Cuboid| step.bounds.is_empty() || room.contains(step.bounds);
        ensure!(is_within(room), "the bounds exceed those of the stage or loop");
        let has_room = |points| step.bounds.contains(points);
        ensure!(step.points.iter().all(has_room), "the points exceed the bounds");
        for Guard { mask, .. } in &step.guards {
            let Field { name, dtype, data_shape, .. } = checker.field(*mask)?;
            ensure!(*dtype == DType::Bool && data_shape.is_empty(), "the mask `{name}` is no bool");
        }
        match &step.action {
            Action::Assign(target, value) => {
                checker.assignment(target, value, order)?;
                let field = &self.fields[target.field];
                let may_write =
                    field.role != Role::Argument || is_within(Cuboid::of_size(self.domain));
                ensure!(may_write, "the argument `{}` is written outside the domain", field.name);
            }
            Action::Loop { head, condition, body, .. } => {
                checker.condition(condition)?;
                for inner in head.iter().chain(body) {
                    self.validate_step(checker, inner, order, step.bounds)?;
                }
            }
        }
        ensure!(step.touches == step.find_touches(), "the touches are not those of the action");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Access, Expr, FieldId, Span};

    /// `out = 1.0`
    fn valid() -> Body {
        let (span, domain) = (Span::default(), [4, 4, 2]);
        let out = Field { role: Role::Argument, ..Field::internal("out", DType::F64, span) };
        let action = Action::Assign(Access::here(FieldId::new(0), span), Expr::literal(1.0, span));
        let steps = vec![Step::new(action, Vec::new(), Cuboid::of_size(domain), span)];
        let stages = vec![Stage { order: Order::Parallel, levels: 0..2, steps }];
        Body { domain, fields: vec![out].into(), stages }
    }

    #[track_caller]
    fn refuses(violation: &str, spoil: impl FnOnce(&mut Body)) {
        let mut body = valid();
        assert_eq!(body.validate(), Ok(()));
        spoil(&mut body);
        let found = body.validate().unwrap_err();
        assert!(found.contains(violation), "{found}");
    }

    fn step(body: &mut Body) -> &mut Step {
        &mut body.stages[0].steps[0]
    }

    #[test]
    fn refuses_steps_that_are_out_of_place() {
        refuses("the levels 0..3 of 2", |body| body.stages[0].levels = 0..3);
        refuses("the bounds exceed", |body| body.stages[0].levels = 0..1);
        refuses("the points exceed", |body| step(body).points = Cuboid::ALL.into());
        refuses("outside the domain", |body| body.domain = [3, 4, 2]);
    }

    #[test]
    fn refuses_broken_steps() {
        let guard = |mask| Guard { mask: FieldId::new(mask), expected: true };
        refuses("there is no field 1", |body| step(body).guards.push(guard(1)));
        refuses("the mask `out` is no bool", |body| step(body).guards.push(guard(0)));
        refuses("is assigned float64", |body| body.fields[0].dtype = DType::F32);
        refuses("the touches", |body| step(body).touches.clear());
        refuses("the touches", |body| {
            let inner = Step { touches: Vec::new(), ..step(body).clone() };
            let condition = Expr::literal(true, inner.span);
            step(body).action = Action::Loop {
                head: Vec::new(),
                condition,
                body: vec![inner],
                passes: crate::ir::Passes::Unknown,
            };
            step(body).list_touches();
        });
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic = "invalid after pruning: there is no field 0, in step 0 of stage 0"]
    fn a_panic_names_the_pass() {
        Body { fields: <_>::default(), ..valid() }.validate_after("pruning");
    }
}
