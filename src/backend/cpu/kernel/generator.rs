//! What all the code of one function is made with.

use std::ops::RangeInclusive;

use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Value, types};
use index_vec::{IndexVec, index_vec};
use naga::Scalar;
use rustc_hash::FxHashMap;

use super::affine::Term;
use super::entry::Entry;
use super::uses::Uses;
use crate::backend::cpu::lanes::{Builder, Lanes};
use crate::backend::cpu::unit::Unit;
use crate::ir::Cuboid;
use crate::plan::{BufferId, Code, Home, Kernel, Plan, Round, ValueId};

/// Scratch memory starts with these, which take the stores of lanes that are masked.
const DUMP_BYTES: i64 = 64;

#[derive(Clone, Copy)]
pub(super) struct Setting {
    /// The function is for boxes within this.
    pub points: Cuboid,
    pub lanes: i64,
    /// Along J, of an invocation.
    pub rows: i64,
    /// Whether every row is a whole number of steps. If not, the last starts early if it can, and
    /// the lanes that are not its own have no effect.
    pub is_even: bool,
    /// The most columns in a call.
    pub strip: i64,
}

/// A term that a loop counts, in a 64-bit scalar. Along I it is that of the first lane.
#[derive(Clone)]
pub(super) struct Counter {
    pub value: Value,
    /// What it can be, in any lane.
    pub range: RangeInclusive<i64>,
}

/// Scratch memory with an element for each column of the strip.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub start: i64,
    pub scalar: Scalar,
}

#[derive(Clone)]
pub(super) enum Held {
    Registers(Lanes),
    /// It has outlived the step that defined it.
    Row(Row),
}

pub(super) struct Generator<'a, 'u> {
    pub unit: &'a mut Unit<'u>,
    pub builder: Builder,
    pub plan: &'a Plan,
    pub code: &'a Code,
    pub uses: Uses<'a>,
    pub setting: Setting,
    /// A word for the address of each buffer of the plan, and then one for each scalar. A
    /// formula's has the length of each buffer after those.
    pub frame: Value,
    pub scratch: Value,
    scratch_bytes: i64,
    /// Where each private buffer starts in scratch memory. Each element is a row of the strip.
    pub private: FxHashMap<BufferId, i64>,
    /// The passes that are left to nested `while` loops at each point.
    pub passes: Row,
    pub counters: FxHashMap<Term, Counter>,
    pub held: IndexVec<ValueId, Option<Held>>,
    /// The lanes that pass the tests around the current statement.
    pub passing: Lanes,
    /// The first column that is the current step's own, and the end of the row.
    pub rest_of_row: [Value; 2],
}

impl<'a, 'u> Generator<'a, 'u> {
    /// Adds the function to `unit`.
    pub fn run(
        unit: &'a mut Unit<'u>,
        plan: &'a Plan,
        round: &Round,
        kernel: &'a Kernel,
        setting: Setting,
    ) -> Entry {
        let mut signature = Signature::new(unit.isa.default_call_conv());
        signature.params = vec![AbiParam::new(types::I64); 4];
        let (builder, parameters) = Builder::new(unit.isa, signature, setting.lanes as usize);
        let [frame, scratch, bounds, level] = std::array::from_fn(|at| parameters[at]);
        let level = Counter { value: level, range: round.levels.start..=round.levels.end - 1 };
        let mut this = Self {
            unit,
            builder,
            plan,
            code: &kernel.code,
            uses: Uses::new(&kernel.code, &plan.buffers),
            setting,
            frame,
            scratch,
            scratch_bytes: DUMP_BYTES,
            private: FxHashMap::default(),
            passes: Row { start: 0, scalar: Scalar::U32 },
            counters: FxHashMap::from_iter([(Term::Round, level)]),
            held: index_vec![None; kernel.code.values.len()],
            passing: Lanes::truth(true),
            rest_of_row: [bounds; 2],
        };
        if kernel.can_fault {
            this.passes = this.row(Scalar::U32);
        }
        for used in kernel.uses.iter().filter(|it| plan.buffers[it.buffer].home == Home::Private) {
            let start = this.reserve(plan.buffers[used.buffer].bytes() as i64);
            this.private.insert(used.buffer, start);
        }
        this.over_box(bounds);

        let no_fault = this.builder.function.pure().iconst(types::I32, 0);
        let function = this.builder.function.finish(&[no_fault]);
        let Setting { points, lanes, rows, is_even, strip } = setting;
        Entry {
            function: this.unit.add(function),
            points,
            multiples: [if is_even { lanes } else { 1 }, rows],
            strip,
            levels: round.levels.clone(),
            scratch_bytes: this.scratch_bytes as u64,
        }
    }

    /// The start of so many `bytes` of scratch memory for each column of the strip.
    fn reserve(&mut self, bytes: i64) -> i64 {
        // Or rows whose size is a power of two would all fall into the same sets of the cache.
        const GAP: i64 = 64;
        let start = self.scratch_bytes;
        self.scratch_bytes += bytes * self.setting.strip + GAP;
        start
    }

    pub fn row(&mut self, scalar: Scalar) -> Row {
        Row { start: self.reserve(scalar.width.into()), scalar }
    }
}
