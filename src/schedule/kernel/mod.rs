//! Turns a draft into the code of one invocation.
//!
//! Each field at each horizontal offset is one of the [`columns`], so a recomputed temporary is
//! just another variable, and what remains is a program along K. It is executed symbolically, by
//! layers that each use only those after it: [`walk`] goes through the levels, [`steps`] evaluates
//! statements, [`registers`] keeps the current level and its neighbours in values, and [`memory`]
//! loads and stores whatever those do not hold.
//!
//! Assumes that the invocations of the draft are independent, and that the planner knows which
//! buffers earlier kernels have filled. Guarantees that an invocation stores only to its own tile,
//! and only where the stencil writes. Loads have no such guard: those whose values go unused may
//! lie outside their buffers.

mod area;
mod builder;
mod columns;
mod edges;
mod gait;
mod grid;
mod level_loop;
mod memory;
mod registers;
mod residence;
mod scratch;
mod shape;
mod steps;
mod sweeps;
mod visits;
mod walk;

use super::draft::Draft;
use super::planner::Planner;
use super::request::TooLarge;
use super::{pressure, traffic};
use crate::plan::{Kernel, Pass, Patch, Use};
use builder::Builder;
use columns::Residences;
use residence::Census;
use shape::Shape;

/// None if the draft has no effect, and two if its edges have invocations of their own.
pub(super) fn build(draft: &Draft, planner: &mut Planner) -> Result<Vec<Kernel>, TooLarge> {
    draft.outputs.iter().for_each(|&field| planner.reserve(field));
    let Some(shape) = Shape::choose(draft, planner) else { return Ok(Vec::new()) };
    let mut drafter = Drafter { draft, traffic: traffic::of(draft, planner), planner };
    let in_teams = shape.in_teams(draft, drafter.planner);
    if let Some(kernel) = in_teams.map(|shape| drafter.housed(&shape)).transpose()?.flatten() {
        return Ok(vec![kernel]);
    }
    let Some([interior, edges]) = shape.parted(draft, drafter.planner) else {
        return Ok(vec![drafter.fitted(shape)?]);
    };
    let (interior, edges) = (drafter.fitted(interior)?, drafter.fitted(edges)?);
    Ok(vec![interior, Kernel { is_beside: true, cut: None, traffic: 0, ..edges }])
}

/// Tries shapes for one draft. What a kernel needs is known only once its dead code is gone.
struct Drafter<'a, 'p> {
    draft: &'a Draft,
    planner: &'a mut Planner<'p>,
    traffic: u64,
}

impl Drafter<'_, '_> {
    /// With as much of the tile of `shape` as the registers allow.
    fn fitted(&mut self, mut shape: Shape) -> Result<Kernel, TooLarge> {
        let most = self.planner.request.strategy.registers;
        loop {
            let kernel = self.housed(&shape)?.expect("only teams lack a place for their columns");
            let is_tiled = shape.grid.tile != [1, 1] && most != u64::MAX;
            if !is_tiled || pressure::of(&kernel.code, &self.planner.buffers) <= most {
                return Ok(kernel);
            }
            shape = shape.halved(self.draft, self.planner);
        }
    }

    /// With its scratch columns where they cost least. `None` if no place suits `shape`.
    fn housed(&mut self, shape: &Shape) -> Result<Option<Kernel>, TooLarge> {
        let patches = shape.grid.patches().ok_or(TooLarge)?;
        let shared_buffers = self.planner.buffers.len();
        let trial = Residences::private(shape, self.planner);
        let (kernel, census) = self.generate(shape, &patches, &trial);
        let settled = Residences::settle(&census, &kernel, shape, self.draft, self.planner);
        if settled.as_ref() == Some(&trial) {
            return Ok(Some(kernel));
        }
        self.planner.buffers.truncate(shared_buffers);
        Ok(settled.map(|residences| self.generate(shape, &patches, &residences).0))
    }

    fn generate(
        &mut self,
        shape: &Shape,
        patches: &[Patch],
        residences: &Residences,
    ) -> (Kernel, Census) {
        let mut builder = Builder::new(self.draft, shape, patches, residences, self.planner);
        walk::run(&mut builder, self.draft, shape);

        let Builder { planner, mut graph, mut ledger, columns, interior, can_fault, .. } = builder;
        let liveness = graph.liveness(|buffer| ledger.is_scratch(buffer));
        let census = Census::take(&columns, &ledger, &liveness);
        let mut used = liveness.loaded.union(&liveness.stored).copied().collect();
        graph.redirect(&ledger.share_scratch(&mut used, &planner.buffers));
        let describe = |buffer| Use {
            buffer,
            reach: ledger.reach(buffer),
            writes: ledger.is_scratch(buffer) || liveness.stored.contains(&buffer),
        };
        let (costs, options) = (planner.request.costs(), planner.request.options);
        let code = graph.place(&liveness, options.enables(Pass::Branch).then_some(costs));
        let kernel = Kernel {
            title: shape.title(),
            cut: self.draft.cut.clone(),
            is_beside: false,
            workgroup_size: residences.workgroup_size,
            patches: patches.to_vec(),
            interior,
            uses: used.into_iter().map(describe).collect(),
            time: costs.time(&code.body, &code),
            code,
            can_fault,
            traffic: self.traffic,
        };
        (kernel, census)
    }
}
