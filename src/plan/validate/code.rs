//! Checks one kernel's code: where its values are defined, their types, and what it accesses.

use index_vec::{IndexVec, index_vec};

use crate::ir::{DType, Validity, ensure};
use crate::plan::buffer::Buffer;
use crate::plan::call::{Plan, Round};
use crate::plan::code::{Carried, Instruction, Loop, LoopKind, Place, Statement, Value, ValueId};
use crate::plan::kernel::Kernel;
use crate::plan::target::Machine;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unborn,
    Available,
    /// Defined in a loop that has ended.
    Gone,
}

struct Checker<'a> {
    plan: &'a Plan,
    round: &'a Round,
    kernel: &'a Kernel,
    states: IndexVec<ValueId, State>,
    /// The values that are available, in the order of their definitions.
    defined: Vec<ValueId>,
}

pub(super) fn validate(plan: &Plan, round: &Round, kernel: &Kernel) -> Validity {
    let states = index_vec![State::Unborn; kernel.code.values.len()];
    Checker { plan, round, kernel, states, defined: Vec::new() }.block(&kernel.code.body)
}

impl<'a> Checker<'a> {
    fn value(&self, id: ValueId) -> Validity<&'a Value> {
        self.kernel.code.values.get(id).ok_or_else(|| format!("there is no {id}"))
    }

    fn define(&mut self, id: ValueId) -> Validity {
        ensure!(self.states[id] == State::Unborn, "{id} is defined twice");
        self.states[id] = State::Available;
        self.defined.push(id);
        Ok(())
    }

    /// Checks a use of `id`, and returns its type.
    fn operand(&self, id: ValueId) -> Validity<DType> {
        let value = self.value(id)?;
        if value.instruction.is_given() {
            self.instruction(id)?;
        } else {
            ensure!(self.states[id] != State::Unborn, "{id} is used before its definition");
            ensure!(self.states[id] != State::Gone, "{id} is used after its loop");
        }
        Ok(value.dtype)
    }

    fn expect(&self, id: ValueId, dtype: DType) -> Validity {
        ensure!(self.operand(id)? == dtype, "{id} is not {dtype}");
        Ok(())
    }

    fn place(&self, Place { buffer, index, .. }: Place, stores: bool) -> Validity<&'a Buffer> {
        let uses = &self.kernel.uses;
        let found = uses.binary_search_by_key(&buffer, |used| used.buffer);
        let declared = found.is_ok_and(|at| uses[at].writes || !stores);
        ensure!(declared, "an access to {buffer} is not among the uses");
        self.expect(index, DType::I32)?;
        Ok(&self.plan.buffers[buffer])
    }

    fn instruction(&self, id: ValueId) -> Validity {
        let &Value { ref instruction, dtype, comment, .. } = self.value(id)?;
        let operands = instruction.operands();
        ensure!(operands.iter().all(|&operand| operand < id), "{id} precedes an operand");
        ensure!(comment.is_none_or(|it| it < self.plan.comments.len()), "{id} has a lost comment");
        let types = operands.iter().map(|&id| self.operand(id)).collect::<Validity<Vec<_>>>()?;
        let is_index = dtype == DType::I32 && types.iter().all(|&operand| operand == dtype);
        let has_loops = self.plan.target.machine == Machine::Processor;
        let is_sound = match *instruction {
            Instruction::Constant(value) => value.dtype() == dtype,
            Instruction::Undefined => true,
            Instruction::Scalar(scalar) => {
                self.plan.scalars.get(scalar).is_some_and(|it| it.dtype.widened() == dtype)
            }
            Instruction::Base(buffer) => {
                is_index && self.plan.buffers.get(buffer).is_some_and(|it| !it.home.is_local())
            }
            Instruction::Level => is_index && self.round.is_repeated(),
            Instruction::Invocation => is_index && !has_loops,
            Instruction::Coordinate(axis) => is_index && has_loops && axis < 3,
            Instruction::Wrap(..) => is_index,
            Instruction::Quotient(_, divisor) => is_index && divisor > 0,
            Instruction::Apply(op, _) => op.gives(dtype, &types),
            Instruction::Load { place, .. } => self.place(place, false)?.dtype == dtype,
            Instruction::Lane(loaded, lane) => match self.value(loaded)?.instruction {
                Instruction::Load { place, .. } => {
                    types == [dtype] && lane < self.plan.buffers[place.buffer].width.lanes()
                }
                _ => false,
            },
            // Its loop defines it.
            Instruction::Carried => false,
            Instruction::Final(carried) => {
                self.value(carried)?.dtype == dtype && self.states[carried] == State::Gone
            }
        };
        let is_register = dtype == DType::Bool || dtype == dtype.widened();
        ensure!(is_sound && is_register, "{id} cannot be {instruction:?} in {dtype}");
        Ok(())
    }

    fn block(&mut self, body: &[Statement]) -> Validity {
        body.iter().try_for_each(|statement| match statement {
            Statement::Define(id) => self.instruction(*id).and_then(|()| self.define(*id)),
            Statement::Store(place, values) => {
                let Buffer { name, dtype, width, .. } = self.place(*place, true)?;
                ensure!(values.len() == width.lanes(), "a store to `{name}` has the wrong width");
                values.iter().try_for_each(|&value| self.expect(value, *dtype))
            }
            Statement::If { condition, then, otherwise } => {
                self.expect(condition.0, DType::Bool)?;
                self.block(then)?;
                self.block(otherwise)
            }
            Statement::Loop(header, body) => self.repeat(header, body),
            Statement::Barrier => {
                ensure!(std::ptr::eq(body, &*self.kernel.code.body), "a barrier is nested");
                Ok(())
            }
        })
    }

    fn repeat(&mut self, Loop { kind, carried, cut_short }: &Loop, body: &[Statement]) -> Validity {
        let (control, endless) = match *kind {
            LoopKind::Levels { .. } => (DType::I32, None),
            LoopKind::Series { count, .. } => (self.operand(count)?, None),
            LoopKind::While { endless, .. } => (DType::Bool, Some(endless)),
            LoopKind::Bounded { .. } => (DType::Bool, None),
        };
        let is_known = |fault| self.kernel.can_fault && fault < self.plan.faults.next_idx();
        ensure!(endless.into_iter().chain(*cut_short).all(is_known), "a loop has an unknown fault");
        self.expect(carried.first().ok_or("a loop carries nothing")?.first, control)?;
        for &Carried { value, first, .. } in carried {
            ensure!(
                self.value(value)?.instruction == Instruction::Carried,
                "{value} is not carried"
            );
            self.expect(first, self.value(value)?.dtype)?;
        }
        let outside = self.defined.len();
        carried.iter().try_for_each(|carried| self.define(carried.value))?;
        self.block(body)?;
        carried.iter().try_for_each(|it| self.expect(it.next, self.value(it.value)?.dtype))?;
        self.defined.drain(outside..).for_each(|id| self.states[id] = State::Gone);
        Ok(())
    }
}
