//! Runs GTScript stencils on any GPU.

#![deny(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]

mod analysis;
mod api;
mod front;
mod gpu;
mod ir;
mod plan;
#[cfg(feature = "python")]
#[path = "../python/src/mod.rs"]
mod python;
mod reference;
mod schedule;
mod wgsl;

pub use api::args::{Arg, Args, Arguments, ToArg};
pub use api::call::{FrozenStencil, Tuning};
pub use api::compiler::{Compiler, Expression, Precision};
pub use api::device::{Adapter, Device, MemoryUse, Profile};
pub use api::error::{Error, ErrorKind, Result};
pub use api::profiler::{KernelTime, Profiler, Timings};
pub use api::program::{Program, ProgramBuilder};
pub use api::routines::{Boundary, Halo, PendingStatistics, Statistics};
pub use api::schedule::{Schedule, Target};
pub use api::stencil::{FieldInfo, ScalarInfo, Stencil};
pub use api::storage::{
    Axis, Dim, Dimension, Element, PendingArray, Storage, StorageBuilder, StorageSlice,
};
#[cfg(feature = "wgpu-31")]
pub use api::wgpu_31;
pub use gpu::Activity;
pub use ir::{DType, Scalar};
pub use ndarray;
