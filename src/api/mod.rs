//! The public types and their docs, as a thin face on [`runtime`](crate::runtime). Devices are
//! opened here.

pub mod args;
pub mod array;
pub mod compiler;
pub mod device;
pub mod frozen;
pub mod preview;
pub mod profiler;
pub mod program;
pub mod signature;
pub mod statistics;
pub mod stencil;
pub mod storage;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;
