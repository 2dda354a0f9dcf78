//! How a kernel's points are shared out among invocations, and how wide its accesses are.

use rustc_hash::{FxHashMap, FxHashSet};

use super::grid::Grid;
use super::sweeps::Sweep;
use crate::analysis::{Action, Touch};
use crate::ir::{FieldId, I, J, K};
use crate::plan::{BufferId, Home, Machine, Pass, Vectors, Width};
use crate::schedule::cost;
use crate::schedule::draft::Draft;
use crate::schedule::planner::Planner;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Walk {
    /// Levels are independent, and each has invocations of its own.
    Point,
    /// An invocation walks along its column.
    Column,
    /// An invocation takes the level that the dispatch is for.
    Level,
}

pub(super) struct Shape {
    pub walk: Walk,
    pub grid: Grid,
    /// For each buffer that the kernel accesses several elements at a time, the view that does.
    pub views: FxHashMap<BufferId, BufferId>,
}

fn touches(draft: &Draft) -> impl Iterator<Item = &Touch> {
    draft.tasks().flat_map(|task| &task.step.touches)
}

impl Shape {
    /// `None` if the kernel has no points.
    pub fn choose(draft: &Draft, sweeps: &[Sweep], planner: &mut Planner) -> Option<Self> {
        let (request, points) = (planner.request, draft.points());
        let strategy = &request.strategy;
        let written: FxHashSet<_> = touches(draft).filter(|x| x.writes).map(|x| x.field).collect();
        let computed: FxHashSet<_> =
            touches(draft).filter(|touch| touch.is_computed()).map(|touch| touch.field).collect();
        // Scratch memory is per column, so the levels of a column cannot share it.
        let independent =
            matches!(sweeps, [Sweep { direction: 0, .. }]) && written.is_disjoint(&computed);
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
        if grid.is_one_box() && request.options.enables(Pass::Tile) {
            grid.tile = tile(independent, draft, &grid, planner);
        }
        let vectors = request.options.enables(Pass::Vector);
        let views = if vectors { views(draft, &grid, &computed, planner) } else { <_>::default() };
        Some(Self { walk, grid, views })
    }

    pub fn title(&self) -> String {
        let walk = match self.walk {
            Walk::Point => "One invocation per point",
            Walk::Column => "One invocation per column",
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
    touches(draft).filter(|touch| touch.level.is_some()).any(|touch| {
        *first.entry((touch.field, touch.offset)).or_insert(touch.level) != touch.level
    })
}

/// As much of the strategy's tile as pays. The points of a tile take turns in a `while` loop, so
/// they have nothing to share there.
fn tile(independent: bool, draft: &Draft, grid: &Grid, planner: &Planner) -> [i64; 2] {
    let (strategy, target, hull) =
        (&planner.request.strategy, &planner.request.target, grid.hull());
    if draft.tasks().any(|task| matches!(task.step.action, Action::Loop { .. })) {
        return [1, 1];
    }
    // Recomputed steps are mostly shared within a tile, so each counts once.
    let code: u64 = draft.tasks().map(|task| cost::code_size(&task.step, target)).sum();
    let wish = if independent { strategy.point_tile } else { strategy.column_tile };
    let mut tile = [I, J].map(|axis| wish[axis].min(1 << hull.len(axis).ilog2()));
    let element_bytes = |touch: &Touch| planner.fields[touch.field].dtype.widened().size();
    let stored = touches(draft).filter(|touch| planner.buffer_of.contains_key(&touch.field));
    if stored.map(element_bytes).any(|bytes| bytes == 8) {
        let holds_much = !independent || draft.tasks().any(|task| task.demand.len() > 1);
        tile[I] = match strategy.vectors {
            // With one vector per row of a tile, neighbouring invocations touch neighbouring ones.
            Vectors::Widest => tile[I].min(2),
            // There is nothing to pack, and each value takes two of a processor's few registers.
            Vectors::Packed if holds_much => (tile[I] / 2).max(1),
            _ => tile[I],
        };
    }
    loop {
        let points = tile[I] * tile[J];
        let affordable = code * points as u64 <= strategy.tile_code
            && hull.volume() / points >= strategy.least_invocations
            // A processor would have to check every access of the rows that can overhang.
            && (target.machine != Machine::Processor || hull.len(J) % tile[J] == 0);
        if affordable || points == 1 {
            return tile;
        }
        tile[if tile[J] >= tile[I] { J } else { I }] /= 2;
    }
}

/// A vector must lie within one tile if it is written, and at the same place in every tile.
fn views(
    draft: &Draft,
    grid: &Grid,
    computed: &FxHashSet<FieldId>,
    planner: &mut Planner,
) -> FxHashMap<BufferId, BufferId> {
    let (strategy, target) = (&planner.request.strategy, &planner.request.target);
    let mut fields: Vec<_> = touches(draft).map(|touch| touch.field).collect();
    fields.retain(|field| planner.buffer_of.contains_key(field));
    fields.sort_unstable();
    fields.dedup();
    // Buffers of different widths cannot share a binding.
    if fields.len() + draft.snapshots.len() > target.separate_fields() {
        return FxHashMap::default();
    }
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
    fields.into_iter().filter_map(view).collect()
}
