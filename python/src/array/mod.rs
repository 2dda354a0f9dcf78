//! Arrays on a device.

mod handle;
mod index;
mod methods;

pub(super) use handle::{ArrayBase, Function, wrap};
pub(super) use index::Basic;
