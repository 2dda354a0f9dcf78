//! From one type to another.

use cranelift_codegen::ir::{InstBuilder, Value, types};
use naga::{Scalar, ScalarKind};

use super::arithmetic::Comparison;
use super::builder::Builder;
use super::value::{Lanes, lane_type, vector_type};

impl Builder {
    /// The same bits, as another type of the same width.
    pub fn reinterpret(&mut self, x: &Lanes, scalar: Scalar) -> Lanes {
        match x.as_constant() {
            Some(bits) => Lanes::constant(scalar, bits),
            None => self.map(scalar, [x], |_, [x]| x),
        }
    }

    /// The low or, for a `half` of 1, the high 32 bits of 64.
    pub fn word(&mut self, x: &Lanes, half: u8, scalar: Scalar) -> Lanes {
        match x.as_constant() {
            Some(bits) => Lanes::constant(scalar, bits >> (32 * half)),
            None => self.narrow(x, scalar, |this, pair| {
                this.shuffle(pair, [0, 2, 4, 6].map(|word| word + half))
            }),
        }
    }

    /// 64 bits from their low and their high word.
    pub fn join(&mut self, words: [&Lanes; 2], scalar: Scalar) -> Lanes {
        if let [Some(low), Some(high)] = words.map(Lanes::as_constant) {
            return Lanes::constant(scalar, high << 32 | low);
        }
        self.by_register(scalar, words.iter().any(|word| word.is_varying()), |this, index| {
            let registers = words.map(|word| this.register(word, index / 2));
            this.shuffle(registers, if index % 2 == 0 { [0, 4, 1, 5] } else { [2, 6, 3, 7] })
        })
    }

    /// Makes one register of each two.
    fn narrow(
        &mut self,
        x: &Lanes,
        scalar: Scalar,
        make: impl Fn(&mut Self, [Value; 2]) -> Value,
    ) -> Lanes {
        self.by_register(scalar, x.is_varying(), |this, index| {
            let pair = [0, 1].map(|half| this.register(x, 2 * index + half));
            make(this, pair)
        })
    }

    /// Makes two registers of each one. `make` finds its two lanes in the low half.
    fn widen(
        &mut self,
        x: &Lanes,
        scalar: Scalar,
        make: impl Fn(&mut Self, Value) -> Value,
    ) -> Lanes {
        self.by_register(scalar, x.is_varying(), |this, index| {
            let mut register = this.register(x, index / 2);
            if index % 2 == 1 {
                let high = this.shuffle([register; 2], [2, 3, 2, 3]);
                register = this.retyped(high, vector_type(x.scalar));
            }
            make(this, register)
        })
    }

    /// The nearest value of another type, but integers wrap, and floats are truncated to them.
    /// NaN becomes 0.
    pub fn convert(&mut self, x: &Lanes, to: Scalar) -> Lanes {
        let (from, zero) = (x.scalar, Lanes::constant(x.scalar, 0));
        match (from.kind, to.kind) {
            _ if from == to => x.clone(),
            (ScalarKind::Bool, ScalarKind::Bool) => x.clone(),
            (_, ScalarKind::Bool) => self.compare(Comparison::NotEqual, x, &zero),
            (ScalarKind::Bool, _) => {
                let one = self.convert(&Lanes::index(1), to);
                self.select(x, &one, &Lanes::constant(to, 0))
            }
            (ScalarKind::Float, ScalarKind::Float) => self.between_floats(x, to),
            (ScalarKind::Float, _) => self.truncate(x, to),
            (_, ScalarKind::Float) => self.round(x, to),
            _ => self.between_integers(x, to),
        }
    }

    fn between_floats(&mut self, x: &Lanes, to: Scalar) -> Lanes {
        if to == Scalar::F64 {
            return self.widen(x, to, |this, x| this.function.pure().fvpromote_low(x));
        }
        self.narrow(x, to, |this, pair| {
            let halves = pair.map(|x| this.function.pure().fvdemote(x));
            this.shuffle(halves, [0, 1, 4, 5])
        })
    }

    fn between_integers(&mut self, x: &Lanes, to: Scalar) -> Lanes {
        match (x.as_integer(), x.scalar.width, to.width) {
            (Some(value), ..) => Lanes::constant(to, value as u64),
            (_, 8, 4) => self.word(x, 0, to),
            (_, 4, 8) if x.scalar == Scalar::U32 => self.join([x, &Lanes::index(0)], to),
            (_, 4, 8) => self.widen(x, to, |this, x| this.function.pure().swiden_low(x)),
            _ => self.reinterpret(x, to),
        }
    }

    fn truncate(&mut self, x: &Lanes, to: Scalar) -> Lanes {
        match (x.scalar, to) {
            (Scalar::F32, Scalar::I32) => self
                .map(to, [x], |this, [x]| this.function.pure().fcvt_to_sint_sat(types::I32X4, x)),
            // On x86-64, only this very sequence has a lowering.
            (Scalar::F64, Scalar::I32) => self.narrow(x, to, |this, pair| {
                let zero = this.register(&Lanes::constant(Scalar::I64, 0), 0);
                let halves = pair.map(|x| {
                    let wide = this.function.pure().fcvt_to_sint_sat(types::I64X2, x);
                    this.function.pure().snarrow(wide, zero)
                });
                this.shuffle(halves, [0, 1, 4, 5])
            }),
            _ => self.lane_by_lane(to, [x], |function, [x]| match to.kind {
                ScalarKind::Sint => function.pure().fcvt_to_sint_sat(lane_type(to), x),
                _ => function.pure().fcvt_to_uint_sat(lane_type(to), x),
            }),
        }
    }

    fn round(&mut self, x: &Lanes, to: Scalar) -> Lanes {
        match (x.as_integer(), x.scalar, to) {
            (Some(value), _, Scalar::F32) => Lanes::constant(to, (value as f32).to_bits().into()),
            (Some(value), ..) => Lanes::constant(to, (value as f64).to_bits()),
            (_, Scalar::I32, Scalar::F32) => {
                self.map(to, [x], |this, [x]| this.function.pure().fcvt_from_sint(types::F32X4, x))
            }
            (_, Scalar::I32, _) => self.widen(x, to, |this, x| {
                let wide = this.function.pure().swiden_low(x);
                this.function.pure().fcvt_from_sint(types::F64X2, wide)
            }),
            (_, from, _) => self.lane_by_lane(to, [x], |function, [x]| match from.kind {
                ScalarKind::Sint => function.pure().fcvt_from_sint(lane_type(to), x),
                _ => function.pure().fcvt_from_uint(lane_type(to), x),
            }),
        }
    }
}
