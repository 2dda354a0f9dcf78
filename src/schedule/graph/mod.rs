//! The values of a kernel while it is being built.
//!
//! Equal values are one node, which is what shares loads and subexpressions between recomputed
//! temporaries and between the points of a tile. A node belongs to the outermost loop that has its
//! operands, which hoists invariants. There are no branches yet, only selections: [`place`] finds
//! the branches that are worth having.

mod liveness;
mod paths;
mod place;
mod simplify;

use std::ops::RangeInclusive;
use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{DType, Op, Scalar};
use crate::plan::{BufferId, Carried, CommentId, Instruction, Loop, Place, Test, Value, ValueId};
pub(super) use liveness::Liveness;

/// Deeper branches are flattened: WGSL limits the nesting of braces.
const MOST_BRANCH_DEPTH: usize = 5;

enum Effect {
    Store { place: Place, values: Vec<ValueId>, tests: Vec<Test> },
    Loop { header: Loop, body: Vec<ValueId> },
    Barrier,
}

/// Which stores of the kernel can change what a load finds. To claim more than is so costs speed;
/// to claim less loses a store, or moves the load across it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sees {
    /// As for an input. The load may be shared, and leave its loops.
    Nothing,
    /// Those that stand before it in the code, as when a backward sweep reads what the forward one
    /// has stored. The load stays between the stores around it.
    Earlier,
    /// Also those of earlier passes of its loops, as for `a = a[0, 0, -9]` in a forward sweep. The
    /// load keeps a store to scratch memory alive even if that stands after it.
    AnyPass,
}

#[derive(Default)]
pub(super) struct Graph {
    /// Whether floats may be rewritten as if they were real numbers.
    fast_math: bool,
    /// An effect takes a number among the values, which orders it with them.
    values: IndexVec<ValueId, Value>,
    effects: FxHashMap<ValueId, Effect>,
    known: FxHashMap<(Instruction, DType), ValueId>,
    /// The loads since the last effect, of memory that the kernel changes.
    recent: FxHashMap<Place, ValueId>,
    /// The loads that see [`Sees::AnyPass`].
    circular: FxHashSet<ValueId>,
    /// For integers, the values that they can take.
    ranges: IndexVec<ValueId, RangeInclusive<i64>>,
    /// Whether each node is the same at every point.
    uniform: IndexVec<ValueId, bool>,
    /// How many loops are around each node.
    depths: IndexVec<ValueId, usize>,
    outermost: Vec<ValueId>,
    /// The nodes of the loops that are open, outermost first.
    loops: Vec<Vec<ValueId>>,
    /// The loop of each `Final`.
    loop_of: FxHashMap<ValueId, ValueId>,
    /// Given to new nodes.
    pub comment: Option<CommentId>,
}

fn full_range(dtype: DType) -> RangeInclusive<i64> {
    match dtype {
        DType::I8 => i8::MIN.into()..=i8::MAX.into(),
        DType::I16 => i16::MIN.into()..=i16::MAX.into(),
        DType::I32 => i32::MIN.into()..=i32::MAX.into(),
        _ => i64::MIN..=i64::MAX,
    }
}

impl Graph {
    pub fn new(fast_math: bool) -> Self {
        Self { fast_math, ..Self::default() }
    }

    fn push(&mut self, instruction: Instruction, dtype: DType, depth: usize) -> ValueId {
        let id = self.values.next_idx();
        if !instruction.is_given() {
            depth.checked_sub(1).map_or(&mut self.outermost, |at| &mut self.loops[at]).push(id);
        }
        self.uniform.push(match &instruction {
            Instruction::Constant(_) | Instruction::Scalar(_) => true,
            Instruction::Apply(_, operands) => {
                operands.iter().all(|&operand| self.uniform[operand])
            }
            _ => false,
        });
        self.values.push(Value { instruction, dtype, name: None, comment: self.comment });
        self.ranges.push(full_range(dtype));
        self.depths.push(depth);
        id
    }

    /// The node for `instruction`, without simplifying it.
    pub fn node(&mut self, instruction: Instruction, dtype: DType) -> ValueId {
        if instruction.is_pinned() || instruction == Instruction::Carried {
            return self.push(instruction, dtype, self.loops.len());
        }
        let key = (instruction, dtype);
        if let Some(&id) = self.known.get(&key) {
            return id;
        }
        let depth = key.0.operands().iter().map(|&operand| self.depths[operand]).max().unwrap_or(0);
        let id = self.push(key.0.clone(), dtype, depth);
        self.known.insert(key, id);
        id
    }

    pub fn load(&mut self, place: Place, dtype: DType, sees: Sees) -> ValueId {
        if sees == Sees::Nothing {
            return self.node(Instruction::Load { place, stable: true }, dtype);
        }
        let known = self.recent.get(&place).copied();
        let id =
            known.unwrap_or_else(|| self.node(Instruction::Load { place, stable: false }, dtype));
        self.recent.insert(place, id);
        self.circular.extend((sees == Sees::AnyPass).then_some(id));
        id
    }

    pub fn constant(&mut self, value: impl Into<Scalar>) -> ValueId {
        let value = value.into();
        let value = value.cast(register_type(value.dtype()));
        let id = self.node(Instruction::Constant(value), value.dtype());
        self.assume(id, value.integer()..=value.integer())
    }

    /// An `i32`, wrapping like all index arithmetic.
    pub fn index(&mut self, value: i64) -> ValueId {
        self.constant(value as i32)
    }

    pub fn undefined(&mut self, dtype: DType) -> ValueId {
        self.node(Instruction::Undefined, register_type(dtype))
    }

    /// Records that the integer `id` lies in `range`.
    pub fn assume(&mut self, id: ValueId, range: RangeInclusive<i64>) -> ValueId {
        let known = &self.ranges[id];
        self.ranges[id] = *known.start().max(range.start())..=*known.end().min(range.end());
        id
    }

    pub fn dtype(&self, id: ValueId) -> DType {
        self.values[id].dtype
    }

    pub fn as_constant(&self, id: ValueId) -> Option<Scalar> {
        match self.values[id].instruction {
            Instruction::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_truth(&self, id: ValueId) -> Option<bool> {
        match self.values[id].instruction {
            Instruction::Undefined => Some(false),
            _ => self.as_constant(id).map(Scalar::is_true),
        }
    }

    fn as_applied(&self, id: ValueId) -> Option<(Op, &[ValueId])> {
        match &self.values[id].instruction {
            Instruction::Apply(op, operands) => Some((*op, operands)),
            _ => None,
        }
    }

    /// Names `id` for the reader, unless it has a name.
    pub fn name(&mut self, id: ValueId, name: &str) -> ValueId {
        self.values[id].name.get_or_insert_with(|| Arc::from(name));
        id
    }

    /// `condition` as a list of tests, outermost first; `None` if it is never true.
    pub fn tests(&self, mut condition: ValueId) -> Option<Vec<Test>> {
        let mut tests = Vec::new();
        loop {
            if let Some(truth) = self.as_truth(condition) {
                return truth.then_some(tests);
            }
            let (test, rest) = match self
                .as_applied(condition)
                .filter(|_| tests.len() + 1 < MOST_BRANCH_DEPTH)
            {
                Some((Op::Select, &[c, then, otherwise]))
                    if self.as_truth(otherwise) == Some(false) =>
                {
                    ((c, true), then)
                }
                Some((Op::Select, &[c, then, otherwise])) if self.as_truth(then) == Some(false) => {
                    ((c, false), otherwise)
                }
                _ => return Some([tests, vec![(condition, true)]].concat()),
            };
            tests.push(test);
            condition = rest;
        }
    }

    fn effect(&mut self, effect: Effect) -> ValueId {
        let id = self.push(Instruction::Carried, DType::Bool, self.loops.len());
        self.values[id].instruction = Instruction::Undefined;
        self.effects.insert(id, effect);
        self.recent.clear();
        id
    }

    pub fn store(&mut self, place: Place, values: Vec<ValueId>, condition: ValueId) {
        if let Some(mut tests) = self.tests(condition) {
            tests.dedup();
            self.effect(Effect::Store { place, values, tests });
        }
    }

    /// No loop is open.
    pub fn barrier(&mut self) {
        self.effect(Effect::Barrier);
    }

    /// Makes every access to a buffer in `moved` go to its replacement.
    pub fn redirect(&mut self, moved: &FxHashMap<BufferId, BufferId>) {
        let in_values = self.values.iter_mut().filter_map(|value| match &mut value.instruction {
            Instruction::Load { place, .. } => Some(&mut place.buffer),
            Instruction::Base(buffer) => Some(buffer),
            _ => None,
        });
        let in_stores = self.effects.values_mut().filter_map(|effect| match effect {
            Effect::Store { place, .. } => Some(&mut place.buffer),
            Effect::Loop { .. } | Effect::Barrier => None,
        });
        for buffer in in_values.chain(in_stores) {
            *buffer = moved.get(buffer).copied().unwrap_or(*buffer);
        }
    }

    pub fn open_loop(&mut self) {
        self.loops.push(Vec::new());
        self.recent.clear();
    }

    /// Ends the innermost loop, and returns its nodes for [`Self::add_loop`]. In between, the
    /// first values of what it carries can be worked out.
    pub fn close_loop(&mut self) -> Vec<ValueId> {
        self.recent.clear();
        self.loops.pop().unwrap_or_default()
    }

    /// Returns the final value of each that the loop carries.
    pub fn add_loop(&mut self, header: Loop, body: Vec<ValueId>) -> Vec<ValueId> {
        let carried = header.carried.clone();
        let id = self.effect(Effect::Loop { header, body });
        let finish = |Carried { value, .. }| {
            let last = self.push(Instruction::Final(value), self.dtype(value), self.loops.len());
            self.loop_of.insert(last, id);
            last
        };
        carried.into_iter().map(finish).collect()
    }
}

/// The type in which a kernel computes with `dtype`.
pub(super) fn register_type(dtype: DType) -> DType {
    if dtype == DType::Bool { dtype } else { dtype.widened() }
}
