//! Follows what is needed backwards through the steps.
//!
//! The same walk answers two questions. By default it finds the points at which each step must
//! run. [By offset](Flow::by_offset) it also remembers how far each of those points is from the
//! point that needs it, which tells a scheduler what one invocation must recompute.

mod demand;

use rustc_hash::{FxHashMap, FxHashSet};

use super::step::{Action, Stage, Step, Touch};
use crate::ir::{BoxSet, ByField, FieldId, Fields, I, J, K};
pub(crate) use demand::{Demand, Offset};

#[derive(Clone, Default)]
struct Live(FxHashMap<FieldId, Demand>);

impl Live {
    fn add(&mut self, field: FieldId, offset: Offset, cells: &BoxSet) {
        if !cells.is_empty() {
            self.0.entry(field).or_default().cover(offset, cells);
        }
    }

    fn iter(&self) -> impl Iterator<Item = (FieldId, Offset, &BoxSet)> {
        self.0
            .iter()
            .flat_map(|(&field, demand)| demand.iter().map(move |(at, cells)| (field, at, cells)))
    }

    fn add_all(&mut self, other: &Self) {
        other.iter().for_each(|(field, offset, cells)| self.add(field, offset, cells));
    }

    fn includes(&self, other: &Self) -> bool {
        other.iter().all(|(field, offset, cells)| {
            let known = self.0.get(&field).and_then(|demand| demand.get(offset));
            known.is_some_and(|known| cells.without(known).is_empty())
        })
    }
}

/// In a sweep, reads of other levels do not see the steps of this level.
#[derive(Default)]
struct OtherLevels {
    direction: i32,
    /// The fields that the sweep writes at a K offset. A read of any level can see any step.
    displaced: FxHashSet<FieldId>,
    /// Levels that the sweep has finished.
    behind: Live,
    /// Levels that it has yet to reach.
    ahead: Live,
}

pub(crate) struct Flow<'a> {
    pub(super) fields: &'a Fields,
    /// The fields whose reads are followed, if not all.
    tracked: Option<&'a ByField<bool>>,
    by_offset: bool,
    live: Live,
}

impl<'a> Flow<'a> {
    pub fn new(fields: &'a Fields, tracked: &'a ByField<bool>) -> Self {
        Self { tracked: Some(tracked), ..Self::of_all(fields) }
    }

    pub fn of_all(fields: &'a Fields) -> Self {
        Self { fields, tracked: None, by_offset: false, live: Live::default() }
    }

    pub fn by_offset(self) -> Self {
        Self { by_offset: true, ..self }
    }

    /// Asks for `cells` of `field`, each from its own point.
    pub fn require(&mut self, field: FieldId, cells: &BoxSet) {
        self.live.add(field, [0, 0], cells);
    }

    /// What is needed of `field` before the steps that have been pulled.
    pub fn needed(&self, field: FieldId) -> impl Iterator<Item = (Offset, &BoxSet)> {
        self.live.0.get(&field).into_iter().flat_map(Demand::iter)
    }

    /// What is needed of each temporary before the steps that have been pulled, at any offset.
    pub fn into_needs(self) -> FxHashMap<FieldId, BoxSet> {
        let mut needs = FxHashMap::<_, BoxSet>::default();
        for (field, _, cells) in
            self.live.iter().filter(|entry| !self.fields[entry.0].is_argument())
        {
            needs.entry(field).or_default().cover(cells);
        }
        needs
    }

    /// The points at which `step` must run for what is needed after it.
    pub fn demand(&self, step: &Step) -> Demand {
        let mut demand = Demand::default();
        for write in step.writes() {
            let field = &self.fields[write.field];
            let points = step.points.within(write.bounds);
            let written = write.cells(&points, field.axes);
            let results = self.needed(write.field).map(|(offset, cells)| {
                (offset, cells.intersection(&written).with(K, step.bounds.range(K)))
            });
            let effects = field.is_argument().then(|| ([0, 0], points.clone()));
            results.chain(effects).for_each(|(offset, points)| demand.cover(offset, &points));
        }
        demand.shrink(|points| *points = points.intersection(&step.points));
        demand
    }

    /// Forgets the needs that `step` meets whatever came before it.
    pub fn satisfy(&mut self, step: &Step) {
        if let Action::Assign(target, _) = &step.action
            && step.guards.is_empty()
            && target.is_here()
            && target.data.is_empty()
            && let Some(demand) = self.live.0.get_mut(&target.field)
        {
            let has_levels = self.fields[target.field].axes.has(K);
            let written = if has_levels { step.bounds } else { step.bounds.with(K, 0..1) };
            demand.shrink(|cells| cells.uncover(written));
        }
    }

    /// Adds the needs of `step`, which belongs to a PARALLEL stage, when it runs for `demand`.
    pub fn feed(&mut self, step: &Step, demand: &Demand) {
        self.feed_levels(step, demand, &mut OtherLevels::default());
    }

    fn feed_levels(&mut self, step: &Step, demand: &Demand, other: &mut OtherLevels) {
        let is_tracked = |read: &&Touch| self.tracked.is_none_or(|tracked| tracked[read.field]);
        for read in step.reads().filter(is_tracked) {
            let level = read.level.filter(|_| !other.displaced.contains(&read.field));
            let lead = level.map(|offset| offset * other.direction);
            for (from, points) in demand.iter() {
                let offset = [I, J]
                    .map(|axis| if self.by_offset { from[axis] + read.offset[axis] } else { 0 });
                let cells = read.cells(points, self.fields[read.field].axes);
                let anywhere = lead.is_none() && other.direction != 0;
                let sets = [
                    (&mut self.live, lead.is_none_or(|lead| lead == 0)),
                    (&mut other.behind, anywhere || lead.is_some_and(|lead| lead < 0)),
                    (&mut other.ahead, anywhere || lead.is_some_and(|lead| lead > 0)),
                ];
                for (live, _) in sets.into_iter().filter(|(_, sees)| *sees) {
                    live.add(read.field, offset, &cells);
                }
            }
        }
    }

    /// Moves back over a whole sweep, and returns the demand on each of its steps.
    ///
    /// What one level needs of the one before can need more in turn, so this repeats until nothing
    /// grows. It gives up, changing nothing, once a round and its demands are not `affordable`.
    pub fn pull_sweep(
        &mut self,
        stage: &Stage,
        affordable: impl Fn(i64, &[Demand]) -> bool,
    ) -> Option<Vec<Demand>> {
        let touches = || stage.steps.iter().flat_map(|step| &step.touches);
        let written = |test: &dyn Fn(&Touch) -> bool| -> FxHashSet<_> {
            touches().filter(|touch| touch.writes && test(touch)).map(|touch| touch.field).collect()
        };
        let displaced = written(&|touch| touch.level != Some(0));
        // One level's write to these can be the next level's own element.
        let recurrent = &displaced | &written(&|touch| !self.fields[touch.field].axes.has(K));
        let after =
            Live(touches().filter_map(|touch| self.live.0.remove_entry(&touch.field)).collect());
        let mut carried = Live::default();
        for round in 1.. {
            let mut level = Self { live: after.clone(), ..*self };
            level.live.add_all(&carried);
            let direction = stage.order.direction();
            let mut other =
                OtherLevels { direction, displaced: displaced.clone(), ..<_>::default() };
            let pull = |step: &Step| {
                let demand = level.demand(step);
                // The same element can be written from another level, before this step or after.
                if !step.writes().any(|write| displaced.contains(&write.field)) {
                    level.satisfy(step);
                }
                level.feed_levels(step, &demand, &mut other);
                demand
            };
            let mut demands: Vec<_> = stage.steps.iter().rev().map(pull).collect();
            if !affordable(round, &demands) {
                break;
            }

            let mut before = level.live;
            before.add_all(&other.ahead);
            let mut next = other.behind.clone();
            for (field, offset, cells) in before.iter().filter(|entry| recurrent.contains(&entry.0))
            {
                next.add(field, offset, cells);
            }
            let settled = carried.includes(&next);
            if settled || round > stage.levels.end - stage.levels.start {
                self.live.add_all(&before);
                if !settled {
                    self.live.add_all(&other.behind);
                }
                demands.reverse();
                return Some(demands);
            }
            // A single level has no successor, so only its reads of other levels go round again.
            carried.add_all(if stage.levels.end - stage.levels.start == 1 {
                &other.behind
            } else {
                &next
            });
        }
        self.live.add_all(&after);
        None
    }
}
