//! The order of events. Nothing is ever overwritten, so a stencil can read the state of any moment.

use std::iter::successors;
use std::ops::Range;

use index_vec::{IndexVec, index_vec};

/// Events count from 1.
pub(super) type Time = usize;

index_vec::define_index_type! {
    pub(super) struct TimelineId = u32;
}

/// The timeline on which the modules run, and from which all others descend.
const MAIN: TimelineId = TimelineId::from_raw_unchecked(0);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Moment {
    timeline: TimelineId,
    pub(super) time: Time,
}

impl Moment {
    pub(super) const START: Self = Self { timeline: MAIN, time: 0 };
}

/// A view of the events that leaves some out, as well as those that its parent leaves out.
#[derive(Default)]
struct Timeline {
    parent: Option<TimelineId>,
    hidden: Range<Time>,
    /// A branch is code that may have run. It hides its aftermath, in which its writes become
    /// unknown. Any other timeline is an excursion, which goes back to a moment to run code from
    /// there, and hides what has happened since.
    is_branch: bool,
    /// When an excursion was over.
    end: Option<Time>,
    /// Events that may come before or after it.
    unordered: Range<Time>,
}

pub(super) struct Clock {
    time: Time,
    current: TimelineId,
    timelines: IndexVec<TimelineId, Timeline>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { time: 0, current: MAIN, timelines: index_vec![Timeline::default()] }
    }
}

impl Clock {
    pub fn tick(&mut self) -> Time {
        self.time += 1;
        self.time
    }

    pub fn now(&self) -> Moment {
        Moment { timeline: self.current, time: self.time }
    }

    fn lineage(&self, timeline: TimelineId) -> impl Iterator<Item = &Timeline> {
        successors(Some(&self.timelines[timeline]), |child| Some(&self.timelines[child.parent?]))
    }

    /// When the module or the excursion that `moment` belongs to is over.
    pub fn end_after(&self, moment: Moment) -> Moment {
        let excursion = self.lineage(moment.timeline).find(|timeline| !timeline.is_branch);
        Moment { time: excursion.and_then(|it| it.end).unwrap_or(self.time), ..moment }
    }

    /// Ends the run of the modules; only excursions follow.
    pub fn stop(&mut self) {
        self.timelines[MAIN].end = Some(self.time);
    }

    /// Returns the timeline to [`Self::resume`] afterwards.
    fn enter(&mut self, timeline: Timeline) -> TimelineId {
        std::mem::replace(&mut self.current, self.timelines.push(timeline))
    }

    pub fn enter_branch(&mut self) -> TimelineId {
        self.enter(Timeline { parent: Some(self.current), is_branch: true, ..Timeline::default() })
    }

    /// Goes back to `base`, though the code may really run at any time from `earliest` on.
    pub fn enter_excursion(&mut self, base: Moment, earliest: Option<Time>) -> TimelineId {
        let hidden = base.time + 1..self.time + 1;
        let unordered = earliest.map_or(0..0, |earliest| earliest + 1..hidden.start);
        self.enter(Timeline {
            parent: Some(base.timeline),
            hidden,
            unordered,
            ..Timeline::default()
        })
    }

    /// Returns the last moment of the timeline that is left.
    pub fn resume(&mut self, timeline: TimelineId) -> Moment {
        let last = self.now();
        self.timelines[self.current].end = Some(self.time);
        self.current = timeline;
        last
    }

    /// Hides from a branch all that has happened since its `last` moment.
    pub fn hide_aftermath(&mut self, last: Moment) {
        self.timelines[last.timeline].hidden = last.time + 1..self.time + 1;
    }

    pub fn is_unordered(&self, at: Moment, time: Time) -> bool {
        self.lineage(at.timeline).any(|timeline| timeline.unordered.contains(&time))
    }

    /// The last of `events` that is seen from `at`.
    pub fn latest<'e, T>(&self, at: Moment, events: &'e [(Time, T)]) -> Option<&'e (Time, T)> {
        self.latest_unless(at, events, |_| true)
    }

    /// Like [`Self::latest`], for events that the end of a branch does not undo.
    pub fn latest_lasting<'e, T>(
        &self,
        at: Moment,
        events: &'e [(Time, T)],
    ) -> Option<&'e (Time, T)> {
        self.latest_unless(at, events, |timeline| !timeline.is_branch)
    }

    fn latest_unless<'e, T>(
        &self,
        at: Moment,
        events: &'e [(Time, T)],
        hides: fn(&Timeline) -> bool,
    ) -> Option<&'e (Time, T)> {
        let mut before = at.time + 1;
        loop {
            let event = events[..events.partition_point(|event| event.0 < before)].last()?;
            match self.lineage(at.timeline).find(|it| hides(it) && it.hidden.contains(&event.0)) {
                Some(timeline) => before = timeline.hidden.start,
                None => return Some(event),
            }
        }
    }
}
