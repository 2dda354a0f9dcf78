//! Turns a draft into the code of one invocation.
//!
//! Each field at each horizontal offset is a [`Column`] of its own, so a recomputed temporary is
//! just another variable, and what remains is a program along K. It is executed symbolically:
//! [`steps`] evaluates statements, [`registers`] keeps the current level and its neighbours in
//! values, and [`memory`] loads and stores whatever those do not hold.

mod grid;
mod memory;
mod registers;
mod steps;
mod sweeps;
mod tile;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::draft::{Draft, Task};
use super::graph::Graph;
use super::{Pass, Planner, TooLarge, cost};
use crate::analysis::Offset;
use crate::ir::*;
use crate::plan::{BufferId, Home, Kernel, Use, ValueId};
use grid::Grid;
use registers::{Frame, Mode, Slot};
use sweeps::{Sweep, column_of};

type ColumnId = usize;

/// One field at one horizontal offset from the invocation's first point.
struct Column {
    field: FieldId,
    offset: Offset,
    /// The point of the tile that it belongs to.
    owner: Offset,
    /// Holds its values from before the kernel; without it they are undefined.
    initial: Option<BufferId>,
    /// Takes what the kernel writes: the field itself if this is the owner's column of an output,
    /// otherwise scratch memory, which goes away if nothing loads from it.
    backing: Option<BufferId>,
    /// The levels that may have been written so far.
    written: BoxSet,
    /// Whether every access goes to memory, because this sweep writes it and computes indices.
    direct: bool,
}

struct Builder<'a, 'p> {
    planner: &'a mut Planner<'p>,
    graph: Graph,
    /// The points of a tile, from its first.
    tile: Vec<Offset>,
    /// The box of all points that have an invocation.
    hull: Cuboid,
    /// I and J of the invocation's first point.
    position: [ValueId; 2],
    columns: Vec<Column>,
    /// By point of the tile, field, and offset from that point.
    column_ids: FxHashMap<(Offset, FieldId, Offset), ColumnId>,
    /// The first buffer that is this kernel's scratch memory.
    first_scratch: BufferId,
    frame: Frame,
    /// Values at absolute levels that earlier segments left in registers.
    held: FxHashMap<Slot, ValueId>,
    /// The J offsets at which each buffer is accessed.
    reach: FxHashMap<BufferId, [i64; 2]>,
    faults: bool,
}

/// `None` if the kernel has no effect.
pub(super) fn build(draft: &Draft, planner: &mut Planner) -> Result<Option<Kernel>, TooLarge> {
    // Whether scratch columns fit private arrays is known only once the dead ones are gone.
    draft.outputs.iter().for_each(|&field| planner.reserve(field));
    let shared_buffers = planner.buffers.len();
    let private = planner.request.enabled(Pass::PrivateColumns);
    match build_with(draft, planner, private)? {
        (_, bytes) if bytes > tile::most_private_bytes(&planner.request.target) => {
            planner.buffers.truncate(shared_buffers);
            Ok(build_with(draft, planner, false)?.0)
        }
        (kernel, _) => Ok(kernel),
    }
}

/// Also returns the bytes of private arrays per invocation.
fn build_with(
    draft: &Draft,
    planner: &mut Planner,
    private: bool,
) -> Result<(Option<Kernel>, u64), TooLarge> {
    let sweeps = sweeps::fuse(&draft.units, &planner.fields);
    let mut points = draft.points();
    if points.is_empty() {
        return Ok((None, 0));
    }
    // Scratch memory is per column, so the levels of a column cannot share it.
    let touches = || draft.tasks().flat_map(|task| &task.step.touches);
    let written: rustc_hash::FxHashSet<_> =
        touches().filter(|touch| touch.writes).map(|touch| touch.field).collect();
    let needs_scratch = touches().any(|touch| {
        (touch.level.is_none() || touch.picks_component) && written.contains(&touch.field)
    });
    let by_point =
        matches!(sweeps[..], [Sweep { direction: 0, .. }]) && !draft.single_level && !needs_scratch;
    if !by_point {
        points = points.with(K, 0..1);
    }
    let mut grid = Grid::new(&points);
    if grid.is_one_box() && planner.request.enabled(Pass::Tile) {
        grid.tile = tile::choose(draft, by_point, grid.hull(), &planner.request.target);
    }
    let patches = grid.patches().ok_or(TooLarge::Domain)?;

    let mut graph = Graph::default();
    let [i, j, k] = grid.point(&patches, &mut graph);
    let tile = (0..grid.tile[J])
        .flat_map(|j| (0..grid.tile[I]).map(move |i| [i as i32, j as i32]))
        .collect();
    let mut builder = Builder {
        first_scratch: planner.buffers.len(),
        planner,
        graph,
        tile,
        hull: grid.hull(),
        position: [i, j],
        columns: Vec::new(),
        column_ids: FxHashMap::default(),
        frame: Frame::new(Mode::Alone, k, grid.hull().range(K)),
        held: FxHashMap::default(),
        reach: FxHashMap::default(),
        faults: false,
    };
    builder.add_columns(draft, private);
    builder.fill_scratch();
    let title = if by_point {
        builder.alone(&sweeps[0], k, grid.hull().range(K));
        "One invocation per point"
    } else if draft.single_level {
        let levels = draft.units[0].levels.clone();
        let k = builder.graph.node(crate::plan::Instruction::Level, DType::I32);
        builder.graph.assume(k, levels.start..=levels.end - 1);
        builder.alone(&Sweep { units: &draft.units, direction: 0 }, k, levels);
        "One level of a sweep"
    } else {
        sweeps.iter().for_each(|sweep| builder.sweep(sweep));
        "One invocation per column"
    };
    let title = match grid.tile {
        [1, 1] => title.to_owned(),
        [i, j] => format!("{title}, in tiles of {i} by {j}"),
    };

    let Builder { planner, graph, first_scratch, reach, faults, .. } = builder;
    let liveness = graph.liveness(|buffer| buffer >= first_scratch);
    let used: std::collections::BTreeSet<_> =
        liveness.loaded.union(&liveness.stored).copied().collect();
    let private_bytes = used
        .iter()
        .map(|&id| &planner.buffers[id])
        .filter(|b| b.home == Home::Private)
        .map(|b| b.bytes())
        .sum();
    let uses = used
        .into_iter()
        .map(|buffer| Use {
            buffer,
            reach: reach[&buffer],
            writes: liveness.stored.contains(&buffer),
        })
        .collect();
    let code = graph.place(&liveness, planner.request.enabled(Pass::Branch));
    Ok((
        Some(Kernel { title, cut: draft.cut.clone(), patches, uses, code, can_fault: faults }),
        private_bytes,
    ))
}

impl Builder<'_, '_> {
    /// Every column of every point of the tile. Those that are only read are shared.
    fn add_columns(&mut self, draft: &Draft, private: bool) {
        let mut written = FxHashMap::default();
        let mut all = Vec::new();
        for Task { step, demand } in draft.tasks() {
            for (&at, touch) in
                demand.keys().flat_map(|at| step.touches.iter().map(move |touch| (at, touch)))
            {
                let column = column_of(touch, at);
                *written.entry(column).or_insert_with(|| (all.push(column), false).1) |=
                    touch.writes;
            }
        }
        let mut shared = FxHashMap::default();
        for owner in self.tile.clone() {
            for &(field, from_owner) in &all {
                let source = draft.snapshots.get(&(field, from_owner)).copied().unwrap_or(field);
                let is_output = from_owner == [0, 0] && draft.outputs.contains(&field);
                let initial = self.planner.filled_buffer(source);
                let offset = [I, J].map(|axis| owner[axis] + from_owner[axis]);
                let next = self.columns.len();
                let writes = written[&(field, from_owner)];
                let id =
                    if writes { next } else { *shared.entry((source, offset)).or_insert(next) };
                if id == next {
                    let backing = writes.then(|| match is_output {
                        true => self.planner.buffer_of[&field],
                        false => self.planner.scratch(field, (!private).then_some(self.hull)),
                    });
                    self.columns.push(Column {
                        field,
                        offset,
                        owner,
                        initial,
                        backing,
                        written: <_>::default(),
                        direct: false,
                    });
                }
                self.column_ids.insert((owner, field, from_owner), id);
            }
        }
    }

    /// Every access of `tasks`, with its column.
    fn touches<'t>(&self, tasks: &[&'t Task]) -> Vec<(ColumnId, &'t crate::analysis::Touch)> {
        let mut touches = Vec::new();
        for (&owner, task) in
            self.tile.iter().flat_map(|owner| tasks.iter().map(move |task| (owner, *task)))
        {
            for (&at, touch) in task
                .demand
                .keys()
                .flat_map(|at| task.step.touches.iter().map(move |touch| (at, touch)))
            {
                let (field, offset) = column_of(touch, at);
                touches.push((self.column_ids[&(owner, field, offset)], touch));
            }
        }
        touches
    }

    fn mark_direct(&mut self, sweep: &Sweep) {
        let (mut writes, mut computed) =
            (vec![false; self.columns.len()], vec![false; self.columns.len()]);
        for (column, touch) in self.touches(&sweep.tasks(&sweep.levels())) {
            writes[column] |= touch.writes;
            computed[column] |= touch.level.is_none() || touch.picks_component;
        }
        for (id, column) in self.columns.iter_mut().enumerate() {
            column.direct = writes[id] && computed[id];
        }
        self.held.retain(|slot, _| !self.columns[slot.column].direct);
    }

    /// The one level `k`, which is somewhere in `levels`.
    fn alone(&mut self, sweep: &Sweep, k: ValueId, levels: Range<i64>) {
        self.mark_direct(sweep);
        self.frame = Frame::new(Mode::Alone, k, levels.clone());
        self.run(&sweep.tasks(&levels));
        self.write_back();
    }

    fn sweep(&mut self, sweep: &Sweep) {
        self.mark_direct(sweep);
        let target = self.planner.request.target;
        let size = |task: &Task| cost::code_size(&task.step, &target) * task.demand.len() as u64;
        for levels in sweep.segments(self.planner.request.enabled(Pass::Peel), size) {
            let tasks = sweep.tasks(&levels);
            if levels.end - levels.start == 1 {
                self.one_level(&tasks, levels.start);
            } else {
                self.level_loop(&tasks, levels, if sweep.direction < 0 { -1 } else { 1 });
            }
        }
    }
}
