//! Values with a lane for each of several points, and WGSL's operations on them, in Cranelift's
//! vectors of 128 bits.
//!
//! No operation traps, whatever a lane holds.

mod arithmetic;
mod builder;
mod convert;
mod function;
mod integers;
mod masks;
mod reload;
mod value;

pub(super) use arithmetic::{Binary, Comparison, Unary};
pub(super) use builder::Builder;
pub(super) use function::{Otherwise, Stability};
pub(super) use value::{Form, Lanes, VECTOR_BYTES, lane_type, vector_type};
