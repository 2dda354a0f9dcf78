//! Cuts a stencil wherever ranks must exchange.
//!
//! A rank recomputes temporaries in the margins of its tile, but it writes arguments only in its
//! own columns. So a cut is needed between a write to an argument and a read of it from another
//! column, directly or through such a temporary. A temporary that crosses a cut is stored and
//! exchanged like an argument, which can call for more cuts.

use rustc_hash::FxHashMap;

use crate::analysis::{Body, Stage, Step, Touch};
use crate::ir::{BoxSet, Cuboid, FieldId, Fields, K, Order, Role};

/// Steps that run from one exchange to the next.
pub(super) struct Segment {
    pub stages: Vec<Stage>,
    /// The level, if this is part of a sweep that exchanges on each.
    pub level: Option<i64>,
    /// Whether it overwrites what it reads from other columns, so that they must run together.
    pub in_place: bool,
}

/// The cells that steps read for the sake of another column.
#[derive(Clone, Default)]
struct Remote(FxHashMap<FieldId, BoxSet>);

impl Remote {
    fn add(&mut self, read: &Touch, step: &Step, fields: &Fields) {
        let cells = read.cells(&step.points, fields[read.field].axes);
        self.0.entry(read.field).or_default().cover(&cells);
    }

    /// Whether `step` writes any of them.
    fn needs(&self, step: &Step, fields: &Fields) -> bool {
        step.writes().any(|write| {
            let written = write.cells(&step.points, fields[write.field].axes);
            let read = self.0.get(&write.field);
            read.is_some_and(|read| written.iter().any(|cells| read.overlaps(cells)))
        })
    }

    /// The same from before `step`, unless an exchange must follow it.
    fn before_step(&mut self, step: &Step, fields: &Fields) -> bool {
        let is_recomputed = self.needs(step, fields);
        if is_recomputed && stores(step, fields) {
            return false;
        }
        if step.starts_afresh && !stores(step, fields) {
            step.writes().for_each(|write| drop(self.0.remove(&write.field)));
        }
        let reads = step.reads().filter(|read| is_recomputed || read.is_sideways());
        reads.for_each(|read| self.add(read, step, fields));
        true
    }

    /// The same from before a whole sweep, unless an exchange must follow it or interrupt it.
    fn before_sweep(&mut self, sweep: &Stage, fields: &Fields) -> bool {
        let (mut inside, mut old_reads) = (self.clone(), Vec::new());
        let mut recomputed_before = None;
        loop {
            let mut recomputed = 0;
            old_reads.clear();
            for (index, step) in sweep.steps.iter().enumerate().rev() {
                let is_recomputed = inside.needs(step, fields);
                if is_recomputed && stores(step, fields) {
                    return false;
                }
                recomputed += usize::from(is_recomputed);
                for read in step.reads().filter(|read| is_recomputed || read.is_sideways()) {
                    if fields[read.field].axes.has(K) && precedes_writes(read, index, sweep) {
                        old_reads.push((read, step));
                    } else {
                        inside.add(read, step, fields);
                    }
                }
            }
            if recomputed_before.replace(recomputed) == Some(recomputed) {
                old_reads.iter().for_each(|(read, step)| inside.add(read, step, fields));
                *self = inside;
                return true;
            }
        }
    }
}

pub(super) fn stores(step: &Step, fields: &Fields) -> bool {
    step.writes().any(|write| fields[write.field].is_argument())
}

/// Whether `read`, in step `index`, gets what its field held before the sweep.
fn precedes_writes(read: &Touch, index: usize, sweep: &Stage) -> bool {
    let Some(lead) = read.level.map(|level| level * sweep.order.direction()) else { return false };
    sweep.steps.iter().enumerate().all(|(at, step)| {
        let mut writes = step.writes().filter(|write| write.field == read.field);
        writes.all(|write| write.level == Some(0) && (lead > 0 || lead == 0 && at >= index))
    })
}

/// A segment, or one for each level of a sweep.
#[derive(Default)]
struct Piece<'a> {
    /// Last first, each with the index of its stage.
    steps: Vec<(usize, &'a Step)>,
    remote: Remote,
    /// The stage, if it goes level by level.
    sweep: Option<usize>,
}

/// Goes backwards, and starts a new piece whenever the last one can take no more.
fn pieces<'a>(stages: &'a [Stage], fields: &Fields) -> Vec<Piece<'a>> {
    fn last<'p, 'a>(pieces: &'p mut [Piece<'a>]) -> &'p mut Piece<'a> {
        pieces.last_mut().expect("there is always an open piece")
    }
    let mut pieces = vec![Piece::default()];
    for (index, stage) in stages.iter().enumerate().rev() {
        let is_sweep = stage.order != Order::Parallel;
        let steps = stage.steps.iter().rev().map(|step| (index, step));
        if is_sweep {
            let mut fits = last(&mut pieces).remote.before_sweep(stage, fields);
            if !fits {
                pieces.push(Piece::default());
                fits = last(&mut pieces).remote.before_sweep(stage, fields);
            }
            if fits {
                last(&mut pieces).steps.extend(steps);
                continue;
            }
        }
        for (index, step) in steps {
            while !last(&mut pieces).remote.before_step(step, fields) {
                pieces.push(Piece::default());
            }
            last(&mut pieces).steps.push((index, step));
            last(&mut pieces).sweep = is_sweep.then_some(index);
        }
        if is_sweep {
            pieces.push(Piece::default());
        }
    }
    pieces.retain(|piece| !piece.steps.is_empty());
    pieces.reverse();
    pieces
}

/// The temporaries that outlive a segment.
fn crossing(pieces: &[Piece], fields: &Fields) -> Vec<FieldId> {
    let (mut first_use, mut crossing) = (FxHashMap::default(), Vec::new());
    for (index, piece) in pieces.iter().enumerate() {
        let touches = piece.steps.iter().flat_map(|(_, step)| &step.touches);
        for touch in touches.filter(|touch| !fields[touch.field].is_argument()) {
            let links_levels = touch.level != Some(0) || !fields[touch.field].axes.has(K);
            let is_shared = *first_use.entry(touch.field).or_insert(index) != index;
            if is_shared || piece.sweep.is_some() && links_levels {
                crossing.push(touch.field);
            }
        }
    }
    crossing
}

impl Piece<'_> {
    fn segment(&self, body: &Body, level: Option<i64>) -> Segment {
        let stage = |steps: &[(usize, &Step)]| {
            let Stage { order, levels, .. } = &body.stages[steps[0].0];
            let mut steps: Vec<_> = steps.iter().rev().map(|&(_, step)| step.clone()).collect();
            let levels = level.map_or(levels.clone(), |level| level..level + 1);
            steps.iter_mut().for_each(|step| step.confine(Cuboid::ALL.with(K, levels.clone())));
            Stage { order: *order, levels, steps }
        };
        let overwrites =
            |step: &Step| stores(step, &body.fields) && self.remote.needs(step, &body.fields);
        Segment {
            stages: self.steps.chunk_by(|a, b| a.0 == b.0).rev().map(stage).collect(),
            level,
            in_place: self.steps.iter().any(|(_, step)| overwrites(step)),
        }
    }
}

/// The segments in order. The temporaries that must be stored become arguments of `body`.
pub(super) fn cut(body: &mut Body) -> Vec<Segment> {
    let pieces = loop {
        let pieces = pieces(&body.stages, &body.fields);
        let crossing = crossing(&pieces, &body.fields);
        if crossing.is_empty() {
            break pieces;
        }
        crossing.into_iter().for_each(|field| body.fields[field].role = Role::Stored);
    };
    let mut segments = Vec::new();
    for together in pieces.chunk_by(|a, b| a.sweep == b.sweep) {
        let mut levels = vec![None];
        if let Some(sweep) = together[0].sweep.map(|index| &body.stages[index]) {
            levels = sweep.levels.clone().map(Some).collect();
            if sweep.order == Order::Backward {
                levels.reverse();
            }
        }
        for level in levels {
            segments.extend(together.iter().map(|piece| piece.segment(body, level)));
        }
    }
    segments
}
