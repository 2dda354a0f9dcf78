//! Formulas, strip by strip.

use std::ops::Range;

use super::machine::ROW_POINTS;
use super::row::{self, Row};
use crate::backend::Journal;
use crate::backend::host::{Evaluator, Locked};
use crate::ir::{DType, FieldId, Formula, Result, Scalar, ScalarId, Series, Term, TermKind};

/// Consecutive points along the first axis, at one step of their series.
struct Strip<'a, 's, 'm> {
    formula: &'a Formula,
    memory: &'a Locked<'s, 'm>,
    scalars: &'a [Scalar],
    along: Range<i64>,
    /// Along the later axes.
    rest: [i64; 3],
}

impl Evaluator for Formula {
    fn run(&self, memory: &mut Locked, scalars: &[Scalar], _: &Journal) -> Result<()> {
        let [length, lines, planes] = Self::sizes(scalars);
        for (plane, line) in (0..planes).flat_map(|plane| (0..lines).map(move |it| (plane, it))) {
            for start in (0..length).step_by(ROW_POINTS as usize) {
                let (along, rest) = (start..length.min(start + ROW_POINTS), [line, plane, 0]);
                let mut strip = Strip { formula: self, memory, scalars, along, rest };
                match self.series {
                    Some(series) => strip.series(series),
                    None => strip.store(strip.eval(&self.value)),
                }
            }
        }
        Ok(())
    }
}

impl Strip<'_, '_, '_> {
    fn number(&self, id: ScalarId) -> i64 {
        self.scalars[id.index()].integer()
    }

    fn positions(&self, walk: FieldId, shift: Option<&Term>) -> Vec<i64> {
        let stride = |axis| self.number(Formula::stride(walk, axis));
        let rest = self.rest.iter().zip(1..).map(|(index, axis)| index * stride(axis));
        let (start, step) = (self.number(Formula::first(walk)) + rest.sum::<i64>(), stride(0));
        let own = self.along.clone().map(|index| start + index * step);
        match shift.map(|shift| self.eval(shift)) {
            Some(shifts) => own.zip(shifts.integers()).map(|(at, shift)| at + shift).collect(),
            None => own.collect(),
        }
    }

    fn load(&self, walk: FieldId, shift: Option<&Term>, dtype: DType) -> Row {
        let (positions, words) = (self.positions(walk, shift), self.memory.words(walk));
        let (wide, narrow) = (words.read::<u64>(), words.read::<u32>());
        // Another thread may have changed an index since it was checked.
        let bits = positions.into_iter().map(|at| match dtype.widened().size() {
            8 => wide.get(at as usize).copied(),
            _ => narrow.get(at as usize).map(|&bits| bits.into()),
        });
        Row::from_bits(bits.map(Option::unwrap_or_default), dtype)
    }

    fn eval(&self, Term { dtype, kind }: &Term) -> Row {
        let filled = |value| Row::filled(value, self.along.clone().count());
        match &**kind {
            TermKind::Constant(value) => filled(*value),
            TermKind::Scalar(number) => filled(self.scalars[self.formula.scalar(*number).index()]),
            TermKind::Position(walk) => Row::Integers(self.positions(*walk, None)),
            TermKind::Element(walk, shift) => self.load(*walk, shift.as_ref(), *dtype),
            TermKind::Apply(op, operands) => {
                row::apply(*op, *dtype, operands.iter().map(|operand| self.eval(operand)))
            }
        }
    }

    fn store(&self, values: Row) {
        let Formula { shift, condition, value: Term { dtype, .. }, .. } = self.formula;
        let positions = self.positions(Formula::TARGET, shift.as_ref());
        let active = self.eval(&condition.clone().unwrap_or_else(|| Term::constant(true)));
        let words = self.memory.words(Formula::TARGET);
        let stores = positions.into_iter().zip(values.into_bits()).zip(active.truths());
        for ((at, bits), _) in stores.filter(|&(_, is_active)| is_active) {
            match dtype.widened().size() {
                8 => words.write().get_mut(at as usize).map(|element| *element = bits),
                _ => words.write().get_mut(at as usize).map(|element| *element = bits as u32),
            };
        }
    }

    fn series(&mut self, Series { op, start, is_cumulative }: Series) {
        let dtype = start.dtype();
        self.rest[2] = -1;
        let mut total = match self.number(Formula::RESUMES) {
            0 => self.eval(&Term::constant(start)),
            _ => self.load(Formula::TARGET, None, dtype),
        };
        for step in 0..self.number(Formula::size(Formula::SERIES)) {
            self.rest[2] = step;
            total = row::apply(op, dtype, [total, self.eval(&self.formula.value)].into_iter());
            if is_cumulative {
                self.store(total.clone());
            }
        }
        if !is_cumulative {
            self.store(total);
        }
    }
}
