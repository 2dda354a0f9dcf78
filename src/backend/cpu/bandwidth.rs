//! How fast the threads can copy, which a profile compares kernels with.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::threads::Threads;
use crate::backend::host::Block;
use crate::backend::lock;
use crate::ir::Result;

/// Well above the size of most last caches.
const BYTES: u64 = 128 << 20;
const PARTS: usize = 256;
const COPIES: usize = 4;

/// The bytes per second, read plus written, of the fastest of a few copies.
pub(super) fn measure(threads: &Threads) -> Result<f64> {
    let (mut from, mut to) = (Block::zeros(BYTES)?, Block::zeros(BYTES)?);
    // Pages that were never written would all be one.
    from.fill(1);
    let words = from.len() / PARTS;
    let parts: Vec<_> = from.chunks(words).zip(to.chunks_mut(words).map(Mutex::new)).collect();
    let mut fastest = Duration::MAX;
    for _ in 0..COPIES {
        let start = Instant::now();
        threads.run(PARTS, threads.count, &|part| {
            let (from, to) = &parts[part];
            lock(to).copy_from_slice(from);
            Ok(())
        })?;
        fastest = fastest.min(start.elapsed());
    }
    Ok(2.0 * BYTES as f64 / fastest.as_secs_f64())
}
