//! Loads and stores. In a lane that would leave its buffer, a load is clamped and a store dropped.

use std::ops::Range;

use cranelift_codegen::ir::{InstBuilder, Value};
use naga::Scalar;

use super::access::{Access, Address, Pattern};
use super::generator::{Generator, Row};
use crate::backend::cpu::lanes::{
    Binary, Comparison, Lanes, Otherwise, Stability, VECTOR_BYTES, lane_type, vector_type,
};
use crate::ir::I;
use crate::plan::{Buffer, Home, Place};

impl Generator<'_, '_> {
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
            Pattern::Single(address) => {
                let element = self.builder.function.load(lane_type(scalar), address, stability);
                self.builder.splat(scalar, element)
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
        let (access, passing) = (self.access(place), self.passing.clone());
        // A step has private memory for all its lanes.
        let is_shared = !self.private.contains_key(&place.buffer);
        let (address, fits) = match self.pattern(&access) {
            _ if access.len == 0 => return,
            Pattern::Proven(address) => (address, None),
            Pattern::Tested(address, fits) => (address, Some(fits)),
            Pattern::Shifted(..) | Pattern::Single(_) | Pattern::Scattered => {
                return self.scatter(&access, value, is_shared);
            }
        };
        let blends = passing.is_varying() && self.may_rewrite(&self.plan.buffers[place.buffer]);
        let all_pass = (passing.is_varying() && !blends).then(|| self.builder.all(&passing));
        let tests =
            [fits, all_pass, self.owns_all_lanes().filter(|_| is_shared)].into_iter().flatten();
        let test = tests.reduce(|a, b| self.builder.function.pure().band(a, b));

        if let Some(test) = test {
            self.builder.function.open_branch(test);
        }
        let mut whole = value.clone();
        if blends {
            let old = self.load_vectors(access.scalar, address, Stability::Pinned);
            whole = self.builder.select(&passing, value, &old);
        }
        self.store_vectors(address, &whole);
        if test.is_some() {
            let frequency = if all_pass.is_some() { Otherwise::Common } else { Otherwise::Rare };
            self.builder.function.otherwise(&[], frequency);
            self.scatter(&access, value, is_shared);
            self.builder.function.close_branch(&[]);
        }
    }

    /// Whether a lane that stores nothing may write its element back, as no other thread has that.
    /// Beyond its row the element would be another column's, and beyond the domain another call's.
    fn may_rewrite(&self, Buffer { home, layout, origin, .. }: &Buffer) -> bool {
        let Range { start, end } = self.setting.points.range(I);
        let is_in_row = 0 <= origin[I] + start && origin[I] + end <= layout.size[I] as i64;
        match (home, self.plan.domain) {
            (_, None) => false,
            (Home::Private | Home::Workgroup, _) => true,
            (Home::Stack { .. }, _) => is_in_row,
            (Home::Argument(_), Some(domain)) => is_in_row && 0 <= start && end <= domain[I],
        }
    }

    pub(super) fn store_row(&mut self, row: Row, value: &Lanes) {
        let value = self.builder.conformed(value, row.scalar);
        let Pattern::Proven(address) = self.pattern(&self.row_access(row)) else {
            unreachable!("a row has every column of the strip");
        };
        self.store_vectors(address, &value);
    }

    fn store_vectors(&mut self, (base, at): Address, value: &Lanes) {
        for (register, at) in
            self.builder.registers(value).into_iter().zip((at..).step_by(VECTOR_BYTES))
        {
            self.builder.function.store(register, (base, at));
        }
    }

    /// Lane by lane. It has no branch, which the processor could not guess.
    fn scatter(&mut self, access: &Access, value: &Lanes, is_shared: bool) {
        let own = if is_shared { self.own_lanes() } else { Lanes::truth(true) };
        let mask = self.builder.binary(Binary::And, &self.passing, &own);
        let [indices, last] = self.indices(access);
        let exists = self.builder.compare(Comparison::LessEqual, &indices, &last);
        let mask = self.builder.conformed(&mask, exists.scalar);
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
