//! Reads and targets, with their offsets and indices.

use super::Generator;
use super::scope::{Kind, Scope, Variable, Writes};
use crate::fuzz::tree::{Access, Expr, FARTHEST_LEVEL, Level, Shape};
use crate::fuzz::value::{Binary, Type, Unary};

const OFFSETS: [[i64; 2]; 8] = [[1, 0], [-1, 0], [0, 1], [0, -1], [-1, 1], [1, 1], [2, 0], [0, -2]];

impl Generator<'_> {
    /// One element of `variable`, which must have a level within reach.
    pub(super) fn read(&mut self, scope: &Scope, variable: &Variable) -> Access {
        let mut access = self.whole_read(scope, variable);
        let varies = variable.shape.has_levels() && variable.reach.variable_levels;
        if self.choices.chance(10) && varies {
            access.bare = false;
            if self.choices.chance(30) {
                access.offset = [0, 0];
                access.level = Level::Absolute(Box::new(self.absolute_level(scope, variable)));
            } else {
                access.level = self.variable_offset(scope, variable);
            }
        }
        self.element(scope, access)
    }

    /// All components of `variable`, at constant offsets.
    pub(super) fn whole_read(&mut self, scope: &Scope, variable: &Variable) -> Access {
        let mut access = Access::bare(&variable.name, variable.shape);
        self.unread.remove(&variable.name);
        let percent = if scope.in_function { 45 } else { 25 };
        if self.choices.chance(percent) && variable.reach.sideways {
            let offset = self.choices.pick(&OFFSETS);
            access.offset = [0, 1].map(|axis| offset[axis] * i64::from(variable.shape.axes[axis]));
        }
        let offsets = scope.level_offsets(variable);
        let k = if self.choices.chance(40) { self.choices.pick(&offsets) } else { offsets[0] };
        access.level = Level::Constant(k);
        access.bare = access.offset == [0, 0] && k == 0 && !self.choices.chance(15);
        access
    }

    /// A function whose only `return` is conditional may not change its caller's field after it.
    pub(super) fn may_write<'s>(
        &self,
        scope: &'s Scope,
        how: Writes,
    ) -> impl Fn(&Variable) -> bool + use<'s> {
        let is_too_late = self.has_returned && scope.may_not_return;
        move |x| scope.may_write(x, how) && !(is_too_late && x.writes == Writes::Updates)
    }

    /// `None` if nothing in scope that `suits` can be written in this way.
    pub(super) fn target(
        &mut self,
        scope: &Scope,
        how: Writes,
        suits: impl Fn(&Variable) -> bool,
    ) -> Option<(Access, Kind)> {
        let may_write = self.may_write(scope, how);
        let eligible = |x: &Variable| may_write(x) && suits(x);
        let variable = self.choices.favour_last(&scope.variables, eligible)?;
        let mut access = Access::bare(&variable.name, variable.shape);
        if self.choices.chance(15) && scope.sequential && variable.writes == Writes::AnyLevel {
            access.bare = false;
            access.level = match self.choices.chance(35) {
                true => self.variable_offset(scope, variable),
                false => Level::Constant(self.choices.pick(&scope.level_offsets(variable))),
            };
        }
        Some((self.element(scope, access), variable.kind))
    }

    fn element(&mut self, scope: &Scope, access: Access) -> Access {
        let index = |&size: &usize| match self.choices.chance(25) {
            true => self.index(scope, -1, size as i64, true),
            false => Expr::int(self.choices.below(size) as i64),
        };
        let data: Vec<_> = access.shape.data.iter().map(index).collect();
        Access { bare: access.bare && data.is_empty(), data, ..access }
    }

    fn variable_offset(&mut self, scope: &Scope, variable: &Variable) -> Level {
        Level::Variable(Box::new(self.index(
            scope,
            -FARTHEST_LEVEL,
            FARTHEST_LEVEL,
            !variable.is_formula,
        )))
    }

    fn absolute_level(&mut self, scope: &Scope, variable: &Variable) -> Expr {
        match self.choices.chance(60) {
            true => self.index(scope, -1, self.level_count, !variable.is_formula),
            false => Expr::int(self.choices.below(self.level_count as usize) as i64),
        }
    }

    /// An integer from `least` to `most` that is no constant, and so is clamped and not refused.
    /// If it `may_stray` it is sometimes any integer at all.
    fn index(&mut self, scope: &Scope, least: i64, most: i64, may_stray: bool) -> Expr {
        self.part(|generator| {
            let varies =
                |x: &Variable| !x.is_formula && x.kind != Kind::Bool && x.shape.data.is_empty();
            let eligible = |x: &Variable| varies(x) && !scope.level_offsets(x).is_empty();
            let source = match generator.choices.chance(80) {
                true => generator.choices.favour_last(&scope.variables, eligible),
                false => None,
            };
            let taken = source.filter(|_| !may_stray).map(|variable| variable.storage.clone());
            generator.level_sources.extend(taken);
            let integer = source.map_or(Expr::Level, |variable| {
                let read = Expr::Read(generator.whole_read(scope, variable));
                if variable.kind == Kind::Float { read.unary(Unary::Cast(Type::I32)) } else { read }
            });
            // A lone `K` would name the axis.
            if generator.choices.chance(20) && may_stray && source.is_some() {
                return integer;
            }
            let wrapped = integer.binary(Binary::Modulo, Expr::int(most - least + 1));
            wrapped.binary(Binary::Subtract, Expr::int(-least))
        })
    }
}

/// `argument` in a form that is not passed by name.
pub fn by_value(argument: Expr) -> Expr {
    match argument {
        Expr::Read(access) if access.shape != Shape::SCALAR => {
            Expr::Read(Access { bare: false, ..access })
        }
        _ => argument,
    }
}
