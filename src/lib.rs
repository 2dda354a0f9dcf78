//! Runs GTScript stencils on any GPU, and on the processor.
//!
//! GTScript is the stencil language of [GT4Py](https://github.com/GridTools/gt4py). gridwind reads
//! your Python file without running it, compiles each stencil to a shader, and runs that through
//! wgpu on Vulkan, Metal, Direct3D 12 or OpenGL, with `float64` on all of them. Without a GPU it
//! makes machine code instead.
//!
//! ```
//! use gridwind::{Device, Stencil, args, ndarray::Array3};
//!
//! let laplacian = Stencil::from_source(
//!     "
//! def laplacian(q: Field[np.float64], out: Field[np.float64]):
//!     with computation(PARALLEL), interval(...):
//!         out = q[1, 0, 0] + q[-1, 0, 0] + q[0, 1, 0] + q[0, -1, 0] - 4 * q
//! ",
//!     None,
//! )?;
//!
//! // 16 × 16 × 4 points, with a halo of one along I and J.
//! let grid = Device::new()?.storage([18, 18, 4]).origin([1, 1, 0]);
//! let bowl = Array3::from_shape_fn((18, 18, 4), |(i, j, _)| (i * i + j * j) as f64);
//! let (q, out) = (grid.from_array(&bowl)?, grid.zeros::<f64>()?);
//! laplacian.call(args! { q, out })?;
//!
//! let out: Array3<f64> = out.to_array()?;
//! assert_eq!(out[[5, 9, 2]], 4.0);
//! # Ok::<(), gridwind::Error>(())
//! ```
//!
//! Start with the [guide], or with [its table for people who know GT4Py](guide#coming-from-gt4py).
//!
//! | To | Use |
//! |---|---|
//! | Open a GPU, the processor or the reference backend | [`Device`] |
//! | Make, read and write fields | [`StorageBuilder`], [`Storage`], [`StorageSlice`] |
//! | Slice, scale and reduce them on the device | [`DeviceArray`] |
//! | Compile stencils | [`Stencil`], and [`Compiler`] for options |
//! | Run them | [`Stencil::call`] with [`args!`], [`FrozenStencil`], [`Program`] |
//! | Apply boundary conditions, and reduce | [`Halo`], [`Statistics`] |
//! | Find the first NaN, and see temporaries | [`check_finite`], [`Compiler::keep`] |
//! | See where the time goes | [`Profiler`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli`, on by default | The `gridwind` command. The library does not need it |
//! | `wgpu-31` | The module `wgpu_31`, which shares a device and storages with a renderer |

#![deny(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations)]
// Inner modules do not know which of the outer ones are built.
#![cfg_attr(not(all(feature = "mpi", feature = "python", feature = "wgpu-31")), allow(dead_code))]

mod analysis;
mod api;
mod array;
mod backend;
mod front;
mod ir;
mod maths;
#[cfg(feature = "mpi")]
pub mod mpi;
mod plan;
#[cfg(feature = "python")]
#[path = "../python/src/mod.rs"]
mod python;
mod runtime;
mod schedule;
mod shader;
mod transform;

pub use api::args::{Args, Arguments, ToArg};
pub use api::array::{DeviceArray, Operand};
pub use api::compiler::{Compiler, Expression, Precision};
pub use api::device::{Device, Profile};
pub use api::frozen::FrozenStencil;
pub use api::preview::Target;
pub use api::profiler::{KernelTime, Profiler, Timings};
pub use api::program::{Program, ProgramBuilder};
pub use api::signature::{FieldInfo, ScalarInfo};
pub use api::statistics::{PendingStatistics, Statistics};
pub use api::stencil::Stencil;
pub use api::storage::{PendingArray, Storage, StorageBuilder, StorageSlice};
#[cfg(feature = "wgpu-31")]
pub use api::wgpu_31;
pub use array::{Elementwise, Reduce};
pub use backend::{Activity, Adapter, MemoryUse, Schedule, Transfers};
pub use ir::{DType, Error, ErrorKind, Result, Scalar};
pub use ndarray;
pub use runtime::{
    Arg, Axis, Boundary, Dim, Dimension, Element, FiniteCheck, Halo, Tuning, check_finite,
};

#[cfg(any(doc, doctest))]
pub mod guide {
    #![doc = include_str!("../docs/guide.md")]

    /// See [Coming from GT4Py](crate::guide#coming-from-gt4py).
    pub mod from_gt4py {}

    /// See [`Profiler`](crate::Profiler), and `docs/performance.md` for how to read a profile.
    pub mod profiling {}
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
