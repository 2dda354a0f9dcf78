//! Which orders of levels keep the accesses to a column in the order of the program.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::Offset;
use crate::ir::{FieldId, Fields, K};
use crate::schedule::draft::{Task, Unit};

/// The orders of levels that give the right result.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Orders {
    pub up: bool,
    pub down: bool,
}

impl Orders {
    /// Any order at all, so also every level at once.
    pub const ANY: Self = Self { up: true, down: true };

    pub fn exist(self) -> bool {
        self.up || self.down
    }

    pub fn and(self, other: Self) -> Self {
        Self { up: self.up && other.up, down: self.down && other.down }
    }
}

/// How a step uses a column, over all its levels.
pub(super) struct Visit {
    pub column: (FieldId, Offset),
    levels: Range<i64>,
    /// `None` if any level may touch any element.
    offset: Option<i32>,
    writes: bool,
}

impl Visit {
    pub fn all_of(unit: &Unit, fields: &Fields) -> Vec<Self> {
        let visits = unit.tasks.iter().flat_map(Task::accesses).map(|(column, touch)| {
            let offset = touch.level.filter(|_| fields[touch.field].axes.has(K));
            Self { column, levels: unit.levels.clone(), offset, writes: touch.writes }
        });
        visits.collect()
    }
}

/// A set of levels, as ascending ranges with gaps between them.
#[derive(Default)]
struct Levels(Vec<Range<i64>>);

impl Levels {
    fn insert(&mut self, new: Range<i64>) {
        let joined = self.0.partition_point(|old| old.end < new.start)
            ..self.0.partition_point(|old| old.start <= new.end);
        let hull = |a: Range<i64>, b: &Range<i64>| a.start.min(b.start)..a.end.max(b.end);
        let merged = self.0[joined.clone()].iter().fold(new, hull);
        self.0.splice(joined, [merged]);
    }

    fn overlaps(&self, other: Range<i64>) -> bool {
        let next = self.0.get(self.0.partition_point(|own| own.end <= other.start));
        next.is_some_and(|own| own.start < other.end)
    }

    /// The orders in which these levels, at `offset`, reach each element no later than `later`.
    fn before(&self, offset: Option<i32>, later: &Visit) -> Orders {
        let Range { start, end } = later.levels;
        match offset.zip(later.offset).map(|(x, y)| i64::from(x - y)) {
            Some(lead) if !self.overlaps(start - lead..end - lead) => Orders::ANY,
            Some(lead) => Orders { up: lead >= 0, down: lead <= 0 },
            None => Orders {
                up: self.0.last().is_none_or(|top| top.end - 1 <= start),
                down: self.0.first().is_none_or(|bottom| bottom.start >= end - 1),
            },
        }
    }
}

/// The levels that read a column, or those that write it, by the offset at which they do.
#[derive(Default)]
struct ByOffset(BTreeMap<Option<i32>, Levels>);

impl ByOffset {
    fn before(&self, later: &Visit) -> Orders {
        let orders = |least: i32, greatest: i32| {
            let computed = self.0.get_key_value(&None).into_iter();
            let rivals = computed.chain(self.0.range(Some(least)..=Some(greatest)));
            rivals.map(|(&offset, levels)| levels.before(offset, later))
        };
        // Going up, a greater offset gets to each element sooner anyway.
        Orders {
            up: orders(i32::MIN, later.offset.unwrap_or(i32::MAX)).all(|orders| orders.up),
            down: orders(later.offset.unwrap_or(i32::MIN), i32::MAX).all(|orders| orders.down),
        }
    }
}

/// Many visits, merged so that their number does not matter. For each column, reads and writes.
#[derive(Default)]
pub(super) struct Visits(FxHashMap<(FieldId, Offset), [ByOffset; 2]>);

impl Visits {
    pub fn add(&mut self, visits: &[Visit]) {
        for Visit { column, levels, offset, writes } in visits {
            let known = &mut self.0.entry(*column).or_default()[usize::from(*writes)];
            known.0.entry(*offset).or_default().insert(levels.clone());
        }
    }

    /// The orders in which these reach each element no later than `later`.
    pub fn before(&self, later: &[Visit]) -> Orders {
        let mut orders = Orders::ANY;
        for visit in later {
            let Some([reads, writes]) = self.0.get(&visit.column) else { continue };
            orders = orders.and(writes.before(visit));
            if visit.writes {
                orders = orders.and(reads.before(visit));
            }
            if !orders.exist() {
                break;
            }
        }
        orders
    }

    /// The orders in which these reach each element no sooner than `earlier`.
    pub fn after(&self, earlier: &[Visit]) -> Orders {
        let Orders { up, down } = self.before(earlier);
        Orders { up: down, down: up }
    }
}
