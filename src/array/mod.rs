//! Operations on arrays, with NumPy's rules, as formulas for the runtime to launch.

mod elementwise;
mod function;
mod index;
mod maths;
mod promotion;
mod reduce;
mod term;

pub(crate) use elementwise::{assign, compute, compute_into};
pub use function::Elementwise;
pub(crate) use index::{put, take};
pub(crate) use promotion::Value;
pub use reduce::Reduce;
pub(crate) use reduce::{accumulate, reduce};
