//! What a program asks for.

use super::halo::Geometry;
use super::scalars::Scalars;
use super::storage::Operand;
use super::{Call, Halo, Storage};
use crate::ir::Result;

/// Its constructors check all that needs no device.
#[derive(Clone)]
pub(crate) enum Step<S = Storage> {
    Call(Call<S>),
    FillHalo(S, Box<Geometry>),
    /// From the first to the second.
    Copy([S; 2]),
    Swap([S; 2]),
}

impl<S: Operand> Step<S> {
    pub fn fill_halo(storage: &S, halo: &Halo) -> Result<Self> {
        Ok(Self::FillHalo(storage.clone(), Box::new(Geometry::new(storage, halo)?)))
    }

    pub fn copy(from: &S, to: &S) -> Result<Self> {
        from.check_alike(to, "copy between").map(|()| Self::Copy([from.clone(), to.clone()]))
    }

    pub fn swap(a: &S, b: &S) -> Result<Self> {
        a.check_alike(b, "swap").map(|()| Self::Swap([a.clone(), b.clone()]))
    }

    pub fn operands(&self) -> Vec<&S> {
        match self {
            Self::Call(call) => call.fields.iter().flatten().collect(),
            Self::FillHalo(storage, _) => vec![storage],
            Self::Copy(both) | Self::Swap(both) => both.iter().collect(),
        }
    }

    pub fn scalars(&self) -> Option<&Scalars> {
        if let Self::Call(call) = self { Some(&call.scalars) } else { None }
    }
}
