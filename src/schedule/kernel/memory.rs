//! Addresses, loads and stores.

use std::collections::BTreeMap;
use std::ops::Range;

use super::builder::Builder;
use super::columns::{Column, ColumnId, Slot};
use crate::ir::{Cuboid, DType, I, J, K, Op};
use crate::plan::{Buffer, BufferId, Home, Instruction, Place, ValueId, Width};
use crate::schedule::graph::Sees;

/// A level and a component of a column: a value plus a constant, each.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub level: (ValueId, i64),
    pub component: (ValueId, i64),
}

/// What a level holds for a [`Slot`].
#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// Whether this level has written it.
    pub written: ValueId,
    /// What it wrote, if it has.
    pub value: ValueId,
}

/// One element on its way to memory, as memory holds it.
#[derive(Clone, Copy)]
struct Store {
    place: Place,
    lane: usize,
    value: ValueId,
    condition: ValueId,
}

impl Builder<'_, '_> {
    fn element(&mut self, slot: Slot, k: ValueId) -> Element {
        Element { level: (k, slot.level), component: (self.graph.index(0), slot.component as i64) }
    }

    /// The place of the invocation's column in workgroup memory.
    fn seat(&mut self) -> ValueId {
        let invocation = self.graph.node(Instruction::Invocation, DType::I32);
        let (seat, _) = self.graph.divide(invocation, self.sharers);
        self.graph.name(seat, "seat")
    }

    /// Where `element` of `column` is in `buffer`, and which lane it is if that holds vectors.
    /// Scratch memory is indexed by the owner.
    fn place(&mut self, buffer: BufferId, column: ColumnId, element: Element) -> (Place, usize) {
        let Column { offset, owner, .. } = self.columns.all[column];
        let Buffer { layout, origin, home, width, .. } = self.planner.buffers[buffer];
        let (place_along_i, offset) = match home {
            Home::Workgroup => (self.seat(), [0, 0]),
            _ => (self.position[I], if self.ledger.is_scratch(buffer) { owner } else { offset }),
        };
        let offset = offset.map(i64::from);
        self.ledger.note(buffer, offset[J]);

        let [along_i, along_j, along_k] = layout.strides.map(|stride| stride as i64);
        let mut constant = offset[I] * along_i + offset[J] * along_j;
        let mut index = self.graph.index(0);
        // What does not vary along the column is added first, so that loops can hoist it.
        let terms = [
            ((place_along_i, 0), along_i),
            ((self.position[J], 0), along_j),
            (element.component, layout.component_stride as i64),
            (element.level, along_k),
        ];
        for (position, ((value, shift), stride)) in terms.into_iter().enumerate() {
            if position == 2 {
                match home {
                    Home::Private | Home::Workgroup => constant += layout.offset(origin),
                    _ => {
                        self.graph.name(index, "column");
                        let base = self.graph.node(Instruction::Base(buffer), DType::I32);
                        index = self.graph.binary(Op::Add, base, index);
                    }
                }
            }
            constant = constant.wrapping_add(shift.wrapping_mul(stride));
            match self.graph.as_constant(value) {
                Some(value) => {
                    constant = constant.wrapping_add(value.integer().wrapping_mul(stride))
                }
                None => {
                    let scaled = self.graph.with_index(Op::Mul, value, stride);
                    index = self.graph.binary(Op::Add, index, scaled);
                }
            }
        }
        self.graph.name(index, &format!("{}_at", self.planner.buffers[buffer].name));
        // Every invocation's `index` has the same place in its vector.
        let lanes = width.lanes() as i64;
        let varies = self.graph.as_constant(self.position[I]).is_none();
        let phase = layout.offset(origin) + if varies { self.hull.start[I] } else { 0 };
        let element = constant.wrapping_add(phase.rem_euclid(lanes));
        let offset = element.div_euclid(lanes) as i32;
        (Place { buffer, index, offset }, element.rem_euclid(lanes) as usize)
    }

    fn load_from(
        &mut self,
        buffer: Option<BufferId>,
        column: ColumnId,
        element: Element,
        sees: Sees,
    ) -> ValueId {
        let dtype = self.field(column).dtype;
        let Some(buffer) = buffer else { return self.graph.undefined(dtype) };
        let (place, lane) = self.place(buffer, column, element);
        let sees =
            if self.columns.all[column].backing == Some(buffer) { sees } else { Sees::Nothing };
        let value = self.load_lane(place, lane, sees);
        if dtype == DType::Bool { self.graph.apply(Op::Cast, &[value], dtype) } else { value }
    }

    fn load_lane(&mut self, place: Place, lane: usize, sees: Sees) -> ValueId {
        let Buffer { dtype, width, .. } = self.planner.buffers[place.buffer];
        let loaded = self.graph.load(place, dtype, sees);
        if width == Width::One {
            loaded
        } else {
            self.graph.node(Instruction::Lane(loaded, lane), dtype)
        }
    }

    /// Loads an element whose level or component is computed.
    pub(super) fn load(&mut self, column: ColumnId, element: Element) -> ValueId {
        let Column { initial, backing, ref written, .. } = self.columns.all[column];
        let direct = self.columns.direct.contains(&column);
        let buffer = if direct || !written.is_empty() { backing } else { initial };
        self.load_from(buffer, column, element, if direct { Sees::AnyPass } else { Sees::Earlier })
    }

    /// Loads `slot` for a level `k` in `levels`. `rewritten` if this loop may have written it.
    pub(super) fn fetch(
        &mut self,
        slot: Slot,
        k: ValueId,
        levels: Range<i64>,
        rewritten: bool,
    ) -> ValueId {
        let backing = self.columns.all[slot.column].backing;
        let buffer = if rewritten { backing } else { self.source(slot, levels) };
        let element = self.element(slot, k);
        let sees = if rewritten { Sees::AnyPass } else { Sees::Earlier };
        self.load_from(buffer, slot.column, element, sees)
    }

    /// The memory that has `slot` for `levels`, as it is so far.
    pub(super) fn source(&self, slot: Slot, levels: Range<i64>) -> Option<BufferId> {
        let Column { initial, backing, ref written, .. } = self.columns.all[slot.column];
        if written.overlaps(self.cells(slot, levels)) { backing } else { initial }
    }

    fn cells(&self, slot: Slot, levels: Range<i64>) -> Cuboid {
        match self.field(slot.column).axes.has(K) {
            true => Cuboid::ALL.with(K, levels.start + slot.level..levels.end + slot.level),
            false => Cuboid::ALL,
        }
    }

    /// The levels that memory has for `column`, which is where computed levels are clamped.
    pub(super) fn stored_levels(&self, column: ColumnId) -> Range<i64> {
        let Column { initial, backing, .. } = self.columns.all[column];
        backing.or(initial).map_or(0..1, |buffer| {
            let buffer = &self.planner.buffers[buffer];
            -buffer.origin[K]..buffer.layout.size[K] as i64 - buffer.origin[K]
        })
    }

    /// Whether the invocation may store to `column`: a tile can overhang the grid, and a grid a
    /// temporary.
    fn may_store(&mut self, column: ColumnId, buffer: BufferId) -> ValueId {
        let Column { field, owner, .. } = self.columns.all[column];
        let bounds = match self.planner.buffers[buffer].home {
            home if home.is_local() => Cuboid::ALL,
            _ if self.ledger.is_scratch(buffer) => self.hull,
            _ => self.hull.intersection(self.planner.boxes[&field]),
        };
        self.inside(owner, bounds)
    }

    fn prepare(
        &mut self,
        column: ColumnId,
        element: Element,
        value: ValueId,
        condition: ValueId,
    ) -> Store {
        let buffer =
            self.columns.all[column].backing.expect("a column that is written has a backing");
        let (place, lane) = self.place(buffer, column, element);
        let value = self.graph.apply(Op::Cast, &[value], self.planner.buffers[buffer].dtype);
        let (allowed, never) = (self.may_store(column, buffer), self.graph.constant(false));
        let condition = match self.graph.tests(condition) {
            Some(tests) => self.graph.merge(&tests, allowed, never),
            None => never,
        };
        Store { place, lane, value, condition }
    }

    /// Whether any of `stores` takes place.
    fn any(&mut self, stores: &[Store]) -> ValueId {
        let never = self.graph.constant(false);
        stores.iter().fold(never, |any, store| self.graph.binary(Op::Or, any, store.condition))
    }

    /// Makes `stores` whole vectors. A lane that is not written keeps its value, which is safe
    /// because no other invocation writes to that vector.
    fn commit(&mut self, stores: &[Store]) {
        let mut vectors = BTreeMap::<Place, Vec<Store>>::new();
        stores.iter().for_each(|store| vectors.entry(store.place).or_default().push(*store));
        let mut whole = Vec::new();
        for (place, stores) in vectors {
            let any = self.any(&stores);
            let mut values = Vec::new();
            for lane in 0..self.planner.buffers[place.buffer].width.lanes() {
                // A point that overhangs one row has the place of a point in the next, but at most
                // one of them stores.
                let rivals: Vec<_> = stores.iter().copied().filter(|x| x.lane == lane).collect();
                let mut value = match self.any(&rivals) == any {
                    true => self.graph.undefined(self.planner.buffers[place.buffer].dtype),
                    false => self.load_lane(place, lane, Sees::AnyPass),
                };
                for store in rivals {
                    value = self.graph.select(store.condition, store.value, value);
                }
                values.push(value);
            }
            whole.push((place, values, any));
        }
        for (place, values, condition) in whole {
            self.graph.store(place, values, condition);
        }
    }

    pub(super) fn store(
        &mut self,
        column: ColumnId,
        element: Element,
        value: ValueId,
        condition: ValueId,
    ) {
        let store = self.prepare(column, element, value, condition);
        self.commit(&[store]);
        self.columns.all[column].written = Cuboid::ALL.into();
    }

    /// Stores the cells of the level `k`. Loads look for them only once they are
    /// [noted](Self::note_written).
    pub(super) fn store_cells(&mut self, cells: &[(Slot, Cell)], k: ValueId) {
        let mut stores = Vec::new();
        for &(slot, Cell { written, value }) in cells {
            let element = self.element(slot, k);
            let tests = self.graph.tests(written).unwrap_or_default();
            let value = self.graph.given_all(value, &tests);
            stores.push(self.prepare(slot.column, element, value, written));
        }
        self.commit(&stores);
    }

    /// Records that each of `levels` has stored `cells`.
    pub(super) fn note_written(&mut self, cells: &[(Slot, Cell)], levels: Range<i64>) {
        for &(slot, _) in cells {
            let area = self.cells(slot, levels.clone());
            self.columns.all[slot.column].written.cover(&area.into());
        }
    }

    /// Gives the level `k` of a scratch column its value from before the kernel.
    pub(super) fn preset(&mut self, slot: Slot, k: ValueId, applies: ValueId) {
        let element = self.element(slot, k);
        let initial = self.columns.all[slot.column].initial;
        let value = self.load_from(initial, slot.column, element, Sees::Nothing);
        let store = self.prepare(slot.column, element, value, applies);
        self.commit(&[store]);
    }
}
