//! Arrays on a device.

mod operand;
mod operations;
mod view;

pub use operand::Operand;
pub use view::DeviceArray;
