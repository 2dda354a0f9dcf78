//! Between values and their registers.

use cranelift_codegen::ir::{
    Endianness, Immediate, InstBuilder, MemFlagsData, Signature, Type, Value, types,
};
use cranelift_codegen::isa::TargetIsa;
use naga::Scalar;
use rustc_hash::FxHashMap;

use super::function::Function;
use super::value::{Form, Lanes, Registers, VECTOR_BYTES, vector_type};

pub(crate) struct Builder {
    pub function: Function,
    /// The lanes of a value: a multiple of 4, so that they fill whole registers.
    pub count: usize,
    pub(super) has_blend: bool,
    shuffles: FxHashMap<[u8; 4], Immediate>,
}

impl Builder {
    /// With the parameters of its function.
    pub fn new(isa: &dyn TargetIsa, signature: Signature, count: usize) -> (Self, Vec<Value>) {
        let (function, parameters) = Function::new(signature);
        let has_blend = isa.has_blendv_lowering(types::I32X4);
        (Self { function, count, has_blend, shuffles: FxHashMap::default() }, parameters)
    }

    /// How many registers a varying value takes.
    pub fn register_count(&self, scalar: Scalar) -> usize {
        self.count * usize::from(scalar.width) / VECTOR_BYTES
    }

    fn vector(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let constant = self.function.graph().constants.insert(bytes.into());
        self.function.pure().vconst(ty, constant)
    }

    /// The `index`-th of the registers of `x`.
    pub fn register(&mut self, x: &Lanes, index: usize) -> Value {
        match &x.form {
            Form::Constant(bits) => {
                let lane = &bits.to_le_bytes()[..x.scalar.width.into()];
                self.vector(vector_type(x.scalar), &lane.repeat(VECTOR_BYTES / lane.len()))
            }
            Form::Uniform(value) => *value,
            Form::Varying(registers) => registers[index],
        }
    }

    pub fn registers(&mut self, x: &Lanes) -> Registers {
        (0..self.register_count(x.scalar)).map(|index| self.register(x, index)).collect()
    }

    /// `value` in every lane.
    pub fn splat(&mut self, scalar: Scalar, value: Value) -> Lanes {
        let register = self.function.pure().splat(vector_type(scalar), value);
        Lanes { scalar, form: Form::Uniform(register) }
    }

    /// The number of each lane.
    pub fn numbers(&mut self) -> Lanes {
        let bytes: Vec<u8> = (0..self.count as i32).flat_map(i32::to_le_bytes).collect();
        let registers = bytes.chunks(VECTOR_BYTES).map(|part| self.vector(types::I32X4, part));
        Lanes::varying(Scalar::I32, registers)
    }

    pub fn lane(&mut self, x: &Lanes, lane: usize) -> Value {
        let each = VECTOR_BYTES / usize::from(x.scalar.width);
        let register = self.register(x, lane / each);
        self.function.pure().extractlane(register, (lane % each) as u8)
    }

    /// A 64-bit scalar for each lane of `x`, taken as an `i32`, or one for all.
    pub fn unpack(&mut self, x: &Lanes) -> Vec<Value> {
        let mut scalars = Vec::new();
        for register in self.registers(x) {
            // To take a lane out of a vector costs more than to split a scalar.
            let pairs = self.retyped(register, types::I64X2);
            for pair in [0, 1].map(|at| self.function.pure().extractlane(pairs, at)) {
                let low = self.function.pure().ireduce(types::I32, pair);
                scalars.push(self.function.pure().sextend(types::I64, low));
                scalars.push(self.function.pure().sshr_imm_u(pair, 32));
            }
        }
        scalars.truncate(if x.is_varying() { self.count } else { 1 });
        scalars
    }

    /// Puts together a scalar for each lane, or one for all.
    pub fn assemble(&mut self, scalar: Scalar, values: &[Value]) -> Lanes {
        if let [value] = *values {
            return self.splat(scalar, value);
        }
        let fill = |values: &[Value]| {
            let first = self.function.pure().splat(vector_type(scalar), values[0]);
            let insert = |register, (lane, &value): (u8, _)| {
                self.function.pure().insertlane(register, value, lane)
            };
            (1..).zip(&values[1..]).fold(first, insert)
        };
        Lanes::varying(scalar, values.chunks(VECTOR_BYTES / usize::from(scalar.width)).map(fill))
    }

    /// Takes each lane from a register of its own, in which it is in its place already.
    pub fn pick(&mut self, scalar: Scalar, registers: &[Value]) -> Lanes {
        let each = VECTOR_BYTES / usize::from(scalar.width);
        self.by_register(scalar, true, |this, index| match registers[index * each..][..each] {
            [a, b, c, d] => {
                let halves = [[a, b], [c, d]].map(|pair| this.shuffle(pair, [0, 5, 2, 7]));
                this.shuffle(halves, [0, 1, 6, 7])
            }
            ref pair => this.shuffle([pair[0], pair[1]], [0, 1, 6, 7]),
        })
    }

    /// Does in scalars what the processor cannot do in vectors.
    pub(super) fn lane_by_lane<const N: usize>(
        &mut self,
        scalar: Scalar,
        operands: [&Lanes; N],
        make: impl Fn(&mut Function, [Value; N]) -> Value,
    ) -> Lanes {
        let lanes = if operands.iter().any(|x| x.is_varying()) { self.count } else { 1 };
        let one = |lane| {
            let values = operands.map(|x| self.lane(x, lane));
            make(&mut self.function, values)
        };
        let values: Vec<_> = (0..lanes).map(one).collect();
        self.assemble(scalar, &values)
    }

    /// Register by register. The result's lanes are as wide as the operands'.
    pub(super) fn map<const N: usize>(
        &mut self,
        scalar: Scalar,
        operands: [&Lanes; N],
        make: impl Fn(&mut Self, [Value; N]) -> Value,
    ) -> Lanes {
        self.by_register(scalar, operands.iter().any(|x| x.is_varying()), |this, index| {
            let registers = operands.map(|x| this.register(x, index));
            make(this, registers)
        })
    }

    /// Takes what `make` gives for each register, or for one if the lanes do not `vary`.
    pub(super) fn by_register(
        &mut self,
        scalar: Scalar,
        vary: bool,
        mut make: impl FnMut(&mut Self, usize) -> Value,
    ) -> Lanes {
        let mut registers = Registers::new();
        for index in 0..if vary { self.register_count(scalar) } else { 1 } {
            let register = make(self, index);
            registers.push(self.retyped(register, vector_type(scalar)));
        }
        let form = if vary { Form::Varying(registers) } else { Form::Uniform(registers[0]) };
        Lanes { scalar, form }
    }

    /// The same bits.
    pub(super) fn retyped(&mut self, register: Value, ty: Type) -> Value {
        if self.function.type_of(register) == ty {
            return register;
        }
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        self.function.pure().bitcast(ty, flags, register)
    }

    /// Four of the eight 32-bit words of two registers.
    pub(super) fn shuffle(&mut self, registers: [Value; 2], words: [u8; 4]) -> Value {
        let [a, b] = registers.map(|register| self.retyped(register, types::I8X16));
        let pattern = *self.shuffles.entry(words).or_insert_with(|| {
            let bytes = words.into_iter().flat_map(|word| 4 * word..4 * word + 4);
            self.function.graph().immediates.push(bytes.collect())
        });
        self.function.pure().shuffle(a, b, pattern)
    }
}
