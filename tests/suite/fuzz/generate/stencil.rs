//! Stencils, their computations and intervals, and the temporaries that outlive an interval.

use std::ops::Range;

use super::Generator;
use super::scope::{Kind, Levels, Scope, Variable, Writes};
use crate::fuzz::input::{Contents, Input};
use crate::fuzz::tree::{
    Access, Bound, Declaration, Expr, Interval, Level, Order, Shape, Statement, Stencil, Step,
};
use crate::fuzz::value::{Binary, Unary};

/// A name that can bound an interval, and its value if that is the same in all columns.
type RunTimeBound = (Expr, Option<i64>);

impl Generator<'_> {
    pub(super) fn main(
        &mut self,
        parameters: Vec<Declaration>,
        mut scope: Scope,
        inputs: &[Input],
    ) -> Stencil {
        let bound = |Input { declaration, contents, .. }: &Input| {
            let name = Expr::Read(Access::bare(&declaration.name, declaration.shape));
            match *contents {
                Contents::Level(level) => Some((name, Some(level))),
                Contents::Levels => Some((name, None)),
                Contents::Any => None,
            }
        };
        let mut bounds: Vec<_> = inputs.iter().filter_map(bound).collect();
        let temporaries = self.optional(50, |g| g.vector_temporary(&mut scope)).flatten();
        let mut steps = Vec::new();
        for percent in [50, 35, 20] {
            steps.extend(self.optional(percent, |g| g.lasting_temporary(&mut scope)));
        }
        steps.extend(self.optional(5, |g| g.bound_temporary(&scope, &mut bounds)));
        for percent in [99, 40, 15] {
            steps.extend(self.optional(percent, |g| g.computation(&mut scope, &bounds)));
            steps.extend(self.optional(5, |g| g.stencil_call(&scope)));
        }
        let (arguments, lasting) = scope.variables.split_at(parameters.len());
        let use_of = |temporary| self.optional(85, |g| g.use_of(&scope, temporary, arguments));
        let body: Vec<_> = lasting.iter().filter_map(use_of).collect();
        if !body.is_empty() || steps.is_empty() {
            let body = if body.is_empty() { self.block(&mut scope, &[]) } else { body };
            steps.push(self.single(Order::Parallel, 0..self.level_count, body));
        }
        let temporaries = temporaries.into_iter().collect();
        Stencil { name: "main".into(), parameters, temporaries, steps }
    }

    fn bound(&self, level: i64) -> Bound {
        if level <= self.middle && level < self.level_count {
            Bound::AboveBottom(level)
        } else {
            Bound::BelowTop(self.level_count - level)
        }
    }

    fn interval(&self, levels: Range<i64>, body: Vec<Statement>) -> Interval {
        Interval { start: self.bound(levels.start), end: self.bound(levels.end), body }
    }

    fn single(&self, order: Order, levels: Range<i64>, body: Vec<Statement>) -> Step {
        Step::Computation(order, vec![self.interval(levels, body)])
    }

    fn vector_temporary(&mut self, scope: &mut Scope) -> Option<Declaration> {
        let shape = scope.variables.iter().rfind(|x| x.shape.has_levels())?.shape;
        let declaration = Declaration { name: self.fresh("t"), ty: self.number_type(), shape };
        (!shape.data.is_empty()).then(|| {
            scope.variables.push(Variable::temporary(&declaration, self.level_count));
            declaration
        })
    }

    /// A computation that gives a new temporary a value everywhere.
    fn lasting_temporary(&mut self, scope: &mut Scope) -> Step {
        let (count, name) = (self.level_count, self.fresh("t"));
        let order = self.choices.weighted(&[
            (5, Order::Parallel),
            (2, Order::Forward),
            (1, Order::Backward),
        ]);
        let is_plane = order != Order::Parallel && self.choices.chance(40);
        let shape = if is_plane { Shape::PLANE } else { Shape::VOLUME };
        let ty = if order == Order::Parallel { self.any_type() } else { self.number_type() };
        let (first, rest, behind) = match order {
            Order::Parallel => (0..count, 0..0, 0),
            Order::Forward => (0..1, 1..count, -1),
            Order::Backward => (count - 1..count, 0..count - 1, 1),
        };
        let value_on = |generator: &mut Self, levels: &Range<i64>| {
            let (levels, sequential) = (Levels::both(levels.clone()), order != Order::Parallel);
            generator.expression(&Scope { levels, sequential, ..scope.clone() }, Kind::of(ty), 1)
        };
        let value = value_on(self, &first);
        let start = Statement::Declare { name: name.clone(), annotation: Some(ty), shape, value };
        let mut intervals = vec![self.interval(first, vec![start])];
        if !rest.is_empty() {
            let target = Access::bare(&name, shape);
            let level = Level::Constant(if is_plane { 0 } else { behind });
            let previous = Expr::Read(Access { level, bare: false, ..target.clone() });
            let value = previous.binary(self.arithmetic(Kind::of(ty)), value_on(self, &rest));
            intervals.push(self.interval(rest, vec![Statement::Assign(vec![target], vec![value])]));
        }
        scope.variables.push(Variable::temporary(&Declaration { name, ty, shape }, count));
        Step::Computation(order, intervals)
    }

    fn bound_temporary(&mut self, scope: &Scope, bounds: &mut Vec<RunTimeBound>) -> Step {
        let (name, shape) = (self.fresh("top"), Shape::PLANE);
        let scope = Scope { levels: Levels::both(0..1), sequential: true, ..scope.clone() };
        let value = self.expression(&scope, Kind::Integer, 0);
        let value = value.binary(Binary::Modulo, Expr::int(self.level_count + 1));
        bounds.push((Expr::Read(Access::bare(&name, shape)), None));
        let annotation = Some(self.castable(Kind::Integer));
        self.single(
            Order::Forward,
            0..1,
            vec![Statement::Declare { name, annotation, shape, value }],
        )
    }

    fn computation(&mut self, scope: &mut Scope, bounds: &[RunTimeBound]) -> Step {
        let order = self.choices.weighted(&[
            (4, Order::Parallel),
            (3, Order::Forward),
            (2, Order::Backward),
        ]);
        if self.choices.chance(25) && !bounds.is_empty() {
            return Step::Computation(order, vec![self.run_time_interval(scope, order, bounds)]);
        }
        let count = self.level_count;
        let mut cuts = vec![0, count];
        for _ in 0..2 {
            cuts.extend(self.optional(40, |g| g.choices.pick(&[1, count - 1, count / 2])));
        }
        cuts.sort_unstable();
        cuts.dedup();
        let mut ranges: Vec<_> = cuts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        if order == Order::Backward {
            ranges.reverse();
        }
        let mut interval = |generator: &mut Self, levels: Range<i64>| {
            let body = generator.interval_body(scope, order, Levels::both(levels.clone()));
            generator.interval(levels, body)
        };
        // One interval is sure to be there, and the others may leave gaps.
        let sure = self.choices.below(ranges.len());
        let intervals = ranges.into_iter().enumerate().filter_map(|(at, levels)| {
            self.part(|g| (g.choices.chance(50) || at == sure).then(|| interval(g, levels)))
        });
        Step::Computation(order, intervals.collect())
    }

    fn run_time_interval(
        &mut self,
        scope: &mut Scope,
        order: Order,
        bounds: &[RunTimeBound],
    ) -> Interval {
        let count = self.level_count;
        let spare = i64::from(self.choices.chance(40) && count > 1);
        let varies =
            self.choices.weighted(&[(3, [false, true]), (2, [true, false]), (1, [true; 2])]);
        // For each side: the bound, its value in this call, and the widest that it can be.
        let [start, end] =
            [(0, spare, 0), (1, count - spare, count)].map(|(side, level, widest)| {
                if varies[side] {
                    let (name, value) = self.choices.pick(bounds);
                    (Bound::RunTime(name), value.unwrap_or(widest), widest)
                } else {
                    (self.bound(level), level, level)
                }
            });
        let guarded = start.2..end.2;
        let running = if start.1 < end.1 { start.1..end.1 } else { guarded.clone() };
        let body = self.part(|g| g.interval_body(scope, order, Levels { running, guarded }));
        Interval { start: start.0, end: end.0, body }
    }

    fn interval_body(&mut self, outer: &mut Scope, order: Order, levels: Levels) -> Vec<Statement> {
        let mut scope = Scope { levels, sequential: order != Order::Parallel, ..outer.clone() };
        let body = self.block(&mut scope, &[70, 45, 15]);
        self.let_escape(&scope, outer);
        body
    }

    /// Makes a temporary count, by folding it into an argument.
    fn use_of(&mut self, scope: &Scope, temporary: &Variable, arguments: &[Variable]) -> Statement {
        let output = self.choices.favour_last(arguments, |x| x.shape == Shape::VOLUME).unwrap();
        let target = Access::bare(&output.name, output.shape);
        let value = Expr::Read(self.read(scope, temporary));
        let operator = if output.kind == Kind::Bool { Binary::NotEqual } else { Binary::Add };
        let value = Expr::Read(target.clone()).binary(operator, value);
        Statement::Assign(vec![target], vec![value])
    }

    fn stencil_call(&mut self, caller: &Scope) -> Step {
        let (mut variables, mut arguments) = (Vec::new(), Vec::new());
        for at in 0..3 {
            let fits = |x: &Variable| {
                x.ty.is_some()
                    && x.shape != Shape::SCALAR
                    && (at > 0 || x.writes == Writes::AnyLevel)
            };
            let field = self.choices.favour_last(&caller.variables, fits).unwrap();
            arguments.push(Expr::Read(Access::bare(&field.name, field.shape)));
            variables.push(Variable { name: self.fresh("x"), ..field.clone() });
        }

        let kind = self.number_kind();
        let ty = self.castable(kind);
        let scalars = caller.variables.iter().filter(|x| x.shape == Shape::SCALAR);
        let scalars = scalars.map(|x| Expr::Read(Access::bare(&x.name, x.shape)));
        let value = scalars.fold(self.constant(kind), |sum, x| sum.binary(Binary::Add, x));
        arguments.push(value.unary(Unary::Cast(ty)));
        let scalar = Declaration { name: self.fresh("x"), ty, shape: Shape::SCALAR };
        variables.push(Variable { is_formula: true, ..Variable::argument(&scalar, 0..0) });

        let declare =
            |x: &Variable| Declaration { name: x.name.clone(), ty: x.ty.unwrap(), shape: x.shape };
        let parameters = variables.iter().map(declare).collect();
        let mut scope = Scope::of_stencil(variables, self.level_count);
        let mut steps = Vec::from_iter(self.optional(30, |g| g.lasting_temporary(&mut scope)));
        steps.push(self.part(|g| g.computation(&mut scope, &[])));
        let name = self.fresh("callee");
        Step::Call(Stencil { name, parameters, temporaries: Vec::new(), steps }, arguments)
    }
}
