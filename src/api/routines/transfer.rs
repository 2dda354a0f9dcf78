//! Copies and exchanges between storages that are alike.
//!
//! These are kernels, because wgpu copies nothing within one buffer, and storages share slabs.

use super::super::storage::Memory;
use super::on_gpu;
use crate::gpu::{Job, lock};
use crate::plan::Routine;
use crate::wgsl::routines;
use crate::{Error, ErrorKind, Result, Storage};

const VECTOR_BYTES: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::api) enum TransferKind {
    /// From the first storage to the second.
    Copy,
    Exchange,
}

/// A copy or an exchange that is ready to be replayed.
pub(in crate::api) struct Transfer {
    kind: TransferKind,
    storages: [Storage; 2],
    jobs: Vec<Job>,
}

impl Transfer {
    /// `action` is what the user asked for, as a verb.
    pub fn check(action: &str, [first, second]: [&Storage; 2]) -> Result<()> {
        let (kind, cause) = if first.device() != second.device() {
            (ErrorKind::WrongDevice, "they are on different devices")
        } else if first.spec() != second.spec() {
            (ErrorKind::Storage, "they are not alike")
        } else {
            return Ok(());
        };
        Err(Error::with_remedy(
            kind,
            format!("cannot {action} {first:?} and {second:?}: {cause}"),
            "`zeros_like` and its kin make storages that are alike, aligned index included",
        ))
    }

    /// The storages have passed [`Transfer::check`].
    pub fn new(kind: TransferKind, [first, second]: [&Storage; 2]) -> Result<Self> {
        let mut jobs = Vec::new();
        if let (Some((gpu, from)), Some((_, to))) = (on_gpu(first), on_gpu(second))
            && first.address() != second.address()
        {
            let routine = match kind {
                TransferKind::Copy => routines::COPY,
                TransferKind::Exchange => routines::EXCHANGE,
            };
            let total = (first.spec().layout.len() * first.dtype().widened().size()) as u64;
            for start in (0..total).step_by(gpu.longest_span() as usize) {
                let end = total.min(start + gpu.longest_span());
                let vectors = (end - start).div_ceil(VECTOR_BYTES) as u32;
                let spans = [from.span(start..end), to.span(start..end)];
                let workgroups = (vectors as usize).div_ceil(Routine::LANES);
                let traffic = (end - start) * if kind == TransferKind::Copy { 2 } else { 4 };
                jobs.push(gpu.job(routine, vec![vectors, 0, 0, 0], spans, workgroups, traffic)?);
            }
        }
        Ok(Self { kind, storages: [first.clone(), second.clone()], jobs })
    }

    pub fn run(&self) -> Result<()> {
        let [first, second] = &self.storages;
        match on_gpu(first) {
            Some((gpu, _)) => gpu.record_jobs(&self.jobs)?,
            None => self.run_on_host(),
        }
        second.mark_written();
        if self.kind == TransferKind::Exchange {
            first.mark_written();
        }
        Ok(())
    }

    fn run_on_host(&self) {
        let [first, second] = &self.storages;
        let (Memory::Host(from), Memory::Host(to)) = (first.memory(), second.memory()) else {
            unreachable!("both storages are on the reference device")
        };
        // Threads that lock in one order cannot deadlock.
        let (mut from, mut to) = match first.address().cmp(&second.address()) {
            std::cmp::Ordering::Equal => return,
            std::cmp::Ordering::Less => (lock(from), lock(to)),
            std::cmp::Ordering::Greater => {
                let to = lock(to);
                (lock(from), to)
            }
        };
        match (self.kind, first.dtype().widened().size()) {
            (TransferKind::Exchange, _) => std::mem::swap(&mut *from, &mut *to),
            (TransferKind::Copy, 8) => to.elements_mut::<u64>().copy_from_slice(from.elements()),
            (TransferKind::Copy, _) => to.elements_mut::<u32>().copy_from_slice(from.elements()),
        }
    }
}

impl Storage {
    /// Copies all elements of `source`, halos included, without leaving the device.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] or [`ErrorKind::WrongDevice`] unless `source` is
    /// [like](Storage::like) this storage and has its type; and if the device is lost.
    pub fn copy_from(&self, source: &Storage) -> Result<()> {
        Transfer::check("copy between", [source, self])?;
        Transfer::new(TransferKind::Copy, [source, self])?.run()
    }
}
