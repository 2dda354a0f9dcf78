//! Arithmetic on integers, and on the bits of anything.
//!
//! Constants are folded, because the maths library is written for both sizes of float and counts on
//! what does not apply to vanish.

use cranelift_codegen::ir::{InstBuilder, types};
use naga::ScalarKind;

use super::arithmetic::Binary;
use super::builder::Builder;
use super::function::Function;
use super::value::{Lanes, ones};

impl Lanes {
    pub fn as_integer(&self) -> Option<i128> {
        let (bits, unused) = (self.as_constant()?, 64 - 8 * u32::from(self.scalar.width));
        Some(match self.scalar.kind {
            ScalarKind::Sint => ((bits << unused) as i64 >> unused).into(),
            _ => bits.into(),
        })
    }
}

fn folded(op: Binary, a: &Lanes, b: &Lanes) -> Option<Lanes> {
    let (x, y) = (a.as_integer()?, b.as_integer()?);
    let count = y as u32 % (8 * u32::from(a.scalar.width));
    let result = match op {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div => x / y.max(1),
        Binary::Rem => x % y.max(1),
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::ShiftLeft => x << count,
        Binary::ShiftRight => x >> count,
    };
    Some(Lanes::constant(a.scalar, result as u64))
}

/// The result, if a constant operand makes it one of the two.
fn decided<'a>(op: Binary, a: &'a Lanes, b: &'a Lanes) -> Option<&'a Lanes> {
    let (neutral, absorbing) = match op {
        Binary::Sub | Binary::ShiftLeft | Binary::ShiftRight => {
            let shifts_nothing = op != Binary::Sub && a.as_constant() == Some(0);
            return (b.as_constant() == Some(0) || shifts_nothing).then_some(a);
        }
        Binary::Add | Binary::Xor => (0, None),
        Binary::Mul => (1, Some(0)),
        Binary::And => (ones(a.scalar), Some(0)),
        Binary::Or => (0, Some(ones(a.scalar))),
        _ => return None,
    };
    [(a, b), (b, a)].into_iter().find_map(|(constant, other)| match constant.as_constant()? {
        bits if bits == neutral => Some(other),
        bits => (Some(bits) == absorbing).then_some(constant),
    })
}

impl Builder {
    pub(super) fn on_integers(&mut self, op: Binary, a: &Lanes, b: &Lanes) -> Lanes {
        if let Some(result) = folded(op, a, b).or_else(|| decided(op, a, b).cloned()) {
            return result;
        }
        let is_signed = a.scalar.kind == ScalarKind::Sint;
        match op {
            Binary::ShiftLeft | Binary::ShiftRight => self.shift(op, a, b),
            Binary::Div | Binary::Rem => {
                let divisor = self.on_integers(Binary::Max, b, &Lanes::constant(b.scalar, 1));
                self.lane_by_lane(a.scalar, [a, &divisor], |function, [a, b]| {
                    match (op, is_signed, function.pure()) {
                        (Binary::Div, true, build) => build.sdiv(a, b),
                        (Binary::Div, false, build) => build.udiv(a, b),
                        (_, true, build) => build.srem(a, b),
                        (_, false, build) => build.urem(a, b),
                    }
                })
            }
            _ => self.map(a.scalar, [a, b], |this, [a, b]| {
                match (op, is_signed, this.function.pure()) {
                    (Binary::Add, _, build) => build.iadd(a, b),
                    (Binary::Sub, _, build) => build.isub(a, b),
                    (Binary::Mul, _, build) => build.imul(a, b),
                    (Binary::Min, true, build) => build.smin(a, b),
                    (Binary::Min, false, build) => build.umin(a, b),
                    (Binary::Max, true, build) => build.smax(a, b),
                    (Binary::Max, false, build) => build.umax(a, b),
                    (Binary::And, _, build) => build.band(a, b),
                    (Binary::Or, _, build) => build.bor(a, b),
                    (.., build) => build.bxor(a, b),
                }
            }),
        }
    }

    fn shift(&mut self, op: Binary, x: &Lanes, count: &Lanes) -> Lanes {
        let is_signed = x.scalar.kind == ScalarKind::Sint;
        let shift = |function: &mut Function, [x, count]: [_; 2]| match op {
            Binary::ShiftLeft => function.pure().ishl(x, count),
            _ if is_signed => function.pure().sshr(x, count),
            _ => function.pure().ushr(x, count),
        };
        let Some(count) = count.as_constant() else {
            return self.lane_by_lane(x.scalar, [x, count], shift);
        };
        let count = self.function.pure().iconst(types::I32, count as i64);
        self.map(x.scalar, [x], |this, [x]| shift(&mut this.function, [x, count]))
    }
}
