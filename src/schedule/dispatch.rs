//! Turns kernels into dispatches: joins small ones, and cuts into bands those whose fields do not
//! fit a binding.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use super::{Pass, Request, TooLarge};
use crate::plan::*;

/// The most that every device allows in a workgroup.
const WORKGROUP_SIZE: u32 = 256;
/// Kernels share one workgroup if it gets through each in this many passes.
const MOST_JOINED_PASSES: u32 = 8;
const MOST_JOINED_VALUES: usize = 1600;
const MOST_STAGED_BYTES: u64 = 64 << 20;

pub(super) struct Dispatcher<'a> {
    pub request: &'a Request<'a>,
    pub buffers: &'a [Buffer],
    pub kernels: &'a [Kernel],
    /// The most that a band has staged so far.
    pub staged_bytes: u64,
}

impl Dispatcher<'_> {
    fn uses(&self, kernels: Range<usize>) -> impl Iterator<Item = &Use> {
        self.kernels[kernels]
            .iter()
            .flat_map(|kernel| &kernel.uses)
            .filter(|used| self.buffers[used.buffer].home != Home::Private)
    }

    fn needs_window(&self, used: &Use) -> bool {
        self.buffers[used.buffer].needs_window(&self.request.target)
    }

    fn dispatch(&self, kernels: Range<usize>) -> Dispatch {
        let bindings: BTreeSet<_> =
            self.uses(kernels.clone()).map(|used| self.buffers[used.buffer].binding).collect();
        let can_fault = self.kernels[kernels.clone()].iter().any(|kernel| kernel.can_fault);
        let workgroup_size =
            if kernels.len() > 1 { WORKGROUP_SIZE } else { self.request.strategy.workgroup_size };
        Dispatch {
            kernels,
            workgroup_size,
            bindings: bindings.into_iter().collect(),
            bands: Vec::new(),
            can_fault,
        }
    }

    /// Whether one workgroup gets through `kernel` in about the time that a dispatch costs.
    fn is_small(&self, kernel: &Kernel) -> bool {
        let most_passes = if kernel.code.has_loop() { 1 } else { MOST_JOINED_PASSES };
        let emulates = !self.request.target.native_f64 && kernel.code.computes_f64();
        kernel.invocations() <= most_passes * WORKGROUP_SIZE
            && kernel.code.values.len() <= MOST_JOINED_VALUES / if emulates { 8 } else { 1 }
    }

    /// How many of `kernels`, from the first on, can share a workgroup.
    fn joinable(&self, kernels: Range<usize>) -> usize {
        // A dispatch must not reach an element through two bindings, as a vector and by itself.
        let is_plain =
            |used: &Use| !self.needs_window(used) && self.buffers[used.buffer].width == Width::One;
        let (mut bindings, mut can_fault, mut values) = (BTreeSet::new(), false, 0);
        let joins = |&index: &usize| {
            let (kernel, uses) = (&self.kernels[index], || self.uses(index..index + 1));
            bindings.extend(uses().map(|used| self.buffers[used.buffer].binding));
            can_fault |= kernel.can_fault;
            values += kernel.code.values.len();
            self.request.enabled(Pass::Join)
                && self.is_small(kernel)
                && values <= 2 * MOST_JOINED_VALUES
                && bindings.len() + usize::from(can_fault) <= self.request.target.storage_bindings
                && uses().all(is_plain)
        };
        kernels.take_while(joins).count()
    }

    /// The dispatches that run `kernels` in order.
    pub fn dispatches(&mut self, kernels: Range<usize>) -> Result<Vec<Dispatch>, TooLarge> {
        let (mut dispatches, mut first) = (Vec::new(), kernels.start);
        while first < kernels.end {
            let mut dispatch =
                self.dispatch(first..first + self.joinable(first..kernels.end).max(1));
            dispatch.bands =
                if self.uses(dispatch.kernels.clone()).any(|used| self.needs_window(used)) {
                    self.bands(first)?
                } else {
                    let invocations = if dispatch.kernels.len() > 1 {
                        dispatch.workgroup_size
                    } else {
                        self.kernels[first].invocations()
                    };
                    vec![Band { invocations: 0..invocations, rows: i64::MIN..=i64::MAX }]
                };
            first = dispatch.kernels.end;
            dispatches.push(dispatch);
        }
        Ok(dispatches)
    }

    /// The uses of `kernel` that need windows: one of each size, and how many there are like it.
    fn kinds_of_window(&self, kernel: usize) -> Vec<(&Use, u64)> {
        let mut kinds = FxHashMap::default();
        for used in self.uses(kernel..kernel + 1).filter(|used| self.needs_window(used)) {
            let Buffer { layout, origin, dtype, width, staged, .. } = self.buffers[used.buffer];
            let kind = (layout, origin, dtype, width, staged, used.reach);
            kinds.entry(kind).or_insert((used, 0)).1 += 1;
        }
        kinds.into_values().collect()
    }

    /// The bytes that a band on `rows` stages. `None` if one of its windows exceeds a binding.
    fn staged(&self, kinds: &[(&Use, u64)], rows: &RangeInclusive<i64>) -> Option<u64> {
        kinds.iter().try_fold(0, |staged, &(used, count)| {
            let buffer = &self.buffers[used.buffer];
            let bytes = buffer.band(used.rows(rows));
            // A binding starts at an aligned byte, up to that much before its window.
            let lead = if bytes.start > 0 { ALIGNMENT } else { 0 };
            let copies = if buffer.staged { count * Staging::room(&bytes) } else { 0 };
            (lead + bytes.end - bytes.start <= self.request.target.binding_bytes)
                .then_some(staged + copies)
        })
    }

    /// No invocation depends on another, so any range of J rows can run by itself.
    fn bands(&mut self, kernel: usize) -> Result<Vec<Band>, TooLarge> {
        let (limit, kinds) = (self.request.target.binding_bytes, self.kinds_of_window(kernel));
        let (mut bands, mut most_staged) = (Vec::new(), self.staged_bytes);
        for Patch { invocations, rows, rows_each } in self.kernels[kernel].patches.clone() {
            let strips = (rows.end - rows.start + rows_each - 1) / rows_each;
            let per_strip = (invocations.end - invocations.start) / strips as u32;
            let mut first = 0;
            while first < strips {
                let row = |strip: i64| rows.start + strip * rows_each;
                let staged = |end: i64| {
                    let room = if end == first + 1 { limit } else { limit.min(MOST_STAGED_BYTES) };
                    self.staged(&kinds, &(row(first)..=row(end - 1))).filter(|&bytes| bytes <= room)
                };
                let mut bytes = staged(first + 1).ok_or(TooLarge::Row)?;
                let (mut end, mut beyond) = (first + 1, strips + 1);
                while beyond - end > 1 {
                    let middle = end.midpoint(beyond);
                    match staged(middle) {
                        Some(more) => (end, bytes) = (middle, more),
                        None => beyond = middle,
                    }
                }
                let [start, stop] =
                    [first, end].map(|strip| invocations.start + strip as u32 * per_strip);
                bands.push(Band { invocations: start..stop, rows: row(first)..=row(end - 1) });
                (first, most_staged) = (end, most_staged.max(bytes));
            }
        }
        self.staged_bytes = most_staged;
        Ok(bands)
    }
}
