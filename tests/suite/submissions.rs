//! Counts what reaches a device's queue.

use gridwind::{Device, wgpu_31};

/// The submissions that carry `work`, the last of them flushed.
pub fn submissions(device: &Device, work: impl FnOnce()) -> u64 {
    // wgpu numbers submissions, but shows that only in debug output.
    let next_number = || {
        device.flush().unwrap();
        let index = format!("{:?}", wgpu_31::handles(device).unwrap().1.submit([]).unwrap());
        index.matches(char::is_numeric).collect::<String>().parse::<u64>().unwrap()
    };
    let before = next_number();
    work();
    next_number() - before - 1
}
