//! Compiles formulas, and runs them.

use std::sync::{Arc, Mutex};

use smallvec::SmallVec;

use super::kernel::{self, Entry};
use super::native::{Frame, Native};
use super::stencil::Processor;
use super::tiles::Tiles;
use super::unit::Unit;
use crate::backend::host::{Evaluator, Locked};
use crate::backend::{Activity, Journal, Label, lock};
use crate::ir::{Cuboid, FieldId, Formula, Result, Scalar};
use crate::plan::{Strategy, Target};
use crate::schedule::{Pace, plan_formula};

type Paces = SmallVec<[Pace; 8]>;

/// Vectors need to know which walks go from neighbour to neighbour, so a formula has code for each
/// mixture of paces that it has met.
pub(super) struct Variants {
    processor: Arc<Processor>,
    formula: Formula,
    known: Mutex<Vec<(Paces, Arc<Variant>)>>,
}

struct Variant {
    native: Native,
    entry: Entry,
    /// Of one pass at one point, in the units of the cost model.
    time: u64,
}

impl Variants {
    pub fn new(processor: Arc<Processor>, formula: Formula) -> Self {
        Self { processor, formula, known: Mutex::default() }
    }

    fn variant(&self, scalars: &[Scalar], journal: &Journal) -> Result<Arc<Variant>> {
        let pace = |walk| match scalars[Formula::stride(walk, 0).index()].integer() {
            0 => Pace::Zero,
            1 => Pace::One,
            _ => Pace::Any,
        };
        let paces: Paces = self.formula.walks.indices().map(pace).collect();
        let mut known = lock(&self.known);
        if let Some((_, variant)) = known.iter().find(|(its, _)| *its == paces) {
            return Ok(variant.clone());
        }
        let label = Label::new(Activity::Compile, self.formula.name, 0);
        let variant = Arc::new(journal.time(label, || self.compile(&paces))?);
        known.push((paces, variant.clone()));
        Ok(variant)
    }

    fn compile(&self, paces: &[Pace]) -> Result<Variant> {
        // What a series comes back to stays in the first-level cache: the totals of a strip, or the
        // lines of a few points that lie far apart.
        let is_scattered = self.formula.series.is_some() && paces[1..].contains(&Pace::Any);
        let cache_bytes = if is_scattered { 1 } else { 32 << 10 };
        let strategy = Strategy { lanes: Some(8), cache_bytes, ..Strategy::PLAIN };
        let pace = |walk: FieldId| paces[walk.index()];
        let plan = plan_formula(&self.formula, pace, Target::PROCESSOR, strategy);
        let (mut unit, planned) = (Unit::new(&*self.processor.isa), &plan.kernels[0]);
        let entry = kernel::generate_open(&mut unit, &plan);
        let native = self.processor.compile(unit, &plan)?;
        Ok(Variant { native, entry, time: planned.time })
    }
}

impl Evaluator for Variants {
    fn run(&self, memory: &mut Locked, scalars: &[Scalar], journal: &Journal) -> Result<()> {
        let (variant, threads) = (self.variant(scalars, journal)?, &self.processor.threads);
        let span = memory.spans();
        let buffers =
            self.formula.arrays().map(|(slot, dtype)| (span(slot), dtype.widened().size()));
        let frame = Frame::with_lengths(buffers, scalars);
        let run = |tile| variant.native.run(&variant.entry, &frame, (tile, 0)).map(drop);

        let [along, lines, planes] = Formula::sizes(scalars);
        let points = Cuboid::of_size([along, planes, lines]);
        let steps = scalars[Formula::size(Formula::SERIES).index()].integer() as u64;
        match Tiles::of_box(points, variant.time * steps, threads.count) {
            Some(tiles) => {
                threads.run(tiles.boxes.len(), tiles.threads, &|at| run(tiles.boxes[at]))
            }
            None => run(points),
        }
    }
}
