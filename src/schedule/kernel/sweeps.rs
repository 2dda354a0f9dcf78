//! Fuses the units of a kernel into as few walks along the column as their dependences allow.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::visits::{Orders, Visit, Visits};
use crate::ir::{Fields, Order};
use crate::schedule::cost;
use crate::schedule::draft::{Task, Unit};

/// Units that run together, level by level.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a> {
    pub units: &'a [Unit],
    /// 1 or -1; 0 if the levels are independent.
    pub direction: i32,
}

/// Levels of a sweep that get code of their own.
pub(super) struct Segment<'a> {
    pub levels: Range<i64>,
    pub tasks: Vec<&'a Task>,
}

/// What one unit asks of a walk.
struct Needs {
    visits: Vec<Visit>,
    orders: Orders,
}

impl Needs {
    fn of(unit: &Unit, fields: &Fields) -> Self {
        let visits = Visit::all_of(unit, fields);
        let carries = || {
            let mut all = Visits::default();
            all.add(&visits);
            all.before(&visits) != Orders::ANY
        };
        // A sweep that carries nothing from level to level can run in any order.
        let orders = match unit.order {
            Order::Forward | Order::Backward if carries() => {
                Orders { up: unit.order == Order::Forward, down: unit.order == Order::Backward }
            }
            _ => Orders::ANY,
        };
        Self { visits, orders }
    }
}

/// Consecutive units that can run together.
struct Run {
    visits: Visits,
    orders: Orders,
    /// Whether some orders will do.
    suffice: fn(Orders) -> bool,
}

impl Run {
    /// All of `units`, which can run together.
    fn of(units: &[Needs], suffice: fn(Orders) -> bool) -> Self {
        let mut all = Self { visits: Visits::default(), orders: Orders::ANY, suffice };
        units.iter().for_each(|unit| _ = all.append(unit));
        all
    }

    /// Takes in `unit`, whose visits suit `orders`, if an order remains that suits both.
    fn join(&mut self, unit: &Needs, orders: Orders) -> bool {
        let orders = orders.and(self.orders).and(unit.orders);
        let joins = (self.suffice)(orders);
        if joins {
            self.orders = orders;
            self.visits.add(&unit.visits);
        }
        joins
    }

    fn append(&mut self, later: &Needs) -> bool {
        self.join(later, self.visits.before(&later.visits))
    }

    fn prepend(&mut self, earlier: &Needs) -> bool {
        self.join(earlier, self.visits.after(&earlier.visits))
    }
}

/// For each unit, the accesses to memory that starting a new walk there would add: a load for
/// every column that is used on both sides, and a store if it is a temporary.
fn costs_of_cuts(units: &[Needs], fields: &Fields) -> Vec<i64> {
    let mut lifetimes = FxHashMap::default();
    for (index, unit) in units.iter().enumerate() {
        for visit in &unit.visits {
            lifetimes.entry(visit.column).or_insert([index; 2])[1] = index;
        }
    }
    let mut costs = vec![0; units.len() + 1];
    for ((field, _), [first, last]) in lifetimes {
        let accesses = if fields[field].is_argument() { 1 } else { 2 };
        costs[first + 1] += accesses;
        costs[last + 1] -= accesses;
    }
    (1..costs.len()).for_each(|index| costs[index] += costs[index - 1]);
    costs
}

pub(super) fn fuse<'a>(units: &'a [Unit], fields: &Fields) -> Vec<Sweep<'a>> {
    let needs: Vec<_> = units.iter().map(|unit| Needs::of(unit, fields)).collect();
    divide(units, &needs, fields, Orders::exist)
}

/// As few sweeps as leave the levels of each independent. `None` if a unit by itself does not.
pub(super) fn independent<'a>(units: &'a [Unit], fields: &Fields) -> Option<Vec<Sweep<'a>>> {
    let is_any = |orders| orders == Orders::ANY;
    let needs =
        units.iter().map(|unit| Some(Needs::of(unit, fields)).filter(|it| is_any(it.orders)));
    Some(divide(units, &needs.collect::<Option<Vec<_>>>()?, fields, is_any))
}

fn divide<'a>(
    units: &'a [Unit],
    needs: &[Needs],
    fields: &Fields,
    suffice: fn(Orders) -> bool,
) -> Vec<Sweep<'a>> {
    let (costs, run) = (costs_of_cuts(needs, fields), |units| Run::of(units, suffice));
    let (mut bounds, mut current) = (vec![0], run(&[]));
    for index in 0..units.len() {
        if current.append(&needs[index]) {
            continue;
        }
        // This unit needs a new walk, which may as well take some of the units before it.
        let (first, mut next) = (bounds[bounds.len() - 1], run(&needs[index..=index]));
        let earlier = (first + 1..index).rev().take_while(|&unit| next.prepend(&needs[unit]));
        let cheaper =
            |best: usize, unit: usize| if costs[unit] < costs[best] { unit } else { best };
        let cut = earlier.fold(index, cheaper);
        bounds.push(cut);
        current = run(&needs[cut..=index]);
    }
    bounds.push(units.len());
    let sweep = |pair: &[usize]| {
        let orders = run(&needs[pair[0]..pair[1]]).orders;
        let direction = i32::from(orders.up) - i32::from(orders.down);
        Sweep { units: &units[pair[0]..pair[1]], direction }
    };
    bounds.windows(2).map(sweep).collect()
}

impl<'a> Sweep<'a> {
    pub fn tasks(&self) -> Vec<&'a Task> {
        self.units.iter().flat_map(|unit| &unit.tasks).collect()
    }

    /// Its segments, in the order in which they run.
    ///
    /// Cutting at every bound of an interval leaves no test of the level in the loops, but repeats
    /// the steps that span several. If that is much code, one loop tests the level instead.
    pub fn segments(&self, may_peel: bool, size: impl Fn(&Task) -> u64) -> Vec<Segment<'a>> {
        let mut bounds: Vec<_> =
            self.units.iter().flat_map(|unit| [unit.levels.start, unit.levels.end]).collect();
        bounds.sort_unstable();
        bounds.dedup();
        let index = |level: i64| bounds.partition_point(|&bound| bound < level);
        let spanned = |unit: &Unit| index(unit.levels.start)..index(unit.levels.end);
        let repeated = |unit: &Unit| {
            unit.tasks.iter().map(&size).sum::<u64>() * spanned(unit).skip(1).len() as u64
        };
        if let [bottom, .., top] = bounds[..]
            && (!may_peel || self.units.iter().map(repeated).sum::<u64>() > cost::ROUND_TRIP)
        {
            return vec![Segment { levels: bottom..top, tasks: self.tasks() }];
        }

        let empty = |pair: &[i64]| Segment { levels: pair[0]..pair[1], tasks: Vec::new() };
        let mut segments: Vec<_> = bounds.windows(2).map(empty).collect();
        for unit in self.units {
            segments[spanned(unit)]
                .iter_mut()
                .for_each(|segment| segment.tasks.extend(&unit.tasks));
        }
        segments.retain(|segment| !segment.tasks.is_empty());
        if self.direction < 0 {
            segments.reverse();
        }
        segments
    }
}
