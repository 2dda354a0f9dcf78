//! Integers as sums of multiples of others. That is what shows an access to be contiguous, and to
//! stay within its buffer.

use index_vec::IndexVec;
use smallvec::{SmallVec, smallvec};

use crate::ir::{DType, Op};
use crate::plan::{Buffers, Code, Instruction, Value, ValueId};

/// Longer sums are a user's own arithmetic, which is better done as it is written.
const MOST_TERMS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// The coordinate along an axis.
    Axis(usize),
    /// The place of the column in its strip.
    Column,
    /// The level of a round.
    Round,
    Value(ValueId),
}

/// It wraps, as an `i32` does.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Affine {
    pub constant: i32,
    /// Each term once, with a factor that is not 0.
    pub terms: SmallVec<[(Term, i32); 4]>,
}

impl From<Term> for Affine {
    fn from(term: Term) -> Self {
        Self { constant: 0, terms: smallvec![(term, 1)] }
    }
}

impl From<i32> for Affine {
    fn from(constant: i32) -> Self {
        Self { constant, terms: SmallVec::new() }
    }
}

impl Affine {
    /// `self + factor * other`
    pub fn plus(mut self, factor: i32, other: &Self) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(term, its) in &other.terms {
            match self.terms.iter_mut().find(|(own, _)| *own == term) {
                Some((_, own)) => *own = own.wrapping_add(its.wrapping_mul(factor)),
                None => self.terms.push((term, its.wrapping_mul(factor))),
            }
        }
        self.terms.retain(|(_, factor)| *factor != 0);
        self
    }

    pub fn times(&self, factor: i32) -> Self {
        Self::default().plus(factor, self)
    }
}

/// The sum that each `i32` of a kernel is, unless it is only a term of others.
pub(super) struct Sums(IndexVec<ValueId, Option<Affine>>);

impl Sums {
    pub fn new(code: &Code, buffers: &Buffers) -> Self {
        let mut sums = Self(IndexVec::with_capacity(code.values.len()));
        for value in &code.values {
            let sum = sums.expand(value, buffers).filter(|sum| sum.terms.len() <= MOST_TERMS);
            sums.0.push(sum);
        }
        sums
    }

    fn expand(&self, value: &Value, buffers: &Buffers) -> Option<Affine> {
        match value.instruction {
            _ if value.dtype != DType::I32 => None,
            Instruction::Constant(constant) => Some((constant.integer() as i32).into()),
            Instruction::Undefined => Some(0.into()),
            // Each buffer has a pointer of its own.
            Instruction::Base(id) => {
                Some((buffers[id].layout.offset(buffers[id].origin) as i32).into())
            }
            Instruction::Coordinate(axis) => Some(Term::Axis(axis).into()),
            Instruction::Level => Some(Term::Round.into()),
            Instruction::Apply(op @ (Op::Add | Op::Sub | Op::Mul), ref operands) => {
                let [a, b] = [0, 1].map(|at| self.of(operands[at]));
                match op {
                    Op::Add => Some(a.plus(1, &b)),
                    Op::Sub => Some(a.plus(-1, &b)),
                    _ if a.terms.is_empty() => Some(b.times(a.constant)),
                    _ => b.terms.is_empty().then(|| a.times(b.constant)),
                }
            }
            _ => None,
        }
    }

    /// Such a value has no definition. It is put together wherever it is used.
    pub fn is_sum(&self, id: ValueId) -> bool {
        self.0[id].is_some()
    }

    pub fn of(&self, id: ValueId) -> Affine {
        self.0[id].clone().unwrap_or_else(|| Term::Value(id).into())
    }

    /// The values that a use of `id` needs.
    pub fn parts(&self, id: ValueId) -> impl Iterator<Item = ValueId> + use<> {
        self.of(id).terms.into_iter().filter_map(|(term, _)| match term {
            Term::Value(id) => Some(id),
            _ => None,
        })
    }
}
