//! Counts the memory of a device on the host, and keeps that of arrays for the next ones. The system
//! would take longer to clear new pages than an operation takes to fill them.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::block::Block;
use crate::backend::{Life, lock};
use crate::ir::Result;

/// The allocator is good enough below this.
const LEAST_KEPT_BYTES: u64 = 16 << 10;
const MOST_KEPT_BLOCKS: usize = 64;

#[derive(Default)]
pub(crate) struct Pool {
    used: AtomicU64,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// Oldest first.
    blocks: VecDeque<Block>,
    /// The most that was in use when a large block was asked for.
    peak: u64,
}

impl Idle {
    fn bytes(&self) -> u64 {
        self.blocks.iter().map(Block::bytes).sum()
    }

    /// One that is at most an eighth too large, the likeliest to be in the cache.
    fn reuse(&mut self, bytes: u64) -> Option<Block> {
        let suits = |block: &Block| (bytes..=bytes + bytes / 8).contains(&block.bytes());
        self.blocks.remove(self.blocks.iter().rposition(suits)?)
    }

    /// So that the pool never holds more than half again as much as was ever in use.
    fn make_room(&mut self, used: u64) {
        self.peak = self.peak.max(used);
        while self.bytes() > (self.peak - used).saturating_add(self.peak / 2) {
            self.blocks.pop_front();
        }
    }
}

impl Pool {
    pub fn take(&self, bytes: u64, life: Life) -> Result<Block> {
        let mut reused = None;
        if bytes >= LEAST_KEPT_BYTES {
            let mut idle = lock(&self.idle);
            reused = (life == Life::Recurring).then(|| idle.reuse(bytes)).flatten();
            if reused.is_none() {
                idle.make_room(self.used().saturating_add(bytes));
            }
        }
        let block = reused.map_or_else(|| Block::zeros(bytes), Ok).or_else(|_| {
            self.trim();
            Block::zeros(bytes)
        })?;
        self.used.fetch_add(block.bytes(), Ordering::Relaxed);
        Ok(block)
    }

    pub fn give_back(&self, block: Block, life: Life) {
        self.used.fetch_sub(block.bytes(), Ordering::Relaxed);
        if life == Life::Recurring && block.bytes() >= LEAST_KEPT_BYTES {
            let blocks = &mut lock(&self.idle).blocks;
            blocks.drain(..blocks.len().saturating_sub(MOST_KEPT_BLOCKS - 1));
            blocks.push_back(block);
        }
    }

    pub fn used(&self) -> u64 {
        self.used.load(Ordering::Relaxed)
    }

    pub fn idle(&self) -> u64 {
        lock(&self.idle).bytes()
    }

    pub fn trim(&self) {
        *lock(&self.idle) = Idle::default();
    }
}
