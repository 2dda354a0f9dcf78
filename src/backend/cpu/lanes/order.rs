//! Orders the instructions of each block so that few values are alive at a time, and drops the dead
//! ones. Cranelift keeps the order that it is given, and spills whatever does not fit.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, Opcode, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A constant, or a load that nothing changes, is repeated if it has gone unused for so many
/// instructions. That is cheaper than to spill it.
const LONGEST_REST: usize = 24;

/// Memory that overlaps no other region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Region(pub usize);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    /// One register's worth of lanes after the other, and each value just before it is needed.
    DepthFirst,
    /// The registers of a value together, so that long chains of instructions overlap in time.
    AsWritten,
}

struct Orderer<'a> {
    function: &'a mut Function,
    regions: &'a FxHashMap<Inst, Region>,
    /// Whether a later block needs the result.
    escapes: SecondaryMap<Inst, bool>,
    /// For each instruction of the current block that is yet to be placed, the longest chain of
    /// them that leads to it.
    waiting: FxHashMap<Inst, u32>,
    placed: Vec<Inst>,
    /// The latest copy of each value that can be repeated, and the place of its last use.
    copies: FxHashMap<Value, (Value, usize)>,
}

/// The layout of `function` has every definition before its uses.
pub(super) fn run(function: &mut Function, regions: &FxHashMap<Inst, Region>, order: Order) {
    let blocks: Vec<_> = function.layout.blocks().collect();
    let (escapes, waiting, placed, copies) = Default::default();
    let mut orderer = Orderer { function, regions, escapes, waiting, placed, copies };
    blocks.into_iter().rev().for_each(|block| orderer.block(block, order));
}

impl Orderer<'_> {
    fn opcode(&self, inst: Inst) -> Opcode {
        self.function.dfg.insts[inst].opcode()
    }

    fn sources(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        let graph = &self.function.dfg;
        graph.inst_values(inst).filter_map(|value| graph.value_def(value).inst())
    }

    fn block(&mut self, block: Block, order: Order) {
        let insts: Vec<_> = self.function.layout.block_insts(block).collect();
        for &inst in &insts {
            let height = self.sources(inst).filter_map(|source| self.waiting.get(&source)).max();
            self.waiting.insert(inst, height.map_or(0, |height| height + 1));
        }
        let mut loads = FxHashMap::<Region, Vec<Inst>>::default();
        for &inst in &insts {
            let (opcode, region) = (self.opcode(inst), self.regions.get(&inst));
            match region.map(|&region| loads.entry(region).or_default()) {
                // The store's own operands first, which are most of the loads.
                Some(earlier) if opcode.can_store() => {
                    self.place_sources(inst);
                    earlier.drain(..).for_each(|load| self.place(load));
                }
                Some(earlier) => earlier.push(inst),
                None => {}
            }
            let keeps_place = order == Order::AsWritten && !self.is_repeatable(inst);
            if opcode.can_store() || opcode.is_terminator() || self.escapes[inst] || keeps_place {
                self.place(inst);
            }
        }
        insts.into_iter().for_each(|inst| self.function.layout.remove_inst(inst));
        self.placed.drain(..).for_each(|inst| self.function.layout.append_inst(inst, block));
        // Fresh tables, because to clear one takes as long as its largest block did.
        (self.waiting, self.copies) = Default::default();
    }

    /// Whether it is placed by those who use it, as often as they like.
    fn is_repeatable(&self, inst: Inst) -> bool {
        match self.opcode(inst) {
            Opcode::Vconst | Opcode::Iconst => true,
            Opcode::Load => self.waiting.contains_key(&inst) && !self.regions.contains_key(&inst),
            _ => false,
        }
    }

    /// Those that `inst` waits for, the end of the longest chain last.
    fn missing(&self, inst: Inst) -> SmallVec<[Inst; 4]> {
        let mut missing = SmallVec::<[_; 4]>::new();
        for source in self.sources(inst).filter(|source| self.waiting.contains_key(source)) {
            match self.is_repeatable(source) {
                true => missing.extend(self.missing(source)),
                false => missing.push(source),
            }
        }
        missing.reverse();
        // The arguments of a jump have no order to gain from, and may be thousands.
        if !self.opcode(inst).is_terminator() {
            missing.sort_by_key(|source| self.waiting[source]);
        }
        missing
    }

    fn place_sources(&mut self, inst: Inst) {
        self.missing(inst).into_iter().rev().for_each(|source| self.place(source));
    }

    /// Without recursion, because a chain is as long as a user makes it.
    fn place(&mut self, inst: Inst) {
        let mut stack = vec![(inst, false)];
        while let Some((inst, is_ready)) = stack.pop() {
            if is_ready {
                self.waiting.remove(&inst);
                self.append(inst);
            } else if self.waiting.contains_key(&inst) {
                stack.push((inst, true));
                stack.extend(self.missing(inst).into_iter().map(|source| (source, false)));
            }
        }
    }

    /// Places `inst`, which waits for nothing but what can be repeated.
    fn append(&mut self, inst: Inst) {
        let mut values: SmallVec<[_; 4]> = self.function.dfg.inst_values(inst).collect();
        for value in &mut values {
            match self.function.dfg.value_def(*value).inst() {
                Some(source) if self.is_repeatable(source) => *value = self.copy(source),
                Some(source) => self.escapes[source] = true,
                None => {}
            }
        }
        self.function.dfg.overwrite_inst_values(inst, values.into_iter());
        self.placed.push(inst);
    }

    fn copy(&mut self, original: Inst) -> Value {
        let value = self.function.dfg.first_result(original);
        let copy = match self.copies.get(&value) {
            Some(&(copy, used)) if self.placed.len() - used <= LONGEST_REST => copy,
            _ => {
                let inst = self.function.dfg.clone_inst(original);
                self.append(inst);
                self.function.dfg.first_result(inst)
            }
        };
        self.copies.insert(value, (copy, self.placed.len()));
        copy
    }
}
