//! How many registers some code needs, if a driver keeps its order.

use index_vec::{IndexVec, index_vec};

use crate::ir::DType;
use crate::plan::{Buffers, Code, Instruction, Statement, ValueId};

/// The first and the last statement that needs a value, by their numbers.
#[derive(Clone, Copy)]
struct Life {
    birth: usize,
    death: usize,
}

struct Lives<'a> {
    code: &'a Code,
    lives: IndexVec<ValueId, Option<Life>>,
    now: usize,
    /// For each loop that is open, where it starts and the older values that it uses.
    loops: Vec<(usize, Vec<ValueId>)>,
}

/// The most 32-bit words that are alive at once. A GPU keeps bools, and what is the same in all
/// invocations, elsewhere.
pub(super) fn of(code: &Code, buffers: &Buffers) -> u64 {
    let mut survey =
        Lives { code, lives: index_vec![None; code.values.len()], now: 0, loops: Vec::new() };
    survey.block(&code.body);

    let mut varies: IndexVec<ValueId, bool> = IndexVec::new();
    let mut changes = vec![0_i64; survey.now + 1];
    for (id, value) in code.values.iter_enumerated() {
        let is_own = match &value.instruction {
            Instruction::Invocation | Instruction::Carried | Instruction::Final(_) => true,
            other => other.operands().iter().any(|&operand| varies[operand]),
        };
        varies.push(is_own);
        if let Some(Life { birth, death }) = survey.lives[id]
            && is_own
            && value.dtype != DType::Bool
        {
            let lanes = match value.instruction {
                Instruction::Load { place, .. } => buffers[place.buffer].width.lanes(),
                Instruction::Lane(..) => 0,
                _ => 1,
            };
            let words = (lanes * value.dtype.size() / 4) as i64;
            changes[birth] += words;
            changes[death] -= words;
        }
    }
    let alive = changes.into_iter().scan(0, |alive, change| {
        *alive += change;
        Some(*alive)
    });
    alive.max().unwrap_or(0) as u64
}

impl Lives<'_> {
    fn define(&mut self, id: ValueId) {
        self.lives[id] = Some(Life { birth: self.now, death: self.now });
    }

    fn mention(&mut self, mut id: ValueId) {
        // A lane stays in the registers of its load.
        if let Instruction::Lane(loaded, _) = self.code.values[id].instruction {
            id = loaded;
        }
        let Some(life) = &mut self.lives[id] else { return };
        life.death = self.now;
        if let Some((_, older)) = self.loops.iter_mut().find(|(start, _)| life.birth < *start) {
            older.push(id);
        }
    }

    fn block(&mut self, body: &[Statement]) {
        let code = self.code;
        for statement in body {
            self.now += 1;
            match statement {
                Statement::Define(id) => {
                    code.values[*id].instruction.operands().iter().for_each(|&it| self.mention(it));
                    self.define(*id);
                }
                Statement::Store(place, values) => {
                    values.iter().chain([&place.index]).for_each(|&id| self.mention(id));
                }
                Statement::If { then, otherwise, .. } => {
                    self.block(then);
                    self.block(otherwise);
                }
                Statement::Loop(header, body) => {
                    header.carried.iter().for_each(|carried| self.mention(carried.first));
                    self.loops.push((self.now, Vec::new()));
                    header.carried.iter().for_each(|carried| self.define(carried.value));
                    self.block(body);
                    header.carried.iter().for_each(|carried| self.mention(carried.next));
                    let (_, older) = self.loops.pop().expect("this loop is open");
                    older.into_iter().for_each(|id| self.mention(id));
                }
                Statement::Barrier => {}
            }
        }
    }
}
