//! Fields on a device.

mod builder;
mod handle;
mod slice;

pub use builder::StorageBuilder;
pub use handle::Storage;
pub(crate) use slice::check_array;
pub use slice::{PendingArray, StorageSlice};
pub(in crate::api) use slice::{check_shaped, misfit};
