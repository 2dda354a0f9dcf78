//! A plan as a GPU takes it, worked out without one: bindings, dispatches and bands, and the code
//! in WGSL and in strict SPIR-V.

mod assembly;
mod bind;
mod dispatch;
mod parameters;
pub(crate) mod routine;
pub(crate) mod spirv;
pub(crate) mod wgsl;

pub(crate) use assembly::{Shader, Staging, Window};
pub(crate) use bind::{FAULT_BINDING, FIRST_FIELD_BINDING, PARAMETERS_BINDING};
pub(crate) use dispatch::{Band, Dispatch};
pub(crate) use parameters::{Header, Parameters};
