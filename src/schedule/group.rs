//! Groups steps into as few kernels as pays.
//!
//! Invocations cannot wait for each other, so one that needs a neighbour's result computes it
//! again. Going backwards from the end, a kernel takes in steps for as long as that is cheaper than
//! storing. If it then reads old values that it also overwrites, it gets a snapshot of them or is
//! cut at that place. Only a sweep that nothing else can serve goes level by level.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Draft, Phase, Task, Unit};
use super::{Boxes, Pass, Request, cost, levels, snapshot};
use crate::analysis::{Body, Demand, Flow, Offset, Stage, Step};
use crate::ir::*;

/// The steps of one unit.
#[derive(Clone, Copy)]
struct Piece<'a> {
    stage: &'a Stage,
    steps: &'a [Step],
}

/// What later kernels read of each field.
type Wanted = FxHashMap<FieldId, BoxSet>;

/// Old values that a kernel reads at an offset and also overwrites.
pub(super) struct Hazard {
    pub field: FieldId,
    pub offset: Offset,
    pub cells: BoxSet,
}

/// The pieces from some point to the end of a kernel.
struct Trace<'a> {
    flow: Flow<'a>,
    /// The first piece.
    start: usize,
    /// For each piece, last first, the demand on each of its steps.
    demands: Vec<Vec<Demand>>,
    /// What the kernel overwrites in memory.
    overwritten: FxHashMap<FieldId, BoxSet>,
    /// The temporaries that are read at an offset, each of which a cut would have to store.
    shifted: FxHashSet<FieldId>,
    repeated_work: u64,
    code: u64,
}

struct Grouper<'a> {
    request: &'a Request<'a>,
    fields: &'a [Field],
    pieces: Vec<Piece<'a>>,
    written: &'a [bool],
    first_writer: Vec<usize>,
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
    fields: &mut Vec<Field>,
    boxes: &mut Boxes,
) -> Vec<Phase> {
    let pieces: Vec<_> = body.units().map(|(stage, steps)| Piece { stage, steps }).collect();
    let mut first_writer = vec![usize::MAX; body.fields.len()];
    for (index, piece) in pieces.iter().enumerate().rev() {
        piece
            .steps
            .iter()
            .flat_map(Step::writes)
            .for_each(|write| first_writer[write.field] = index);
    }
    let written: Vec<_> = first_writer.iter().map(|&first| first != usize::MAX).collect();
    let grouper =
        Grouper { request, fields: &body.fields, pieces, written: &written, first_writer };

    let (mut phases, mut wanted, mut end) = (Vec::new(), Wanted::default(), grouper.pieces.len());
    while end > 0 {
        let Some((start, cut)) = grouper.choose_start(end, &wanted) else {
            end -= 1;
            phases.push(levels::phase(grouper.pieces[end].stage, fields, &mut wanted));
            // The fields that it has added are its own affair.
            wanted.retain(|&field, _| field < body.fields.len());
            continue;
        };
        let trace = grouper.trace(start..end, &wanted);
        let hazards = grouper.hazards(&trace);
        let mut draft = Draft { cut, ..grouper.draft(&trace) };
        let before = snapshot::take(hazards, &mut draft, fields, boxes);
        phases.push(Phase { drafts: before.into_iter().chain([draft]).collect(), sweep: None });
        (wanted, end) = (trace.flow.into_needs(), start);
    }
    phases.reverse();
    phases
}

impl<'a> Grouper<'a> {
    fn begin(&self, end: usize, wanted: &Wanted) -> Trace<'a> {
        let mut flow = Flow::new(self.fields, self.written).by_offset();
        wanted.iter().for_each(|(&field, cells)| flow.require(field, cells));
        let (overwritten, shifted) = Default::default();
        Trace {
            flow,
            start: end,
            demands: Vec::new(),
            overwritten,
            shifted,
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
        // A cut here would store what later steps read at offsets, but would not change what a
        // sweep recomputes for itself. The alternative to that is a dispatch for every level.
        let cut_saves = trace.shifted.len() as u64 * cost::ROUND_TRIP;
        let cut_saves = cut_saves.saturating_sub(trace.repeated_work);
        let (weight, allowance) = match stage.order {
            Order::Parallel => (1, cut_saves),
            _ if is_needed_sideways => (cost::SERIAL_FACTOR, cut_saves),
            _ => (1, self.shifted_reads(steps).count() as u64 * cost::LEVEL_BY_LEVEL),
        };
        let work = |demands: &[Demand]| {
            weight
                * steps.iter().zip(demands).map(|(step, at)| cost::repeated(step, at)).sum::<u64>()
        };
        let allowed = |demand: &Demand| match self.request.enabled(Pass::Recompute) {
            true => demand.len() <= cost::MOST_REPLICAS,
            false => demand.keys().all(|&at| at == [0, 0]),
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
        trace.shifted.extend(self.shifted_reads(steps));
        Some(demands)
    }

    /// Takes in the piece before `trace`, if that is affordable.
    fn extend(&self, trace: &mut Trace<'a>, wanted: &Wanted) -> Result<(), Stop> {
        let piece = self.pieces[trace.start - 1];
        let size = |step: &Step| cost::code_size(step, &self.request.target);
        let is_full = trace.code + piece.steps.iter().map(size).sum::<u64>() > cost::MOST_CODE;
        if !trace.demands.is_empty() && (is_full || !self.request.enabled(Pass::Fuse)) {
            return Err(Stop::Large);
        }
        let demands = self.pull(piece, trace).ok_or(Stop::Costly)?;
        for (step, demand) in piece.steps.iter().zip(&demands) {
            trace.code += size(step) * demand.len() as u64;
            for write in step.writes().filter(|_| demand.contains_key(&[0, 0])) {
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
        Ok(())
    }

    fn trace(&self, pieces: Range<usize>, wanted: &Wanted) -> Trace<'a> {
        let mut trace = self.begin(pieces.end, wanted);
        while trace.start > pieces.start && self.extend(&mut trace, wanted).is_ok() {}
        trace
    }

    fn hazards(&self, trace: &Trace) -> Vec<Hazard> {
        let mut hazards = Vec::new();
        for (&field, overwritten) in &trace.overwritten {
            if self.fields[field].is_argument() || self.first_writer[field] < trace.start {
                let at_risk = |(offset, cells): &(Offset, &BoxSet)| {
                    *offset != [0, 0] && overwritten.iter().any(|area| cells.overlaps(area))
                };
                hazards.extend(
                    trace.flow.needed(field).filter(at_risk).map(|(offset, cells)| Hazard {
                        field,
                        offset,
                        cells: cells.clone(),
                    }),
                );
            }
        }
        hazards.sort_by_key(|hazard| (hazard.field, hazard.offset));
        hazards
    }

    /// Where the kernel that ends before `end` starts, and why there. `None` if its last piece is
    /// a sweep that must go level by level.
    fn choose_start(&self, end: usize, wanted: &Wanted) -> Option<(usize, Option<(Span, String)>)> {
        let mut trace = self.begin(end, wanted);
        let (mut safe_start, mut stop) = (None, None);
        while trace.start > 0 && stop.is_none() {
            stop = self.extend(&mut trace, wanted).err();
            if trace.start < end && self.hazards(&trace).is_empty() {
                safe_start = Some(trace.start);
            }
        }
        if trace.start == end {
            return None;
        }

        // A cut beats a snapshot, which is a dispatch too, if it is the only one needed.
        if let Some(safe) = safe_start.filter(|&safe| safe > trace.start) {
            let between = self.trace(safe..end, wanted).flow.into_needs();
            let rest = self.trace(trace.start..safe, &between);
            if rest.start == trace.start && self.hazards(&rest).is_empty() {
                let hazard = self.hazards(&self.trace(safe - 1..end, wanted)).swap_remove(0);
                let name = &self.fields[hazard.field].name;
                return Some((
                    safe,
                    Some((
                        self.pieces[safe - 1].steps[0].span,
                        format!("`{name}` is both overwritten and read at an offset"),
                    )),
                ));
            }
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
        Some((trace.start, cut))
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
