//! Fuses the units of a kernel into as few walks along the column as their dependences allow.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::Offset;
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

#[derive(Clone, Default)]
struct Visits(FxHashMap<(FieldId, Offset), Vec<Visit>>);

impl Visits {
    fn of(unit: &Unit, fields: &[Field]) -> Self {
        let mut visits = Self::default();
        for (column, touch) in unit.tasks.iter().flat_map(Task::accesses) {
            let offset = touch.level.filter(|_| fields[touch.field].axes.has(K));
            visits.add(column, Visit { levels: unit.levels.clone(), offset, writes: touch.writes });
        }
        visits
    }

    fn add(&mut self, column: (FieldId, Offset), visit: Visit) {
        let known = self.0.entry(column).or_default();
        if !known.contains(&visit) {
            known.push(visit);
        }
    }

    fn add_all(&mut self, other: &Self) {
        for (&column, visits) in &other.0 {
            visits.iter().for_each(|visit| self.add(column, visit.clone()));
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

/// Consecutive units that can run together.
#[derive(Clone)]
struct Run {
    visits: Visits,
    orders: Orders,
}

impl Run {
    fn of(unit: &Unit, fields: &[Field]) -> Self {
        let visits = Visits::of(unit, fields);
        // A sweep that carries nothing from level to level can run in any order.
        let orders = match unit.order {
            Order::Forward | Order::Backward if visits.before(&visits) != Orders::ANY => {
                Orders { up: unit.order == Order::Forward, down: unit.order == Order::Backward }
            }
            _ => Orders::ANY,
        };
        Self { visits, orders }
    }

    /// Takes in `other`, whose visits suit `orders`, if an order remains that suits both.
    fn join(&mut self, other: &Self, orders: Orders) -> bool {
        let orders = orders.and(self.orders).and(other.orders);
        if orders.up || orders.down {
            self.orders = orders;
            self.visits.add_all(&other.visits);
        }
        orders.up || orders.down
    }

    fn append(&mut self, later: &Self) -> bool {
        self.join(later, self.visits.before(&later.visits))
    }

    fn prepend(&mut self, earlier: &Self) -> bool {
        self.join(earlier, earlier.visits.before(&self.visits))
    }

    /// All of `runs`, which can run together.
    fn of_all(runs: &[Self]) -> Self {
        let mut all = Self { visits: Visits::default(), orders: Orders::ANY };
        runs.iter().for_each(|run| _ = all.append(run));
        all
    }
}

/// For each unit, the accesses to memory that starting a new walk there would add: a load for
/// every column that is used on both sides, and a store if it is a temporary.
fn costs_of_cuts(runs: &[Run], fields: &[Field]) -> Vec<i64> {
    let mut lifetimes = FxHashMap::default();
    for (index, run) in runs.iter().enumerate() {
        for &column in run.visits.0.keys() {
            lifetimes.entry(column).or_insert([index; 2])[1] = index;
        }
    }
    let mut costs = vec![0; runs.len() + 1];
    for ((field, _), [first, last]) in lifetimes {
        let accesses = if fields[field].is_argument() { 1 } else { 2 };
        costs[first + 1] += accesses;
        costs[last + 1] -= accesses;
    }
    (1..costs.len()).for_each(|index| costs[index] += costs[index - 1]);
    costs
}

pub(super) fn fuse<'a>(units: &'a [Unit], fields: &[Field]) -> Vec<Sweep<'a>> {
    let runs: Vec<_> = units.iter().map(|unit| Run::of(unit, fields)).collect();
    let costs = costs_of_cuts(&runs, fields);
    let (mut bounds, mut current) = (vec![0], Run::of_all(&[]));
    for (index, run) in runs.iter().enumerate() {
        if current.append(run) {
            continue;
        }
        // This unit needs a new walk, which may as well take some of the units before it.
        let (first, mut next) = (bounds[bounds.len() - 1], run.clone());
        let earlier = (first + 1..index).rev().take_while(|&unit| next.prepend(&runs[unit]));
        let cheaper =
            |best: usize, unit: usize| if costs[unit] < costs[best] { unit } else { best };
        let cut = earlier.fold(index, cheaper);
        bounds.push(cut);
        current = Run::of_all(&runs[cut..=index]);
    }
    bounds.push(units.len());
    let sweep = |pair: &[usize]| {
        let orders = Run::of_all(&runs[pair[0]..pair[1]]).orders;
        let direction = i32::from(orders.up) - i32::from(orders.down);
        Sweep { units: &units[pair[0]..pair[1]], direction }
    };
    bounds.windows(2).map(sweep).collect()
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
