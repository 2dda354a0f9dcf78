//! What is known of a kernel's values before any code is made for them.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::affine::Sums;
use crate::plan::{Buffers, Code, Instruction, Statement, ValueId};

pub(super) struct Uses<'a> {
    code: &'a Code,
    pub sums: Sums,
    counts: IndexVec<ValueId, u32>,
    /// Whether a value depends on more than the point and the scalars.
    pub is_data: IndexVec<ValueId, bool>,
}

impl<'a> Uses<'a> {
    pub fn new(code: &'a Code, buffers: &Buffers) -> Self {
        let mut is_data = IndexVec::<ValueId, bool>::with_capacity(code.values.len());
        for value in &code.values {
            is_data.push(match &value.instruction {
                Instruction::Load { .. } | Instruction::Carried | Instruction::Final(_) => true,
                other => other.operands().iter().any(|&operand| is_data[operand]),
            });
        }
        let mut uses =
            Self { code, sums: Sums::new(code, buffers), counts: <_>::default(), is_data };
        let mut counts = index_vec![0; code.values.len()];
        uses.definitions(&code.body, |used| counts[used] += 1);
        uses.counts = counts;
        uses
    }

    /// The values that `statements` define, and that something after them uses. What a loop
    /// carries stands for its final value.
    pub fn escaping(&self, statements: &[Statement]) -> Vec<ValueId> {
        let mut within = FxHashMap::<ValueId, u32>::default();
        let mut defined = self.definitions(statements, |id| *within.entry(id).or_default() += 1);
        defined.retain(|id| within.get(id).copied().unwrap_or(0) < self.counts[*id]);
        defined
    }

    /// Calls `note` for each use in `statements`.
    fn definitions(&self, statements: &[Statement], mut note: impl FnMut(ValueId)) -> Vec<ValueId> {
        let mut defined = Vec::new();
        let mut used = |id: &ValueId| self.sums.parts(*id).for_each(&mut note);
        let mut visit = |statement: &Statement| match statement {
            Statement::Barrier => {}
            Statement::Define(id) if self.sums.is_sum(*id) => {}
            Statement::Define(id) => {
                defined.push(*id);
                match &self.code.values[*id].instruction {
                    Instruction::Final(carried) => used(carried),
                    other => other.operands().iter().for_each(&mut used),
                }
            }
            Statement::Store(place, values) => {
                values.iter().chain([&place.index]).for_each(&mut used)
            }
            Statement::If { condition: (test, _), .. } => used(test),
            Statement::Loop(header, _) => {
                for carried in &header.carried {
                    defined.push(carried.value);
                    [carried.first, carried.next].iter().for_each(&mut used);
                }
            }
        };
        statements.iter().for_each(|statement| statement.walk(&mut visit));
        defined
    }
}
