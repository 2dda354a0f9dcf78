//! Reductions. One pass over memory gives them all, so there is no choice of operation.

use std::ops::Range;
use std::sync::Arc;

use ndarray::SliceInfoElem;

use super::super::storage::Memory;
use super::{on_gpu, row_too_large};
use crate::gpu::{Block, Gpu, Readback, lock};
use crate::ir::{I, J, K};
use crate::plan::Routine;
use crate::wgsl::routines;
use crate::{Axis, DType, Result, Storage, StorageSlice};

/// The elements that one workgroup reduces.
const STRETCH: usize = Routine::LANES * Routine::PASSES;

/// The sum and the extremes of some elements of any type, as `f64`; `true` counts as 1.
///
/// They are computed in `f64` in an order that depends only on which elements are chosen, so every
/// run and every device gives the same numbers. A NaN among the elements makes all of them NaN.
///
/// ```
/// use gridwind::{Device, ndarray::array};
///
/// let depth = Device::new()?.storage([5]).origin([1]).from_array(&array![9., 1., -4., 2., 9.])?;
/// let inside = depth.interior().statistics()?;
/// assert_eq!((inside.sum, inside.min, inside.max, inside.max_abs()), (-1.0, -4.0, 2.0, 4.0));
/// assert!(inside.is_finite());
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// The number of elements.
    pub count: u64,
    /// Their sum.
    pub sum: f64,
    /// The least of them; infinite if there are none.
    pub min: f64,
    /// The greatest of them; minus infinity if there are none.
    pub max: f64,
}

impl Statistics {
    /// The largest magnitude; 0 if there are no elements.
    pub fn max_abs(&self) -> f64 {
        if self.count == 0 { 0.0 } else { self.min.abs().max(self.max.abs()) }
    }

    /// Whether no element is infinite or NaN.
    pub fn is_finite(&self) -> bool {
        self.max_abs().is_finite()
    }

    fn new(count: u64, Partial([sum, min, max]): Partial) -> Self {
        Self { count, sum, min, max }
    }
}

/// The sum, the minimum and the maximum, as `statistics.wgsl` writes them.
#[derive(Clone, Copy)]
struct Partial([f64; 3]);

impl Partial {
    const BYTES: usize = size_of::<Self>();
    const NOTHING: Self = Self([0.0, f64::INFINITY, f64::NEG_INFINITY]);

    fn merge(self, Self([sum, min, max]): Self) -> Self {
        let [total, least, greatest] = self.0;
        let least = if min < least || min.is_nan() { min } else { least };
        let greatest = if max > greatest || max.is_nan() { max } else { greatest };
        Self([total + sum, least, greatest])
    }
}

/// Evenly spaced elements of a storage. The arrays run along I, K and the data components.
struct Lattice {
    first: usize,
    size: [usize; 3],
    strides: [usize; 3],
    rows: usize,
    row_stride: usize,
}

impl Lattice {
    /// One for each run of data components in `slice`.
    fn covering(slice: &StorageSlice) -> Vec<Self> {
        if slice.shape().contains(&0) {
            return Vec::new();
        }
        let spec = slice.storage().spec();
        let indices = |axis: Axis| {
            let (range, step) = slice.pick(axis);
            let spacing = step.unsigned_abs();
            // A negative step counts from the end.
            let skipped = if step < 0 { (range.len() - 1) % spacing } else { 0 };
            (range.start + skipped, range.len().div_ceil(spacing), spacing.min(range.len()))
        };
        let mut components = vec![0];
        for (dimension, size) in spec.data_shape.iter().enumerate() {
            let (first, count, spacing) = indices(Axis::Data(dimension));
            let within = |outer: &usize| {
                let start = outer * size + first;
                (0..count).map(move |n| start + n * spacing)
            };
            components = components.iter().flat_map(within).collect();
        }

        let layout = spec.layout;
        let picked = [Axis::I, Axis::J, Axis::K].map(indices);
        let corner = layout.offset(picked.map(|(first, ..)| first as i64)) as usize;
        let count = picked.map(|(_, count, _)| count);
        let stride = |axis: usize| picked[axis].2 * layout.strides()[axis];
        let lattice = |run: &[usize]| Self {
            first: corner + run[0] * layout.component_stride(),
            size: [count[I], count[K], run.len()],
            strides: [stride(I), stride(K), layout.component_stride()],
            rows: count[J],
            row_stride: stride(J),
        };
        components.chunk_by(|a, b| a + 1 == *b).map(lattice).collect()
    }

    fn row_length(&self) -> usize {
        self.size.iter().product()
    }

    fn stretches_per_row(&self) -> usize {
        self.row_length().div_ceil(STRETCH)
    }

    fn position(&self, row: usize, element: usize) -> usize {
        let line = element / self.size[0];
        let index = [element % self.size[0], line % self.size[1], line / self.size[1]];
        let within: usize = index.iter().zip(self.strides).map(|(at, stride)| at * stride).sum();
        self.first + row * self.row_stride + within
    }

    /// From the first element of `rows` to their last.
    fn reach(&self, rows: Range<usize>) -> Range<usize> {
        self.position(rows.start, 0)..self.position(rows.end - 1, self.row_length() - 1) + 1
    }

    /// What the workgroup for this stretch computes, in the same order.
    fn reduce(&self, row: usize, stretch: usize, load: &impl Fn(usize) -> f64) -> Partial {
        let mut lanes = [Partial::NOTHING; Routine::LANES];
        for element in stretch * STRETCH..self.row_length().min((stretch + 1) * STRETCH) {
            let lane = &mut lanes[element % Routine::LANES];
            *lane = lane.merge(Partial([load(self.position(row, element)); 3]));
        }
        lanes.into_iter().fold(Partial::NOTHING, Partial::merge)
    }
}

fn reduce_on_host<T: Copy>(
    lattices: &[Lattice],
    elements: &[T],
    convert: impl Fn(T) -> f64,
) -> Partial {
    let mut total = Partial::NOTHING;
    for lattice in lattices {
        for row in 0..lattice.rows {
            for stretch in 0..lattice.stretches_per_row() {
                total = total.merge(lattice.reduce(row, stretch, &|at| convert(elements[at])));
            }
        }
    }
    total
}

/// Records the reduction of each stretch, and starts to read the results.
fn reduce_on_gpu(
    lattices: &[Lattice],
    storage: &Storage,
    (gpu, block): (&Arc<Gpu>, &Block),
) -> Result<Readback> {
    let (size, longest) = (storage.dtype().widened().size(), gpu.longest_span() as usize);
    let bytes = |range: Range<usize>, size| (range.start * size) as u64..(range.end * size) as u64;
    let stretches = lattices.iter().map(|lattice| lattice.rows * lattice.stretches_per_row()).sum();
    let all = bytes(0..stretches, Partial::BYTES);
    let results = gpu.allocate(all.end)?;

    let (mut jobs, mut done) = (Vec::new(), 0);
    for lattice in lattices {
        let per_row = lattice.stretches_per_row();
        let spare = (longest / size).checked_sub(lattice.reach(0..1).len());
        let spare = spare.ok_or_else(|| row_too_large(storage, gpu))?;
        let most_rows = 1 + spare / lattice.row_stride.max(1);
        let most_rows = most_rows.min(longest / (per_row * Partial::BYTES));
        for first_row in (0..lattice.rows).step_by(most_rows) {
            let rows = first_row..lattice.rows.min(first_row + most_rows);
            let (groups, elements) = (rows.len() * per_row, lattice.reach(rows));
            let input = block.span(bytes(elements.clone(), size));
            let output = results.span(bytes(done..done + groups, Partial::BYTES));
            let first_element = elements.start - input.start() as usize / size;
            let first_result = (done * Partial::BYTES - output.start() as usize) / size_of::<f64>();
            let rest = [lattice.row_stride, first_element, first_result, per_row, groups];
            let numbers = [&lattice.size[..], &[0], &lattice.strides, &rest].concat();
            let parameters = numbers.into_iter().map(|number| number as u32).collect();
            let routine = routines::statistics(storage.dtype());
            let traffic = (groups / per_row * lattice.row_length() * size) as u64;
            jobs.push(gpu.job(routine, parameters, [input, output], groups, traffic)?);
            done += groups;
        }
    }
    gpu.record_jobs(&jobs)?;
    Ok(results.read(std::iter::once(all))?)
}

impl StorageSlice<'_> {
    /// Reduces the elements on the device, after the calls so far, and waits for the result.
    ///
    /// # Errors
    /// As [`statistics_later`](Self::statistics_later) and [`PendingStatistics::wait`].
    pub fn statistics(&self) -> Result<Statistics> {
        self.statistics_later()?.wait()
    }

    /// Starts to reduce the elements as they are after the calls so far. Later calls neither wait
    /// for the result nor change it.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`](crate::ErrorKind::TooLarge) if one J row exceeds a binding, and if
    /// the device is lost or out of memory.
    pub fn statistics_later(&self) -> Result<PendingStatistics> {
        let (storage, lattices) = (self.storage(), Lattice::covering(self));
        let state = match (storage.memory(), on_gpu(storage)) {
            (Memory::Host(cells), _) => {
                let cells = lock(cells);
                State::Done(match storage.dtype() {
                    DType::F64 => reduce_on_host(&lattices, cells.elements(), |x: f64| x),
                    DType::F32 => reduce_on_host::<f32>(&lattices, cells.elements(), f64::from),
                    DType::I64 => reduce_on_host(&lattices, cells.elements(), |n: i64| n as f64),
                    _ => reduce_on_host::<i32>(&lattices, cells.elements(), f64::from),
                })
            }
            (_, Some(place)) if !lattices.is_empty() => {
                State::Reducing(reduce_on_gpu(&lattices, storage, place)?)
            }
            _ => State::Done(Partial::NOTHING),
        };
        Ok(PendingStatistics { count: self.shape().iter().product::<usize>() as u64, state })
    }
}

impl Storage {
    /// The storage without its halo, which is taken to be as wide after the domain as the origin
    /// makes it before.
    pub fn interior(&self) -> StorageSlice<'_> {
        let spec = self.spec();
        let inside = |(axis, &size): (&Axis, &usize)| {
            let halo = axis.spatial().map_or(0, |axis| spec.origin[axis]);
            SliceInfoElem::from(halo..size - halo)
        };
        let slice: Vec<_> = spec.order.iter().zip(&spec.shape).map(inside).collect();
        self.slice(slice).expect("an origin lies within the shape")
    }

    /// Reduces all elements, halos included, as [`StorageSlice::statistics`] does.
    pub fn statistics(&self) -> Result<Statistics> {
        StorageSlice::whole(self).statistics()
    }

    /// Starts to reduce all elements, halos included, as [`StorageSlice::statistics_later`] does.
    pub fn statistics_later(&self) -> Result<PendingStatistics> {
        StorageSlice::whole(self).statistics_later()
    }
}

/// [`Statistics`] that are on their way from the device.
#[must_use]
pub struct PendingStatistics {
    count: u64,
    state: State,
}

enum State {
    Reducing(Readback),
    Done(Partial),
}

impl PendingStatistics {
    /// Whether [`wait`](Self::wait) would return without waiting for the device.
    pub fn is_ready(&self) -> bool {
        match &self.state {
            State::Reducing(readback) => readback.is_ready(),
            State::Done(_) => true,
        }
    }

    /// The result, once it has arrived.
    ///
    /// # Errors
    /// Whatever [`Device::synchronize`](crate::Device::synchronize) reports of the calls before it.
    pub fn wait(self) -> Result<Statistics> {
        let total = match self.state {
            State::Done(total) => total,
            State::Reducing(readback) => readback.wait(|bytes| {
                let partials = bytes.chunks_exact(Partial::BYTES).map(bytemuck::pod_read_unaligned);
                partials.map(Partial).fold(Partial::NOTHING, Partial::merge)
            })?,
        };
        Ok(Statistics::new(self.count, total))
    }
}

impl std::fmt::Debug for PendingStatistics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingStatistics").finish_non_exhaustive()
    }
}
