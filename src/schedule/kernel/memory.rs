//! Addresses, loads and stores.

use super::registers::Cell;
use super::*;
use crate::plan::{Instruction, Place};

/// A level and a component of a column: a value plus a constant, each.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub level: (ValueId, i64),
    pub component: (ValueId, i64),
}

impl Builder<'_, '_> {
    fn element(&mut self, slot: Slot, k: ValueId) -> Element {
        Element { level: (k, slot.level), component: (self.graph.index(0), slot.component as i64) }
    }

    fn is_scratch(&self, buffer: BufferId) -> bool {
        buffer >= self.first_scratch
    }

    /// Where `element` of `column` is in `buffer`. Scratch memory is indexed by the owner.
    fn place(&mut self, buffer: BufferId, column: ColumnId, element: Element) -> Place {
        let Column { offset, owner, .. } = self.columns[column];
        let offset = if self.is_scratch(buffer) { owner } else { offset }.map(i64::from);
        let reach = self.reach.entry(buffer).or_insert([offset[J]; 2]);
        *reach = [reach[0].min(offset[J]), reach[1].max(offset[J])];

        let crate::plan::Buffer { layout, origin, home, .. } = self.planner.buffers[buffer];
        let [along_i, along_j, along_k] = layout.strides().map(|stride| stride as i64);
        let mut constant = offset[I] * along_i + offset[J] * along_j;
        let mut index = self.graph.index(0);
        // What does not vary along the column is added first, so that loops can hoist it.
        let terms = [
            ((self.position[I], 0), along_i),
            ((self.position[J], 0), along_j),
            (element.component, layout.component_stride() as i64),
            (element.level, along_k),
        ];
        for (position, ((value, shift), stride)) in terms.into_iter().enumerate() {
            if position == 2 {
                match home {
                    Home::Private => constant += layout.offset(origin),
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
        Place { buffer, index, offset: constant as i32 }
    }

    fn load_from(
        &mut self,
        buffer: Option<BufferId>,
        column: ColumnId,
        element: Element,
    ) -> ValueId {
        let dtype = self.field(column).dtype;
        let Some(buffer) = buffer else { return self.graph.undefined(dtype) };
        let (place, stable) =
            (self.place(buffer, column, element), self.columns[column].backing != Some(buffer));
        let value = self.graph.node(Instruction::Load { place, stable }, dtype.widened());
        if dtype == DType::Bool { self.graph.apply(Op::Cast, &[value], dtype) } else { value }
    }

    /// Loads an element whose level or component is computed.
    pub(super) fn load(&mut self, column: ColumnId, element: Element) -> ValueId {
        let Column { initial, backing, direct, ref written, .. } = self.columns[column];
        self.load_from(
            if direct || !written.is_empty() { backing } else { initial },
            column,
            element,
        )
    }

    /// Loads `slot` for a level `k` in `levels`. `rewritten` if the current loop may have written it.
    pub(super) fn fetch(
        &mut self,
        slot: Slot,
        k: ValueId,
        levels: Range<i64>,
        rewritten: bool,
    ) -> ValueId {
        let cells = self.cells(slot, levels);
        let Column { initial, backing, ref written, .. } = self.columns[slot.column];
        let buffer = if rewritten || written.overlaps(cells) { backing } else { initial };
        let element = self.element(slot, k);
        self.load_from(buffer, slot.column, element)
    }

    fn cells(&self, slot: Slot, levels: Range<i64>) -> Cuboid {
        match self.field(slot.column).axes.has(K) {
            true => Cuboid::ALL.with(K, levels.start + slot.level..levels.end + slot.level),
            false => Cuboid::ALL,
        }
    }

    /// The levels that memory has for `column`, which is where computed levels are clamped.
    pub(super) fn stored_levels(&self, column: ColumnId) -> Range<i64> {
        let Column { initial, backing, .. } = self.columns[column];
        backing.or(initial).map_or(0..1, |buffer| {
            let buffer = &self.planner.buffers[buffer];
            -buffer.origin[K]..buffer.layout.size[K] as i64 - buffer.origin[K]
        })
    }

    /// Whether the invocation may store to `column`: a tile can overhang the grid, and a grid a
    /// temporary.
    fn may_store(&mut self, column: ColumnId, buffer: BufferId) -> ValueId {
        let Column { field, owner, .. } = self.columns[column];
        let bounds = match self.planner.buffers[buffer].home {
            Home::Private => Cuboid::ALL,
            _ if self.is_scratch(buffer) => self.hull,
            _ => self.hull.intersection(self.planner.boxes[&field]),
        };
        self.inside(owner, bounds)
    }

    /// The place, the value as memory holds it, and whether to store it.
    fn prepare(
        &mut self,
        column: ColumnId,
        element: Element,
        value: ValueId,
        condition: ValueId,
    ) -> (Place, ValueId, ValueId) {
        let buffer = self.columns[column].backing.expect("a column that is written has a backing");
        let place = self.place(buffer, column, element);
        let value = self.graph.apply(Op::Cast, &[value], self.planner.buffers[buffer].dtype);
        let (allowed, never) = (self.may_store(column, buffer), self.graph.constant(false));
        let condition = match self.graph.tests(condition) {
            Some(tests) => self.graph.merge(&tests, allowed, never),
            None => never,
        };
        (place, value, condition)
    }

    pub(super) fn store(
        &mut self,
        column: ColumnId,
        element: Element,
        value: ValueId,
        condition: ValueId,
    ) {
        let (place, value, condition) = self.prepare(column, element, value, condition);
        self.graph.store(place, vec![value], condition);
        self.columns[column].written = Cuboid::ALL.into();
    }

    /// Stores the cells of a level `k` in `levels`.
    pub(super) fn store_cells(&mut self, cells: &[(Slot, Cell)], k: ValueId, levels: Range<i64>) {
        let mut stores = Vec::new();
        for &(slot, Cell { written, value }) in cells {
            let (element, area) = (self.element(slot, k), self.cells(slot, levels.clone()));
            let value = self
                .graph
                .tests(written)
                .map_or(value, |tests| self.graph.given_all(value, &tests));
            stores.push(self.prepare(slot.column, element, value, written));
            self.columns[slot.column].written.insert(area);
        }
        for (place, value, condition) in stores {
            self.graph.store(place, vec![value], condition);
        }
    }

    /// Starts scratch columns with the values from before the kernel. Like all stores to scratch
    /// memory, these remain only if something loads from it.
    pub(super) fn fill_scratch(&mut self) {
        let always = self.graph.constant(true);
        for column in 0..self.columns.len() {
            let Column { initial: Some(initial), backing: Some(backing), .. } =
                self.columns[column]
            else {
                continue;
            };
            if !self.is_scratch(backing) {
                continue;
            }
            let levels = self.stored_levels(column);
            let k = self.open_levels(&levels);
            for component in 0..self.field(column).components() {
                let element = self.element(Slot { column, component, level: 0 }, k);
                let value = self.load_from(Some(initial), column, element);
                let (place, value, condition) = self.prepare(column, element, value, always);
                self.graph.store(place, vec![value], condition);
            }
            let header = self.levels_header(k, &levels, 1, self.field(column).span);
            let body = self.graph.close_loop();
            self.graph.add_loop(header, body);
        }
    }
}
