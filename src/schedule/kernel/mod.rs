//! Turns a draft into the code of one invocation.
//!
//! Each field at each horizontal offset is a [`Column`] of its own, so a recomputed temporary is
//! just another variable, and what remains is a program along K. It is executed symbolically:
//! [`steps`] evaluates statements, [`registers`] keeps the current level and its neighbours in
//! values, and [`memory`] loads and stores whatever those do not hold.

mod area;
mod columns;
mod edges;
mod grid;
mod memory;
mod registers;
mod scratch;
mod shape;
mod steps;
mod sweeps;
mod visits;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, Task};
use super::graph::Graph;
use super::{Planner, TooLarge, cost, traffic};
use crate::analysis::Offset;
use crate::ir::*;
use crate::plan::{BufferId, Floats, Home, Instruction, Kernel, Pass, Patch, Use, ValueId};
use area::Area;
use columns::{Column, ColumnId};
use registers::{Frame, Mode, Slot};
use scratch::Usage;
use shape::{Shape, Walk};
use sweeps::{Segment, Sweep};

struct Builder<'a, 'p> {
    planner: &'a mut Planner<'p>,
    graph: Graph,
    /// The points of a tile, from its first.
    tile: Vec<Offset>,
    /// The box of all points that have an invocation.
    hull: Cuboid,
    /// The part of it where no region along an edge applies.
    interior: Cuboid,
    /// I and J of the invocation's first point.
    position: [ValueId; 2],
    columns: Vec<Column>,
    /// By point of the tile, field, and offset from that point.
    column_ids: FxHashMap<(Offset, FieldId, Offset), ColumnId>,
    /// The columns whose every access goes to memory, because this sweep writes them and computes
    /// indices.
    direct: FxHashSet<ColumnId>,
    /// The first buffer that is this kernel's scratch memory.
    first_scratch: BufferId,
    frame: Frame,
    /// Values at absolute levels that earlier segments left in registers.
    held: BTreeMap<Slot, ValueId>,
    usage: FxHashMap<BufferId, Usage>,
    /// The sweeps that are finished.
    sweeps: usize,
    faults: bool,
}

/// `None` if the kernel has no effect.
pub(super) fn build(draft: &Draft, planner: &mut Planner) -> Result<Option<Kernel>, TooLarge> {
    draft.outputs.iter().for_each(|&field| planner.reserve(field));
    let sweeps = sweeps::fuse(&draft.units, &planner.fields);
    let Some(shape) = Shape::choose(draft, &sweeps, planner) else { return Ok(None) };
    let patches = shape.grid.patches().ok_or(TooLarge)?;
    let generate = |planner: &mut Planner, private| {
        let mut builder = Builder::new(draft, &shape, &patches, planner);
        builder.add_columns(draft, &shape, private);
        builder.fill_scratch(draft);
        builder.walk(draft, shape.walk, &sweeps);
        builder.finish(draft, &shape, patches.clone())
    };

    // Whether scratch columns fit private arrays is known only once the dead ones are gone.
    let shared_buffers = planner.buffers.len();
    let kernel = generate(planner, planner.request.options.enables(Pass::PrivateColumns));
    let used = kernel.uses.iter().map(|used| &planner.buffers[used.buffer]);
    let private = used.filter(|buffer| buffer.home == Home::Private);
    if private.map(|buffer| buffer.bytes()).sum::<u64>() <= planner.request.strategy.private_bytes {
        return Ok(Some(kernel));
    }
    planner.buffers.truncate(shared_buffers);
    Ok(Some(generate(planner, false)))
}

impl<'a, 'p> Builder<'a, 'p> {
    fn new(draft: &Draft, shape: &Shape, patches: &[Patch], planner: &'a mut Planner<'p>) -> Self {
        let (grid, hull) = (&shape.grid, shape.grid.hull());
        let mut graph = Graph::new(planner.request.options.floats == Floats::Fast);
        let [i, j, k] = grid.point(patches, &mut graph);
        let row = |j| (0..grid.tile[I] as i32).map(move |i| [i, j]);
        let has_interior = grid.is_one_box() && planner.request.options.enables(Pass::Interior);
        Self {
            first_scratch: planner.buffers.len(),
            planner,
            graph,
            tile: (0..grid.tile[J] as i32).flat_map(row).collect(),
            hull,
            interior: if has_interior { edges::interior(draft, hull, grid.tile) } else { hull },
            position: [i, j],
            columns: Vec::new(),
            column_ids: FxHashMap::default(),
            direct: FxHashSet::default(),
            frame: Frame::new(Mode::Alone, k, hull.range(K)),
            held: BTreeMap::new(),
            usage: FxHashMap::default(),
            sweeps: 0,
            faults: false,
        }
    }

    fn walk(&mut self, draft: &Draft, walk: Walk, sweeps: &[Sweep]) {
        match walk {
            Walk::Point => self.alone(&sweeps[0], self.frame.k),
            Walk::Column => sweeps.iter().for_each(|sweep| self.sweep(sweep)),
            Walk::Level => {
                let levels = draft.units[0].levels.clone();
                let k = self.graph.node(Instruction::Level, DType::I32);
                self.graph.assume(k, levels.start..=levels.end - 1);
                self.alone(&Sweep { units: &draft.units, direction: 0 }, k);
            }
        }
    }

    fn segments<'s>(&self, sweep: &Sweep<'s>) -> Vec<Segment<'s>> {
        let request = self.planner.request;
        let size =
            |task: &Task| cost::code_size(&task.step, &request.target) * task.demand.len() as u64;
        sweep.segments(request.options.enables(Pass::Peel), size)
    }

    /// The one level `k`.
    fn alone(&mut self, sweep: &Sweep, k: ValueId) {
        self.mark_direct(sweep);
        for Segment { levels, tasks } in self.segments(sweep) {
            let applies = self.between(k, levels.clone());
            let applies = self.graph.name(applies, "in_interval");
            self.frame = Frame::new(Mode::Alone, k, levels);
            self.run(&tasks);
            self.write_back(applies);
        }
    }

    fn sweep(&mut self, sweep: &Sweep) {
        self.mark_direct(sweep);
        for Segment { levels, tasks } in self.segments(sweep) {
            if levels.end - levels.start == 1 {
                self.one_level(&tasks, levels.start);
            } else {
                self.level_loop(&tasks, levels, if sweep.direction < 0 { -1 } else { 1 });
            }
        }
        self.sweeps += 1;
    }

    fn finish(mut self, draft: &Draft, shape: &Shape, patches: Vec<Patch>) -> Kernel {
        let liveness = self.graph.liveness(|buffer| buffer >= self.first_scratch);
        let mut used = liveness.loaded.union(&liveness.stored).copied().collect();
        self.share_scratch(&mut used);
        let describe = |buffer| Use {
            buffer,
            reach: self.usage[&buffer].reach,
            writes: buffer >= self.first_scratch || liveness.stored.contains(&buffer),
        };
        Kernel {
            title: shape.title(),
            cut: draft.cut.clone(),
            patches,
            uses: used.into_iter().map(describe).collect(),
            code: self.graph.place(&liveness, self.planner.request.options.enables(Pass::Branch)),
            can_fault: self.faults,
            traffic: traffic::of(draft, self.planner),
        }
    }
}
