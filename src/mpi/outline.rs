//! What a stencil needs exchanged, and what a rank can compute without waiting for that.

use std::sync::Arc;

use index_vec::index_vec;

use super::exchange::{Exchange, Need, Storages, given};
use super::segments::{self, Segment};
use super::share::{self, Cells};
use super::tiling::{Position, Wraps};
use super::{Decomposition, GlobalStorage, GlobalStorageBuilder};
use crate::analysis::{Body, Checked};
use crate::ir::{
    AXIS_NAMES, Axes, BoxSet, ByField, Cuboid, Diagnostic, Field, FieldId, I, J, K, Scalar,
};
use crate::runtime::Compiled;
use crate::{Result, Stencil};

/// How much wider than the strips a rim may become. It is wider only if a read at an offset is
/// confined to a region.
const MOST_WIDENING: i64 = 3;

/// How a stencil divides, whatever its storages are.
pub(super) struct Outline {
    stencil: Arc<Checked>,
    pub body: Body,
    pub segments: Vec<Segment>,
    /// How far along I and J any rank reads beyond what it owns.
    pub overlaps: ByField<[i64; 2]>,
    /// How far any rank reads beyond its tile.
    reach: [i64; 2],
    periodic: Wraps,
}

/// How far `cells` stick out of `area` along I and J.
fn excess(cells: Cuboid, area: Cuboid, axes: Axes) -> [i64; 2] {
    [I, J].map(|axis| {
        let excess = (area.start[axis] - cells.start[axis]).max(cells.end[axis] - area.end[axis]);
        if axes.has(axis) { excess.max(0) } else { 0 }
    })
}

fn wider(a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
    [I, J].map(|axis| a[axis].max(b[axis]))
}

impl Decomposition {
    /// The [overlap](GlobalStorageBuilder::overlap) along I and J that suffices for all fields of
    /// `stencil` on the whole domain, if they are distinct storages. Collective.
    ///
    /// # Errors
    /// [`ErrorKind::Call`](crate::ErrorKind::Call) if the stencil cannot run on the domain, and
    /// [`ErrorKind::Distributed`](crate::ErrorKind::Distributed) if another rank has failed, or has
    /// another stencil.
    pub fn overlap_for(&self, stencil: &Stencil) -> Result<[usize; 2]> {
        let outline = Outline::new(
            self,
            stencil.compiled(),
            stencil.checked().analyse(self.tiling().domain, &[])?,
        )?;
        let arguments = &outline.overlaps.raw[..stencil.fields().len()];
        let widest = |axis| arguments.iter().map(|overlap: &[i64; 2]| overlap[axis]).max();
        Ok([I, J].map(|axis| widest(axis).unwrap_or(0) as usize))
    }
}

impl Outline {
    /// Collective.
    pub fn new(decomposition: &Decomposition, stencil: &Compiled, mut body: Body) -> Result<Self> {
        let (name, options) = (&stencil.checked.ir.name, stencil.options.meaning());
        let what = format!("another stencil, other options or another domain for `{name}`");
        decomposition.agree(&what, (stencil.fingerprint(options), body.domain))?;

        let segments = segments::cut(&mut body);
        let mut overlaps = index_vec![[0; 2]; body.fields.len()];
        let (stencil, periodic) = (stencil.checked.clone(), decomposition.periodic());
        let mut outline =
            Self { stencil, body, segments, overlaps: ByField::new(), reach: [0; 2], periodic };
        let (tiling, mut reach) = (decomposition.tiling(), [0; 2]);
        if let Some(position) = decomposition.position() {
            let (tile, territory) = (tiling.tile(position), tiling.territory(position));
            for segment in &outline.segments {
                for (field, cells) in share::reads(&outline.share(segment, territory, None)?) {
                    let (Some(hull), axes) = (cells.hull(), outline.body.fields[field].axes) else {
                        continue;
                    };
                    overlaps[field] = wider(overlaps[field], excess(hull, territory, axes));
                    reach = wider(reach, excess(hull, tile, axes));
                }
            }
        }
        overlaps.push(reach);
        outline.overlaps = decomposition.network().combine(overlaps.raw, wider)?.into();
        outline.reach = outline.overlaps.pop().unwrap_or_default();
        Ok(outline)
    }

    fn share(&self, segment: &Segment, area: Cuboid, hole: Option<Cuboid>) -> Result<Body> {
        segment.share(&self.body, area, hole).map_err(|error| self.stencil.refuse(error))
    }

    /// Whether the storage of an argument suits all ranks.
    fn check(&self, field: FieldId, storage: &GlobalStorage, touched: Cuboid) -> Result<()> {
        let Field { name, span, axes, .. } = &self.body.fields[field];
        let (decomposition, extent) = (storage.decomposition(), storage.extent());
        let (needed, overlap) = (self.overlaps[field], storage.overlap());
        if wider(needed, overlap) != overlap {
            let message = format!(
                "`{name}` needs an overlap of {needed:?} between ranks, but it has {overlap:?}"
            );
            let remedy =
                "give its builder an `overlap`, such as `Decomposition::overlap_for` finds";
            return Err(self.stencil.refuse(Diagnostic::error(*span, message).note(remedy)));
        }
        for axis in [I, J].into_iter().filter(|&axis| axes.has(axis)) {
            let size = decomposition.tiling().domain[axis];
            let goes_round = touched.start[axis] < 0 || touched.end[axis] > size;
            if decomposition.periodic()[axis] && goes_round && extent.end[axis] < size {
                let along = AXIS_NAMES[axis];
                let message =
                    format!("`{name}` is periodic along {along}, but ends before the domain");
                return Err(self.stencil.refuse(Diagnostic::error(*span, message)));
            }
        }
        Ok(())
    }

    /// Checks the `arguments`, and adds storages for the temporaries that cross a cut.
    pub fn storages(
        &self,
        decomposition: &Decomposition,
        arguments: &Storages,
    ) -> Result<Storages> {
        let mut storages = Storages::new();
        for ((id, field), reach) in self.body.fields.iter_enumerated().zip(self.body.reach()) {
            let range = |axis: usize| Some(reach.first[axis]?.0..reach.last[axis]?.0 + 1);
            let [i, j] = [I, J].map(|axis| range(axis).unwrap_or(0..1));
            let levels = if field.axes.has(K) { self.body.domain[K] } else { 1 };
            let touched = Cuboid::of_size([1, 1, levels]).with(I, i).with(J, j);
            storages.push(match arguments.get(id) {
                Some(Some(storage)) => {
                    self.check(id, storage, touched).map(|()| Some(storage.clone()))?
                }
                None if field.is_argument() => {
                    let builder =
                        GlobalStorageBuilder::for_temporary(decomposition, field, touched);
                    let overlap = self.overlaps[id].map(|width| width as usize);
                    Some(builder.overlap(overlap).filled(Scalar::zero(field.dtype))?)
                }
                _ => None,
            });
        }
        Ok(storages)
    }

    /// For each segment, the exchange before it.
    pub fn exchanges(
        &self,
        decomposition: &Decomposition,
        position: Position,
        storages: &Storages,
    ) -> Result<Vec<Exchange>> {
        let (tiling, periodic) = (decomposition.tiling(), decomposition.periodic());
        let mut exchanges: Vec<_> = self.segments.iter().map(|_| Exchange::default()).collect();
        for reader in tiling.around(position, self.reach, periodic) {
            for (index, segment) in self.segments.iter().enumerate() {
                let share = self.share(segment, tiling.territory(reader), None)?;
                for (&field, cells) in &share::reads(&share) {
                    // Beyond the domain a temporary is computed, as it is on one rank.
                    let is_parameter = field < self.stencil.ir.arguments().len();
                    let wraps = if is_parameter { periodic } else { [false; 2] };
                    let (need, storage) =
                        (Need { reader, field, cells, wraps }, given(storages, field));
                    // The outer halo holds what the other side held before the call.
                    exchanges[0].add(&need, storage, |link| link.shift != [0; 3]);
                    exchanges[index].add(&need, storage, |link| link.shift == [0; 3]);
                }
            }
        }
        Ok(exchanges)
    }

    /// This rank's share of `segment`: what needs no message, and what must wait for them.
    pub fn divide(
        &self,
        segment: &Segment,
        [tile, territory]: [Cuboid; 2],
        exchange: &Exchange,
    ) -> Result<[Option<Body>; 2]> {
        let mut awaited = Cells::new();
        for (field, cells) in exchange.awaited() {
            awaited.entry(field).or_default().insert(cells);
        }
        let waits = |body: &Body| {
            let is_awaited = |(field, cells): (&FieldId, &BoxSet)| {
                awaited.get(field).is_some_and(|awaited| cells.iter().any(|x| awaited.overlaps(x)))
            };
            share::reads(body).iter().any(is_awaited)
        };
        let whole = self.share(segment, territory, None)?;
        if !waits(&whole) {
            return Ok([Some(whole), None]);
        }
        for widening in (0..=MOST_WIDENING).filter(|_| !segment.in_place) {
            let area = self.interior([tile, territory], &awaited, widening);
            let interior = self.share(segment, area, None)?;
            if !interior.stages.is_empty() && !waits(&interior) {
                return Ok([Some(interior), Some(self.share(segment, territory, Some(area))?)]);
            }
        }
        Ok([None, Some(whole)])
    }

    /// `territory` without a rim on each side that is as wide as the strips that arrive there.
    fn interior(&self, [tile, territory]: [Cuboid; 2], awaited: &Cells, widening: i64) -> Cuboid {
        let mut area = territory;
        for (&field, cells) in awaited {
            let (Some(hull), axes) = (cells.hull(), self.body.fields[field].axes) else { continue };
            for axis in [I, J].into_iter().filter(|&axis| axes.has(axis)) {
                let (start, end) = (tile.start[axis], tile.end[axis]);
                let wraps_or_borders = |side: i64| side.abs() < Cuboid::FAR || self.periodic[axis];
                if hull.start[axis] < start && wraps_or_borders(territory.start[axis]) {
                    area.start[axis] =
                        area.start[axis].max(2 * start - hull.start[axis] + widening);
                }
                if hull.end[axis] > end && wraps_or_borders(territory.end[axis]) {
                    area.end[axis] = area.end[axis].min(2 * end - hull.end[axis] - widening);
                }
            }
        }
        area
    }
}
