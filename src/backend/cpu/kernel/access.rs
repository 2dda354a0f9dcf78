//! Where the lanes of a load or a store are.
//!
//! A plan may ask for anything: its loads are speculative, and a user can switch off the check of a
//! call. So an access runs as it is only if the ranges of the loops prove it to be within its
//! buffer. Any other tests its index.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use naga::Scalar;

use super::affine::{Affine, Term};
use super::generator::{Generator, Row};
use super::values::{scalar, slope};
use crate::backend::cpu::lanes::{Lanes, Stability};
use crate::plan::{Place, Plan};

/// An element of an array, for each lane.
pub(super) struct Access {
    /// The array starts `offset` bytes after this.
    base: Value,
    offset: i64,
    /// It has at least so many elements.
    pub len: i64,
    /// How many it has, in a 64-bit scalar, if that is known only now. It fits an `i32`.
    given_len: Option<Value>,
    pub scalar: Scalar,
    index: Affine,
}

/// A register and a displacement.
pub(super) type Address = (Value, i32);

/// Where the lanes of an access are.
pub(super) enum Pattern {
    /// Side by side from this address, and within the array.
    Proven(Address),
    /// The same, if the test is not zero.
    Tested(Address, Value),
    /// As if proven, but each lane is so many elements further on. Any lane could go as far as any
    /// other, and still be within the array.
    Shifted(Address, Lanes),
    /// All at this address, which is within the array.
    Single(Address),
    Scattered,
}

impl Generator<'_, '_> {
    pub(super) fn access(&mut self, Place { buffer: id, index, offset }: Place) -> Access {
        let buffer = &self.plan.buffers[id];
        let (len, scalar) = (buffer.layout.len as i64, scalar(buffer.dtype));
        let index = self.uses.sums.of(index).plus(1, &offset.into());
        match self.private.get(&id) {
            Some(&offset) => {
                let strip = self.setting.strip;
                let index = Affine::from(Term::Column).plus(strip as i32, &index);
                Access {
                    base: self.scratch,
                    offset,
                    len: len * strip,
                    given_len: None,
                    scalar,
                    index,
                }
            }
            None => {
                let Plan { buffers, scalars, domain, .. } = self.plan;
                let mut word = |at: usize| {
                    let address = (self.frame, 8 * (at + id.index()) as i32);
                    self.builder.function.load(types::I64, address, Stability::Stable)
                };
                let given_len = domain.is_none().then(|| word(buffers.len() + scalars.len()));
                Access { base: word(0), offset: 0, len, given_len, scalar, index }
            }
        }
    }

    pub(super) fn row_access(&self, Row { start, scalar }: Row) -> Access {
        let (len, index) = (self.setting.strip, Term::Column.into());
        Access { base: self.scratch, offset: start, len, given_len: None, scalar, index }
    }

    /// Of the element `first` plus the products of `terms`.
    pub(super) fn address(
        &mut self,
        access: &Access,
        first: i64,
        mut terms: Vec<(Value, i64)>,
    ) -> Address {
        let size = i64::from(access.scalar.width);
        terms.iter_mut().for_each(|(_, factor)| *factor *= size);
        let bytes = access.offset + first * size;
        // With room for the registers after the first.
        let displacement = bytes % (1 << 30);
        let mut base = access.base;
        if bytes != displacement {
            base = self.builder.function.pure().iadd_imm_s(base, bytes - displacement);
        }
        (self.scalar_sum(base, terms), displacement as i32)
    }

    /// Of the element whose `index` is an unsigned 32-bit scalar.
    pub(super) fn element(&mut self, access: &Access, index: Value) -> Address {
        let index = self.builder.function.pure().uextend(types::I64, index);
        self.address(access, 0, vec![(index, 1)])
    }

    fn is_proven(&self, Access { index, len, .. }: &Access) -> bool {
        self.range(index).is_some_and(|range| *range.start() >= 0 && range.end() < len)
    }

    pub(super) fn pattern(&mut self, access: &Access) -> Pattern {
        let Access { index, len, given_len, .. } = access;
        let (mut counted, computed) = self.terms(index);
        let last_start = len - self.setting.lanes;
        if slope(index) == 0 && computed.is_empty() && self.is_proven(access) {
            return Pattern::Single(self.address(access, index.constant.into(), counted));
        }
        if slope(index) != 1 || last_start < 0 && given_len.is_none() {
            return Pattern::Scattered;
        }
        if computed.iter().any(|(x, _)| x.is_varying()) {
            let mut shift = Affine { constant: 0, ..index.clone() };
            shift.terms.retain(|(term, _)| !self.counters.contains_key(term));
            if !self.is_proven(access) || self.range(&shift).is_none() {
                return Pattern::Scattered;
            }
            let address = self.address(access, index.constant.into(), counted);
            return Pattern::Shifted(address, self.sum(&shift));
        }
        for (value, factor) in computed {
            let value = self.builder.lane(&value, 0);
            counted.push((self.builder.function.pure().sextend(types::I64, value), factor.into()));
        }
        if self.is_proven(access) {
            return Pattern::Proven(self.address(access, index.constant.into(), counted));
        }
        let constant = self.builder.function.pure().iconst(types::I64, i64::from(index.constant));
        let first = self.scalar_sum(constant, counted);
        let first = self.builder.function.pure().ireduce(types::I32, first);
        let function = &mut self.builder.function;
        let fits = match *given_len {
            None => function.pure().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, first, last_start),
            Some(len) => {
                let last_start = function.pure().iadd_imm_s(len, -self.setting.lanes);
                let first = function.pure().uextend(types::I64, first);
                function.pure().icmp(IntCC::SignedLessThanOrEqual, first, last_start)
            }
        };
        Pattern::Tested(self.element(access, first), fits)
    }

    /// The index of each lane, so that a negative one is too large; and the last that exists.
    pub(super) fn indices(&mut self, access: &Access) -> [Lanes; 2] {
        let indices = self.sum(&access.index);
        let last = match access.given_len {
            None => Lanes::constant(Scalar::U32, access.len as u64 - 1),
            Some(len) => {
                let last = self.builder.function.pure().iadd_imm_s(len, -1);
                let last = self.builder.function.pure().ireduce(types::I32, last);
                self.builder.splat(Scalar::U32, last)
            }
        };
        [self.builder.reinterpret(&indices, Scalar::U32), last]
    }
}
