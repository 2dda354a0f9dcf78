//! Rewrites of a stencil that the user asks for: `ir` to `ir`.

mod keep;
mod single;

pub(crate) use keep::keep;
pub(crate) use single::to_single_precision;
