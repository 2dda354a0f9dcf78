//! A value with a lane for each of several points.

use cranelift_codegen::ir::{Type, Value, types};
use naga::{Scalar, ScalarKind};
use smallvec::SmallVec;

pub(crate) const VECTOR_BYTES: usize = 16;

pub(crate) type Registers = SmallVec<[Value; 4]>;

/// A bool is a mask: all ones or all zeros, in lanes as wide as those that were compared.
#[derive(Clone, PartialEq)]
pub(crate) struct Lanes {
    pub scalar: Scalar,
    pub form: Form,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Form {
    /// The bits of every lane.
    Constant(u64),
    /// One register, whose lanes are equal, stands for all.
    Uniform(Value),
    Varying(Registers),
}

/// A bool in lanes of so many bytes.
pub(super) const fn mask(width: u8) -> Scalar {
    Scalar { kind: ScalarKind::Bool, width }
}

/// The bits that a lane of `scalar` has.
pub(super) fn ones(scalar: Scalar) -> u64 {
    u64::MAX >> (64 - 8 * scalar.width)
}

pub(crate) fn lane_type(scalar: Scalar) -> Type {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Float, 4) => types::F32,
        (ScalarKind::Float, _) => types::F64,
        (_, 4) => types::I32,
        _ => types::I64,
    }
}

pub(crate) fn vector_type(scalar: Scalar) -> Type {
    let lanes = VECTOR_BYTES as u32 / u32::from(scalar.width);
    lane_type(scalar).by(lanes).expect("two or four lanes make a vector")
}

impl Lanes {
    pub fn constant(scalar: Scalar, bits: u64) -> Self {
        Self { scalar, form: Form::Constant(bits & ones(scalar)) }
    }

    pub fn truth(holds: bool) -> Self {
        Self::constant(mask(4), if holds { u64::MAX } else { 0 })
    }

    pub fn index(value: i32) -> Self {
        Self::constant(Scalar::I32, value as u64)
    }

    pub fn varying(scalar: Scalar, registers: impl IntoIterator<Item = Value>) -> Self {
        Self { scalar, form: Form::Varying(registers.into_iter().collect()) }
    }

    pub fn as_constant(&self) -> Option<u64> {
        match self.form {
            Form::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn as_truth(&self) -> Option<bool> {
        self.as_constant().map(|bits| bits != 0)
    }

    pub fn is_varying(&self) -> bool {
        matches!(self.form, Form::Varying(_))
    }

    /// The registers that it occupies.
    pub fn values(&self) -> &[Value] {
        match &self.form {
            Form::Constant(_) => &[],
            Form::Uniform(value) => std::slice::from_ref(value),
            Form::Varying(registers) => registers,
        }
    }
}
