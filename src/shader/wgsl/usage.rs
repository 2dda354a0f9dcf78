//! How each value is written: in place, as a `let`, or as a `var` that outlives its branch.

use index_vec::{IndexVec, index_vec};

use crate::plan::{Code, Instruction, Statement, ValueId};

/// Longer expressions are hard to read.
const MOST_INLINED_NODES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Inline,
    Let,
    Var,
}

#[derive(Clone, Default)]
struct Usage {
    uses: usize,
    /// The block that defines it.
    block: usize,
    used_in_other_block: bool,
    escapes: bool,
}

struct Survey<'a> {
    code: &'a Code,
    usages: IndexVec<ValueId, Usage>,
    /// The blocks around the current statement.
    open: Vec<usize>,
    blocks: usize,
}

pub(super) fn forms(code: &Code) -> IndexVec<ValueId, Form> {
    let mut survey = Survey {
        code,
        usages: index_vec![Usage::default(); code.values.len()],
        open: Vec::new(),
        blocks: 0,
    };
    survey.block(&code.body, &[], &[]);
    let mut sizes = index_vec![0; code.values.len()];
    let form = |(id, usage): (ValueId, &Usage)| {
        let value = &code.values[id];
        let size =
            1 + value.instruction.operands().iter().map(|&operand| sizes[operand]).sum::<usize>();
        let movable = !value.instruction.is_pinned()
            && !matches!(value.instruction, Instruction::Carried | Instruction::Final(_));
        let inline = usage.uses == 1
            && !usage.used_in_other_block
            && value.name.is_none()
            && size <= MOST_INLINED_NODES;
        match () {
            _ if value.instruction.is_given() => Form::Inline,
            _ if usage.escapes => Form::Var,
            _ if movable && inline => {
                sizes[id] = size;
                Form::Inline
            }
            _ => Form::Let,
        }
    };
    survey.usages.iter_enumerated().map(form).collect()
}

impl Survey<'_> {
    fn define(&mut self, id: ValueId) {
        self.usages[id].block = self.open.last().copied().unwrap_or(0);
    }

    fn mention(&mut self, id: ValueId) {
        let usage = &mut self.usages[id];
        usage.uses += 1;
        usage.used_in_other_block |= self.open.last() != Some(&usage.block);
        usage.escapes |= !self.open.contains(&usage.block);
    }

    /// A block that starts by defining `defined` and ends by using `results`.
    fn block(&mut self, body: &[Statement], defined: &[ValueId], results: &[ValueId]) {
        self.open.push(self.blocks);
        self.blocks += 1;
        defined.iter().for_each(|&id| self.define(id));
        for statement in body {
            match statement {
                Statement::Define(id) => {
                    self.code.values[*id]
                        .instruction
                        .operands()
                        .iter()
                        .for_each(|&operand| self.mention(operand));
                    self.define(*id);
                }
                Statement::Store(place, values) => {
                    values.iter().chain([&place.index]).for_each(|&id| self.mention(id))
                }
                Statement::If { condition, then, otherwise } => {
                    self.mention(condition.0);
                    self.block(then, &[], &[]);
                    self.block(otherwise, &[], &[]);
                }
                Statement::Barrier => {}
                Statement::Loop(header, body) => {
                    header.carried.iter().for_each(|carried| self.mention(carried.first));
                    let (values, nexts): (Vec<_>, Vec<_>) =
                        header.carried.iter().map(|carried| (carried.value, carried.next)).unzip();
                    self.block(body, &values, &nexts);
                }
            }
        }
        results.iter().for_each(|&id| self.mention(id));
        self.open.pop();
    }
}
