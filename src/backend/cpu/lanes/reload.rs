//! Moves each constant, and each load that nothing changes, to just before its use, and repeats it
//! for a use that comes much later.
//!
//! Cranelift keeps the order that it is given, and would hold them all in registers or spill them.
//! A load that stands next to its only use also becomes an operand of that.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Inst, Opcode, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The instructions for which an unused value may keep its register.
const LONGEST_REST: usize = 24;

struct Reloader<'a> {
    function: &'a mut Function,
    /// The latest copy of each value in the current block, and the time of its last use.
    copies: FxHashMap<Value, (Value, usize)>,
    time: usize,
}

/// The layout of `function` has every definition before its uses.
pub(super) fn run(function: &mut Function) {
    drop_unused(function);
    for block in Vec::from_iter(function.layout.blocks()) {
        let insts = Vec::from_iter(function.layout.block_insts(block));
        let mut reloader = Reloader { function, copies: FxHashMap::default(), time: 0 };
        for inst in insts {
            if !reloader.is_repeatable(inst, inst) {
                reloader.supply(inst);
            }
        }
    }
    drop_unused(function);
}

/// Cranelift would keep a load that nothing uses.
fn drop_unused(function: &mut Function) {
    let mut is_used = SecondaryMap::<Value, bool>::new();
    let mut cursor = FuncCursor::new(function);
    while cursor.prev_block().is_some() {
        while let Some(inst) = cursor.prev_inst() {
            let graph = &cursor.func.dfg;
            // Only stores and jumps have no result, and all else is pure.
            match graph.inst_results(inst) {
                results @ [_, ..] if !results.iter().any(|&result| is_used[result]) => {
                    cursor.remove_inst();
                }
                _ => graph.inst_values(inst).for_each(|value| is_used[value] = true),
            }
        }
    }
}

impl Reloader<'_> {
    /// A load in another block has been taken out of a loop, or stands before a branch.
    fn is_repeatable(&self, source: Inst, user: Inst) -> bool {
        let (graph, layout) = (&self.function.dfg, &self.function.layout);
        let is_stable =
            || graph.insts[source].memflags().is_some_and(|it| graph.mem_flags[it].readonly());
        match graph.insts[source].opcode() {
            Opcode::Vconst | Opcode::Iconst => true,
            Opcode::Load => is_stable() && layout.inst_block(source) == layout.inst_block(user),
            _ => false,
        }
    }

    fn supply(&mut self, user: Inst) {
        self.time += 1;
        let mut values: SmallVec<[_; 4]> = self.function.dfg.inst_values(user).collect();
        for value in &mut values {
            let source = self.function.dfg.value_def(*value).inst();
            if let Some(source) = source.filter(|&source| self.is_repeatable(source, user)) {
                let recent = self.copies.get(value).filter(|it| self.time - it.1 <= LONGEST_REST);
                let copy = recent.map(|it| it.0).unwrap_or_else(|| self.copy(source, user));
                self.copies.insert(std::mem::replace(value, copy), (copy, self.time));
            }
        }
        self.function.dfg.overwrite_inst_values(user, values.into_iter());
    }

    fn copy(&mut self, source: Inst, user: Inst) -> Value {
        let copy = self.function.dfg.clone_inst(source);
        self.function.layout.insert_inst(copy, user);
        self.function.dfg.first_result(copy)
    }
}
