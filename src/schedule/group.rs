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

    /// Takes in the piece before `trace`, if that is affordable.
    fn extend(&self, trace: &mut Trace<'a>, wanted: &Wanted) -> Result<(), Stop> {
        let Piece { stage, steps } = self.pieces[trace.start - 1];
        let is_first = trace.demands.is_empty();
        let own_shifts = || {
            steps
                .iter()
                .flat_map(Step::reads)
                .filter(|read| read.is_sideways() && self.written[read.field])
        };
        let sweeps = stage.order != Order::Parallel;
        let repeated = |demands: &[Demand]| {
            let each = |(step, demand): (&Step, &Demand)| {
                // Work in a region along an edge is spread over the whole plane.
                let is_thin =
                    |points: &BoxSet| points.iter().all(|area| area.len(I).min(area.len(J)) <= 4);
                let at_edge = step.bounds.start[..K]
                    .iter()
                    .chain(&step.bounds.end[..K])
                    .any(|side| side.abs() < Cuboid::FAR / 2);
                let share = if at_edge && is_thin(&step.points) { 8 } else { 1 };
                cost::time(step) * demand.len().saturating_sub(1) as u64 / share
            };
            steps.iter().zip(demands).map(each).sum::<u64>()
                * if sweeps && !is_first { cost::SERIAL_FACTOR } else { 1 }
        };
        let recomputes = self.request.enabled(Pass::Recompute);
        // The alternative to recomputing within a sweep is a dispatch for every level.
        let saved = trace.shifted.len() as u64
            + if sweeps && is_first { 16 * own_shifts().count() as u64 } else { 0 };
        let affordable = |demands: &[Demand]| {
            let allowed = |demand: &Demand| {
                if recomputes {
                    demand.len() <= cost::MOST_REPLICAS
                } else {
                    demand.keys().all(|&at| at == [0, 0])
                }
            };
            demands.iter().all(allowed)
                && trace.repeated_work + repeated(demands) <= saved * cost::ROUND_TRIP
        };

        let size = |step: &Step| cost::code_size(step, &self.request.target);
        let least_code: u64 = steps.iter().map(size).sum();
        if !is_first
            && (trace.code + least_code > cost::MOST_CODE || !self.request.enabled(Pass::Fuse))
        {
            return Err(Stop::Large);
        }
        let demands = if sweeps {
            trace.flow.pull_sweep(stage, |_, demands| affordable(demands)).ok_or(Stop::Costly)?
        } else {
            let demands = vec![trace.flow.demand(&steps[0])];
            if !affordable(&demands) {
                return Err(Stop::Costly);
            }
            trace.flow.satisfy(&steps[0]);
            trace.flow.feed(&steps[0], &demands[0]);
            demands
        };

        for (step, demand) in steps.iter().zip(&demands) {
            trace.code += size(step) * demand.len() as u64;
            for write in step.writes().filter(|_| demand.contains_key(&[0, 0])) {
                let field = &self.fields[write.field];
                if field.is_argument()
                    || wanted.get(&write.field).is_some_and(|cells| !cells.is_empty())
                {
                    trace
                        .overwritten
                        .entry(write.field)
                        .or_default()
                        .cover(&write.cells(&step.bounds.into(), field.axes));
                }
            }
        }
        trace.repeated_work += repeated(&demands);
        trace.shifted.extend(own_shifts().map(|read| read.field));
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
                Stop::Costly => "what is computed here is read at offsets, and storing it is cheaper than recomputing it",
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
