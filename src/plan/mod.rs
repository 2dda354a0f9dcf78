//! What a call does, as plain data that any backend can carry out: kernels, and where each value
//! lives.

mod buffer;
mod call;
mod code;
mod kernel;
mod layout;
mod options;
mod print;
mod strategy;
mod target;
mod validate;
mod view;

pub(crate) use buffer::{Buffer, BufferId, Buffers, Home, Width};
pub(crate) use call::{ArgumentShape, CallShape, Fault, Plan, Round, spans_of};
pub(crate) use code::{
    Carried, Code, CommentId, FaultId, Instruction, Loop, LoopKind, Place, Statement, Test, Value,
    ValueId,
};
pub(crate) use kernel::{Kernel, Patch, Use};
pub(crate) use layout::Layout;
pub(crate) use options::{Floats, Options, Pass};
pub(crate) use strategy::{Strategy, Vectors};
pub(crate) use target::{ALIGNMENT, Machine, Target};
pub(crate) use view::View;
