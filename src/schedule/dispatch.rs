//! Turns kernels into dispatches: joins small ones, and cuts into bands those whose fields do not
//! fit a binding.

use std::collections::BTreeSet;
use std::ops::Range;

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
    /// The segment of the stack that staged buffers go through, and its size so far.
    pub staging: (usize, u64),
}

impl Dispatcher<'_> {
    fn uses(&self, kernels: Range<usize>) -> impl Iterator<Item = &Use> {
        self.kernels[kernels]
            .iter()
            .flat_map(|kernel| &kernel.uses)
            .filter(|used| self.buffers[used.buffer].home != Home::Private)
    }

    fn needs_window(&self, used: &Use) -> bool {
        let buffer = &self.buffers[used.buffer];
        buffer.staged || buffer.bytes() > self.request.target.binding_bytes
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

    fn can_join(&self, range: Range<usize>) -> bool {
        let Dispatch { bindings, can_fault, .. } = self.dispatch(range.clone());
        let kernels = &self.kernels[range.clone()];
        // A dispatch must not reach an element through two bindings, as a vector and by itself.
        let is_plain =
            |used: &Use| !self.needs_window(used) && self.buffers[used.buffer].width == Width::One;
        self.request.enabled(Pass::Join)
            && kernels.iter().all(|kernel| self.is_small(kernel))
            && kernels.iter().map(|kernel| kernel.code.values.len()).sum::<usize>()
                <= 2 * MOST_JOINED_VALUES
            && bindings.len() + usize::from(can_fault) <= self.request.target.storage_bindings
            && self.uses(range).all(is_plain)
    }

    /// The dispatches that run `kernels` in order.
    pub fn dispatches(&mut self, kernels: Range<usize>) -> Result<Vec<Dispatch>, TooLarge> {
        let (mut dispatches, mut first) = (Vec::new(), kernels.start);
        while first < kernels.end {
            let joined =
                (first + 2..=kernels.end).take_while(|&end| self.can_join(first..end)).last();
            let mut dispatch = self.dispatch(first..joined.unwrap_or(first + 1));
            dispatch.bands =
                if self.uses(dispatch.kernels.clone()).any(|used| self.needs_window(used)) {
                    self.bands(first)?
                } else {
                    let buffers: BTreeSet<_> =
                        self.uses(dispatch.kernels.clone()).map(|used| used.buffer).collect();
                    let invocations = if joined.is_some() {
                        dispatch.workgroup_size
                    } else {
                        self.kernels[first].invocations()
                    };
                    vec![Band {
                        invocations: 0..invocations,
                        windows: buffers.into_iter().map(|id| self.whole(id)).collect(),
                    }]
                };
            first = dispatch.kernels.end;
            dispatches.push(dispatch);
        }
        Ok(dispatches)
    }

    fn whole(&self, buffer: BufferId) -> Window {
        Window { buffer, bytes: 0..self.buffers[buffer].bytes(), staging: None }
    }

    /// The windows for the invocations that start on `rows`, and the bytes that are staged.
    fn windows(&self, kernel: usize, rows: Range<i64>, rows_each: i64) -> (Vec<Window>, u64) {
        let mut staged = 0;
        let window = |used: &Use| {
            if !self.needs_window(used) {
                return self.whole(used.buffer);
            }
            let buffer = &self.buffers[used.buffer];
            let bytes =
                buffer.band(rows.start + used.reach[0]..rows.end - rows_each + 1 + used.reach[1]);
            let staging = buffer.staged.then(|| {
                let offset = staged;
                staged += (bytes.end - bytes.start).max(1).next_multiple_of(ALIGNMENT);
                Staging { segment: self.staging.0, offset, written: used.writes }
            });
            Window { buffer: used.buffer, bytes, staging }
        };
        (self.uses(kernel..kernel + 1).map(window).collect(), staged)
    }

    /// No invocation depends on another, so any range of J rows can run by itself.
    fn bands(&mut self, kernel: usize) -> Result<Vec<Band>, TooLarge> {
        let limit = self.request.target.binding_bytes;
        let mut bands = Vec::new();
        for Patch { invocations, rows, rows_each } in self.kernels[kernel].patches.clone() {
            let strips = (rows.end - rows.start + rows_each - 1) / rows_each;
            let per_strip = (invocations.end - invocations.start) / strips as u32;
            let windows = |first: i64, end: i64| {
                self.windows(
                    kernel,
                    rows.start + first * rows_each..rows.start + end * rows_each,
                    rows_each,
                )
            };
            let mut first = 0;
            while first < strips {
                let fits = |end: i64| {
                    let (windows, staged) = windows(first, end);
                    // A binding starts at an aligned byte, up to that much before its window.
                    let too_large = |window: &Window| {
                        window.bytes.start > 0
                            && window.bytes.end - window.bytes.start + ALIGNMENT > limit
                            || window.bytes.end - window.bytes.start > limit
                    };
                    staged <= if end == first + 1 { limit } else { limit.min(MOST_STAGED_BYTES) }
                        && !windows.iter().any(too_large)
                };
                if !fits(first + 1) {
                    return Err(TooLarge::Row);
                }
                let (mut end, mut beyond) = (first + 1, strips + 1);
                while beyond - end > 1 {
                    let middle = end.midpoint(beyond);
                    *(if fits(middle) { &mut end } else { &mut beyond }) = middle;
                }
                let [start, stop] =
                    [first, end].map(|strip| invocations.start + strip as u32 * per_strip);
                let (windows, staged) = windows(first, end);
                bands.push((Band { invocations: start..stop, windows }, staged));
                first = end;
            }
        }
        self.staging.1 = bands.iter().map(|band| band.1).fold(self.staging.1, u64::max);
        Ok(bands.into_iter().map(|band| band.0).collect())
    }
}
