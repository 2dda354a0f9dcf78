//! Groups steps into as few kernels as pays.
//!
//! Invocations cannot wait for each other, so one that needs a neighbour's result computes it
//! again. Going backwards from the end, a kernel takes in steps for as long as that is cheaper than
//! storing. If it then reads old values that it also overwrites, it gets a snapshot of them or is
//! cut at that place. Only a sweep that nothing else can serve goes level by level.
//!
//! Assumes that no step of a PARALLEL stage reads other levels of its target. Guarantees that the
//! invocations of a draft are independent, and that its outputs hold every argument that it writes
//! and all that later drafts read of it.

use std::collections::BTreeSet;
use std::ops::Range;

use index_vec::index_vec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Cut, Draft, Phase, Task, Unit};
use super::planner::Boxes;
use super::request::Request;
use super::snapshot::{self, Hazard};
use super::{cost, levels};
use crate::analysis::{Body, Demand, Flow, Offset, Stage, Step};
use crate::ir::{BoxSet, ByField, FieldId, Fields, Order};
use crate::plan::Pass;

/// The steps of one unit.
#[derive(Clone, Copy)]
struct Piece<'a> {
    stage: &'a Stage,
    steps: &'a [Step],
}

impl Piece<'_> {
    /// The fields that it touches.
    fn fields(self) -> FxHashSet<FieldId> {
        self.steps.iter().flat_map(|step| &step.touches).map(|touch| touch.field).collect()
    }
}

/// What later kernels read of each field.
type Wanted = FxHashMap<FieldId, BoxSet>;

/// The pieces from some point to the end of a kernel.
struct Trace<'a> {
    flow: Flow<'a>,
    /// The fields that the flow knows of. What is wanted of the others passes the kernel by.
    met: FxHashSet<FieldId>,
    /// The first piece.
    start: usize,
    /// For each piece, last first, the demand on each of its steps.
    demands: Vec<Vec<Demand>>,
    /// What the kernel overwrites in memory.
    overwritten: FxHashMap<FieldId, BoxSet>,
    /// Those of these fields that have a hazard.
    at_risk: BTreeSet<FieldId>,
    /// The temporaries that are read at an offset, each of which a cut would have to store.
    shifted: FxHashSet<FieldId>,
    /// The time that that would take.
    round_trips: u64,
    /// The registers that hold copies of each field at offsets before these pieces, and their sum.
    copies: FxHashMap<FieldId, u64>,
    registers: u64,
    repeated_work: u64,
    code: u64,
}

impl Trace<'_> {
    /// Turns what is `wanted` after these pieces into what is wanted before them.
    fn pass_on(self, wanted: &mut Wanted) {
        for field in &self.met {
            wanted.remove(field);
        }
        wanted.extend(self.flow.into_needs());
    }
}

struct Grouper<'a> {
    request: &'a Request<'a>,
    fields: &'a Fields,
    pieces: Vec<Piece<'a>>,
    written: &'a ByField<bool>,
    first_writer: ByField<usize>,
}

/// Why a kernel takes in no more.
#[derive(Clone, Copy)]
enum Stop {
    Costly,
    Large,
}

/// Returns the phases in order. Snapshots and other additions go into `fields` and `boxes`.
pub(super) fn run(
    body: &Body,
    request: &Request,
    fields: &mut Fields,
    boxes: &mut Boxes,
) -> Vec<Phase> {
    let pieces: Vec<_> = body.units().map(|(stage, steps)| Piece { stage, steps }).collect();
    let mut first_writer = index_vec![usize::MAX; body.fields.len()];
    for (index, piece) in pieces.iter().enumerate().rev() {
        piece
            .steps
            .iter()
            .flat_map(Step::writes)
            .for_each(|write| first_writer[write.field] = index);
    }
    let written: ByField<_> = first_writer.iter().map(|&first| first != usize::MAX).collect();
    let grouper =
        Grouper { request, fields: &body.fields, pieces, written: &written, first_writer };

    let (mut phases, mut wanted, mut end) = (Vec::new(), Wanted::default(), grouper.pieces.len());
    while end > 0 {
        let Some((trace, cut)) = grouper.choose_kernel(end, &wanted) else {
            end -= 1;
            phases.push(levels::phase(grouper.pieces[end].stage, fields, &mut wanted));
            continue;
        };
        let hazards = trace.at_risk.iter().flat_map(|&field| grouper.hazards(&trace, field));
        let hazards = hazards.collect();
        let mut draft = Draft { cut, ..grouper.draft(&trace) };
        let before = snapshot::take(hazards, &mut draft, fields, boxes);
        phases.push(Phase { drafts: before.into_iter().chain([draft]).collect(), sweep: None });
        end = trace.start;
        trace.pass_on(&mut wanted);
    }
    phases.reverse();
    phases
}

impl<'a> Grouper<'a> {
    fn begin(&self, end: usize) -> Trace<'a> {
        let (met, overwritten, at_risk, shifted, copies) = Default::default();
        Trace {
            flow: Flow::new(self.fields, self.written).by_offset(),
            met,
            start: end,
            demands: Vec::new(),
            overwritten,
            at_risk,
            shifted,
            round_trips: 0,
            copies,
            registers: 0,
            repeated_work: 0,
            code: 0,
        }
    }

    /// The reads in `steps` at a horizontal offset of what the stencil writes.
    fn shifted_reads(&self, steps: &'a [Step]) -> impl Iterator<Item = FieldId> {
        let reads = steps.iter().flat_map(Step::reads).filter(|read| read.is_sideways());
        reads.map(|read| read.field).filter(|&field| self.written[field])
    }

    /// Pulls `piece` into the flow, and returns the demand on each of its steps, if recomputing
    /// them is cheaper than the alternative.
    fn pull(&self, piece: Piece<'a>, trace: &mut Trace<'a>) -> Option<Vec<Demand>> {
        let Piece { stage, steps } = piece;
        let needs = steps.iter().flat_map(Step::writes).flat_map(|x| trace.flow.needed(x.field));
        let is_needed_sideways = needs.map(|(offset, _)| offset).any(|offset| offset != [0, 0]);
        // Twice what a tile may take is still short of spilling.
        if is_needed_sideways && trace.registers / 2 > self.request.strategy.registers {
            return None;
        }
        // A cut here would store what later steps read at offsets, but would not change what a
        // sweep recomputes for itself. The alternative to that is a dispatch for every level.
        let cut_saves = trace.round_trips.saturating_sub(trace.repeated_work);
        let costs = self.request.costs();
        let (weight, allowance) = match stage.order {
            Order::Parallel => (1, cut_saves),
            _ if is_needed_sideways => (cost::SERIAL_FACTOR, cut_saves),
            _ => (1, self.shifted_reads(steps).count() as u64 * cost::LEVEL_BY_LEVEL),
        };
        let work = |demands: &[Demand]| {
            weight
                * steps.iter().zip(demands).map(|(step, at)| costs.repeated(step, at)).sum::<u64>()
        };
        let allowed = |demand: &Demand| match self.request.options.enables(Pass::Recompute) {
            true => demand.len() <= cost::MOST_REPLICAS,
            false => !demand.is_sideways(),
        };
        let affordable =
            |demands: &[Demand]| demands.iter().all(allowed) && work(demands) <= allowance;

        let demands = if stage.order == Order::Parallel {
            let demands = Some(vec![trace.flow.demand(&steps[0])]).filter(|all| affordable(all))?;
            trace.flow.satisfy(&steps[0]);
            trace.flow.feed(&steps[0], &demands[0]);
            demands
        } else {
            trace.flow.pull_sweep(stage, |_, demands| affordable(demands))?
        };
        if is_needed_sideways {
            trace.repeated_work += work(&demands);
        }
        for field in self.shifted_reads(steps).filter(|&field| trace.shifted.insert(field)) {
            trace.round_trips += costs.round_trip(self.fields[field].dtype);
        }
        Some(demands)
    }

    /// Takes in the piece before `trace`, if that is affordable.
    fn extend(&self, trace: &mut Trace<'a>, wanted: &Wanted) -> Result<(), Stop> {
        let piece = self.pieces[trace.start - 1];
        let size = |step: &Step| cost::code_size(step, &self.request.target);
        let is_full = trace.code + piece.steps.iter().map(size).sum::<u64>() > cost::MOST_CODE;
        if !trace.demands.is_empty() && (is_full || !self.request.options.enables(Pass::Fuse)) {
            return Err(Stop::Large);
        }
        let touched = piece.fields();
        for &field in touched.iter().filter(|&&field| trace.met.insert(field)) {
            wanted.get(&field).into_iter().for_each(|cells| trace.flow.require(field, cells));
        }
        let demands = self.pull(piece, trace).ok_or(Stop::Costly)?;
        for (step, demand) in piece.steps.iter().zip(&demands) {
            trace.code += size(step) * demand.len() as u64;
            for write in step.writes().filter(|_| demand.get([0, 0]).is_some()) {
                let field = &self.fields[write.field];
                let is_wanted = wanted.get(&write.field).is_some_and(|cells| !cells.is_empty());
                if field.is_argument() || is_wanted {
                    let cells = write.cells(&step.bounds.into(), field.axes);
                    trace.overwritten.entry(write.field).or_default().cover(&cells);
                }
            }
        }
        trace.demands.push(demands);
        trace.start -= 1;
        for field in touched {
            let copies = trace.flow.needed(field).filter(|&(offset, _)| offset != [0, 0]).count();
            let words = (copies * self.fields[field].dtype.widened().size() / 4) as u64;
            trace.registers += words;
            trace.registers -= trace.copies.insert(field, words).unwrap_or(0);

            let has_hazard = self.hazards(trace, field).next().is_some();
            if has_hazard {
                trace.at_risk.insert(field)
            } else {
                trace.at_risk.remove(&field)
            };
        }
        Ok(())
    }

    fn trace(&self, pieces: Range<usize>, wanted: &Wanted) -> Trace<'a> {
        let mut trace = self.begin(pieces.end);
        while trace.start > pieces.start && self.extend(&mut trace, wanted).is_ok() {}
        trace
    }

    /// The hazards of `field`, by offset. Only a piece that touches it changes them.
    fn hazards(&self, trace: &Trace, field: FieldId) -> impl Iterator<Item = Hazard> {
        let has_old_values =
            self.fields[field].is_argument() || self.first_writer[field] < trace.start;
        let overwritten = trace.overwritten.get(&field).filter(|_| has_old_values);
        overwritten.into_iter().flat_map(move |overwritten| {
            let at_risk = |(offset, cells): &(Offset, &BoxSet)| {
                *offset != [0, 0] && overwritten.iter().any(|area| cells.overlaps(area))
            };
            let hazard =
                move |(offset, cells): (_, &BoxSet)| Hazard { field, offset, cells: cells.clone() };
            trace.flow.needed(field).filter(at_risk).map(hazard)
        })
    }

    /// Whether the pieces of `whole` before `cut` make one kernel without hazards.
    fn is_safe_before(&self, cut: usize, whole: Range<usize>, wanted: &Wanted) -> bool {
        let touched = self.pieces[whole.start..cut].iter().flat_map(|piece| piece.fields());
        let mut between: Wanted =
            touched.filter_map(|field| Some((field, wanted.get(&field)?.clone()))).collect();
        self.trace(cut..whole.end, wanted).pass_on(&mut between);
        let rest = self.trace(whole.start..cut, &between);
        rest.start == whole.start && rest.at_risk.is_empty()
    }

    /// The kernel that ends before `end`, and why it starts where it does. `None` if its last piece
    /// is a sweep that must go level by level.
    fn choose_kernel(&self, end: usize, wanted: &Wanted) -> Option<(Trace<'a>, Option<Cut>)> {
        let mut trace = self.begin(end);
        let (mut safe_start, mut stop) = (None, None);
        while trace.start > 0 && stop.is_none() {
            stop = self.extend(&mut trace, wanted).err();
            if trace.start < end && trace.at_risk.is_empty() {
                safe_start = Some(trace.start);
            }
        }
        if trace.start == end {
            return None;
        }

        // A cut beats a snapshot, which is a dispatch too, if it is the only one needed.
        if let Some(safe) = safe_start.filter(|&safe| safe > trace.start)
            && self.is_safe_before(safe, trace.start..end, wanted)
            && let Some(&field) = self.trace(safe - 1..end, wanted).at_risk.first()
        {
            let name = &self.fields[field].name;
            let reason = format!("`{name}` is both overwritten and read at an offset");
            let cut = (self.pieces[safe - 1].steps[0].span, reason);
            return Some((self.trace(safe..end, wanted), Some(cut)));
        }
        let cut = stop.map(|stop| {
            let step = &self.pieces[trace.start - 1].steps[0];
            let reason = match stop {
                Stop::Costly => {
                    "what is computed here is read at offsets, and storing \
                it is cheaper than recomputing it"
                }
                Stop::Large => "a larger kernel would take the driver too long to compile",
            };
            (step.span, reason.to_owned())
        });
        Some((trace, cut))
    }

    fn draft(&self, trace: &Trace) -> Draft {
        let unit = |(piece, demands): (&Piece, &Vec<Demand>)| {
            let tasks = piece.steps.iter().zip(demands).filter(|(_, demand)| !demand.is_empty());
            let tasks =
                tasks.map(|(step, demand)| Task { step: step.clone(), demand: demand.clone() });
            Unit {
                order: piece.stage.order,
                levels: piece.stage.levels.clone(),
                tasks: tasks.collect(),
            }
        };
        let units = self.pieces[trace.start..].iter().zip(trace.demands.iter().rev()).map(unit);
        let units = units.filter(|unit| !unit.tasks.is_empty()).collect();
        Draft { units, outputs: trace.overwritten.keys().copied().collect(), ..<_>::default() }
    }
}
