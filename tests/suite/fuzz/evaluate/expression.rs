//! Expressions, at all of the machine's points at once.

use std::ptr;

use super::{Binding, Frame, Machine, Mask, Values};
use crate::fuzz::array::Point;
use crate::fuzz::tree::{Access, Call, Expr, Level};
use crate::fuzz::value::{Binary, Type, Value};

/// The level and the data index that an access reaches from one point.
#[derive(Clone, Copy)]
pub struct Place {
    pub level: Value,
    pub data: [Value; 2],
}

impl Place {
    /// The error is an index that is unknown.
    pub fn known(self) -> Result<(i64, [i64; 2]), Value> {
        let known = |index| if let Value::Int(index) = index { Ok(index) } else { Err(index) };
        Ok((known(self.level)?, [known(self.data[0])?, known(self.data[1])?]))
    }

    pub fn may_be(self, level: i64, data: &[i64]) -> bool {
        let mut pairs = self.data.into_iter().zip(data).chain([(self.level, &level)]);
        pairs.all(|(index, &candidate)| index.admits(Value::Int(candidate)))
    }
}

/// Evaluates the expressions of one statement, whose calls have all run.
pub struct Reader<'m, 't> {
    machine: &'m Machine,
    frame: &'m Frame<'t>,
    results: Vec<(&'t Call, Values)>,
}

impl Values {
    pub fn binary(&self, operator: Binary, right: &Self) -> Self {
        let ty = operator.operand_type(self.ty, right.ty);
        let cells = self.cells.iter().zip(&right.cells).map(|(&a, &b)| operator.apply(a, b, ty));
        Self { ty: operator.result_type(ty), cells: cells.collect() }
    }

    pub fn select(condition: &[Value], chosen: &Self, otherwise: &Self) -> Self {
        let ty = chosen.ty.max(otherwise.ty);
        let select =
            |n: usize| condition[n].select(chosen.cells[n], otherwise.cells[n]).convert(ty);
        Self { ty, cells: (0..condition.len()).map(select).collect() }
    }
}

impl Machine {
    pub(super) fn uniform(&self, ty: Type, value: Value) -> Values {
        Values { ty, cells: vec![value.convert(ty); self.points.len()] }
    }

    /// The value of `K`.
    pub(super) fn levels(&self) -> Values {
        let cells = self.points.iter().map(|&[_, _, k]| Value::Int(k)).collect();
        Values { ty: self.literals.int, cells }
    }

    pub(super) fn value<'t>(&mut self, frame: &Frame<'t>, mask: &Mask, expr: &'t Expr) -> Values {
        self.reader(frame, mask, [expr]).value(expr, &[])
    }

    /// Runs the calls in `operands`, under `mask`.
    pub(super) fn reader<'m, 't>(
        &'m mut self,
        frame: &'m Frame<'t>,
        mask: &Mask,
        operands: impl IntoIterator<Item = &'t Expr>,
    ) -> Reader<'m, 't> {
        let calls = operands.into_iter().flat_map(Expr::calls);
        let run = |call| (call, self.call(frame, mask, call).results.remove(0));
        Reader { results: calls.map(run).collect(), machine: self, frame }
    }
}

impl Reader<'_, '_> {
    /// A whole vector or matrix in `expr` stands for this `component` of it.
    pub fn value(&self, expr: &Expr, component: &[i64]) -> Values {
        let value = |operand| self.value(operand, component);
        match expr {
            Expr::Constant(value, ty) => {
                let literals = self.machine.literals;
                let literal = if let Value::Int(_) = value { literals.int } else { literals.float };
                self.machine.uniform(ty.unwrap_or(literal), *value)
            }
            Expr::Level => self.machine.levels(),
            Expr::Read(access) => self.read(access, component),
            Expr::Unary(operator, operand) => {
                let Values { ty, cells } = value(operand);
                let ty = operator.result_type(ty);
                Values { ty, cells: cells.into_iter().map(|x| operator.apply(x, ty)).collect() }
            }
            Expr::Binary(operator, operands) => {
                value(&operands[0]).binary(*operator, &value(&operands[1]))
            }
            Expr::Select(operands) => {
                let [chosen, condition, otherwise] = operands.each_ref().map(value);
                Values::select(&condition.cells, &chosen, &otherwise)
            }
            Expr::Transpose(matrix) => self.value(matrix, &[component[1], component[0]]),
            Expr::Product(length, operands) => {
                let terms = (0..*length as i64).map(|n| {
                    let element = self.value(&operands[0], &[component[0], n]);
                    element.binary(Binary::Multiply, &self.value(&operands[1], &[n]))
                });
                terms.reduce(|sum, term| sum.binary(Binary::Add, &term)).unwrap()
            }
            Expr::Call(call) => {
                self.results.iter().find(|(other, _)| ptr::eq(*other, call)).unwrap().1.clone()
            }
        }
    }

    pub fn read(&self, access: &Access, component: &[i64]) -> Values {
        let [di, dj] = access.offset;
        let places = self.machine.points.iter().zip(self.places(access, component));
        let places = places.map(|(&[i, j, k], place)| ([i + di, j + dj, k], place.known()));
        match &self.frame.names[&access.name] {
            Binding::Field { array, .. } => {
                let array = &self.machine.memory[*array];
                let cells = places.map(|([i, j, _], place)| match place {
                    Ok((level, data)) => array.read([i, j, level], &data),
                    Err(unknown) => unknown,
                });
                Values { ty: array.ty, cells: cells.collect() }
            }
            Binding::Formula(formula) => {
                let cells = places.map(|([i, j, k], place)| match place {
                    Ok((level, _)) => formula.at([i, j, level]),
                    Err(unknown) => formula.whatever_the_level([i, j, k]).unwrap_or(unknown),
                });
                Values { ty: formula.ty(), cells: cells.collect() }
            }
        }
    }

    pub fn places(&self, access: &Access, component: &[i64]) -> Vec<Place> {
        let level = match &access.level {
            Level::Constant(offset) => self.machine.uniform(Type::I64, Value::Int(*offset)),
            Level::Variable(index) | Level::Absolute(index) => self.value(index, &[]),
        };
        let indices: Vec<_> = access.data.iter().map(|index| self.value(index, &[])).collect();
        let place = |(n, &[_, _, k]): (usize, &Point)| {
            let level = match (&access.level, level.cells[n]) {
                (Level::Constant(_) | Level::Variable(_), Value::Int(offset)) => {
                    Value::Int(k.saturating_add(offset))
                }
                (_, level) => level,
            };
            let data = |at: usize| match indices.get(at) {
                Some(index) => index.cells[n],
                None => Value::Int(component.get(at).copied().unwrap_or(0)),
            };
            Place { level, data: [data(0), data(1)] }
        };
        self.machine.points.iter().enumerate().map(place).collect()
    }
}
