//! What a sum can be, at any point of a function and in any lane. The safety of unchecked accesses
//! rests on this, so it takes nothing on trust from the scheduler.

use std::ops::RangeInclusive;

use super::affine::{Affine, Term};
use super::generator::Generator;
use super::values::slope;
use crate::ir::{DType, Op};
use crate::plan::{Instruction, ValueId};

/// A sum that does not wrap.
#[derive(Clone, Default)]
struct Exact {
    constant: i128,
    terms: Vec<(Term, i128)>,
}

impl Exact {
    fn plus(mut self, factor: i128, sum: &Affine) -> Self {
        self.constant += factor * i128::from(sum.constant);
        for &(term, its) in &sum.terms {
            match self.terms.iter_mut().find(|(own, _)| *own == term) {
                Some((_, own)) => *own += factor * i128::from(its),
                None => self.terms.push((term, factor * i128::from(its))),
            }
        }
        self
    }
}

impl Generator<'_, '_> {
    /// `None` unless that is known, and the sum never wraps.
    pub(super) fn range(&self, sum: &Affine) -> Option<RangeInclusive<i64>> {
        let ends = self.ends(Exact::default().plus(1, sum))?;
        let [least, greatest] = ends.map(|end| i32::try_from(end).ok().map(i64::from));
        Some(least?..=greatest?)
    }

    fn ends(&self, mut sum: Exact) -> Option<[i128; 2]> {
        let is_computed = |(term, _): &(Term, _)| !self.counters.contains_key(term);
        if let Some(at) = sum.terms.iter().position(is_computed) {
            // The limits of a relative level depend on the point's own, which then cancels.
            let (Term::Value(id), factor) = sum.terms.swap_remove(at) else { return None };
            let [low, high] = self.limits(id)?;
            // A value that comes out of a branch that was skipped is 0.
            let [a, b, c] =
                [low, high, 0.into()].map(|limit| self.ends(sum.clone().plus(factor, &limit)));
            return Some([a?[0].min(b?[0]).min(c?[0]), a?[1].max(b?[1]).max(c?[1])]);
        }
        let mut ends = [sum.constant; 2];
        for (term, factor) in sum.terms {
            let range = &self.counters[&term].range;
            let [a, b] = [range.start(), range.end()].map(|&end| i128::from(end) * factor);
            ends = [ends[0] + a.min(b), ends[1] + a.max(b)];
        }
        Some(ends)
    }

    fn operands(&self, id: ValueId, op: Op) -> Option<&[ValueId]> {
        match &self.code.values[id].instruction {
            Instruction::Apply(own, operands) if *own == op => Some(operands),
            _ => None,
        }
    }

    /// The two sums of counters, alike in all lanes, between which the `i32` `id` is clamped, in 32
    /// bits or in 64.
    fn limits(&self, id: ValueId) -> Option<[Affine; 2]> {
        let clamped = self.operands(id, Op::Cast).map_or(id, |wide| wide[0]);
        let &[raised, high] = self.operands(clamped, Op::Min)? else { return None };
        let low = self.operands(raised, Op::Max)?[1];
        Some([self.limit(low)?, self.limit(high)?])
    }

    fn limit(&self, id: ValueId) -> Option<Affine> {
        let value = &self.code.values[id];
        let sum = match (value.dtype, &value.instruction) {
            (DType::I32, _) => self.uses.sums.of(id),
            (DType::I64, Instruction::Constant(wide)) => i32::try_from(wide.integer()).ok()?.into(),
            (DType::I64, Instruction::Apply(Op::Cast, from)) => return self.limit(from[0]),
            _ => return None,
        };
        let is_counted = sum.terms.iter().all(|(term, _)| self.counters.contains_key(term));
        (is_counted && slope(&sum) == 0 && self.range(&sum).is_some()).then_some(sum)
    }

    /// The result of a comparison of `i32`s that is the same all over the function's points.
    pub(super) fn foregone(&self, op: Op, operands: &[ValueId]) -> Option<bool> {
        let slack = match op {
            _ if self.code.values[operands[0]].dtype != DType::I32 => return None,
            Op::Less => 0,
            Op::LessEqual => 1,
            _ => return None,
        };
        let [a, b] = [0, 1].map(|at| self.range(&self.uses.sums.of(operands[at])));
        let (a, b) = (a?, b?);
        let (always, never) = (*a.end() < b.start() + slack, *a.start() >= b.end() + slack);
        (always || never).then_some(always)
    }
}
