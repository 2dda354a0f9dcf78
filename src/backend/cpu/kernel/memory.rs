//! Loads and stores, none of which leaves its buffer.
//!
//! A plan may ask for anything: its loads are speculative, and a user can switch off the check of a
//! call. So an access runs as it is only if the ranges of the loops prove it to be within the buffer.
//! Any other tests its index, and falls back on single lanes: a load is clamped, and a store dropped.
//!
//! A lane that is masked is never written, not even with its old value, because its element may be
//! another thread's.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use naga::Scalar;

use super::affine::{Affine, Term};
use super::generator::{Generator, Row};
use super::values::{scalar, slope};
use crate::backend::cpu::lanes::{
    Binary, Comparison, Lanes, Otherwise, Stability, VECTOR_BYTES, lane_type, vector_type,
};
use crate::plan::Place;

/// An element of an array, for each lane.
struct Access {
    /// The array starts `offset` bytes after this.
    base: Value,
    offset: i64,
    len: i64,
    scalar: Scalar,
    index: Affine,
}

/// A register and a displacement.
type Address = (Value, i32);

/// Where the lanes of an access are.
enum Pattern {
    /// Side by side from this address, and within the array.
    Proven(Address),
    /// The same, if the test is not zero.
    Tested(Address, Value),
    /// As if proven, but each lane is so many elements further on. Any lane could go as far as any
    /// other, and still be within the array.
    Shifted(Address, Lanes),
    Scattered,
}

impl Generator<'_, '_> {
    fn access(&mut self, Place { buffer: id, index, offset }: Place) -> Access {
        let buffer = &self.plan.buffers[id];
        let (len, scalar) = (buffer.layout.len as i64, scalar(buffer.dtype));
        let index = self.uses.sums.of(index).plus(1, &offset.into());
        match self.private.get(&id) {
            Some(&offset) => {
                let strip = self.setting.strip;
                let index = Affine::from(Term::Column).plus(strip as i32, &index);
                Access { base: self.scratch, offset, len: len * strip, scalar, index }
            }
            None => {
                let word = (self.frame, 8 * id.index() as i32);
                let base = self.builder.function.load(types::I64, word, Stability::Stable);
                Access { base, offset: 0, len, scalar, index }
            }
        }
    }

    fn row_access(&self, Row { start, scalar }: Row) -> Access {
        let (len, index) = (self.setting.strip, Term::Column.into());
        Access { base: self.scratch, offset: start, len, scalar, index }
    }

    /// Of the element `first` plus the products of `terms`.
    fn address(&mut self, access: &Access, first: i64, mut terms: Vec<(Value, i64)>) -> Address {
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
    fn element(&mut self, access: &Access, index: Value) -> Address {
        let index = self.builder.function.pure().uextend(types::I64, index);
        self.address(access, 0, vec![(index, 1)])
    }

    fn is_proven(&self, Access { index, len, .. }: &Access) -> bool {
        self.range(index).is_some_and(|range| *range.start() >= 0 && range.end() < len)
    }

    fn pattern(&mut self, access: &Access) -> Pattern {
        let Access { index, len, .. } = access;
        let (mut counted, computed) = self.terms(index);
        let last_start = len - self.setting.lanes;
        if slope(index) != 1 || last_start < 0 {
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
        let at_most = IntCC::UnsignedLessThanOrEqual;
        let fits = self.builder.function.pure().icmp_imm_u(at_most, first, last_start);
        Pattern::Tested(self.element(access, first), fits)
    }

    /// The index of each lane, so that a negative one is too large; and the last that exists.
    fn indices(&mut self, access: &Access) -> [Lanes; 2] {
        let indices = self.sum(&access.index);
        let last = Lanes::constant(Scalar::U32, access.len as u64 - 1);
        [self.builder.reinterpret(&indices, Scalar::U32), last]
    }

    pub(super) fn load(&mut self, place: Place, stable: bool) -> Lanes {
        let access = self.access(place);
        self.read(&access, if stable { Stability::Stable } else { Stability::Pinned })
    }

    pub(super) fn load_row(&mut self, row: Row) -> Lanes {
        self.read(&self.row_access(row), Stability::Pinned)
    }

    fn read(&mut self, access: &Access, stability: Stability) -> Lanes {
        let scalar = access.scalar;
        match self.pattern(access) {
            _ if access.len == 0 => Lanes::constant(scalar, 0),
            Pattern::Proven(address) => self.load_vectors(scalar, address, stability),
            Pattern::Shifted(address, shifts) => {
                self.load_shifted(scalar, address, &shifts, stability)
            }
            Pattern::Scattered => self.gather(access, stability),
            Pattern::Tested(address, fits) => {
                self.builder.function.open_branch(fits);
                // It is safe only behind its test.
                let whole = self.load_vectors(scalar, address, Stability::Pinned);
                self.builder.function.otherwise(whole.values(), Otherwise::Rare);
                let gathered = self.gather(access, Stability::Pinned);
                Lanes::varying(scalar, self.builder.function.close_branch(gathered.values()))
            }
        }
    }

    fn load_vectors(&mut self, scalar: Scalar, (base, at): Address, stability: Stability) -> Lanes {
        let places = (at..).step_by(VECTOR_BYTES).take(self.builder.register_count(scalar));
        let load = |at| self.builder.function.load(vector_type(scalar), (base, at), stability);
        Lanes::varying(scalar, places.map(load))
    }

    fn gather(&mut self, access: &Access, stability: Stability) -> Lanes {
        let [indices, last] = self.indices(access);
        let indices = self.builder.binary(Binary::Min, &indices, &last);
        let indices = self.builder.unpack(&indices);
        let load = |index| {
            let address = self.address(access, 0, vec![(index, 1)]);
            self.builder.function.load(lane_type(access.scalar), address, stability)
        };
        let elements: Vec<_> = indices.into_iter().map(load).collect();
        self.builder.assemble(access.scalar, &elements)
    }

    /// Each lane loads its whole register from its own level, because to pick a lane from that is
    /// faster than to insert one.
    fn load_shifted(
        &mut self,
        scalar: Scalar,
        (base, at): Address,
        shifts: &Lanes,
        stability: Stability,
    ) -> Lanes {
        let (shifts, size) = (self.builder.unpack(shifts), usize::from(scalar.width));
        let load = |(lane, shift): (usize, Value)| {
            let register = (lane * size / VECTOR_BYTES * VECTOR_BYTES) as i32;
            let base = self.scalar_sum(base, vec![(shift, size as i64)]);
            self.builder.function.load(vector_type(scalar), (base, at + register), stability)
        };
        let registers: Vec<_> = shifts.into_iter().enumerate().map(load).collect();
        self.builder.pick(scalar, &registers)
    }

    pub(super) fn store(&mut self, place: Place, value: &Lanes) {
        let access = self.access(place);
        // A step has private memory for all its lanes.
        let mask = match self.private.contains_key(&place.buffer) {
            true => self.passing.clone(),
            false => self.builder.binary(Binary::And, &self.passing, &self.own),
        };
        self.write(&access, value, &mask);
    }

    pub(super) fn store_row(&mut self, row: Row, value: &Lanes) {
        let value = self.builder.conformed(value, row.scalar);
        self.write(&self.row_access(row), &value, &Lanes::truth(true));
    }

    fn write(&mut self, access: &Access, value: &Lanes, mask: &Lanes) {
        let (address, fits) = match self.pattern(access) {
            _ if access.len == 0 => return,
            Pattern::Proven(address) => (address, None),
            Pattern::Tested(address, fits) => (address, Some(fits)),
            Pattern::Shifted(..) | Pattern::Scattered => return self.scatter(access, value, mask),
        };
        let is_full = (mask.as_truth() != Some(true)).then(|| self.builder.all(mask));
        let tests = fits.into_iter().chain(is_full);
        let Some(test) = tests.reduce(|a, b| self.builder.function.pure().band(a, b)) else {
            return self.store_vectors(address, value);
        };
        self.builder.function.open_branch(test);
        self.store_vectors(address, value);
        let frequency = if self.passing.is_varying() { Otherwise::Common } else { Otherwise::Rare };
        self.builder.function.otherwise(&[], frequency);
        self.scatter(access, value, mask);
        self.builder.function.close_branch(&[]);
    }

    fn store_vectors(&mut self, (base, at): Address, value: &Lanes) {
        for (register, at) in
            self.builder.registers(value).into_iter().zip((at..).step_by(VECTOR_BYTES))
        {
            self.builder.function.store(register, (base, at));
        }
    }

    /// Without a branch, which the processor could not guess.
    fn scatter(&mut self, access: &Access, value: &Lanes, mask: &Lanes) {
        let [indices, last] = self.indices(access);
        let exists = self.builder.compare(Comparison::LessEqual, &indices, &last);
        let mask = self.builder.conformed(mask, exists.scalar);
        let stores = self.builder.binary(Binary::And, &exists, &mask);
        for lane in 0..self.setting.lanes as usize {
            let [index, stores, value] =
                [&indices, &stores, value].map(|x| self.builder.lane(x, lane));
            let (base, displacement) = self.element(access, index);
            let function = &mut self.builder.function;
            let dump = function.pure().iadd_imm_s(self.scratch, -i64::from(displacement));
            let base = function.pure().select(stores, base, dump);
            function.store(value, (base, displacement));
        }
    }
}
