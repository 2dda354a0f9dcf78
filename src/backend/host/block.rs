//! Memory from the system.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::allocation::try_zeroed_vec;
use bytemuck::{cast_slice, cast_slice_mut};
use memmap2::MmapMut;

use super::loan::Loan;
use crate::ir::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Words, so that every element type is aligned.
pub(crate) enum Block {
    Small(Vec<u64>),
    /// These bytes of pages of its own.
    Large(MmapMut, Range<usize>),
    /// It has a [`span`](Self::span), but no words.
    Lent(Loan),
}

/// The addresses of a block, for as long as that is borrowed.
#[derive(Clone, Default)]
pub(crate) struct Span<'m>(Range<usize>, PhantomData<&'m mut Block>);

impl Span<'_> {
    pub fn len(&self) -> u64 {
        self.0.len() as u64
    }

    /// From the byte `start` on.
    pub fn tail(&self, start: u64) -> Self {
        Self(self.0.start + start.min(self.len()) as usize..self.0.end, PhantomData)
    }

    /// The address of the byte `offset`, if so many `bytes` follow it.
    pub fn address(&self, offset: u64, bytes: u64) -> Option<u64> {
        (offset.checked_add(bytes)? <= self.len()).then(|| self.0.start as u64 + offset)
    }
}

impl Default for Block {
    fn default() -> Self {
        Self::Small(Vec::new())
    }
}

impl Block {
    /// Unlike `vec!`, this survives a lack of memory.
    pub fn zeros(bytes: u64) -> Result<Self> {
        let whole = bytes.checked_next_multiple_of(8).and_then(|all| isize::try_from(all).ok());
        let block = whole.and_then(|whole| match whole as usize {
            small @ ..HUGE_PAGE => try_zeroed_vec(small / 8).ok().map(Self::Small),
            large => Self::mapped(large),
        });
        block.ok_or_else(|| Error::out_of_memory(bytes))
    }

    fn mapped(bytes: usize) -> Option<Self> {
        // Fields that start alike in their pages would compete for the same sets of each cache.
        const STAGGER: usize = 4096 + 5 * 128;
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let start = MADE.fetch_add(1, Ordering::Relaxed) % 16 * STAGGER;
        let pages = MmapMut::map_anon(start + bytes).ok()?;
        // Only a hint, without which it takes longer to find the pages.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Some(Self::Large(pages, start..start + bytes))
    }

    pub fn bytes(&self) -> u64 {
        size_of_val(&**self) as u64
    }

    pub fn span(&mut self) -> Span<'_> {
        let addresses = match self {
            Self::Lent(loan) => loan.addresses(),
            own => {
                let Range { start, end } = own.as_mut_ptr_range();
                start.expose_provenance()..end.addr()
            }
        };
        Span(addresses, PhantomData)
    }

    /// Makes it at least so large, with arbitrary contents.
    pub fn reserve(&mut self, bytes: u64) -> Result<()> {
        if self.bytes() < bytes {
            *self = Self::default();
            *self = Self::zeros(bytes)?;
        }
        Ok(())
    }
}

impl Deref for Block {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        match self {
            Self::Small(words) => words,
            Self::Large(pages, bytes) => cast_slice(&pages[bytes.clone()]),
            Self::Lent(_) => &[],
        }
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [u64] {
        match self {
            Self::Small(words) => words,
            Self::Large(pages, bytes) => cast_slice_mut(&mut pages[bytes.clone()]),
            Self::Lent(_) => &mut [],
        }
    }
}
