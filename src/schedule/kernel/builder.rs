//! What all the code of one kernel is built with.

use super::columns::{ColumnId, Columns, Residences, Slot};
use super::edges;
use super::scratch::Ledger;
use super::shape::Shape;
use crate::analysis::Offset;
use crate::ir::{Cuboid, Field, I, J, K, Op, Span};
use crate::plan::{Fault, FaultId, Floats, Instruction, Pass, Patch, ValueId};
use crate::schedule::draft::Draft;
use crate::schedule::graph::{Graph, register_type};
use crate::schedule::planner::Planner;

pub(super) struct Builder<'a, 'p> {
    pub planner: &'a mut Planner<'p>,
    pub graph: Graph,
    pub columns: Columns,
    pub ledger: Ledger,
    /// The box of all points that have an invocation.
    pub hull: Cuboid,
    /// The part of it where no region along an edge applies.
    pub interior: Cuboid,
    /// The invocation's first point.
    pub position: [ValueId; 3],
    /// The columns, or tiles of them, that share workgroup memory.
    pub sharers: i64,
    pub can_fault: bool,
}

impl<'a, 'p> Builder<'a, 'p> {
    pub fn new(
        draft: &Draft,
        shape: &Shape,
        patches: &[Patch],
        residences: &Residences,
        planner: &'a mut Planner<'p>,
    ) -> Self {
        let (grid, hull, options) = (&shape.grid, shape.grid.hull(), planner.request.options);
        let mut graph = Graph::new(options.floats == Floats::Fast);
        let position = grid.point(patches, planner.request.target.machine, &mut graph);
        let has_interior = grid.is_one_box() && options.enables(Pass::Interior);
        let interior = if has_interior { edges::interior(draft, hull, grid.tile) } else { hull };
        let mut ledger = Ledger::new(planner.buffers.next_idx());
        let columns = Columns::new(draft, shape, residences, &mut ledger, planner);
        let sharers = grid.columns_of_workgroup(residences.workgroup_size);
        let can_fault = false;
        Self { planner, graph, columns, ledger, hull, interior, position, sharers, can_fault }
    }

    pub fn enables(&self, pass: Pass) -> bool {
        self.planner.request.options.enables(pass)
    }

    pub fn field(&self, column: ColumnId) -> &Field {
        &self.planner.fields[self.columns.all[column].field]
    }

    pub fn has_levels(&self, column: ColumnId) -> bool {
        self.field(column).axes.has(K)
    }

    /// `slot` of a frame at the constant level `k`, with its level absolute.
    pub fn at_level(&self, slot: Slot, k: i64) -> Slot {
        Slot { level: if self.has_levels(slot.column) { slot.level + k } else { 0 }, ..slot }
    }

    pub fn named(&mut self, value: ValueId, column: ColumnId) -> ValueId {
        self.graph.name(value, &self.planner.fields[self.columns.all[column].field].name)
    }

    pub fn carried_value(&mut self, column: ColumnId) -> ValueId {
        let value = self.graph.node(Instruction::Carried, register_type(self.field(column).dtype));
        self.named(value, column)
    }

    /// Whether the column at `offset` is within `bounds`.
    pub fn inside(&mut self, offset: Offset, bounds: Cuboid) -> ValueId {
        let bounds = bounds.shifted([-i64::from(offset[I]), -i64::from(offset[J]), 0]);
        let [i, j] = [I, J].map(|axis| self.graph.between(self.position[axis], bounds.range(axis)));
        self.graph.binary(Op::And, i, j)
    }

    pub fn inside_any(&mut self, offset: Offset, boxes: impl Iterator<Item = Cuboid>) -> ValueId {
        let never = self.graph.constant(false);
        boxes.fold(never, |any, bounds| {
            let inside = self.inside(offset, bounds);
            self.graph.binary(Op::Or, any, inside)
        })
    }

    pub fn fault(&mut self, fault: Fault) -> FaultId {
        self.can_fault = true;
        self.planner.fault(fault)
    }

    /// The fault of the loop at `span`, on a driver that may end it early.
    pub fn cut_short(&mut self, span: Span) -> Option<FaultId> {
        self.planner.request.target.caps_loops.then(|| self.fault(Fault::CutShort(span)))
    }
}
