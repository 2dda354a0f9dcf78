//! How a kernel's points are shared out among invocations, and how wide its accesses are.

use rustc_hash::{FxHashMap, FxHashSet};

use super::edges;
use super::grid::{Grid, Team};
use super::sweeps::{self, Sweep};
use crate::analysis::{Action, Offset, Touch};
use crate::ir::{BoxSet, FieldId, I, J, K};
use crate::plan::{BufferId, Home, Machine, Pass, Vectors, Width};
use crate::schedule::cost;
use crate::schedule::draft::{Draft, Task};
use crate::schedule::planner::Planner;
use crate::schedule::request::Request;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Walk {
    /// Levels are independent, and each has invocations of its own.
    Point,
    /// An invocation walks along its column.
    Column,
    /// Several share the levels of a column, and wait for each other between sweeps.
    Team,
    /// An invocation takes the level that the dispatch is for.
    Level,
}

pub(super) struct Shape<'d> {
    pub walk: Walk,
    pub sweeps: Vec<Sweep<'d>>,
    pub grid: Grid,
    /// For each buffer that the kernel accesses several elements at a time, the view that does.
    pub views: FxHashMap<BufferId, BufferId>,
    /// Whether it shares a dispatch with another part of the draft. Both then do without views,
    /// because a dispatch must not reach an element through two bindings.
    is_part: bool,
}

fn touches<'t>(tasks: impl IntoIterator<Item = &'t Task>) -> impl Iterator<Item = &'t Touch> {
    tasks.into_iter().flat_map(|task| &task.step.touches)
}

fn fields<'t>(touches: impl Iterator<Item = &'t Touch>) -> FxHashSet<FieldId> {
    touches.map(|touch| touch.field).collect()
}

/// Whether each level can have an invocation to itself. That has no room for a column, so what it
/// writes is in registers, or goes straight to its own point of an output.
fn is_independent(sweep: &Sweep, draft: &Draft) -> bool {
    let accesses = || sweep.tasks().into_iter().flat_map(Task::accesses);
    let written: FxHashSet<_> =
        accesses().filter_map(|(column, touch)| touch.writes.then_some(column)).collect();
    let written_fields: FxHashSet<_> = written.iter().map(|column| column.0).collect();
    let needs_column = |(column, touch): ((FieldId, Offset), &Touch)| match touch.level {
        None => written_fields.contains(&column.0),
        Some(_) => {
            let is_output = column.1 == [0, 0] && draft.outputs.contains(&column.0);
            touch.picks_component && written.contains(&column) && !is_output
        }
    };
    sweep.direction == 0 && !accesses().any(needs_column)
}

impl<'d> Shape<'d> {
    /// `None` if the kernel has no points.
    pub fn choose(draft: &'d Draft, planner: &mut Planner) -> Option<Self> {
        let (request, points) = (planner.request, draft.points());
        let (strategy, sweeps) = (&request.strategy, sweeps::fuse(&draft.units, &planner.fields));
        let independent = matches!(&sweeps[..], [only] if is_independent(only, draft));
        let columns = points.with(K, 0..1);
        let gains_from_window = strategy.walks
            && request.options.enables(Pass::Window)
            && columns.volume() >= strategy.least_invocations
            && reads_several_levels(draft);
        let walk = match independent && !gains_from_window {
            _ if draft.single_level => Walk::Level,
            true => Walk::Point,
            false => Walk::Column,
        };

        let mut grid = Grid::new(if walk == Walk::Point { &points } else { &columns })?;
        let wish = if independent { strategy.point_tile } else { strategy.column_tile };
        let wish = suited_to_accesses(wish, independent, draft, planner);
        grid.tile = tile(wish, &draft.tasks().collect::<Vec<_>>(), &grid, planner);
        let views = views(draft, &grid, planner);
        Some(Self { walk, sweeps, grid, views, is_part: false })
    }

    fn with(&self, grid: Grid) -> Self {
        Self { sweeps: self.sweeps.clone(), grid, views: FxHashMap::default(), ..*self }
    }

    /// With half the tile.
    pub fn halved(&self, draft: &Draft, planner: &mut Planner) -> Self {
        let mut half = self.with(self.grid.clone());
        half.grid.tile = halved(half.grid.tile);
        if !self.is_part {
            half.views = views(draft, &half.grid, planner);
        }
        half
    }

    /// If it walks along columns only because one statement reads other levels of another's result.
    pub fn in_teams(&self, draft: &'d Draft, planner: &Planner) -> Option<Self> {
        /// The lanes of a GPU's vector, and then as few as still fill a sector of its cache.
        const COLUMNS: [i64; 3] = [32, 16, 8];
        let (request, row) = (planner.request, self.grid.hull().len(I));
        let is_wanted = request.strategy.teams && request.options.enables(Pass::Team);
        if !is_wanted || self.walk != Walk::Column || !self.grid.is_one_box() {
            return None;
        }
        let sweeps = sweeps::independent(&draft.units, &planner.fields)?;
        let levels = draft.units.iter().map(|unit| unit.levels.end - unit.levels.start).max()?;

        let fills = |&columns: &i64| 4 * (-row).rem_euclid(columns) <= row;
        let columns = COLUMNS.into_iter().find(fills).unwrap_or(row.min(COLUMNS[2]));
        let members = (i64::from(request.strategy.workgroup_size) / columns).min(levels);
        let mut grid = Grid::of_boxes(vec![self.grid.hull()]);
        grid.team = Some(Team { columns, members });
        let pays =
            sweeps.len() > 1 && members > 1 && sweeps.iter().all(|it| is_independent(it, draft));
        pays.then(|| Self { walk: Walk::Team, sweeps, ..self.with(grid) })
    }

    /// The interior and the edges, if regions there take long. The lanes of a GPU run in step along
    /// I, so otherwise most would wait for a neighbour that is on an edge.
    pub fn parted(&self, draft: &Draft, planner: &Planner) -> Option<[Self; 2]> {
        let (request, hull) = (planner.request, self.grid.hull());
        let is_wanted = request.strategy.edge_time != u64::MAX && self.walk == Walk::Point;
        if !is_wanted || !request.options.enables(Pass::Interior) || !self.grid.is_one_box() {
            return None;
        }
        let mut interior = edges::interior(draft, hull, [1, 1]);
        let (inner, outer): (Vec<_>, Vec<_>) = draft.tasks().partition(|task| {
            let moved = |[i, j]: [i32; 2]| interior.shifted([i.into(), j.into(), 0]);
            task.demand.offsets().any(|offset| task.step.bounds.overlaps(moved(offset)))
        });
        let time = |task: &&Task| request.costs().step(&task.step) * task.demand.len() as u64;
        let pays = outer.iter().map(time).sum::<u64>() >= request.strategy.edge_time
            && interior != hull
            && !interior.is_empty();
        if !pays {
            return None;
        }

        // Without vectors, a wider tile would scatter the accesses of neighbouring invocations.
        let wish = [request.strategy.point_tile[I].min(2), along_j(request.strategy.point_tile)[J]];
        let tile = tile(wish, &inner, &Grid::of_boxes(vec![interior]), planner);
        [I, J].into_iter().for_each(|axis| interior.end[axis] -= interior.len(axis) % tile[axis]);
        let mut frame = BoxSet::from(hull);
        frame.remove(interior);
        let mut grids = [vec![interior], frame.iter().collect()].map(Grid::of_boxes);
        grids[0].tile = tile;
        Some(grids.map(|grid| Self { is_part: true, ..self.with(grid) }))
    }

    pub fn title(&self) -> String {
        let walk = match self.walk {
            Walk::Point => "One invocation per point",
            Walk::Column => "One invocation per column",
            Walk::Team => "Several invocations per column",
            Walk::Level => "One level of a sweep",
        };
        match self.grid.tile {
            [1, 1] => walk.to_owned(),
            [i, j] => format!("{walk}, in tiles of {i} by {j}"),
        }
    }
}

fn reads_several_levels(draft: &Draft) -> bool {
    let mut first = FxHashMap::default();
    touches(draft.tasks()).filter(|touch| touch.level.is_some()).any(|touch| {
        *first.entry((touch.field, touch.offset)).or_insert(touch.level) != touch.level
    })
}

fn halved(mut tile: [i64; 2]) -> [i64; 2] {
    tile[if tile[J] >= tile[I] { J } else { I }] /= 2;
    tile
}

/// For a GPU without vectors, whose neighbouring invocations should take neighbouring elements.
fn along_j(tile: [i64; 2]) -> [i64; 2] {
    [1, tile[I].max(tile[J])]
}

/// The fields of `draft` that are in memory, if each is sure to have a binding to itself. Buffers of
/// different widths cannot share one.
fn fields_bound_apart(draft: &Draft, planner: &Planner) -> Option<Vec<FieldId>> {
    let mut stored = Vec::from_iter(fields(touches(draft.tasks())));
    stored.retain(|field| planner.buffer_of.contains_key(field));
    stored.sort_unstable();
    let Request { shape, target, .. } = planner.request;
    // The binding of a slab, which another kernel may need, would overlap that of a view.
    let rivals = if target.binds_apart { shape.given().count() } else { 0 };
    let fields = rivals.max(stored.len() + draft.snapshots.len());
    (fields <= target.separate_fields()).then_some(stored)
}

/// The strategy's tile, changed for the widths of the fields.
fn suited_to_accesses(
    mut tile: [i64; 2],
    independent: bool,
    draft: &Draft,
    planner: &Planner,
) -> [i64; 2] {
    let element_bytes = |touch: &Touch| planner.fields[touch.field].dtype.widened().size();
    let stored = touches(draft.tasks()).filter(|it| planner.buffer_of.contains_key(&it.field));
    let is_wide = stored.map(element_bytes).any(|bytes| bytes == 8);
    let holds_much = !independent || draft.tasks().any(|task| task.demand.len() > 1);
    tile[I] = match planner.request.strategy.vectors {
        Vectors::Widest if fields_bound_apart(draft, planner).is_none() => return along_j(tile),
        // With one vector per row of a tile, neighbouring invocations touch neighbouring ones.
        Vectors::Widest if is_wide => tile[I].min(2),
        // There is nothing to pack, and each value takes two of a processor's few registers.
        Vectors::Packed if is_wide && holds_much => (tile[I] / 2).max(1),
        _ => tile[I],
    };
    tile
}

/// As much of `wish` as pays for `tasks`. The points of a tile take turns in a `while` loop, so they
/// have nothing to share there.
fn tile(wish: [i64; 2], tasks: &[&Task], grid: &Grid, planner: &Planner) -> [i64; 2] {
    let (Request { strategy, target, options, .. }, hull) = (planner.request, grid.hull());
    let has_loop = tasks.iter().any(|task| matches!(task.step.action, Action::Loop { .. }));
    if has_loop || !grid.is_one_box() || !options.enables(Pass::Tile) {
        return [1, 1];
    }
    // Recomputed steps are mostly shared within a tile, so each counts once.
    let code: u64 = tasks.iter().map(|task| cost::code_size(&task.step, target)).sum();
    let mut tile = [I, J].map(|axis| wish[axis].min(1 << hull.len(axis).ilog2()));
    loop {
        let points = tile[I] * tile[J];
        let affordable = code * points as u64 <= strategy.tile_code
            && hull.volume() / points >= strategy.least_invocations
            // A processor would have to check every access of the rows that can overhang.
            && (target.machine != Machine::Processor || hull.len(J) % tile[J] == 0);
        if affordable || points == 1 {
            return tile;
        }
        tile = halved(tile);
    }
}

/// A vector must lie within one tile if it is written, and at the same place in every tile.
fn views(draft: &Draft, grid: &Grid, planner: &mut Planner) -> FxHashMap<BufferId, BufferId> {
    let Request { strategy, target, options, .. } = planner.request;
    let computed = fields(touches(draft.tasks()).filter(|touch| touch.is_computed()));
    let stored = fields_bound_apart(draft, planner).filter(|_| options.enables(Pass::Vector));
    let view = |field: FieldId| {
        let id = planner.buffer_of[&field];
        let buffer = &planner.buffers[id];
        let width = match strategy.vectors.width(buffer.dtype.size(), target) {
            Width::Vector(4) if grid.tile[I] == 2 => Width::Vector(2),
            width => width,
        };
        let lanes = width.lanes() as i64;
        let first = buffer.layout.offset(buffer.origin) + grid.hull().start[I];
        let suits = matches!(buffer.home, Home::Argument(_))
            && buffer.layout.suits_vectors(width.lanes())
            && !computed.contains(&field)
            && grid.tile[I] % lanes == 0
            && (first % lanes == 0 || !draft.outputs.contains(&field));
        (width != Width::One && suits).then(|| (id, planner.view(id, width)))
    };
    stored.into_iter().flatten().filter_map(view).collect()
}
