//! Rewrites of a stencil that the user asks for: `ir` to `ir`.

mod single;

pub(crate) use single::to_single_precision;
