//! Boundary conditions, as fills of a storage's halo.

use std::ops::Range;

use super::Axis;
use super::storage::Operand;
use crate::backend::{Move, Source};
use crate::ir::{AXIS_NAMES, Error, ErrorKind, I, J, K, Result, Scalar};
use crate::plan::{Layout, View};

/// What lies beyond both ends of the domain along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Boundary {
    /// The domain again, as often as it takes.
    Periodic,
    /// The nearest point of the domain.
    ZeroGradient,
    /// One value, which is converted as by [`Storage::fill`](crate::Storage::fill).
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
    pub(crate) origin: Option<[usize; 3]>,
    pub(crate) domain: Option<[usize; 3]>,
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

/// A [`Halo`] as it applies to one kind of storage.
#[derive(Clone, Debug)]
pub(crate) struct Geometry {
    layout: Layout,
    /// All of the storage along an axis without a boundary.
    pub domain: [Range<usize>; 3],
    pub boundaries: [Option<Boundary>; 3],
}

impl Geometry {
    pub fn new(storage: &impl Operand, halo: &Halo) -> Result<Self> {
        let spec = &storage.form().spec;
        let layout = spec.layout;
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
            let origin = halo.origin.unwrap_or(spec.origin)[axis];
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
                    Boundary::Constant(value.passed_as(spec.dtype).ok_or_else(unfit)?)
                }
                other => other,
            });
        }
        Ok(Self { layout, domain, boundaries })
    }

    /// The stretches along `axis` that together cover the storage. The first is the domain.
    fn stretches(&self, axis: usize) -> Vec<Stretch> {
        let Range { start, end } = self.domain[axis];
        let mut stretches = vec![(start..end, Supply::Run(start))];
        for (side, nearest) in [(0..start, start), (end..self.layout.size[axis], end - 1)] {
            match self.boundaries[axis] {
                _ if side.is_empty() => {}
                Some(Boundary::Constant(value)) => stretches.push((side, Supply::Constant(value))),
                Some(Boundary::Periodic) if end - start > 1 => {
                    let (period, mut next) = (end - start, side.start);
                    while next < side.end {
                        let phase = (next + start.next_multiple_of(period) - start) % period;
                        let stop = side.end.min(next + period - phase);
                        stretches.push((next..stop, Supply::Run(start + phase)));
                        next = stop;
                    }
                }
                _ => stretches.push((side, Supply::One(nearest))),
            }
        }
        stretches
    }

    /// Boxes that cover the halo. Each reads only from the domain, corners too, so their order
    /// does not matter.
    pub fn moves(&self) -> Vec<Move> {
        if self.layout.size.contains(&0) || self.layout.components == 0 {
            return Vec::new();
        }
        let [along_i, along_j, along_k] = [I, J, K].map(|axis| self.stretches(axis));
        let mut moves = Vec::new();
        for j in &along_j {
            for k in &along_k {
                moves.extend(along_i.iter().map(|i| self.fill([i, j, k])));
            }
        }
        moves.split_off(1)
    }

    fn fill(&self, stretches: [&Stretch; 3]) -> Move {
        let to = self.layout.view(stretches.map(|(indices, _)| indices.clone()));
        let (mut layout, mut corner) = (self.layout, [0; 3]);
        for axis in [K, J, I] {
            corner[axis] = match stretches[axis].1 {
                Supply::Constant(value) => {
                    return Move { from: Source::Constant(value.device_bits()), to };
                }
                Supply::Run(first) => first,
                Supply::One(index) => {
                    layout.first += index * std::mem::take(&mut layout.strides[axis]);
                    0
                }
            };
        }
        let first = layout.view(corner.map(|index| index..index + 1));
        Move { from: Source::View(View { size: to.size, ..first }), to }
    }
}

/// Indices along one axis, and where their values come from.
type Stretch = (Range<usize>, Supply);

#[derive(Clone, Copy)]
enum Supply {
    /// As many indices, from this one on.
    Run(usize),
    One(usize),
    Constant(Scalar),
}
