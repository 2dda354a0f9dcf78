//! The errors of a device.

use std::fmt::Display;

use crate::ir::{Error, ErrorKind};

pub(super) fn lost(cause: impl Display) -> Error {
    Error::new(ErrorKind::DeviceLost, format!("the device was lost: {cause}"))
}

pub(super) fn refused_submission() -> Error {
    lost("it takes no more work")
}

/// wgpu or the driver refused something that should have worked.
pub(crate) fn driver(cause: impl Display) -> Error {
    Error::new(ErrorKind::Driver, format!("the driver failed: {cause}"))
}

pub(super) fn dropped_work() -> Error {
    lost("the driver dropped some of its work, as it does when a watchdog or a fault ends it")
}

pub(super) fn too_large(bytes: u64, limit: u64) -> Error {
    let message = format!(
        "a field of {bytes} bytes exceeds the {limit} that it may have, even across several of the adapter's largest buffers"
    );
    Error::new(ErrorKind::TooLarge, message)
}

pub(super) fn inherited() -> Error {
    Error::with_remedy(
        ErrorKind::DeviceLost,
        "this process is a fork of the one that opened the GPU, and no driver survives a fork",
        "start workers with `spawn`, or fork before the first use of the GPU",
    )
}
