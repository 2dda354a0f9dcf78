//! Fields on a device.

mod builder;
mod handle;
mod slice;

pub use builder::StorageBuilder;
pub use handle::Storage;
#[cfg(feature = "mpi")]
pub(crate) use slice::check_array;
pub use slice::{PendingArray, StorageSlice};
