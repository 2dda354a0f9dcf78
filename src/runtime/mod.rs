//! From arguments to work on a device, whichever backend that has.
//!
//! Whatever a program asks for is a [`Step`]: a [`Call`], a halo fill, a copy or a swap. A step is
//! lowered to [`Work`], which is one operation of the backend on some storages.
//! [`prepare`](task::prepare) compiles a list of these and binds each as a [`Task`], which can be
//! replayed. A frozen call holds one task and a [`Program`] many.
//!
//! Three things are remembered, each for longer than the one before: what is bound to a set of
//! storages ([`Bindings`]), the domain and origins of a kind of call ([`Site`]), and the code for a
//! shape of call ([`Compiled`]).
//!
//! An [`Array`] is a view of any memory. A [`Launch`] runs a formula on arrays, and in a call an
//! array is a storage over the same memory.

mod allocation;
mod arguments;
mod array;
mod batch;
mod binding;
mod bindings;
mod bounds;
mod cache;
mod cache_dir;
mod cached;
mod call;
mod compiled;
mod detour;
mod device;
mod dimension;
mod element;
mod finite;
mod form;
mod frozen;
mod halo;
mod host;
mod launch;
mod matching;
mod nest;
mod overlap;
mod program;
mod reduction;
mod scalars;
mod selection;
mod site;
mod step;
mod storage;
mod strided;
mod task;
mod tuner;
mod turns;
mod variant;
mod winners;
mod work;

pub use arguments::{Arg, Settings};
pub(crate) use arguments::{Given, Origin};
pub(crate) use array::Array;
pub(crate) use bounds::checked_domain;
pub(crate) use cache_dir::cache_dir;
pub(crate) use cached::Calls;
pub(crate) use call::Call;
pub(crate) use compiled::Compiled;
pub(crate) use device::Device;
pub use dimension::{Axis, Dim, Dimension};
pub use element::Element;
pub use finite::{FiniteCheck, check_finite};
pub(crate) use form::Blueprint;
pub(crate) use frozen::Frozen;
pub use halo::{Boundary, Halo};
pub(crate) use host::Download;
pub(crate) use launch::{Input, Launch, Shifts};
pub(crate) use program::Program;
pub(crate) use reduction::PendingReduction;
pub(crate) use selection::Selection;
pub(crate) use step::Step;
pub(crate) use storage::{Operand, Storage};
pub(crate) use strided::{Numbers, Strided};
pub use tuner::Tuning;
pub(crate) use tuner::tune;
#[cfg_attr(not(feature = "mpi"), expect(unused_imports))]
pub(crate) use {
    bindings::Bindings,
    bounds::Placed,
    form::Form,
    halo::Geometry,
    host::new_array,
    scalars::{OpenScalars, Scalars},
    site::Site,
    task::Task,
    work::Work,
};
