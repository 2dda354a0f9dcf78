//! Prints a plan for those who work on the compiler. It may be invalid, so ids stay numbers.

use std::fmt::{self, Display, Formatter};

use super::buffer::{Buffer, Home};
use super::call::{Plan, Round};
use super::code::{Carried, Code, Instruction, LoopKind, Place, Statement, ValueId};

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "plan {}, stack {:?}", self.name, self.stack)?;
        for (id, Buffer { name, dtype, layout, home, width, .. }) in self.buffers.iter_enumerated()
        {
            write!(f, "{id} {name}: {dtype} x {}, {:?}, ", width.lanes(), layout.size)?;
            match home {
                Home::Argument(field) => writeln!(f, "argument {field}"),
                Home::Stack { segment, offset } => writeln!(f, "segment {segment} at {offset}"),
                Home::Private => writeln!(f, "private"),
                Home::Workgroup => writeln!(f, "workgroup"),
            }?;
        }
        for Round { kernels, order, levels } in &self.rounds {
            writeln!(f, "kernels {kernels:?} run {order:?} on {levels:?}")?;
        }
        for (index, kernel) in self.kernels.iter().enumerate() {
            writeln!(f, "kernel {index}, {} invocations:", kernel.invocations())?;
            kernel.code.print(&kernel.code.body, 1, f)?;
        }
        Ok(())
    }
}

impl Code {
    fn print(&self, body: &[Statement], depth: usize, f: &mut Formatter<'_>) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for statement in body {
            match statement {
                Statement::Define(id) => {
                    writeln!(f, "{indent}{id}: {} = {}", self.values[*id].dtype, self.spell(*id))?;
                }
                Statement::Store(place, values) => {
                    writeln!(f, "{indent}{} = {}", self.place(*place), self.operands(values))?;
                }
                Statement::If { condition: (test, outcome), then, otherwise } => {
                    writeln!(f, "{indent}if {} is {outcome}:", self.operands(&[*test]))?;
                    self.print(then, depth + 1, f)?;
                    if !otherwise.is_empty() {
                        writeln!(f, "{indent}else:")?;
                        self.print(otherwise, depth + 1, f)?;
                    }
                }
                Statement::Barrier => writeln!(f, "{indent}barrier")?,
                Statement::Loop(header, body) => {
                    match header.kind {
                        LoopKind::Levels { end, .. } => {
                            writeln!(f, "{indent}loop until level {end}:")
                        }
                        LoopKind::Series { count, .. } => {
                            writeln!(f, "{indent}loop until step {}:", self.operands(&[count]))
                        }
                        LoopKind::While { .. } => writeln!(f, "{indent}loop while:"),
                        LoopKind::Bounded { most } => {
                            writeln!(f, "{indent}loop while, at most {most} times:")
                        }
                    }?;
                    for &Carried { value, first, next } in &header.carried {
                        let [first, next] = [first, next].map(|id| self.operands(&[id]));
                        writeln!(f, "{indent}    {value} = {first}, then {next}")?;
                    }
                    self.print(body, depth + 1, f)?;
                }
            }
        }
        Ok(())
    }

    fn operands(&self, ids: &[ValueId]) -> String {
        let operand = |&id: &ValueId| match self.values.get(id) {
            Some(value) if value.instruction.is_given() => self.spell(id),
            _ => id.to_string(),
        };
        ids.iter().map(operand).collect::<Vec<_>>().join(", ")
    }

    fn place(&self, Place { buffer, index, offset }: Place) -> String {
        format!("{buffer}[{}, {offset:+}]", self.operands(&[index]))
    }

    fn spell(&self, id: ValueId) -> String {
        let instruction = &self.values[id].instruction;
        let operands = self.operands(instruction.operands());
        match instruction {
            Instruction::Constant(value) => value.to_string(),
            Instruction::Scalar(scalar) => format!("Scalar({scalar})"),
            Instruction::Base(buffer) => format!("Base({buffer})"),
            Instruction::Apply(op, _) => format!("{op:?}({operands})"),
            Instruction::Quotient(_, divisor) => format!("Quotient({operands}, {divisor})"),
            Instruction::Wrap(_, dtype) => format!("Wrap({operands}, {dtype})"),
            Instruction::Load { place, stable: true } => self.place(*place),
            Instruction::Load { place, .. } => format!("pinned {}", self.place(*place)),
            Instruction::Lane(_, lane) => format!("Lane({operands}, {lane})"),
            Instruction::Final(carried) => format!("Final({carried})"),
            plain => format!("{plain:?}"),
        }
    }
}
