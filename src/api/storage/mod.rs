//! Fields on a device.

mod builder;
mod handle;
mod slice;

pub use builder::StorageBuilder;
pub use handle::Storage;
pub use slice::{PendingArray, StorageSlice};
