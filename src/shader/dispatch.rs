//! Turns kernels into dispatches: joins small ones, and cuts into bands those whose fields do not
//! fit a binding, or that would take too long.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;

use super::bind::{Bindings, Seat, bound};
use super::parameters::Header;
use crate::ir::J;
use crate::plan::{ALIGNMENT, Buffer, Kernel, Pass, Patch, Plan, Target, Use, Width};

/// The most that every device allows in a workgroup.
const WORKGROUP_SIZE: u32 = 256;
/// Kernels share one workgroup if it gets through each in this many passes.
const MOST_JOINED_PASSES: u32 = 8;
const MOST_JOINED_VALUES: usize = 1600;
const MOST_STAGED_BYTES: u64 = 64 << 20;

/// One entry point.
#[derive(Debug)]
pub(crate) struct Dispatch {
    pub kernels: Range<usize>,
    pub manner: Manner,
    pub workgroup_size: u32,
    pub bindings: Vec<usize>,
    /// More than one if a field exceeds a binding or is staged, or if the work is long.
    pub bands: Vec<Band>,
    pub can_fault: bool,
    /// Of one invocation, on average.
    pub time: u64,
}

/// How the kernels of a dispatch share it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Manner {
    Alone,
    /// Two at once. The `second` has the workgroups from this invocation on.
    Beside {
        second: u32,
    },
    /// Several in a single workgroup, with barriers between them.
    InTurn,
}

impl Dispatch {
    /// Cuts `invocations`, which take this `time` each, between workgroups into pieces that no
    /// watchdog will end.
    pub fn pieces(
        &self,
        invocations: Range<u32>,
        time: u64,
        target: &Target,
    ) -> impl Iterator<Item = Range<u32>> + use<> {
        let (size, count) = (u64::from(self.workgroup_size), invocations.len() as u64);
        let pieces = count.saturating_mul(time).div_ceil(target.longest_time).max(1);
        let each = count.div_ceil(pieces).max(1).next_multiple_of(size) as u32;
        let piece = move |start: u32| start..invocations.end.min(start.saturating_add(each));
        invocations.step_by(each as usize).map(piece)
    }

    /// The workgroups that `invocations` take, at `most` so many along a dimension. It tells the
    /// uniform `block` of them.
    pub fn spread(&self, invocations: Range<u32>, most: u32, block: &mut [u8]) -> [u32; 2] {
        let groups = (invocations.len() as u32).div_ceil(self.workgroup_size);
        let rows = groups.div_ceil(most);
        let per_row = groups.div_ceil(rows);
        Header::First.put(block, invocations.start);
        Header::End.put(block, invocations.end);
        Header::Width.put(block, per_row * self.workgroup_size);
        [per_row, rows]
    }
}

#[derive(Debug)]
pub(crate) struct Band {
    pub invocations: Range<u32>,
    /// The J rows on which they start, which decide its windows.
    pub rows: RangeInclusive<i64>,
}

/// One J row of a field, with the rows that it reads, exceeds a binding.
#[derive(Debug)]
pub(crate) struct RowTooLarge;

/// The bytes of `buffer` on the J rows `rows` of the domain.
pub(super) fn band_bytes(buffer: &Buffer, rows: Range<i64>) -> Range<u64> {
    let elements = buffer.layout.band(rows.start + buffer.origin[J]..rows.end + buffer.origin[J]);
    let (lanes, size) = (buffer.width.lanes(), buffer.dtype.size() as u64);
    let (start, end) = (elements.start / lanes * lanes, elements.end.next_multiple_of(lanes));
    start as u64 * size..end as u64 * size
}

/// What a copy of `bytes` takes of the stack.
pub(super) fn staging_room(bytes: &Range<u64>) -> u64 {
    (bytes.end - bytes.start).max(1).next_multiple_of(ALIGNMENT)
}

pub(super) struct Dispatcher<'a> {
    pub plan: &'a Plan,
    pub bindings: &'a Bindings,
    /// The most that a band has staged so far.
    pub staged_bytes: u64,
}

impl Dispatcher<'_> {
    fn uses(&self, kernels: Range<usize>) -> impl Iterator<Item = &Use> {
        bound(self.plan, &self.plan.kernels[kernels])
    }

    fn seat(&self, used: &Use) -> Seat {
        self.bindings.seats[&used.buffer]
    }

    /// With one band.
    fn dispatch(&self, kernels: Range<usize>, manner: Manner) -> Dispatch {
        let bindings: BTreeSet<_> =
            self.uses(kernels.clone()).map(|used| self.seat(used).binding).collect();
        let own = &self.plan.kernels[kernels.clone()];
        let (workgroup_size, invocations) = match manner {
            Manner::Alone => (own[0].workgroup_size, own[0].invocations()),
            Manner::Beside { second } => (own[0].workgroup_size, second + own[1].invocations()),
            Manner::InTurn => (WORKGROUP_SIZE, WORKGROUP_SIZE),
        };
        let time = |kernel: &Kernel| kernel.time.saturating_mul(kernel.invocations().into());
        Dispatch {
            kernels,
            manner,
            workgroup_size,
            bindings: bindings.into_iter().collect(),
            bands: vec![Band { invocations: 0..invocations, rows: i64::MIN..=i64::MAX }],
            can_fault: own.iter().any(|kernel| kernel.can_fault),
            time: own.iter().map(time).fold(0, u64::saturating_add) / u64::from(invocations),
        }
    }

    fn is_banded(&self, kernels: Range<usize>) -> bool {
        self.uses(kernels).any(|used| self.seat(used).is_banded)
    }

    /// The first dispatch of `kernels`.
    fn next(&self, kernels: Range<usize>) -> Dispatch {
        let (first, all) = (kernels.start, &self.plan.kernels);
        let joined = self.joinable(kernels.clone());
        if joined > 1 {
            return self.dispatch(first..first + joined, Manner::InTurn);
        } else if kernels.len() > 1 && all[first + 1].is_beside && !self.is_banded(first..first + 2)
        {
            let second = all[first].invocations().next_multiple_of(all[first].workgroup_size);
            let both = self.dispatch(first..first + 2, Manner::Beside { second });
            if both.bindings.len() + usize::from(both.can_fault)
                <= self.plan.target.storage_bindings
            {
                return both;
            }
        }
        self.dispatch(first..first + 1, Manner::Alone)
    }

    /// Whether one workgroup gets through `kernel` in about the time that a dispatch costs.
    fn is_small(&self, kernel: &Kernel) -> bool {
        let most_passes = if kernel.code.has_loop() { 1 } else { MOST_JOINED_PASSES };
        let emulates = self.plan.emulates_f64(kernel);
        kernel.invocations() <= most_passes * WORKGROUP_SIZE
            && !self.plan.needs_own_workgroups(kernel)
            && kernel.code.values.len() <= MOST_JOINED_VALUES / if emulates { 8 } else { 1 }
    }

    /// How many of `kernels`, from the first on, can share a workgroup.
    fn joinable(&self, kernels: Range<usize>) -> usize {
        // A dispatch must not reach an element through two bindings, as a vector and by itself.
        let is_plain = |used: &Use| {
            !self.seat(used).is_banded && self.plan.buffers[used.buffer].width == Width::One
        };
        let (mut bindings, mut can_fault, mut values) = (BTreeSet::new(), false, 0);
        let joins = |&index: &usize| {
            let (kernel, uses) = (&self.plan.kernels[index], || self.uses(index..index + 1));
            bindings.extend(uses().map(|used| self.seat(used).binding));
            can_fault |= kernel.can_fault;
            values += kernel.code.values.len();
            self.plan.options.enables(Pass::Join)
                && self.is_small(kernel)
                && values <= 2 * MOST_JOINED_VALUES
                && bindings.len() + usize::from(can_fault) <= self.plan.target.storage_bindings
                && uses().all(is_plain)
        };
        kernels.take_while(joins).count()
    }

    /// The dispatches that run `kernels` in order.
    pub fn dispatches(&mut self, kernels: Range<usize>) -> Result<Vec<Dispatch>, RowTooLarge> {
        let (mut dispatches, mut first) = (Vec::new(), kernels.start);
        while first < kernels.end {
            let mut dispatch = self.next(first..kernels.end);
            if self.is_banded(dispatch.kernels.clone()) {
                dispatch.bands = self.bands(first)?;
            }
            let pieces = |Band { invocations, rows }: &Band| {
                let (rows, time) = (rows.clone(), dispatch.time);
                let pieces = dispatch.pieces(invocations.clone(), time, &self.plan.target);
                pieces.map(move |invocations| Band { invocations, rows: rows.clone() })
            };
            dispatch.bands = dispatch.bands.iter().flat_map(pieces).collect();
            first = dispatch.kernels.end;
            dispatches.push(dispatch);
        }
        Ok(dispatches)
    }

    /// The uses of `kernel` that need windows: one of each size, and how many there are like it.
    fn kinds_of_window(&self, kernel: usize) -> Vec<(&Use, u64)> {
        let mut kinds = FxHashMap::default();
        for used in self.uses(kernel..kernel + 1).filter(|used| self.seat(used).is_banded) {
            let Buffer { layout, origin, dtype, width, .. } = self.plan.buffers[used.buffer];
            let kind = (layout, origin, dtype, width, self.seat(used).is_staged, used.reach);
            kinds.entry(kind).or_insert((used, 0)).1 += 1;
        }
        kinds.into_values().collect()
    }

    /// The bytes that a band on `rows` stages. `None` if one of its windows exceeds the `most`.
    fn staged(&self, kinds: &[(&Use, u64)], rows: &RangeInclusive<i64>, most: u64) -> Option<u64> {
        kinds.iter().try_fold(0, |staged, &(used, count)| {
            let bytes = band_bytes(&self.plan.buffers[used.buffer], used.rows(rows));
            // A binding starts at an aligned byte, up to that much before its window.
            let lead = if bytes.start > 0 { ALIGNMENT } else { 0 };
            let copies = if self.seat(used).is_staged { count * staging_room(&bytes) } else { 0 };
            (lead + bytes.end - bytes.start <= most).then_some(staged + copies)
        })
    }

    /// No invocation depends on another, so any range of J rows can run by itself.
    fn bands(&mut self, kernel: usize) -> Result<Vec<Band>, RowTooLarge> {
        let (limit, kinds) = (self.plan.target.binding_bytes, self.kinds_of_window(kernel));
        let largest = kinds.iter().map(|(used, _)| self.plan.buffers[used.buffer].bytes()).max();
        let usual =
            [self.plan.target.window_bytes(largest.unwrap_or(0)), limit.min(MOST_STAGED_BYTES)];
        let (mut bands, mut most_staged) = (Vec::new(), self.staged_bytes);
        for Patch { invocations, points, rows_each } in self.plan.kernels[kernel].patches.clone() {
            let rows = points.range(J);
            let strips = (rows.end - rows.start + rows_each - 1) / rows_each;
            let per_strip = (invocations.end - invocations.start) / strips as u32;
            let mut first = 0;
            while first < strips {
                let row = |strip: i64| rows.start + strip * rows_each;
                let staged = |end: i64| {
                    let [window, room] = if end == first + 1 { [limit; 2] } else { usual };
                    let rows = row(first)..=row(end - 1);
                    self.staged(&kinds, &rows, window).filter(|&bytes| bytes <= room)
                };
                let mut bytes = staged(first + 1).ok_or(RowTooLarge)?;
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
