//! Boundary conditions, as fills of a storage's halo.

use std::ops::Range;

use super::super::storage::Memory;
use super::{on_gpu, row_too_large};
use crate::gpu::{Block, Gpu, Job, lock};
use crate::ir::{AXIS_NAMES, I, J, K};
use crate::plan::{Layout, Routine};
use crate::wgsl::routines;
use crate::{Axis, Error, ErrorKind, Result, Scalar, Storage};

/// What lies beyond both ends of the domain along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Boundary {
    /// The domain again, as often as it takes.
    Periodic,
    /// The nearest point of the domain.
    ZeroGradient,
    /// One value, which is converted as by [`Storage::fill`].
    Constant(Scalar),
}

/// How to fill the halos of storages: a [`Boundary`] for some of I, J and K.
///
/// The result is that of filling along I, then J, then K, each time across the whole storage. So
/// corners are filled too, and a later constant wins. An axis that a storage lacks is passed over.
///
/// ```
/// use gridwind::{Axis, Boundary, Device, Halo, ndarray::{Array2, array}};
///
/// let grid = Device::new()?.storage([4, 3]).origin([1, 1]);
/// let field = grid.from_array(&array![[0, 0, 0], [0, 1, 0], [0, 2, 0], [0, 0, 0]])?;
/// let channel =
///     Halo::new().along(Axis::I, Boundary::Periodic).along(Axis::J, Boundary::ZeroGradient);
/// field.fill_halo(&channel)?;
///
/// let filled: Array2<i32> = field.to_array()?;
/// assert_eq!(filled, array![[2, 2, 2], [1, 1, 1], [2, 2, 2], [1, 1, 1]]);
/// # Ok::<(), gridwind::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Halo {
    boundaries: Vec<(Axis, Boundary)>,
    origin: Option<[usize; 3]>,
    domain: Option<[usize; 3]>,
}

impl Halo {
    /// Fills nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Periodic along each of `axes`.
    pub fn periodic(axes: impl IntoIterator<Item = Axis>) -> Self {
        axes.into_iter().fold(Self::new(), |halo, axis| halo.along(axis, Boundary::Periodic))
    }

    /// Sets the boundary along `axis`.
    pub fn along(mut self, axis: Axis, boundary: Boundary) -> Self {
        self.boundaries.retain(|&(earlier, _)| earlier != axis);
        self.boundaries.push((axis, boundary));
        self
    }

    /// The domain's first point along I, J and K. Without this each storage's origin holds.
    pub fn origin(self, origin: [usize; 3]) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// The size of the domain along I, J and K. Without this the halo after the domain is as wide
    /// as the one before it.
    pub fn domain(self, domain: [usize; 3]) -> Self {
        Self { domain: Some(domain), ..self }
    }
}

#[cfg(feature = "mpi")]
impl Halo {
    /// Along I, J and K, for a storage whose own origin and `domain` must hold.
    pub(crate) fn boundaries_of(
        &self,
        storage: &Storage,
        domain: [usize; 3],
    ) -> Result<[Option<Boundary>; 3]> {
        let given = Geometry::new(storage, &self.clone().domain(self.domain.unwrap_or(domain)))?;
        let own = Geometry::new(storage, &Self { origin: None, ..self.clone() }.domain(domain))?;
        if given.domain != own.domain {
            let message = "a halo fill across ranks cannot have an origin or a domain of its own";
            return Err(Error::new(ErrorKind::Storage, message));
        }
        Ok(own.boundaries)
    }
}

impl Storage {
    /// Fills the halo from the domain, after the calls so far. Nothing else is written.
    ///
    /// # Errors
    /// [`ErrorKind::Storage`] if the domain is empty or does not fit, if neither it nor the origin
    /// says where a halo is, if a constant does not suit the type, or if a data dimension has a
    /// boundary; [`ErrorKind::TooLarge`] if one J row exceeds a binding; and if the device is lost.
    pub fn fill_halo(&self, halo: &Halo) -> Result<()> {
        HaloFill::new(self, halo)?.run()
    }
}

/// Indices along I, J and K.
type Cuboid = [Range<usize>; 3];

/// A [`Halo`] as it applies to one kind of storage.
struct Geometry {
    layout: Layout,
    /// All of the storage along an axis without a boundary.
    domain: Cuboid,
    boundaries: [Option<Boundary>; 3],
}

impl Geometry {
    fn new(storage: &Storage, halo: &Halo) -> Result<Self> {
        let layout = storage.spec().layout;
        let refuse = |cause: String| {
            Error::new(ErrorKind::Storage, format!("cannot fill the halo of {storage:?}: {cause}"))
        };
        let (mut domain, mut boundaries) = (layout.size.map(|size| 0..size), [None; 3]);
        for &(axis, boundary) in &halo.boundaries {
            let axis =
                axis.spatial().ok_or_else(|| refuse("a data dimension has no halo".to_owned()))?;
            if !layout.axes.has(axis) {
                continue;
            }
            let (name, size) = (AXIS_NAMES[axis], layout.size[axis]);
            let origin = halo.origin.unwrap_or(storage.spec().origin)[axis];
            let length = match halo.domain {
                Some(domain) => domain[axis],
                None if origin > 0 => size.saturating_sub(origin).saturating_sub(origin),
                None => {
                    let cause = format!("its origin along {name} is 0, and no domain is given");
                    return Err(refuse(cause));
                }
            };
            if length == 0 || origin.saturating_add(length) > size {
                return Err(refuse(format!(
                    "along {name}, a domain of {length} points from index {origin} is empty or \
                     does not fit its {size}"
                )));
            }
            domain[axis] = origin..origin + length;
            boundaries[axis] = Some(match boundary {
                Boundary::Constant(value) => {
                    let unfit = || refuse(format!("it cannot hold {value}"));
                    Boundary::Constant(value.passed_as(storage.dtype()).ok_or_else(unfit)?)
                }
                other => other,
            });
        }
        Ok(Self { layout, domain, boundaries })
    }

    /// The halo within the J rows `rows`, in six parts that do not overlap.
    fn sides(&self, rows: Range<usize>) -> Vec<Cuboid> {
        let mut rest = [0..self.layout.size[I], rows, 0..self.layout.size[K]];
        let mut sides = Vec::new();
        // I is last, because its sides have the shortest runs in memory.
        for axis in [J, K, I] {
            let Range { start, end } = rest[axis];
            let (first, last) = (self.domain[axis].start, self.domain[axis].end);
            let inside = first.clamp(start, end)..last.clamp(start, end);
            for outside in [start..inside.start, inside.end..end] {
                rest[axis] = outside;
                sides.push(rest.clone());
            }
            rest[axis] = inside;
        }
        sides
    }

    fn elements(&self, side: &Cuboid) -> usize {
        side.iter().map(Range::len).product::<usize>() * self.layout.components
    }

    /// What makes the domain's first index a multiple of its length.
    fn phase(&self, axis: usize) -> usize {
        let domain = &self.domain[axis];
        domain.start.next_multiple_of(domain.len().max(1)) - domain.start
    }

    /// The index in the domain that stands for `index`.
    fn twin(&self, axis: usize, index: usize) -> usize {
        let Range { start, end } = self.domain[axis];
        match self.boundaries[axis] {
            Some(Boundary::Periodic) => start + (index + self.phase(axis)) % (end - start),
            _ => index.clamp(start, end - 1),
        }
    }

    /// The constant along `axis` as the device holds it.
    fn constant(&self, axis: usize) -> Option<u64> {
        match self.boundaries[axis] {
            Some(Boundary::Constant(value)) => Some(value.device_bits()),
            _ => None,
        }
    }

    fn fill<T: Copy>(&self, elements: &mut [T], from_bits: impl Fn(u64) -> T) {
        let offset = |point: [usize; 3]| self.layout.offset(point.map(|at| at as i64)) as usize;
        let mut fill_point = |point: [usize; 3]| {
            let outside = (0..3).filter(|&axis| !self.domain[axis].contains(&point[axis]));
            let constant = outside.rev().find_map(|axis| self.constant(axis));
            let (to, from) =
                (offset(point), offset([I, J, K].map(|axis| self.twin(axis, point[axis]))));
            for component in 0..self.layout.components {
                let shift = component * self.layout.component_stride();
                elements[to + shift] = constant.map_or(elements[from + shift], &from_bits);
            }
        };
        for [columns, rows, levels] in self.sides(0..self.layout.size[J]) {
            for j in rows {
                for k in levels.clone() {
                    columns.clone().for_each(|i| fill_point([i, j, k]));
                }
            }
        }
    }

    /// Bands of J rows, each with the rows that it reads, of which neither are more than `most`.
    fn bands(&self, most: usize) -> Vec<[Range<usize>; 2]> {
        let mut bands: Vec<[Range<usize>; 2]> = Vec::new();
        for row in 0..self.layout.size[J] {
            let twin = self.twin(J, row);
            let with_twin = |read: &Range<usize>| read.start.min(twin)..read.end.max(twin + 1);
            match bands.last_mut() {
                Some([written, read]) if written.len() < most && with_twin(read).len() <= most => {
                    written.end += 1;
                    *read = with_twin(read);
                }
                _ => bands.push([row..row + 1, twin..twin + 1]),
            }
        }
        bands
    }

    /// The uniform block of `halo.wgsl`, from `strides` on.
    fn parameters(&self, words: usize, sides: &[Cuboid]) -> Vec<u32> {
        let along_axes = |value: &dyn Fn(usize) -> usize, last: usize| {
            [value(I), value(J), value(K), last].map(|number| number as u32)
        };
        let code = |axis: usize| match self.boundaries[axis] {
            Some(Boundary::Periodic) => 1,
            Some(Boundary::Constant(_)) => 2,
            Some(Boundary::ZeroGradient) | None => 0,
        };
        let constants = |shift: u32| {
            along_axes(&|axis| (self.constant(axis).unwrap_or(0) >> shift) as usize, 0)
        };
        let strides = self.layout.strides();
        let mut vectors =
            vec![along_axes(&|axis| words * strides[axis], words * self.layout.component_stride())];
        vectors.push(along_axes(&|axis| self.domain[axis].start, 0));
        vectors.push(along_axes(&|axis| self.domain[axis].len(), 0));
        vectors.push(along_axes(&|axis| self.phase(axis), 0));
        vectors.extend([along_axes(&code, 0), constants(0), constants(32)]);
        let mut first_invocation = 0;
        for side in sides {
            vectors.push(along_axes(&|axis| side[axis].start, first_invocation));
            vectors.push(along_axes(&|axis| side[axis].len(), self.layout.components));
            first_invocation += self.elements(side);
        }
        vectors.concat()
    }

    fn jobs(&self, storage: &Storage, gpu: &Gpu, block: &Block) -> Result<Vec<Job>> {
        let size = storage.dtype().widened().size();
        let most_rows = gpu.longest_span() as usize / (self.layout.slice_len() * size);
        if most_rows == 0 {
            return Err(row_too_large(storage, gpu));
        }
        let span = |rows: &Range<usize>| {
            let elements = self.layout.band(rows.start as i64..rows.end as i64);
            block.span((elements.start * size) as u64..(elements.end * size) as u64)
        };
        let mut jobs = Vec::new();
        for [written, read] in self.bands(most_rows) {
            let spans = [span(&read), span(&written)];
            let sides = self.sides(written);
            let points: usize = sides.iter().map(|side| self.elements(side)).sum();
            if points == 0 {
                continue;
            }
            // Index 0 may lie before a binding. Its number wraps, and so do the shader's sums.
            let [source, destination] = spans
                .each_ref()
                .map(|span| (((self.layout.lead * size) as i64 - span.start() as i64) / 4) as u32);
            let mut parameters = vec![source, destination, size as u32 / 4, points as u32];
            parameters.extend(self.parameters(size / 4, &sides));
            let workgroups = points.div_ceil(Routine::LANES);
            let traffic = (2 * points * size) as u64;
            jobs.push(gpu.job(routines::FILL_HALO, parameters, spans, workgroups, traffic)?);
        }
        Ok(jobs)
    }
}

/// The fill of one storage, ready to be replayed.
pub(in crate::api) struct HaloFill {
    storage: Storage,
    geometry: Geometry,
    jobs: Vec<Job>,
}

impl HaloFill {
    pub fn check(storage: &Storage, halo: &Halo) -> Result<()> {
        Geometry::new(storage, halo).map(drop)
    }

    pub fn new(storage: &Storage, halo: &Halo) -> Result<Self> {
        let geometry = Geometry::new(storage, halo)?;
        let jobs = match on_gpu(storage) {
            Some((gpu, block)) if !storage.shape().contains(&0) => {
                geometry.jobs(storage, gpu, block)?
            }
            _ => Vec::new(),
        };
        Ok(Self { storage: storage.clone(), geometry, jobs })
    }

    pub fn run(&self) -> Result<()> {
        if let Memory::Host(cells) = self.storage.memory() {
            match self.storage.dtype().widened().size() {
                8 => self.geometry.fill(lock(cells).elements_mut(), |bits| bits),
                _ => self.geometry.fill(lock(cells).elements_mut(), |bits| bits as u32),
            }
        }
        if let Some((gpu, _)) = on_gpu(&self.storage) {
            gpu.record_jobs(&self.jobs)?;
        }
        self.storage.mark_written();
        Ok(())
    }
}
