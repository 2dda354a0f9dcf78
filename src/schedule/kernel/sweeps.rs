//! Fuses the units of a kernel into as few walks along the column as their dependences allow.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::{Offset, Touch};
use crate::ir::*;
use crate::schedule::cost;
use crate::schedule::draft::{Task, Unit};

/// The orders of levels that give the right result.
#[derive(Clone, Copy, PartialEq)]
struct Orders {
    up: bool,
    down: bool,
}

impl Orders {
    /// Any order at all, so also every level at once.
    const ANY: Self = Self { up: true, down: true };

    fn and(self, other: Self) -> Self {
        Self { up: self.up && other.up, down: self.down && other.down }
    }
}

/// How a step uses a column, over all its levels.
#[derive(Clone, PartialEq)]
struct Visit {
    levels: Range<i64>,
    /// `None` if any level may touch any element.
    offset: Option<i32>,
    writes: bool,
}

/// The orders in which `earlier` reaches each element no later than `later`.
fn orders(earlier: &Visit, later: &Visit) -> Orders {
    if !earlier.writes && !later.writes {
        return Orders::ANY;
    }
    let (a, b) = (&earlier.levels, &later.levels);
    match earlier.offset.zip(later.offset).map(|(x, y)| i64::from(x - y)) {
        Some(lead) if a.start + lead >= b.end || b.start >= a.end + lead => Orders::ANY,
        Some(lead) => Orders { up: lead >= 0, down: lead <= 0 },
        None => Orders { up: a.end - 1 <= b.start, down: a.start >= b.end - 1 },
    }
}

/// The column that `touch` reaches when its step runs at `at`.
pub(super) fn column_of(touch: &Touch, at: Offset) -> (FieldId, Offset) {
    (touch.field, [at[I] + touch.offset[I], at[J] + touch.offset[J]])
}

#[derive(Default)]
struct Visits(FxHashMap<(FieldId, Offset), Vec<Visit>>);

impl Visits {
    fn of(unit: &Unit, fields: &[Field]) -> Self {
        let mut visits = Self::default();
        for Task { step, demand } in &unit.tasks {
            for (&at, touch) in
                demand.keys().flat_map(|at| step.touches.iter().map(move |touch| (at, touch)))
            {
                let offset = touch.level.filter(|_| fields[touch.field].axes.has(K));
                visits.add(
                    column_of(touch, at),
                    Visit { levels: unit.levels.clone(), offset, writes: touch.writes },
                );
            }
        }
        visits
    }

    fn add(&mut self, column: (FieldId, Offset), visit: Visit) {
        let known = self.0.entry(column).or_default();
        if !known.contains(&visit) {
            known.push(visit);
        }
    }

    fn before(&self, later: &Self) -> Orders {
        let pairs = later.0.iter().flat_map(|(column, later)| {
            let earlier = self.0.get(column).into_iter().flatten();
            earlier.flat_map(move |earlier| later.iter().map(move |later| orders(earlier, later)))
        });
        pairs.fold(Orders::ANY, Orders::and)
    }
}

/// Units that run together, level by level.
pub(super) struct Sweep<'a> {
    pub units: &'a [Unit],
    /// 1 or -1; 0 if the levels are independent.
    pub direction: i32,
}

pub(super) fn fuse<'a>(units: &'a [Unit], fields: &[Field]) -> Vec<Sweep<'a>> {
    let sweep = |units, orders: Orders| Sweep {
        units,
        direction: i32::from(orders.up) - i32::from(orders.down),
    };
    let (mut sweeps, mut first, mut allowed, mut earlier) =
        (Vec::new(), 0, Orders::ANY, Visits::default());
    for (index, unit) in units.iter().enumerate() {
        let visits = Visits::of(unit, fields);
        // A sweep that carries nothing from level to level can run in any order.
        let own = match unit.order {
            Order::Forward | Order::Backward if visits.before(&visits) != Orders::ANY => {
                Orders { up: unit.order == Order::Forward, down: unit.order == Order::Backward }
            }
            _ => Orders::ANY,
        };
        let together = allowed.and(own).and(earlier.before(&visits));
        if together.up || together.down {
            allowed = together;
        } else {
            sweeps.push(sweep(&units[first..index], allowed));
            (first, allowed, earlier) = (index, own, Visits::default());
        }
        for (column, visits) in visits.0 {
            visits.into_iter().for_each(|visit| earlier.add(column, visit));
        }
    }
    sweeps.push(sweep(&units[first..], allowed));
    sweeps
}

impl<'a> Sweep<'a> {
    pub fn levels(&self) -> Range<i64> {
        let ends = self.units.iter().map(|unit| (unit.levels.start, unit.levels.end));
        let (start, end) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        start..end
    }

    pub fn tasks(&self, levels: &Range<i64>) -> Vec<&'a Task> {
        let active = self
            .units
            .iter()
            .filter(|unit| unit.levels.start < levels.end && levels.start < unit.levels.end);
        active.flat_map(|unit| &unit.tasks).collect()
    }

    /// The ranges of levels that get code of their own, in the order in which they run.
    ///
    /// Cutting at every bound of an interval leaves no test of the level in the loops, but repeats
    /// the steps that span several. If that is much code, one loop tests the level instead.
    pub fn segments(&self, may_peel: bool, size: impl Fn(&Task) -> u64) -> Vec<Range<i64>> {
        let mut bounds: Vec<_> =
            self.units.iter().flat_map(|unit| [unit.levels.start, unit.levels.end]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let code = |levels: &Range<i64>| self.tasks(levels).into_iter().map(&size).sum::<u64>();
        let mut segments: Vec<_> = bounds
            .windows(2)
            .map(|pair| pair[0]..pair[1])
            .filter(|levels| code(levels) > 0)
            .collect();
        let repeated = segments.iter().map(code).sum::<u64>() - code(&self.levels());
        if !may_peel || repeated > cost::ROUND_TRIP {
            segments = vec![self.levels()];
        }
        if self.direction < 0 {
            segments.reverse();
        }
        segments
    }
}
