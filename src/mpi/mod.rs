//! One domain on many devices, with a rank of MPI for each. It needs the feature `mpi`.
//!
//! Stencils run unchanged, and give the result that they give on one rank. Regions refer to the
//! global domain. Halos are exchanged by themselves, when and as far as kernels read them.
//!
//! ```no_run
//! use gridwind::mpi::{self, Decomposition};
//! use gridwind::ndarray::{Array3, Ix3};
//! use gridwind::{Axis, Stencil, args};
//!
//! fn main() -> std::process::ExitCode {
//!     mpi::run(|world| -> gridwind::Result<()> {
//!         let heat = Stencil::from_file("heat.py", None)?;
//!         let torus =
//!             Decomposition::new(world, &world.device()?, [512, 512, 1], &[Axis::I, Axis::J])?;
//!         let grid = torus.storage([514, 514, 1]).origin([1, 1, 0]);
//!         let (t, t_new) = (grid.zeros::<f64>()?, grid.zeros::<f64>()?);
//!         let start = (world.rank() == 0).then(|| Array3::from_elem((514, 514, 1), 280.0));
//!         t.scatter(start.as_ref().map(|start| start.view()))?;
//!
//!         let step = torus.program().call(&heat, args! { t, t_new }).swap(&t, &t_new);
//!         step.build()?.run(1000, args! { dt = 0.1 })?;
//!
//!         let hottest = t.statistics()?.max;
//!         if let Some(result) = t.gather::<f64, Ix3>()? {
//!             println!("{} in the middle, at most {hottest}", result[[257, 257, 0]]);
//!         }
//!         Ok(())
//!     })
//! }
//! ```
//!
//! What is marked as collective, all ranks must do, in the same order and with the same arguments.
//! That includes those that are idle. Building a program checks all that but the values of scalars.

mod call;
mod decomposition;
mod exchange;
mod halo;
mod host;
mod ledger;
mod network;
mod outline;
mod program;
mod segments;
mod share;
mod storage;
mod tiling;
mod world;

pub use decomposition::{Decomposition, Traffic};
pub use program::{GlobalProgram, GlobalProgramBuilder};
pub use storage::{GlobalStorage, GlobalStorageBuilder};
pub use world::{World, run};
