//! The public API, which joins the compiler to the backends.

pub mod args;
mod cache;
pub mod cache_dir;
pub mod call;
pub mod compiler;
pub mod device;
pub mod error;
pub mod profiler;
pub mod program;
pub mod routines;
pub mod schedule;
pub mod stencil;
pub mod storage;
#[cfg(feature = "wgpu-31")]
pub mod wgpu_31;
